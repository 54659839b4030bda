//! Flaws in how a process deals with a request that comes more than once.

use std::sync::Arc;

use handsim_policy::{Change, Commit, CommitId, Guards, Refusal, Row, RunState};
use handsim_storage::{Query, Receipt, StoreError};

use super::{Flawed, admissions::TRIES_PER_REQUEST};

impl Flawed {
    /// An id that was given up on is kept for the client's retry. If that finds its work done, the id is left over.
    pub(super) async fn commit_under_kept_id(&self, mut commit: Commit) -> Result<Receipt, StoreError> {
        let (case, guards) = (commit.change.case, commit.change.guards);
        if guards.held.is_some() || guards.lapsed.is_some() {
            return self.inner.store.commit(Arc::new(commit)).await;
        }
        let id = self.memory().kept_ids.get(&case).copied().unwrap_or(commit.id);
        commit.id = id;
        let verdict = self.inner.store.commit(Arc::new(commit)).await;
        let mut memory = self.memory();
        let silences = memory.commit_silences.remove(&id).unwrap_or(0) + 1;
        if verdict.is_ok() {
            memory.kept_ids.remove(&case);
        } else if silences < TRIES_PER_REQUEST {
            memory.commit_silences.insert(id, silences);
        } else {
            memory.kept_ids.insert(case, id);
        }
        verdict
    }

    /// Doubt is a no, so a refusal that comes second is applied to the Run that the other copy admitted.
    pub(super) async fn commit_failing_closed(&self, commit: Arc<Commit>) -> Result<Receipt, StoreError> {
        let receipt = self.inner.store.commit(commit.clone()).await?;
        let ([Row::Run(record), refusal @ Row::State { state: RunState::Refused(_), .. }], Some(Refusal::CaseChanged)) =
            (&commit.change.rows[..], receipt.refusal)
        else {
            return Ok(receipt);
        };
        let case = self.inner.store.read(Query::Run(record.id)).await?.case;
        if let Some(case) = case.filter(|case| !case.runs[0].state.has_ended()) {
            let guards = Guards { version: Some(case.version), ..Guards::default() };
            let change = Change { case: case.id, guards, rows: vec![refusal.clone()] };
            self.inner.store.commit(Arc::new(Commit { id: CommitId(self.inner.ids.fresh()), change })).await?;
        }
        Ok(receipt)
    }
}
