//! What runs add up to. Every field is a sum or a minimum, so the order of adding makes no difference.

use std::{collections::BTreeMap, ops::Range};

use handsim_policy::Reason;
use handsim_scenarios::{Injection, Probe, Scenario};
use serde::{Deserialize, Serialize};
use strum::IntoEnumIterator;

use crate::{Handoffs, Plan, Played, RecoveryTimes, Shard, Violation};

pub type Counts = BTreeMap<&'static str, u64>;

/// What a search has added up, before its failures are shrunk.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(bound(deserialize = "'de: 'static"))]
pub struct Totals {
    /// Seeded or enumerated runs.
    pub runs: u64,
    /// Scripted runs, and those of failure files.
    pub scripts: u64,
    /// Of the runs, those with two planned faults.
    pub pairs: u64,
    pub events: u64,
    pub simulated_micros: u128,
    pub digest: u64,
    pub outcomes: Counts,
    pub faults: Counts,
    pub invariants: Counts,
    pub reasons: Counts,
    pub handoffs: Handoffs,
    pub recovery: RecoveryTimes,
    /// By the index of their scenario.
    pub scenarios: BTreeMap<usize, ScenarioTotals>,
    /// The first for each scenario and invariant.
    #[serde(skip)]
    pub findings: BTreeMap<(usize, &'static str), Finding>,
    /// The seeds that were covered, the points that a sweep found, and whether the search came to its end.
    pub seeds: Range<u64>,
    pub points: u64,
    pub complete: bool,
    /// They are of only this part of a search.
    pub shard: Option<Shard>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(bound(deserialize = "'de: 'static"))]
pub struct ScenarioTotals {
    pub runs: u64,
    pub failed: u64,
    /// A planted bug may well keep a probe out of reach.
    pub flawed: bool,
    pub probes: Counts,
    /// The faults of a failure file that did not fire.
    pub unfired: Vec<Injection>,
}

/// A run that failed, as it was found.
#[derive(Clone, Serialize, Deserialize)]
#[serde(bound(deserialize = "'de: 'static"))]
pub struct Finding {
    /// Its place in the search. Scripts come first, then seeds from the lowest.
    pub rank: u64,
    pub scenario: usize,
    pub plan: Plan,
    pub violation: Violation,
    pub fired: Vec<Injection>,
    /// It never came back, so it must not be played again.
    pub hung: bool,
}

impl Totals {
    /// Counts one run of the scenario with this index.
    pub fn add(&mut self, rank: u64, index: usize, scenario: &Scenario, plan: &Plan, played: &Played) {
        let scripted = plan.expects || scenario.replay.is_some();
        self.scripts += u64::from(scripted);
        self.runs += u64::from(!scripted);
        self.pairs += u64::from(!scripted && plan.faults.as_ref().is_some_and(|faults| faults.len() == 2));
        self.events += played.ledger.event;
        self.simulated_micros += u128::from(played.ledger.now.0);
        self.digest = self.digest.wrapping_add(played.digest);
        add(&mut self.outcomes, played.outcomes.iter().map(|outcome| (*outcome, 1)));
        add(&mut self.faults, played.fired.iter().map(|it| (it.fault.into(), 1)));
        add(&mut self.invariants, played.judged.iter().copied());
        add(&mut self.reasons, Reason::iter().map(Into::into).zip(played.reasons));
        self.handoffs += &played.handoffs;
        self.recovery += &played.recovery;
        let own = self.scenarios.entry(index).or_default();
        own.runs += u64::from(!scripted);
        own.flawed |= plan.flaw.is_some() || plan.plugins.has_flaw();
        own.failed += u64::from(played.violation.is_some());
        add(&mut own.probes, Probe::iter().map(Into::into).zip(played.probes));
        if scenario.replay.is_some() {
            own.unfired.clone_from(&played.unfired);
        }
        if let Some(violation) = played.violation.clone() {
            self.find(Finding {
                rank,
                scenario: index,
                plan: plan.clone(),
                violation,
                fired: played.fired.clone(),
                hung: false,
            });
        }
    }

    pub(super) fn find(&mut self, finding: Finding) {
        self.scenarios.entry(finding.scenario).or_default();
        let key = (finding.scenario, finding.violation.invariant);
        if self.findings.get(&key).is_none_or(|first| finding.rank < first.rank) {
            self.findings.insert(key, finding);
        }
    }

    pub(super) fn merge(mut self, other: Self) -> Self {
        self.runs += other.runs;
        self.scripts += other.scripts;
        self.pairs += other.pairs;
        self.events += other.events;
        self.simulated_micros += other.simulated_micros;
        self.digest = self.digest.wrapping_add(other.digest);
        add(&mut self.outcomes, other.outcomes);
        add(&mut self.faults, other.faults);
        add(&mut self.invariants, other.invariants);
        add(&mut self.reasons, other.reasons);
        self.handoffs += &other.handoffs;
        self.recovery += &other.recovery;
        for (index, other) in other.scenarios {
            let own = self.scenarios.entry(index).or_default();
            own.runs += other.runs;
            own.failed += other.failed;
            own.flawed |= other.flawed;
            own.unfired.extend(other.unfired);
            add(&mut own.probes, other.probes);
        }
        other.findings.into_values().for_each(|finding| self.find(finding));
        self
    }

    /// Over all scenarios.
    pub fn probes(&self) -> Counts {
        let mut all = Counts::new();
        self.scenarios.values().for_each(|scenario| add(&mut all, scenario.probes.clone()));
        all
    }
}

fn add(counts: &mut Counts, more: impl IntoIterator<Item = (&'static str, u64)>) {
    more.into_iter()
        .filter(|(_, count)| *count > 0)
        .for_each(|(name, count)| *counts.entry(name).or_default() += count);
}
