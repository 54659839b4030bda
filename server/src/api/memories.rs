//! What is remembered about the caller.

use std::sync::Arc;

use axum::{Json, extract::State};
use handsim_policy::{Amendment, MemoryId, MemoryOwner, MemoryRecord};
use serde::Serialize;
use utoipa::ToSchema;
use uuid::Uuid;

use super::{
    Answer, Problem, Shared,
    extract::{Id, User},
};
use crate::http::timestamp;

#[derive(Serialize, ToSchema)]
pub struct Memories {
    /// Oldest first.
    items: Vec<Memory>,
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Memory {
    id: Uuid,
    kind: String,
    value: String,
    /// `candidate`, `confirmed` or `forgotten`.
    state: &'static str,
    /// `global`, `business` or `legacy`.
    owner: &'static str,
    /// Of a business.
    operator: Option<String>,
    domain: Option<String>,
    expires_at: Option<String>,
}

/// List the caller's candidates and confirmed records
#[utoipa::path(get, path = "/v1/memories", operation_id = "list_memories", responses((status = 200, body = Memories), Problem))]
pub async fn list(State(app): Shared, User(caller): User) -> Answer<Json<Memories>> {
    Ok(Json(Memories { items: app.runtime.memories(&caller).await?.into_iter().map(Memory::from).collect() }))
}

/// Confirm a candidate
#[utoipa::path(post, path = "/v1/memories/{id}/keep", params(("id" = Uuid, Path)), responses((status = 200, body = Memory), Problem))]
pub async fn keep(State(app): Shared, User(caller): User, Id(id): Id) -> Answer<Json<Memory>> {
    Ok(Json(app.runtime.amend(&caller, MemoryId(id), Amendment::Keep).await?.into()))
}

/// Forget a record
#[utoipa::path(delete, path = "/v1/memories/{id}", params(("id" = Uuid, Path)), responses((status = 200, body = Memory), Problem))]
pub async fn forget(State(app): Shared, User(caller): User, Id(id): Id) -> Answer<Json<Memory>> {
    Ok(Json(app.runtime.amend(&caller, MemoryId(id), Amendment::Forget).await?.into()))
}

impl From<Arc<MemoryRecord>> for Memory {
    fn from(it: Arc<MemoryRecord>) -> Self {
        let (owner, operator, domain) = match &it.owner {
            MemoryOwner::Global => ("global", None, None),
            MemoryOwner::Legacy => ("legacy", None, None),
            MemoryOwner::Business { operator, domain } => {
                ("business", Some(operator.to_string()), Some(domain.to_string()))
            }
        };
        let (kind, value, expires_at) = (it.kind.to_string(), it.value.to_string(), it.expires.map(timestamp));
        Self { id: it.id.0, kind, value, state: it.state.into(), owner, operator, domain, expires_at }
    }
}
