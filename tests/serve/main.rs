//! `handsim serve`, end to end: real processes on a private PostgreSQL, with a model and an eligibility source
//! that each test scripts.

mod auth;
mod client;
mod clocks;
mod demo;
mod drill;
mod events;
mod limits;
mod mcp;
mod model;
mod processes;
mod site;
mod upgrade;
mod world;

use std::time::Duration;

use client::*;
use serde_json::{Value, json};
use site::*;
use world::*;

async fn eventually<T>(what: &str, mut look: impl AsyncFnMut() -> Option<T>) -> T {
    for _ in 0..4800 {
        if let Some(found) = look().await {
            return found;
        }
        tokio::time::sleep(Duration::from_millis(25)).await;
    }
    panic!("{what} did not happen in two minutes")
}

#[track_caller]
fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_else(|| panic!("{value} is no text"))
}
