//! The real things that a drill owns: worker processes, a database, and a proxy between them.

mod janitor;
pub mod launch;
pub mod proxy;
mod wire;
pub mod workers;

pub use janitor::Janitor;
