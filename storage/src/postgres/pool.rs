//! Connections, reused without the round trips that a general pool spends on checking them.

use std::{sync::Mutex, time::Duration};

use sqlx::PgConnection;
use tokio::{sync::Semaphore, time::timeout};

use super::Database;
use crate::StoreError;

const CONNECTIONS: usize = 16;
const CALL_TIMEOUT: Duration = Duration::from_secs(30);

pub(super) struct Pool {
    pub database: Database,
    pub schema: String,
    permits: Semaphore,
    idle: Mutex<Vec<PgConnection>>,
}

impl Pool {
    pub fn new(database: Database, schema: &str) -> Self {
        Self { database, schema: schema.into(), permits: Semaphore::new(CONNECTIONS), idle: Mutex::default() }
    }

    /// A connection comes back only when its call ran to the end and left it sound. One whose future
    /// was dropped halfway is closed, so the next caller never inherits a half-read reply or an open transaction.
    pub async fn with<T>(&self, call: impl AsyncFnOnce(&mut PgConnection) -> sqlx::Result<T>) -> Result<T, StoreError> {
        let attempt = async {
            let _permit = self.permits.acquire().await.expect("the semaphore is never closed");
            let idle = self.idle().pop();
            let mut session = match idle {
                Some(session) => session,
                None => {
                    self.database.connect(&self.schema).await.map_err(|it| StoreError::Unavailable(it.to_string()))?
                }
            };
            let result = call(&mut session).await.map_err(StoreError::from);
            match result {
                // Whatever broke this connection has probably broken the idle ones too.
                Err(StoreError::Unavailable(_)) => self.idle().clear(),
                _ => self.idle().push(session),
            }
            result
        };
        let late = |_| StoreError::Unavailable(format!("no answer in {} seconds", CALL_TIMEOUT.as_secs()));
        timeout(CALL_TIMEOUT, attempt).await.map_err(late)?
    }

    fn idle(&self) -> std::sync::MutexGuard<'_, Vec<PgConnection>> {
        self.idle.lock().expect("nothing panics while it holds the list")
    }
}
