//! What the actors of one process share, and the one way in which they talk to the store.

use std::sync::{
    Arc,
    atomic::{AtomicBool, AtomicUsize, Ordering},
};

use handsim_policy::{Case, Change, Commit, CommitId, Context, Lease, Lookup, OwnerId, Period, Refusal, Snapshot};
use handsim_storage::{Query, Receipt, StoreError, Stored};
use ractor::ActorRef;

use crate::{Ports, supervisor::SupervisorMessage};

/// The most Runs that one process takes on.
const RUN_LIMIT: usize = 4096;
const FIRST_RETRY: Period = Period::millis(100);
const LONGEST_RETRY: Period = Period::seconds(5);

pub(crate) struct Process {
    pub ports: Ports,
    pub owner: OwnerId,
    pub runs: AtomicUsize,
    pub stopping: AtomicBool,
    pub supervisor: ActorRef<SupervisorMessage>,
}

/// How many times a store call is sent before its caller gives up.
#[derive(Clone, Copy)]
pub(crate) enum Patience {
    /// Someone is waiting who can ask again.
    Brief = 3,
    /// A Run would lose what it has not stored yet.
    Long = 24,
}

pub(crate) enum Verdict {
    /// The snapshot now shows the change.
    Stored {
        commit: Arc<Commit>,
        redeployed: bool,
    },
    Refused(Refusal),
}

impl Process {
    /// The supervisor outlives every other actor, so a message is lost only when the process is ending.
    pub fn tell(&self, message: SupervisorMessage) {
        let _ = self.supervisor.send_message(message);
    }

    pub fn room(&self) -> usize {
        if self.is_stopping() { 0 } else { RUN_LIMIT.saturating_sub(self.runs.load(Ordering::Relaxed)) }
    }

    pub fn is_stopping(&self) -> bool {
        self.stopping.load(Ordering::Relaxed)
    }

    /// Lets these leases run out now. If the store does not hear of it, they run out in their own time.
    pub async fn hand_back(&self, leases: Vec<Lease>) {
        if !leases.is_empty() {
            let _ = self.ports.store.renew(leases, Period::ZERO).await;
        }
    }

    pub async fn read(&self, query: Query, patience: Patience) -> Result<Snapshot, StoreError> {
        self.persist(patience, || self.ports.store.read(query)).await
    }

    pub async fn look(&self, lookup: &Arc<Lookup>, patience: Patience) -> Result<Arc<Context>, StoreError> {
        self.persist(patience, || self.ports.store.look(lookup.clone())).await
    }

    /// An unknown commit may still land, so the same commit is sent until the store gives its verdict.
    /// If patience runs out first it stays unknown, and its guards keep a late arrival harmless.
    pub async fn resolve(&self, change: Change, patience: Patience) -> Result<(Arc<Commit>, Receipt), StoreError> {
        let commit = Arc::new(Commit { id: CommitId(self.ports.ids.fresh()), change });
        let receipt = self.persist(patience, || self.ports.store.commit(commit.clone())).await?;
        receipt.refusal.is_none().then(|| self.ports.monitor.stored(&commit));
        Ok((commit, receipt))
    }

    /// Commits a change that was decided from `snapshot`, and brings the snapshot up to it without another read.
    pub async fn commit(
        &self,
        snapshot: &mut Snapshot,
        change: Change,
        patience: Patience,
    ) -> Result<Verdict, StoreError> {
        let (commit, receipt) = self.resolve(change, patience).await?;
        if let Some(refusal) = receipt.refusal {
            tracing::debug!(%refusal, "commit refused");
            return Ok(Verdict::Refused(refusal));
        }
        let case = snapshot.case.get_or_insert_with(|| Arc::new(Case::empty(commit.change.case)));
        Arc::make_mut(case).apply(&commit.change).map_err(|conflict| StoreError::Conflict(conflict.to_string()))?;
        snapshot.now = receipt.at;
        Ok(Verdict::Stored { commit, redeployed: receipt.revision != snapshot.revision })
    }

    pub async fn persist<'a, T>(
        &'a self,
        patience: Patience,
        call: impl Fn() -> Stored<'a, T>,
    ) -> Result<T, StoreError> {
        let mut failures = 0;
        loop {
            failures += 1;
            match call().await {
                Err(StoreError::Unavailable(cause)) if failures < patience as u32 => {
                    tracing::debug!(cause, "no answer from the store; sending the same again");
                    self.ports.clock.sleep(FIRST_RETRY.backoff(failures, LONGEST_RETRY)).await;
                }
                settled => return settled,
            }
        }
    }
}
