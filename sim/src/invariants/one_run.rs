//! Every acknowledged message has exactly one Run, and none is lost.

use handsim_policy::{Origin, Request, Row, RowKind, RunRecord, Submission, UserName};

use super::{Inquiry, Invariant};
use crate::{
    event::{ClientRequest, Event, Kind, Record, Served},
    ledger::Stored,
    outside::{Heard, Hearing, Plea, Sight},
    tell::quote,
};

pub struct OneRun;

impl Invariant for OneRun {
    fn about(&self) -> (&'static str, &'static str) {
        ("one-run", "every acknowledged message has exactly one Run, and none is lost")
    }

    fn needs_rows(&self) -> &'static [RowKind] {
        &[RowKind::Run]
    }

    fn row(&mut self, row: &Row, stored: &Stored, it: &mut Inquiry) {
        let ledger = it.ledger;
        let Row::Run(record) = row else { return };
        let Origin::User { client_id, .. } = &record.message.origin else { return };
        let key = (record.conversation.id, client_id.clone());
        let mut sent = ledger.submissions.get(&key).into_iter().flatten();
        it.require(
            stored.case,
            sent.any(|(caller, submission, _)| is_run_of(record, &caller.user, submission)),
            || format!("a Run was stored for message {client_id:?}, which its user never sent in that form"),
        );
        let first = ledger.messages.get(&key);
        it.require(stored.case, first.is_none(), || format!("message {client_id:?} got a second Run"));
    }

    fn needs(&self) -> &'static [Kind] {
        &[Kind::Audited, Kind::Replied]
    }

    fn event(&mut self, record: &Record, it: &mut Inquiry) {
        let ledger = it.ledger;
        match &record.event {
            Event::Replied { visit, reply: Ok(Served::Status(status)) } => {
                let ClientRequest::Change(Request::Submit(submission)) = &visit.request else { return };
                let (user, id) = (&visit.caller.user, &submission.client_id);
                let run = status.runs.first().and_then(|run| ledger.runs.get(&run.id));
                it.require(status.case, run.is_some_and(|run| is_run_of(&run.record, user, submission)), || {
                    format!("{user}'s message {id:?} was acknowledged, but the store holds no Run for it")
                });
            }
            Event::Audited { id, case } => {
                let held = case.iter().flat_map(|case| &case.runs).map(|run| run.record.id);
                it.require(*id, held.eq(ledger.runs_of(*id).map(|run| run.id())), || {
                    format!("the store has lost or gained a Run in the case of {}", ledger.name(id.first_run()))
                });
            }
            _ => {}
        }
    }
}

pub fn is_run_of(record: &RunRecord, user: &UserName, sent: &Submission) -> bool {
    let Origin::User { client_id, target, restrictions, corrects } = &record.message.origin else { return false };
    (&record.conversation.user, record.conversation.id, &record.message.text) == (user, sent.conversation, &sent.text)
        && (client_id, target, restrictions, corrects)
            == (&sent.client_id, &sent.target, &sent.restrictions, &sent.corrects)
}

/// A message is acknowledged with one Run, and a Run that its user was told of is found ever after.
pub fn from_outside(it: &mut Hearing) {
    match it.sight {
        Sight::Told(Plea::Submit(sent), Heard::Run(run)) => {
            let is_another = |earlier: &Sight| matches!(earlier, Sight::Told(Plea::Submit(_), Heard::Run(first)) if first.id != run.id);
            it.require(!it.earlier().any(is_another), || format!("the message {} got a second Run", quote(sent)));
        }
        Sight::Told(Plea::Status(_), heard @ (Heard::Run(_) | Heard::Refused(404, _))) => {
            it.require(matches!(heard, Heard::Run(_)), || "a Run that was acknowledged is not found any more".into())
        }
        _ => {}
    }
}
