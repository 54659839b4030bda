//! One thread of a search.

use std::{
    sync::{Arc, Mutex, MutexGuard},
    time::Duration,
};

use handsim_scenarios::Injection;

use super::{
    Finding, Search, Totals,
    agenda::{Agenda, Item},
};
use crate::{Bench, Plan, Played, SimError, Violation, invariants::SETTLES, play::Pulse, sweep};

/// One seed in this many is played twice.
const REPEAT_EVERY: u64 = 100;

/// What a job shares with the thread that watches it.
#[derive(Default)]
pub struct Desk {
    pub pulse: Arc<Pulse>,
    papers: Mutex<Papers>,
}

#[derive(Default)]
struct Papers {
    totals: Totals,
    /// The run in hand: its rank, scenario and plan.
    playing: Option<(u64, usize, Plan)>,
}

pub struct Job<'a> {
    search: &'a Search,
    agenda: &'a Agenda,
    desk: &'a Desk,
    bench: Bench,
}

impl<'a> Job<'a> {
    pub fn work(search: &'a Search, agenda: &'a Agenda, desk: &'a Desk) -> Result<(), SimError> {
        let worked = Bench::with_pulse(&search.stores, desk.pulse.clone()).and_then(|bench| {
            let mut job = Self { search, agenda, desk, bench };
            let worked = std::iter::from_fn(|| agenda.take()).try_for_each(|(rank, item)| job.perform(rank, item));
            desk.papers().playing = None;
            worked.and(job.bench.close())
        });
        worked.inspect_err(|_| agenda.close())
    }

    fn perform(&mut self, rank: u64, item: Item) -> Result<(), SimError> {
        let scenarios = &self.search.scenarios;
        match item {
            Item::Script { scenario, story } => {
                let of = &scenarios[scenario];
                let twice = Plan::needs_two_runs(of);
                let plan = Plan::of_failure_file(of).map_err(std::io::Error::other)?.unwrap_or(Plan::scripted(story));
                self.play(rank, scenario, plan, twice).map(drop)
            }
            Item::Seed(seed) => {
                (0..scenarios.len()).filter(|scenario| scenarios[*scenario].replay.is_none()).try_for_each(|scenario| {
                    self.play(rank, scenario, Plan::seeded(seed), seed % REPEAT_EVERY == 0).map(drop)
                })
            }
            Item::Sweep { scenario, story, fault, paired } => {
                let with = |faults: &[&Injection]| Plan::pinned(None, story, faults.iter().copied().cloned().collect());
                let plan = Plan { traced: paired, ..with(fault.as_ref().as_slice()) };
                let played = self.play(rank, scenario, plan, false)?;
                let Some(first) = fault.filter(|_| paired && played.violation.is_none()) else { return Ok(()) };
                let (agenda, seconds) = (self.agenda, sweep::second_faults(&scenarios[scenario], &first, &played));
                // Ranked after every single fault, so that a failure is reported with one fault if one is enough.
                let rank = agenda.len() + rank;
                let mut seconds = seconds.take_while(|_| !agenda.is_cut_short());
                seconds.try_for_each(|second| self.play(rank, scenario, with(&[&first, &second]), false).map(drop))
            }
        }
    }

    fn play(&mut self, rank: u64, index: usize, plan: Plan, twice: bool) -> Result<Played, SimError> {
        let scenario = &self.search.scenarios[index];
        let plan = Plan { flaw: self.search.flaw.or(plan.flaw), ..plan };
        self.desk.papers().playing = Some((rank, index, plan.clone()));
        let played = if twice { self.bench.play_twice(scenario, &plan) } else { self.bench.play(scenario, &plan) }?;
        self.desk.papers().totals.add(rank, index, scenario, &plan, &played);
        Ok(played)
    }
}

impl Desk {
    /// How many runs it has played, and how many distinct failures it has found.
    pub fn counts(&self) -> (u64, usize) {
        let totals = &self.papers().totals;
        (totals.runs + totals.scripts, totals.findings.len())
    }

    /// Reports the run in hand as hung, if there is one.
    pub fn give_up(&self, after: Duration) -> bool {
        let mut papers = self.papers();
        let Some((rank, scenario, plan)) = papers.playing.take() else { return false };
        let message = format!("a process ran for {} seconds without once waiting for a port", after.as_secs());
        let violation = Violation { invariant: SETTLES, message, case: None, event: 0 };
        papers.totals.find(Finding { rank, scenario, plan, violation, fired: self.pulse.fired().clone(), hung: true });
        true
    }

    pub fn take_totals(&self) -> Totals {
        std::mem::take(&mut self.papers().totals)
    }

    fn papers(&self) -> MutexGuard<'_, Papers> {
        self.papers.lock().expect("nothing panics while it holds the papers")
    }
}
