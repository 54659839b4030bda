//! The Publication: the model's words, with only those citations that the journal bears out.

use std::{
    collections::BTreeSet,
    ops::ControlFlow::{Break, Continue},
    sync::Arc,
};

use super::{Stage, Step};
use crate::{
    ActionId, ActionKind, Citation, Digest, Outcome, Publication, Reason, Row, Run, RunState, Text, rules::draft::Draft,
};

pub(super) fn advance(draft: &mut Draft) -> Stage {
    let run = draft.run();
    let answer = run.open_slots().find_map(|(id, slot)| match &slot.action.kind {
        ActionKind::Answer { text, cite } => Some((id, publication(run, id, text, cite))),
        _ => None,
    });
    let Some((action, publication)) = answer else { return Continue(()) };
    draft.push(Row::Publish { run: action.run, publication: Arc::new(publication) });
    draft.result(action, Outcome::Published);
    draft.end(RunState::Published, Reason::AlreadyFinished);
    Break(Step::Stop)
}

fn publication(run: &Run, answer: ActionId, text: &Text, cite: &[Text]) -> Publication {
    let cite: BTreeSet<&Text> = cite.iter().collect();
    let (mut citations, mut gaps) = (Vec::new(), BTreeSet::new());
    for (action, slot) in run.slots() {
        let Some(call) = slot.action.call() else { continue };
        match (&slot.outcome, call.tool.parts()) {
            (Some(Outcome::Returned(output)), Some((source, _))) if cite.contains(&action.reference()) => {
                let data_date = output.data_date.clone();
                citations.push(Citation { action, source: source.into(), data_date, opens: output.opens });
            }
            (Some(Outcome::Unavailable), _) => drop(gaps.insert(call.tool.clone())),
            _ => {}
        }
    }
    Publication {
        text: text.clone(),
        revision: 1,
        digest: Digest::of(text.as_bytes()),
        citations,
        gaps: gaps.into_iter().collect(),
        provenance: run.turns[answer.turn as usize].provenance.clone(),
    }
}
