//! The entries of the ledger.

use std::sync::Arc;

use handsim_policy::{
    Action, ActionId, Call, CaseId, CaseStatus, Conversation, Deployment, InteractionId, Outcome, Provenance,
    Publication, RunId, RunRecord, RunState, Time, ToolReply, WriteKey, config,
};

use crate::event::Life;

pub struct ConversationFacts {
    pub number: usize,
    pub conversation: Conversation,
    pub runs: Vec<RunId>,
}

#[derive(Default)]
pub struct CaseFacts {
    pub runs: Vec<RunId>,
    pub cancelled: bool,
    /// Each state that the case has been in, and the event from which it held.
    pub timeline: Vec<(u64, Progress)>,
}

/// How far a case has come, as its user can tell.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Progress {
    pub runs: usize,
    pub state: RunState,
    pub executed: bool,
    pub question: Option<InteractionId>,
}

pub struct RunFacts {
    pub number: usize,
    pub case: CaseId,
    pub record: Arc<RunRecord>,
    /// The event that stored it, and the deployment that was present then.
    pub born: u64,
    pub admitted_under: Arc<Deployment>,
    pub state: RunState,
    pub epoch: u32,
    pub owner: Option<Life>,
    pub lease_until: Option<Time>,
    /// Claims since the last stored step.
    pub idle_claims: u32,
    /// The revision that was present at the owner's latest commit. It cannot be acting on an older one.
    pub known_revision: u32,
    /// The revision that was present when each epoch began.
    pub claimed_under: Vec<u32>,
    pub turns: Vec<TurnFacts>,
    /// The sources behind the latest input that the present owner sent.
    pub seen: Provenance,
    pub model_failures: u32,
    pub publication: Option<Arc<Publication>>,
    pub target: Option<RunId>,
}

pub struct TurnFacts {
    /// The event that sealed it, and the epoch of its owner.
    pub sealed: u64,
    pub epoch: u32,
    pub seen: Provenance,
    pub actions: Vec<ActionFacts>,
}

pub struct ActionFacts {
    pub id: ActionId,
    pub action: Action,
    /// The key, and the epoch that stored it.
    pub intent: Option<(WriteKey, u32)>,
    pub interaction: Option<InteractionId>,
    pub outcome: Option<Outcome>,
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
    pub fn id(&self) -> RunId {
        self.record.id
    }

    pub fn action(&self, id: ActionId) -> Option<&ActionFacts> {
        self.turns.get(id.turn as usize)?.actions.get(id.position as usize)
    }

    pub fn actions(&self) -> impl Iterator<Item = &ActionFacts> {
        self.turns.iter().flat_map(|turn| &turn.actions)
    }

    /// Its agent, as the file had it at admission.
    pub fn declared(&self) -> Option<&config::Agent> {
        self.admitted_under.config().agents.get(&self.record.conversation.agent)
    }

    /// A tool that the agent had at admission, as it was then.
    pub fn tool(&self, call: &Call) -> Option<(&config::Source, &config::Tool)> {
        self.admitted_under
            .config()
            .tool(&call.tool)
            .filter(|_| self.declared().is_some_and(|it| it.tools.contains(&call.tool)))
    }
}

impl From<&CaseStatus> for Progress {
    fn from(status: &CaseStatus) -> Self {
        let latest = status.latest();
        let question = latest.question.as_ref().map(|question| question.id);
        Self { runs: status.runs.len(), state: latest.state, executed: latest.executed, question }
    }
}

impl CaseFacts {
    pub fn progress(&self) -> Option<Progress> {
        self.timeline.last().map(|(_, progress)| *progress)
    }
}
