//! Every text in what a model is shown or says, and the estimate of its size in tokens.

use serde_json::Value;

use crate::{Action, ActionKind, Arguments, Content, ModelInput, Outcome, Reason, Scope, ToolOutput};

/// The model is anyone's, so the estimate is cautious: English takes about four bytes a token, and Chinese three.
pub const BYTES_PER_TOKEN: u64 = 3;
/// For the role and the framing of each item, prompt and tool.
pub const TOKENS_PER_ITEM: u64 = 8;

/// Anything that holds texts.
pub trait Texts {
    /// Gives each of them to `visit`.
    fn each_text(&self, visit: &mut dyn FnMut(&str));

    /// The estimate for all of them together.
    fn tokens(&self) -> u64 {
        let mut bytes = 0;
        self.each_text(&mut |text| bytes += text.len());
        tokens(bytes)
    }
}

/// Of one item with this many bytes of text.
pub fn tokens(bytes: usize) -> u64 {
    TOKENS_PER_ITEM + (bytes as u64).div_ceil(BYTES_PER_TOKEN)
}

impl ModelInput {
    /// Of all but the items: the prompts, and what is on offer.
    pub fn offer_tokens(&self) -> u64 {
        self.prompts().map(|prompt| tokens(prompt.len())).sum::<u64>()
            + self.tools().map(|(_, tool)| tool.tokens).sum::<u64>()
            + self.controls().map_or(0, |manifest| manifest.control_tokens)
    }
}

impl Texts for Content {
    fn each_text(&self, visit: &mut dyn FnMut(&str)) {
        match self {
            Self::Text(text) => visit(text),
            Self::Memory { kind, value } => [kind, value].into_iter().for_each(|text| visit(text)),
            Self::Package { from, reason, scope, .. } => {
                visit(from);
                visit(reason.into());
                scope.iter().for_each(|scope| scope.each_text(visit));
            }
            Self::Attempt { tool, arguments, failed, result } => {
                visit(tool);
                arguments.iter().for_each(|arguments| arguments.each_text(visit));
                match (result, failed) {
                    (Some(result), _) => result.each_text(visit),
                    (None, failed) => failed.iter().for_each(|reason| visit(reason.into())),
                }
            }
            Self::Stub { what, failed } => [what.as_str()].into_iter().chain(failed.map(Into::into)).for_each(visit),
            Self::Action(done) => {
                done.0.each_text(visit);
                done.1.each_text(visit);
            }
        }
    }
}

impl Texts for Action {
    fn each_text(&self, visit: &mut dyn FnMut(&str)) {
        visit(&self.call_id);
        match &self.kind {
            ActionKind::Call(call) => {
                visit(&call.tool);
                call.arguments.each_text(visit);
            }
            ActionKind::Ask { question: text } | ActionKind::Answer { text, .. } | ActionKind::Skill { name: text } => {
                visit(text)
            }
            ActionKind::Handoff(handoff) => {
                visit(&handoff.to);
                handoff.note.iter().for_each(|note| visit(note));
                handoff.sources.iter().flatten().for_each(|source| visit(source));
            }
            ActionKind::Delegate { expert, task } => [&**expert, task].into_iter().for_each(visit),
            ActionKind::Remember { kind, value } => [kind, value].into_iter().for_each(|text| visit(text)),
        }
    }
}

impl Texts for Outcome {
    fn each_text(&self, visit: &mut dyn FnMut(&str)) {
        match self {
            Self::Returned(output) => output.each_text(visit),
            Self::ToolError(text) | Self::Answered(text) => visit(text),
            Self::Reported { text, cite, .. } => [text].into_iter().chain(cite).for_each(|text| visit(text)),
            Self::Unavailable | Self::Unknown | Self::Denied(_) | Self::HandedOff(_) | Self::Published | Self::Done => {
            }
        }
        self.reason().into_iter().for_each(|reason| visit(reason.into()));
    }
}

impl Texts for ToolOutput {
    fn each_text(&self, visit: &mut dyn FnMut(&str)) {
        [&self.text].into_iter().chain(&self.data_date).for_each(|text| visit(text));
        self.documents.iter().flat_map(|it| [&it.id, &it.text]).for_each(|text| visit(text));
        self.access_denied.then(|| visit(Reason::ACCESS_DENIED));
    }
}

impl Texts for Scope {
    fn each_text(&self, visit: &mut dyn FnMut(&str)) {
        self.tenant.iter().chain(&self.region).chain(&self.compartments).for_each(|text| visit(text));
    }
}

impl Texts for Arguments {
    fn each_text(&self, visit: &mut dyn FnMut(&str)) {
        self.iter().for_each(|(name, value)| field(name, value, visit));
    }
}

fn field(name: &str, value: &Value, visit: &mut dyn FnMut(&str)) {
    visit(name);
    match value {
        Value::Null => {}
        Value::String(text) => visit(text),
        Value::Array(items) => items.iter().for_each(|item| field("", item, visit)),
        Value::Object(fields) => fields.iter().for_each(|(name, value)| field(name, value, visit)),
        Value::Bool(_) | Value::Number(_) => visit(&value.to_string()),
    }
}
