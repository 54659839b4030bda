//! The tool calls of a sealed turn. Reads go out together; writes go one at a time, in order,
//! so that each knows what became of the one before.

use std::ops::ControlFlow::{Break, Continue};

use super::{Stage, Step, TOOL_TRIES, Work, work::Progress};
use crate::{
    ActionId, Call, Case, Outcome, Row, Run, Snapshot, WriteKey,
    config::Effect,
    rules::{authorize, draft::Draft, writes},
};

enum Move {
    Finish(Outcome),
    Intend(WriteKey),
    Send,
    Wait,
}

pub(super) fn advance(snapshot: &Snapshot, draft: &mut Draft, work: &Work) -> Stage {
    let calls = draft.run().open_slots().filter_map(|(id, slot)| Some((id, slot.action.call()?.clone())));
    let calls: Vec<(ActionId, Call)> = calls.collect();
    let others_in_flight = work.calls.values().any(|progress| progress.in_flight);
    let untouched = Progress::default();
    let (mut ready, mut waiting, mut write_open) = (Vec::new(), false, false);
    for (action, call) in calls {
        let is_write = effect(draft.run(), &call).is_some_and(|effect| effect != Effect::Read);
        let progress = work.calls.get(&action).unwrap_or(&untouched);
        let next = match &progress.outcome {
            // A read can be made again, so its result may wait to share a commit.
            Some(_) if others_in_flight && !is_write => Move::Wait,
            Some(outcome) => Move::Finish(outcome.clone()),
            None if progress.in_flight || (is_write && write_open) => Move::Wait,
            None => plan(snapshot, draft.case(), action, &call, progress),
        };
        write_open |= is_write && !matches!(next, Move::Finish(_));
        waiting |= !matches!(next, Move::Finish(_));
        match next {
            Move::Finish(outcome) => draft.result(action, outcome),
            Move::Intend(key) => draft.push(Row::Intent { action, key }),
            Move::Send => ready.push(action),
            Move::Wait => {}
        }
    }
    match (ready.is_empty(), waiting) {
        (false, _) => Break(Step::Call(ready)),
        (true, true) => Break(Step::Wait),
        (true, false) => Continue(()),
    }
}

fn plan(snapshot: &Snapshot, case: &Case, action: ActionId, call: &Call, progress: &Progress) -> Move {
    let intended = case.latest().slot(action).is_some_and(|slot| slot.intent.is_some());
    let maybe_written = intended && (progress.tries > 0 || !progress.intended_here);
    let effect = match authorize::check(&snapshot.deployment, case, action, call) {
        Ok(tool) => tool.definition.effect,
        Err(_) if maybe_written => return Move::Finish(Outcome::Unknown),
        Err(reason) => return Move::Finish(Outcome::Denied(reason)),
    };
    match effect {
        Effect::Read if progress.tries >= TOOL_TRIES => Move::Finish(Outcome::Unavailable),
        Effect::Read => Move::Send,
        _ if !intended => intend(case, action, call, effect),
        Effect::Idempotent if progress.tries >= TOOL_TRIES => Move::Finish(Outcome::Unknown),
        Effect::Once if maybe_written => Move::Finish(Outcome::Unknown),
        Effect::Idempotent | Effect::Once => Move::Send,
    }
}

fn intend(case: &Case, action: ActionId, call: &Call, effect_now: Effect) -> Move {
    let Some((earlier, key)) = writes::unresolved(case, action, call) else { return Move::Intend(action.write_key()) };
    // The earlier try may have been made by another hop, under another definition of the tool.
    let effect_then = case.run(earlier.run).and_then(|run| effect(run, call));
    if effect_now == Effect::Idempotent && effect_then == Some(Effect::Idempotent) {
        Move::Intend(key)
    } else {
        Move::Finish(Outcome::Unknown)
    }
}

fn effect(run: &Run, call: &Call) -> Option<Effect> {
    Some(run.record.grant.as_ref()?.manifest.tools.get(&call.tool)?.definition.effect)
}
