//! The HTTP API: what every request passes through, and which routes there are.

mod conversations;
mod events;
mod extract;
mod memories;
mod problem;
mod runs;
mod service;
mod views;
mod wait;

use std::{sync::Arc, time::Instant};

use axum::{
    Json, Router,
    extract::{MatchedPath, Query, Request, State},
    http::{HeaderValue, StatusCode, Uri, header},
    middleware::{self, Next},
    response::{IntoResponse, Response},
    routing::get,
};
use handsim_actors::Runtime;
use handsim_policy::{Caller, Reason};
use handsim_storage::Directory;
use tokio::sync::Semaphore;
use tokio_util::sync::CancellationToken;
use utoipa::{
    OpenApi,
    openapi::security::{Http, HttpAuthScheme, SecurityScheme},
};
use utoipa_axum::{router::OpenApiRouter, routes};

pub use self::events::may_be_an_event;
use self::problem::Problem;
use crate::{Example, auth::Verifier, bell::Bell, config::is_loopback, metrics::Metrics};

const REQUEST_LIMIT: usize = 1024;
/// Submissions that wait are requests in flight, and must leave room for others.
const WAITER_LIMIT: usize = REQUEST_LIMIT / 2;
const SUBSCRIBER_LIMIT: usize = 8192;
/// JSON may spell one byte in six, and a body has a few more fields than its text.
const BYTES_PER_TEXT_BYTE: usize = 6;
const BODY_OVERHEAD_BYTES: usize = 64 << 10;
const HEADERS: [(header::HeaderName, &str); 4] = [
    (header::CACHE_CONTROL, "no-store"),
    (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
    (header::REFERRER_POLICY, "no-referrer"),
    (
        header::CONTENT_SECURITY_POLICY,
        "default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
    ),
];

pub struct App {
    pub runtime: Runtime,
    pub gate: Gate,
    pub stopping: CancellationToken,
    store: Arc<dyn Directory>,
    bell: Arc<Bell>,
    metrics: Arc<Metrics>,
    body_limit_bytes: usize,
    requests: Semaphore,
    waiters: Semaphore,
    subscribers: Arc<Semaphore>,
}

pub enum Gate {
    Tokens(Arc<Verifier>),
    Demo { users: Vec<Caller>, examples: Vec<Example> },
}

type Shared = State<Arc<App>>;
type Answer<T> = Result<T, Problem>;

#[derive(OpenApi)]
#[openapi(
    info(title = "handsim", description = "Conversations, Runs and handoffs between AI agents."),
    components(schemas(problem::ProblemBody)),
    security(("token" = [])),
)]
struct Document;

impl App {
    pub fn new(
        runtime: Runtime,
        store: Arc<dyn Directory>,
        gate: Gate,
        bell: Arc<Bell>,
        metrics: Arc<Metrics>,
        message_bytes: u32,
    ) -> Self {
        Self {
            runtime,
            gate,
            stopping: CancellationToken::new(),
            store,
            bell,
            metrics,
            body_limit_bytes: message_bytes as usize * BYTES_PER_TEXT_BYTE + BODY_OVERHEAD_BYTES,
            requests: Semaphore::new(REQUEST_LIMIT),
            waiters: Semaphore::new(WAITER_LIMIT),
            subscribers: Arc::new(Semaphore::new(SUBSCRIBER_LIMIT)),
        }
    }
}

pub fn router(app: Arc<App>) -> Router {
    let (api, mut document) = OpenApiRouter::with_openapi(Document::openapi())
        .routes(routes!(conversations::open, conversations::list))
        .routes(routes!(conversations::history))
        .routes(routes!(conversations::submit))
        .routes(routes!(runs::status))
        .routes(routes!(events::subscribe))
        .routes(routes!(runs::cancel))
        .routes(routes!(runs::delete_message))
        .routes(routes!(runs::delete_publication))
        .routes(routes!(runs::interaction))
        .routes(routes!(runs::respond))
        .routes(routes!(memories::list))
        .routes(routes!(memories::keep))
        .routes(routes!(memories::forget))
        .routes(routes!(service::me))
        .split_for_parts();
    document
        .components
        .get_or_insert_default()
        .add_security_scheme("token", SecurityScheme::Http(Http::new(HttpAuthScheme::Bearer)));
    api.route_layer(middleware::from_fn_with_state(app.clone(), limit))
        .route("/openapi.json", get(Json(document)))
        .merge(service::routes())
        .fallback(async || Problem::from(Reason::NotFound))
        .method_not_allowed_fallback(async || {
            Problem::new(StatusCode::METHOD_NOT_ALLOWED, "method-not-allowed", "this path takes other methods")
        })
        .layer(middleware::from_fn_with_state(app.clone(), frame))
        .with_state(app)
}

async fn limit(State(app): Shared, request: Request, next: Next) -> Answer<Response> {
    let _permit = app.requests.try_acquire().map_err(|_| Reason::Busy)?;
    Ok(next.run(request).await)
}

/// Counts each request by its route, and never by its path, which holds ids.
async fn frame(State(app): Shared, request: Request, next: Next) -> Response {
    let route = request.extensions().get::<MatchedPath>().map_or("none", MatchedPath::as_str).to_owned();
    // How long a caller chose to wait says nothing about this process.
    let began =
        Query::<wait::Wait>::try_from_uri(request.uri()).ok().and_then(|it| it.wait).is_none().then(Instant::now);
    let mut response = match app.gate {
        Gate::Demo { .. } if !is_local(&request) => {
            Problem::new(StatusCode::FORBIDDEN, "foreign-origin", "the demo answers only its own page, on loopback")
                .into_response()
        }
        _ => next.run(request).await,
    };
    response.headers_mut().extend(HEADERS.map(|(name, value)| (name, HeaderValue::from_static(value))));
    app.metrics.requests.get_or_create(&[("route", route), ("status", response.status().as_str().into())]).inc();
    began.into_iter().for_each(|began| app.metrics.request_seconds.observe(began.elapsed().as_secs_f64()));
    response
}

/// Another site's page can make a browser call loopback, by its address or by a name that it points there.
fn is_local(request: &Request) -> bool {
    let header = |name| request.headers().get(name).map(|value| value.to_str().unwrap_or_default());
    let Some(host) = header(header::HOST) else { return false };
    is_loopback(host.parse::<Uri>().ok().as_ref().and_then(Uri::host))
        && header(header::ORIGIN).is_none_or(|origin| origin.strip_prefix("http://") == Some(host))
}
