//! A user's delete. It erases every stored copy of the text, and leaves a tombstone.

use std::sync::Arc;

use super::Decision;
use crate::{Action, ActionKind, Case, Outcome, Publication, Reason, Row, RunState, Text, rules::draft::Draft};

/// The request, in every Conversation that its case reached.
pub(super) fn message(case: &Case) -> Decision {
    let original = &case.runs[0].record.message;
    if original.deleted.is_some() {
        return Decision::Repeat;
    }
    let mut draft = Draft::new(case, None);
    case.runs.iter().for_each(|run| draft.push(Row::Erase { run: run.record.id, digest: original.digest() }));
    if !case.latest().state.has_ended() {
        draft.end(RunState::Cancelled, Reason::Cancelled);
    }
    Decision::Commit(draft.finish())
}

/// The case's Publication, and the sealed answer that it was made from.
pub(super) fn publication(case: &Case) -> Result<Decision, Reason> {
    let run = case.latest();
    let answer = run.slots().rfind(|(_, slot)| slot.outcome == Some(Outcome::Published));
    let ((action, slot), publication) = answer.zip(run.publication.as_deref()).ok_or(Reason::NotFound)?;
    if publication.deleted {
        return Ok(Decision::Repeat);
    }
    let kind = ActionKind::Answer { text: Text::default(), cite: Vec::new() };
    let tombstone = Arc::new(Publication { text: Text::default(), deleted: true, ..publication.clone() });
    let mut draft = Draft::new(case, None);
    draft.push(Row::Retract { action, blank: Action { call_id: slot.action.call_id.clone(), kind }.into(), tombstone });
    Ok(Decision::Commit(draft.finish()))
}
