//! The runtime for real: HTTP in front of it, and a model, MCP servers and an eligibility source behind its ports.
//!
//! ```no_run
//! use handsim_server::{Backing, Server, Settings};
//!
//! # async fn example(settings: Settings, deployment: std::sync::Arc<handsim_policy::Deployment>) -> Result<(), Box<dyn std::error::Error>> {
//! let database = "postgresql://localhost/agents".parse()?;
//! let server = Server::start(settings, Backing::postgres(&database, &deployment)).await?;
//! server.serve(tokio::net::TcpListener::bind("127.0.0.1:8080").await?, std::future::pending()).await?;
//! # Ok(()) }
//! ```

mod api;
mod auth;
mod backing;
mod bell;
mod config;
mod eligibility;
mod http;
mod mcp;
mod metrics;
pub mod model;
mod server;
mod tools;

pub use backing::Backing;
pub use config::{Config, Example, Identity, Settings};
pub use eligibility::{EligibilityReply, EligibilityRequest};
pub use http::{client, client_builder, timestamp};
pub use mcp::meta;
pub use server::{ServeError, Server, raise_file_limit};
