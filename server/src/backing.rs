//! The store that a server stands on, with its deployment in place.

use std::{
    sync::Arc,
    time::{SystemTime, UNIX_EPOCH},
};

use handsim_policy::{ConversationId, Deployment, Time};
use handsim_storage::{Database, Directory, Installed, MemoryStore, PostgresStore, Query, Store, StoreError};

use crate::ServeError;

/// A store that has its deployment.
pub struct Backing {
    pub(crate) store: Arc<dyn Directory>,
    /// The same store, when other processes may share it.
    pub(crate) shared: Option<Arc<PostgresStore>>,
}

impl Backing {
    /// It lasts as long as the process.
    pub async fn memory(deployment: Arc<Deployment>) -> Result<Self, ServeError> {
        let store = MemoryStore::new(Arc::new(Self::now));
        store.deploy(deployment).await?;
        Ok(Self { store: Arc::new(store), shared: None })
    }

    /// A new deployment becomes the present one. One that has been replaced is refused, so that an old process
    /// cannot bring back old permissions.
    pub async fn postgres(database: &Database, deployment: &Deployment) -> Result<Self, ServeError> {
        let store = Arc::new(PostgresStore::for_serving(database).await?);
        match store.install(deployment, false).await? {
            Installed::Present(revision) => tracing::info!(revision, "the deployment is the present one"),
            Installed::Replaced { was, present } => return Err(ServeError::Replaced { was, present }),
        }
        Ok(Self { store: store.clone(), shared: Some(store) })
    }

    /// By this machine's clock.
    pub fn now() -> Time {
        Time(SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_micros() as u64)
    }
}

pub(crate) async fn present(store: &dyn Store) -> Result<Arc<Deployment>, StoreError> {
    Ok(store.read(Query::Conversation(ConversationId(uuid::Uuid::nil()))).await?.deployment)
}
