//! `handsim run`.

use std::ops::Range;

use clap::Args;
use handsim::{policy::Period, sim::Strategy};

use super::{Error, Exit, search::SearchOptions};

/// A failure file has to hold its seed, and a TOML integer has a sign.
pub const SEED_LIMIT: u64 = i64::MAX as u64;

#[derive(Args)]
#[command(after_help = "\
Examples:
  handsim run .                                     every scenario in this folder
  handsim run my.toml --for 5m                      as many seeds as fit
  handsim run . --shard 2/4 --out shards/2          one part, for `handsim merge shards/*`")]
pub struct Run {
    /// Seeds 0..N of each scenario, or a half-open range. 0 plays only the scripts [default: 1000]
    #[arg(long, value_name = "N|A..B", value_parser = Seeds::parse)]
    seeds: Option<Seeds>,
    /// Go on for this long, such as 5m, from `--seeds A..` on
    #[arg(long = "for", value_name = "DURATION", conflicts_with = "shard")]
    budget: Option<Period>,
    #[command(flatten)]
    search: SearchOptions,
}

#[derive(Clone, Copy, Default)]
struct Seeds {
    start: u64,
    end: Option<u64>,
}

impl Run {
    pub fn execute(self) -> Result<Exit, Error> {
        let seeds: Range<u64> = match (self.seeds, self.budget) {
            (None, None) => 0..Strategy::DEFAULT_SEEDS,
            (Some(Seeds { end: None, .. }), None) => {
                return Err(Error::usage("a range of seeds with no end needs --for"));
            }
            (seeds, _) => seeds.map_or(0..SEED_LIMIT, |seeds| seeds.start..seeds.end.unwrap_or(SEED_LIMIT)),
        };
        self.search.execute(Strategy::Seeds { seeds, budget: self.budget.map(Into::into) })
    }
}

impl Seeds {
    fn parse(text: &str) -> Result<Self, String> {
        let number = |text: &str| {
            let number = text.parse().ok().filter(|number| *number <= SEED_LIMIT);
            number.ok_or_else(|| format!("`{text}` is not a whole number from 0 to {SEED_LIMIT}"))
        };
        let (start, end) = text.split_once("..").unwrap_or(("0", text));
        let seeds = Self { start: number(start)?, end: (!text.ends_with("..")).then(|| number(end)).transpose()? };
        if seeds.end.is_some_and(|end| end < seeds.start) {
            Err("the range ends before it starts".into())
        } else {
            Ok(seeds)
        }
    }
}
