//! The contract that every store keeps.

use std::{
    hash::{Hash, Hasher},
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering},
    },
};

use futures_util::future::BoxFuture;
use handsim_policy::{
    CaseId, Commit, Context, Conversation, ConversationId, Deployment, InteractionId, Lease, Lookup, MemoryChange,
    MemoryRecord, Period, Refusal, RunId, Snapshot, Time, UserName,
};
use serde::Serialize;

/// The version of the JSON in stored deployments, grants and journals.
pub const FORMAT: i16 = 1;

/// What a call to a store comes to. Make one with `Box::pin(async move { … })`.
pub type Stored<'a, T> = BoxFuture<'a, Result<T, StoreError>>;

/// Every call ends: a store that does not answer in time is [`StoreError::Unavailable`].
pub trait Store: Send + Sync {
    /// One consistent view: the time, the present deployment, and what the query names.
    fn read(&self, query: Query) -> Stored<'_, Snapshot>;

    /// History, what a Conversation was handed, and Memory.
    fn look(&self, lookup: Arc<Lookup>) -> Stored<'_, Arc<Context>>;

    /// Runs whose lease has run out or was given up, and parked ones that have fallen due. The longest overdue first.
    fn claimable(&self, limit: u32) -> Stored<'_, Vec<Claimable>>;

    /// Adds a Conversation, unless one has its id, and returns the one that is stored.
    fn open(&self, conversation: Conversation) -> Stored<'_, Conversation>;

    /// Stores all the rows or none. A commit whose id is known gets its first verdict again, whatever its guards say now.
    fn commit(&self, commit: Arc<Commit>) -> Stored<'_, Receipt>;

    /// Returns the record as it then is, or `None` if this user has no such record. Keeping a candidate forgets the
    /// confirmed records of its kind: those of its owner, or all of them if it is a global `language` or `verbosity`.
    fn amend(&self, change: Arc<MemoryChange>) -> Stored<'_, Option<Arc<MemoryRecord>>>;

    /// Extends those of the leases that are still held, and returns them in order.
    fn renew(&self, leases: Vec<Lease>, period: Period) -> Stored<'_, Vec<Lease>>;

    /// Makes this the present deployment, under the next revision.
    fn deploy(&self, deployment: Arc<Deployment>) -> Stored<'_, u32>;
}

/// What a server needs of a store beside what the runtime does.
pub trait Directory: Store {
    /// A user's Conversations, newest first: by the store's clock, and then by id.
    fn conversations(
        &self,
        user: UserName,
        before: Option<ConversationId>,
        limit: u32,
    ) -> Stored<'_, Vec<(Conversation, Time)>>;
}

/// What a [`Snapshot`] is to hold beside the time and the present deployment.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Query {
    Conversation(ConversationId),
    /// The Conversation, and the case if the message has been stored.
    Message(ConversationId, CaseId),
    /// This Run's Conversation and case.
    Run(RunId),
    /// The Conversation and case of the Run that asked.
    Interaction(InteractionId),
}

/// A Run that wants an owner.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
pub struct Claimable {
    pub case: CaseId,
    pub lapsed: Lease,
    /// How long a lease lasts under the present deployment.
    pub period: Period,
}

/// The store's verdict on a commit.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
pub struct Receipt {
    /// When the commit was first decided.
    pub at: Time,
    pub refusal: Option<Refusal>,
    /// The deployment that is present now, so that the caller notices a deploy without another read.
    pub revision: u32,
}

/// Two errors are equal when they are of one kind: the words differ from store to store.
#[derive(Clone, Debug, Eq, Serialize, thiserror::Error)]
#[serde(rename_all = "kebab-case")]
pub enum StoreError {
    /// For a commit this means unknown: it may have landed, and may yet.
    #[error("the store is unavailable: {0}")]
    Unavailable(String),
    /// The rows break a constraint, and none was stored. Only a bug produces this.
    #[error("the commit breaks a constraint: {0}")]
    Conflict(String),
    #[error("a stored record cannot be read: {0}")]
    Corrupt(String),
}

impl StoreError {
    pub(crate) fn undeployed() -> Self {
        Self::Unavailable("nothing has been deployed".into())
    }
}

impl PartialEq for StoreError {
    fn eq(&self, other: &Self) -> bool {
        std::mem::discriminant(self) == std::mem::discriminant(other)
    }
}

impl Hash for StoreError {
    fn hash<H: Hasher>(&self, state: &mut H) {
        std::mem::discriminant(self).hash(state);
    }
}

/// Where a store gets the time.
pub type StoreClock = Arc<dyn Fn() -> Time + Send + Sync>;

/// A clock that stands still until it is set.
#[derive(Clone, Debug, Default)]
pub struct ManualClock(Arc<AtomicU64>);

impl ManualClock {
    /// Moves it, with all of its clones and readers.
    pub fn set(&self, time: Time) {
        self.0.store(time.0, Ordering::Relaxed);
    }

    /// Where it stands.
    pub fn now(&self) -> Time {
        Time(self.0.load(Ordering::Relaxed))
    }

    /// For a store to take its time from.
    pub fn reader(&self) -> StoreClock {
        let clock = self.clone();
        Arc::new(move || clock.now())
    }
}
