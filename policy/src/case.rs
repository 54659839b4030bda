//! The aggregate: the chain of Runs that one user message starts.

use std::{fmt, sync::Arc};

use serde::{Deserialize, Serialize};

use crate::{
    Action, ActionId, Call, CaseId, Change, Conversation, Deployment, Grant, InteractionId, Lease, Message, Outcome,
    OwnerId, Provenance, Publication, Reason, Row, RunId, Time, WriteKey,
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

#[derive(Clone, Debug, PartialEq, Hash, Serialize, Deserialize)]
pub struct Case {
    pub id: CaseId,
    pub version: u32,
    /// In the order of their hops. All but the last have handed off.
    pub runs: Vec<Arc<Run>>,
}

#[derive(Clone, Debug, PartialEq, Hash, Serialize, Deserialize)]
pub struct Run {
    pub record: Arc<RunRecord>,
    pub state: RunState,
    pub epoch: u32,
    pub owner: Option<OwnerId>,
    /// How many owners have had a go at the present step.
    pub attempts: u32,
    /// The journal.
    pub turns: Vec<Arc<Turn>>,
    pub publication: Option<Arc<Publication>>,
}

/// The part of a Run that never changes.
#[derive(Clone, Debug, PartialEq, Hash, Serialize, Deserialize)]
pub struct RunRecord {
    pub id: RunId,
    pub conversation: Conversation,
    pub message: Arc<Message>,
    /// The Run that handed off to this one.
    pub source: Option<RunId>,
    /// A refused Run has none.
    pub grant: Option<Grant>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(tag = "name", content = "reason", rename_all = "kebab-case")]
pub enum RunState {
    Running,
    /// It waits on the user, and holds no process.
    Parked,
    HandedOff,
    Published,
    Refused(Reason),
    Cancelled,
    Failed(Reason),
}

/// A sealed model turn, with what has come of each action.
#[derive(Clone, Debug, PartialEq, Hash, Serialize, Deserialize)]
pub struct Turn {
    /// Of the input that the model wrote this turn from.
    pub provenance: Provenance,
    pub slots: Vec<Slot>,
}

#[derive(Clone, Debug, PartialEq, Hash, Serialize, Deserialize)]
pub struct Slot {
    pub action: Action,
    pub intent: Option<WriteKey>,
    pub interaction: Option<InteractionId>,
    pub outcome: Option<Outcome>,
}

/// A row that the case cannot take, whatever the guards said. Only a bug produces one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct Conflict(pub &'static str);

impl Case {
    pub fn empty(id: CaseId) -> Self {
        Self { id, version: 0, runs: Vec::new() }
    }

    /// The only Run that can still be unfinished. A stored case has at least one.
    pub fn latest(&self) -> &Run {
        self.runs.last().expect("a stored case has a Run")
    }

    pub fn run(&self, id: RunId) -> Option<&Run> {
        self.runs.iter().rev().map(Arc::as_ref).find(|run| run.record.id == id)
    }

    /// Every tool call of the case, oldest first.
    pub fn calls(&self) -> impl Iterator<Item = (ActionId, &Slot, &Call)> {
        self.runs.iter().flat_map(|run| run.slots()).filter_map(|(id, slot)| Some((id, slot, slot.action.call()?)))
    }

    pub fn apply(&mut self, change: &Change) -> Result<(), Conflict> {
        change.rows.iter().try_for_each(|row| self.store(row))?;
        self.version += u32::from(change.raises_version());
        Ok(())
    }

    pub(crate) fn store(&mut self, row: &Row) -> Result<(), Conflict> {
        if let Row::Run(record) = row {
            return self.add_run(record);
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

impl Run {
    pub fn lease(&self) -> Lease {
        Lease { run: self.record.id, epoch: self.epoch }
    }

    pub fn is_held_by(&self, lease: Lease) -> bool {
        self.lease() == lease && self.state == RunState::Running && self.owner.is_some()
    }

    pub fn slot(&self, action: ActionId) -> Option<&Slot> {
        self.turns.get(action.turn as usize)?.slots.get(action.position as usize)
    }

    /// Every sealed action, oldest first.
    pub fn slots(&self) -> impl Iterator<Item = (ActionId, &Slot)> {
        self.slots_from(0)
    }

    /// The actions that have no result yet. Only the last turn can have any.
    pub fn open_slots(&self) -> impl Iterator<Item = (ActionId, &Slot)> {
        self.slots_from(self.turns.len().saturating_sub(1)).filter(|(_, slot)| slot.outcome.is_none())
    }

    fn slots_from(&self, first_turn: usize) -> impl Iterator<Item = (ActionId, &Slot)> {
        let run = self.record.id;
        (first_turn as u32..).zip(&self.turns[first_turn..]).flat_map(move |(turn, sealed)| {
            (0..).zip(&sealed.slots).map(move |(position, slot)| (ActionId { run, turn, position }, slot))
        })
    }

    fn store(&mut self, row: &Row) -> Result<(), Conflict> {
        match row {
            Row::Conversation(_) | Row::Run(_) => {}
            Row::Claim { owner, .. } => {
                if self.state != RunState::Running {
                    return Err(Conflict("only a running Run has an owner"));
                }
                self.owner = Some(*owner);
                self.epoch += 1;
                self.attempts += 1;
            }
            Row::Seal { turn, provenance, actions, .. } => {
                if *turn as usize != self.turns.len() {
                    return Err(Conflict("turns are sealed once, in order"));
                }
                self.turns.push(Arc::new(Turn::new(provenance, actions)));
                self.step_stored();
            }
            Row::Intent { action, key } => set_once(&mut self.step(*action)?.intent, *key)?,
            Row::Ask { action, interaction } => set_once(&mut self.step(*action)?.interaction, *interaction)?,
            Row::Result { action, outcome } => set_once(&mut self.step(*action)?.outcome, outcome.clone())?,
            Row::Publish { publication, .. } => set_once(&mut self.publication, publication.clone())?,
            Row::State { state, .. } => (self.state, self.owner, self.attempts) = (*state, None, 0),
        }
        Ok(())
    }

    fn step(&mut self, action: ActionId) -> Result<&mut Slot, Conflict> {
        self.step_stored();
        let turn = self.turns.get_mut(action.turn as usize).map(Arc::make_mut);
        turn.and_then(|turn| turn.slots.get_mut(action.position as usize)).ok_or(Conflict("no such sealed action"))
    }

    fn step_stored(&mut self) {
        self.attempts = 1;
    }
}

impl Turn {
    pub fn new(provenance: &Provenance, actions: &[Action]) -> Self {
        let open = |action: &Action| Slot { action: action.clone(), intent: None, interaction: None, outcome: None };
        Self { provenance: provenance.clone(), slots: actions.iter().map(open).collect() }
    }
}

fn set_once<T>(field: &mut Option<T>, value: T) -> Result<(), Conflict> {
    field.replace(value).map_or(Ok(()), |_| Err(Conflict("an intent, question, result or Publication is stored once")))
}

impl RunState {
    pub fn has_ended(self) -> bool {
        !matches!(self, Self::Running | Self::Parked)
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Running => "running",
            Self::Parked => "parked",
            Self::HandedOff => "handed-off",
            Self::Published => "published",
            Self::Refused(_) => "refused",
            Self::Cancelled => "cancelled",
            Self::Failed(_) => "failed",
        }
    }

    pub fn reason(self) -> Option<Reason> {
        match self {
            Self::Refused(reason) | Self::Failed(reason) => Some(reason),
            _ => None,
        }
    }
}

impl fmt::Display for RunState {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())?;
        self.reason().map_or(Ok(()), |reason| write!(f, " ({reason})"))
    }
}
