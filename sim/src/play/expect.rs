//! A scripted step's `expect`, against what the user heard and what the world really received.

use std::{collections::BTreeMap, fmt::Display, sync::Arc, time::Duration};

use handsim_policy::{ActionKind, AgentName, CaseStatus, ModelInput, Reason, Row, RunState, Text, Time, ToolName};
use handsim_scenarios::{Count, Ending, Expect};

use super::Simulation;
use crate::{
    event::{Event, Impact},
    invariants::{EXPECT, shows},
    ledger::Ledger,
};

#[derive(Default)]
pub struct Tally {
    turns: BTreeMap<AgentName, usize>,
    calls: BTreeMap<ToolName, usize>,
    effects: BTreeMap<ToolName, usize>,
    /// The rest is of the present step only.
    began: Time,
    tokens: BTreeMap<AgentName, usize>,
    inputs: Vec<Arc<ModelInput>>,
    denied: BTreeMap<Text, Vec<Reason>>,
    /// Skills, experts and kinds of Memory. `denied` may name these too, but need not.
    also_denied: BTreeMap<Text, Vec<Reason>>,
}

type Checked = Result<(), String>;

impl Simulation<'_> {
    pub(super) fn check_expectations(&mut self, story: usize) {
        let teller = &self.tellers[story];
        let (Some(tally), Some(step)) = (&self.tally, teller.current_step()) else { return };
        let status = teller.focus.and_then(|case| teller.heard.get(&case));
        let checked = match teller.missed() {
            Some(injection) => Err(format!("the injected {injection} never fired")),
            None => {
                case(&step.expect, teller.rejected, status).and_then(|()| tally.check(&step.expect, &self.judge.ledger))
            }
        };
        if let Err(message) = checked {
            self.judge.fail(EXPECT, teller.focus, format!("{}: {message}", teller.place()));
        }
    }
}

impl Tally {
    pub fn observe(&mut self, now: Time, event: &Event) {
        match event {
            Event::Step { .. } => {
                self.began = now;
                (self.tokens, self.inputs, self.denied, self.also_denied) = Default::default();
            }
            Event::ModelReceived { input, .. } => {
                *self.turns.entry(input.speaker().clone()).or_default() += 1;
                let largest = self.tokens.entry(input.speaker().clone()).or_default();
                *largest = (input.receipt.tokens as usize).max(*largest);
                self.inputs.push(input.clone());
            }
            Event::ToolReceived { dispatch, effect, .. } => {
                let tool = &dispatch.call.tool;
                *self.calls.entry(tool.clone()).or_default() += 1;
                *self.effects.entry(tool.clone()).or_default() += usize::from(matches!(effect, Impact::Applied { .. }));
            }
            _ => {}
        }
    }

    pub fn stored(&mut self, rows: &[Row], ledger: &Ledger) {
        for row in rows {
            let Row::Result { action, outcome } = row else { continue };
            let (denied, name): (_, &str) = match ledger.action(*action).map(|it| &it.action.kind) {
                Some(ActionKind::Call(call)) => (&mut self.denied, &call.tool),
                Some(ActionKind::Handoff(handoff)) => (&mut self.denied, &handoff.to),
                Some(ActionKind::Delegate { expert, .. }) => (&mut self.also_denied, expert),
                Some(ActionKind::Skill { name } | ActionKind::Remember { kind: name, .. }) => {
                    (&mut self.also_denied, name)
                }
                _ => continue,
            };
            // An action that the end of its Run cut short was not denied.
            if let Some(reason) = outcome.reason().filter(|it| !matches!(it, Reason::Cancelled | Reason::Poisoned)) {
                denied.entry(name.into()).or_default().push(reason);
            }
        }
    }

    fn check(&self, expect: &Expect, ledger: &Ledger) -> Checked {
        let found =
            || self.denied.iter().chain(&self.also_denied).flat_map(|(name, all)| all.iter().map(move |it| (name, it)));
        if let Some(denied) = &expect.denied
            && !(self.denied.keys().all(|name| denied.contains_key(name))
                && denied.iter().all(|it| found().any(|found| found == it)))
        {
            return Err(format!("expected denied = {}, got {}", table(denied), table(found())));
        }
        for (wanted, texts) in [(true, &expect.sees), (false, &expect.never_sees)] {
            for (agent, text) in texts.iter().flat_map(|(agent, texts)| texts.iter().map(move |text| (agent, text))) {
                if self.inputs.iter().any(|input| input.speaker() == agent && shows(input, text)) != wanted {
                    let (expected, found) = if wanted { ("to see", "did not") } else { ("never to see", "did") };
                    return Err(format!("expected {agent} {expected} {text:?}, but it {found}"));
                }
            }
        }
        count("conversations", expect.conversations, ledger.conversations.len())?;
        count("runs", expect.runs, ledger.runs.len())?;
        count("seconds", expect.seconds, Duration::from(ledger.now - self.began).as_secs() as usize)?;
        totals("tokens", &expect.tokens, &self.tokens)?;
        totals("turns", &expect.turns, &self.turns)?;
        totals("calls", &expect.calls, &self.calls)?;
        totals("effects", &expect.effects, &self.effects)
    }
}

fn case(expect: &Expect, rejected: Option<Reason>, status: Option<&CaseStatus>) -> Checked {
    let latest = status.map(CaseStatus::latest);
    let ending = latest.and_then(|run| match run.state {
        RunState::Published => Some(Ending::Published),
        RunState::Parked => {
            run.open_interaction().map(|it| if it.is_question() { Ending::Question } else { Ending::Confirmation })
        }
        RunState::Refused(_) => Some(Ending::Refused),
        RunState::Cancelled => Some(Ending::Cancelled),
        RunState::Failed(_) => Some(Ending::Failed),
        RunState::Running | RunState::HandedOff => None,
    });
    let ending = rejected.map(|_| Ending::Rejected).or(ending);
    let reason = rejected.or(latest.and_then(|run| run.state.reason()));
    let because = reason.map(|reason| format!(" ({reason})")).unwrap_or_default();
    same("outcome", expect.outcome, ending).map_err(|message| message + &because)?;
    same("reason", expect.reason, reason)?;
    same("agent", expect.agent.as_ref(), latest.map(|run| &run.agent))?;
    let Some(publication) = latest.and_then(|run| run.publication.as_ref()) else {
        let needs_one = expect.citations.is_some() || expect.gaps.is_some();
        return if needs_one { Err("expected a Publication, and the case has none".into()) } else { Ok(()) };
    };
    count("citations", expect.citations, publication.citations.len())?;
    let sorted = |gaps: &[ToolName]| {
        format!("{:?}", gaps.iter().collect::<std::collections::BTreeSet<_>>().into_iter().collect::<Vec<_>>())
    };
    same("gaps", expect.gaps.as_deref().map(sorted), Some(sorted(&publication.gaps)))
}

fn same<T: PartialEq + Display>(key: &str, expected: Option<T>, found: Option<T>) -> Checked {
    match expected {
        Some(expected) if Some(&expected) != found.as_ref() => {
            Err(format!("expected {key} = {expected}, got {}", found.map_or("none".into(), |found| found.to_string())))
        }
        _ => Ok(()),
    }
}

fn count(key: impl Display, expected: Option<Count>, found: usize) -> Checked {
    expected.filter(|it| !it.holds(found)).map_or(Ok(()), |it| Err(format!("expected {key} = {it}, got {found}")))
}

fn totals<K: Ord + Display>(key: &str, expected: &BTreeMap<K, Count>, found: &BTreeMap<K, usize>) -> Checked {
    expected.iter().try_for_each(|(name, it)| {
        count(format_args!("{key}.{name}"), Some(*it), found.get(name).copied().unwrap_or(0))
    })
}

fn table<'a>(entries: impl IntoIterator<Item = (&'a Text, &'a Reason)>) -> String {
    let entries: Vec<_> = entries.into_iter().map(|(name, reason)| format!(" {name} = {reason}")).collect();
    format!("{{{} }}", entries.join(","))
}
