//! The kernel: virtual time, and processes that run only when they are told to. It knows nothing of agents.

mod link;
mod process;
mod queue;

pub use link::{Link, Outgoing, Responder};
pub use process::Process;
pub use queue::Queue;
