//! Each question adopts at most one answer, its own, and an acknowledged answer is not lost.

use handsim_policy::{ActionKind, Outcome, Request, Row, RowKind};

use super::{Inquiry, Invariant};
use crate::{
    event::{ClientRequest, Event, Kind, Record, Served},
    ledger::Stored,
    tell::quote,
};

pub struct OneAnswer;

impl Invariant for OneAnswer {
    fn about(&self) -> (&'static str, &'static str) {
        ("one-answer", "each question adopts at most one answer, its own, and an acknowledged answer is not lost")
    }

    fn needs_rows(&self) -> &'static [RowKind] {
        &[RowKind::Ask, RowKind::Result]
    }

    fn row(&mut self, row: &Row, stored: &Stored, it: &mut Inquiry) {
        let ledger = it.ledger;
        match row {
            Row::Ask { action, confirmation: None, .. } => {
                let unasked = ledger.action(*action).filter(|it| it.interaction.is_none() && it.outcome.is_none());
                it.require(
                    stored.case,
                    unasked.is_some_and(|it| matches!(it.action.kind, ActionKind::Ask { .. })),
                    || format!("{} asked a question twice, or one that was never sealed", ledger.name(action.run)),
                );
            }
            Row::Result { action, outcome: Outcome::Answered(text) } => {
                let Some(run) = ledger.runs.get(&action.run) else { return };
                let question = run
                    .action(*action)
                    .filter(|it| it.outcome.is_none() && it.confirmation.is_none())
                    .and_then(|it| it.interaction);
                let sent = |interaction| {
                    ledger.was_requested(stored.case, |_| Request::Respond { interaction, text: text.clone() })
                };
                it.require(stored.case, question.is_some_and(sent), || {
                    format!(
                        "{} adopted {}, which its user never sent to that open question",
                        ledger.name(action.run),
                        quote(text)
                    )
                });
            }
            _ => {}
        }
    }

    fn needs(&self) -> &'static [Kind] {
        &[Kind::Replied]
    }

    /// That the model is then shown the answer is part of `faithful-context`.
    fn event(&mut self, record: &Record, it: &mut Inquiry) {
        let ledger = it.ledger;
        let Event::Replied { visit, reply: Ok(Served::Status(status)) } = &record.event else { return };
        let ClientRequest::Change(Request::Respond { interaction, text }) = &visit.request else { return };
        let question = ledger.interactions.get(interaction).and_then(|action| ledger.action(*action));
        it.require(status.case, question.and_then(|it| it.reply()) == Some(text), || {
            format!("{}'s answer {} was acknowledged, but the store does not hold it", visit.caller.user, quote(text))
        });
    }
}
