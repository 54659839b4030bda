//! The scripted model as chat completions. It knows its place from the messages alone, as any model would have to.

use std::sync::Arc;

use axum::{Json, extract::State};
use handsim_policy::ActionKind;
use handsim_scenarios::{Scenario, ScriptedTurn, Verb};
use handsim_server::model::function;
use serde_json::{Value, json};

use crate::World;

const UNSCRIPTED: &str = "I am a script, and know only the messages that begin with `demo:`. The page lists them.";

pub async fn complete(State(world): State<Arc<World>>, Json(request): Json<Value>) -> Json<Value> {
    let messages = request["messages"].as_array().map_or(&[][..], Vec::as_slice);
    let asked = messages.iter().rposition(|message| message["role"] == "user").unwrap_or_default();
    let results = || messages.iter().skip(asked).filter(|message| message["role"] == "tool").map(text);
    let mut left = results().count();
    let script = messages
        .first()
        .zip(messages.get(asked))
        .and_then(|(system, request)| script(world.scenario, text(system), text(request)));
    // Each action has had exactly one result.
    let turn = script.into_iter().flatten().find(|turn| left.checked_sub(turn.len()).map(|rest| left = rest).is_none());
    let kinds = || turn.into_iter().flatten().map(|action| &action.kind);
    let calls = (0..)
        .zip(kinds().filter_map(function))
        .map(|(index, it)| json!({ "id": format!("call_{index}"), "type": "function", "function": it }));
    let calls: Vec<Value> = calls.collect();
    let (finish_reason, message) = if calls.is_empty() {
        let answer = kinds()
            .find_map(|kind| if let ActionKind::Answer { text, .. } = kind { Some(text.as_str()) } else { None });
        let ids = results()
            .filter_map(|result| Some(format!(" [{}]", serde_json::from_str::<Value>(result).ok()?["id"].as_str()?)));
        (
            "stop",
            json!({ "role": "assistant", "content": answer.unwrap_or(UNSCRIPTED).to_owned() + &ids.collect::<String>() }),
        )
    } else {
        ("tool_calls", json!({ "role": "assistant", "content": null, "tool_calls": calls }))
    };
    Json(
        json!({ "object": "chat.completion", "choices": [{ "index": 0, "finish_reason": finish_reason, "message": message }] }),
    )
}

fn text(message: &Value) -> &str {
    message["content"].as_str().unwrap_or_default()
}

/// The agent is known by its prompt, and the step by what the user said.
fn script<'a>(scenario: &'a Scenario, system: &str, request: &str) -> Option<&'a [ScriptedTurn]> {
    let (agent, _) =
        scenario.deployment.config().agents.iter().find(|(_, agent)| system.starts_with(agent.prompt.as_str()))?;
    scenario.stories.iter().flat_map(|story| &story.steps).find_map(|step| match &step.verb {
        Verb::Say(say) if say.text == request.trim() => Some(say.model.of(agent, 1)),
        _ => None,
    })
}
