//! Your own store, under the conformance suite and under the simulator.

use std::sync::Arc;

use handsim::{
    Test,
    policy::{Commit, Context, Conversation, Deployment, Lease, Lookup, MemoryChange, MemoryRecord, Period, Snapshot},
    storage::{Claimable, MemoryStore, Query, Receipt, Store, StoreClock, Stored, conformance},
};

/// It keeps its rows in a [`MemoryStore`], where yours would have a database.
pub struct MyStore {
    pub rows: MemoryStore,
    /// What becomes of each commit on its way there. Put a bug here to see it found.
    pub translate: fn(&mut Commit),
}

impl MyStore {
    /// Empty, and with the time from `clock` alone.
    pub async fn connect(clock: StoreClock) -> Self {
        Self { rows: MemoryStore::new(clock), translate: |_| {} }
    }
}

impl Store for MyStore {
    fn commit(&self, mut commit: Arc<Commit>) -> Stored<'_, Receipt> {
        (self.translate)(Arc::make_mut(&mut commit));
        self.rows.commit(commit)
    }

    fn read(&self, query: Query) -> Stored<'_, Snapshot> {
        self.rows.read(query)
    }

    fn look(&self, lookup: Arc<Lookup>) -> Stored<'_, Arc<Context>> {
        self.rows.look(lookup)
    }

    fn claimable(&self, limit: u32) -> Stored<'_, Vec<Claimable>> {
        self.rows.claimable(limit)
    }

    fn open(&self, conversation: Conversation) -> Stored<'_, Conversation> {
        self.rows.open(conversation)
    }

    fn amend(&self, change: Arc<MemoryChange>) -> Stored<'_, Option<Arc<MemoryRecord>>> {
        self.rows.amend(change)
    }

    fn renew(&self, leases: Vec<Lease>, period: Period) -> Stored<'_, Vec<Lease>> {
        self.rows.renew(leases, period)
    }

    fn deploy(&self, deployment: Arc<Deployment>) -> Stored<'_, u32> {
        self.rows.deploy(deployment)
    }
}

#[tokio::test]
async fn it_conforms() {
    conformance::check(MyStore::connect).await;
}

#[test]
fn the_runtime_holds_on_it() {
    Test::load("fund-handoff").store(MyStore::connect).seeds(0..50).assert_holds();
}
