//! `handsim merge`.

use std::path::PathBuf;

use clap::{Args, ValueEnum};
use handsim::sim::{Report, Stores, Whole};

use super::{
    Error, Exit,
    options::{self, Output, StoreName},
};

#[derive(Args)]
#[command(after_help = "\
Examples:
  handsim merge shards/*                            after each `run --shard K/4 --out shards/K`")]
pub struct Merge {
    /// The --out folder of each shard, in any order
    #[arg(value_name = "DIR", required = true)]
    folders: Vec<PathBuf>,
    #[command(flatten)]
    output: Output,
}

impl Merge {
    pub fn execute(self) -> Result<Exit, Error> {
        let Whole { scenarios, totals, store, wall } = Whole::merge(&self.folders).map_err(Error::usage)?;
        let out = self.output.create_out()?;
        options::stop_on_interrupt()?;
        // Only shrinking plays anything, so without a failure there is no need for PostgreSQL.
        let (stores, _server) = if totals.findings.is_empty() {
            (Stores::Memory, None)
        } else {
            self.output.stores(StoreName::from_str(store, false).map_err(Error::usage)?)?
        };
        self.output.deliver(&Report { store, ..Report::new(&scenarios, totals, &stores, wall, out)? })
    }
}
