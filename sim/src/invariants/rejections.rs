//! The part of `justified` that is about requests: why a user may be told no.

use handsim_policy::{Amendment, Outcome, Reason, Request};

use super::one_run::is_run_of;
use crate::{
    event::{ClientRequest, Record, Visit},
    ledger::Ledger,
};

/// So many running Runs, or requests under way, are a reason to be busy.
const CROWD: usize = 1000;

pub fn has_cause(ledger: &Ledger, record: &Record, visit: &Visit, reason: Reason) -> bool {
    match reason {
        // After these the request may well succeed if it is sent again.
        Reason::Unavailable | Reason::Pending => ledger.troubles.has_just_stumbled(record.by, record.at),
        Reason::Busy => {
            ledger.running.len().max(ledger.unreplied.len()) >= CROWD
                || ledger.configs_since_event(visit.sent).count() > 1
        }
        _ => is_deserved(ledger, visit, reason),
    }
}

fn is_deserved(ledger: &Ledger, visit: &Visit, reason: Reason) -> bool {
    let user = &visit.caller.user;
    let too_large = |text: &str| {
        ledger.configs_since_event(visit.sent).any(|config| text.len() > config.limits.message_bytes as usize)
    };
    let owns = |conversation| ledger.conversations.get(conversation).is_some_and(|it| it.conversation.user == *user);
    let own_run = |run| ledger.runs.get(run).filter(|run| run.record.conversation.user == *user);
    let is_unknown = |run| own_run(run).is_none_or(|run| run.born > visit.sent);
    let latest = |run| own_run(run).and_then(|run| ledger.latest(run.case));
    let asked = |id| ledger.interactions.get(id).and_then(|action| own_run(&action.run)?.action(*action));
    let question = |id| asked(id).filter(|it| it.confirmation.is_none());
    let ClientRequest::Change(request) = &visit.request else {
        return match (&visit.request, reason) {
            (ClientRequest::Open { agent: Some(agent), .. }, Reason::NotDeclared) => ledger
                .configs_since_event(visit.sent)
                .any(|config| config.default_agent != *agent && config.agents.get(agent).is_none_or(|it| !it.entry)),
            (ClientRequest::Status(run), Reason::NotFound) => is_unknown(run),
            (ClientRequest::History(conversation), Reason::NotFound) => !owns(conversation),
            (ClientRequest::Amend(id, amendment), Reason::NotFound) => (ledger.memories.records.get(id))
                .is_none_or(|it| it.record.user != *user || (*amendment == Amendment::Keep && it.gone.is_some())),
            _ => false,
        };
    };
    match (request, reason) {
        (Request::Submit(sent), Reason::NotFound) => {
            !owns(&sent.conversation) || sent.corrects.as_ref().is_some_and(is_unknown)
        }
        (Request::Submit(sent), Reason::TooLarge) => too_large(&sent.text) || too_large(&sent.client_id),
        (Request::Submit(sent), Reason::IdReused) => {
            let first = ledger.messages.get(&(sent.conversation, sent.client_id.clone())).and_then(own_run);
            first.is_some_and(|first| !is_run_of(&first.record, user, sent))
        }
        (Request::Respond { interaction, .. }, Reason::NotFound) => question(interaction).is_none(),
        (Request::Respond { text, .. }, Reason::TooLarge) => too_large(text),
        (Request::Respond { interaction, text }, Reason::AlreadyAnswered) => {
            question(interaction).and_then(|it| it.reply()).is_some_and(|first| first != text)
        }
        (Request::Respond { interaction, .. }, Reason::Cancelled) => {
            question(interaction).is_some_and(|it| it.outcome == Some(Outcome::Denied(Reason::Cancelled)))
        }
        (Request::Decide { interaction, accept }, reason) => {
            let Some((it, (bound, _))) = asked(interaction).and_then(|it| Some((it, it.confirmation.as_ref()?))) else {
                return reason == Reason::NotFound;
            };
            match it.consent {
                Some((first, _)) => reason == Reason::AlreadyAnswered && first.accept != *accept,
                None => {
                    it.outcome == Some(Outcome::Denied(reason))
                        || (reason == Reason::ConfirmationExpired && bound.expires <= ledger.now)
                }
            }
        }
        (Request::Cancel { run } | Request::DeleteMessage { run }, Reason::NotFound) => is_unknown(run),
        (Request::Cancel { run }, Reason::AlreadyFinished) => latest(run)
            .is_some_and(|latest| latest.state.has_ended() && latest.state != handsim_policy::RunState::Cancelled),
        (Request::DeletePublication { run }, Reason::NotFound) => {
            latest(run).and_then(|latest| latest.published).is_none_or(|published| published > visit.sent)
        }
        _ => false,
    }
}
