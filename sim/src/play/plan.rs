//! What to play, and what came of it.

use handsim_policy::{Reason, Text};
use handsim_scenarios::{Fault, Injection, Point, Probe, Scenario};
use serde::{Deserialize, Serialize};
use strum::EnumCount;

use crate::{
    Flaw, Handoffs, Plugins, RecoveryTimes, Violation,
    event::Record,
    invariants::{self, EXPECT},
    ledger::Ledger,
};

/// Which run of a scenario to play.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Plan {
    /// With a seed all stories play at once.
    pub seed: Option<u64>,
    /// The one story that plays without a seed.
    pub story: usize,
    /// Whether the steps' `expect` and `inject` count.
    pub expects: bool,
    /// Exactly these faults, each with its story and step. Without a list, the seed draws them.
    pub faults: Option<Vec<Injection>>,
    /// The seed does not aim its faults: one point in this many gets one, of any kind.
    pub uniform: Option<u64>,
    pub flaw: Option<Flaw>,
    /// The user's own code.
    #[serde(skip)]
    pub plugins: Plugins,
    /// Stop after this event.
    pub until: Option<u64>,
    /// Keep every event, and every point that was reached. A search keeps only a digest and counters.
    pub traced: bool,
}

/// What came of one run.
pub struct Played {
    pub digest: u64,
    pub violation: Option<Violation>,
    /// Where each case came to rest.
    pub outcomes: Vec<&'static str>,
    /// How many cases each invariant judged.
    pub judged: Vec<(&'static str, u64)>,
    pub probes: [u64; Probe::COUNT],
    pub reasons: [u64; Reason::COUNT],
    pub handoffs: Handoffs,
    pub recovery: RecoveryTimes,
    /// With their story and step, so that they can be played again.
    pub fired: Vec<Injection>,
    pub unfired: Vec<Injection>,
    pub reached: Vec<Reached>,
    /// Each event, with the digest up to it.
    pub trace: Vec<(Record, u64)>,
    pub ledger: Ledger,
}

/// A point that a run came to.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Reached {
    pub story: Text,
    pub step: usize,
    pub point: Point,
    pub nth: u32,
    /// Whether its request may be duplicated.
    pub repeatable: bool,
    /// Whether it is a call to a supplier that the user plugged in.
    pub own_supplier: bool,
}

impl Reached {
    /// This fault, at exactly this point.
    pub fn pin(&self, fault: Fault) -> Injection {
        Injection {
            story: Some(self.story.clone()),
            step: Some(self.step),
            ..Injection::new(fault, self.point.clone(), self.nth)
        }
    }
}

impl Plan {
    /// One story alone, with its `expect` and `inject`.
    pub fn scripted(story: usize) -> Self {
        Self {
            seed: None,
            story,
            expects: true,
            faults: Some(Vec::new()),
            uniform: None,
            flaw: None,
            plugins: Plugins::default(),
            until: None,
            traced: false,
        }
    }

    /// All stories at once, under the faults that this seed draws.
    pub fn seeded(seed: u64) -> Self {
        Self { seed: Some(seed), expects: false, faults: None, ..Self::scripted(0) }
    }

    /// With that seed's timing, or with one story's scripted timing, and only these faults.
    pub fn pinned(seed: Option<u64>, story: usize, faults: Vec<Injection>) -> Self {
        Self { seed, expects: false, faults: Some(faults), ..Self::scripted(story) }
    }

    /// The one run that a failure file describes. `None` is any other scenario.
    pub fn of_failure_file(scenario: &Scenario) -> Result<Option<Self>, String> {
        Self::of_failure_file_with(scenario, &Plugins::default())
    }

    pub(crate) fn of_failure_file_with(scenario: &Scenario, plugins: &Plugins) -> Result<Option<Self>, String> {
        let Some(replay) = &scenario.replay else { return Ok(None) };
        // Without that code it would pass, and prove nothing.
        let present = plugins.names();
        if let Some(missing) = replay.plugins.iter().find(|name| !present.contains(name)) {
            return Err(format!(
                "{}: this run needs your own `{missing}`. Play it from a `handsim::Test` that has it, or take it out of `plugins`",
                scenario.location
            ));
        }
        let flaw = replay.flaw.as_deref().map(Flaw::named).transpose();
        let flaw = flaw.map_err(|unknown| format!("{}: in [replay], {unknown}", scenario.location))?;
        if let Some(unknown) =
            replay.invariant.as_deref().filter(|name| !invariants::is_known(name) && plugins.rule(name).is_none())
        {
            let place = &scenario.location;
            return Err(format!(
                "{place}: in [replay], unknown invariant `{unknown}`; `handsim list invariants` names them"
            ));
        }
        let expects = replay.seed.is_none() && replay.invariant.as_deref().is_none_or(|invariant| invariant == EXPECT);
        Ok(Some(Self { expects, flaw, ..Self::pinned(replay.seed, 0, replay.faults.clone()) }))
    }

    /// Whether this is the failure file of a run that did not repeat, which takes two runs to show.
    pub fn needs_two_runs(scenario: &Scenario) -> bool {
        scenario.replay.as_ref().is_some_and(|replay| replay.invariant.as_deref() == Some(invariants::DETERMINISTIC))
    }

    /// With this known bug planted.
    pub fn with_flaw(self, flaw: Option<Flaw>) -> Self {
        Self { flaw, ..self }
    }

    /// With the same flaw and plug-ins as the other.
    pub fn with_code_of(self, other: &Self) -> Self {
        Self { flaw: other.flaw, plugins: other.plugins.clone(), ..self }
    }

    /// Keeping every event.
    pub fn traced(self) -> Self {
        Self { traced: true, ..self }
    }
}
