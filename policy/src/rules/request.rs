//! A user's three ways to change a case: submit, respond and cancel.

use std::sync::Arc;

use serde::Serialize;

use super::{
    admit::{Admission, Asked, admit},
    draft::Draft,
};
use crate::{
    Caller, Case, CaseId, Change, Conversation, EligibilityQuery, InteractionId, Message, Origin, Outcome, OwnerId,
    Reason, RunId, RunRecord, RunState, Snapshot, Submission, Text, UserName,
};

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Request {
    Submit(Submission),
    Respond { interaction: InteractionId, text: Text },
    Cancel { run: RunId },
}

#[derive(Clone, Debug, PartialEq)]
pub enum Decision {
    /// It has been done before: answer with the case as it is.
    Repeat,
    Reject(Reason),
    Ask(EligibilityQuery),
    Commit(Change),
}

impl Snapshot {
    /// The Conversation that was read. Another user's looks exactly like none.
    pub fn conversation_of(&self, user: &UserName) -> Result<&Conversation, Reason> {
        self.conversation.as_ref().filter(|conversation| conversation.user == *user).ok_or(Reason::NotFound)
    }

    /// The case that was read. Another user's looks exactly like none.
    pub fn case_of(&self, user: &UserName) -> Result<&Case, Reason> {
        self.conversation_of(user).and(self.case.as_deref().ok_or(Reason::NotFound))
    }
}

pub(super) fn decide(
    snapshot: &Snapshot,
    caller: &Caller,
    request: &Request,
    asked: &Asked,
    owner: OwnerId,
) -> Decision {
    let case = snapshot.case_of(&caller.user);
    let decision = match request {
        Request::Submit(submission) => submit(snapshot, caller, submission, asked, owner),
        Request::Respond { interaction, text } => case.and_then(|case| respond(snapshot, case, *interaction, text)),
        Request::Cancel { .. } => case.and_then(cancel),
    };
    decision.unwrap_or_else(Decision::Reject)
}

fn submit(
    snapshot: &Snapshot,
    caller: &Caller,
    submission: &Submission,
    asked: &Asked,
    owner: OwnerId,
) -> Result<Decision, Reason> {
    let conversation = snapshot.conversation_of(&caller.user)?;
    let Submission { client_id, text, target, restrictions, .. } = submission.clone();
    let case = Case::empty(CaseId::submitted(&caller.user, conversation.id, &client_id));
    let id = case.id.first_run();
    let message = Message { id: id.message(), text, origin: Origin::User { client_id, target, restrictions } };
    if let Some(stored) = &snapshot.case {
        return if *stored.runs[0].record.message == message { Ok(Decision::Repeat) } else { Err(Reason::IdReused) };
    }
    within_limit(snapshot, &message.text)?;
    within_limit(snapshot, &submission.client_id)?;
    let grant = match admit(snapshot, case.id, caller, &conversation.agent, restrictions, asked) {
        Admission::Ask(query) => return Ok(Decision::Ask(query)),
        Admission::Granted(grant) => Ok(grant),
        Admission::Refused(reason) => Err(reason),
    };
    let refusal = grant.as_ref().err().copied();
    let record = RunRecord {
        id,
        conversation: conversation.clone(),
        message: Arc::new(message),
        source: None,
        grant: grant.ok(),
    };
    let mut draft = Draft::new(&case, None);
    draft.add_run(snapshot, record, owner);
    if let Some(reason) = refusal {
        draft.set_state(RunState::Refused(reason));
    }
    Ok(Decision::Commit(draft.finish()))
}

/// The answer leaves the Run unowned, so any process may take it up.
fn respond(snapshot: &Snapshot, case: &Case, interaction: InteractionId, text: &Text) -> Result<Decision, Reason> {
    let mut slots = case.runs.iter().flat_map(|run| run.slots());
    let (action, slot) = slots.find(|(_, slot)| slot.interaction == Some(interaction)).ok_or(Reason::NotFound)?;
    match &slot.outcome {
        Some(Outcome::Answered(first)) if first == text => Ok(Decision::Repeat),
        Some(Outcome::Denied(reason)) => Err(*reason),
        Some(_) => Err(Reason::AlreadyAnswered),
        None => {
            within_limit(snapshot, text)?;
            let mut draft = Draft::new(case, None);
            draft.result(action, Outcome::Answered(text.clone()));
            draft.set_state(RunState::Running);
            Ok(Decision::Commit(draft.finish()))
        }
    }
}

/// Whichever Run was named, it is the latest that stops.
fn cancel(case: &Case) -> Result<Decision, Reason> {
    match case.latest().state {
        RunState::Cancelled => Ok(Decision::Repeat),
        state if state.has_ended() => Err(Reason::AlreadyFinished),
        _ => {
            let mut draft = Draft::new(case, None);
            draft.end(RunState::Cancelled, Reason::Cancelled);
            Ok(Decision::Commit(draft.finish()))
        }
    }
}

fn within_limit(snapshot: &Snapshot, text: &str) -> Result<(), Reason> {
    if text.len() <= snapshot.deployment.config().limits.message_bytes as usize {
        Ok(())
    } else {
        Err(Reason::TooLarge)
    }
}
