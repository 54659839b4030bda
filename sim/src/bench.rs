//! The stores that one job plays on, and the two checks that take more than one run.

use std::sync::Arc;

use handsim_scenarios::Scenario;
use handsim_storage::Database;

use crate::{
    Backend, Plan, Played, SimError, Stage, Violation,
    invariants::{DETERMINISTIC, SAME_DIGEST},
    play::Pulse,
    tell,
};

#[derive(Clone)]
pub enum Stores {
    Memory,
    Postgres(Database),
    /// Everything is played on each, and the two must agree on every event.
    Both(Database),
}

pub struct Bench {
    /// Its run is the one that is reported.
    first: Stage,
    second: Option<Stage>,
}

impl Stores {
    pub fn name(&self) -> &'static str {
        match self {
            Self::Memory => "memory",
            Self::Postgres(_) => "postgres",
            Self::Both(_) => "both",
        }
    }
}

impl Bench {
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

    pub fn play(&mut self, scenario: &Scenario, plan: &Plan) -> Result<Played, SimError> {
        let Some(second) = &mut self.second else { return self.first.play(scenario, plan) };
        let plan = plan.clone().traced();
        let (memory, postgres) = (self.first.play(scenario, &plan)?, second.play(scenario, &plan)?);
        Ok(compare(SAME_DIGEST, [("in memory", memory), ("on PostgreSQL", postgres)]))
    }

    /// Plays the run once more, to prove that it repeats.
    pub fn play_twice(&mut self, scenario: &Scenario, plan: &Plan) -> Result<Played, SimError> {
        let plan = plan.clone().traced();
        let once = self.play(scenario, &plan)?;
        if once.violation.as_ref().is_some_and(|violation| violation.invariant == SAME_DIGEST) {
            return Ok(once);
        }
        Ok(compare(DETERMINISTIC, [("the first time", once), ("the second time", self.first.play(scenario, &plan)?)]))
    }
}

/// The first run. If the second went differently, its violation is the first event at which they part.
fn compare(invariant: &'static str, [(first_name, mut first), (second_name, second)]: [(&str, Played); 2]) -> Played {
    if first.digest == second.digest {
        return first;
    }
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
    let case = first.trace.get(agreed).and_then(|(record, _)| first.ledger.case_in(&record.event));
    first.trace.truncate(agreed + 1);
    first.violation = Some(Violation { invariant, message, case, event: agreed as u64 + 1 });
    first
}
