//! The options that `run`, `sweep` and `replay` share.

use std::{
    path::{Path, PathBuf},
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
};

use clap::{Args, ValueEnum};
use handsim::{
    scenarios::{Location, Scenario},
    sim::{Flaw, Plan, Report, Stores},
    storage::PrivateServer,
};

use super::{Error, Exit, summary};

#[derive(Args)]
pub struct Options {
    /// Where the runtime stores things. `both` plays everything on each and compares every event
    #[arg(long, value_enum, default_value_t = StoreName::Memory)]
    store: StoreName,
    /// Plant a known bug; `handsim list flaws` names them
    #[arg(long, value_name = "NAME", value_parser = Flaw::named)]
    pub flaw: Option<Flaw>,
    #[command(flatten)]
    pub output: Output,
}

/// What `merge` needs too, since it shrinks failures and writes a report.
#[derive(Args)]
pub struct Output {
    /// Use this PostgreSQL instead of starting a private one. Only temporary schemas are touched
    #[arg(long, value_name = "URL")]
    database_url: Option<String>,
    /// Where failure files, summary.json, junit.xml and report.html go [default: handsim-out]
    #[arg(long, value_name = "DIR")]
    pub out: Option<PathBuf>,
    /// Print one JSON document, and nothing else, on stdout
    #[arg(long)]
    pub json: bool,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub enum StoreName {
    Memory,
    Postgres,
    Both,
}

impl Options {
    pub fn uses_postgres(&self) -> bool {
        self.store != StoreName::Memory
    }

    pub fn default_to_postgres(&mut self) {
        if !self.uses_postgres() {
            self.store = StoreName::Postgres;
        }
    }

    pub fn stores(&self) -> Result<(Stores, Option<PrivateServer>), Error> {
        self.output.stores(self.store)
    }
}

impl Output {
    pub fn out(&self) -> &Path {
        self.out.as_deref().unwrap_or(Path::new("handsim-out"))
    }

    pub fn create_out(&self) -> Result<&Path, Error> {
        create_out(self.out())
    }

    pub fn deliver(&self, report: &Report) -> Result<Exit, Error> {
        deliver(report, self.out(), self.json)
    }

    /// The private server, if one was started, must outlive the stores.
    pub fn stores(&self, store: StoreName) -> Result<(Stores, Option<PrivateServer>), Error> {
        let on = match (store, &self.database_url) {
            (StoreName::Memory, None) => return Ok((Stores::Memory, None)),
            (StoreName::Memory, Some(_)) => {
                return Err(Error::usage("--database-url needs --store postgres or --store both"));
            }
            (StoreName::Postgres, _) => Stores::Postgres,
            (StoreName::Both, _) => Stores::Both,
        };
        match &self.database_url {
            Some(url) => Ok((on(url.parse()?), None)),
            None => PrivateServer::start().map(|server| (on(server.database()), Some(server))).map_err(Error::from),
        }
    }
}

/// Made at the start, so that a bad one is not found out after an hour's search.
pub fn create_out(out: &Path) -> Result<&Path, Error> {
    let failed = |error| Error::usage(format!("cannot create --out {}: {error}", out.display()));
    std::fs::create_dir_all(out).map(|()| out).map_err(failed)
}

/// Prints a report, and writes it into `out`.
pub fn deliver(report: &Report, out: &Path, json: bool) -> Result<Exit, Error> {
    super::print(&if json { report.json() } else { summary::of_search(report) })?;
    report.write(out)?;
    Ok(summary::exit(report))
}

/// No argument means all the built-ins.
pub fn load(arguments: &[PathBuf]) -> Result<Vec<Scenario>, Error> {
    let scenarios = Location::find_all(arguments)?.iter().map(Scenario::load).collect::<Result<Vec<_>, _>>()?;
    scenarios.iter().try_for_each(|scenario| Plan::of_failure_file(scenario).map(drop)).map_err(Error::usage)?;
    Ok(scenarios)
}

/// The first Ctrl-C sets this flag, so that the runs in hand end and their schemas are removed. The second does not wait.
pub fn stop_on_interrupt() -> Result<Arc<AtomicBool>, Error> {
    let stop = Arc::new(AtomicBool::new(false));
    let flag = stop.clone();
    let handler = move || {
        if flag.swap(true, Ordering::Relaxed) {
            std::process::exit(Exit::CouldNotRun as i32);
        }
    };
    ctrlc::set_handler(handler).map_err(std::io::Error::other)?;
    Ok(stop)
}
