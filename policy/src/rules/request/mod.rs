//! A user's ways to change a case.

mod confirm;
mod delete;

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

/// What a user may ask of a case.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Request {
    Submit(Submission),
    Respond {
        interaction: InteractionId,
        text: Text,
    },
    Decide {
        interaction: InteractionId,
        accept: bool,
    },
    Cancel {
        run: RunId,
    },
    /// These two name the case by any of its Runs.
    DeleteMessage {
        run: RunId,
    },
    DeletePublication {
        run: RunId,
    },
    /// What a submission that corrects this Run's message does first. By itself it can only void a confirmation.
    Correct {
        run: RunId,
        by: CaseId,
    },
}

/// What is to be done about a request.
#[derive(Clone, Debug, PartialEq)]
pub enum Decision {
    /// It has been done before: answer with the case as it is.
    Repeat,
    Reject(Reason),
    Ask(EligibilityQuery),
    /// Serve this request, about another case, and then decide again.
    First(Request),
    Commit(Change),
    /// The request came too late, and the case must learn why.
    CommitAndReject(Change, Reason),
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
        Request::Decide { interaction, accept } => {
            case.and_then(|it| confirm::decide(snapshot, it, *interaction, *accept))
        }
        Request::Cancel { .. } => case.and_then(cancel),
        Request::DeleteMessage { .. } => case.map(delete::message),
        Request::DeletePublication { .. } => case.and_then(delete::publication),
        Request::Correct { by, .. } => case.map(|case| confirm::correct(case, *by)),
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
    let Submission { client_id, text, target, restrictions, corrects, .. } = submission.clone();
    let case = Case::empty(CaseId::submitted(&caller.user, conversation.id, &client_id));
    let id = case.id.first_run();
    let origin = Origin::User { client_id, target, restrictions, corrects };
    let message = Message { id: id.message(), text, origin, deleted: None };
    if let Some(stored) = snapshot.case.as_ref().map(|case| &case.runs[0].record.message) {
        return if stored.has_text(&message.text) && stored.origin == message.origin {
            Ok(Decision::Repeat)
        } else {
            Err(Reason::IdReused)
        };
    }
    within_limit(snapshot, &message.text)?;
    within_limit(snapshot, &submission.client_id)?;
    // In this order a crash between the two commits can void a confirmation, but never leave one standing.
    if let Some(run) = corrects.filter(|_| !asked.prepared) {
        return Ok(Decision::First(Request::Correct { run, by: case.id }));
    }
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
        handover: None,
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
    let (action, slot) =
        case.asking(interaction).filter(|(_, slot)| slot.confirmation.is_none()).ok_or(Reason::NotFound)?;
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
