//! Experts. Their turns stand in the parent's journal, so they spend its budget and resume as it does.

use crate::{ActionKind, Outcome, Reason, Snapshot, rules::draft::Draft};

/// An expert's answer is the result of its delegation, and no Publication.
pub(super) fn report(draft: &mut Draft) {
    let answers = draft.run().open_slots().filter_map(|(id, slot)| match &slot.action.kind {
        ActionKind::Answer { text, cite } => {
            Some((id, Outcome::Reported { text: text.clone(), cite: cite.clone(), turn: id.turn }))
        }
        _ => None,
    });
    let answers: Vec<_> = answers.collect();
    let (Some(((first, report), others)), Some(delegation)) = (answers.split_first(), draft.run().delegation()) else {
        return;
    };
    draft.result(*first, Outcome::Done);
    others.iter().for_each(|(other, _)| draft.result(*other, Outcome::Denied(Reason::AlreadyFinished)));
    draft.result(delegation, report.clone());
}

/// Whether an expert is to speak next. One whose task the Run may no longer read has nothing to work on.
pub(super) fn is_due(snapshot: &Snapshot, draft: &mut Draft) -> bool {
    while let Some(delegation) = draft.run().delegation() {
        let run = draft.run();
        if run.grant().may_read(&snapshot.deployment, &run.turns[delegation.turn as usize].provenance) {
            return true;
        }
        draft.result(delegation, Outcome::Denied(Reason::NotAReader));
    }
    false
}
