//! Each question adopts at most one answer, its own, and an acknowledged answer is not lost.

use handsim_policy::{ActionKind, Outcome, Period, Request, Row, RowKind};

use super::{Inquiry, Invariant};
use crate::{
    event::{ClientRequest, Event, Kind, Record, Served},
    ledger::Stored,
    outside::{Heard, Hearing, Plea, Sight, Sighting},
    tell::quote,
};

const LAG_LEASES: u64 = 5;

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

/// An acknowledged answer closes its question for good, and one process goes on from it.
pub fn from_outside(it: &mut Hearing) {
    match it.sight {
        Sight::Told(Plea::Status(_), Heard::Run(run)) => {
            // A program may take a moment to show that it has the answer.
            let is_old = |earlier: &&Sighting| it.at - earlier.at.max(it.calm_since) > Period(it.lease.0 * LAG_LEASES);
            let answered = it.sightings().filter(is_old).find_map(|earlier| match &earlier.sight {
                Sight::Told(Plea::Respond { interaction, answer }, Heard::Done) => {
                    (run.open_interaction() == Some(interaction)).then_some(answer)
                }
                _ => None,
            });
            if let Some(answer) = answered {
                let lost = format!("the answer {} was acknowledged, but its question is open again", quote(answer));
                it.require(false, || lost);
            }
        }
        Sight::Told(Plea::Respond { .. }, Heard::Done) => it.count(),
        Sight::Thought(thought) => {
            // Within a lease of the answer and with nothing amiss, no second process has a reason to take over.
            let is_recent = |earlier: &&Sighting| earlier.at + it.lease > it.at && earlier.at > it.calm_since;
            let recent = || it.sightings().filter(is_recent);
            let answer = recent().find_map(|earlier| match &earlier.sight {
                Sight::Asked(Plea::Respond { interaction, answer }) => Some((earlier.at, interaction, answer)),
                _ => None,
            });
            let Some((sent, interaction, answer)) = answer else { return };
            let was_sent_before = it.sightings().take_while(|earlier| earlier.at < sent).any(|earlier| {
                matches!(&earlier.sight, Sight::Asked(Plea::Respond { interaction: same, .. }) if same == interaction)
            });
            let rival = recent().filter(|earlier| !was_sent_before && earlier.at > sent).find_map(|earlier| {
                let is_same = matches!(&earlier.sight, Sight::Thought(other) if other.place == thought.place);
                earlier.by.zip(it.by).filter(|(one, other)| is_same && one != other)
            });
            if let Some((one, other)) = rival {
                let twice =
                    format!("{one} and {other} both adopted the answer {}, so its step ran twice", quote(answer));
                it.require(false, || twice);
            }
        }
        _ => {}
    }
}
