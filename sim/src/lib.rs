//! The simulator: the real runtime, in virtual time, under seeded faults, watched by invariants.
//!
//! ```
//! use handsim_scenarios::{Location, Scenario};
//! use handsim_sim::{Flaw, Search, Strategy};
//!
//! let scenario = Scenario::load(&Location::find("fund-handoff".as_ref())?[0])?;
//! let mut search = Search::new([scenario], Strategy::Seeds { seeds: 0..50, budget: None });
//! assert!(search.run(|_| {})?.findings.is_empty());
//!
//! // A planted bug does not get past it.
//! search.flaw = Some(Flaw::RegrantOnResume);
//! assert!(search.run(|_| {})?.findings.contains_key(&(0, "frozen-grant")));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod backend;
mod bench;
pub mod dice;
pub mod event;
mod failure;
mod flaws;
mod generate;
pub mod hash;
pub mod invariants;
mod judge;
pub mod kernel;
pub mod ledger;
mod logs;
pub mod markers;
mod measures;
pub mod outside;
mod page;
mod play;
mod plugins;
mod ports;
mod probes;
mod recovery;
mod report;
mod search;
mod sweep;
pub mod tell;
mod weather;
pub mod world;

use backend::Backend;
pub use backend::SimError;
pub use bench::{Bench, Stores};
pub use failure::{Failure, write_run};
pub use flaws::Flaw;
pub use generate::with_generated_stories;
pub use invariants::Violation;
pub use logs::whereabouts;
pub use measures::{Handoffs, Hop};
pub use outside::Drilled;
pub use page::{Timeline, page};
use play::Stage;
pub use play::{Plan, Played, Reached, points_of};
pub use plugins::{Call, Plugins, Stop, Supplier, Test, TestError};
pub use recovery::RecoveryTimes;
pub use report::{FailureReport, Report, ScenarioReport, Verdict};
pub use search::{Finding, Hunt, Progress, Search, Shard, ShardResult, Strategy, Totals, Whole};
