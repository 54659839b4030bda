//! The simulator's world behind real protocols: its scripted model as chat completions, its suppliers as MCP servers,
//! and its eligibility source over HTTP. A [`Drill`] plays its stories against real processes, and kills them at chosen
//! points. `handsim serve --demo` stands on the same protocols.
//!
//! ```no_run
//! use handsim_drill::{Drill, Worker};
//! use handsim_scenarios::{Location, Scenario};
//!
//! let scenario = Scenario::load(&Location::find("support-desk".as_ref())?[0])?;
//! let report = Drill::new(scenario, Worker::Command("python app.py".into())).run(|_| {})?;
//! assert!(report.ok);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod demo;
mod drill;
mod plan;
mod protocols;
mod results;
mod rig;
mod scale;
mod schedule;
mod stage;
mod users;

pub use demo::{Demo, demo};
pub use drill::{Drill, DrillError, Mode, Progress, Worker};

fn lock<T>(mutex: &std::sync::Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex.lock().expect("a panic ends the drill")
}
