//! Flaws in how a process keeps its leases, and gives them up.

use handsim_policy::{Change, Guards, Lease, Period, Row, RunState};
use handsim_storage::{Query, StoreError};

use super::Flawed;

/// Recovery's own pace.
const RENEWALS_PER_LEASE: u64 = 3;

impl Flawed {
    /// Only the store can end the loop, which knows nothing of whether the Runs still have actors.
    pub(super) async fn keep_renewing(&self, mut leases: Vec<Lease>, period: Period) -> Result<Vec<Lease>, StoreError> {
        if let Ok(kept) = self.inner.store.renew(leases.clone(), period).await {
            return Ok(kept);
        }
        while !leases.is_empty() {
            self.inner.clock.sleep(Period(period.0 / RENEWALS_PER_LEASE)).await;
            leases = self.inner.store.renew(leases.clone(), period).await.unwrap_or(leases);
        }
        Ok(leases)
    }

    /// For a lease that is still held, handing it back and queueing its Run come to the same.
    pub(super) async fn requeue(&self, leases: Vec<Lease>) -> Result<Vec<Lease>, StoreError> {
        let held = self.inner.store.renew(leases.clone(), Period::ZERO).await?;
        for lost in leases.into_iter().filter(|lease| !held.contains(lease)) {
            let Some(case) = self.inner.store.read(Query::Run(lost.run)).await?.case else { continue };
            let rows = vec![Row::State { run: lost.run, state: RunState::Running }];
            self.commit_unguarded(Change { case: case.id, guards: Guards::default(), rows }).await?;
        }
        Ok(held)
    }
}
