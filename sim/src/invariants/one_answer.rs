//! Each question adopts at most one answer, its own, and an acknowledged answer is not lost.

use handsim_policy::{ActionKind, Item, Outcome, Request, Row, RowKind};

use super::{Inquiry, Invariant};
use crate::{
    event::{ClientRequest, Event, Kind, Record, Served},
    ledger::Stored,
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
            Row::Ask { action, .. } => {
                let unasked = ledger.action(*action).filter(|it| it.interaction.is_none() && it.outcome.is_none());
                it.require(
                    stored.case,
                    unasked.is_some_and(|it| matches!(it.action.kind, ActionKind::Ask { .. })),
                    || format!("{} asked a question twice, or one that was never sealed", ledger.name(action.run)),
                );
            }
            Row::Result { action, outcome: Outcome::Answered(text) } => {
                let Some(run) = ledger.runs.get(&action.run) else { return };
                let question = run.action(*action).filter(|it| it.outcome.is_none()).and_then(|it| it.interaction);
                let sent =
                    |question| ledger.answers.contains(&(run.record.conversation.user.clone(), question, text.clone()));
                it.require(stored.case, question.is_some_and(sent), || {
                    format!(
                        "{} adopted {text:?}, which its user never sent to that open question",
                        ledger.name(action.run)
                    )
                });
            }
            _ => {}
        }
    }

    fn needs(&self) -> &'static [Kind] {
        &[Kind::ModelAsked, Kind::Replied]
    }

    fn event(&mut self, record: &Record, it: &mut Inquiry) {
        let ledger = it.ledger;
        match &record.event {
            Event::Replied { visit, reply: Ok(Served::Status(status)) } => {
                let ClientRequest::Change(Request::Respond { interaction, text }) = &visit.request else { return };
                let question = ledger.interactions.get(interaction).and_then(|action| ledger.action(*action));
                it.require(
                    status.case,
                    question.is_some_and(|it| it.outcome == Some(Outcome::Answered(text.clone()))),
                    || {
                        format!(
                            "{}'s answer {text:?} was acknowledged, but the store does not hold it",
                            visit.caller.user
                        )
                    },
                );
            }
            Event::ModelAsked { input, .. } => {
                let Some(run) = ledger.runs.get(&input.lease.run) else { return };
                for question in run.actions().filter(|it| it.interaction.is_some() && it.id.turn < input.turn) {
                    let shows = |item: &Item| matches!(item, Item::Action { id, outcome, .. } if *id == question.id && Some(outcome) == question.outcome.as_ref());
                    it.require(run.case, input.items.iter().any(shows), || {
                        format!("the model of {} was not shown the answer that was stored", ledger.name(run.id()))
                    });
                }
            }
            _ => {}
        }
    }
}
