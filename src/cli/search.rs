//! What `run` and `sweep` have in common: many runs, progress, and a report.

use std::{path::PathBuf, time::Instant};

use clap::{Args, value_parser};
use handsim::sim::{Report, Search, Shard, ShardResult, Strategy, tell::plural};

use super::{
    Error, Exit,
    options::{self, Options},
    progress,
};

#[derive(Args)]
pub struct SearchOptions {
    /// A file, a folder of *.toml, or the name of a built-in. None means all built-ins
    #[arg(value_name = "SCENARIO")]
    scenarios: Vec<PathBuf>,
    /// How many runs at once. It never changes a result [default: all cores]
    #[arg(long, value_name = "N", value_parser = value_parser!(u16).range(1..=256))]
    jobs: Option<u16>,
    /// Play only the K-th of N parts, counted from 1, for `handsim merge`. The scripts are in the first
    #[arg(long, value_name = "K/N")]
    shard: Option<Shard>,
    #[command(flatten)]
    options: Options,
}

impl SearchOptions {
    pub fn execute(self, strategy: Strategy) -> Result<Exit, Error> {
        // Whatever becomes of this search, `merge` must not take an earlier one's result for it.
        ShardResult::remove(self.options.output.out())?;
        let scenarios = options::load(&self.scenarios)?;
        let only_scripts = matches!(&strategy, Strategy::Seeds { seeds, .. } if seeds.is_empty());
        if let Some(bare) =
            scenarios.first().filter(|_| only_scripts && scenarios.iter().all(|it| it.stories.is_empty()))
        {
            super::note(format!("{} has no scripted story, so with no seeds nothing is played", bare.location));
        }
        let (options, mut search) = (&self.options, Search::new(scenarios, strategy));
        let out = options.output.create_out()?;
        search.stop = options::stop_on_interrupt()?;
        let _server;
        (search.stores, _server) = options.stores()?;
        (search.flaw, search.shard) = (options.flaw, self.shard);
        search.jobs = self.jobs.map_or(search.jobs, usize::from);

        let (bar, began) = (progress::bar(), Instant::now());
        let totals = search.run(|it| {
            let failing = if it.failures > 0 { ", some failing" } else { "" };
            progress::show(&bar, it.done, format!("{}{failing}", plural(it.runs, "run")));
        });
        let wall = began.elapsed();
        bar.set_message("shrinking failures");
        let report = totals.and_then(|totals| {
            // Before shrinking, so that a job which is killed during it has still done its part.
            if search.shard.is_some() {
                ShardResult::new(&search, &totals, wall)?.write(out)?;
            }
            Report::new(&search.scenarios, totals, &search.stores, wall, out)
        });
        bar.finish_and_clear();
        options.output.deliver(&report?)
    }
}
