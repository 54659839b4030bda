//! When two actions are the same write.

use crate::{ActionId, Call, Case, Outcome, WriteKey};

/// The earlier write that `call` repeats: the same tool and arguments, with an outcome that is still unknown.
pub(super) fn unresolved(case: &Case, before: ActionId, call: &Call) -> Option<(ActionId, WriteKey)> {
    let earlier = case.calls().take_while(|(id, ..)| *id != before).filter(|(.., other)| other.is_same(call));
    earlier.fold(None, |unresolved, (id, slot, _)| match (slot.intent, &slot.outcome) {
        (Some(key), Some(Outcome::Unknown)) => Some((id, key)),
        (Some(_), Some(Outcome::Returned(_) | Outcome::ToolError(_))) => None,
        _ => unresolved,
    })
}

/// How much of its `max_per_case` a tool has used before this action. A repeated write counts once.
pub(super) fn uses(case: &Case, before: ActionId, call: &Call) -> usize {
    let earlier = case.calls().take_while(|(id, ..)| *id != before).filter(|(.., other)| other.tool == call.tool);
    earlier
        .filter(|(id, slot, _)| match (slot.intent, &slot.outcome) {
            (Some(key), _) => key == id.write_key(),
            (None, outcome) => !matches!(outcome, Some(Outcome::Denied(_) | Outcome::Unknown)),
        })
        .count()
}
