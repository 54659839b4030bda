//! The entries of the ledger.

use std::{collections::BTreeSet, sync::Arc};

use handsim_policy::{
    Action, ActionId, Attempt, Call, CaseId, CaseStatus, Confirmation, Consent, Conversation, Deployment, Handoff,
    InputReceipt, InteractionId, ItemId, MemoryId, Outcome, Package, Provenance, Publication, RunId, RunRecord,
    RunState, SourceName, Text, Time, ToolReply, WriteKey, config,
};
use rustc_hash::FxHashSet;

use super::Ledger;
use crate::event::Life;

/// What is known of one Conversation.
pub struct ConversationFacts {
    pub number: usize,
    pub conversation: Conversation,
    /// In the order of History.
    pub runs: Vec<(Time, RunId)>,
    /// What the handoff that created it shared.
    pub handed: FxHashSet<ItemId>,
    /// Of its messages, answers and Publications so far.
    pub tokens: u64,
}

/// When something happened.
#[derive(Clone, Copy, Debug)]
pub struct Moment {
    pub event: u64,
    pub at: Time,
    pub revision: u32,
}

/// What is known of one case.
#[derive(Default)]
pub struct CaseFacts {
    pub runs: Vec<RunId>,
    pub cancelled: bool,
    pub corrections: u32,
    /// Of the stored messages that correct it, the event at which the latest was first sent.
    pub corrected_by_message_sent: Option<u64>,
    /// Each state that the case has been in, and the event from which it held.
    pub timeline: Vec<(u64, Progress)>,
}

/// How far a case has come, as its user can tell.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Progress {
    pub runs: usize,
    pub state: RunState,
    pub executed: bool,
    pub waits_on: Option<InteractionId>,
}

/// What is known of one Run.
pub struct RunFacts {
    pub number: usize,
    pub case: CaseId,
    pub record: Arc<RunRecord>,
    /// The event that stored it, and the deployment that was present then.
    pub born: u64,
    pub admitted_under: Arc<Deployment>,
    pub born_at: Time,
    /// Of its Conversation before it.
    pub history_tokens: u64,
    /// What the handoffs that led to it left of the sources.
    pub sources: Option<BTreeSet<SourceName>>,
    pub state: RunState,
    pub epoch: u32,
    pub owner: Option<Life>,
    /// When this epoch began.
    pub claimed_at: Time,
    pub lease_until: Option<Time>,
    /// The epoch whose owner reads a damaged record, and the form of the damage.
    pub damaged: Option<(u32, u32)>,
    /// Claims since the last stored step.
    pub idle_claims: u32,
    /// The revision that was present at the owner's latest commit. It cannot be acting on an older one.
    pub known_revision: u32,
    /// The revision that was present when each epoch began.
    pub claimed_under: Vec<u32>,
    /// The latest commit of each epoch's owner.
    pub steps: Vec<Moment>,
    pub turns: Vec<TurnFacts>,
    /// The latest input that an owner sent: what it was drawn from, its receipt, and the expert's task.
    pub shown: Option<(Provenance, Arc<InputReceipt>, Option<ActionId>)>,
    pub model_failures: u32,
    pub publication: Option<Arc<Publication>>,
    /// The events that stored its Publication, that deleted that, and that deleted its message.
    pub published: Option<u64>,
    pub retracted: Option<u64>,
    pub erased: Option<u64>,
    pub target: Option<RunId>,
}

/// What is known of one sealed turn.
pub struct TurnFacts {
    /// The event that sealed it, and the epoch of its owner.
    pub sealed: u64,
    pub epoch: u32,
    pub seen: Provenance,
    pub receipt: Arc<InputReceipt>,
    pub within: Option<ActionId>,
    pub actions: Vec<ActionFacts>,
}

/// What is known of one sealed action.
pub struct ActionFacts {
    pub id: ActionId,
    pub action: Action,
    /// The key, and the epoch that stored it.
    pub intent: Option<(WriteKey, u32)>,
    /// Its question or confirmation, and the event that stored that.
    pub interaction: Option<InteractionId>,
    pub asked: u64,
    /// Each with the event that stored it.
    pub confirmation: Option<(Arc<Confirmation>, u64)>,
    pub consent: Option<(Consent, u64)>,
    /// The candidate that it stored.
    pub memory: Option<MemoryId>,
    /// The result, what that carries by itself, and the event that stored it.
    pub outcome: Option<Outcome>,
    pub taint: Provenance,
    pub settled: u64,
    /// The epoch of the owner that stored the result. A user's commit has none.
    pub settled_by: Option<u32>,
    /// The first action of this write: itself, unless it repeats one whose outcome was unknown.
    pub write: ActionId,
    /// Of the whole write, kept on its first action.
    pub sends: u32,
    pub effects: u32,
    /// The revision that was present when it was sealed or intended.
    pub prepared_under: u32,
    /// The epoch that last sent it, and the revision that was present then.
    pub last_sent: Option<(u32, u32)>,
    pub unanswered: u32,
    pub replies: Vec<ToolReply>,
}

impl RunFacts {
    /// The Run's id.
    pub fn id(&self) -> RunId {
        self.record.id
    }

    /// One of its sealed actions.
    pub fn action(&self, id: ActionId) -> Option<&ActionFacts> {
        self.turns.get(id.turn as usize)?.actions.get(id.position as usize)
    }

    /// In the order in which they were sealed.
    pub fn actions(&self) -> impl DoubleEndedIterator<Item = &ActionFacts> {
        self.turns.iter().flat_map(|turn| &turn.actions)
    }

    /// The agent's latest turn, as against an expert's.
    pub fn own_turn(&self) -> Option<&TurnFacts> {
        self.turns.iter().rfind(|turn| turn.within.is_none())
    }

    /// The action whose result is a target.
    pub fn handed_off(&self) -> Option<(&ActionFacts, &Handoff)> {
        let action = self.own_turn()?.actions.iter().find(|it| matches!(it.outcome, Some(Outcome::HandedOff(_))))?;
        Some((action, action.action.handoff()?))
    }

    /// The form of the damage, if the owner of this epoch reads a damaged record.
    pub fn damage_at(&self, epoch: u32) -> Option<u32> {
        self.damaged.filter(|(damaged, _)| *damaged == epoch).map(|(_, form)| form)
    }

    /// When the owner of this epoch last stored a step, or claimed the Run.
    pub fn stepped(&self, epoch: u32) -> Option<Moment> {
        self.steps.get((epoch as usize).checked_sub(1)?).copied()
    }

    /// What it adds to History, oldest first.
    pub fn items(&self) -> impl DoubleEndedIterator<Item = ItemId> {
        let replies = self.actions().filter(|it| it.reply().is_some()).map(|it| ItemId::Reply(it.id));
        [ItemId::Message(self.id())]
            .into_iter()
            .chain(replies)
            .chain(self.published.map(|_| ItemId::Publication(self.id())))
    }

    /// The package that it was handed.
    pub fn package(&self) -> Option<&Package> {
        self.record.handover.as_ref()?.package.as_ref()
    }

    /// This call, if the Run's package has it.
    pub fn packed(&self, action: ActionId) -> Option<Attempt> {
        self.package()?.attempts.iter().find(|packed| packed.action == action).copied()
    }

    /// What this handoff leaves of its sources.
    pub fn sources_after(&self, handoff: &Handoff) -> Option<BTreeSet<SourceName>> {
        match (&self.sources, handoff.sources.as_ref().map(|named| named.iter().cloned().collect())) {
            (Some(before), Some(named)) => Some(before & &named),
            (before, named) => named.or_else(|| before.clone()),
        }
    }

    /// Its agent, as the file had it at admission.
    pub fn declared(&self) -> Option<&config::Agent> {
        self.admitted_under.config().agents.get(&self.record.conversation.agent)
    }

    /// A tool that the agent had at admission, as it was then.
    pub fn tool(&self, call: &Call) -> Option<(&config::Source, &config::Tool)> {
        let searched = |agent: &config::Agent| {
            call.tool.parts().is_some_and(|(name, _)| agent.knowledge.iter().any(|knowledge| &**knowledge == name))
        };
        self.admitted_under
            .config()
            .tool(&call.tool)
            .filter(|_| self.declared().is_some_and(|it| it.tools.contains(&call.tool) || searched(it)))
    }
}

impl ActionFacts {
    /// The user's answer, if it is a question that has one.
    pub fn reply(&self) -> Option<&Text> {
        if let Some(Outcome::Answered(text)) = &self.outcome { Some(text) } else { None }
    }
}

impl ConversationFacts {
    /// What it was handed, oldest first.
    pub fn references<'a>(&self, ledger: &'a Ledger) -> impl DoubleEndedIterator<Item = ItemId> + use<'a> {
        let first = self.runs.first().filter(|_| !self.handed.is_empty()).map(|(_, run)| &ledger.runs[run]);
        first.into_iter().flat_map(|run| &run.record.handover).flat_map(|it| &it.references).map(|it| it.item)
    }
}

impl From<&CaseStatus> for Progress {
    fn from(status: &CaseStatus) -> Self {
        let latest = status.latest();
        Self { runs: status.runs.len(), state: latest.state, executed: latest.executed, waits_on: latest.waits_on }
    }
}

impl CaseFacts {
    /// Where the case stands now.
    pub fn progress(&self) -> Option<Progress> {
        self.timeline.last().map(|(_, progress)| *progress)
    }
}
