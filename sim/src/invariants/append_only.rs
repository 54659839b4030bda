//! Committed messages, grants and Publications never change, and a Run publishes once.

use handsim_policy::{Row, RowKind, Run};
use strum::VariantArray;

use super::{Inquiry, Invariant};
use crate::{
    event::{ClientRequest, Event, Kind, Record, Served},
    ledger::{RunFacts, Stored},
};

pub struct AppendOnly;

impl Invariant for AppendOnly {
    fn about(&self) -> (&'static str, &'static str) {
        ("append-only", "committed messages, grants and Publications never change, and a Run publishes once")
    }

    fn needs_rows(&self) -> &'static [RowKind] {
        RowKind::VARIANTS
    }

    fn row(&mut self, row: &Row, stored: &Stored, it: &mut Inquiry) {
        let ledger = it.ledger;
        let Some(run) = row.run().and_then(|run| ledger.runs.get(&run)) else { return };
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
                    let unchanged = exchange.message == run.record.message
                        && (exchange.publication == run.publication || !exchange.state.has_ended());
                    it.require(run.case, unchanged, || {
                        format!("History reads the message or Publication of {} back changed", ledger.name(run.id()))
                    });
                }
            }
            _ => {}
        }
    }
}

fn is_as_committed(held: &Run, run: &RunFacts) -> bool {
    let journal =
        held.turns.iter().flat_map(|turn| &turn.slots).map(|it| (&it.action, it.intent, it.interaction, &it.outcome));
    (std::sync::Arc::ptr_eq(&held.record, &run.record) || held.record == run.record)
        && (held.state, held.epoch, &held.publication) == (run.state, run.epoch, &run.publication)
        && journal.eq(run.actions().map(|it| (&it.action, it.intent.map(|(key, _)| key), it.interaction, &it.outcome)))
}
