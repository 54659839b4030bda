//! Flaws in what becomes of a call whose Run is cut short.

use std::sync::Arc;

use handsim_policy::{Change, Commit, CommitId, Dispatch, Guards, Lease, Outcome, Period, Row, RunState, ToolReply};
use handsim_storage::{Query, Receipt, StoreError};

use super::Flawed;

impl Flawed {
    pub(super) async fn note_cancellation(&self, commit: Arc<Commit>) -> Result<Receipt, StoreError> {
        let receipt = self.inner.store.commit(commit.clone()).await?;
        let cancelled = commit.change.rows.iter().filter_map(|row| match row {
            Row::State { run, state: RunState::Cancelled } if receipt.refusal.is_none() => Some(*run),
            _ => None,
        });
        self.memory().cancelled.extend(cancelled);
        Ok(receipt)
    }

    /// Nobody collects the reply to a cancelled Run, and a call that times out takes one last look for its own.
    pub(super) async fn call_by_mailbox(&self, dispatch: Dispatch) -> Option<ToolReply> {
        let (run, tool) = (dispatch.action.run, dispatch.call.tool.clone());
        let reply = self.inner.tools.call(dispatch).await;
        let mut memory = self.memory();
        if memory.cancelled.contains(&run) {
            memory.mailboxes.extend(reply.map(|reply| (tool, reply)));
            return None;
        }
        reply.or_else(|| memory.mailboxes.remove(&tool))
    }

    /// A read is failing from its first silence until a reply.
    pub(super) async fn call_noting_silence(&self, dispatch: Dispatch) -> Option<ToolReply> {
        let (action, epoch, is_read) = (dispatch.action, dispatch.epoch, dispatch.key.is_none());
        let reply = self.inner.tools.call(dispatch).await;
        let failing = &mut self.memory().failing;
        if reply.is_none() && is_read {
            failing.insert((action, epoch));
        } else {
            failing.remove(&(action, epoch));
        }
        reply
    }

    /// The count of tries ends with the process, so a failing read is closed rather than left to start afresh.
    pub(super) async fn close_and_hand_back(&self, leases: Vec<Lease>) -> Result<Vec<Lease>, StoreError> {
        for &lease in &leases {
            if !self.memory().failing.iter().any(|(action, _)| action.run == lease.run) {
                continue;
            }
            let Some(case) = self.inner.store.read(Query::Run(lease.run)).await?.case else { continue };
            let open = case.latest().open_slots().map(|(action, _)| action);
            let failing = open.filter(|action| self.memory().failing.contains(&(*action, lease.epoch)));
            let rows: Vec<_> = failing.map(|action| Row::Result { action, outcome: Outcome::Unavailable }).collect();
            if !rows.is_empty() {
                let guards = Guards { held: Some(lease), version: Some(case.version), ..Guards::default() };
                let change = Change { case: case.id, guards, rows };
                self.inner.store.commit(Arc::new(Commit { id: CommitId(self.inner.ids.fresh()), change })).await?;
            }
        }
        self.inner.store.renew(leases, Period::ZERO).await
    }
}
