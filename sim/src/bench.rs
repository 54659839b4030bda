//! The stores that one job plays on, and the two checks that take more than one run.

use std::sync::Arc;

use handsim_scenarios::Scenario;
use handsim_storage::Database;

use crate::{
    Backend, Plan, Played, Plugins, SimError, Stage, Violation,
    invariants::{DETERMINISTIC, SAME_DIGEST},
    play::Pulse,
    tell,
};

/// The trace of a scenario with more steps is so large that it is made only once two runs have differed.
const TRACED_STEPS: usize = 200;

/// What runs are played on.
#[derive(Clone)]
pub enum Stores {
    Memory,
    Postgres(Database),
    /// Everything is played on each, and the two must agree on every event.
    Both(Database),
}

/// Plays single runs, one after another.
pub struct Bench {
    /// Its run is the one that is reported.
    first: Stage,
    second: Option<Stage>,
}

impl Stores {
    /// As `--store` has it.
    pub fn name(&self) -> &'static str {
        match self {
            Self::Memory => "memory",
            Self::Postgres(_) => "postgres",
            Self::Both(_) => "both",
        }
    }
}

impl Bench {
    /// On PostgreSQL, it makes a schema of its own.
    pub fn new(stores: &Stores) -> Result<Self, SimError> {
        Self::with_pulse(stores, Arc::default())
    }

    pub(crate) fn with_pulse(stores: &Stores, pulse: Arc<Pulse>) -> Result<Self, SimError> {
        let (first, second) = match stores {
            Stores::Memory => (Backend::memory(), None),
            Stores::Postgres(database) => (Backend::postgres(database)?, None),
            Stores::Both(database) => (Backend::memory(), Some(Backend::postgres(database)?)),
        };
        let stage = |backend| Stage::new(backend, pulse.clone());
        Ok(Self { first: stage(first), second: second.map(stage) })
    }

    /// The schema that it works in, if it uses PostgreSQL.
    pub fn schema(&self) -> Option<&str> {
        self.second.as_ref().unwrap_or(&self.first).backend.schema()
    }

    /// Removes its schema. Dropping a bench leaves the schema as it is.
    pub fn close(self) -> Result<(), SimError> {
        self.second.unwrap_or(self.first).backend.close()
    }

    /// Plays one run from an empty store. On both stores, a difference is its violation.
    pub fn play(&mut self, scenario: &Scenario, plan: &Plan) -> Result<Played, SimError> {
        let Some(second) = &mut self.second else { return self.first.play(scenario, plan) };
        let both = |plan: &Plan| Ok([self.first.play(scenario, plan)?, second.play(scenario, plan)?]);
        compare(SAME_DIGEST, ["in memory", "on PostgreSQL"], scenario, plan, both)
    }

    /// Plays the run once more, to prove that it repeats.
    pub fn play_twice(&mut self, scenario: &Scenario, plan: &Plan) -> Result<Played, SimError> {
        let twice = |plan: &Plan| Ok([self.play(scenario, plan)?, self.first.play(scenario, plan)?]);
        compare(DETERMINISTIC, ["the first time", "the second time"], scenario, plan, twice)
    }
}

/// The first of two runs that must be alike.
fn compare(
    invariant: &'static str,
    [first_name, second_name]: [&str; 2],
    scenario: &Scenario,
    plan: &Plan,
    mut play: impl FnMut(&Plan) -> Result<[Played; 2], SimError>,
) -> Result<Played, SimError> {
    let steps: usize = scenario.stories.iter().map(|story| story.steps.len()).sum();
    let plan = &Plan { traced: plan.traced || steps <= TRACED_STEPS, ..plan.clone() };
    let [mut first, mut second] = play(plan)?;
    if are_alike(&first, &second) || first.violation.as_ref().is_some_and(|it| it.invariant == SAME_DIGEST) {
        return Ok(first);
    }
    if !plan.traced {
        [first, second] = play(&plan.clone().traced())?;
    }
    if !are_alike(&first, &second) {
        return Ok(parting(invariant, &plan.plugins, [(first_name, first), (second_name, second)]));
    }
    let message = "the runs differed, and did not when they were played again to see where".into();
    Ok(Played { violation: Some(Violation { invariant, message, case: None, event: 0 }), ..first })
}

fn are_alike(one: &Played, other: &Played) -> bool {
    one.digest == other.digest && one.violation == other.violation
}

/// The first run, with the first event at which the two part as its violation.
fn parting(
    invariant: &'static str,
    plugins: &Plugins,
    [(first_name, mut first), (second_name, second)]: [(&str, Played); 2],
) -> Played {
    let agreed = first.trace.iter().zip(&second.trace).take_while(|((_, one), (_, other))| one == other).count();
    let told = |played: &Played| played.trace.get(agreed).map(|(record, _)| tell::line(record, &played.ledger));
    let (mut one, mut other) = (told(&first), told(&second));
    if one == other {
        // They differ in something that a sentence leaves out.
        let whole =
            |played: &Played| played.trace.get(agreed).and_then(|(record, _)| serde_json::to_string(record).ok());
        (one, other) = (whole(&first), whole(&second));
    }
    let [one, other] = [one, other].map(|told| told.map_or("the run is over".into(), |told| told.trim().to_owned()));
    let message = format!("the runs first differ at event {}\n{first_name}: {one}\n{second_name}: {other}", agreed + 1);
    let message =
        plugins.blame([&first, &second], agreed).map_or(message.clone(), |blame| format!("{blame}\n{message}"));
    let case = first.trace.get(agreed).and_then(|(record, _)| first.ledger.case_in(&record.event));
    first.trace.truncate(agreed + 1);
    first.violation = Some(Violation { invariant, message, case, event: agreed as u64 + 1 });
    first
}
