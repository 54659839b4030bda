//! The scenario file format, its loader, and the built-in suite.
//!
//! ```
//! use handsim_scenarios::{Scenario, Verb};
//!
//! let scenario = Scenario::parse(
//!     "hello",
//!     r#"
//!     default_agent = "desk"
//!     agents.desk = { operator = "acme", domain = "support", prompt = "Help." }
//!     users.erin = {}
//!     stories = [{ name = "a greeting", user = "erin", steps = [{ say = "Hello." }] }]
//!     "#,
//! )?;
//! assert!(matches!(scenario.stories[0].steps[0].verb, Verb::Say(_)));
//! # Ok::<(), handsim_scenarios::LoadError>(())
//! ```

mod check;
mod document;
mod error;
mod expect;
mod fault;
mod location;
mod packed;
mod probe;
mod replay;
mod review;
mod scenario;
mod schema;
mod script;
mod shapes;
mod story;
mod world;

pub use error::LoadError;
pub use expect::*;
pub use fault::*;
pub use location::Location;
pub use packed::Packed;
pub use probe::Probe;
pub use replay::*;
pub use review::{Review, locate};
pub use scenario::*;
pub use schema::schema;
pub use script::*;
pub use story::{Part, Say, Step, Story, Verb};
pub use world::*;
