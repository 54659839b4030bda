//! A store in a schema of its own, for simulations and tests. Nothing else in the database is touched.

use sqlx::{AssertSqlSafe, Executor, query_scalar, raw_sql};

use super::{Database, DatabaseError, PostgresStore};
use crate::{StoreClock, StoreError};

/// Deleting a few rows is much cheaper than truncating, until the dead ones pile up.
const DELETES_PER_TRUNCATE: u32 = 16;
const TRUNCATE: &str = "truncate commits, memories, deployments, conversations, cases, present cascade; \
    insert into present (revision) values (0)";

/// A store in a temporary schema.
pub struct Scratch {
    pub store: PostgresStore,
    database: Database,
    schema: String,
    emptied: u32,
}

impl Scratch {
    /// Without a `clock` it goes by the server's.
    pub async fn create(database: &Database, clock: Option<StoreClock>) -> Result<Self, DatabaseError> {
        // What is stored here is thrown away, so it need not wait for the disk.
        let database = Database { options: database.options.clone().options([("synchronous_commit", "off")]) };
        let mut session = database.connect("pg_catalog").await?;
        let name = query_scalar("select 'handsim_' || replace(gen_random_uuid()::text, '-', '')");
        let schema: String = name.fetch_one(&mut session).await.map_err(database.failed("name a schema"))?;
        let create = raw_sql(AssertSqlSafe(format!("create schema {schema}")));
        session.execute(create).await.map_err(database.failed("create a schema"))?;
        match PostgresStore::connect(&database, &schema, clock).await {
            Ok(store) => Ok(Self { store, database, schema, emptied: 0 }),
            Err(error) => drop_schema(&database, &schema).await.and(Err(error)),
        }
    }

    /// Its name.
    pub fn schema(&self) -> &str {
        &self.schema
    }

    /// Back to a store with no deployment.
    pub async fn empty(&mut self) -> Result<(), StoreError> {
        self.emptied += 1;
        let sql = if self.emptied.is_multiple_of(DELETES_PER_TRUNCATE) {
            TRUNCATE
        } else {
            include_str!("../../sql/empty.sql")
        };
        *self.store.known_deployment() = None;
        self.store.pool.with(async |session| session.execute(sql).await).await.map(drop)
    }

    /// Drops the schema.
    pub async fn remove(self) -> Result<(), DatabaseError> {
        drop(self.store);
        drop_schema(&self.database, &self.schema).await
    }
}

async fn drop_schema(database: &Database, schema: &str) -> Result<(), DatabaseError> {
    let mut session = database.connect(schema).await?;
    let statement = raw_sql(AssertSqlSafe(format!("drop schema {schema} cascade")));
    session.execute(statement).await.map(drop).map_err(database.failed("remove a schema"))
}
