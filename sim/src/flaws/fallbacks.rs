//! Flaws in what a Run falls back on once it has had to try something again.

use std::sync::Arc;

use handsim_policy::{Context, Lookup, Run, Schema, Snapshot, Step};
use handsim_storage::StoreError;

use super::{Flaw, Flawed, store::edit_manifest};

impl Flawed {
    pub(super) fn prepare_retry(&self, snapshot: &Snapshot, step: &Step) {
        let (Step::Rest(_), case) = (step, snapshot.driven()) else { return };
        let (run, memory) = (case.latest(), &mut *self.memory());
        match self.flaw {
            Flaw::SpareContext => {
                let own = memory.contexts.iter().filter(|(lookup, _)| lookup.case == Some(case.id));
                memory.spares.extend(own.map(|(lookup, context)| (lookup.clone(), context.clone())));
            }
            // With no call open, it is the model that was silent.
            Flaw::LenientRetry if run.open_slots().all(|(_, slot)| slot.action.call().is_none()) => {
                memory.retried_turns.insert((run.record.id, run.turns.len()));
            }
            _ => {}
        }
    }

    /// A spare is meant for the retry that it was put aside for, but nothing ever drops it.
    pub(super) async fn look_or_spare(&self, lookup: Arc<Lookup>) -> Result<Arc<Context>, StoreError> {
        let looked = self.inner.store.look(lookup.clone()).await;
        let mut memory = self.memory();
        match &looked {
            Ok(context) => drop(memory.contexts.insert(Lookup::clone(&lookup), context.clone())),
            Err(StoreError::Unavailable(_)) => return memory.spares.get(&*lookup).cloned().map_or(looked, Ok),
            Err(_) => {}
        }
        looked
    }

    /// Declares, in this process's copy, whatever arguments the model added in a turn that it was asked for again.
    pub(super) fn tolerate(&self, snapshot: &mut Snapshot, run: &Run) {
        let memory = self.memory();
        let retried = run.slots().filter(|(id, _)| memory.retried_turns.contains(&(id.run, id.turn as usize)));
        for call in retried.filter(|(_, slot)| slot.outcome.is_none()).filter_map(|(_, slot)| slot.action.call()) {
            edit_manifest(snapshot, |manifest| {
                let Some(tool) = Arc::make_mut(manifest).tools.get_mut(&call.tool) else { return };
                for name in call.arguments.keys() {
                    if !tool.definition.arguments.contains_key(name) {
                        tool.definition.arguments.insert(name.clone(), anything());
                        tool.definition.optional.push(name.clone());
                    }
                }
            });
        }
    }
}

fn anything() -> Schema {
    serde_json::from_value(serde_json::json!({})).expect("an empty object is a schema")
}
