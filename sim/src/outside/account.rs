//! All that was seen of one telling of a story, judged as it comes.

use std::collections::{BTreeMap, BTreeSet};

use handsim_policy::{Config, Period, Text, Time, UserName};
use handsim_scenarios::Always;

use super::{Heard, Origins, RunView, Sight, Sighting, Supplied, Thought};
use crate::{Violation, event::Life, invariants::FROM_OUTSIDE};

/// The sightings of one telling, and the first violation among them.
pub struct Account {
    pub telling: u64,
    pub user: UserName,
    pub trace: Vec<Sighting>,
    /// The first one. Its `event` counts the trace from 1.
    pub violation: Option<Violation>,
    /// For each case, its places in the trace.
    cases: BTreeMap<usize, Vec<usize>>,
    judged: BTreeMap<&'static str, BTreeSet<usize>>,
}

/// What holds around every telling at the moment of a sighting.
#[derive(Clone, Copy)]
pub struct Circumstances<'a> {
    pub config: &'a Config,
    pub revision: u32,
    pub always: &'a Always,
    /// Since when no process has died or paused, and the database has lost no connection.
    pub calm_since: Time,
    /// The invariants that are not to be judged.
    pub skipped: &'a [&'a str],
}

pub(crate) type Clause = fn(&mut Hearing);

/// What an invariant is given: a sighting, those of its case before it, and a place for its findings.
pub(crate) struct Hearing<'a> {
    pub sight: &'a Sight,
    pub at: Time,
    pub by: Option<Life>,
    pub config: &'a Config,
    pub always: &'a Always,
    pub lease: Period,
    pub calm_since: Time,
    revision: u32,
    account: &'a Account,
    origins: &'a Origins,
    case: usize,
    judged: bool,
    breach: Option<String>,
}

impl Account {
    /// `telling` is its number.
    pub fn new(telling: u64, user: UserName) -> Self {
        Self { telling, user, trace: Vec::new(), violation: None, cases: BTreeMap::new(), judged: BTreeMap::new() }
    }

    /// Only a sighting that has a case is judged.
    pub fn see(&mut self, sighting: Sighting, origins: &mut Origins, around: Circumstances) {
        let Sighting { at, by, case, ref sight } = sighting;
        origins.note(self.telling, case, sight);
        let Some(case) = case else { return self.trace.push(sighting) };
        let Circumstances { config, revision, always, calm_since, skipped } = around;
        let (lease, mut first) = (config.limits.lease, None);
        for (name, clause) in FROM_OUTSIDE.into_iter().filter(|(name, _)| !skipped.contains(name)) {
            let (account, origins, judged, breach) = (&*self, &*origins, false, None);
            let mut it = Hearing {
                sight,
                at,
                by,
                config,
                always,
                lease,
                calm_since,
                revision,
                account,
                origins,
                case,
                judged,
                breach,
            };
            clause(&mut it);
            first = first.or(it.breach.map(|message| (name, message)));
            if it.judged {
                self.judged.entry(name).or_default().insert(case);
            }
        }
        self.cases.entry(case).or_default().push(self.trace.len());
        self.trace.push(sighting);
        first.into_iter().for_each(|(name, message)| self.fail(name, message));
    }

    /// As of the latest sighting.
    pub fn fail(&mut self, invariant: &'static str, message: String) {
        self.violation.get_or_insert(Violation { invariant, message, case: None, event: self.trace.len() as u64 });
    }

    /// How many cases each invariant has really judged.
    pub fn judged(&self) -> impl Iterator<Item = (&'static str, u64)> {
        self.judged.iter().map(|(name, cases)| (*name, cases.len() as u64))
    }

    /// Oldest first.
    pub fn of_case(&self, case: usize) -> impl DoubleEndedIterator<Item = &Sighting> {
        self.cases.get(&case).into_iter().flatten().map(|place| &self.trace[*place])
    }

    /// The requests at the model in this case.
    pub fn thoughts(&self, case: usize) -> impl DoubleEndedIterator<Item = &Thought> {
        self.of_case(case).filter_map(|it| if let Sight::Thought(it) = &it.sight { Some(&**it) } else { None })
    }
}

impl<'a> Hearing<'a> {
    pub fn require(&mut self, holds: bool, otherwise: impl FnOnce() -> String) {
        self.count();
        if !holds {
            self.breach.get_or_insert_with(otherwise);
        }
    }

    pub fn count(&mut self) {
        self.judged = true;
    }

    pub fn sightings(&self) -> impl Iterator<Item = &'a Sighting> + use<'a> {
        self.account.of_case(self.case)
    }

    pub fn earlier(&self) -> impl Iterator<Item = &'a Sight> + use<'a> {
        self.sightings().map(|it| &it.sight)
    }

    /// Of any of its cases, or of none.
    pub fn of_the_story(&self) -> impl Iterator<Item = &'a Sight> + use<'a> {
        self.account.trace.iter().rev().map(|it| &it.sight)
    }

    pub fn views(&self) -> impl Iterator<Item = &'a RunView> + use<'a> {
        self.earlier().filter_map(|it| if let Sight::Told(_, Heard::Run(run)) = it { Some(&**run) } else { None })
    }

    pub fn thoughts(&self) -> impl Iterator<Item = &'a Thought> + use<'a> {
        self.account.thoughts(self.case)
    }

    pub fn supplied(&self) -> impl Iterator<Item = &'a Supplied> + use<'a> {
        self.earlier().filter_map(|it| if let Sight::Supplied(it) = it { Some(&**it) } else { None })
    }

    /// Whether nothing says that its prompt is from another revision than `config`.
    pub fn is_under_present(&self, thought: &Thought) -> bool {
        thought.revision.is_none_or(|revision| revision == self.revision)
    }

    pub fn foreign(&self, text: &str) -> Option<Text> {
        self.origins.foreign(self.account.telling, text)
    }
}
