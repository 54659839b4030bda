//! Ten minutes after faults stop, plus the time its calls take, every Run has ended or waits on an open
//! question or confirmation.

use handsim_policy::{Period, Row, RowKind, RunState, Time};
use strum::VariantArray;

use super::{Inquiry, Invariant, SETTLES};
use crate::{
    event::{Event, Kind, Record},
    ledger::Stored,
    outside::{Heard, Hearing, Sight},
};

const GRACE: Period = Period::seconds(600);

/// Any ten quiet minutes count, not only the last ones.
#[derive(Default)]
pub struct Settles {
    deadline: Time,
}

impl Invariant for Settles {
    fn about(&self) -> (&'static str, &'static str) {
        let sentence =
            "ten minutes after faults stop, plus the time its calls take, every Run has ended or waits on the user";
        (SETTLES, sentence)
    }

    fn needs_rows(&self) -> &'static [RowKind] {
        &[RowKind::Claim]
    }

    fn row(&mut self, row: &Row, _: &Stored, it: &mut Inquiry) {
        if row.run().and_then(|run| it.ledger.runs.get(&run)).is_some_and(|run| run.state == RunState::Parked) {
            self.deadline = self.deadline.max(it.ledger.now + GRACE);
        }
    }

    fn needs(&self) -> &'static [Kind] {
        Kind::VARIANTS
    }

    fn event(&mut self, record: &Record, it: &mut Inquiry) {
        let ledger = it.ledger;
        let nothing_more_is_due = matches!(record.event, Event::Ended { exhausted: false });
        self.deadline = self.deadline.max(ledger.troubles.until.unwrap_or_default() + GRACE);
        // A confirmation is open until it expires, and Recovery then has ten minutes too.
        let is_overdue = |(until, run): &&(Time, _)| {
            nothing_more_is_due || ledger.runs[run].state != RunState::Parked || record.at > *until + GRACE
        };
        if (record.at > self.deadline || nothing_more_is_due)
            && let Some((until, run)) = ledger.running.iter().find(is_overdue)
        {
            let why = match *until > self.deadline {
                _ if ledger.runs[run].state == RunState::Parked => format!("its confirmation expired at {until}"),
                true => format!("its lease lasts until {until}. Is `limits.lease` too long?"),
                false => format!("anyone could have claimed it since {until}"),
            };
            let message = format!(
                "{} is unfinished at {}, ten minutes after the last fault: {why}",
                ledger.name(*run),
                self.deadline
            );
            it.fail(Some(ledger.runs[run].case), message);
        }
        match &record.event {
            Event::Step { .. } => self.deadline = self.deadline.max(record.at + GRACE),
            Event::ModelAsked { waits, .. } | Event::ToolSent { waits, .. } => self.deadline = self.deadline + *waits,
            Event::Ended { exhausted: true } => {
                let case = ledger.running.first().map(|(_, run)| ledger.runs[run].case);
                it.fail(
                    case,
                    format!(
                        "the run is still busy after {} events: a livelock, or a fault or call too long to simulate",
                        record.number
                    ),
                );
            }
            Event::Audited { id, .. } => {
                let Some(progress) = ledger.cases.get(id).and_then(|case| case.progress()) else { return };
                let waits = progress.state == RunState::Parked && progress.waits_on.is_some();
                it.require(*id, waits || (progress.state.has_ended() && progress.state != RunState::HandedOff), || {
                    format!(
                        "the case of {} is {}, and nothing can move it on",
                        ledger.name(id.first_run()),
                        progress.state
                    )
                });
            }
            _ => {}
        }
    }
}

pub fn from_outside(it: &mut Hearing) {
    match it.sight {
        Sight::Overdue(patience) => {
            let state = it.views().last().map_or("unanswered".into(), |run| run.state.clone());
            it.require(false, || format!("the case is still {state}, {patience} after the last fault"));
        }
        Sight::Told(_, Heard::Run(run)) if run.is_at_rest() => it.count(),
        _ => {}
    }
}
