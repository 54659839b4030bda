//! All that changes during a drill, under one lock: the tellings, the workers' states and the present deployment.

use std::{
    collections::{BTreeMap, BTreeSet, HashMap},
    sync::Arc,
};

use handsim_policy::{CaseId, Commit, Deployment, Invalid, Lease, Period, Row, RunId, SourceName, Time};
use handsim_scenarios::{Injection, Scenario, Story};
use handsim_server::Backing;
use handsim_sim::{
    RecoveryTimes,
    event::Life,
    outside::{Change, Circumstances, Inside, Origins, Sight, Sighting},
};

use super::Telling;
use crate::{Drill, results::Finding, rig::workers::Slot, scale::Scale};

/// What has been written in tellings that are over is forgotten each time that this many have ended.
const FORGET_EVERY: u64 = 256;

pub struct Book {
    pub scenario: &'static Scenario,
    scale: Scale,
    skipped: Vec<&'static str>,

    /// They stay for a while after their last step, since a worker may not have done with them.
    pub tellings: BTreeMap<u64, Telling>,
    pub playing: BTreeSet<u64>,
    /// The latest telling, while they play one at a time. Whatever says nothing about whose it is, is this one's.
    pub sole: Option<u64>,
    pub origins: Origins,
    pub cases: HashMap<CaseId, Whose>,
    runs: HashMap<RunId, u64>,

    pub slots: Vec<Slot>,
    /// As the stories have it, and as the workers get it.
    pub intended: Arc<Deployment>,
    pub deployment: Arc<Deployment>,
    pub revision: u32,
    pub sources: Vec<SourceName>,

    /// Under load: faults that strike whichever telling comes to their point next.
    pub armed: Vec<Injection>,
    /// When the latest fault ends; and when that does, or anything else last happened to a worker.
    pub troubled_until: Time,
    pub calm_since: Time,
    /// The latest request that a worker did not serve: its process, and what it said.
    pub last_mishap: Option<(usize, String)>,
    pub tally: Tally,
    /// The first of each invariant.
    pub findings: Vec<Finding>,
}

/// A telling and its case, as far as they are known.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Whose {
    pub telling: Option<u64>,
    pub case: Option<usize>,
}

#[derive(Default)]
pub struct Tally {
    pub tellings: u64,
    /// Those with no fault of their own, which come first.
    pub calm_tellings: u64,
    pub failed: u64,
    pub retired: u64,
    pub events: u64,
    pub cases: u64,
    pub thoughts: u64,
    /// Requests at the model, and calls at suppliers, that did not say whose they were.
    pub anonymous: u64,
    pub kills: u64,
    pub pauses: u64,
    pub cut_commits: u64,
    pub database_crashes: u64,
    pub exits: u64,
    pub faults: BTreeMap<&'static str, u64>,
    pub outcomes: BTreeMap<&'static str, u64>,
    pub judged: BTreeMap<&'static str, u64>,
    pub recovery: RecoveryTimes,
}

impl Book {
    pub fn new(scenario: &'static Scenario, scale: Scale, drill: &Drill) -> Result<Self, Invalid> {
        let config = scenario.deployment.config();
        Ok(Self {
            scenario,
            scale,
            skipped: drill.skip.clone(),
            tellings: BTreeMap::new(),
            playing: BTreeSet::new(),
            sole: None,
            origins: Origins::default(),
            cases: HashMap::new(),
            runs: HashMap::new(),
            slots: vec![Slot::default(); drill.workers],
            intended: scenario.deployment.clone(),
            deployment: Arc::new(scale.deployment(config, 1)?),
            revision: 1,
            sources: config.sources.keys().cloned().collect(),
            armed: Vec::new(),
            troubled_until: Time(0),
            calm_since: Time(0),
            last_mishap: None,
            tally: Tally::default(),
            findings: Vec::new(),
        })
    }

    pub fn begin(&mut self, story: &'static Story, pins: Vec<Injection>, alone: bool) -> u64 {
        self.tally.tellings += 1;
        let number = self.tally.tellings;
        self.tellings.insert(number, Telling::new(number, self.scenario, story, pins));
        self.playing.insert(number);
        self.sole = alone.then_some(number);
        number
    }

    pub fn retire(&mut self, number: u64) {
        let Some(telling) = self.tellings.remove(&number) else { return };
        telling.cases.iter().for_each(|case| _ = self.cases.remove(case));
        telling
            .commits
            .iter()
            .flat_map(|(_, it)| &it.change.rows)
            .filter_map(Row::run)
            .for_each(|run| _ = self.runs.remove(&run));
        self.tally.retired += 1;
        if self.tally.retired.is_multiple_of(FORGET_EVERY) {
            self.origins.forget_before(self.tellings.keys().next().copied().unwrap_or(number));
        }
    }

    /// Of one that is playing, or is yet to be retired.
    pub fn telling(&mut self, number: u64) -> &mut Telling {
        self.tellings.get_mut(&number).expect("only its own user retires a telling")
    }

    pub fn telling_of(&mut self, whose: Whose) -> Option<&mut Telling> {
        self.tellings.get_mut(&whose.telling?)
    }

    /// The sole telling, if there is one.
    pub fn anyones(&self) -> Whose {
        Whose { telling: self.sole, case: None }
    }

    pub fn life_of(&self, process: usize) -> Life {
        Life { process, life: self.slots[process].life }
    }

    pub fn see(&mut self, whose: Whose, by: Option<Life>, sight: Sight) {
        let Some(telling) = whose.telling.and_then(|number| self.tellings.get_mut(&number)) else { return };
        let around = Circumstances {
            config: self.deployment.config(),
            revision: self.revision,
            always: &self.scenario.always,
            calm_since: self.calm_since,
            skipped: &self.skipped,
        };
        let had_failed = telling.account.violation.is_some();
        telling.account.see(Sighting { at: Backing::now(), by, case: whose.case, sight }, &mut self.origins, around);
        self.tally.events += 1;
        if !had_failed {
            self.report(whose);
        }
    }

    /// What happens to a worker or to the database happens in every story.
    pub fn see_everywhere(&mut self, by: Option<Life>, sight: Sight) {
        let now = Backing::now();
        self.calm_since = self.calm_since.max(now);
        if !matches!(sight, Sight::Process(Change::Up | Change::Exited)) {
            self.troubled_until = self.troubled_until.max(now);
        }
        for telling in self.playing.clone() {
            self.see(Whose { telling: Some(telling), case: None }, by, sight.clone());
        }
    }

    pub fn fail(&mut self, number: u64, invariant: &'static str, message: String) {
        let account = &mut self.telling(number).account;
        if account.violation.is_none() {
            account.fail(invariant, message);
            self.report(Whose { telling: Some(number), case: None });
        }
    }

    fn report(&mut self, whose: Whose) {
        let Some(telling) = whose.telling.and_then(|number| self.tellings.get(&number)) else { return };
        let Some(violation) = &telling.account.violation else { return };
        self.tally.failed += 1;
        if self.findings.iter().all(|known| known.report.invariant != violation.invariant) {
            self.findings.push(Finding::new(&self.scenario.name, telling, violation));
        }
    }

    /// Returns the lives that have the revision before it.
    pub fn deploy(&mut self, intended: Arc<Deployment>) -> Result<Vec<Life>, Invalid> {
        self.deployment = Arc::new(self.scale.deployment(intended.config(), self.revision + 1)?);
        let added: Vec<_> = intended.config().sources.keys().filter(|it| !self.sources.contains(it)).cloned().collect();
        self.sources.extend(added);
        (self.intended, self.revision) = (intended, self.revision + 1);
        self.see_everywhere(None, Sight::Deployed(self.revision));
        Ok((0..self.slots.len()).map(|process| self.life_of(process)).collect())
    }

    pub fn overhear(&mut self, by: Life, commit: &Arc<Commit>) -> Whose {
        let whose = self.cases.get(&commit.change.case).copied().unwrap_or_default();
        if let Some(number) = whose.telling {
            self.runs.extend(commit.change.rows.iter().filter_map(Row::run).map(|run| (run, number)));
            self.telling(number).commits.push((by, commit.clone()));
        }
        whose
    }

    pub fn renewed(&mut self, sent: Time, by: Life, lease: Lease, period: Period) {
        if let Some(number) = self.runs.get(&lease.run).copied() {
            self.telling(number).history.push((sent, Inside::Renewed(by, lease, period)));
        }
    }
}
