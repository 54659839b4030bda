//! `handsim drill`.

use std::{env, path::PathBuf};

use clap::{Args, value_parser};
use handsim::{
    drill::{self, DrillError, Mode, Worker},
    policy::{Period, suggest},
    server::raise_file_limit,
    sim::{invariants, tell::plural},
};

use super::{Error, Exit};
use crate::cli::{note, options, progress};

const SHORTEST_LEASE: Period = Period::millis(100);
const LONGEST_LEASE: Period = Period::seconds(600);

#[derive(Args)]
#[command(after_help = "\
Examples:
  handsim drill support-desk                          each fault at each point, against `handsim serve`
  handsim drill support-desk --for 5m                 seeded chaos under load
  handsim drill my.toml --command 'python app.py'     your own program")]
pub struct Drill {
    /// A file, or the name of a built-in. A failure file plays only its own faults
    #[arg(value_name = "SCENARIO")]
    scenario: PathBuf,
    /// The worker, as a line for sh. It gets PORT, DATABASE_URL, OPENAI_BASE_URL and more [default: handsim serve]
    #[arg(long, value_name = "LINE")]
    command: Option<String>,
    /// Seeded chaos under load for this long, such as 5m, instead of one fault at a time
    #[arg(long = "for", value_name = "DURATION")]
    lasts: Option<Period>,
    /// Try only the sharpest moments: writes, acknowledgments, and deploys under a parked Run
    #[arg(long, conflicts_with = "lasts")]
    short: bool,
    /// How many worker processes
    #[arg(long, value_name = "N", default_value_t = 3, value_parser = value_parser!(u8).range(1..=32))]
    workers: u8,
    /// How many stories play at once under load
    #[arg(long, value_name = "N", default_value_t = 32, requires = "lasts", value_parser = value_parser!(u16).range(1..=256))]
    clients: u16,
    /// Of the faults under load, and of generated stories. It does not fix the timing
    #[arg(long, value_name = "S", default_value_t = 0)]
    seed: u64,
    /// What the lease is scaled down to, and other lengths with it
    #[arg(long, value_name = "DURATION", default_value = "1s", value_parser = lease)]
    lease: Period,
    /// Invariants that your program does not claim. They are listed as not judged
    #[arg(long, value_name = "INVARIANT", value_delimiter = ',', requires = "command", value_parser = invariant)]
    skip: Vec<&'static str>,
    /// Where failure files, summary.json, junit.xml, report.html and the workers' output go
    #[arg(long, value_name = "DIR", default_value = "handsim-out")]
    out: PathBuf,
    /// Print one JSON document, and nothing else, on stdout
    #[arg(long)]
    json: bool,
}

impl Drill {
    pub fn execute(self) -> Result<Exit, Error> {
        let Ok([scenario]) = <[_; 1]>::try_from(options::load(std::slice::from_ref(&self.scenario))?) else {
            return Err(Error::usage(format!("a drill plays one scenario, and {} has more", self.scenario.display())));
        };
        if let Some(flaw) = scenario.replay.as_ref().and_then(|replay| replay.flaw.as_ref()) {
            return Err(Error::usage(format!("this file needs the flaw `{flaw}`, which only the simulator can plant")));
        }
        options::create_out(&self.out)?;
        raise_file_limit();
        let worker = match self.command {
            Some(line) => Worker::Command(line),
            None => Worker::Serve(env::current_exe()?),
        };
        let load = |lasts| Mode::Load { lasts, clients: self.clients.into() };
        let drill = drill::Drill {
            workers: self.workers.into(),
            mode: self.lasts.map_or(Mode::Walk { short: self.short }, load),
            lease: self.lease,
            seed: self.seed,
            skip: self.skip,
            out: self.out,
            stop: options::stop_on_interrupt()?,
            ..drill::Drill::new(scenario, worker)
        };
        let (bar, mut told) = (progress::bar(), 0);
        let report = drill.run(|it| {
            progress::show(&bar, it.done, plural(it.cases, "case"));
            for invariant in &it.failed[std::mem::replace(&mut told, it.failed.len())..] {
                let line = format!("{invariant} fails, {:.0} s in", bar.elapsed().as_secs_f64());
                bar.suspend(|| note(line));
            }
        });
        bar.finish_and_clear();
        options::deliver(&report?, &drill.out, self.json)
    }
}

fn lease(text: &str) -> Result<Period, String> {
    let lease = text.parse()?;
    let fits = (SHORTEST_LEASE..=LONGEST_LEASE).contains(&lease);
    fits.then_some(lease).ok_or_else(|| format!("it is from {SHORTEST_LEASE} to {LONGEST_LEASE}"))
}

fn invariant(name: &str) -> Result<&'static str, String> {
    let names = || invariants::catalogue().into_iter().map(|(name, _)| name);
    names().find(|known| *known == name).ok_or_else(|| format!("unknown invariant{}", suggest(name, names())))
}

impl From<DrillError> for Error {
    fn from(error: DrillError) -> Self {
        Self(Exit::CouldNotRun, error.to_string())
    }
}
