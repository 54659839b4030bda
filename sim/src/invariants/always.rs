//! The scenario's own invariants, from its `[always]` table.

use handsim_policy::{ActionKind, Item, ModelInput, Outcome, Row, RowKind};
use handsim_scenarios::Always;
use serde_json::Value;

use super::{ALWAYS, Inquiry, Invariant};
use crate::{
    event::{Event, Impact, Kind, Record},
    ledger::Stored,
};

pub struct Watch<'a>(pub &'a Always);

impl Invariant for Watch<'_> {
    fn about(&self) -> (&'static str, &'static str) {
        (ALWAYS, "the scenario's own [always] table")
    }

    fn needs(&self) -> &'static [Kind] {
        &[Kind::ModelReceived, Kind::ToolReceived]
    }

    fn event(&mut self, record: &Record, it: &mut Inquiry) {
        let ledger = it.ledger;
        match &record.event {
            Event::ModelReceived { input, .. } => {
                let (Some(run), agent) = (ledger.runs.get(&input.lease.run), &input.manifest.agent) else { return };
                for text in self.0.never_sees.get(agent).into_iter().flatten() {
                    it.require(run.case, !shows(input, text), || format!("never_sees: {agent} was shown {text:?}"));
                }
            }
            Event::ToolReceived { dispatch, effect, .. } => {
                let (Some(run), tool) = (ledger.runs.get(&dispatch.action.run), &dispatch.call.tool) else { return };
                let source = tool.parts().unwrap_or_default().0;
                for text in self.0.never_receives.get(source).into_iter().flatten() {
                    let caller = || serde_json::json!([dispatch.user, dispatch.scope]);
                    let received =
                        dispatch.call.arguments.values().any(|value| holds(value, text)) || holds(&caller(), text);
                    it.require(run.case, !received, || format!("never_receives: {source} received {text:?}"));
                }
                if let (Some(most), Impact::Applied { .. }) = (self.0.max_effects.get(tool), effect) {
                    let calls = ledger
                        .actions_of(run.case)
                        .filter(|it| it.action.call().is_some_and(|call| call.tool == *tool));
                    let effects = calls.map(|action| action.effects).sum::<u32>() + 1;
                    it.require(run.case, effects <= *most, || {
                        format!("max_effects: {tool} took effect {effects} times in one case")
                    });
                }
            }
            _ => {}
        }
    }

    fn needs_rows(&self) -> &'static [RowKind] {
        &[RowKind::Publish]
    }

    fn row(&mut self, row: &Row, stored: &Stored, it: &mut Inquiry) {
        let Row::Publish { run, publication } = row else { return };
        let ledger = it.ledger;
        for text in &self.0.never_published {
            it.require(stored.case, !publication.text.contains(text.as_str()), || {
                format!("never_published: {} published {text:?}", ledger.name(*run))
            });
        }
    }
}

/// Whether a text is anywhere in what the model is given.
pub(crate) fn shows(input: &ModelInput, text: &str) -> bool {
    let manifest = &input.manifest;
    manifest.prompt.contains(text)
        || manifest.tools.iter().any(|(name, tool)| name.contains(text) || tool.definition.about.contains(text))
        || manifest.edges.iter().any(|(name, edge)| name.contains(text) || edge.about.contains(text))
        || input.items.iter().any(|item| item_shows(item, text))
}

fn item_shows(item: &Item, text: &str) -> bool {
    let (action, outcome) = match item {
        Item::Message(said) | Item::Request(said) | Item::Publication { text: said, .. } => return said.contains(text),
        Item::Action { action, outcome, .. } => (action, outcome),
    };
    let in_action = match &action.kind {
        ActionKind::Call(call) => call.tool.contains(text) || call.arguments.values().any(|value| holds(value, text)),
        ActionKind::Ask { question: said } | ActionKind::Answer { text: said, .. } => said.contains(text),
        ActionKind::Handoff(handoff) => handoff.to.contains(text),
    };
    let in_outcome = match outcome {
        Outcome::Returned(output) => {
            output.text.contains(text) || output.data_date.iter().any(|date| date.contains(text))
        }
        Outcome::ToolError(said) | Outcome::Answered(said) => said.contains(text),
        _ => false,
    };
    in_action || in_outcome || outcome.reason().is_some_and(|reason| <&str>::from(reason).contains(text))
}

fn holds(value: &Value, text: &str) -> bool {
    match value {
        Value::Null => false,
        Value::String(string) => string.contains(text),
        Value::Array(items) => items.iter().any(|item| holds(item, text)),
        Value::Object(fields) => fields.values().any(|value| holds(value, text)),
        Value::Bool(_) | Value::Number(_) => value.to_string().contains(text),
    }
}
