//! A runtime for handoffs between AI agents, and a deterministic simulator that tries to break it.
//!
//! A [`Test`] searches a scenario with your own code in it: a [`Supplier`], an [`Invariant`], a flaw in front of the
//! runtime's [`Ports`](actors::Ports), or a [`Store`](storage::Store).
//!
//! ```
//! use handsim::{Call, Stop, Supplier, Test};
//!
//! /// It pays no heed to a write's key, so a call that is sent again opens another ticket.
//! struct Tickets;
//!
//! impl Supplier for Tickets {
//!     fn call(&mut self, call: &mut Call) -> Result<String, Stop> {
//!         call.take_effect();
//!         Ok("Ticket opened.".into())
//!     }
//! }
//!
//! # let out = tempfile::tempdir()?;
//! let report = Test::load("support-desk").supplier("tickets", || Tickets).seeds(0..20).out(out.path()).run()?;
//! assert_eq!(report.failures[0].invariant, "one-effect");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! To run agents for real inside a service of your own, start an [`actors::Runtime`].

pub use handsim_actors as actors;
#[cfg(feature = "serve")]
pub use handsim_drill as drill;
pub use handsim_policy as policy;
pub use handsim_scenarios as scenarios;
#[cfg(feature = "serve")]
pub use handsim_server as server;
pub use handsim_sim as sim;
pub use handsim_sim::{
    Call, Report, Stop, Strategy, Supplier, Test, TestError,
    invariants::{Inquiry, Invariant},
};
pub use handsim_storage as storage;
