//! A model, suppliers and an eligibility source on one loopback port.

mod chat;
mod mcp;

use std::{io, net::Ipv4Addr, sync::Arc};

use axum::{
    Json, Router,
    body::{Body, Bytes},
    extract::{DefaultBodyLimit, State},
    response::{IntoResponse, Response},
    routing::post,
    serve::ListenerExt,
};
pub use chat::{Chat, Turn, turn_after};
use handsim_policy::{Deployment, EligibilityAnswer, SourceName, ToolReply};
use handsim_server::{EligibilityReply, EligibilityRequest};
pub use mcp::ToolCall;
use reqwest::Url;
use serde_json::{Map, Value, json};
use tokio::net::TcpListener;

const BODY_LIMIT_BYTES: usize = 64 << 20;

/// What stands behind the protocols. `None` is no reply: the connection is cut.
pub trait Counterpart: Send + Sync + 'static {
    fn deployment(&self) -> Arc<Deployment>;
    fn think(&self, chat: Chat) -> impl Future<Output = Option<Turn>> + Send;
    fn supply(&self, call: ToolCall) -> impl Future<Output = Option<ToolReply>> + Send;
    fn vouch(&self, question: EligibilityRequest) -> impl Future<Output = Option<EligibilityAnswer>> + Send;
}

pub struct Addresses(String);

/// For as long as the tokio runtime lasts.
pub async fn serve<C: Counterpart>(counterpart: C) -> io::Result<Addresses> {
    let counterpart = Arc::new(counterpart);
    let routes = Router::new()
        .route("/v1/chat/completions", post(chat::complete::<C>))
        .route("/eligibility", post(eligible::<C>))
        .merge(mcp::routes(counterpart.clone()))
        .layer(DefaultBodyLimit::max(BODY_LIMIT_BYTES));
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?;
    let addresses = Addresses(format!("http://{}", listener.local_addr()?));
    let listener = listener.tap_io(|stream| drop(stream.set_nodelay(true)));
    tokio::spawn(axum::serve(listener, routes.with_state(counterpart)).into_future());
    Ok(addresses)
}

impl Addresses {
    pub fn model(&self) -> String {
        format!("{}/v1", self.0)
    }

    pub fn eligibility(&self) -> String {
        format!("{}/eligibility", self.0)
    }

    /// One server with every tool, as `SOURCE__METHOD`.
    pub fn suppliers(&self) -> String {
        format!("{}/mcp", self.0)
    }

    /// A `serve` table, but for its `auth`.
    pub fn serve_table<'a>(&self, sources: impl Iterator<Item = &'a SourceName>) -> Value {
        let url = |name: &str| Url::parse_with_params(&self.suppliers(), [("source", name)]).expect("it is our own");
        let sources: Map<_, _> = sources.map(|name| (name.to_string(), json!({ "url": url(name).as_str() }))).collect();
        json!({
            "model": { "url": self.model(), "name": "scripted" },
            "eligibility": { "url": self.eligibility() },
            "sources": sources,
        })
    }
}

async fn eligible<C: Counterpart>(State(it): State<Arc<C>>, Json(question): Json<EligibilityRequest>) -> Response {
    let answer = to_the_end(async move { it.vouch(question).await }).await;
    answer.map_or_else(cut, |answer| Json(EligibilityReply::from(answer)).into_response())
}

/// A request has its effect even when its caller hangs up.
async fn to_the_end<T: Send + 'static>(work: impl Future<Output = Option<T>> + Send + 'static) -> Option<T> {
    tokio::spawn(work).await.ok().flatten()
}

/// The server closes a connection whose body fails.
fn cut() -> Response {
    Body::from_stream(futures_util::stream::iter([Err::<Bytes, _>(io::Error::other("cut"))])).into_response()
}
