//! The scenario's own invariants, from its `[always]` table.

use handsim_policy::{ModelInput, Row, RowKind, Texts};
use handsim_scenarios::Always;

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
                let (Some(run), agent) = (ledger.runs.get(&input.lease.run), input.speaker()) else { return };
                for text in self.0.never_sees.get(agent).into_iter().flatten() {
                    it.require(run.case, !shows(input, text), || format!("never_sees: {agent} was shown {text:?}"));
                }
            }
            Event::ToolReceived { dispatch, effect, .. } => {
                let (Some(run), tool) = (ledger.runs.get(&dispatch.action.run), &dispatch.call.tool) else { return };
                let source = tool.parts().unwrap_or_default().0;
                for text in self.0.never_receives.get(source).into_iter().flatten() {
                    let received = holds(&dispatch.call.arguments, text)
                        || dispatch.user.as_ref().is_some_and(|user| user.contains(text.as_str()))
                        || dispatch.scope.as_ref().is_some_and(|scope| holds(&**scope, text));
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
    let mut edges = input.controls().into_iter().flat_map(|manifest| &manifest.edges);
    input.prompts().any(|prompt| prompt.contains(text))
        || input.tools().any(|(name, tool)| name.contains(text) || tool.definition.about.contains(text))
        || edges.any(|(name, edge)| name.contains(text) || edge.about.contains(text))
        || input.items.iter().any(|item| holds(&item.content, text))
}

fn holds(texts: &impl Texts, watched: &str) -> bool {
    let mut found = false;
    texts.each_text(&mut |text| found = found || text.contains(watched));
    found
}
