//! `handsim deploy`.

use std::path::PathBuf;

use clap::Args;
use handsim::{
    scenarios::{Location, Scenario},
    storage::Installed,
};

use super::{
    Error, Exit,
    database::{self, DatabaseOption},
};

#[derive(Args)]
#[command(after_help = "\
Examples:
  handsim deploy deployment.toml --database-url postgresql://handsim@db/agents")]
pub struct Deploy {
    /// It becomes the present deployment, even if it had been replaced
    #[arg(value_name = "DEPLOYMENT")]
    deployment: PathBuf,
    #[command(flatten)]
    database: DatabaseOption,
}

impl Deploy {
    pub fn execute(self) -> Result<Exit, Error> {
        let deployment = Scenario::load(&Location::File(self.deployment.clone()))?.deployment;
        database::block_on(async {
            let (Installed::Present(present) | Installed::Replaced { present, .. }) =
                self.database.open().await?.install(&deployment, true).await?;
            super::print(&format!("{} is the present deployment, as revision {present}\n", self.deployment.display()))?;
            Ok(Exit::Held)
        })
    }
}
