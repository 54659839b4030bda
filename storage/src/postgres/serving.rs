//! What processes that serve from one database need: a schema, a deployment to start with, and notices to each other.

use futures_util::FutureExt;
use handsim_policy::{Conversation, ConversationId, Deployment, Time, UserName};
use sqlx::{
    Connection, Executor,
    postgres::{PgListener, PgPoolOptions},
    query, query_as,
};
use uuid::Uuid;

use super::{Database, DatabaseError, PostgresStore};
use crate::{Directory, StoreError, Stored};

const SCHEMA: &str = "handsim";
/// Two sessions that create one schema at once collide, even with `if not exists`. Merely asking for it also takes
/// a right that the owner of a prepared schema need not have.
const CREATE_SCHEMA: &str = "do $$ begin perform pg_advisory_xact_lock(hashtext('handsim schema')); \
    if to_regnamespace('handsim') is null then create schema handsim; end if; end $$";

/// What came of starting with a deployment.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Installed {
    /// It is the present one, under this revision.
    Present(u32),
    /// It was this revision, and another has been deployed since.
    Replaced { was: u32, present: u32 },
}

/// Notices from every process, this one included. Those sent while it has no connection are lost.
pub struct Notices(PgListener);

impl PostgresStore {
    /// Opens the store that `handsim serve` uses. Any number of processes may do so at once on an empty database.
    pub async fn for_serving(database: &Database) -> Result<Self, DatabaseError> {
        let mut session = database.connect(SCHEMA).await?;
        session.execute(CREATE_SCHEMA).await.map_err(database.failed("create the schema `handsim`"))?;
        Self::connect(database, SCHEMA, None).await
    }

    /// Makes a deployment the present one unless it is already. One that has been replaced needs `roll_back`.
    pub async fn install(&self, deployment: &Deployment, roll_back: bool) -> Result<Installed, StoreError> {
        let install = async |session: &mut sqlx::PgConnection| {
            // Most starts deploy nothing, and need not make admissions wait.
            let unchanged =
                query_as("select revision from present join deployments using (revision) where digest = $1");
            if let Some((present,)) = unchanged.bind(&*deployment.digest().0).fetch_optional(&mut *session).await? {
                return Ok(Installed::Present(i32::cast_unsigned(present)));
            }
            let mut session = session.begin().await?;
            // Before any read, so that those see what the lock's last holder deployed.
            session.execute("lock table present in exclusive mode").await?;
            let (present,): (i32,) = query_as("select revision from present").fetch_one(&mut *session).await?;
            let known =
                query_as("select max(revision) from deployments where digest = $1").bind(&*deployment.digest().0);
            let installed = match known.fetch_one(&mut *session).await? {
                (Some(was),) if present == was => Installed::Present(present as u32),
                (Some::<i32>(was),) if !roll_back => Installed::Replaced { was: was as u32, present: present as u32 },
                _ => Installed::Present(self.add_revision(&mut session, deployment).await?),
            };
            session.commit().await.map(|()| installed)
        };
        self.pool.with(install).await
    }

    /// Apart from any commit, because notifications take a lock that every commit would then queue for.
    pub async fn announce(&self, notices: &[String]) -> Result<(), StoreError> {
        let notify =
            query("select pg_notify($1, notice) from unnest($2::text[]) notice").bind(&self.pool.schema).bind(notices);
        self.pool.with(async |session| notify.execute(session).await).await.map(drop)
    }

    /// On a connection of its own.
    pub async fn listen(&self) -> Result<Notices, StoreError> {
        let pool = PgPoolOptions::new().max_connections(1).connect_lazy_with(self.pool.database.options.clone());
        let mut listener = PgListener::connect_with(&pool).await?;
        listener.eager_reconnect(false);
        listener.listen(&self.pool.schema).await?;
        Ok(Notices(listener))
    }
}

impl Notices {
    /// `None` when the connection is lost.
    pub async fn next(&mut self) -> Option<String> {
        Some(self.0.try_recv().await.ok()??.payload().into())
    }
}

impl Directory for PostgresStore {
    fn conversations(
        &self,
        user: UserName,
        before: Option<ConversationId>,
        limit: u32,
    ) -> Stored<'_, Vec<(Conversation, Time)>> {
        let select = query_as(include_str!("../../sql/conversations.sql")).bind(user.to_string());
        let select = select.bind(before.map(|id| id.0)).bind(i64::from(limit));
        async move {
            let rows: Vec<(Uuid, String, i64)> =
                self.pool.with(async |session| select.fetch_all(session).await).await?;
            let listed = |(id, agent, created): (Uuid, String, i64)| {
                (
                    Conversation { id: ConversationId(id), user: user.clone(), agent: agent.as_str().into() },
                    Time(created as u64),
                )
            };
            Ok(rows.into_iter().map(listed).collect())
        }
        .boxed()
    }
}
