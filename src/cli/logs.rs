//! The runtime's own `tracing` logs, on stderr, stamped with virtual time and process. `HANDSIM_LOG=debug` turns them on.

use std::{env, fmt, io};

use tracing_subscriber::{
    filter::{LevelFilter, Targets},
    fmt::format::Writer,
    prelude::*,
};

use super::Error;

const VARIABLE: &str = "HANDSIM_LOG";

pub fn install() -> Result<(), Error> {
    // Even when they are off: without a subscriber, tracing formats each actor's span for the `log` crate.
    let level = env::var(VARIABLE).unwrap_or("off".into());
    let level: LevelFilter = level.parse().map_err(|error| Error::usage(format!("{VARIABLE}={level}: {error}")))?;
    let stamp: fn(&mut Writer<'_>) -> fmt::Result = |line| match handsim::sim::whereabouts() {
        Some((process, now)) => write!(line, "{now:>9} {process:<3}"),
        None => Ok(()),
    };
    let lines = tracing_subscriber::fmt::layer().with_writer(io::stderr).with_target(false).with_timer(stamp);
    tracing_subscriber::registry().with(lines).with(Targets::new().with_target("handsim", level)).init();
    Ok(())
}
