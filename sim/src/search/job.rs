//! One thread of a search.

use std::{
    sync::{Arc, Mutex, MutexGuard},
    time::Duration,
};

use super::{
    Finding, Search, Totals,
    agenda::{Agenda, Run},
};
use crate::{Bench, Plan, Played, SimError, Violation, invariants::SETTLES, play::Pulse};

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
    desk: &'a Desk,
    bench: Bench,
}

impl<'a> Job<'a> {
    pub fn work(search: &'a Search, agenda: &'a Agenda, desk: &'a Desk) -> Result<(), SimError> {
        let worked = Bench::with_pulse(&search.stores, desk.pulse.clone()).and_then(|bench| {
            let mut job = Self { search, desk, bench };
            let worked = std::iter::from_fn(|| agenda.take())
                .try_for_each(|(rank, item)| agenda.unfold(search, rank, item, |run| job.play(run)));
            desk.papers().playing = None;
            worked.and(job.bench.close())
        });
        worked.inspect_err(|_| agenda.close())
    }

    fn play(&mut self, Run { rank, scenario: index, plan, twice }: Run) -> Result<Played, SimError> {
        let scenario = &self.search.scenarios[index];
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
