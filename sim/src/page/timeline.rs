//! One run, as the page draws it.

use handsim_policy::{AgentName, CaseId, Text, UserName};
use handsim_scenarios::Scenario;
use serde::Serialize;
use strum::EnumMessage;

use super::{
    baseline::Baseline,
    detail::{Detail, Details, Grant},
    entry::Entry,
    owners::{Owners, Tenure},
    route::Router,
    spells::{Spell, spells},
    story,
};
use crate::{Plan, Played, SimError, markers::without_markers, tell};

/// A browser cannot scroll through many more rows than this. A longer run keeps its last events.
const EVENT_LIMIT: usize = 250_000;

/// Events are named by their number in this run.
#[derive(Serialize)]
pub struct Timeline {
    pub(super) scenario: String,
    pub(super) title: String,
    /// What to add to a number to show it, since a replay numbers its runs straight through.
    pub(super) offset: u64,
    /// Its name, and what it does.
    pub(super) flaw: Option<(&'static str, &'static str)>,
    pub(super) violation: Option<Breach>,
    /// The few events that tell what happened.
    pub(super) story: Vec<u64>,
    /// A run without faults has none.
    pub(super) baseline: Option<Baseline>,
    pub(super) events: Vec<Shown>,
    pub(super) spells: Vec<Spell>,
    /// `r1` is the first.
    pub(super) runs: Vec<RunSheet>,
    #[serde(flatten)]
    pub(super) details: Details,
}

#[derive(Serialize)]
pub struct Breach {
    pub(super) invariant: &'static str,
    pub(super) rule: &'static str,
    pub(super) message: String,
    pub(super) event: u64,
    /// The number of its first Run.
    pub(super) case: Option<usize>,
}

#[derive(Serialize)]
pub struct Shown {
    #[serde(flatten)]
    pub(super) entry: Entry,
    #[serde(flatten)]
    pub(super) detail: Detail,
}

#[derive(Serialize)]
pub struct RunSheet {
    /// The number of the first Run of its case.
    case: usize,
    user: UserName,
    agent: AgentName,
    message: Text,
    /// A refused Run has none.
    grant: Option<Grant>,
    owners: Vec<Tenure>,
}

impl Timeline {
    /// `played` is the traced run of this plan. If it had faults, it is played once more without them, in memory.
    pub fn new(scenario: &Scenario, plan: &Plan, played: &Played) -> Result<Self, SimError> {
        let (ledger, owners) = (&played.ledger, Owners::of(played));
        let (router, mut details) = (Router::new(played, &owners), Details::new(played));
        let kept = &played.trace[played.trace.len().saturating_sub(EVENT_LIMIT)..];
        let events = kept.iter().map(|(record, _)| Shown {
            entry: Entry::new(record, &router, ledger, story::gloss(record, &owners, ledger)),
            detail: details.of(record, &owners, ledger),
        });
        let events = events.collect();
        let number = |case: CaseId| ledger.runs.get(&case.first_run()).map(|run| run.number);
        let mut runs: Vec<_> = ledger.runs.values().collect();
        runs.sort_by_key(|run| run.number);
        let runs = runs.into_iter().map(|run| RunSheet {
            case: number(run.case).unwrap_or(run.number),
            user: run.record.conversation.user.clone(),
            agent: run.record.conversation.agent.clone(),
            message: tell::quote(&run.record.message.text).into(),
            grant: run.record.grant.as_ref().map(|grant| details.grant(grant)),
            owners: owners.tenures(run.id()).to_vec(),
        });
        Ok(Self {
            scenario: scenario.name.clone(),
            title: match plan.seed {
                Some(seed) => format!("seed {seed}"),
                None => format!("story {}", tell::quote(&scenario.stories[plan.story].name)),
            },
            offset: 0,
            flaw: plan.flaw.map(|flaw| (flaw.into(), flaw.get_documentation().unwrap_or_default())),
            violation: played.violation.as_ref().map(|it| Breach {
                invariant: it.invariant,
                rule: plan.plugins.rule(it.invariant).unwrap_or_else(|| story::rule(it.invariant)),
                message: without_markers(&it.message),
                event: it.event,
                case: it.case.and_then(number),
            }),
            story: story::events(played),
            baseline: Baseline::of(scenario, plan, played)?,
            events,
            spells: spells(played),
            runs: runs.collect(),
            details,
        })
    }

    /// Numbers its events on from those of the runs that were told before it.
    pub fn numbered_after(self, events: u64) -> Self {
        Self { offset: events, ..self }
    }
}
