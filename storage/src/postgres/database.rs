//! Where a PostgreSQL database is, how a session on it is set up, and its migrations.

use std::{borrow::Cow, fmt, str::FromStr, time::Duration};

use sqlx::{
    ConnectOptions, Connection, PgConnection, SqlStr,
    migrate::{Migration, MigrationType, Migrator},
    postgres::PgConnectOptions,
    query,
};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);

const MIGRATIONS: [(&str, &str); 3] = [
    ("schema", include_str!("../../migrations/0001_schema.sql")),
    ("commit", include_str!("../../migrations/0002_commit.sql")),
    ("memory", include_str!("../../migrations/0003_memory.sql")),
];

/// Displayed without its password.
#[derive(Clone)]
pub struct Database {
    pub(super) options: PgConnectOptions,
}

/// Why a database cannot be used.
#[derive(Debug, thiserror::Error)]
pub enum DatabaseError {
    #[error("not a PostgreSQL URL such as postgresql://user@host/database: {0}")]
    Url(String),
    #[error("cannot connect to PostgreSQL at {place}: {cause}")]
    Connect { place: String, cause: String },
    #[error("cannot {action} in PostgreSQL at {place}: {cause}")]
    Failed { action: &'static str, place: String, cause: String },
    #[error(
        "PostgreSQL is not installed: there is no `initdb` on the PATH or in the usual places. Install the server \
         (`apt-get install postgresql`, `dnf install postgresql-server` or `brew install postgresql@17`), \
         or pass --database-url"
    )]
    NotInstalled,
    #[error("cannot start a private PostgreSQL: {0}")]
    Start(String),
}

impl Database {
    /// A session that sees only this schema.
    pub async fn connect(&self, schema: &str) -> Result<PgConnection, DatabaseError> {
        let connect = async {
            let mut session = self.options.connect().await?;
            // The commit function is correct at this isolation level, whatever the database's default is. A plan is kept
            // while its tables grow, so it should prefer their indexes even if it is made while they are small.
            let settings = "select set_config('search_path', quote_ident($1), false), \
                set_config('default_transaction_isolation', 'read committed', false), \
                set_config('plan_cache_mode', 'force_generic_plan', false), set_config('enable_seqscan', 'off', false), \
                set_config('jit', 'off', false)";
            query(settings).bind(schema).execute(&mut session).await?;
            Ok::<_, sqlx::Error>(session)
        };
        let cause = match tokio::time::timeout(CONNECT_TIMEOUT, connect).await {
            Ok(Ok(session)) => return Ok(session),
            Ok(Err(error)) => error.to_string(),
            Err(_) => format!("no answer in {} seconds", CONNECT_TIMEOUT.as_secs()),
        };
        Err(DatabaseError::Connect { place: self.to_string(), cause })
    }

    /// On a connection of its own, because a failed migration keeps its lock until the connection closes.
    pub(super) async fn migrate(&self, schema: &str) -> Result<(), DatabaseError> {
        let migrations = (1..).zip(MIGRATIONS).map(|(version, (name, sql))| {
            Migration::new(version, Cow::Borrowed(name), MigrationType::Simple, SqlStr::from_static(sql), false)
        });
        let mut session = self.connect(schema).await?;
        let migrated = Migrator::with_migrations(migrations.collect()).run_direct(None, &mut session, false).await;
        migrated.map_err(self.failed("migrate"))?;
        session.close().await.map_err(self.failed("migrate"))
    }

    pub(super) fn failed<E: fmt::Display>(&self, action: &'static str) -> impl FnOnce(E) -> DatabaseError {
        move |cause| DatabaseError::Failed { action, place: self.to_string(), cause: cause.to_string() }
    }

    /// A `psql` command that connects here and looks at this schema. It holds no password.
    pub fn psql(&self, schema: &str) -> String {
        let options = &self.options;
        let (host, port, user) = (quote(&self.host()), options.get_port(), quote(options.get_username()));
        let database = quote(options.get_database().unwrap_or(options.get_username()));
        format!("PGOPTIONS=-csearch_path={schema} psql -h {host} -p {port} -U {user} -d {database}")
    }

    fn host(&self) -> Cow<'_, str> {
        self.options.get_socket().map_or(self.options.get_host().into(), |folder| folder.to_string_lossy())
    }
}

/// A word as a shell reads it.
pub(super) fn quote(word: &str) -> String {
    shlex::try_quote(word).map_or_else(|_| word.escape_debug().to_string(), Into::into)
}

impl FromStr for Database {
    type Err = DatabaseError;

    fn from_str(url: &str) -> Result<Self, DatabaseError> {
        if !url.starts_with("postgres://") && !url.starts_with("postgresql://") {
            return Err(DatabaseError::Url("it does not start with postgresql://".into()));
        }
        let options = PgConnectOptions::from_str(url).map_err(|error| DatabaseError::Url(error.to_string()))?;
        Ok(Self { options: options.disable_statement_logging() })
    }
}

impl fmt::Display for Database {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}/{}", self.host(), self.options.get_port(), self.options.get_database().unwrap_or_default())
    }
}
