//! The command line: one file for each subcommand, and the exit statuses.

mod check;
mod completions;
mod init;
mod list;
mod logs;
mod merge;
mod options;
mod progress;
mod replay;
mod run;
mod schema;
mod search;
#[cfg(feature = "serve")]
mod serving;
mod summary;
mod sweep;

use std::{
    io::{self, Write},
    process::ExitCode,
};

use clap::{Parser, Subcommand};
use handsim::{scenarios::LoadError, sim::SimError, storage::DatabaseError};

const AFTER_HELP: &str = "\
Examples:
  handsim run                                  the built-in suite
  handsim init && handsim run .                start a scenario of your own
  handsim run --store both --seeds 20          compare memory with PostgreSQL
  handsim run --flaw no-fencing                see what a failure looks like
  handsim replay fund-handoff --seed 7         one run, told step by step
  handsim serve --demo                         the real runtime and its page, on fictional funds

Exit status: 0 all held; 1 an invariant, expectation or digest comparison failed; 2 bad usage or input; 3 could not run.";

/// Seeded chaos for handoffs between AI agents
#[derive(Parser)]
#[command(name = "handsim", version, after_help = AFTER_HELP)]
struct Arguments {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Write a commented deployment, scenario and CI workflow to start from
    Init(init::Init),
    /// Explain who can reach, call and see what, without running anything
    Check(check::Check),
    /// Play each story as scripted, then each scenario under seeded faults
    Run(run::Run),
    /// Tell one run step by step
    Replay(replay::Replay),
    /// Try every single fault at every point, or every pair
    Sweep(sweep::Sweep),
    /// Make one result from the shards of a search
    Merge(merge::Merge),
    /// Name the built-in scenarios, invariants, faults, flaws, probes or reasons
    List(list::List),
    /// Print the JSON Schema of the file format, for editors
    Schema,
    /// Print a script that completes these commands in your shell
    Completions(completions::Completions),
    #[cfg(feature = "serve")]
    #[command(flatten)]
    Serving(serving::Command),
}

pub enum Exit {
    Held = 0,
    Failed = 1,
    BadInput = 2,
    CouldNotRun = 3,
}

pub struct Error(Exit, String);

pub fn main() -> ExitCode {
    let command = Arguments::parse().command;
    let serves = match command {
        #[cfg(feature = "serve")]
        Command::Serving(serving::Command::Serve(_)) => true,
        _ => false,
    };
    let ended = logs::install(serves).and_then(|()| match command {
        Command::Init(init) => init.execute(),
        Command::Check(check) => check.execute(),
        Command::Run(run) => run.execute(),
        Command::Replay(replay) => replay.execute(),
        Command::Sweep(sweep) => sweep.execute(),
        Command::Merge(merge) => merge.execute(),
        Command::List(list) => list.execute(),
        Command::Schema => print(&schema::text()).map(|()| Exit::Held),
        Command::Completions(completions) => completions.execute(),
        #[cfg(feature = "serve")]
        Command::Serving(command) => command.execute(),
    });
    let exit = ended.unwrap_or_else(|Error(exit, message)| {
        note(format_args!("error: {message}"));
        exit
    });
    ExitCode::from(exit as u8)
}

/// Writes to stdout. A reader that has stopped reading, as `head` does, is no error.
pub fn print(text: &str) -> Result<(), Error> {
    match io::stdout().lock().write_all(text.as_bytes()) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => Err(error.into()),
        _ => Ok(()),
    }
}

/// Writes a line to stderr. If that fails there is nobody left to tell.
pub fn note(line: impl std::fmt::Display) {
    let _ = writeln!(io::stderr(), "{line}");
}

impl Error {
    pub fn usage(message: impl ToString) -> Self {
        Self(Exit::BadInput, message.to_string())
    }
}

impl From<LoadError> for Error {
    fn from(error: LoadError) -> Self {
        Self::usage(error)
    }
}

impl From<SimError> for Error {
    fn from(error: SimError) -> Self {
        Self(Exit::CouldNotRun, error.to_string())
    }
}

impl From<DatabaseError> for Error {
    fn from(error: DatabaseError) -> Self {
        match error {
            DatabaseError::Url(_) => Self::usage(format_args!("--database-url is {error}")),
            _ => SimError::from(error).into(),
        }
    }
}

impl From<io::Error> for Error {
    fn from(error: io::Error) -> Self {
        SimError::from(error).into()
    }
}
