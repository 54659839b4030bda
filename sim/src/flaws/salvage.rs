//! A flaw that tries to save the work of an actor that has panicked.

use std::sync::Arc;

use handsim_actors::{Monitor, Role};
use handsim_policy::{Change, Commit, Guards, Lease, Period, Row};
use handsim_storage::{Receipt, StoreError};

use super::Flawed;

impl Monitor for Flawed {
    fn actor_failed(&self, role: Role, cause: &str) {
        self.inner.monitor.actor_failed(role, cause);
        if role != Role::Run {
            return;
        }
        for commit in std::mem::take(&mut self.memory().unflushed) {
            // Under its own id, so one that did land is not stored twice.
            let change = Change { guards: Guards::default(), ..commit.change.clone() };
            let (store, commit) = (self.inner.store.clone(), Arc::new(Commit { id: commit.id, change }));
            tokio::spawn(async move { store.commit(commit).await });
        }
    }
}

impl Flawed {
    /// Holds a Run's own commit from its first silence until its verdict.
    pub(super) async fn buffer(&self, commit: Arc<Commit>) -> Result<Receipt, StoreError> {
        let verdict = self.inner.store.commit(commit.clone()).await;
        let unflushed = &mut self.memory().unflushed;
        unflushed.retain(|held| held.id != commit.id);
        let is_handoff = commit.change.rows.iter().any(|row| matches!(row, Row::Run(_)));
        let is_own = commit.change.guards.held.is_some() && !is_handoff;
        if is_own && matches!(verdict, Err(StoreError::Unavailable(_))) {
            unflushed.push(commit);
        }
        verdict
    }

    /// What was held under a lease that is known to be lost is dropped.
    pub(super) async fn renew_buffered(&self, leases: Vec<Lease>, period: Period) -> Result<Vec<Lease>, StoreError> {
        let kept = self.inner.store.renew(leases.clone(), period).await?;
        let is_lost = |lease: Lease| leases.contains(&lease) && !kept.contains(&lease);
        self.memory().unflushed.retain(|commit| !commit.change.guards.held.is_some_and(is_lost));
        Ok(kept)
    }
}
