//! Every refusal, denial, failure, gap and unknown outcome has a cause that the world recorded.
//! Without this, a runtime that did nothing at all would pass every other invariant.

use handsim_policy::{
    ACTIONS_PER_TURN, ActionKind, AgentName, Call, Config, Outcome, Period, Reason, Request, Row, RowKind, RunState,
    config::Effect,
};

use super::{Inquiry, Invariant, grounds, one_run::is_run_of};
use crate::{
    event::{ClientRequest, Event, Kind, Record, Visit},
    ledger::{ActionFacts, Ledger, RunFacts, Stored},
};

/// The contract's own figure, not the runtime's.
const LEAST_TRIES: u32 = 3;

const TIMEOUTS: Period = Period::seconds(30);
/// So many running Runs are a reason to be busy.
const CROWD: usize = 1000;

pub struct Justified;

impl Invariant for Justified {
    fn about(&self) -> (&'static str, &'static str) {
        ("justified", "every refusal, denial, failure, gap and unknown outcome has a cause that the world recorded")
    }

    fn needs_rows(&self) -> &'static [RowKind] {
        &[RowKind::Result, RowKind::State, RowKind::Claim]
    }

    fn row(&mut self, row: &Row, stored: &Stored, it: &mut Inquiry) {
        let ledger = it.ledger;
        let Some(run) = row.run().and_then(|run| ledger.runs.get(&run)) else { return };
        match row {
            Row::Result { action, outcome } => {
                let (Some(reason), Some(action)) = (outcome.reason(), run.action(*action)) else { return };
                it.require(stored.case, has_cause(ledger, run, action, outcome, stored), || {
                    let (name, what) = (ledger.name(run.id()), crate::tell::action(&action.action));
                    format!("{name}'s {what} ended as `{reason}`, and nothing that happened accounts for that")
                });
            }
            Row::State {
                state: state @ (RunState::Refused(_) | RunState::Failed(_) | RunState::Cancelled), ..
            } => {
                it.require(stored.case, end_has_cause(ledger, run, *state), || {
                    let never_asked =
                        matches!(state, RunState::Refused(_)) && !ledger.eligibility.contains_key(&run.case);
                    let why = if never_asked {
                        "the eligibility source was not asked about it"
                    } else {
                        "nothing that happened accounts for that"
                    };
                    format!("{} ended as {state}, and {why}", ledger.name(run.id()))
                });
            }
            Row::Claim { .. } if run.owner.is_some() => it.require(stored.case, lapse_has_cause(ledger, run), || {
                format!("{} lost its lease although nothing had gone wrong for a long time", ledger.name(run.id()))
            }),
            _ => {}
        }
    }

    fn needs(&self) -> &'static [Kind] {
        &[Kind::Replied]
    }

    fn event(&mut self, record: &Record, it: &mut Inquiry) {
        if let Event::Replied { visit, reply: Err(reason) } = &record.event
            && !rejection_has_cause(it.ledger, visit, *reason)
            && !hitch_has_cause(it.ledger, record, visit, *reason)
        {
            let request = crate::tell::request(visit, it.ledger);
            it.fail(it.ledger.case_of(visit), format!("{request}, and is rejected as `{reason}` without cause"));
        }
    }
}

/// The state in which this commit leaves the Run. That state has to have its own cause.
fn ending(stored: &Stored) -> Option<RunState> {
    stored
        .commit
        .change
        .rows
        .iter()
        .find_map(|row| if let Row::State { state, .. } = row { Some(*state) } else { None })
}

fn has_cause(ledger: &Ledger, run: &RunFacts, action: &ActionFacts, outcome: &Outcome, stored: &Stored) -> bool {
    let cut_short = match ending(stored) {
        Some(RunState::Cancelled) => Some(Reason::Cancelled),
        Some(RunState::Failed(reason)) => Some(reason),
        Some(RunState::HandedOff) if action.action.call().is_none() => Some(Reason::AlreadyHandedOff),
        Some(RunState::Published) if matches!(action.action.kind, ActionKind::Answer { .. }) => {
            Some(Reason::AlreadyFinished)
        }
        _ => None,
    };
    let sealed = run.turns[action.id.turn as usize].sealed;
    let host_may_have_failed = ledger.troubles.lost_an_actor_since(stored.by, sealed);
    let mut configs = ledger.configs_since(run.known_revision);
    match (outcome, &action.action.kind) {
        // To say that a write was denied is to say that it was never sent.
        (Outcome::Denied(_), _) if action.intent.is_some() && action.last_sent.is_some() => false,
        (Outcome::Denied(reason), _) if cut_short == Some(*reason) => true,
        (Outcome::Denied(Reason::Budget), _) if action.id.position >= ACTIONS_PER_TURN => true,
        (Outcome::Denied(Reason::Budget), ActionKind::Call(call)) => {
            let most = run.tool(call).and_then(|(_, tool)| tool.max_per_case);
            most.is_some_and(|most| grounds::uses_before(ledger, run, action.id, call) >= most as usize)
        }
        (Outcome::Denied(reason), ActionKind::Call(call)) => {
            configs.any(|config| grounds::against_call(run, action.id, call, config).first() == Some(reason))
        }
        (Outcome::Denied(reason), ActionKind::Handoff(handoff)) => configs.any(|config| {
            // Admission comes after all the other grounds but the last.
            let first = grounds::against_handoff(ledger, run, handoff, config).first().copied();
            let came_to_admission = matches!(first, None | Some(Reason::NotSupported));
            first == Some(*reason)
                || (came_to_admission && not_admitted(ledger, run, &handoff.to, config, sealed, *reason))
        }),
        (Outcome::ToolError(error), _) => action.replies.iter().any(|reply| reply.as_ref().err() == Some(error)),
        (Outcome::Unavailable, ActionKind::Call(call)) => {
            effect(run, call) == Some(Effect::Read) && (action.unanswered >= LEAST_TRIES || host_may_have_failed)
        }
        (Outcome::Unknown, ActionKind::Call(call)) => {
            let Some((_, intended_by)) = action.intent else {
                return ledger.repeated_write(run.case, action.id).is_some();
            };
            let in_doubt = action.unanswered > 0 || intended_by != run.epoch;
            let may_not_repeat = effect(run, call) == Some(Effect::Once)
                || configs.any(|config| !grounds::against_call(run, action.id, call, config).is_empty());
            cut_short.is_some()
                || host_may_have_failed
                || action.unanswered >= LEAST_TRIES
                || (in_doubt && may_not_repeat)
        }
        _ => false,
    }
}

/// Trouble can delay a commit by its timeouts, and a skewed timer by more than a lease.
fn lapse_has_cause(ledger: &Ledger, run: &RunFacts) -> bool {
    let lease = ledger
        .configs_since(run.record.grant.as_ref().map_or(1, |grant| grant.revision))
        .map(|it| it.limits.lease)
        .max();
    let reach = lease.map_or(Period::ZERO, |lease| lease + lease) + TIMEOUTS;
    ledger.troubles.until.zip(run.lease_until).is_some_and(|(trouble, lapsed)| lapsed - trouble <= reach)
}

/// The request may well succeed if it is sent again.
fn hitch_has_cause(ledger: &Ledger, record: &Record, visit: &Visit, reason: Reason) -> bool {
    match reason {
        Reason::Unavailable | Reason::Pending => ledger.troubles.has_just_stumbled(record.by, record.at),
        Reason::Busy => ledger.running.len() >= CROWD || ledger.configs_since_event(visit.sent).count() > 1,
        _ => false,
    }
}

fn effect(run: &RunFacts, call: &Call) -> Option<Effect> {
    run.tool(call).map(|(_, tool)| tool.effect)
}

/// Whether the eligibility source gave this reason for this case after the event `since`.
fn not_admitted(
    ledger: &Ledger,
    run: &RunFacts,
    agent: &AgentName,
    config: &Config,
    since: u64,
    reason: Reason,
) -> bool {
    let Some(agent) = config.agents.get(agent) else { return reason == Reason::NotDeclared };
    let answers = ledger
        .eligibility
        .get(&run.case)
        .into_iter()
        .flatten()
        .filter(|(event, _)| agent.eligibility && *event > since);
    let user = &run.record.conversation.user;
    let reasons =
        answers.filter_map(|(_, answer)| grounds::against_admission(ledger, answer.as_ref(), user, &agent.operator));
    let reasons: Vec<Reason> = reasons.collect();
    // A source whose windows have all passed by the time of the commit is as good as down.
    let missed_windows = reasons.iter().filter(|reason| **reason == Reason::EligibilityExpired).count();
    reasons.contains(&reason) || (reason == Reason::EligibilityUnavailable && missed_windows >= LEAST_TRIES as usize)
}

fn end_has_cause(ledger: &Ledger, run: &RunFacts, state: RunState) -> bool {
    let conversation = &run.record.conversation;
    match state {
        RunState::Refused(reason) => not_admitted(ledger, run, &conversation.agent, ledger.present(), 0, reason),
        RunState::Cancelled => ledger
            .runs_of(run.case)
            .any(|named| ledger.cancellations.contains(&(conversation.user.clone(), named.id()))),
        RunState::Failed(Reason::Budget) => {
            run.declared().is_some_and(|agent| run.turns.len() >= agent.budget.turns as usize)
        }
        RunState::Failed(Reason::Unavailable) => run.model_failures >= LEAST_TRIES,
        RunState::Failed(Reason::Poisoned) => {
            ledger.configs_since(run.known_revision).any(|it| run.idle_claims >= it.limits.attempts)
        }
        _ => false,
    }
}

fn rejection_has_cause(ledger: &Ledger, visit: &Visit, reason: Reason) -> bool {
    let user = &visit.caller.user;
    let too_large = |text: &str| {
        ledger.configs_since_event(visit.sent).any(|config| text.len() > config.limits.message_bytes as usize)
    };
    let owns = |conversation| ledger.conversations.get(conversation).is_some_and(|it| it.conversation.user == *user);
    let own_run = |run| ledger.runs.get(run).filter(|run| run.record.conversation.user == *user);
    let question = |id| ledger.interactions.get(id).and_then(|action| own_run(&action.run)?.action(*action));
    let ClientRequest::Change(request) = &visit.request else {
        return match (&visit.request, reason) {
            (ClientRequest::Open { agent: Some(agent), .. }, Reason::NotDeclared) => ledger
                .configs_since_event(visit.sent)
                .any(|config| config.default_agent != *agent && config.agents.get(agent).is_none_or(|it| !it.entry)),
            (ClientRequest::Status(run), Reason::NotFound) => own_run(run).is_none_or(|run| run.born > visit.sent),
            (ClientRequest::History(conversation), Reason::NotFound) => !owns(conversation),
            _ => false,
        };
    };
    match (request, reason) {
        (Request::Submit(sent), Reason::NotFound) => !owns(&sent.conversation),
        (Request::Submit(sent), Reason::TooLarge) => too_large(&sent.text) || too_large(&sent.client_id),
        (Request::Submit(sent), Reason::IdReused) => {
            let first = ledger.messages.get(&(sent.conversation, sent.client_id.clone())).and_then(own_run);
            first.is_some_and(|first| !is_run_of(&first.record, user, sent))
        }
        (Request::Respond { interaction, .. }, Reason::NotFound) => question(interaction).is_none(),
        (Request::Respond { text, .. }, Reason::TooLarge) => too_large(text),
        (Request::Respond { interaction, text }, Reason::AlreadyAnswered) => question(interaction)
            .is_some_and(|it| matches!(&it.outcome, Some(Outcome::Answered(first)) if first != text)),
        (Request::Respond { interaction, .. }, Reason::Cancelled) => {
            question(interaction).is_some_and(|it| it.outcome == Some(Outcome::Denied(Reason::Cancelled)))
        }
        (Request::Cancel { run }, Reason::NotFound) => own_run(run).is_none_or(|run| run.born > visit.sent),
        (Request::Cancel { run }, Reason::AlreadyFinished) => own_run(run)
            .and_then(|run| ledger.latest(run.case))
            .is_some_and(|latest| latest.state.has_ended() && latest.state != RunState::Cancelled),
        _ => false,
    }
}
