//! Opening, listing and reading Conversations, and submitting to them.

use axum::{Json, extract::State, http::StatusCode};
use handsim_policy::{
    self as policy, AgentName, Caller, ConversationId, Origin, Page, Reason, Request, Restrictions, RunId, Submission,
};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;
use uuid::Uuid;

use super::{
    Answer, App, Problem, Shared,
    extract::{Body, Id, Paging, Parameters, User},
    views::{Message, Publication, Run},
    wait::{Wait, submit_and_wait},
};
use crate::http::timestamp;

#[derive(Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Opening {
    /// An entry agent. Without it, the deployment's default.
    agent_id: Option<String>,
    /// The same one gives the same Conversation, so that opening is safe to send again.
    client_conversation_id: Option<String>,
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Conversation {
    id: Uuid,
    agent_id: String,
    /// Only in a list.
    #[serde(skip_serializing_if = "Option::is_none")]
    created_at: Option<String>,
}

#[derive(Serialize, ToSchema)]
pub struct Conversations {
    /// Newest first.
    items: Vec<Conversation>,
    /// There may be more: pass this as `before`.
    earlier: Option<Uuid>,
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct History {
    id: Uuid,
    agent_id: String,
    /// The latest exchanges, oldest first.
    history: Vec<Exchange>,
    /// There may be more: pass this as `before`.
    earlier: Option<Uuid>,
}

#[derive(Serialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Exchange {
    run_id: Uuid,
    state: &'static str,
    reason: Option<&'static str>,
    message: Message,
    /// The user's answers to the Run's questions.
    replies: Vec<Reply>,
    publication: Option<Publication>,
}

#[derive(Serialize, ToSchema)]
pub struct Reply {
    /// As references and receipts name it.
    item: String,
    content: String,
}

#[derive(Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct NewMessage {
    #[schema(min_length = 1)]
    client_message_id: String,
    content: String,
    #[expect(dead_code, reason = "there is one profile, and reading it checks that")]
    interaction_profile: Option<Profile>,
    task_restrictions: Option<TaskRestrictions>,
    /// The only agent that its first Run may hand off to.
    business_handoff_target: Option<Target>,
    /// The Run of an earlier message that this one corrects.
    corrects_run_id: Option<Uuid>,
    /// Attaches to this Run of the message's case, and creates nothing.
    business_handoff_run_id: Option<Uuid>,
}

#[derive(Deserialize, ToSchema)]
pub enum Profile {
    #[serde(rename = "concurrent-conversation@1")]
    Concurrent,
}

#[derive(Default, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct TaskRestrictions {
    personal_data: Option<PersonalData>,
    /// No Memory is read or written.
    temporary: Option<bool>,
}

#[derive(PartialEq, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub enum PersonalData {
    Allow,
    Deny,
}

#[derive(Deserialize, ToSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Target {
    #[schema(max_length = 128)]
    agent_id: String,
}

/// Open a Conversation
#[utoipa::path(post, path = "/v1/conversations", request_body = Opening, responses((status = 201, body = Conversation), Problem))]
pub async fn open(
    State(app): Shared,
    User(caller): User,
    Body(opening): Body<Opening>,
) -> Answer<(StatusCode, Json<Conversation>)> {
    let agent = opening.agent_id.as_deref().map(AgentName::from);
    let key = opening.client_conversation_id.unwrap_or_else(|| Uuid::new_v4().to_string());
    let opened = app.runtime.open(&caller, agent.as_ref(), &key).await?;
    Ok((
        StatusCode::CREATED,
        Json(Conversation { id: opened.id.0, agent_id: opened.agent.to_string(), created_at: None }),
    ))
}

/// List the caller's Conversations
#[utoipa::path(get, path = "/v1/conversations", operation_id = "list_conversations", params(Paging), responses((status = 200, body = Conversations), Problem))]
pub async fn list(
    State(app): Shared,
    User(caller): User,
    Parameters(paging): Parameters<Paging>,
) -> Answer<Json<Conversations>> {
    let found = app.store.conversations(caller.user, paging.before.map(ConversationId), paging.limit()).await?;
    let earlier = found.last().filter(|_| found.len() >= paging.limit() as usize).map(|(last, _)| last.id.0);
    let items = found.into_iter().map(|(it, created)| Conversation {
        id: it.id.0,
        agent_id: it.agent.to_string(),
        created_at: Some(timestamp(created)),
    });
    Ok(Json(Conversations { items: items.collect(), earlier }))
}

/// Read a Conversation's History
#[utoipa::path(get, path = "/v1/conversations/{id}", params(("id" = Uuid, Path), Paging), responses((status = 200, body = History), Problem))]
pub async fn history(
    State(app): Shared,
    User(caller): User,
    Id(id): Id,
    Parameters(paging): Parameters<Paging>,
) -> Answer<Json<History>> {
    let page = Page { conversation: ConversationId(id), before: paging.before.map(RunId), limit: paging.limit() };
    if let Some(before) = page.before {
        app.runtime.status(&caller, before).await?;
    }
    let (conversation, found) = app.runtime.history(&caller, page).await?;
    let earlier = found.first().filter(|_| found.len() >= page.limit as usize).map(|first| first.run.0);
    Ok(Json(History {
        id,
        agent_id: conversation.agent.to_string(),
        history: found.iter().map(Exchange::from).collect(),
        earlier,
    }))
}

/// Submit a message
///
/// It answers with the message's Run as soon as that is stored, unless it is to `wait`. The same message again
/// creates nothing.
#[utoipa::path(post, path = "/v1/conversations/{id}/messages", params(("id" = Uuid, Path), Wait), request_body = NewMessage, responses((status = 200, body = Run), Problem))]
pub async fn submit(
    State(app): Shared,
    User(caller): User,
    Id(id): Id,
    Parameters(Wait { wait }): Parameters<Wait>,
    Body(message): Body<NewMessage>,
) -> Answer<Json<Run>> {
    let target = message.business_handoff_target.as_ref().map(|it| AgentName::from(&*it.agent_id));
    if message.client_message_id.is_empty() || target.as_ref().is_some_and(|it| it.len() > policy::NAME_LIMIT_BYTES) {
        return Err(Problem::bad_request("`clientMessageId` is not empty, and an `agentId` has at most 128 bytes"));
    }
    if let Some(run) = message.business_handoff_run_id {
        if wait.is_some() {
            return Err(Problem::bad_request(
                "`businessHandoffRunId` names the Run to answer with, so it takes no `wait`",
            ));
        }
        return attach(&app, &caller, ConversationId(id), RunId(run), &message).await.map(Json);
    }
    let TaskRestrictions { personal_data, temporary } = message.task_restrictions.unwrap_or_default();
    let submission = Submission {
        conversation: ConversationId(id),
        client_id: message.client_message_id.into(),
        text: message.content.into(),
        target,
        restrictions: Restrictions {
            deny_personal_data: personal_data == Some(PersonalData::Deny),
            temporary: temporary == Some(true),
        },
        corrects: message.corrects_run_id.map(RunId),
    };
    if let Some(seconds) = wait {
        let case = submit_and_wait(&app, &caller, submission, seconds).await?;
        return Ok(Json(Run::of(&case, case.latest().id)?));
    }
    let case = app.runtime.request(&caller, Request::Submit(submission)).await?;
    Ok(Json(Run::of(&case, case.case.first_run())?))
}

async fn attach(
    app: &App,
    caller: &Caller,
    conversation: ConversationId,
    run: RunId,
    message: &NewMessage,
) -> Answer<Run> {
    let case = app.runtime.status(caller, run).await?;
    case.runs.iter().find(|it| it.conversation == conversation).ok_or(Reason::NotFound)?;
    let original = &case.runs[0].message;
    let same_id = matches!(&original.origin, Origin::User { client_id, .. } if *client_id == message.client_message_id);
    if same_id && original.has_text(&message.content) { Ok(Run::of(&case, run)?) } else { Err(Reason::IdReused.into()) }
}

impl From<&policy::Exchange> for Exchange {
    fn from(it: &policy::Exchange) -> Self {
        let reply = |(id, text): &(_, policy::Text)| Reply {
            item: super::views::name(policy::ItemId::Reply(*id)),
            content: text.to_string(),
        };
        Self {
            run_id: it.run.0,
            state: it.state.name(),
            reason: it.state.reason().map(Into::into),
            message: Message::from(&*it.message),
            replies: it.replies.iter().map(reply).collect(),
            publication: it.publication.as_ref().map(|it| Publication::new(it, &[])),
        }
    }
}
