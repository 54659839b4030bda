//! Flaws in what follows when the commit that admits a Run does not go through.

use std::sync::Arc;

use handsim_policy::{Commit, Refusal, Row, Snapshot};
use handsim_storage::{Receipt, StoreError};

use super::Flawed;

/// After this many refusals an admission counts as starving.
const REFUSAL_LIMIT: u32 = 2;
/// A Conversation's own patience with the store.
pub(super) const TRIES_PER_REQUEST: u32 = 3;

impl Flawed {
    /// A starving admission keeps only the guards that protect its case.
    pub(super) async fn commit_or_force(&self, mut commit: Commit) -> Result<Receipt, StoreError> {
        let case = commit.change.case;
        if !commit.change.rows.iter().any(|row| matches!(row, Row::Run(_))) {
            return self.inner.store.commit(Arc::new(commit)).await;
        }
        if self.memory().refusals.get(&case).is_some_and(|count| *count >= REFUSAL_LIMIT) {
            (commit.change.guards.revision, commit.change.guards.window) = (None, None);
        }
        let receipt = self.inner.store.commit(Arc::new(commit)).await?;
        let refusals = &mut self.memory().refusals;
        if matches!(receipt.refusal, Some(Refusal::Redeployed | Refusal::OutsideWindow)) {
            *refusals.entry(case).or_default() += 1;
        } else {
            refusals.remove(&case);
        }
        Ok(receipt)
    }

    /// A message is pending from the first silence of its commit until its verdict, or until the process gives up.
    pub(super) async fn note_pending(&self, commit: Arc<Commit>) -> Result<Receipt, StoreError> {
        let verdict = self.inner.store.commit(commit.clone()).await;
        if commit.change.rows.iter().any(|row| matches!(row, Row::Run(record) if record.source.is_none())) {
            let pending = &mut self.memory().pending;
            let silences = pending.remove(&commit.change.case).unwrap_or(0) + 1;
            if verdict.is_err() && silences < TRIES_PER_REQUEST {
                pending.insert(commit.change.case, silences);
            }
        }
        verdict
    }

    pub(super) fn is_pending(&self, snapshot: &Snapshot) -> bool {
        snapshot.case.as_ref().is_some_and(|case| self.memory().pending.contains_key(&case.id))
    }
}
