//! A flaw in which a process times its own leases, where only the store's clock counts.

use std::sync::{Arc, Weak};

use handsim_policy::{Commit, CommitId, Lease, Period, Refusal, Row, RunId};
use handsim_storage::{Query, Receipt, StoreError};

use super::Flawed;

/// It can be upgraded until its period is over.
pub(super) type Timer = Weak<()>;

impl Flawed {
    pub(super) async fn renew_timed(&self, leases: Vec<Lease>, period: Period) -> Result<Vec<Lease>, StoreError> {
        let timer = self.start_timer(period);
        let kept = self.inner.store.renew(leases, period).await?;
        self.memory().lease_timers.extend(kept.iter().map(|lease| (lease.run, timer.clone())));
        Ok(kept)
    }

    /// Nobody else can have claimed a Run whose lease still has time, so a new epoch is taken for this process's own.
    pub(super) async fn commit_timed(&self, commit: Arc<Commit>) -> Result<Receipt, StoreError> {
        let claim = commit.change.rows.iter().find_map(|row| match row {
            Row::Claim { run, lease, .. } => Some((*run, self.start_timer(*lease))),
            _ => None,
        });
        let receipt = self.inner.store.commit(commit.clone()).await.inspect_err(|_| {
            self.memory().unanswered.insert(commit.id);
        })?;
        let was_unanswered = self.memory().unanswered.remove(&commit.id);
        match (receipt.refusal, commit.change.guards.held) {
            (None, _) => self.memory().lease_timers.extend(claim),
            (Some(Refusal::Fenced), Some(held)) if was_unanswered && self.has_time_left(held.run) => {
                let Some(case) = self.inner.store.read(Query::Run(held.run)).await?.case else { return Ok(receipt) };
                let mut change = commit.change.clone();
                change.guards.held = Some(case.latest().lease());
                return self
                    .inner
                    .store
                    .commit(Arc::new(Commit { id: CommitId(self.inner.ids.fresh()), change }))
                    .await;
            }
            _ => {}
        }
        Ok(receipt)
    }

    /// It starts before the request leaves, so on a true clock it runs out before the lease does.
    pub(super) fn start_timer(&self, period: Period) -> Timer {
        let (running, clock) = (Arc::new(()), self.inner.clock.clone());
        let timer = Arc::downgrade(&running);
        tokio::spawn(async move {
            clock.sleep(period).await;
            drop(running);
        });
        timer
    }

    fn has_time_left(&self, run: RunId) -> bool {
        self.memory().lease_timers.get(&run).is_some_and(|timer| timer.strong_count() > 0)
    }
}
