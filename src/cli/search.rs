//! What `run` and `sweep` have in common: many runs, progress, and a report.

use std::{path::PathBuf, time::Instant};

use clap::{Args, value_parser};
use handsim::sim::{Report, Search, Strategy, tell::plural, with_generated_stories};
use indicatif::{ProgressBar, ProgressStyle};

use super::{
    Error, Exit,
    options::{self, Options},
    summary,
};

const BAR_STEPS: f64 = 1000.0;

#[derive(Args)]
pub struct SearchOptions {
    /// A file, a folder of *.toml, or the name of a built-in. None means all built-ins
    #[arg(value_name = "SCENARIO")]
    scenarios: Vec<PathBuf>,
    /// How many runs at once. It never changes a result [default: all cores]
    #[arg(long, value_name = "N", value_parser = value_parser!(u16).range(1..=256))]
    jobs: Option<u16>,
    #[command(flatten)]
    options: Options,
}

impl SearchOptions {
    pub fn execute(self, strategy: Strategy) -> Result<Exit, Error> {
        let mut scenarios = options::load(&self.scenarios)?;
        // A sweep has no seeds, so it takes the stories of the first.
        for scenario in scenarios.iter_mut().filter(|_| matches!(strategy, Strategy::Sweep { .. })) {
            with_generated_stories(scenario, 0).into_iter().for_each(|generated| *scenario = generated);
        }
        let only_scripts = matches!(&strategy, Strategy::Seeds { seeds, .. } if seeds.is_empty());
        if let Some(bare) =
            scenarios.first().filter(|_| only_scripts && scenarios.iter().all(|it| it.stories.is_empty()))
        {
            super::note(format!("{} has no scripted story, so with no seeds nothing is played", bare.location));
        }
        let (options, mut search) = (&self.options, Search::new(scenarios, strategy));
        let out = options.out();
        // Found out now, and not after an hour's search.
        std::fs::create_dir_all(out)
            .map_err(|error| Error::usage(format!("cannot create --out {}: {error}", out.display())))?;
        search.stop = options::stop_on_interrupt()?;
        let _server;
        (search.stores, _server) = options.stores()?;
        search.flaw = options.flaw;
        search.jobs = self.jobs.map_or(search.jobs, usize::from);

        // It draws on stderr, and only if that is a terminal.
        let style = ProgressStyle::with_template("{bar:30} {percent:>3}%  {msg}").map_err(std::io::Error::other)?;
        let (bar, began) = (ProgressBar::new(BAR_STEPS as u64).with_style(style), Instant::now());
        let totals = search.run(|progress| {
            let failing = if progress.failures > 0 { ", some failing" } else { "" };
            bar.set_message(format!("{}{failing}", plural(progress.runs, "run")));
            bar.set_position((progress.done * BAR_STEPS) as u64);
        });
        let wall = began.elapsed();
        bar.set_message("shrinking failures");
        let report = totals.and_then(|totals| Report::new(&search.scenarios, totals, &search.stores, wall, out));
        bar.finish_and_clear();
        let report = report?;
        super::print(&if options.json { report.json() } else { summary::of_search(&report) })?;
        report.write(out)?;
        Ok(summary::exit(&report))
    }
}
