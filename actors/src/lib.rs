//! The runtime: one supervision tree for each process, behind [`Ports`].
//!
//! | actor | owns | lives |
//! |---|---|---|
//! | Conversation | users' requests, the handoff commit | while it is among the latest in use |
//! | Run | the step loop | while it holds the lease |
//! | Host | authorization and dispatch of tool calls | one a process |
//! | Recovery | finding, claiming and renewing Runs; waking those whose confirmation has expired | one a process |
//!
//! An actor is never the authority. It asks [`handsim_policy::Rules`] what to do, and the store's guards decide
//! whether that still holds.
//!
//! ```
//! use handsim_actors::{Ports, Runtime};
//! use handsim_policy::{Caller, CaseStatus, Reason, Request, Submission};
//!
//! async fn greet(ports: Ports, caller: &Caller) -> Result<CaseStatus, Reason> {
//!     let runtime = Runtime::start(ports).await;
//!     let conversation = runtime.open(caller, None, "first").await?;
//!     let submission = Submission {
//!         conversation: conversation.id,
//!         client_id: "m1".into(),
//!         text: "Hello.".into(),
//!         target: None,
//!         restrictions: Default::default(),
//!         corrects: None,
//!     };
//!     runtime.request(caller, Request::Submit(submission)).await
//! }
//! ```

mod conversation;
mod host;
mod ports;
mod process;
mod recovery;
mod run;
mod runtime;
mod supervisor;
mod tasks;

pub use ports::*;
pub use runtime::Runtime;
