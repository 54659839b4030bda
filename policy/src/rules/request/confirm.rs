//! A user's decision on a confirmation, and the correction that voids one.

use super::Decision;
use crate::{
    Case, CaseId, Confirmation, Consent, Deployment, InteractionId, Outcome, Reason, Row, RunState, Snapshot, Time,
    Window, rules::draft::Draft,
};

pub(super) fn decide(
    snapshot: &Snapshot,
    case: &Case,
    interaction: InteractionId,
    accept: bool,
) -> Result<Decision, Reason> {
    let (action, slot) = case.asking(interaction).ok_or(Reason::NotFound)?;
    let confirmation = slot.confirmation.as_ref().ok_or(Reason::NotFound)?;
    match (slot.consent, &slot.outcome) {
        (Some(first), _) if first.accept == accept => return Ok(Decision::Repeat),
        (None, Some(Outcome::Denied(reason))) => return Err(*reason),
        (Some(_), _) | (_, Some(_)) => return Err(Reason::AlreadyAnswered),
        (None, None) if confirmation.expires <= snapshot.now => return Err(Reason::ConfirmationExpired),
        (None, None) => {}
    }
    let mut draft = Draft::new(case, None);
    draft.guards().revision = Some(snapshot.revision);
    draft.guards().window = Some(Window { from: Time(0), until: confirmation.expires });
    if let Err(reason) = confirmation.still_binds(&snapshot.deployment, case) {
        draft.result(action, Outcome::Denied(reason));
        draft.set_state(RunState::Running);
        return Ok(Decision::CommitAndReject(draft.finish(), reason));
    }
    draft.push(Row::Consent { action, consent: Consent { accept, received: snapshot.now } });
    if !accept {
        draft.result(action, Outcome::Denied(Reason::Declined));
    }
    draft.set_state(RunState::Running);
    Ok(Decision::Commit(draft.finish()))
}

/// A Run that waits on a confirmation goes on at once. One that has its decision finds out before it hands off.
pub(super) fn correct(case: &Case, by: CaseId) -> Decision {
    let run = case.latest();
    if run.state.has_ended() || case.corrections.contains(&by) {
        return Decision::Repeat;
    }
    let mut draft = Draft::new(case, None);
    draft.push(Row::Correct { by });
    if let Some((action, _)) = run.waiting().filter(|(_, slot)| slot.confirmation.is_some()) {
        draft.result(action, Outcome::Denied(Reason::Superseded));
        draft.set_state(RunState::Running);
    }
    Decision::Commit(draft.finish())
}

impl Confirmation {
    pub(in crate::rules) fn still_binds(&self, present: &Deployment, case: &Case) -> Result<(), Reason> {
        let terms = present.terms(&case.latest().record.conversation.agent, &self.to);
        let binds = case.corrections.len() == self.corrections as usize && terms.as_ref() == Some(&self.configuration);
        if binds { Ok(()) } else { Err(Reason::Superseded) }
    }
}
