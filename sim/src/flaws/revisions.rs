//! Flaws in how a process follows the revisions of the deployment.

use std::{hash::BuildHasher, sync::Arc};

use handsim_policy::{Commit, Config, Dispatch, Row, Snapshot, WriteKey};
use handsim_storage::{Receipt, StoreError};
use rustc_hash::FxBuildHasher;
use uuid::Uuid;

use super::{Flawed, takeovers::is_taken_over};

impl Flawed {
    /// An intent that is sent again is asked only for its verdict. The rest of its receipt is from before the first try.
    pub(super) async fn commit_for_verdict(&self, commit: Arc<Commit>) -> Result<Receipt, StoreError> {
        if !commit.change.rows.iter().any(|row| matches!(row, Row::Intent { .. })) {
            return self.inner.store.commit(commit).await;
        }
        let known = self.memory().revision;
        let verdict = self.inner.store.commit(commit.clone()).await;
        let first_tries = &mut self.memory().first_tries;
        match verdict {
            Ok(receipt) => {
                Ok(Receipt { revision: first_tries.remove(&commit.id).unwrap_or(receipt.revision), ..receipt })
            }
            Err(error) => {
                first_tries.entry(commit.id).or_insert(known);
                Err(error)
            }
        }
    }

    /// An inherited confirmation counts as checked from the check on, whether or not its verdict gets stored.
    pub(super) fn check_binding_once(&self, snapshot: &mut Snapshot) {
        let accepted = snapshot.driven().latest().open_slots().find(|(_, slot)| slot.consent.is_some());
        let Some((action, _)) = accepted.filter(|_| is_taken_over(snapshot)) else { return };
        if !self.memory().bindings.insert((action, snapshot.revision)) {
            self.rebind(snapshot);
        }
    }
}

/// Meant to keep apart the writes of two configurations of a source that share one supplier.
pub(super) fn namespace_key(dispatch: &mut Dispatch, config: &Config) {
    let (Some(key), Some((source, _))) = (&mut dispatch.key, config.tool(&dispatch.call.tool)) else { return };
    let namespace = FxBuildHasher.hash_one(format!("{source:?}"));
    *key = WriteKey(Uuid::from_u128(key.0.as_u128() ^ u128::from(namespace)));
}
