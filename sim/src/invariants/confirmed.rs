//! A target that needed confirmation has its own user's decision, timely when stored and not superseded at the handoff.

use handsim_policy::{
    ActionId, CaseStatus, Confirmation, Eligibility, Interaction, InteractionKind, Request, Row, RowKind, RunRecord,
};

use super::{Inquiry, Invariant, grounds};
use crate::{
    event::{ClientRequest, Event, Kind, Record, Served, Visit},
    ledger::{Ledger, Stored},
};

pub struct Confirmed;

impl Invariant for Confirmed {
    fn about(&self) -> (&'static str, &'static str) {
        let sentence = "a target that needed confirmation has its own user's decision, timely when stored and not \
            superseded at the handoff";
        ("confirmed", sentence)
    }

    fn needs_rows(&self) -> &'static [RowKind] {
        &[RowKind::Ask, RowKind::Consent, RowKind::Run]
    }

    fn row(&mut self, row: &Row, stored: &Stored, it: &mut Inquiry) {
        let ledger = it.ledger;
        let (run, complaint) = match row {
            Row::Ask { action, confirmation: Some(confirmation), .. } => {
                (action.run, against_asking(ledger, *action, confirmation))
            }
            Row::Consent { action, consent } => (action.run, against_decision(ledger, *action, consent.accept)),
            Row::Run(target) => {
                match target.source.and_then(|source| Some((source, against_target(ledger, target)?))) {
                    Some(judged) => judged,
                    None => return,
                }
            }
            _ => return,
        };
        it.require(stored.case, complaint.is_none(), || {
            format!("{} {}", ledger.name(run), complaint.unwrap_or_default())
        });
    }

    fn needs(&self) -> &'static [Kind] {
        &[Kind::Replied]
    }

    fn event(&mut self, record: &Record, it: &mut Inquiry) {
        if let Event::Replied { visit, reply: Ok(Served::Status(status)) } = &record.event
            && !is_told_truly(it.ledger, visit, status)
        {
            let user = &visit.caller.user;
            it.fail(
                Some(status.case),
                format!("{user} was shown another confirmation or receipt than the store holds"),
            );
        }
    }
}

fn first_broken<const N: usize>(rules: [(bool, &'static str); N]) -> Option<&'static str> {
    rules.into_iter().find_map(|(holds, complaint)| (!holds).then_some(complaint))
}

fn against_asking(ledger: &Ledger, id: ActionId, asked: &Confirmation) -> Option<&'static str> {
    let sealed = ledger.runs.get(&id.run).and_then(|run| Some((run, run.action(id)?.action.handoff()?)));
    let (present, since) = (ledger.present(), ledger.runs.get(&id.run).and_then(|run| run.stepped(run.epoch)));
    let (Some((run, handoff)), Some(destination), Some(since)) = (sealed, present.agents.get(&asked.to), since) else {
        return Some("asked its user to confirm a handoff that was never sealed");
    };
    let (user, lasts) = (&run.record.conversation.user, present.limits.confirmation_expires);
    let answers = ledger.eligibility.get(&run.case).into_iter().flatten();
    let mut answers = answers.filter(|(event, _)| *event > run.turns[id.turn as usize].sealed).flat_map(|(_, it)| it);
    let eligible =
        answers.any(|it| (&it.user, &it.operator, it.state) == (user, &destination.operator, Eligibility::Eligible));
    let binds = (asked.message, &asked.to, &asked.operator)
        == (run.record.message.id, &handoff.to, &destination.operator)
        && (asked.revision, asked.corrections) == (ledger.revision(), ledger.cases[&run.case].corrections);
    first_broken([
        (
            grounds::against_handoff(ledger, run, handoff, present).is_empty(),
            "asked its user to confirm a handoff that is not allowed",
        ),
        (
            grounds::terms(run, handoff, present).is_some_and(|it| it.confirms),
            "asked for a confirmation that is not due",
        ),
        (eligible || !destination.eligibility, "asked for confirmation before its user was found eligible"),
        (binds, "asked for a confirmation that binds another message, destination or revision"),
        (
            (since.at + lasts..=ledger.now + lasts).contains(&asked.expires),
            "asked for a confirmation with another expiry than the limit",
        ),
    ])
}

fn against_decision(ledger: &Ledger, id: ActionId, accept: bool) -> Option<&'static str> {
    let open = ledger.action(id).filter(|it| it.outcome.is_none() && it.consent.is_none());
    let Some((interaction, asked)) = open.and_then(|it| it.interaction.zip(it.confirmation.as_ref())) else {
        return Some("stored a decision on no open confirmation");
    };
    let user = ledger.runs[&id.run].record.conversation.user.clone();
    first_broken([
        (
            ledger.requests.contains(&(user, Request::Decide { interaction, accept })),
            "stored a decision that its user never sent",
        ),
        (ledger.now < asked.0.expires, "stored a decision after its confirmation had expired"),
    ])
}

/// `None` when the handoff neither needed a confirmation nor had one.
fn against_target(ledger: &Ledger, target: &RunRecord) -> Option<Option<&'static str>> {
    let source = ledger.runs.get(&target.source?)?;
    let (action, handoff) = source.handed_off()?;
    let Some((asked, at)) = &action.confirmation else {
        return grounds::terms(source, handoff, ledger.present())?
            .confirms
            .then_some(Some("handed off without asking its user"));
    };
    let case = &ledger.cases[&source.case];
    let uncorrected =
        case.corrections == asked.corrections && case.corrected_by_message_sent.is_none_or(|sent| sent < *at);
    Some(first_broken([
        (action.consent.is_some_and(|(it, _)| it.accept), "handed off without its user's acceptance"),
        (uncorrected, "handed off on a confirmation that a correction had superseded"),
        (
            grounds::is_as_confirmed(ledger, source, asked, ledger.revision()),
            "handed off to a destination that had changed since it was confirmed",
        ),
        (target.handover == asked.handover, "shared something else than its user confirmed"),
    ]))
}

fn is_told_truly(ledger: &Ledger, visit: &Visit, status: &CaseStatus) -> bool {
    let told = || status.runs.iter().flat_map(|run| &run.interactions);
    let is_stored = |told: &Interaction| {
        let stored = ledger.interactions.get(&told.id).and_then(|action| ledger.action(*action));
        match (&told.kind, stored.map(|it| (&it.confirmation, it.consent))) {
            (InteractionKind::Confirmation { binds, consent, .. }, Some((Some((asked, _)), first))) => {
                asked == binds && consent.is_none_or(|consent| first.is_some_and(|(first, _)| first == consent))
            }
            (kind, stored) => matches!((kind, stored), (InteractionKind::Question { .. }, Some((None, _)))),
        }
    };
    told().all(is_stored)
        && status.latest().waits_on == status.latest().open_interaction().map(|it| it.id)
        && match visit.request {
            ClientRequest::Change(Request::Decide { interaction, accept }) => told().any(|told| {
                told.id == interaction
                    && matches!(told.kind, InteractionKind::Confirmation { consent: Some(it), .. } if it.accept == accept)
            }),
            _ => true,
        }
}
