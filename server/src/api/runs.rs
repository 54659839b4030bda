//! Runs and their interactions.

use axum::{Json, extract::State};
use handsim_policy::{Caller, InteractionId, Request, RunId};
use serde::Deserialize;
use utoipa::ToSchema;

use super::{
    Answer, App, Problem, Shared,
    extract::{Body, Id, User},
    views::{Interaction, Run},
};

/// Exactly one of the two.
#[derive(Deserialize, ToSchema)]
#[serde(untagged, deny_unknown_fields)]
#[serde(expecting = "a response has either `answer`, to a question, or `confirm`, on a confirmation")]
pub enum NewResponse {
    Answer { answer: String },
    Confirm { confirm: bool },
}

/// Read a Run
#[utoipa::path(get, path = "/v1/runs/{id}", params(("id" = Uuid, Path)), responses((status = 200, body = Run), Problem))]
pub async fn status(State(app): Shared, User(caller): User, Id(id): Id) -> Answer<Json<Run>> {
    Ok(Json(Run::of(&app.runtime.status(&caller, RunId(id)).await?, RunId(id))?))
}

/// Cancel a Run's case
///
/// It answers with the Run that was stopped, which is the case's latest.
#[utoipa::path(post, path = "/v1/runs/{id}/cancel", params(("id" = Uuid, Path)), responses((status = 200, body = Run), Problem))]
pub async fn cancel(State(app): Shared, User(caller): User, Id(id): Id) -> Answer<Json<Run>> {
    change(&app, &caller, Request::Cancel { run: RunId(id) }).await
}

/// Delete a Run's message
///
/// It is erased in every Conversation of its case, and an unfinished case is cancelled.
#[utoipa::path(delete, path = "/v1/runs/{id}/message", params(("id" = Uuid, Path)), responses((status = 200, body = Run), Problem))]
pub async fn delete_message(State(app): Shared, User(caller): User, Id(id): Id) -> Answer<Json<Run>> {
    change(&app, &caller, Request::DeleteMessage { run: RunId(id) }).await
}

/// Delete the Publication of a Run's case
#[utoipa::path(delete, path = "/v1/runs/{id}/publication", params(("id" = Uuid, Path)), responses((status = 200, body = Run), Problem))]
pub async fn delete_publication(State(app): Shared, User(caller): User, Id(id): Id) -> Answer<Json<Run>> {
    change(&app, &caller, Request::DeletePublication { run: RunId(id) }).await
}

/// Read a question or a confirmation
#[utoipa::path(get, path = "/v1/interactions/{id}", params(("id" = Uuid, Path)), responses((status = 200, body = Interaction), Problem))]
pub async fn interaction(State(app): Shared, User(caller): User, Id(id): Id) -> Answer<Json<Interaction>> {
    Ok(Json(Interaction::of(&app.runtime.interaction(&caller, InteractionId(id)).await?, InteractionId(id))?))
}

/// Answer a question, or decide a confirmation
///
/// The same response again gets the first receipt.
#[utoipa::path(post, path = "/v1/interactions/{id}/response", params(("id" = Uuid, Path)), request_body = NewResponse, responses((status = 200, body = Interaction), Problem))]
pub async fn respond(
    State(app): Shared,
    User(caller): User,
    Id(id): Id,
    Body(response): Body<NewResponse>,
) -> Answer<Json<Interaction>> {
    let interaction = InteractionId(id);
    let request = match response {
        NewResponse::Answer { answer } => Request::Respond { interaction, text: answer.into() },
        NewResponse::Confirm { confirm } => Request::Decide { interaction, accept: confirm },
    };
    Ok(Json(Interaction::of(&app.runtime.request(&caller, request).await?, interaction)?))
}

async fn change(app: &App, caller: &Caller, request: Request) -> Answer<Json<Run>> {
    let case = app.runtime.request(caller, request).await?;
    Ok(Json(Run::of(&case, case.latest().id)?))
}
