//! OpenAI-compatible chat completions.

use std::sync::Arc;

use axum::{
    Json,
    extract::State,
    http::header::CONTENT_TYPE,
    response::{IntoResponse, Response},
};
use handsim_policy::{ActionKind, Text};
use handsim_scenarios::ScriptedTurn;
use handsim_server::model::function;
use serde::{Deserialize, Deserializer};
use serde_json::{Value, json};

use super::{Counterpart, cut, to_the_end};

#[derive(Deserialize)]
pub struct Chat {
    pub messages: Vec<Message>,
    pub tools: Option<Vec<Value>>,
    stream: Option<bool>,
}

#[derive(Deserialize)]
pub struct Message {
    pub role: Text,
    #[serde(default, deserialize_with = "text")]
    pub content: String,
    pub tool_calls: Option<Vec<Value>>,
    pub tool_call_id: Option<Text>,
}

/// Calls, or else an answer.
pub struct Turn {
    /// Each with its id.
    pub calls: Vec<(String, Value)>,
    answer: String,
}

impl Chat {
    pub fn results_after(&self, request: usize) -> impl Iterator<Item = &Message> {
        self.messages.iter().skip(request).filter(|message| message.role == "tool")
    }

    /// The ids under which handsim lets a model cite those results.
    pub fn references_after(&self, request: usize) -> impl Iterator<Item = String> {
        let id =
            |result: &Message| Some(serde_json::from_str::<Value>(&result.content).ok()?["id"].as_str()?.to_owned());
        self.results_after(request).filter_map(id).filter(|id| id.starts_with("result-"))
    }

    /// Whether a tool of this name is offered with this parameter.
    pub fn offers(&self, tool: &Value, parameter: &str) -> bool {
        let mut functions = self.tools.iter().flatten().map(|it| &it["function"]);
        functions.any(|it| it["name"] == *tool && !it["parameters"]["properties"][parameter].is_null())
    }
}

impl Turn {
    pub fn new(id: &str, actions: &[ActionKind], cite: impl Iterator<Item = String>) -> Self {
        let calls = (0..).zip(actions.iter().filter_map(function)).map(|(nth, call)| (format!("{id}_{nth}"), call));
        let answer =
            actions.iter().find_map(|it| if let ActionKind::Answer { text, .. } = it { Some(text) } else { None });
        let answer = cite.fold(answer.cloned().unwrap_or_default().into(), |text, id| format!("{text} [{id}]"));
        Self { calls: calls.collect(), answer }
    }
}

/// The turn of a script that follows so many results. Each action has exactly one.
pub fn turn_after(script: &[ScriptedTurn], mut results: usize) -> usize {
    script.iter().take_while(|turn| results.checked_sub(turn.len()).map(|rest| results = rest).is_some()).count()
}

pub async fn complete<C: Counterpart>(State(it): State<Arc<C>>, Json(chat): Json<Chat>) -> Response {
    let streams = chat.stream == Some(true);
    let Some(Turn { calls, answer }) = to_the_end(async move { it.think(chat).await }).await else { return cut() };
    let call = |(index, (id, function)): (usize, _)| json!({ "index": index, "id": id, "type": "function", "function": function });
    let (finish_reason, message) = if calls.is_empty() {
        ("stop", json!({ "role": "assistant", "content": answer }))
    } else {
        let calls: Value = calls.into_iter().enumerate().map(call).collect();
        ("tool_calls", json!({ "role": "assistant", "content": null, "tool_calls": calls }))
    };
    let reply = |object: &str, key: &str| {
        let choice = json!({ "index": 0, "finish_reason": finish_reason, key: message });
        let usage = json!({ "prompt_tokens": 0, "completion_tokens": 0, "total_tokens": 0 });
        let id = format!("chatcmpl-{}", uuid::Uuid::new_v4().simple());
        json!({ "id": id, "object": object, "created": 0, "model": "scripted", "choices": [choice], "usage": usage })
    };
    if streams {
        let events = format!("data: {}\n\ndata: [DONE]\n\n", reply("chat.completion.chunk", "delta"));
        return ([(CONTENT_TYPE, "text/event-stream")], events).into_response();
    }
    Json(reply("chat.completion", "message")).into_response()
}

/// A string, nothing, or a list of parts.
fn text<'de, D: Deserializer<'de>>(deserializer: D) -> Result<String, D::Error> {
    Ok(match Value::deserialize(deserializer)? {
        Value::String(text) => text,
        parts => parts.as_array().into_iter().flatten().filter_map(|part| part["text"].as_str()).collect(),
    })
}
