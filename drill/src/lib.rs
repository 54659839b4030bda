//! The simulator's world behind real protocols: its scripted model as chat completions, its suppliers as MCP servers,
//! and its eligibility source over HTTP. `handsim serve --demo` stands on it.
//!
//! ```
//! let scenario = handsim_drill::demo();
//! assert_eq!(&*scenario.deployment.config().default_agent, "fund-cn");
//! ```

mod model;
mod suppliers;
mod world;

use handsim_scenarios::Scenario;
pub use world::World;

/// The finance deployment, with fictional users and a script for each of a few messages.
pub fn demo() -> Scenario {
    Scenario::parse("demo", include_str!("../demo.toml")).expect("a test loads the demo")
}
