//! All that the runtime can reach. Every call through a port ends: its adapter owns the timeout.

use std::sync::Arc;

use futures_util::future::BoxFuture;
use handsim_policy::{
    Action, Commit, Dispatch, EligibilityAnswer, EligibilityQuery, ModelInput, Period, Rules, ToolReply,
};
use handsim_storage::Store;
use uuid::Uuid;

/// The adapters of one process.
#[derive(Clone)]
pub struct Ports {
    /// [`handsim_policy::Contract`], unless a bug is being planted.
    pub rules: Arc<dyn Rules>,
    /// Shared by every process.
    pub store: Arc<dyn Store>,
    pub model: Arc<dyn Model>,
    pub tools: Arc<dyn Tools>,
    pub eligibility: Arc<dyn EligibilitySource>,
    pub clock: Arc<dyn Clock>,
    pub ids: Arc<dyn Ids>,
    pub wakeups: Arc<dyn Wakeups>,
    pub monitor: Arc<dyn Monitor>,
}

/// The reply, or `None` when none came. The request may have taken effect all the same.
pub type Reply<'a, T> = BoxFuture<'a, Option<T>>;

/// The language model behind every agent and expert.
pub trait Model: Send + Sync {
    /// What the model proposes to do next.
    fn turn(&self, input: Arc<ModelInput>) -> Reply<'_, Vec<Action>>;
}

/// The suppliers of every source.
pub trait Tools: Send + Sync {
    /// Sends the call once, and waits no longer than its timeout. A search returns every document that matches.
    fn call(&self, dispatch: Dispatch) -> Reply<'_, ToolReply>;
}

/// Who says whether a user may be admitted to a gated agent.
pub trait EligibilitySource: Send + Sync {
    /// Asks once about this user and operator.
    fn check(&self, query: EligibilityQuery) -> Reply<'_, EligibilityAnswer>;
}

/// A process can wait, but cannot tell the time: leases and deadlines go by the store's clock.
pub trait Clock: Send + Sync {
    /// Returns once the period has passed.
    fn sleep(&self, period: Period) -> BoxFuture<'_, ()>;

    /// Awaited before an actor takes up a message. A busy scheduler may put any delay here.
    fn pace(&self) -> BoxFuture<'_, ()>;
}

/// Where the ids of commits and owners come from.
pub trait Ids: Send + Sync {
    /// An id that no process has had before. Ids that rise with time, such as UUIDv7, cost the store least.
    fn fresh(&self) -> Uuid;
}

/// What tells Recovery when to look.
pub trait Wakeups: Send + Sync {
    /// Returns when it is worth looking for unowned Runs: after `poll`, or sooner if there has been a
    /// notification since the last call returned. Notifications can be lost.
    fn wait(&self, poll: Period) -> BoxFuture<'_, ()>;
}

/// Who hears of what this process has stored, and of failed actors.
pub trait Monitor: Send + Sync {
    /// The store has acknowledged this commit. One whose acknowledgment never came goes unreported, so whoever waits for
    /// a change must also look by themselves now and then.
    fn stored(&self, _commit: &Commit) {}

    /// The supervisor has dealt with a failure that would otherwise go unseen.
    fn actor_failed(&self, role: Role, cause: &str);
}

/// A kind of actor.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, strum::Display, strum::IntoStaticStr)]
pub enum Role {
    Conversation,
    Run,
    Host,
    Recovery,
}
