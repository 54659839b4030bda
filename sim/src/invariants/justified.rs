//! Every refusal, denial, failure, gap and unknown outcome has a cause that the world recorded.
//! Without this, a runtime that did nothing at all would pass every other invariant.

use handsim_policy::{
    ACTIONS_PER_TURN, ActionKind, AgentName, Call, Config, Lease, Outcome, Period, Reason, Request, Row, RowKind,
    RunState, config::Effect,
};

use super::{
    Inquiry, Invariant, grounds, rejections,
    rights::{Reader, Standing},
};
use crate::{
    event::{Event, Kind, Record},
    ledger::{ActionFacts, Ledger, RunFacts, Stored},
};

/// The contract's own figure, not the runtime's.
const LEAST_TRIES: u32 = 3;

const TIMEOUTS: Period = Period::seconds(30);

pub struct Justified;

impl Invariant for Justified {
    fn about(&self) -> (&'static str, &'static str) {
        ("justified", "every refusal, denial, failure, gap and unknown outcome has a cause that the world recorded")
    }

    fn needs_rows(&self) -> &'static [RowKind] {
        &[RowKind::Result, RowKind::State, RowKind::Claim, RowKind::Correct]
    }

    fn row(&mut self, row: &Row, stored: &Stored, it: &mut Inquiry) {
        let ledger = it.ledger;
        if let Row::Correct { by } = *row {
            it.require(stored.case, ledger.was_requested(stored.case, |run| Request::Correct { run, by }), || {
                format!("{} was corrected by a message that its user never sent", ledger.name(stored.case.first_run()))
            });
        }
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
            && !rejections::has_cause(it.ledger, record, visit, *reason)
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
        (Outcome::Denied(reason), _) if grounds::against_control(run, action) == Some(*reason) => true,
        (Outcome::Denied(Reason::AlreadyFinished), ActionKind::Answer { .. }) => {
            let turn = &run.turns[action.id.turn as usize];
            let has_reported = |it: &ActionFacts| {
                matches!((&it.action.kind, &it.outcome), (ActionKind::Answer { .. }, Some(Outcome::Done)))
            };
            turn.within.is_some() && turn.actions.iter().any(has_reported)
        }
        (Outcome::Denied(Reason::NotAReader), ActionKind::Delegate { .. }) => {
            let reader = Reader::of(ledger, Lease { run: run.id(), epoch: run.epoch });
            reader.is_some_and(|reader| reader.reads(&run.turns[action.id.turn as usize].seen) != Standing::Due)
        }
        (Outcome::Denied(reason @ (Reason::Declined | Reason::ConfirmationExpired | Reason::Superseded)), _) => {
            is_void(ledger, run, action, *reason)
        }
        (Outcome::Denied(Reason::Budget), ActionKind::Call(call)) => {
            let most = run.tool(call).and_then(|(_, tool)| tool.max_per_case);
            most.is_some_and(|most| grounds::uses_before(ledger, run, action.id, call) >= most as usize)
        }
        (Outcome::Denied(reason), ActionKind::Call(call)) => {
            configs.any(|config| grounds::against_call(run, action.id, call, config).first() == Some(reason))
        }
        (Outcome::Denied(reason), ActionKind::Handoff(handoff)) => configs.any(|config| {
            // Admission comes after all the other grounds, and again after the user's decision.
            let since = action.consent.map_or(sealed, |(_, decided)| decided);
            match grounds::against_handoff(ledger, run, handoff, config).first() {
                Some(first) => first == reason,
                None => not_admitted(ledger, run, &handoff.to, config, since, *reason),
            }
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

fn is_void(ledger: &Ledger, run: &RunFacts, action: &ActionFacts, reason: Reason) -> bool {
    let Some((asked, _)) = &action.confirmation else { return false };
    let accepted = action.consent.map(|(consent, _)| consent.accept);
    match reason {
        Reason::Declined => accepted == Some(false),
        Reason::ConfirmationExpired => accepted.is_none() && asked.expires <= ledger.now,
        _ => {
            ledger.cases[&run.case].corrections > asked.corrections
                || (asked.revision..=ledger.revision()).any(|it| !grounds::is_as_confirmed(ledger, run, asked, it))
        }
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
        RunState::Cancelled => {
            ledger.was_requested(run.case, |run| Request::Cancel { run })
                || ledger.was_requested(run.case, |run| Request::DeleteMessage { run })
        }
        RunState::Failed(Reason::Budget) => {
            run.declared().is_some_and(|agent| run.turns.len() >= agent.budget.turns as usize)
        }
        RunState::Failed(Reason::Unavailable) => run.model_failures >= LEAST_TRIES,
        RunState::Failed(Reason::Unverifiable) => run.damage_at(run.epoch).is_some(),
        RunState::Failed(Reason::Poisoned) => {
            ledger.configs_since(run.known_revision).any(|it| run.idle_claims >= it.limits.attempts)
        }
        _ => false,
    }
}
