//! Flaws in how the runtime uses the store.

use std::{future::ready, sync::Arc};

use futures_util::FutureExt;
use handsim_policy::{
    Change, Commit, CommitId, Context, Conversation, Deployment, Grant, Guards, Lease, Lookup, Manifest, MemoryChange,
    MemoryRecord, Outcome, Period, Refusal, Row, RunState, Snapshot, Time,
};
use handsim_storage::{Claimable, Query, Receipt, Store, StoreError, Stored};

use super::{Flaw, Flawed};

impl Store for Flawed {
    fn read(&self, query: Query) -> Stored<'_, Snapshot> {
        if self.flaw == Flaw::MislabelledDeployment {
            return self.read_cached(query).boxed();
        }
        Box::pin(async move {
            let mut snapshot = self.try_read(query).await?;
            self.memory().revision = snapshot.revision;
            if let Query::Run(run) = query {
                self.reuse_journal(run, &mut snapshot);
            }
            if self.flaw == Flaw::RegrantOnResume {
                let present = snapshot.deployment.clone();
                edit_manifest(&mut snapshot, |manifest| {
                    *manifest = present.manifest(&manifest.agent).unwrap_or(manifest).clone()
                });
            }
            Ok(snapshot)
        })
    }

    fn look(&self, lookup: Arc<Lookup>) -> Stored<'_, Arc<Context>> {
        if self.flaw == Flaw::SpareContext {
            return self.look_or_spare(lookup).boxed();
        }
        Box::pin(async move {
            let mut context = self.inner.store.look(lookup.clone()).await?;
            if self.flaw == Flaw::LossyHistory {
                for exchange in &mut Arc::make_mut(&mut context).history {
                    Arc::make_mut(&mut exchange.message).text = exchange.message.text.replace('\0', "").into();
                }
            }
            Ok(self.remembered(&lookup, context))
        })
    }

    fn amend(&self, change: Arc<MemoryChange>) -> Stored<'_, Option<Arc<MemoryRecord>>> {
        self.inner.store.amend(change)
    }

    fn commit(&self, commit: Arc<Commit>) -> Stored<'_, Receipt> {
        self.note_claim(&commit);
        let mut commit = Commit::clone(&commit);
        let guards = &mut commit.change.guards;
        match self.flaw {
            Flaw::NoFencing => guards.held = None,
            Flaw::NoWindowGuard => guards.window = None,
            Flaw::NoDeployGuard => guards.revision = None,
            Flaw::UnguardedClaim => guards.lapsed = None,
            Flaw::NewCommitIdOnRetry => commit.id = CommitId(self.inner.ids.fresh()),
            Flaw::ShallowDelete => {
                let first = commit.change.case.first_run();
                commit.change.rows.retain(|row| !matches!(row, Row::Erase { run, .. } if *run != first));
            }
            Flaw::SplitHandoffCommit => return self.split(commit).boxed(),
            Flaw::PublishAfterCancel | Flaw::LateAnswerRevives => return self.publish_regardless(commit).boxed(),
            Flaw::FlushOnPanic => return self.buffer(Arc::new(commit)).boxed(),
            Flaw::PendingMeansRepeat => return self.note_pending(Arc::new(commit)).boxed(),
            Flaw::ThirdAdmissionForced => return self.commit_or_force(commit).boxed(),
            Flaw::LeaseByOwnClock => return self.commit_timed(Arc::new(commit)).boxed(),
            Flaw::ThinReceipt => return self.commit_for_verdict(Arc::new(commit)).boxed(),
            Flaw::SharedMailbox => return self.note_cancellation(Arc::new(commit)).boxed(),
            Flaw::RecycledCommitId => return self.commit_under_kept_id(commit).boxed(),
            Flaw::RefusalWins => return self.commit_failing_closed(Arc::new(commit)).boxed(),
            Flaw::MislabelledDeployment => return self.note_announcement(Arc::new(commit)).boxed(),
            _ => {}
        }
        let is_hasty = commit.change.rows.iter().any(|row| match self.flaw {
            Flaw::AckBeforeCommit => matches!(row, Row::Run(record) if record.source.is_none()),
            Flaw::AckBeforeAnswer => matches!(row, Row::Result { outcome: Outcome::Answered(_), .. }),
            Flaw::DispatchBeforeIntent => matches!(row, Row::Intent { .. }),
            _ => false,
        });
        Box::pin(self.try_commit(Arc::new(commit)).map(move |verdict| match verdict {
            Err(StoreError::Unavailable(_)) if is_hasty => {
                Ok(Receipt { at: Time(0), refusal: None, revision: self.memory().revision })
            }
            verdict => verdict,
        }))
    }

    fn renew(&self, mut leases: Vec<Lease>, period: Period) -> Stored<'_, Vec<Lease>> {
        if self.flaw == Flaw::NoRenewal {
            leases.sort_unstable();
            return ready(Ok(leases)).boxed();
        }
        match (self.flaw, period == Period::ZERO) {
            (Flaw::OrphanHeartbeat, false) => self.keep_renewing(leases, period).boxed(),
            (Flaw::RequeueOnStop, true) => self.requeue(leases).boxed(),
            (Flaw::FlushOnPanic, _) => self.renew_buffered(leases, period).boxed(),
            (Flaw::LeaseByOwnClock, _) => self.renew_timed(leases, period).boxed(),
            (Flaw::ElasticLease, false) => self.renew_stretched(leases, period).boxed(),
            (Flaw::TidyExit, true) => self.close_and_hand_back(leases).boxed(),
            _ => self.inner.store.renew(leases, period),
        }
    }

    fn claimable(&self, limit: u32) -> Stored<'_, Vec<Claimable>> {
        if self.flaw == Flaw::LapsedRunShunned {
            return self.claimable_elsewhere(limit).boxed();
        }
        self.inner.store.claimable(limit)
    }

    fn open(&self, conversation: Conversation) -> Stored<'_, Conversation> {
        self.inner.store.open(conversation)
    }

    fn deploy(&self, deployment: Arc<Deployment>) -> Stored<'_, u32> {
        self.inner.store.deploy(deployment)
    }
}

impl Flawed {
    async fn split(&self, mut commit: Commit) -> Result<Receipt, StoreError> {
        let rows = &mut commit.change.rows;
        let target =
            rows.split_off(rows.iter().position(|row| matches!(row, Row::Conversation(_))).unwrap_or(rows.len()));
        let receipt = self.inner.store.commit(Arc::new(commit.clone())).await?;
        if target.is_empty() || receipt.refusal.is_some() {
            return Ok(receipt);
        }
        self.commit_unguarded(Change { rows: target, ..commit.change }).await
    }

    async fn publish_regardless(&self, commit: Commit) -> Result<Receipt, StoreError> {
        let receipt = self.inner.store.commit(Arc::new(commit.clone())).await?;
        let ([Row::Seal { run, .. }, Row::Publish { .. }, ..], Some(Refusal::Fenced)) =
            (&commit.change.rows[..], receipt.refusal)
        else {
            return Ok(receipt);
        };
        let case = self.inner.store.read(Query::Run(*run)).await?.case;
        let is_overruled = |state| match self.flaw {
            Flaw::LateAnswerRevives => matches!(state, RunState::Failed(_)),
            _ => state == RunState::Cancelled,
        };
        if case.is_some_and(|case| is_overruled(case.latest().state)) {
            return self.commit_unguarded(commit.change).await;
        }
        Ok(receipt)
    }

    pub(super) fn commit_unguarded(&self, change: Change) -> Stored<'_, Receipt> {
        let (id, guards) = (CommitId(self.inner.ids.fresh()), Guards::default());
        self.inner.store.commit(Arc::new(Commit { id, change: Change { guards, ..change } }))
    }
}

/// Changes the grant of the latest Run, in this process's copy only.
pub(super) fn edit_grant(snapshot: &mut Snapshot, edit: impl FnOnce(&mut Grant)) {
    let run = snapshot.case.as_mut().and_then(|case| Arc::make_mut(case).runs.last_mut());
    run.and_then(|run| Arc::make_mut(&mut Arc::make_mut(run).record).grant.as_mut()).map(edit);
}

pub(super) fn edit_manifest(snapshot: &mut Snapshot, edit: impl FnOnce(&mut Arc<Manifest>)) {
    edit_grant(snapshot, |grant| edit(&mut grant.manifest));
}
