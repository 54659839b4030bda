//! What handsim promises, as data and pure functions. Nothing here is async, reads a clock or does I/O.
//!
//! A [`Config`] is the trusted configuration as written; a [`Deployment`] is one that has been checked.
//! A [`Case`] is what the store holds about one user message, and [`Rules`] says what happens to it next.
//!
//! ```
//! use handsim_policy::{Config, Deployment};
//!
//! let config: Config = toml::from_str(
//!     r#"
//!     default_agent = "triage"
//!     agents.triage = { operator = "acme", domain = "support", prompt = "Route.", handoff.sales = {} }
//!     agents.sales = { operator = "acme", domain = "sales", prompt = "Sell." }
//!     "#,
//! )?;
//! let deployment = Deployment::try_from(config)?;
//!
//! // Words alone never move a user to another business.
//! assert!(deployment.manifest("triage").unwrap().edges["sales"].needs_target);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod action;
mod case;
mod commit;
pub mod config;
mod context;
mod deployment;
mod eligibility;
mod grant;
mod handover;
mod ids;
mod item;
mod knowledge;
mod memory;
mod message;
mod names;
mod provenance;
mod reason;
mod rules;
mod run;
mod schema;
mod status;
mod texts;
mod time;
mod validate;

pub use action::*;
pub use case::*;
pub use commit::*;
pub use config::Config;
pub use context::*;
pub use deployment::*;
pub use eligibility::*;
pub use grant::*;
pub use handover::*;
pub use ids::*;
pub use item::*;
pub use knowledge::*;
pub use memory::*;
pub use message::*;
pub use names::*;
pub use provenance::*;
pub use reason::*;
pub use rules::*;
pub use run::*;
pub use schema::*;
pub use status::*;
pub use texts::*;
pub use time::*;
pub use validate::*;
