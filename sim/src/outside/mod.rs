//! Judging real processes. Of any program, only what users, the model and suppliers see is known: an [`Account`] takes
//! those sightings to each invariant's `from_outside`. Of handsim's own, the commits are known too, and [`audit`] takes
//! them to the simulator's judge.

mod account;
mod audit;
mod origins;
mod sight;
#[cfg(test)]
mod tests;
mod words;

pub use account::{Account, Circumstances};
pub(crate) use account::{Clause, Hearing};
pub use audit::{Audit, Inside, audit};
pub use origins::Origins;
use serde::Serialize;
pub use sight::*;

/// What a drill's report has beside that of a simulation.
#[derive(Serialize)]
pub struct Drilled {
    pub workers: usize,
    /// Messages that were acknowledged.
    pub cases: u64,
    pub kills: u64,
    /// Those that outlasted the lease.
    pub pauses: u64,
    pub cut_commits: u64,
    pub database_crashes: u64,
    pub deploys: u32,
    /// The invariants that judged no case. Nothing is known about them.
    pub not_judged: Vec<&'static str>,
    pub notes: Vec<String>,
}
