//! Flaws in when an owner gives a Run up as failed, and in what it then says of the Run's actions.

use std::sync::Arc;

use handsim_policy::Snapshot;

use super::latest_mut;

/// Each claim raises both numbers, but a stored step resets only the attempts.
pub(super) fn count_epochs(snapshot: &mut Snapshot) {
    if let Some(run) = latest_mut(snapshot) {
        run.attempts = run.epoch;
    }
}

/// Nothing in a record that does not add up is believed, not even that a write may have left.
pub(super) fn disbelieve_intents(snapshot: &mut Snapshot) {
    let turns = latest_mut(snapshot).into_iter().flat_map(|run| &mut run.turns);
    turns.flat_map(|turn| &mut Arc::make_mut(turn).slots).for_each(|slot| slot.intent = None);
}
