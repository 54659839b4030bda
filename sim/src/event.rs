//! The one stream of observations: what the world saw, and what the store stored.
//! The digest, the invariants, the probes and the trace all read it, and nothing else.
//! Events and calls are moved about a great deal, so their large parts are boxed.

use std::sync::Arc;

use handsim_policy::{
    Action, ActionId, AgentName, Amendment, Caller, Case, CaseId, CaseStatus, Commit, Context, Conversation,
    ConversationId, Deployment, Dispatch, Eligibility, EligibilityAnswer, Exchange, Lease, Lookup, MemoryChange,
    MemoryId, MemoryRecord, ModelInput, Operator, Period, Reason, Request, RunId, Snapshot, SourceName, Text, Time,
    ToolReply, UserName,
};
use handsim_scenarios::Injection;
use handsim_storage::{Claimable, Query, Receipt, StoreError};
use serde::Serialize;

/// One life of one process. A process that is started again has the same index and a new life.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
pub struct Life {
    pub process: usize,
    pub life: u32,
}

/// An event, with when and in which process it happened.
#[derive(Clone, Debug, Hash, Serialize)]
pub struct Record {
    /// Counted from 1.
    pub number: u64,
    pub at: Time,
    pub by: Option<Life>,
    pub event: Event,
}

/// Something that the world saw.
#[derive(Clone, Debug, Hash, Serialize, strum::EnumDiscriminants, strum::IntoStaticStr)]
#[strum_discriminants(name(Kind), derive(strum::EnumCount, strum::VariantArray))]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Event {
    /// A story begins a step, counted from 1.
    Step {
        story: Text,
        step: usize,
        verb: &'static str,
    },
    Fault {
        injection: Box<Injection>,
        user: UserName,
        case: Option<CaseId>,
    },
    Deployed {
        revision: u32,
        what: Text,
        #[serde(skip)]
        deployment: Arc<Deployment>,
    },
    EligibilitySet {
        user: UserName,
        operator: Operator,
        state: Eligibility,
    },
    SupplierSet {
        source: SourceName,
        up: bool,
    },

    Started,
    /// With how long it stays down.
    Crashed(Period),
    Frozen(Period),
    Thawed,
    /// The simulator makes an actor panic.
    ActorCrashed,
    /// A supervisor hears of a failure.
    ActorFailed {
        role: &'static str,
        cause: Text,
        simulated: bool,
    },
    Notified,

    /// A client sends one try of a request.
    Requested(Arc<Visit>),
    /// A process answers it. The answer may still be lost on its way.
    Replied {
        visit: Arc<Visit>,
        reply: Result<Served, Reason>,
    },

    /// The store takes a call.
    Store {
        call: StoreCall,
        reply: Result<StoreReply, StoreError>,
        passage: Passage,
    },
    /// A process sends the model an input, and will wait this long.
    ModelAsked {
        input: Arc<ModelInput>,
        waits: Period,
    },
    ModelReceived {
        input: Arc<ModelInput>,
        actions: Vec<Action>,
    },
    /// A process sends a tool call, and will wait this long.
    ToolSent {
        dispatch: Arc<Dispatch>,
        waits: Period,
    },
    /// A supplier that is down gives no reply.
    ToolReceived {
        dispatch: Arc<Dispatch>,
        reply: Option<ToolReply>,
        effect: Impact,
    },
    EligibilityAnswered {
        case: CaseId,
        answer: Box<EligibilityAnswer>,
    },
    /// A process gives up waiting.
    Unanswered(Awaited),

    /// At the end, what the store really holds about a case.
    Audited {
        id: CaseId,
        case: Option<Arc<Case>>,
    },
    /// Nothing more is due, or the run has reached its limit of events.
    Ended {
        exhausted: bool,
    },
}

/// One try of a client's request.
#[derive(Clone, Debug, Hash, Serialize)]
pub struct Visit {
    /// The number of the event that sent it.
    pub sent: u64,
    pub caller: Caller,
    pub request: ClientRequest,
}

/// What a client asks.
#[derive(Clone, Debug, Hash, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum ClientRequest {
    Open { agent: Option<AgentName>, key: Text },
    Change(Request),
    Status(RunId),
    History(ConversationId),
    Memories,
    Amend(MemoryId, Amendment),
}

/// What a client is told.
#[derive(Clone, Debug, Hash, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Served {
    Conversation(Box<Conversation>),
    Status(CaseStatus),
    History(Vec<Exchange>),
    /// All of a user's, or the one that was amended.
    Memories(Vec<Arc<MemoryRecord>>),
}

/// A method of the store, with its arguments.
#[derive(Clone, Debug, Hash, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum StoreCall {
    Read(Query),
    Look(Arc<Lookup>),
    Amend(Arc<MemoryChange>),
    Claimable(u32),
    Open(Box<Conversation>),
    Commit(Arc<Commit>),
    Renew(Vec<Lease>, Period),
}

/// What the store answered.
#[derive(Clone, Debug, Hash, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum StoreReply {
    Snapshot(Arc<Snapshot>),
    Context(Arc<Context>),
    Amended(Option<Arc<MemoryRecord>>),
    Claimable(Vec<Claimable>),
    Opened(Box<Conversation>),
    Receipt(Receipt),
    Renewed(Vec<Lease>),
}

/// How a call reached the store.
#[derive(Clone, Copy, Debug, Default, Hash, Serialize)]
pub struct Passage {
    /// When its caller sent it, where that is known.
    pub sent: Option<Time>,
    /// Its caller had given up on it.
    pub late: bool,
    /// It came while a commit on this case was still open.
    pub overlaps: Option<CaseId>,
}

/// What a call did at its supplier.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Impact {
    None,
    /// `forgot` is when the supplier stopped recognising this key, if it had seen it.
    Applied {
        forgot: Option<Time>,
    },
    /// It recognised the key, and gave its first reply again.
    Repeated,
}

/// What a process was waiting for.
#[derive(Clone, Copy, Debug, Hash, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Awaited {
    Store(Option<CaseId>),
    Model(RunId),
    Tool(ActionId),
    Eligibility(CaseId),
}

impl Event {
    /// A commit that the store has just answered, with its receipt.
    pub fn commit(&self) -> Option<(&Commit, Receipt)> {
        match self {
            Self::Store { call: StoreCall::Commit(commit), reply: Ok(StoreReply::Receipt(receipt)), .. } => {
                Some((commit, *receipt))
            }
            _ => None,
        }
    }
}

impl std::fmt::Display for Life {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.pad(&format!("p{}", self.process + 1))
    }
}
