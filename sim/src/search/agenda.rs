//! What a search has to play, handed out one item at a time.

use std::{
    ops::Range,
    sync::{
        Arc,
        atomic::{AtomicBool, AtomicU64, Ordering},
    },
    time::{Duration, Instant},
};

use handsim_scenarios::Injection;

use super::{Search, Shard, Strategy};
use crate::{Bench, Plan, Played, SimError, Stores, sweep};

/// One seed in this many is played twice. With the user's own code in it, every run is.
const REPEAT_EVERY: u64 = 100;

#[derive(Clone)]
pub enum Item {
    /// One story as scripted, or the one run of a failure file.
    Script { scenario: usize, story: usize },
    /// Every scenario under this seed.
    Seed(u64),
    /// One story with one fault, or with none. With `paired`, each second fault follows.
    Sweep { scenario: usize, story: usize, fault: Option<Injection>, paired: bool },
}

/// One of the runs that an item stands for.
pub struct Run {
    pub rank: u64,
    pub scenario: usize,
    pub plan: Plan,
    /// To prove that it repeats.
    pub twice: bool,
}

pub struct Agenda {
    /// Each with its rank, which is its place in the whole search, whichever shard plays it. The seeds come after them.
    listed: Vec<(u64, Item)>,
    seeds: Range<u64>,
    /// The rank of the first of those seeds, and one past every rank.
    ranks: Range<u64>,
    /// How many points a sweep found.
    pub points: u64,
    next: AtomicU64,
    began: Instant,
    budget: Option<Duration>,
    stop: Arc<AtomicBool>,
    closed: AtomicBool,
}

impl Search {
    fn equip(&self, plan: Plan) -> Plan {
        Plan { flaw: self.flaw.or(plan.flaw), plugins: self.plugins.clone(), ..plan }
    }
}

impl Agenda {
    pub fn new(search: &Search) -> Result<Self, SimError> {
        let stories = search.scenarios.iter().enumerate().flat_map(|(index, scenario)| {
            let plays = if scenario.replay.is_some() { 1 } else { scenario.stories.len() };
            (0..plays).map(move |story| (index, story))
        });
        let (mut listed, mut points) = (Vec::new(), 0);
        let mut surveyor = Bench::new(&Stores::Memory)?;
        for (scenario, story) in stories {
            let of = &search.scenarios[scenario];
            let (Strategy::Sweep { pairs }, None) = (&search.strategy, &of.replay) else {
                listed.push(Item::Script { scenario, story });
                continue;
            };
            let reached = surveyor.play(of, &search.equip(Plan::pinned(None, story, Vec::new())).traced())?.reached;
            points += reached.len() as u64;
            listed.push(Item::Sweep { scenario, story, fault: None, paired: false });
            let item = |(fault, paired): (_, bool)| Item::Sweep {
                scenario,
                story,
                fault: Some(fault),
                paired: paired && *pairs,
            };
            listed.extend(reached.iter().flat_map(|point| sweep::faults_at(of, point)).map(item));
        }
        let (seeds, budget) = match &search.strategy {
            Strategy::Seeds { seeds, budget } if search.scenarios.iter().any(|it| it.replay.is_none()) => {
                (seeds.clone(), *budget)
            }
            _ => (0..0, None),
        };
        let shard = search.shard.unwrap_or(Shard::WHOLE);
        let (own, before) = (shard.part_of(&seeds), listed.len() as u64);
        let ranks = before + (own.start - seeds.start)..before.saturating_add(seeds.end.saturating_sub(seeds.start));
        let is_own = |(rank, item): &(u64, Item)| shard.takes(if let Item::Script { .. } = item { 0 } else { *rank });
        let listed = (0..).zip(listed).filter(is_own).collect();
        let (next, closed) = Default::default();
        Ok(Self {
            listed,
            seeds: own,
            ranks,
            points,
            next,
            began: Instant::now(),
            budget,
            stop: search.stop.clone(),
            closed,
        })
    }

    pub fn len(&self) -> u64 {
        self.listed.len() as u64 + (self.seeds.end - self.seeds.start)
    }

    /// Whatever is taken is played to its end, so the seeds that were covered have no gaps.
    pub fn take(&self) -> Option<(u64, Item)> {
        let out_of_time =
            self.taken() >= self.listed.len() as u64 && self.budget.is_some_and(|it| self.began.elapsed() >= it);
        if out_of_time || self.is_cut_short() {
            return None;
        }
        let index = self.next.fetch_add(1, Ordering::Relaxed);
        self.listed.get(index as usize).cloned().or_else(|| {
            let nth = index - self.listed.len() as u64;
            (index < self.len()).then(|| (self.ranks.start + nth, Item::Seed(self.seeds.start + nth)))
        })
    }

    /// Has each of an item's runs played.
    pub fn unfold<E: From<SimError>>(
        &self,
        search: &Search,
        rank: u64,
        item: Item,
        mut play: impl FnMut(Run) -> Result<Played, E>,
    ) -> Result<(), E> {
        let scenarios = &search.scenarios;
        let mut play = |rank, scenario, plan: Plan, twice| {
            play(Run { rank, scenario, plan: search.equip(plan), twice: twice || !search.plugins.is_empty() })
        };
        match item {
            Item::Script { scenario, story } => {
                let of = &scenarios[scenario];
                let own = Plan::of_failure_file_with(of, &search.plugins)
                    .map_err(|error| SimError::from(std::io::Error::other(error)))?;
                play(rank, scenario, own.unwrap_or(Plan::scripted(story)), Plan::needs_two_runs(of)).map(drop)
            }
            Item::Seed(seed) => (0..scenarios.len())
                .filter(|scenario| scenarios[*scenario].replay.is_none())
                .try_for_each(|scenario| play(rank, scenario, Plan::seeded(seed), seed % REPEAT_EVERY == 0).map(drop)),
            Item::Sweep { scenario, story, fault, paired } => {
                let with = |faults: &[&Injection]| Plan::pinned(None, story, faults.iter().copied().cloned().collect());
                let played = play(rank, scenario, Plan { traced: paired, ..with(fault.as_ref().as_slice()) }, false)?;
                let Some(first) = fault.filter(|_| paired && played.violation.is_none()) else { return Ok(()) };
                // Ranked after every single fault, so that a failure is reported with one fault if one is enough.
                let (rank, seconds) =
                    (self.ranks.end + rank, sweep::second_faults(&scenarios[scenario], &first, &played));
                let mut seconds = seconds.take_while(|_| !self.is_cut_short());
                seconds.try_for_each(|second| play(rank, scenario, with(&[&first, &second]), false).map(drop))
            }
        }
    }

    /// A job could not go on, so the others need not.
    pub fn close(&self) {
        self.closed.store(true, Ordering::Relaxed);
    }

    pub fn is_cut_short(&self) -> bool {
        self.stop.load(Ordering::Relaxed) || self.closed.load(Ordering::Relaxed)
    }

    pub fn done(&self) -> f64 {
        let by_time = self.budget.map_or(0.0, |budget| self.began.elapsed().div_duration_f64(budget));
        (self.taken() as f64 / self.len() as f64).max(by_time).min(1.0)
    }

    pub fn seeds_taken(&self) -> Range<u64> {
        self.seeds.start..self.seeds.start + self.taken().saturating_sub(self.listed.len() as u64)
    }

    fn taken(&self) -> u64 {
        self.next.load(Ordering::Relaxed).min(self.len())
    }
}
