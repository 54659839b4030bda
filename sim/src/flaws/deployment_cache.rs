//! A flaw in which a process keeps the deployment, so as to fetch each revision only once.

use std::sync::Arc;

use handsim_policy::{Commit, Deployment, Snapshot};
use handsim_storage::{Query, Receipt, StoreError};

use super::Flawed;

#[derive(Default)]
pub(super) struct Cache {
    deployment: Option<Arc<Deployment>>,
    fetched: u32,
    /// The latest revision that a receipt has named.
    announced: u32,
}

impl Flawed {
    pub(super) async fn note_announcement(&self, commit: Arc<Commit>) -> Result<Receipt, StoreError> {
        let receipt = self.inner.store.commit(commit).await?;
        let cache = &mut self.memory().cache;
        cache.announced = cache.announced.max(receipt.revision);
        Ok(receipt)
    }

    /// A revision counts as fetched once the read that was to bring it has ended, however it ended.
    pub(super) async fn read_cached(&self, query: Query) -> Result<Snapshot, StoreError> {
        let wanted = self.memory().cache.announced;
        let mut read = self.inner.store.read(query).await;
        let cache = &mut self.memory().cache;
        match (&mut read, &cache.deployment) {
            (Ok(snapshot), Some(kept)) if snapshot.revision == cache.fetched => snapshot.deployment = kept.clone(),
            (Ok(snapshot), _) if snapshot.revision >= cache.fetched => {
                (cache.deployment, cache.fetched) = (Some(snapshot.deployment.clone()), snapshot.revision);
            }
            _ => cache.fetched = cache.fetched.max(wanted),
        }
        read
    }
}
