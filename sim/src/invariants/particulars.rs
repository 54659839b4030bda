//! The part of `honest-status` that is about a Run at rest: its passages, denials, receipts, questions and confirmations.

use handsim_policy::{ActionKind, Interaction, InteractionKind, ItemId, Outcome, RunState, RunStatus};

use crate::ledger::{ActionFacts, Ledger, RunFacts};

/// What was told of this Run that its journal does not bear out.
pub fn amiss(ledger: &Ledger, told: &RunStatus, run: &RunFacts) -> Option<&'static str> {
    let open = |id| run.actions().any(|it| it.interaction == Some(id) && it.outcome.is_none() && it.consent.is_none());
    // Otherwise its journal may have grown since the read.
    if !(told.state.has_ended() || (run.state == RunState::Parked && told.waits_on.is_some_and(open))) {
        return None;
    }
    let citations = told.publication.iter().filter(|it| !it.deleted).flat_map(|it| &it.citations);
    let passages = citations.filter(|it| it.opens).filter_map(|it| match &ledger.action(it.action)?.outcome {
        Some(Outcome::Returned(output)) => Some((it.action, output)),
        _ => None,
    });
    let denials = run.actions().filter_map(|it| Some((declared(run, it)?, it.outcome.as_ref()?.reason()?)));
    let asked = || told.interactions.iter().map(|it| ledger.interactions.get(&it.id).and_then(|id| run.action(*id)));
    let asked_whole = asked().count() == run.actions().filter(|it| it.interaction.is_some()).count()
        && asked().is_sorted_by_key(|it| it.map(|it| it.asked))
        && asked().zip(&told.interactions).all(|(action, told)| action.is_some_and(|it| is_as_asked(told, it)));
    [
        ("passages", passages.eq(told.passages.iter().map(|(id, output)| (*id, output)))),
        // These depend on the grant, which may have been read damaged.
        (
            "denials",
            run.damaged.is_some_and(|(epoch, _)| run.epoch >= epoch)
                || denials.eq(told.denials.iter().map(|(name, reason)| (name.as_str(), *reason))),
        ),
        ("receipts", run.turns.iter().map(|turn| &turn.receipt).eq(&told.receipts)),
        ("questions and confirmations", asked_whole && told.open_interaction().map(|it| it.id) == told.waits_on),
    ]
    .into_iter()
    .find_map(|(part, holds)| (!holds).then_some(part))
}

/// The tool or destination of an action, if the Run was admitted with it.
fn declared<'a>(run: &RunFacts, action: &'a ActionFacts) -> Option<&'a str> {
    match &action.action.kind {
        ActionKind::Call(call) => run.tool(call).map(|_| &*call.tool),
        ActionKind::Handoff(handoff) => run.declared()?.handoff.get(&handoff.to).map(|_| &*handoff.to),
        _ => None,
    }
}

fn is_as_asked(told: &Interaction, action: &ActionFacts) -> bool {
    let same = match (&told.kind, &action.action.kind, &action.confirmation) {
        (InteractionKind::Question { text, answer }, ActionKind::Ask { question }, None) => {
            text == question && answer.as_ref() == action.reply()
        }
        (InteractionKind::Confirmation { binds, package, consent }, _, Some((bound, _))) => {
            let packed = bound.handover.iter().flat_map(|it| &it.package).flat_map(|it| {
                let attempts = it.attempts.iter().map(|attempt| ItemId::Attempt(attempt.action));
                attempts.chain(it.note.map(ItemId::Note)).chain([ItemId::Package(action.id.run)])
            });
            binds == bound && *consent == action.consent.map(|(it, _)| it) && packed.eq(package.iter().map(|it| it.id))
        }
        _ => false,
    };
    same && told.void == action.outcome.as_ref().and_then(Outcome::reason)
        && told.is_resolved() == (action.outcome.is_some() || action.consent.is_some())
}
