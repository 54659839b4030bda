//! A simulated process's ports. Each call goes over the link, and the kernel decides what becomes of it.

use std::{
    future::{poll_fn, ready},
    sync::{
        Arc, Mutex,
        atomic::{AtomicU64, Ordering},
    },
    task::Poll,
};

use futures_util::{FutureExt, future::BoxFuture};
use handsim_actors::{Clock, EligibilitySource, Ids, Model, Monitor, Ports, Role, Tools, Wakeups};
use handsim_policy::{
    Action, Commit, Context, Contract, Conversation, Deployment, Dispatch, EligibilityAnswer, EligibilityQuery, Lease,
    Lookup, MemoryChange, MemoryRecord, ModelInput, Period, Reason, Snapshot, Time, ToolReply,
};
use handsim_storage::{Claimable, ManualClock, Query, Receipt, Store, StoreError, Stored};
use uuid::Uuid;

use crate::{
    dice::Seed,
    event::{Life, Served, StoreCall, StoreReply},
    kernel::Link,
};

/// What an actor panics with when the simulator crashes it.
pub const SIMULATED_PANIC: &str = "crashed by the simulator";
const LONGEST_JITTER: Period = Period::millis(4);

pub enum Call {
    Remote(Remote),
    Sleep(Period),
    Wait(Period),
    ActorFailed(&'static str, String),
    /// The process has stopped as it was asked to, and stays down for this long.
    Stopped(Period),
    /// The answer to the client's visit with this number.
    Served(u64, Box<Result<Served, Reason>>),
}

/// A call that leaves the process, and so can be lost.
#[derive(Clone)]
pub enum Remote {
    Store(StoreCall),
    Model(Arc<ModelInput>),
    Tool(Arc<Dispatch>),
    Eligibility(Box<EligibilityQuery>),
}

pub enum Reply {
    Store(Result<StoreReply, StoreError>),
    Model(Vec<Action>),
    Tool(Box<ToolReply>),
    Eligibility(Box<EligibilityAnswer>),
    /// A timer has run out, or a call has timed out.
    Nothing,
    Panic,
}

pub struct SimPorts {
    link: Arc<Link<Call, Reply>>,
    life: Life,
    ids: AtomicU64,
    clock: ManualClock,
    /// The seed, when it delays actors between messages.
    jitter: Option<Seed>,
    /// How many messages have been taken up at this moment.
    paced: Mutex<(Time, u64)>,
}

impl SimPorts {
    pub fn connect(link: Arc<Link<Call, Reply>>, life: Life, clock: ManualClock, jitter: Option<Seed>) -> Ports {
        let it = Arc::new(Self { link, life, ids: 0.into(), clock, jitter, paced: Mutex::default() });
        Ports {
            rules: Arc::new(Contract),
            store: it.clone(),
            model: it.clone(),
            tools: it.clone(),
            eligibility: it.clone(),
            clock: it.clone(),
            ids: it.clone(),
            wakeups: it.clone(),
            monitor: it,
        }
    }

    fn remote(&self, remote: Remote) -> impl Future<Output = Reply> {
        self.link.call(Call::Remote(remote)).inspect(|reply| {
            if let Reply::Panic = reply {
                // Unlike `panic!`, this prints nothing.
                std::panic::resume_unwind(Box::new(SIMULATED_PANIC));
            }
        })
    }

    fn store<T: 'static>(&self, call: StoreCall, unpack: fn(StoreReply) -> Option<T>) -> Stored<'_, T> {
        Box::pin(self.remote(Remote::Store(call)).map(move |reply| match reply {
            Reply::Store(reply) => reply.map(|reply| unpack(reply).expect("a reply fits its call")),
            _ => Err(StoreError::Unavailable("no answer".into())),
        }))
    }
}

/// The contents of one variant, unwrapped by the function if there is one.
macro_rules! only {
    ($variant:path, $unwrap:expr) => {
        |reply| if let $variant(inside) = reply { Some($unwrap(inside)) } else { None }
    };
    ($variant:path) => {
        |reply| if let $variant(inside) = reply { Some(inside) } else { None }
    };
}

#[expect(clippy::boxed_local, reason = "taking it out of its box is the point")]
fn unbox<T>(boxed: Box<T>) -> T {
    *boxed
}

impl Store for SimPorts {
    fn read(&self, query: Query) -> Stored<'_, Snapshot> {
        self.store(StoreCall::Read(query), only!(StoreReply::Snapshot, Arc::unwrap_or_clone))
    }

    fn look(&self, lookup: Arc<Lookup>) -> Stored<'_, Arc<Context>> {
        self.store(StoreCall::Look(lookup), only!(StoreReply::Context))
    }

    fn amend(&self, change: Arc<MemoryChange>) -> Stored<'_, Option<Arc<MemoryRecord>>> {
        self.store(StoreCall::Amend(change), only!(StoreReply::Amended))
    }

    fn claimable(&self, limit: u32) -> Stored<'_, Vec<Claimable>> {
        self.store(StoreCall::Claimable(limit), only!(StoreReply::Claimable))
    }

    fn open(&self, conversation: Conversation) -> Stored<'_, Conversation> {
        self.store(StoreCall::Open(conversation.into()), only!(StoreReply::Opened, unbox))
    }

    fn commit(&self, commit: Arc<Commit>) -> Stored<'_, Receipt> {
        self.store(StoreCall::Commit(commit), only!(StoreReply::Receipt))
    }

    fn renew(&self, leases: Vec<Lease>, period: Period) -> Stored<'_, Vec<Lease>> {
        self.store(StoreCall::Renew(leases, period), only!(StoreReply::Renewed))
    }

    fn deploy(&self, _: Arc<Deployment>) -> Stored<'_, u32> {
        ready(Err(StoreError::Unavailable("in a simulation only the world deploys".into()))).boxed()
    }
}

impl Model for SimPorts {
    fn turn(&self, input: Arc<ModelInput>) -> BoxFuture<'_, Option<Vec<Action>>> {
        self.remote(Remote::Model(input)).map(only!(Reply::Model)).boxed()
    }
}

impl Tools for SimPorts {
    fn call(&self, dispatch: Dispatch) -> BoxFuture<'_, Option<ToolReply>> {
        self.remote(Remote::Tool(Arc::new(dispatch))).map(only!(Reply::Tool, unbox)).boxed()
    }
}

impl EligibilitySource for SimPorts {
    fn check(&self, query: EligibilityQuery) -> BoxFuture<'_, Option<EligibilityAnswer>> {
        self.remote(Remote::Eligibility(query.into())).map(only!(Reply::Eligibility, unbox)).boxed()
    }
}

impl Clock for SimPorts {
    fn sleep(&self, period: Period) -> BoxFuture<'_, ()> {
        self.link.call(Call::Sleep(period)).map(drop).boxed()
    }

    fn pace(&self) -> BoxFuture<'_, ()> {
        // Unlike `ready`, it has no size, so its box is not allocated.
        let at_once = || poll_fn(|_| Poll::Ready(())).boxed();
        let Some(seed) = self.jitter else { return at_once() };
        let now = self.clock.now();
        let mut paced = self.paced.lock().expect("nothing panics while it holds the count");
        *paced = (now, if paced.0 == now { paced.1 + 1 } else { 0 });
        let mut dice = seed.dice(&*paced);
        if dice.one_in(3) { self.sleep(dice.between(Period(1), LONGEST_JITTER)) } else { at_once() }
    }
}

impl Ids for SimPorts {
    fn fresh(&self) -> Uuid {
        Uuid::from_u64_pair(self.life.life.into(), self.ids.fetch_add(1, Ordering::Relaxed))
    }
}

impl Wakeups for SimPorts {
    fn wait(&self, poll: Period) -> BoxFuture<'_, ()> {
        self.link.call(Call::Wait(poll)).map(drop).boxed()
    }
}

impl Monitor for SimPorts {
    fn actor_failed(&self, role: Role, cause: &str) {
        self.link.tell(Call::ActorFailed(role.into(), cause.into()));
    }
}
