//! The aggregate: the chain of Runs that one user message starts.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::{
    ActionId, Call, CaseId, Change, Conversation, Deployment, InteractionId, Row, Run, RunId, RunRecord, RunState,
    Slot, Time,
};

/// All that one store read saw, at one moment.
#[derive(Clone, Debug, PartialEq, Hash, Serialize)]
pub struct Snapshot {
    pub now: Time,
    pub revision: u32,
    #[serde(skip)]
    pub deployment: Arc<Deployment>,
    pub conversation: Option<Conversation>,
    pub case: Option<Arc<Case>>,
}

/// The chain of Runs that one user message starts.
#[derive(Clone, Debug, PartialEq, Hash, Serialize, Deserialize)]
pub struct Case {
    pub id: CaseId,
    pub version: u32,
    /// In the order of their hops. All but the last have handed off.
    pub runs: Vec<Arc<Run>>,
    /// The cases of the messages that corrected this one while it was unfinished, by id.
    pub corrections: Vec<CaseId>,
}

/// A row that the case cannot take, whatever the guards said. Only a bug produces one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct Conflict(pub &'static str);

impl Case {
    /// Before its first commit.
    pub fn empty(id: CaseId) -> Self {
        Self { id, version: 0, runs: Vec::new(), corrections: Vec::new() }
    }

    /// The only Run that can still be unfinished. A stored case has at least one.
    pub fn latest(&self) -> &Run {
        self.runs.last().expect("a stored case has a Run")
    }

    /// One of its Runs.
    pub fn run(&self, id: RunId) -> Option<&Run> {
        self.runs.iter().rev().map(Arc::as_ref).find(|run| run.record.id == id)
    }

    /// Every tool call of the case, oldest first.
    pub fn calls(&self) -> impl Iterator<Item = (ActionId, &Slot, &Call)> {
        self.runs.iter().flat_map(|run| run.slots()).filter_map(|(id, slot)| Some((id, slot, slot.action.call()?)))
    }

    /// The action that asked this question or confirmation.
    pub fn asking(&self, interaction: InteractionId) -> Option<(ActionId, &Slot)> {
        self.runs.iter().flat_map(|run| run.slots()).find(|(_, slot)| slot.interaction == Some(interaction))
    }

    /// Adds the rows, whatever the guards say. After an error it may hold some of them.
    pub fn apply(&mut self, change: &Change) -> Result<(), Conflict> {
        change.rows.iter().try_for_each(|row| self.store(row))?;
        self.version += u32::from(change.raises_version());
        Ok(())
    }

    pub(crate) fn store(&mut self, row: &Row) -> Result<(), Conflict> {
        match row {
            Row::Run(record) => return self.add_run(record),
            Row::Correct { by } => {
                let place = self.corrections.binary_search(by).err().ok_or(Conflict("a correction is stored once"))?;
                self.corrections.insert(place, *by);
            }
            _ => {}
        }
        let Some(id) = row.run() else { return Ok(()) };
        let run = self.runs.iter_mut().rev().find(|run| run.record.id == id).ok_or(Conflict("no such Run"))?;
        Arc::make_mut(run).store(row)
    }

    fn add_run(&mut self, record: &Arc<RunRecord>) -> Result<(), Conflict> {
        if self.runs.last().map(|run| run.record.id) != record.source {
            return Err(Conflict("a Run follows the latest of its case"));
        }
        self.runs.push(Arc::new(Run {
            record: record.clone(),
            state: RunState::Running,
            epoch: 0,
            owner: None,
            attempts: 0,
            turns: Vec::new(),
            publication: None,
        }));
        Ok(())
    }
}
