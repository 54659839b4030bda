//! The parts of a request. Whatever is wrong with one is a problem like any other.

use std::{sync::Arc, time::Duration};

use axum::{
    extract::{FromRequest, FromRequestParts, Path, Query, Request},
    http::{StatusCode, header, request::Parts},
};
use futures_util::StreamExt;
use handsim_policy::{Caller, Reason};
use serde::{Deserialize, de::DeserializeOwned};
use utoipa::IntoParams;
use uuid::Uuid;

use super::{Answer, App, Gate, Problem};

const BODY_TIMEOUT: Duration = Duration::from_secs(60);
const NESTING_LIMIT: usize = 64;
const USUAL_PAGE: u32 = 50;
const PAGE_LIMIT: u32 = 1000;
/// Of a parser's message, which quotes what it could not take.
const DETAIL_LIMIT_BYTES: usize = 300;

pub struct User(pub Caller);

/// What is no id names nothing, like any other id that does not.
pub struct Id(pub Uuid);

/// Those of the query.
pub struct Parameters<T>(pub T);

/// No body is an empty object.
pub struct Body<T>(pub T);

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct Paging {
    /// The `earlier` of the page before.
    pub before: Option<Uuid>,
    /// 50 by default. A larger one than 1,000 counts as 1,000.
    #[param(minimum = 1)]
    limit: Option<u32>,
}

impl Paging {
    pub fn limit(&self) -> u32 {
        self.limit.unwrap_or(USUAL_PAGE).clamp(1, PAGE_LIMIT)
    }
}

impl FromRequestParts<Arc<App>> for User {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, app: &Arc<App>) -> Answer<Self> {
        let token = parts.headers.get(header::AUTHORIZATION).map(|value| {
            let (scheme, token) = value.to_str().ok()?.split_once(' ')?;
            scheme.eq_ignore_ascii_case("bearer").then(|| token.trim())
        });
        let caller = match (&app.gate, token) {
            (Gate::Demo { users, .. }, None) => users.first().cloned().ok_or("the demo has no users"),
            (Gate::Demo { users, .. }, Some(Some(name))) => users
                .iter()
                .find(|it| &*it.user == name)
                .cloned()
                .ok_or("in the demo, a token is a fictional user's name"),
            (Gate::Tokens(verifier), Some(Some(token))) => verifier.caller(token).await,
            (_, None | Some(None)) => Err("this needs `Authorization: Bearer TOKEN`"),
        };
        caller.map(Self).map_err(|why| Problem::new(StatusCode::UNAUTHORIZED, "unauthenticated", why))
    }
}

impl<S: Send + Sync> FromRequestParts<S> for Id {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> Answer<Self> {
        Ok(Self(Path::from_request_parts(parts, state).await.map_err(|_| Reason::NotFound)?.0))
    }
}

impl<S: Send + Sync, T: DeserializeOwned> FromRequestParts<S> for Parameters<T> {
    type Rejection = Problem;

    async fn from_request_parts(parts: &mut Parts, _: &S) -> Answer<Self> {
        Ok(Self(Query::try_from_uri(&parts.uri).map_err(|rejection| Problem::bad_request(rejection.body_text()))?.0))
    }
}

impl<T: DeserializeOwned> FromRequest<Arc<App>> for Body<T> {
    type Rejection = Problem;

    async fn from_request(request: Request, app: &Arc<App>) -> Answer<Self> {
        let late =
            |_| Problem::new(StatusCode::REQUEST_TIMEOUT, "bad-request", "the body took over a minute to arrive");
        let bytes = tokio::time::timeout(BODY_TIMEOUT, read(request, app.body_limit_bytes)).await.map_err(late)??;
        let bytes = if bytes.is_empty() { b"{}" } else { &bytes[..] };
        // serde would take an array for a struct's fields in order.
        match serde_json::from_slice(bytes) {
            Ok(body) if bytes.trim_ascii_start().starts_with(b"{") => Ok(Self(body)),
            Ok(_) => Err(Problem::bad_request("the body is a JSON object")),
            // No body is nested more than twice, so the parser has stopped at the first level too many.
            Err(_) if is_deep(bytes) => {
                Err(Problem::too_large(format!("a body is nested at most {NESTING_LIMIT} deep")))
            }
            Err(error) => {
                let detail = error.to_string();
                Err(Problem::bad_request(&detail[..detail.floor_char_boundary(DETAIL_LIMIT_BYTES)]))
            }
        }
    }
}

/// It only chooses between two refusals, so brackets inside strings may count too.
fn is_deep(json: &[u8]) -> bool {
    let mut depth = 0_usize;
    json.iter().any(|byte| {
        depth = (depth + usize::from(b"[{".contains(byte))).saturating_sub(usize::from(b"]}".contains(byte)));
        depth > NESTING_LIMIT
    })
}

async fn read(request: Request, limit_bytes: usize) -> Answer<Vec<u8>> {
    let too_large = || Problem::too_large(format!("a body has at most {limit_bytes} bytes"));
    let declared =
        request.headers().get(header::CONTENT_LENGTH).and_then(|value| value.to_str().ok()?.parse::<usize>().ok());
    if declared.is_some_and(|bytes| bytes > limit_bytes) {
        return Err(too_large());
    }
    let (mut chunks, mut bytes) = (request.into_body().into_data_stream(), Vec::new());
    while let Some(chunk) = chunks.next().await {
        bytes.extend_from_slice(&chunk.map_err(|_| Problem::bad_request("the body broke off"))?);
        if bytes.len() > limit_bytes {
            return Err(too_large());
        }
    }
    Ok(bytes)
}
