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

use super::{Search, Strategy};
use crate::{Bench, Plan, SimError, Stores, sweep};

#[derive(Clone)]
pub enum Item {
    /// One story as scripted, or the one run of a failure file.
    Script { scenario: usize, story: usize },
    /// Every scenario under this seed.
    Seed(u64),
    /// One story with one fault, or with none. With `paired`, each second fault follows.
    Sweep { scenario: usize, story: usize, fault: Option<Injection>, paired: bool },
}

pub struct Agenda {
    /// The seeds come after these.
    listed: Vec<Item>,
    seeds: Range<u64>,
    /// How many points a sweep found.
    pub points: u64,
    next: AtomicU64,
    began: Instant,
    budget: Option<Duration>,
    stop: Arc<AtomicBool>,
    closed: AtomicBool,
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
            let reached =
                surveyor.play(of, &Plan::pinned(None, story, Vec::new()).with_flaw(search.flaw).traced())?.reached;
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
        let (next, closed) = Default::default();
        Ok(Self { listed, seeds, points, next, began: Instant::now(), budget, stop: search.stop.clone(), closed })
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
        let seed =
            || Some(self.seeds.start + (index - self.listed.len() as u64)).filter(|seed| self.seeds.contains(seed));
        Some((index, self.listed.get(index as usize).cloned().or_else(|| seed().map(Item::Seed))?))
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
