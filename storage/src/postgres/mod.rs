//! The store on PostgreSQL. Its SQL is in `migrations/` and `sql/`.

mod attention;
mod commit;
mod convoy;
mod database;
mod overheard;
mod pool;
mod scratch;
mod server;
mod serving;

use std::sync::{Arc, Mutex};

pub use attention::{Attention, Finding, Subject};
use convoy::Convoys;
pub use database::{Database, DatabaseError};
use futures_util::FutureExt;
use handsim_policy::{
    Amendment, Case, CaseId, Commit, Context, Conversation, Deployment, Lease, Lookup, MemoryChange, MemoryRecord,
    Period, Run, RunId, Snapshot, Time,
};
pub use overheard::{Fields, Overheard};
use pool::Pool;
pub use scratch::Scratch;
use serde::de::DeserializeOwned;
pub use server::PrivateServer;
pub use serving::{Installed, Notices};
use sqlx::{PgConnection, query_as, query_scalar};
use uuid::Uuid;

use crate::{Claimable, FORMAT, Query, Receipt, Store, StoreClock, StoreError, Stored};

const RENEW: &str = include_str!("../../sql/renew.sql");

/// The time, the present revision, and the JSON of a Conversation and of a case.
type Found = (i64, i32, Json, Json);
type Json = Option<String>;

/// The store in one schema of a database. Any number of processes may share it.
pub struct PostgresStore {
    pool: Pool,
    convoys: Convoys,
    /// `None` is the server's own clock.
    clock: Option<StoreClock>,
    /// A revision never changes, so the one that was last read is kept.
    deployment: Mutex<Option<(i32, Arc<Deployment>)>>,
}

impl PostgresStore {
    /// Opens the store in an existing schema, and migrates it.
    pub async fn connect(database: &Database, schema: &str, clock: Option<StoreClock>) -> Result<Self, DatabaseError> {
        database.migrate(schema).await?;
        Ok(Self {
            pool: Pool::new(database.clone(), schema),
            convoys: Convoys::default(),
            clock,
            deployment: Mutex::new(None),
        })
    }

    fn now(&self) -> Option<i64> {
        self.clock.as_ref().map(|clock| clock().0 as i64)
    }

    async fn add_revision(&self, session: &mut PgConnection, deployment: &Deployment) -> sqlx::Result<u32> {
        let insert = query_scalar("select deploy($1, $2, $3::json, $4)").bind(self.now()).bind(FORMAT);
        let revision: i32 =
            insert.bind(encode(deployment.config())).bind(&*deployment.digest().0).fetch_one(session).await?;
        Ok(revision as u32)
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
            let mut case: Option<Case> = decode(case)?;
            case.iter_mut().flat_map(|case| &mut case.runs).for_each(|run| share_manifest(run, &deployment));
            let conversation = decode(conversation)?;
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

    fn look(&self, lookup: Arc<Lookup>) -> Stored<'_, Arc<Context>> {
        let Lookup { page, handed_to, named, memories_of, candidates, .. } = &*lookup;
        let select = query_as(include_str!("../../sql/look.sql"))
            .bind(self.now())
            .bind(page.map(|page| page.conversation.0))
            .bind(page.and_then(|page| page.before).map(|run| run.0))
            .bind(page.map_or(0, |page| i64::from(page.limit)))
            .bind(handed_to.map(|conversation| conversation.0))
            .bind(named.iter().map(|run| run.0).collect::<Vec<_>>())
            .bind(memories_of.as_ref().map(ToString::to_string))
            .bind(*candidates);
        async move {
            let (now, history, handed, named, memories): (i64, Json, Json, Json, Json) =
                self.pool.with(async |session| select.fetch_one(session).await).await?;
            Ok(Arc::new(Context {
                now: Time(now as u64),
                history: decode(history)?.unwrap_or_default(),
                handed: decode(handed)?,
                named: decode(named)?.unwrap_or_default(),
                memories: decode(memories)?.unwrap_or_default(),
            }))
        }
        .boxed()
    }

    fn amend(&self, change: Arc<MemoryChange>) -> Stored<'_, Option<Arc<MemoryRecord>>> {
        let call = match &*change {
            MemoryChange::Import(record) => query_scalar("select import_memory($1::jsonb, $2)")
                .bind(encode(&commit::memory(record)))
                .bind(self.now()),
            MemoryChange::Amend { user, id, amendment } => query_scalar("select amend_memory($1, $2, $3, $4)")
                .bind(user.to_string())
                .bind(id.0)
                .bind(*amendment == Amendment::Keep)
                .bind(self.now()),
        };
        async move { decode(self.pool.with(async |session| call.fetch_one(session).await).await?) }.boxed()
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
        let insert = query_as(include_str!("../../sql/open.sql"))
            .bind(id.0)
            .bind(user.to_string())
            .bind(agent.to_string())
            .bind(self.now());
        async move {
            let (user, agent): (String, String) =
                self.pool.with(async |session| insert.fetch_one(session).await).await?;
            Ok(Conversation { id, user: user.as_str().into(), agent: agent.as_str().into() })
        }
        .boxed()
    }

    fn commit(&self, commit: Arc<Commit>) -> Stored<'_, Receipt> {
        async move { self.commit_in_convoy(&commit).await }.boxed()
    }

    fn renew(&self, leases: Vec<Lease>, period: Period) -> Stored<'_, Vec<Lease>> {
        let (runs, epochs): (Vec<_>, Vec<_>) = leases.iter().map(|lease| (lease.run.0, lease.epoch as i32)).unzip();
        let update = query_as(RENEW).bind(self.now());
        let update = update.bind(runs).bind(epochs).bind(period.0 as i64);
        async move {
            let rows = self.pool.with(async |session| update.fetch_all(session).await).await?;
            Ok(rows.into_iter().map(lease).collect())
        }
        .boxed()
    }

    fn deploy(&self, deployment: Arc<Deployment>) -> Stored<'_, u32> {
        async move { self.pool.with(async |session| self.add_revision(session, &deployment).await).await }.boxed()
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

fn decode<T: DeserializeOwned>(json: Json) -> Result<Option<T>, StoreError> {
    json.map(|json| serde_json::from_str(&json).map_err(|error| StoreError::Corrupt(error.to_string()))).transpose()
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
