//! Errors, as RFC 9457 problems whose `code` is the reason.

use axum::{
    Json,
    http::{HeaderValue, StatusCode, header},
    response::{IntoResponse, Response},
};
use handsim_policy::Reason;
use handsim_storage::StoreError;
use serde::Serialize;
use strum::EnumMessage;
use utoipa::ToSchema;

pub struct Problem(StatusCode, &'static str, String);

#[derive(Serialize, ToSchema)]
#[schema(as = Problem)]
pub struct ProblemBody {
    r#type: &'static str,
    title: &'static str,
    status: u16,
    /// A reason of the runtime, or `bad-request`, `unauthenticated`, `foreign-origin` or `method-not-allowed`.
    code: &'static str,
    detail: String,
}

impl Problem {
    pub fn new(status: StatusCode, code: &'static str, detail: impl Into<String>) -> Self {
        Self(status, code, detail.into())
    }

    pub fn bad_request(detail: impl Into<String>) -> Self {
        Self::new(StatusCode::BAD_REQUEST, "bad-request", detail)
    }

    pub fn too_large(detail: impl Into<String>) -> Self {
        Self(StatusCode::PAYLOAD_TOO_LARGE, Reason::TooLarge.into(), detail.into())
    }
}

impl From<Reason> for Problem {
    fn from(reason: Reason) -> Self {
        let status = match reason {
            Reason::NotFound => StatusCode::NOT_FOUND,
            Reason::NotDeclared => StatusCode::FORBIDDEN,
            Reason::TooLarge => StatusCode::PAYLOAD_TOO_LARGE,
            Reason::Busy => StatusCode::TOO_MANY_REQUESTS,
            Reason::Pending | Reason::Unavailable => StatusCode::SERVICE_UNAVAILABLE,
            _ => StatusCode::CONFLICT,
        };
        Self::new(status, reason.into(), reason.get_documentation().unwrap_or_default())
    }
}

impl From<StoreError> for Problem {
    fn from(error: StoreError) -> Self {
        tracing::warn!(%error, "a request went unanswered");
        Reason::Unavailable.into()
    }
}

impl IntoResponse for Problem {
    fn into_response(self) -> Response {
        let Self(status, code, detail) = self;
        let title = status.canonical_reason().unwrap_or_default();
        let body = Json(ProblemBody { r#type: "about:blank", title, status: status.as_u16(), code, detail });
        let mut response = (status, [(header::CONTENT_TYPE, "application/problem+json")], body).into_response();
        let advice = match status {
            StatusCode::TOO_MANY_REQUESTS | StatusCode::SERVICE_UNAVAILABLE => Some((header::RETRY_AFTER, "1")),
            StatusCode::UNAUTHORIZED => Some((header::WWW_AUTHENTICATE, "Bearer")),
            _ => None,
        };
        response.headers_mut().extend(advice.map(|(name, value)| (name, HeaderValue::from_static(value))));
        response
    }
}

/// What any operation may answer, for the OpenAPI document.
impl utoipa::IntoResponses for Problem {
    fn responses() -> std::collections::BTreeMap<String, utoipa::openapi::RefOr<utoipa::openapi::Response>> {
        use utoipa::openapi::{Content, Ref, ResponseBuilder};
        let content = Content::new(Some(Ref::from_schema_name("Problem")));
        let response = ResponseBuilder::new().description("After 429 or 503, send the same request again.");
        [("default".into(), response.content("application/problem+json", content).into())].into()
    }
}
