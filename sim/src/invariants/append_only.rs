//! Committed messages, grants and Publications change only by their user's delete, and a Run publishes once.

use handsim_policy::{ActionKind, Message, Outcome, Publication, Request, Row, RowKind, Run, RunRecord, Slot, Text};
use strum::VariantArray;

use super::{Inquiry, Invariant};
use crate::{
    event::{ClientRequest, Event, Kind, Record, Served},
    ledger::{ActionFacts, RunFacts, Stored},
    outside::{Heard, Hearing, Sight},
};

pub struct AppendOnly;

impl Invariant for AppendOnly {
    fn about(&self) -> (&'static str, &'static str) {
        (
            "append-only",
            "committed messages, grants and Publications change only by their user's delete; a Run publishes once",
        )
    }

    fn needs_rows(&self) -> &'static [RowKind] {
        RowKind::VARIANTS
    }

    fn row(&mut self, row: &Row, stored: &Stored, it: &mut Inquiry) {
        let ledger = it.ledger;
        let Some(run) = row.run().and_then(|run| ledger.runs.get(&run)) else { return };
        let deletes: Option<fn(_) -> _> = match row {
            Row::Erase { .. } => Some(|run| Request::DeleteMessage { run }),
            Row::Retract { .. } => Some(|run| Request::DeletePublication { run }),
            _ => None,
        };
        if let Some(request) = deletes {
            return it.require(stored.case, ledger.was_requested(stored.case, request), || {
                format!("a text of {} was erased, and its user never asked", ledger.name(run.id()))
            });
        }
        let publishes_again = matches!(row, Row::Publish { .. }) && run.publication.is_some();
        it.require(stored.case, !run.state.has_ended() && !publishes_again, || {
            format!("{} was changed after it had ended as {}", ledger.name(run.id()), run.state)
        });
    }

    fn needs(&self) -> &'static [Kind] {
        &[Kind::Audited, Kind::Replied]
    }

    fn event(&mut self, record: &Record, it: &mut Inquiry) {
        let ledger = it.ledger;
        match &record.event {
            Event::Audited { id, case: Some(case) } => {
                for (held, run) in case.runs.iter().zip(ledger.runs_of(*id)) {
                    it.require(*id, is_as_committed(held, run), || {
                        format!("what the store holds of {} is not what was committed", ledger.name(run.id()))
                    });
                }
            }
            Event::Replied { visit, reply: Ok(Served::History(history)) } => {
                let ClientRequest::History(conversation) = visit.request else { return };
                for exchange in history {
                    let run = ledger.runs.get(&exchange.run).filter(|run| run.record.conversation.id == conversation);
                    let Some(run) = run else { return it.fail(None, "History holds a message from elsewhere".into()) };
                    let replies = exchange
                        .replies
                        .iter()
                        .map(|(id, text)| run.action(*id).and_then(|it| it.reply()) == Some(text));
                    let unchanged = is_its_message(&exchange.message, run)
                        && (is_its_publication(exchange.publication.as_deref(), run) || !exchange.state.has_ended())
                        && replies.into_iter().all(|unchanged| unchanged);
                    it.require(run.case, unchanged, || {
                        format!("History reads the message or Publication of {} back changed", ledger.name(run.id()))
                    });
                }
            }
            Event::Replied { visit, reply: Ok(Served::Status(status)) } => {
                let erased = match visit.request {
                    ClientRequest::Change(Request::DeleteMessage { .. }) => {
                        ledger.runs_of(status.case).all(|run| run.erased.is_some() && run.state.has_ended())
                    }
                    ClientRequest::Change(Request::DeletePublication { .. }) => {
                        ledger.latest(status.case).is_some_and(|run| run.retracted.is_some())
                    }
                    _ => return,
                };
                it.require(status.case, erased, || {
                    format!("{}'s delete was acknowledged, but is not stored in full", visit.caller.user)
                });
            }
            _ => {}
        }
    }
}

/// As it was committed, or its tombstone if it has been deleted.
fn is_its_message(message: &Message, run: &RunFacts) -> bool {
    let first = &*run.record.message;
    match &message.deleted {
        None => message == first,
        Some(_) => {
            run.erased.is_some()
                && message.text.is_empty()
                && (message.id, &message.origin) == (first.id, &first.origin)
        }
    }
}

pub fn is_its_publication(publication: Option<&Publication>, run: &RunFacts) -> bool {
    match (publication, run.publication.as_deref()) {
        (Some(told), Some(first)) if told.deleted => {
            run.retracted.is_some() && *told == Publication { text: Text::default(), deleted: true, ..first.clone() }
        }
        (told, first) => told == first,
    }
}

fn is_as_committed(held: &Run, run: &RunFacts) -> bool {
    let same_record =
        || *held.record == RunRecord { message: held.record.message.clone(), ..RunRecord::clone(&run.record) };
    let same_slot = |(held, it): (&Slot, &ActionFacts)| {
        let same_action = match (&held.action.kind, run.retracted.and(it.outcome.as_ref())) {
            (kind, Some(Outcome::Published)) => matches!(kind, ActionKind::Answer { text, .. } if text.is_empty()),
            _ => held.action == it.action,
        };
        same_action
            && (held.intent, held.interaction, &held.outcome)
                == (it.intent.map(|(key, _)| key), it.interaction, &it.outcome)
            && held.confirmation.as_ref() == it.confirmation.as_ref().map(|(asked, _)| asked)
            && held.consent == it.consent.map(|(consent, _)| consent)
    };
    (std::sync::Arc::ptr_eq(&held.record, &run.record) || (same_record() && is_its_message(&held.record.message, run)))
        && held.record.message.deleted.is_some() == run.erased.is_some()
        && is_its_publication(held.publication.as_deref(), run)
        && held.publication.as_ref().is_some_and(|it| it.deleted) == run.retracted.is_some()
        && (held.state, held.epoch, held.turns.len()) == (run.state, run.epoch, run.turns.len())
        && held.turns.iter().zip(&run.turns).all(|(held, turn)| {
            (&held.receipt, held.within, held.slots.len()) == (&turn.receipt, turn.within, turn.actions.len())
                && held.slots.iter().zip(&turn.actions).all(same_slot)
        })
}

/// A Run that has ended is told of alike ever after, until its user deletes its Publication.
pub fn from_outside(it: &mut Hearing) {
    let Sight::Told(_, Heard::Run(now)) = it.sight else { return };
    let Some(then) = it.views().find(|then| then.id == now.id && then.has_ended()) else { return };
    let is_deleted = now.publication.as_ref().is_some_and(|it| it.deleted);
    let same_target = then.target.as_ref().map(|it| &it.run_id) == now.target.as_ref().map(|it| &it.run_id);
    it.require(then.state == now.state && same_target && (is_deleted || then.publication == now.publication), || {
        if then.state == now.state {
            format!("a Run that had ended as {} has another answer or target now: it has ended twice", then.state)
        } else {
            format!("a Run that had ended as {} is {} now", then.state, now.state)
        }
    });
}
