//! From a run that failed to something that a person can use: a small file, and a few lines that tell it.

mod explain;
mod shrink;

use std::{fs, io, path::Path};

use handsim_scenarios::{Form, Replay, Scenario, Story};

pub(crate) use self::explain::key_events;
use self::{explain::explain, shrink::Shrinker};
use crate::{
    Bench, Finding, Plan, SimError, Stores, Timeline, Violation,
    invariants::{DETERMINISTIC, EXPECT},
    with_generated_stories,
};

/// How many events shrinking may simulate before it settles for taking faults away one by one.
const MEMORY_BUDGET: u64 = 400_000;
const POSTGRES_BUDGET: u64 = 5_000;

/// A finding, shrunk and explained.
pub struct Failure {
    /// Only the stories and steps that it takes.
    pub scenario: Scenario,
    pub plan: Plan,
    pub violation: Violation,
    pub shrunk_from: usize,
    pub explanation: Vec<String>,
    /// A run that hung, or that does not repeat, has none.
    pub timeline: Option<Timeline>,
    /// It does not happen in memory alone.
    pub needs_postgres: bool,
}

impl Failure {
    /// Shrinks a finding, unless it is a failure file's own run, and explains it.
    pub fn study(scenario: &Scenario, finding: &Finding, stores: &Stores) -> Result<Self, SimError> {
        let mut failure = Self::as_found(scenario, finding);
        if finding.hung || finding.violation.invariant == DETERMINISTIC {
            return Ok(failure);
        }
        // Memory is far faster, and unless a store is at fault it fails alike.
        if !failure.refine(&mut Bench::new(&Stores::Memory)?, MEMORY_BUDGET)? && !matches!(stores, Stores::Memory) {
            failure.needs_postgres = true;
            let mut bench = Bench::new(stores)?;
            let refined = failure.refine(&mut bench, POSTGRES_BUDGET);
            bench.close().and(refined)?;
        }
        Ok(failure)
    }

    /// How many it takes.
    pub fn faults(&self) -> usize {
        count_faults(&self.scenario, &self.plan)
    }

    fn as_found(scenario: &Scenario, finding: &Finding) -> Self {
        let Finding { plan, violation, fired, .. } = finding;
        let generated = plan.seed.and_then(|seed| with_generated_stories(scenario, seed));
        let (mut scenario, expects) = (generated.unwrap_or_else(|| scenario.clone()), violation.invariant == EXPECT);
        if plan.seed.is_none() {
            scenario.stories = vec![scenario.stories.swap_remove(plan.story)];
        }
        let faults = match &plan.faults {
            None => fired.clone(),
            // An `expect` is about its own `inject`, so those stay in the story. For any other failure they are pins.
            Some(planned) if plan.expects && !expects => {
                scenario.stories[0].injections().chain(planned.clone()).collect()
            }
            Some(planned) => planned.clone(),
        };
        let plan = Plan { expects, ..Plan::pinned(plan.seed, 0, faults).with_code_of(plan) };
        let (shrunk_from, violation) = (count_faults(&scenario, &plan), violation.clone());
        Self { scenario, plan, violation, shrunk_from, explanation: Vec::new(), timeline: None, needs_postgres: false }
    }

    /// `false` if it does not fail on this bench.
    fn refine(&mut self, bench: &mut Bench, budget: u64) -> Result<bool, SimError> {
        let invariant = self.violation.invariant;
        let Some(mut shrinker) = Shrinker::new(bench, &self.scenario, &self.plan, invariant, budget)? else {
            return Ok(false);
        };
        if self.scenario.replay.is_none() {
            shrinker.shrink()?;
        }
        let played;
        (self.scenario, self.plan, played) = shrinker.finish();
        self.explanation = explain(&played);
        self.timeline = Some(Timeline::new(&self.scenario, &self.plan, &played)?);
        self.violation = played.violation.expect("the shrinker keeps only runs that fail");
        Ok(true)
    }
}

/// As its file has them: one that strikes `every` time counts once.
fn count_faults(scenario: &Scenario, plan: &Plan) -> usize {
    let injected = scenario.stories.iter().filter(|_| plan.expects).flat_map(Story::injections);
    injected.count() + plan.faults.as_ref().map_or(0, Vec::len)
}

/// Writes a pinned run of this scenario as a failure file.
pub fn write_run(scenario: &Scenario, plan: &Plan, invariant: Option<&str>, path: &Path, form: Form) -> io::Result<()> {
    let replay = Replay {
        seed: plan.seed,
        invariant: invariant.map(Into::into),
        flaw: plan.flaw.map(|flaw| flaw.to_string().into()),
        plugins: plan.plugins.names(),
        faults: plan.faults.clone().unwrap_or_default(),
        ..Replay::default()
    };
    let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
    let written = fs::create_dir_all(folder)
        .and_then(|()| fs::write(path, scenario.failure_file(&replay, plan.expects, form, folder)?));
    written.map_err(|error| io::Error::other(format!("cannot write {}: {error}", path.display())))
}
