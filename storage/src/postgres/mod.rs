//! The store on PostgreSQL. Its SQL is in `migrations/` and `sql/`.

mod commit;
mod database;
mod pool;
mod scratch;
mod server;

use std::sync::{Arc, Mutex};

pub use database::{Database, DatabaseError};
use futures_util::FutureExt;
use handsim_policy::{
    Case, CaseId, Commit, Conversation, Deployment, Exchange, Lease, Period, Run, RunId, Snapshot, Time,
};
use pool::Pool;
pub use scratch::Scratch;
use serde::de::DeserializeOwned;
pub use server::PrivateServer;
use sqlx::{PgConnection, query_as, query_scalar};
use uuid::Uuid;

use crate::{Claimable, FORMAT, Page, Query, Receipt, Store, StoreClock, StoreError, Stored};

/// The time, the present revision, and the JSON of a Conversation and of a case.
type Found = (i64, i32, Option<String>, Option<String>);

pub struct PostgresStore {
    pool: Pool,
    /// `None` is the server's own clock.
    clock: Option<StoreClock>,
    /// A revision never changes, so the one that was last read is kept.
    deployment: Mutex<Option<(i32, Arc<Deployment>)>>,
}

impl PostgresStore {
    /// Opens the store in an existing schema, and migrates it.
    pub async fn connect(database: &Database, schema: &str, clock: Option<StoreClock>) -> Result<Self, DatabaseError> {
        database.migrate(schema).await?;
        Ok(Self { pool: Pool::new(database.clone(), schema), clock, deployment: Mutex::new(None) })
    }

    fn now(&self) -> Option<i64> {
        self.clock.as_ref().map(|clock| clock().0 as i64)
    }

    fn known_deployment(&self) -> std::sync::MutexGuard<'_, Option<(i32, Arc<Deployment>)>> {
        self.deployment.lock().expect("nothing panics while it holds the deployment")
    }

    async fn deployment(&self, revision: i32) -> Result<Arc<Deployment>, StoreError> {
        if let Some((_, known)) = self.known_deployment().as_ref().filter(|(known, _)| *known == revision) {
            return Ok(known.clone());
        }
        let select = query_scalar("select config::text from deployments where revision = $1").bind(revision);
        let config: Option<String> = self.pool.with(async |session| select.fetch_optional(session).await).await?;
        // Not `Corrupt`: that would fail every Run for a fault that is none of theirs.
        let deployment: Arc<Deployment> = serde_json::from_str(&config.ok_or_else(StoreError::undeployed)?)
            .map_err(|error| StoreError::Unavailable(format!("deployment {revision} cannot be read: {error}")))?;
        *self.known_deployment() = Some((revision, deployment.clone()));
        Ok(deployment)
    }
}

impl Store for PostgresStore {
    fn read(&self, query: Query) -> Stored<'_, Snapshot> {
        let (conversation, case, run, interaction) = match query {
            Query::Conversation(conversation) => (Some(conversation.0), None, None, None),
            Query::Message(conversation, case) => (Some(conversation.0), Some(case.0), None, None),
            Query::Run(run) => (None, None, Some(run.0), None),
            Query::Interaction(interaction) => (None, None, None, Some(interaction.0)),
        };
        async move {
            let select = async |session: &mut PgConnection| {
                // Most messages are new, and merely starting the large query costs more than this whole one.
                if conversation.is_some() {
                    let select = query_as(include_str!("../../sql/read_conversation.sql")).bind(self.now());
                    let found: Found = select.bind(conversation).bind(case).fetch_one(&mut *session).await?;
                    if found.3.is_none() {
                        return Ok(found);
                    }
                }
                let select = query_as(include_str!("../../sql/read.sql")).bind(self.now());
                select.bind(conversation).bind(case).bind(run).bind(interaction).fetch_one(session).await
            };
            let (now, revision, conversation, case) = self.pool.with(select).await?;
            let deployment = self.deployment(revision).await?;
            let mut case: Option<Case> = case.as_deref().map(decode).transpose()?;
            case.iter_mut().flat_map(|case| &mut case.runs).for_each(|run| share_manifest(run, &deployment));
            let conversation = conversation.as_deref().map(decode).transpose()?;
            Ok(Snapshot {
                now: Time(now as u64),
                revision: revision as u32,
                deployment,
                conversation,
                case: case.map(Arc::new),
            })
        }
        .boxed()
    }

    fn history(&self, page: Page) -> Stored<'_, Vec<Exchange>> {
        let select = query_scalar(include_str!("../../sql/history.sql")).bind(page.conversation.0);
        let select = select.bind(page.before.map(|run| run.0)).bind(i64::from(page.limit));
        async move {
            let rows: Vec<String> = self.pool.with(async |session| select.fetch_all(session).await).await?;
            rows.iter().rev().map(|row| decode(row)).collect()
        }
        .boxed()
    }

    fn claimable(&self, limit: u32) -> Stored<'_, Vec<Claimable>> {
        let select = query_as(include_str!("../../sql/claimable.sql")).bind(self.now()).bind(i64::from(limit));
        async move {
            let rows: Vec<(Uuid, Uuid, i32, i32)> =
                self.pool.with(async |session| select.fetch_all(session).await).await?;
            let Some((.., revision)) = rows.first() else { return Ok(Vec::new()) };
            let period = self.deployment(*revision).await?.config().limits.lease;
            let claimable =
                |(case, run, epoch, _)| Claimable { case: CaseId(case), lapsed: lease((run, epoch)), period };
            Ok(rows.into_iter().map(claimable).collect())
        }
        .boxed()
    }

    fn open(&self, conversation: Conversation) -> Stored<'_, Conversation> {
        let Conversation { id, user, agent } = conversation;
        let insert =
            query_as(include_str!("../../sql/open.sql")).bind(id.0).bind(user.to_string()).bind(agent.to_string());
        async move {
            let (user, agent): (String, String) =
                self.pool.with(async |session| insert.fetch_one(session).await).await?;
            Ok(Conversation { id, user: user.as_str().into(), agent: agent.as_str().into() })
        }
        .boxed()
    }

    fn commit(&self, commit: Arc<Commit>) -> Stored<'_, Receipt> {
        async move { self.pool.with(async |session| commit::send(session, &commit, self.now()).await).await }.boxed()
    }

    fn renew(&self, leases: Vec<Lease>, period: Period) -> Stored<'_, Vec<Lease>> {
        let (runs, epochs): (Vec<_>, Vec<_>) = leases.iter().map(|lease| (lease.run.0, lease.epoch as i32)).unzip();
        let update = query_as(include_str!("../../sql/renew.sql")).bind(self.now());
        let update = update.bind(runs).bind(epochs).bind(period.0 as i64);
        async move {
            let rows = self.pool.with(async |session| update.fetch_all(session).await).await?;
            Ok(rows.into_iter().map(lease).collect())
        }
        .boxed()
    }

    fn deploy(&self, deployment: Arc<Deployment>) -> Stored<'_, u32> {
        let insert = query_scalar(include_str!("../../sql/deploy.sql")).bind(self.now());
        let insert = insert.bind(FORMAT).bind(encode(deployment.config()));
        async move {
            let revision: i32 = self.pool.with(async |session| insert.fetch_one(session).await).await?;
            Ok(revision as u32)
        }
        .boxed()
    }
}

/// Most grants hold the present manifest, whose schemas are compiled and whose digest is checked already.
fn share_manifest(run: &mut Arc<Run>, present: &Deployment) {
    if let Some(grant) = &mut Arc::make_mut(&mut Arc::make_mut(run).record).grant
        && let Some(same) = present.manifest(&grant.manifest.agent).filter(|present| **present == grant.manifest)
    {
        grant.manifest = same.clone();
    }
}

fn lease((run, epoch): (Uuid, i32)) -> Lease {
    Lease { run: RunId(run), epoch: epoch as u32 }
}

fn encode(value: &impl serde::Serialize) -> String {
    serde_json::to_string(value).expect("every map has text keys")
}

fn decode<T: DeserializeOwned>(json: &str) -> Result<T, StoreError> {
    serde_json::from_str(json).map_err(|error| StoreError::Corrupt(error.to_string()))
}

impl From<sqlx::Error> for StoreError {
    fn from(error: sqlx::Error) -> Self {
        match error.as_database_error() {
            // Class 23 is "integrity constraint violation".
            Some(cause) if cause.code().is_some_and(|code| code.starts_with("23")) => {
                Self::Conflict(cause.message().into())
            }
            _ => Self::Unavailable(error.to_string()),
        }
    }
}
