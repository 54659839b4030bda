//! One agent's work on one message: its record, its journal, and the rows that change them.

use std::{fmt, sync::Arc};

use serde::{Deserialize, Serialize};

use crate::{
    Action, ActionId, ActionKind, Confirmation, Conflict, Consent, Conversation, Grant, Handover, InputReceipt,
    InteractionId, Lease, Message, Outcome, OwnerId, Package, Provenance, Publication, Reason, Row, RunId, Text,
    WriteKey,
};

/// One agent's work on one message, with its journal.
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

/// The part of a Run that only its user's delete changes.
#[derive(Clone, Debug, PartialEq, Hash, Serialize, Deserialize)]
pub struct RunRecord {
    pub id: RunId,
    pub conversation: Conversation,
    pub message: Arc<Message>,
    /// The Run that handed off to this one.
    pub source: Option<RunId>,
    /// A refused Run has none.
    pub grant: Option<Grant>,
    /// What crossed with the handoff, if more did than the request.
    pub handover: Option<Arc<Handover>>,
}

/// Whether a Run is at work, waits, or has ended, and how.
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
    /// An expert's turn names the action that gave it its task.
    pub within: Option<ActionId>,
    /// Both of the input that the model wrote this turn from.
    pub provenance: Provenance,
    pub receipt: Arc<InputReceipt>,
    pub slots: Vec<Slot>,
}

/// One sealed action, and what has become of it.
#[derive(Clone, Debug, PartialEq, Hash, Serialize, Deserialize)]
pub struct Slot {
    pub action: Action,
    pub intent: Option<WriteKey>,
    pub interaction: Option<InteractionId>,
    /// What the interaction of a handoff binds, and the user's decision on it.
    pub confirmation: Option<Arc<Confirmation>>,
    pub consent: Option<Consent>,
    pub outcome: Option<Outcome>,
}

/// A model's turn, as it is sealed.
#[derive(Clone, Debug, Default, PartialEq, Hash, Serialize)]
pub struct Proposal {
    pub turn: u32,
    pub within: Option<ActionId>,
    pub provenance: Provenance,
    pub receipt: Arc<InputReceipt>,
    pub actions: Vec<Action>,
}

impl Run {
    /// Of its present epoch.
    pub fn lease(&self) -> Lease {
        Lease { run: self.record.id, epoch: self.epoch }
    }

    /// Whether this lease may still store its steps.
    pub fn is_held_by(&self, lease: Lease) -> bool {
        self.lease() == lease && self.state == RunState::Running && self.owner.is_some()
    }

    /// One of its sealed actions.
    pub fn slot(&self, action: ActionId) -> Option<&Slot> {
        self.turns.get(action.turn as usize)?.slots.get(action.position as usize)
    }

    /// What its handoff passed to it.
    pub fn package(&self) -> Option<&Package> {
        self.record.handover.as_ref()?.package.as_ref()
    }

    /// Every sealed action, oldest first.
    pub fn slots(&self) -> impl DoubleEndedIterator<Item = (ActionId, &Slot)> {
        (0..self.turns.len()).flat_map(|turn| self.slots_of(turn))
    }

    /// The actions without a result of the turn in hand: an expert's while it has any, else the agent's latest.
    pub fn open_slots(&self) -> impl Iterator<Item = (ActionId, &Slot)> {
        self.open_slots_of(if self.expert_has_work() { self.turns.len() - 1 } else { self.own_turn() })
    }

    /// Whether the latest turn is an expert's, and has an action without an outcome.
    pub fn expert_has_work(&self) -> bool {
        self.turns.last().is_some_and(|turn| turn.within.is_some() && turn.slots.iter().any(|it| it.outcome.is_none()))
    }

    /// The delegation that is being worked on, or is next.
    pub fn delegation(&self) -> Option<ActionId> {
        let mut open = self.open_slots_of(self.own_turn());
        open.find(|(_, slot)| matches!(slot.action.kind, ActionKind::Delegate { .. })).map(|(id, _)| id)
    }

    /// The question or handoff that the Run is parked on.
    pub fn waiting(&self) -> Option<(ActionId, &Slot)> {
        (self.state == RunState::Parked).then(|| self.open_slots().find(|(_, slot)| slot.interaction.is_some()))?
    }

    fn own_turn(&self) -> usize {
        let delegation = self.turns.last().and_then(|turn| turn.within);
        delegation.map_or(self.turns.len().saturating_sub(1), |delegation| delegation.turn as usize)
    }

    fn open_slots_of(&self, turn: usize) -> impl Iterator<Item = (ActionId, &Slot)> {
        self.slots_of(turn).filter(|(_, slot)| slot.outcome.is_none())
    }

    fn slots_of(&self, turn: usize) -> impl DoubleEndedIterator<Item = (ActionId, &Slot)> {
        let (run, slots) = (self.record.id, self.turns.get(turn).map_or(&[][..], |sealed| &sealed.slots));
        let id = move |position: usize| ActionId { run, turn: turn as u32, position: position as u32 };
        slots.iter().enumerate().map(move |(position, slot)| (id(position), slot))
    }

    pub(crate) fn store(&mut self, row: &Row) -> Result<(), Conflict> {
        match row {
            Row::Conversation(_) | Row::Run(_) | Row::Correct { .. } | Row::Remember { .. } => {}
            Row::Claim { .. } if self.state.has_ended() => return Err(Conflict("a Run that has ended has no owner")),
            Row::Claim { owner, .. } => {
                (self.state, self.owner) = (RunState::Running, Some(*owner));
                self.epoch += 1;
                self.attempts += 1;
            }
            Row::Seal { proposal, .. } => {
                if proposal.turn as usize != self.turns.len() {
                    return Err(Conflict("turns are sealed once, in order"));
                }
                self.turns.push(Arc::new(Turn::from(&**proposal)));
                self.step_stored();
            }
            Row::Intent { action, key } => set_once(&mut self.step(*action)?.intent, *key)?,
            Row::Ask { action, interaction, confirmation } => {
                let slot = self.step(*action)?;
                slot.confirmation.clone_from(confirmation);
                set_once(&mut slot.interaction, *interaction)?;
            }
            Row::Consent { action, consent } => set_once(&mut self.step(*action)?.consent, *consent)?,
            Row::Result { action, outcome } => set_once(&mut self.step(*action)?.outcome, outcome.clone())?,
            Row::Publish { publication, .. } => set_once(&mut self.publication, publication.clone())?,
            Row::State { state, .. } => (self.state, self.owner, self.attempts) = (*state, None, 0),
            Row::Due { .. } if self.state != RunState::Parked => return Err(Conflict("only a parked Run falls due")),
            Row::Due { .. } => {}
            Row::Erase { digest, .. } => {
                let message = Arc::make_mut(&mut Arc::make_mut(&mut self.record).message);
                message.text = Text::default();
                set_once(&mut message.deleted, digest.clone())?;
            }
            Row::Retract { action, blank, tombstone } => {
                self.slot_mut(*action)?.action = Action::clone(blank);
                self.publication.replace(tombstone.clone()).ok_or(Conflict("there is no Publication to delete"))?;
            }
        }
        Ok(())
    }

    fn step(&mut self, action: ActionId) -> Result<&mut Slot, Conflict> {
        self.step_stored();
        self.slot_mut(action)
    }

    fn slot_mut(&mut self, action: ActionId) -> Result<&mut Slot, Conflict> {
        let turn = self.turns.get_mut(action.turn as usize).map(Arc::make_mut);
        turn.and_then(|turn| turn.slots.get_mut(action.position as usize)).ok_or(Conflict("no such sealed action"))
    }

    fn step_stored(&mut self) {
        self.attempts = 1;
    }
}

impl From<&Proposal> for Turn {
    fn from(proposal: &Proposal) -> Self {
        let open = |action: &Action| Slot {
            action: action.clone(),
            intent: None,
            interaction: None,
            confirmation: None,
            consent: None,
            outcome: None,
        };
        let Proposal { within, provenance, receipt, actions, .. } = proposal;
        let slots = actions.iter().map(open).collect();
        Self { within: *within, provenance: provenance.clone(), receipt: receipt.clone(), slots }
    }
}

fn set_once<T>(field: &mut Option<T>, value: T) -> Result<(), Conflict> {
    field.replace(value).map_or(Ok(()), |_| Err(Conflict("each part of a Run is stored once")))
}

impl RunState {
    /// Whether it is final.
    pub fn has_ended(self) -> bool {
        !matches!(self, Self::Running | Self::Parked)
    }

    /// As files and reports write it, without its reason.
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

    /// Why it was refused or failed.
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
