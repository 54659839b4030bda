//! A chat completion as a turn. Half a turn is none: nothing is done on output that was cut off.

use handsim_policy::{Action, ActionKind, ModelInput, Text};
use serde::Deserialize;
use serde_json::Value;

use super::controls;

const CITATION: &str = "[result-";

#[derive(Deserialize)]
pub(super) struct Completion {
    choices: Vec<Choice>,
}

#[derive(Deserialize)]
struct Choice {
    finish_reason: Option<String>,
    message: Message,
}

#[derive(Deserialize)]
struct Message {
    content: Option<String>,
    refusal: Option<String>,
    tool_calls: Option<Vec<ToolCall>>,
}

#[derive(Deserialize)]
struct ToolCall {
    id: Option<Text>,
    function: Function,
}

#[derive(Deserialize)]
struct Function {
    name: String,
    #[serde(default)]
    arguments: Value,
}

pub(super) fn read(completion: Completion, input: &ModelInput) -> Result<Vec<Action>, String> {
    let Choice { finish_reason, message } = completion.choices.into_iter().next().ok_or("it gave no choice")?;
    match finish_reason.as_deref() {
        Some("length") => return Err("its output was cut off at its limit of tokens".into()),
        Some("content_filter" | "error") => return Err("its output was cut off by a filter or an error".into()),
        _ => {}
    }
    // Words beside calls are thinking aloud, and not yet the answer.
    if let Some(calls) = message.tool_calls.filter(|calls| !calls.is_empty()) {
        let action = |ToolCall { id, function }| Action {
            call_id: id.unwrap_or_default(),
            kind: controls::action(&function.name, function.arguments, input),
        };
        return Ok(calls.into_iter().map(action).collect());
    }
    let mut answers = [message.content, message.refusal].into_iter().flatten().map(|text| answer(&text));
    let kind = answers.find(|it| matches!(it, ActionKind::Answer { text, .. } if !text.trim().is_empty()));
    Ok(vec![Action { call_id: Text::default(), kind: kind.ok_or("it said nothing")? }])
}

/// Takes the citations out of the text. The runtime keeps those that are real.
fn answer(mut rest: &str) -> ActionKind {
    let (mut text, mut cite) = (String::new(), Vec::new());
    while let Some(start) = rest.find(CITATION) {
        let (before, inside) = (&rest[..start], &rest[start + 1..]);
        let end = inside
            .find(|letter: char| !letter.is_ascii_alphanumeric() && !"-, ".contains(letter))
            .unwrap_or(inside.len());
        match inside[end..].strip_prefix(']') {
            Some(after) => {
                text += before.trim_end_matches(' ');
                cite.extend(inside[..end].split(',').map(|id| Text::from(id.trim())));
                rest = after;
            }
            None => {
                text += &rest[..start + 1 + end];
                rest = &inside[end..];
            }
        }
    }
    ActionKind::Answer { text: (text + rest).into(), cite }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn citations_leave_the_text_and_other_brackets_stay() {
        let said = answer("基金 [result-a-0-0] rose [result-a-0-1, result-b-1-0]. See [1] and [result-of: x] [result-");
        let cite = ["result-a-0-0", "result-a-0-1", "result-b-1-0"].map(Text::from).into();
        assert_eq!(said, ActionKind::Answer { text: "基金 rose. See [1] and [result-of: x] [result-".into(), cite });
    }
}
