//! Actions as function calls, and back. Handoff, question, expert, skill and Memory are functions like any tool.

use std::sync::Arc;

use handsim_policy::{
    ActionKind, AgentName, Call, Content, Digest, GrantedTool, Handoff, HandoffReason, ItemId, Manifest, ModelInput,
    SourceName, Text,
    config::{ContextMode, Tool},
};
use serde::Deserialize;
use serde_json::{Map, Value, json};

// A tool's name has `__` in it, so none can be mistaken for these.
const HANDOFF: &str = "request_business_handoff";
const ASK: &str = "ask_user";
const DELEGATE: &str = "delegate_to_expert";
const SKILL: &str = "use_skill";
const REMEMBER: &str = "remember";
const CONTROLS: [&str; 5] = [HANDOFF, ASK, DELEGATE, SKILL, REMEMBER];
/// The one argument of a call whose own could not be read. No tool has it, so the call is denied.
const UNREADABLE: &str = "(not a JSON object)";
const NAME_LIMIT: usize = 64;
/// A stored case wraps arguments in a dozen more levels, and is read back by a parser that stops at 128.
const NESTING_LIMIT: usize = 64;

#[derive(Deserialize)]
#[serde(tag = "name", content = "arguments")]
enum Control {
    #[serde(rename = "request_business_handoff")]
    Handoff {
        agent: AgentName,
        context: Option<ContextMode>,
        select: Option<Vec<usize>>,
        reason: Option<HandoffReason>,
        note: Option<Text>,
        sources: Option<Vec<SourceName>>,
    },
    #[serde(rename = "ask_user")]
    Ask { question: Text },
    #[serde(rename = "delegate_to_expert")]
    Delegate { expert: AgentName, task: Text },
    #[serde(rename = "use_skill")]
    Skill { skill: Text },
    #[serde(rename = "remember")]
    Remember { kind: Text, value: Text },
}

/// All that this speaker may call.
pub(super) fn offered(input: &ModelInput) -> Vec<Value> {
    let text = || json!({ "type": "string" });
    let mut all: Vec<_> = input.tools().map(|(name, tool)| granted(name, tool)).collect();
    all.push(define(
        ASK,
        "Ask the user one question, and wait for the answer.",
        json!({ "question": text() }),
        &["question"],
    ));
    let Some(manifest) = input.controls() else { return all };
    all.extend((!manifest.edges.is_empty()).then(|| handoff(manifest)));
    let one_of = |names: Vec<&str>| (!names.is_empty()).then(|| json!({ "type": "string", "enum": names }));
    all.extend(one_of(manifest.experts.keys().map(|name| &**name).collect()).map(|expert| {
        define(
            DELEGATE,
            "Give an expert a task. It sees nothing but the task.",
            json!({ "expert": expert, "task": text() }),
            &["expert", "task"],
        )
    }));
    all.extend(one_of(manifest.skills.keys().map(Text::as_str).collect()).map(|skill| {
        define(
            SKILL,
            "Take up a skill's instructions for the rest of this message.",
            json!({ "skill": skill }),
            &["skill"],
        )
    }));
    all.extend(one_of(manifest.memory.write.iter().map(Text::as_str).collect()).map(|kind| {
        let about = "Propose to remember something. It counts once the user confirms it.";
        define(REMEMBER, about, json!({ "kind": kind, "value": text() }), &["kind", "value"])
    }));
    all
}

fn granted(name: &str, tool: &GrantedTool) -> Value {
    let tool = &tool.definition;
    let range =
        tool.date_range.as_ref().map(|it| format!(" `{}` is at most {} days after `{}`.", it.to, it.max_days, it.from));
    offer(&alias(name), (tool.about.to_string() + &range.unwrap_or_default()).trim(), parameters(tool))
}

/// The JSON Schema of all a tool's arguments.
pub fn parameters(tool: &Tool) -> Value {
    let required = tool.arguments.keys().filter(|name| !tool.optional.contains(name));
    object(json!(tool.arguments), &required.map(String::as_str).collect::<Vec<_>>())
}

fn handoff(manifest: &Manifest) -> Value {
    let edges = || manifest.edges.values();
    let described = manifest
        .edges
        .iter()
        .filter(|(_, edge)| !edge.about.is_empty())
        .map(|(name, edge)| format!(" {name}: {}", edge.about));
    let mut arguments = json!({ "agent": { "type": "string", "enum": manifest.edges.keys().collect::<Vec<_>>() } });
    if edges().any(|edge| edge.max_context > ContextMode::Isolated) {
        arguments["context"] = json!({ "type": "string", "enum": ["isolated", "selective", "full"] });
        let about = "For `selective`: the earlier user and assistant messages to share, counted from 1.";
        arguments["select"] = json!({ "type": "array", "items": { "type": "integer" }, "description": about });
    }
    if edges().any(|edge| edge.package) {
        arguments["reason"] = json!({ "type": "string", "enum": ["routed", "no-source", "access-denied", "done"] });
        arguments["note"] = json!({ "type": "string" });
        let about = "Usually left out. It forbids the rest of the case every source (SOURCE__tool) but these.";
        arguments["sources"] = json!({ "type": "array", "items": { "type": "string" }, "description": about });
    }
    define(
        HANDOFF,
        &format!("Hand the user over to another agent.{}", described.collect::<String>()),
        arguments,
        &["agent"],
    )
}

fn define(name: &str, about: &str, properties: Value, required: &[&str]) -> Value {
    offer(name, about, object(properties, required))
}

fn object(properties: Value, required: &[&str]) -> Value {
    json!({ "type": "object", "properties": properties, "required": required, "additionalProperties": false })
}

fn offer(name: &str, about: &str, parameters: Value) -> Value {
    json!({ "type": "function", "function": { "name": name, "description": about, "parameters": parameters } })
}

/// The API allows fewer names than a deployment does.
fn alias(name: &str) -> String {
    let is_plain = name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-".contains(&byte));
    if is_plain && (1..=NAME_LIMIT).contains(&name.len()) {
        name.into()
    } else {
        format!("tool_{}", &Digest::of(name.as_bytes()).0[..16])
    }
}

/// The `function` of the tool call that asks for this action. An answer is no call.
pub fn function(kind: &ActionKind) -> Option<Value> {
    let (name, mut arguments) = match kind {
        ActionKind::Call(call) => (alias(&call.tool), json!(call.arguments)),
        ActionKind::Ask { question } => (ASK.into(), json!({ "question": question })),
        ActionKind::Handoff(it) => (
            HANDOFF.into(),
            json!({ "agent": it.to, "context": it.context, "reason": it.reason, "note": it.note, "sources": it.sources }),
        ),
        ActionKind::Delegate { expert, task } => (DELEGATE.into(), json!({ "expert": expert, "task": task })),
        ActionKind::Skill { name } => (SKILL.into(), json!({ "skill": name })),
        ActionKind::Remember { kind, value } => (REMEMBER.into(), json!({ "kind": kind, "value": value })),
        ActionKind::Answer { .. } => return None,
    };
    if let (ActionKind::Handoff(_), Some(fields)) = (kind, arguments.as_object_mut()) {
        fields.retain(|_, value| !value.is_null());
    }
    Some(json!({ "name": name, "arguments": arguments.to_string() }))
}

/// Whatever cannot be read becomes a call that the runtime denies, so that the model is told and can do better.
pub(super) fn action(name: &str, arguments: Value, input: &ModelInput) -> ActionKind {
    // They ought to be a string of JSON. Some servers send the object itself, or nothing for no arguments.
    let sent = match arguments {
        Value::Null => json!({}),
        Value::String(text) if text.trim().is_empty() => json!({}),
        Value::String(text) => serde_json::from_str(&text).unwrap_or(text.into()),
        other => other,
    };
    let arguments = match (depth(&sent) <= NESTING_LIMIT, sent) {
        (true, Value::Object(fields)) => fields,
        (_, other) => {
            Map::from_iter([(UNREADABLE.into(), other.as_str().map_or_else(|| other.to_string(), Into::into).into())])
        }
    };
    let control =
        CONTROLS.contains(&name).then(|| Control::deserialize(json!({ "name": name, "arguments": arguments })).ok());
    match control.flatten() {
        Some(Control::Ask { question }) if !question.trim().is_empty() => ActionKind::Ask { question },
        Some(Control::Delegate { expert, task }) => ActionKind::Delegate { expert, task },
        Some(Control::Skill { skill }) => ActionKind::Skill { name: skill },
        Some(Control::Remember { kind, value }) => ActionKind::Remember { kind, value },
        Some(Control::Handoff { agent, context, select, reason, note, sources }) => {
            let said: Vec<ItemId> = input
                .items
                .iter()
                .filter(|it| it.id.exchange().is_some() && matches!(it.content, Content::Text(_)))
                .map(|it| it.id)
                .collect();
            let select =
                select.into_iter().flatten().filter_map(|nth| said.get(nth.checked_sub(1)?).copied()).collect();
            ActionKind::Handoff(Arc::new(Handoff {
                to: agent,
                context,
                select,
                reason: reason.unwrap_or_default(),
                note,
                sources,
            }))
        }
        None | Some(Control::Ask { .. }) => {
            let tool = input.manifest.tools.keys().find(|tool| alias(tool) == name).cloned().unwrap_or(name.into());
            ActionKind::Call(Call { tool, arguments: Arc::new(arguments) })
        }
    }
}

fn depth(value: &Value) -> usize {
    match value {
        Value::Array(items) => 1 + items.iter().map(depth).max().unwrap_or(0),
        Value::Object(fields) => 1 + fields.values().map(depth).max().unwrap_or(0),
        _ => 0,
    }
}

/// Whether this is a control whose arguments could not be read.
pub(super) fn is_botched(kind: &ActionKind) -> bool {
    matches!(kind, ActionKind::Call(call) if CONTROLS.contains(&&*call.tool))
}
