//! The scenario's own invariants, from its `[always]` table.

use handsim_policy::{AgentName, Call, CaseId, ModelInput, Row, RowKind, Scope, Text, Texts, ToolName, UserName};
use handsim_scenarios::Always;

use super::{ALWAYS, Inquiry, Invariant};
use crate::{
    event::{Event, Impact, Kind, Record},
    ledger::Stored,
    outside::{Heard, Hearing, Sight},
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
                let Some(run) = ledger.runs.get(&input.lease.run) else { return };
                give(self.sees(input.speaker(), |text| shows(input, text)), run.case, it);
            }
            Event::ToolReceived { dispatch, effect, .. } => {
                let (Some(run), tool) = (ledger.runs.get(&dispatch.action.run), &dispatch.call.tool) else { return };
                give(self.receives(&dispatch.call, dispatch.user.as_ref(), dispatch.scope.as_deref()), run.case, it);
                let effects = || {
                    let calls = ledger
                        .actions_of(run.case)
                        .filter(|it| it.action.call().is_some_and(|call| call.tool == *tool));
                    calls.map(|action| action.effects).sum::<u32>() + 1
                };
                if matches!(effect, Impact::Applied { .. }) {
                    give(self.takes_effect(tool, effects), run.case, it);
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
        give(self.publishes(&publication.text, || it.ledger.name(*run)), stored.case, it);
    }
}

/// `None` when nothing is watched here, and else the complaint, if there is one.
type Verdict = Option<Option<String>>;

impl Watch<'_> {
    fn sees(&self, agent: &AgentName, shown: impl Fn(&str) -> bool) -> Verdict {
        Some(watch(self.0.never_sees.get(agent)?, shown)?.map(|text| format!("never_sees: {agent} was shown {text:?}")))
    }

    fn receives(&self, call: &Call, user: Option<&UserName>, scope: Option<&Scope>) -> Verdict {
        let source = call.tool.parts().unwrap_or_default().0;
        let received = watch(self.0.never_receives.get(source)?, |text| {
            holds(&call.arguments, text)
                || user.is_some_and(|user| user.contains(text))
                || scope.is_some_and(|scope| holds(scope, text))
        });
        Some(received?.map(|text| format!("never_receives: {source} received {text:?}")))
    }

    fn takes_effect(&self, tool: &ToolName, effects: impl FnOnce() -> u32) -> Verdict {
        let (most, effects) = (*self.0.max_effects.get(tool)?, effects());
        Some((effects > most).then(|| format!("max_effects: {tool} took effect {effects} times in one case")))
    }

    fn publishes(&self, published: &str, run: impl FnOnce() -> String) -> Verdict {
        let found = watch(&self.0.never_published, |text| published.contains(text))?;
        Some(found.map(|text| format!("never_published: {} published {text:?}", run())))
    }
}

fn watch(watched: &[Text], is_there: impl Fn(&str) -> bool) -> Option<Option<&Text>> {
    (!watched.is_empty()).then(|| watched.iter().find(|text| is_there(text)))
}

fn give(verdict: Verdict, case: CaseId, it: &mut Inquiry) {
    verdict.into_iter().for_each(|complaint| it.require(case, complaint.is_none(), || complaint.unwrap_or_default()));
}

pub fn from_outside(it: &mut Hearing) {
    let watch = Watch(it.always);
    let verdicts = match it.sight {
        Sight::Thought(thought) => {
            [watch.sees(&thought.place.speaker, |text| thought.shown.iter().any(|(_, it)| it.contains(text))), None]
        }
        Sight::Supplied(now) => {
            let effects =
                || 1 + it.supplied().filter(|it| it.took_effect() && it.call.tool == now.call.tool).count() as u32;
            let counted = now.took_effect().then(|| watch.takes_effect(&now.call.tool, effects));
            [watch.receives(&now.call, now.user.as_ref(), now.scope.as_ref()), counted.flatten()]
        }
        Sight::Told(_, Heard::Run(run)) => {
            [run.publication.as_ref().and_then(|it| watch.publishes(&it.content, || "a Run".into())), None]
        }
        _ => return,
    };
    for complaint in verdicts.into_iter().flatten() {
        it.require(complaint.is_none(), || complaint.unwrap_or_default());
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
