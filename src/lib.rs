//! A runtime for handoffs between AI agents, and a deterministic simulator that tries to break it.
//!
//! ```
//! use handsim::{
//!     scenarios::{Location, Scenario},
//!     sim::{Search, Strategy},
//! };
//!
//! let scenario = Scenario::load(&Location::find("fund-handoff".as_ref())?[0])?;
//! let totals = Search::new([scenario], Strategy::Seeds { seeds: 0..20, budget: None }).run(|_| {})?;
//! assert!(totals.findings.is_empty());
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

pub use handsim_actors as actors;
#[cfg(feature = "serve")]
pub use handsim_drill as drill;
pub use handsim_policy as policy;
pub use handsim_scenarios as scenarios;
#[cfg(feature = "serve")]
pub use handsim_server as server;
pub use handsim_sim as sim;
pub use handsim_storage as storage;
