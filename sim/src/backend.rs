//! The store under a simulation. Virtual time stands still while it is called, so a seed plays alike on each.

use std::sync::Arc;

use futures_util::FutureExt;
use handsim_policy::{Commit, Deployment};
use handsim_storage::{Database, DatabaseError, ManualClock, MemoryStore, Scratch, Store, StoreError};
use tokio::runtime::{Builder, Runtime};

use crate::{
    event::{StoreCall, StoreReply},
    plugins::StoreMaker,
};

/// The simulation could not be carried out. This is no finding about the runtime.
#[derive(Debug, thiserror::Error)]
pub enum SimError {
    #[error(transparent)]
    Database(#[from] DatabaseError),
    #[error("the store failed during the simulation: {0}")]
    Store(#[from] StoreError),
    #[error("{0}")]
    System(#[from] std::io::Error),
}

pub struct Backend {
    clock: ManualClock,
    kind: Kind,
}

enum Kind {
    Memory(Box<MemoryStore>),
    /// sqlx runs on real time: under a virtual clock its own timeouts would fire at once.
    Postgres(Box<Scratch>, Runtime),
    /// The user's, which may be a database too.
    Own(OwnStore),
}

struct OwnStore {
    /// `None` only while it is replaced.
    store: Option<Box<dyn Store>>,
    runtime: Runtime,
}

type Answer = Result<StoreReply, StoreError>;

impl Backend {
    pub fn memory() -> Self {
        let clock = ManualClock::default();
        Self { kind: Kind::Memory(Box::new(MemoryStore::new(clock.reader()))), clock }
    }

    /// Works in a new schema, which [`close`](Self::close) removes.
    pub fn postgres(database: &Database) -> Result<Self, SimError> {
        let clock = ManualClock::default();
        let runtime = real_time()?;
        let scratch = runtime.block_on(Scratch::create(database, Some(clock.reader())))?;
        Ok(Self { kind: Kind::Postgres(Box::new(scratch), runtime), clock })
    }

    pub fn schema(&self) -> Option<&str> {
        match &self.kind {
            Kind::Memory(_) | Kind::Own(_) => None,
            Kind::Postgres(scratch, _) => Some(scratch.schema()),
        }
    }

    pub fn close(self) -> Result<(), SimError> {
        match self.kind {
            Kind::Memory(_) | Kind::Own(_) => Ok(()),
            Kind::Postgres(scratch, runtime) => Ok(runtime.block_on(scratch.remove())?),
        }
    }

    pub(crate) fn clock(&self) -> &ManualClock {
        &self.clock
    }

    /// Before each run. The user's own store takes the place of the one in memory.
    pub(crate) fn empty(&mut self, own: Option<&StoreMaker>) -> Result<(), SimError> {
        let clock = self.clock.reader();
        match (&mut self.kind, own) {
            (Kind::Memory(store), None) => **store = MemoryStore::new(clock),
            (Kind::Postgres(scratch, runtime), _) => runtime.block_on(scratch.empty())?,
            (Kind::Own(_), None) => self.kind = Kind::Memory(Box::new(MemoryStore::new(clock))),
            (Kind::Memory(_), Some(_)) => {
                self.kind = Kind::Own(OwnStore { store: None, runtime: real_time()? });
                self.empty(own)?;
            }
            (Kind::Own(OwnStore { store, runtime }), Some(make)) => runtime.block_on(async {
                *store = None;
                *store = Some(make(clock).await);
            }),
        }
        Ok(())
    }

    pub(crate) fn deploy(&self, deployment: Arc<Deployment>) -> Result<u32, SimError> {
        Ok(self.wait(self.store().deploy(deployment))?)
    }

    pub(crate) fn call(&self, call: &StoreCall) -> Result<Answer, SimError> {
        let store = self.store();
        answered(match call.clone() {
            StoreCall::Read(query) => {
                self.wait(store.read(query)).map(|snapshot| StoreReply::Snapshot(snapshot.into()))
            }
            StoreCall::Look(lookup) => self.wait(store.look(lookup)).map(StoreReply::Context),
            StoreCall::Amend(change) => self.wait(store.amend(change)).map(StoreReply::Amended),
            StoreCall::Claimable(limit) => self.wait(store.claimable(limit)).map(StoreReply::Claimable),
            StoreCall::Open(conversation) => {
                self.wait(store.open(*conversation)).map(|opened| StoreReply::Opened(opened.into()))
            }
            StoreCall::Commit(commit) => self.wait(store.commit(commit)).map(StoreReply::Receipt),
            StoreCall::Renew(leases, period) => self.wait(store.renew(leases, period)).map(StoreReply::Renewed),
        })
    }

    /// On PostgreSQL the two really share a transaction, or else really overlap. In memory they come back to back, which
    /// is what either must amount to.
    pub(crate) fn meet(&self, first: &Arc<Commit>, second: &Arc<Commit>, share: bool) -> Result<[Answer; 2], SimError> {
        let [first, second] = match &self.kind {
            Kind::Memory(_) | Kind::Own(_) => [first, second].map(|it| self.wait(self.store().commit(it.clone()))),
            Kind::Postgres(scratch, _) if share => self.wait(scratch.store.share(first, second)),
            Kind::Postgres(scratch, _) => self.wait(scratch.store.overlap(first, second))?,
        };
        Ok([answered(first.map(StoreReply::Receipt))?, answered(second.map(StoreReply::Receipt))?])
    }

    fn store(&self) -> &dyn Store {
        match &self.kind {
            Kind::Memory(store) => &**store,
            Kind::Postgres(scratch, _) => &scratch.store,
            Kind::Own(own) => own.store.as_deref().expect("a run begins with an empty store"),
        }
    }

    fn wait<T>(&self, call: impl Future<Output = T>) -> T {
        match &self.kind {
            Kind::Memory(_) => call.now_or_never().expect("the memory store answers at once"),
            Kind::Postgres(_, runtime) | Kind::Own(OwnStore { runtime, .. }) => runtime.block_on(call),
        }
    }
}

impl Drop for OwnStore {
    /// A pool of connections may need its runtime to close.
    fn drop(&mut self) {
        let _inside = self.runtime.enter();
        self.store = None;
    }
}

fn real_time() -> std::io::Result<Runtime> {
    Builder::new_current_thread().enable_all().build()
}

/// The simulator makes its own outages. A real one ends the simulation.
fn answered(answer: Answer) -> Result<Answer, SimError> {
    match answer {
        Err(outage @ StoreError::Unavailable(_)) => Err(outage.into()),
        answer => Ok(answer),
    }
}
