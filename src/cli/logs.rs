//! The runtime's own `tracing` logs, on stderr, stamped with virtual time and process, or with the time of day.
//! `HANDSIM_LOG` sets the level. No library's logs are let through, since those may quote a request.

use std::{env, fmt, io};

use tracing_subscriber::{
    filter::{LevelFilter, Targets},
    fmt::{
        format::Writer,
        time::{FormatTime, SystemTime},
    },
    prelude::*,
};

use super::Error;

const VARIABLE: &str = "HANDSIM_LOG";

pub fn install(serves: bool) -> Result<(), Error> {
    // Even when they are off: without a subscriber, tracing formats each actor's span for the `log` crate.
    let level = env::var(VARIABLE).unwrap_or(if serves { "info" } else { "off" }.into());
    let level: LevelFilter = level.parse().map_err(|error| Error::usage(format!("{VARIABLE}={level}: {error}")))?;
    let stamp: fn(&mut Writer<'_>) -> fmt::Result = |line| match handsim::sim::whereabouts() {
        Some((process, now)) => write!(line, "{now:>9} {process:<3}"),
        None => SystemTime.format_time(line),
    };
    let lines = tracing_subscriber::fmt::layer().with_writer(io::stderr).with_target(false).with_timer(stamp);
    tracing_subscriber::registry().with(lines).with(Targets::new().with_target("handsim", level)).init();
    Ok(())
}
