//! The next step of a Run. Everything that can be decided without I/O goes into one commit.

mod calls;
mod expert;
mod handoff;
mod local;
mod publish;
mod work;

use std::ops::ControlFlow::{self, Break, Continue};

pub use work::Work;

use super::draft::Draft;
use crate::{ActionId, ActionKind, Change, EligibilityQuery, Lease, Lookup, Outcome, Period, Reason, Row, Snapshot};

/// Tries of a `read` or an `idempotent` write, by one owner.
pub const TOOL_TRIES: u32 = 3;
/// Tries of one model turn, by one owner.
pub const MODEL_TRIES: u32 = 5;
/// Actions past this many in one turn are denied.
pub const ACTIONS_PER_TURN: u32 = 128;

/// What the owner of a Run is to do next.
#[derive(Clone, Debug, PartialEq)]
pub enum Step {
    Commit(Change),
    /// Ask the model for the next turn.
    Think,
    /// Give these calls to the Host.
    Call(Vec<ActionId>),
    Ask(EligibilityQuery),
    /// Read what a handoff is to share.
    Look(Lookup),
    /// Let time pass, then read the store again.
    Rest(Period),
    /// Calls are in flight.
    Wait,
    /// The Run has ended, parked or been taken over.
    Stop,
}

/// A stage either names the step to take, or lets the next stage go on.
type Stage = ControlFlow<Step>;

pub(super) fn next(snapshot: &Snapshot, lease: Lease, work: &Work) -> Step {
    let Some(case) = snapshot.case.as_deref().filter(|case| case.latest().is_held_by(lease)) else { return Step::Stop };
    let mut draft = Draft::new(case, Some(lease));
    let step = advance(snapshot, &mut draft, work).break_value().unwrap_or(Step::Think);
    match (draft.is_empty(), step, work.rest) {
        (false, ..) => Step::Commit(draft.finish()),
        (true, Step::Think | Step::Call(_), Some(period)) => Step::Rest(period),
        (true, step, _) => step,
    }
}

fn advance(snapshot: &Snapshot, draft: &mut Draft, work: &Work) -> Stage {
    if work.unverifiable {
        return fail(draft, Reason::Unverifiable);
    }
    if draft.run().attempts > snapshot.deployment.config().limits.attempts {
        return fail(draft, Reason::Poisoned);
    }
    seal(draft, work);
    local::advance(draft);
    calls::advance(snapshot, draft, work)?;
    if draft.run().expert_has_work() {
        park(draft)?;
        expert::report(draft);
    }
    if !expert::is_due(snapshot, draft) {
        park(draft)?;
        handoff::advance(snapshot, draft, work)?;
        publish::advance(draft)?;
    }
    let run = draft.run();
    if run.turns.len() >= run.grant().manifest.budget.turns as usize {
        return fail(draft, Reason::Budget);
    }
    if work.model_failures >= MODEL_TRIES {
        return fail(draft, Reason::Unavailable);
    }
    Continue(())
}

fn seal(draft: &mut Draft, work: &Work) {
    let (run, turn) = (draft.run().record.id, draft.run().turns.len() as u32);
    let Some(proposal) = work.unsealed.as_ref().filter(|proposal| proposal.turn == turn) else { return };
    draft.push(Row::Seal { run, proposal: proposal.clone() });
    for position in ACTIONS_PER_TURN..proposal.actions.len() as u32 {
        draft.result(ActionId { run, turn, position }, Outcome::Denied(Reason::Budget));
    }
}

fn park(draft: &mut Draft) -> Stage {
    let question = draft.run().open_slots().find(|(_, slot)| matches!(slot.action.kind, ActionKind::Ask { .. }));
    let Some((action, _)) = question else { return Continue(()) };
    draft.park(action, None);
    Break(Step::Stop)
}

fn fail(draft: &mut Draft, reason: Reason) -> Stage {
    draft.fail(reason);
    Break(Step::Stop)
}
