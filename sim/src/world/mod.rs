//! Everything outside the runtime, as synchronous state machines that are given the time.

mod damage;
mod deployments;
mod eligibility;
mod memories;
mod model;
mod suppliers;

pub(crate) use damage::{DAMAGES, damage};
pub(crate) use deployments::{DeploymentCache, Deployments, Reliance};
pub use eligibility::EligibilityDesk;
pub use memories::memories;
pub use model::{Cue, Whims, or_answer, sign, think};
pub use suppliers::{Order, Suppliers};
