//! What the commands that work on a real database share.

use std::env;

use clap::Args;
use handsim::storage::{Database, PostgresStore, StoreError};

use super::{Error, Exit};

#[derive(Args)]
pub struct DatabaseOption {
    /// The PostgreSQL that `serve` uses [default: DATABASE_URL]
    #[arg(long, value_name = "URL", global = true)]
    database_url: Option<String>,
}

impl DatabaseOption {
    pub async fn open(&self) -> Result<PostgresStore, Error> {
        Ok(PostgresStore::for_serving(&named(self.database_url.as_deref())?).await?)
    }
}

pub fn named(option: Option<&str>) -> Result<Database, Error> {
    let url = option.map(String::from).or_else(|| env::var("DATABASE_URL").ok().filter(|url| !url.is_empty()));
    Ok(url.ok_or_else(|| Error::usage("this needs a database: pass --database-url, or set DATABASE_URL"))?.parse()?)
}

pub fn block_on(command: impl Future<Output = Result<Exit, Error>>) -> Result<Exit, Error> {
    tokio::runtime::Builder::new_multi_thread().enable_all().build()?.block_on(command)
}

impl From<StoreError> for Error {
    fn from(error: StoreError) -> Self {
        Self(Exit::CouldNotRun, error.to_string())
    }
}
