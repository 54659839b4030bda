//! Flaws in how a process picks the Runs that it resumes, checks them, and counts what they have spent.

use std::sync::Arc;

use handsim_policy::{Case, Lease, Outcome, Row, Run, Snapshot, Step};
use handsim_storage::{Claimable, StoreError};

use super::{Flaw, Flawed, store::edit_manifest};

impl Flawed {
    /// A lease is in hand until its Run is about to park or end.
    pub(super) fn note_lease(&self, lease: Lease, step: &Step) {
        if self.flaw == Flaw::LapsedRunShunned {
            let in_hand = &mut self.memory().in_hand;
            match step {
                Step::Commit(change) if change.rows.iter().any(|row| matches!(row, Row::State { .. })) => {
                    in_hand.remove(&lease)
                }
                _ => in_hand.insert(lease),
            };
        }
    }

    /// A Run that came to grief here is left to a healthier process, as if there always were one.
    pub(super) async fn claimable_elsewhere(&self, limit: u32) -> Result<Vec<Claimable>, StoreError> {
        let mut found = self.inner.store.claimable(limit).await?;
        let memory = &mut *self.memory();
        memory.shunned.extend(found.iter().filter(|it| memory.in_hand.contains(&it.lapsed)).map(|it| it.lapsed.run));
        found.retain(|it| !memory.shunned.contains(&it.lapsed.run));
        Ok(found)
    }

    /// A Run that keeps losing its owner would otherwise be checked over and over.
    pub(super) fn verify_once(&self, case: &Case) -> bool {
        let run = case.latest();
        if run.attempts <= 1 {
            return self.inner.rules.verify(case);
        }
        *self.memory().verdicts.entry(run.record.id).or_insert_with(|| self.inner.rules.verify(case))
    }

    /// An owner counts the writes that it inherits from those that have a reply or are still open.
    pub(super) fn note_uncounted(&self, run: &Run) {
        if self.flaw == Flaw::UnknownWritesUncounted {
            let unknown = run
                .slots()
                .filter(|(id, slot)| slot.intent == Some(id.write_key()) && slot.outcome == Some(Outcome::Unknown));
            let tools = unknown.filter_map(|(_, slot)| Some(slot.action.call()?.tool.clone()));
            self.memory().uncounted.entry(run.lease()).or_insert_with(|| tools.collect());
        }
    }

    pub(super) fn refund_uncounted(&self, snapshot: &mut Snapshot) {
        let memory = self.memory();
        let uncounted = snapshot.case.as_ref().and_then(|case| memory.uncounted.get(&case.latest().lease()));
        for name in uncounted.into_iter().flatten() {
            edit_manifest(snapshot, |manifest| {
                if let Some(tool) = Arc::make_mut(manifest).tools.get_mut(name) {
                    tool.definition.max_per_case = tool.definition.max_per_case.map(|most| most + 1);
                }
            });
        }
    }
}
