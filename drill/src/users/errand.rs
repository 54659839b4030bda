//! A user's requests: as HTTP, as an outsider sees them, and as handsim's own runtime takes them.

use handsim_policy::{AgentName, Amendment, ConversationId, InteractionId, Request, RunId, Submission, Text};
use handsim_scenarios::{Say, Site};
use handsim_sim::{event::ClientRequest, outside::Plea};
use reqwest::Method;
use serde_json::{Value, json};

/// An id is whatever the worker made it.
pub enum Errand {
    Open { agent: AgentName, key: Text },
    Submit { conversation: Text, client_id: Text, text: Text, say: &'static Say, corrects: Option<Text> },
    Respond { interaction: Text, answer: Text },
    Decide { interaction: Text, accept: bool },
    Cancel(Text),
    DeleteMessage(Text),
    DeletePublication(Text),
    Status(Text),
    Memories,
    Amend(Text, Amendment),
}

impl Errand {
    /// Its method, its path after `/v1`, and its body.
    pub fn http(&self) -> (Method, Vec<&str>, Option<Value>) {
        let post = |path, body| (Method::POST, path, Some(body));
        match self {
            Self::Open { agent, key } => {
                post(vec!["conversations"], json!({ "agentId": agent, "clientConversationId": key }))
            }
            Self::Submit { conversation, client_id, text, say, corrects } => {
                let mut body = json!({ "clientMessageId": client_id, "content": text });
                say.target.iter().for_each(|target| body["businessHandoffTarget"] = json!({ "agentId": target }));
                corrects.iter().for_each(|run| body["correctsRunId"] = json!(run));
                say.restrictions.deny_personal_data.then(|| body["taskRestrictions"]["personalData"] = "deny".into());
                say.restrictions.temporary.then(|| body["taskRestrictions"]["temporary"] = true.into());
                post(vec!["conversations", conversation, "messages"], body)
            }
            Self::Respond { interaction, answer } => {
                post(vec!["interactions", interaction, "response"], json!({ "answer": answer }))
            }
            Self::Decide { interaction, accept } => {
                post(vec!["interactions", interaction, "response"], json!({ "confirm": accept }))
            }
            Self::Cancel(run) => (Method::POST, vec!["runs", run, "cancel"], None),
            Self::DeleteMessage(run) => (Method::DELETE, vec!["runs", run, "message"], None),
            Self::DeletePublication(run) => (Method::DELETE, vec!["runs", run, "publication"], None),
            Self::Status(run) => (Method::GET, vec!["runs", run], None),
            Self::Memories => (Method::GET, vec!["memories"], None),
            Self::Amend(id, Amendment::Keep) => (Method::POST, vec!["memories", id, "keep"], None),
            Self::Amend(id, Amendment::Forget) => (Method::DELETE, vec!["memories", id], None),
        }
    }

    /// With its point, if faults strike there.
    pub fn plea(&self) -> (Plea, Option<Site>) {
        let respond = |interaction: &Text, answer| {
            (Plea::Respond { interaction: interaction.clone(), answer }, Some(Site::ClientRespond))
        };
        match self {
            Self::Open { .. } => (Plea::Other("open a Conversation"), None),
            Self::Submit { text, .. } => (Plea::Submit(text.clone()), Some(Site::ClientSubmit)),
            Self::Respond { interaction, answer } => respond(interaction, answer.clone()),
            Self::Decide { interaction, accept } => respond(interaction, accept.to_string().into()),
            Self::Cancel(_) => (Plea::Other("cancel a case"), Some(Site::ClientCancel)),
            Self::DeleteMessage(_) => (Plea::Other("delete a message"), Some(Site::ClientDelete)),
            Self::DeletePublication(_) => (Plea::Other("delete an answer"), Some(Site::ClientDelete)),
            Self::Status(run) => (Plea::Status(run.clone()), None),
            Self::Memories => (Plea::Other("list Memory"), None),
            Self::Amend(..) => (Plea::Other("keep or forget a record"), Some(Site::ClientMemory)),
        }
    }

    /// `None` if it changes no case, or its ids are not handsim's.
    pub fn typed(&self) -> Option<ClientRequest> {
        let run = |id: &Text| id.parse().ok().map(RunId);
        let asked = |id: &Text| id.parse().ok().map(InteractionId);
        Some(ClientRequest::Change(match self {
            Self::Open { agent, key } => {
                return Some(ClientRequest::Open { agent: Some(agent.clone()), key: key.clone() });
            }
            Self::Submit { conversation, client_id, text, say, corrects } => Request::Submit(Submission {
                conversation: ConversationId(conversation.parse().ok()?),
                client_id: client_id.clone(),
                text: text.clone(),
                target: say.target.clone(),
                restrictions: say.restrictions,
                corrects: corrects.as_ref().and_then(run),
            }),
            Self::Respond { interaction, answer } => {
                Request::Respond { interaction: asked(interaction)?, text: answer.clone() }
            }
            Self::Decide { interaction, accept } => {
                Request::Decide { interaction: asked(interaction)?, accept: *accept }
            }
            Self::Cancel(id) => Request::Cancel { run: run(id)? },
            Self::DeleteMessage(id) => Request::DeleteMessage { run: run(id)? },
            Self::DeletePublication(id) => Request::DeletePublication { run: run(id)? },
            Self::Status(_) | Self::Memories | Self::Amend(..) => return None,
        }))
    }
}
