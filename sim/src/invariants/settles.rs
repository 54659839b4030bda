//! Ten minutes after faults stop, plus the time its calls take, every Run has ended or waits on an open question.

use handsim_policy::{Period, RunState, Time};
use strum::VariantArray;

use super::{Inquiry, Invariant, SETTLES};
use crate::event::{Event, Kind, Record};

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

    fn needs(&self) -> &'static [Kind] {
        Kind::VARIANTS
    }

    fn event(&mut self, record: &Record, it: &mut Inquiry) {
        let ledger = it.ledger;
        let nothing_more_is_due = matches!(record.event, Event::Ended { exhausted: false });
        self.deadline = self.deadline.max(ledger.troubles.until.unwrap_or_default() + GRACE);
        if let Some((until, run)) = ledger.running.first().filter(|_| record.at > self.deadline || nothing_more_is_due)
        {
            let why = match *until > self.deadline {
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
                let waits = progress.state == RunState::Parked && progress.question.is_some();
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
