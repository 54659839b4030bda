//! All that the runtime can reach. Every call through a port ends: its adapter owns the timeout.

use std::sync::Arc;

use futures_util::future::BoxFuture;
use handsim_policy::{Action, Dispatch, EligibilityAnswer, EligibilityQuery, ModelInput, Period, Rules, ToolReply};
use handsim_storage::Store;
use uuid::Uuid;

#[derive(Clone)]
pub struct Ports {
    pub rules: Arc<dyn Rules>,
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

pub trait Model: Send + Sync {
    fn turn(&self, input: Arc<ModelInput>) -> Reply<'_, Vec<Action>>;
}

pub trait Tools: Send + Sync {
    /// Sends the call once, and waits no longer than its timeout. A search returns every document that matches.
    fn call(&self, dispatch: Dispatch) -> Reply<'_, ToolReply>;
}

pub trait EligibilitySource: Send + Sync {
    fn check(&self, query: EligibilityQuery) -> Reply<'_, EligibilityAnswer>;
}

/// A process can wait, but cannot tell the time: leases and deadlines go by the store's clock.
pub trait Clock: Send + Sync {
    fn sleep(&self, period: Period) -> BoxFuture<'_, ()>;

    /// Awaited before an actor takes up a message. A busy scheduler may put any delay here.
    fn pace(&self) -> BoxFuture<'_, ()>;
}

pub trait Ids: Send + Sync {
    /// An id that no process has had before.
    fn fresh(&self) -> Uuid;
}

pub trait Wakeups: Send + Sync {
    /// Returns when it is worth looking for unowned Runs: after `poll`, or sooner if there has been a
    /// notification since the last call returned. Notifications can be lost.
    fn wait(&self, poll: Period) -> BoxFuture<'_, ()>;
}

pub trait Monitor: Send + Sync {
    /// The supervisor has dealt with a failure that would otherwise go unseen.
    fn actor_failed(&self, role: Role, cause: &str);
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, strum::Display, strum::IntoStaticStr)]
pub enum Role {
    Conversation,
    Run,
    Host,
    Recovery,
}
