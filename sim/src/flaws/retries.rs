//! Flaws in what follows a store call that went unanswered. Each is harmless unless something else has happened too.

use std::sync::Arc;

use handsim_policy::{Commit, Refusal, RunId, Snapshot, Step};
use handsim_storage::{Query, Receipt, StoreError};

use super::{Flaw, Flawed};

impl Flawed {
    pub(super) async fn try_read(&self, query: Query) -> Result<Snapshot, StoreError> {
        let read = self.inner.store.read(query).await;
        let (Query::Run(run), Err(StoreError::Unavailable(_))) = (query, &read) else { return read };
        let mut memory = self.memory();
        match self.flaw {
            Flaw::StaleSnapshotOnRetry => return memory.resting.get(&run).cloned().map_or(read, Ok),
            Flaw::RereadUnverified => {
                memory.verified.entry(run).and_modify(|verified| *verified = true);
            }
            _ => {}
        }
        read
    }

    pub(super) async fn try_commit(&self, commit: Arc<Commit>) -> Result<Receipt, StoreError> {
        let mut verdict = self.inner.store.commit(commit.clone()).await;
        let mut memory = self.memory();
        match (self.flaw, &mut verdict) {
            (Flaw::ConflictMeansStored, Err(StoreError::Unavailable(_))) => {
                memory.unanswered.insert(commit.id);
            }
            (Flaw::ConflictMeansStored, Ok(receipt)) if memory.unanswered.contains(&commit.id) => {
                receipt.refusal.take_if(|refusal| *refusal == Refusal::CaseChanged);
            }
            (Flaw::RereadUnverified, Ok(Receipt { refusal: None, .. })) => {
                memory.verified.extend(commit.change.guards.lapsed.map(|claimed| (claimed.run, false)));
            }
            (Flaw::EligibilityGrace, Ok(Receipt { refusal: None, .. })) => {
                memory.unspent.remove(&commit.change.case);
            }
            _ => {}
        }
        verdict
    }

    /// A Run drops its snapshot when it rests, so this keeps one until its next step.
    pub(super) fn note_rest(&self, run: RunId, snapshot: &Snapshot, step: &Step) {
        if self.flaw == Flaw::StaleSnapshotOnRetry {
            let resting = &mut self.memory().resting;
            resting.remove(&run);
            resting.extend(matches!(step, Step::Rest(_)).then(|| (run, snapshot.clone())));
        }
    }

    pub(super) fn passes_for_verified(&self, run: RunId) -> bool {
        self.memory().verified.remove(&run) == Some(true)
    }
}
