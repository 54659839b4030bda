//! `handsim sweep`.

use clap::{Args, value_parser};
use handsim::sim::Strategy;

use super::{Error, Exit, search::SearchOptions};

#[derive(Args)]
#[command(after_help = "\
Examples:
  handsim sweep my.toml                             every single fault
  handsim sweep takeover --depth 2                  every pair too")]
pub struct Sweep {
    /// 1 tries every single fault; 2 tries every pair as well
    #[arg(long, default_value_t = 1, value_parser = value_parser!(u8).range(1..=2))]
    depth: u8,
    #[command(flatten)]
    search: SearchOptions,
}

impl Sweep {
    pub fn execute(self) -> Result<Exit, Error> {
        self.search.execute(Strategy::Sweep { pairs: self.depth == 2 })
    }
}
