//! The routes that are about the service itself: the page, health, metrics, and what the caller can start with.

use std::{sync::Arc, time::Duration};

use axum::{Json, Router, extract::State, http::header::CONTENT_TYPE, response::IntoResponse, routing::get};
use handsim_policy::Reason;
use include_dir::{Dir, include_dir};
use serde::Serialize;
use utoipa::ToSchema;

use super::{Answer, App, Gate, Problem, Shared, extract::User};
use crate::{Example, backing::present};

static PAGE: Dir = include_dir!("$CARGO_MANIFEST_DIR/page");
const HEALTH_TIMEOUT: Duration = Duration::from_secs(3);

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Me {
    user: String,
    default_agent_id: String,
    agents: Vec<Agent>,
    /// Only in the demo.
    demo: Option<Demo>,
}

#[derive(Serialize, ToSchema)]
pub struct Agent {
    id: String,
    about: String,
    operator: String,
    /// A user may open a Conversation with it.
    entry: bool,
    /// What a message to it may name as its target.
    targets: Vec<String>,
}

#[derive(Serialize, ToSchema)]
pub struct Demo {
    /// Each name is also that user's token.
    users: Vec<String>,
    examples: Vec<Example>,
}

pub fn routes() -> Router<Arc<App>> {
    PAGE.files().fold(Router::new().route("/healthz", get(health)).route("/metrics", get(metrics)), |routes, file| {
        let name = file.path().to_string_lossy();
        let (path, kind) = match name.rsplit('.').next() {
            Some("html") => ("/".into(), "text/html; charset=utf-8"),
            Some("css") => (format!("/{name}"), "text/css; charset=utf-8"),
            Some("js") => (format!("/{name}"), "text/javascript; charset=utf-8"),
            Some("svg") => (format!("/{name}"), "image/svg+xml"),
            _ => return routes,
        };
        routes.route(&path, get(([(CONTENT_TYPE, kind)], file.contents())))
    })
}

/// Who the caller is, and which agents there are
#[utoipa::path(get, path = "/v1/me", responses((status = 200, body = Me), Problem))]
pub async fn me(State(app): Shared, User(caller): User) -> Answer<Json<Me>> {
    let deployment = present(&*app.store).await?;
    let agents = deployment.config().agents.iter().map(|(name, agent)| Agent {
        id: name.to_string(),
        about: agent.about.to_string(),
        operator: agent.operator.to_string(),
        entry: deployment.is_entry(name),
        targets: agent.handoff.keys().map(ToString::to_string).collect(),
    });
    let demo = match &app.gate {
        Gate::Demo { users, examples } => {
            Some(Demo { users: users.iter().map(|it| it.user.to_string()).collect(), examples: examples.clone() })
        }
        Gate::Tokens(_) => None,
    };
    let default_agent_id = deployment.config().default_agent.to_string();
    Ok(Json(Me { user: caller.user.to_string(), default_agent_id, agents: agents.collect(), demo }))
}

async fn health(State(app): Shared) -> Answer<&'static str> {
    tokio::time::timeout(HEALTH_TIMEOUT, present(&*app.store)).await.map_err(|_| Reason::Unavailable)??;
    Ok("ok\n")
}

async fn metrics(State(app): Shared) -> impl IntoResponse {
    app.metrics.runs.set(app.runtime.runs() as i64);
    ([(CONTENT_TYPE, "application/openmetrics-text; version=1.0.0; charset=utf-8")], app.metrics.text())
}
