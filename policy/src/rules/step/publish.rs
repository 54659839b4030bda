//! The Publication: the model's words, with only those citations that the journal bears out.

use std::{
    collections::BTreeSet,
    ops::ControlFlow::{Break, Continue},
    sync::Arc,
};

use super::{Stage, Step};
use crate::{
    ActionId, ActionKind, Case, Citation, Digest, Outcome, Publication, Reason, Row, RunState, Text,
    rules::draft::Draft,
};

pub(super) fn advance(draft: &mut Draft) -> Stage {
    let answer = draft.run().open_slots().find_map(|(id, slot)| match &slot.action.kind {
        ActionKind::Answer { text, cite } => Some((id, publication(draft.case(), id, text, cite))),
        _ => None,
    });
    let Some((action, publication)) = answer else { return Continue(()) };
    draft.push(Row::Publish { run: action.run, publication: Arc::new(publication) });
    draft.result(action, Outcome::Published);
    draft.end(RunState::Published, Reason::AlreadyFinished);
    Break(Step::Stop)
}

fn publication(case: &Case, answer: ActionId, text: &Text, cite: &[Text]) -> Publication {
    let (run, cite): (_, BTreeSet<&Text>) = (case.latest(), cite.iter().collect());
    let packed = run.package().into_iter().flat_map(|package| &package.attempts);
    let packed = packed.filter_map(|it| Some((it.action, case.run(it.action.run)?.slot(it.action)?, it.result)));
    let (mut citations, mut gaps) = (Vec::new(), BTreeSet::new());
    for (action, slot, is_held) in packed.chain(run.slots().map(|(id, slot)| (id, slot, true))) {
        let Some(call) = slot.action.call() else { continue };
        match (&slot.outcome, call.tool.parts()) {
            (Some(Outcome::Returned(output)), Some((source, _)))
                if is_held && output.is_evidence() && cite.contains(&action.reference()) =>
            {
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
        deleted: false,
    }
}
