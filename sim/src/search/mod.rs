//! Many runs on many threads. Each run stands alone and results are only added up, so the number of jobs changes nothing.

mod agenda;
mod hunt;
mod job;
mod merge;
mod shard;
mod totals;

use std::{
    ops::Range,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
        mpsc::{self, RecvTimeoutError},
    },
    thread,
    time::{Duration, Instant},
};

use handsim_scenarios::Scenario;
pub use hunt::Hunt;
pub use merge::Whole;
use serde::{Deserialize, Serialize};
pub use shard::{Shard, ShardResult};
pub use totals::{Finding, Totals};

use self::{
    agenda::Agenda,
    job::{Desk, Job},
};
use crate::{Flaw, Plugins, SimError, Stores, with_generated_stories};

const PROGRESS_EVERY: Duration = Duration::from_millis(100);
/// Longer than any store call may take.
const HANG_LIMIT: Duration = Duration::from_secs(60);

/// Many runs of some scenarios. From a `#[test]`, a [`Test`](crate::Test) is the shorter way.
#[derive(Clone)]
pub struct Search {
    pub scenarios: Arc<[Scenario]>,
    pub strategy: Strategy,
    pub stores: Stores,
    pub jobs: usize,
    pub flaw: Option<Flaw>,
    /// The user's own code, which only a [`Test`](crate::Test) has.
    pub plugins: Plugins,
    /// Play only this part.
    pub shard: Option<Shard>,
    /// A run that does nothing for this long is spinning inside the runtime.
    pub hang_limit: Duration,
    /// Once it is set, no further run begins.
    pub stop: Arc<AtomicBool>,
}

/// Which runs a search plays.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Strategy {
    /// Each story as scripted, then each scenario under each seed, for as long as `budget` allows.
    Seeds { seeds: Range<u64>, budget: Option<Duration> },
    /// Each story with every single fault at every point, and with `pairs` every two.
    Sweep { pairs: bool },
}

/// How far a search has come.
pub struct Progress {
    pub runs: u64,
    /// From 0 to 1.
    pub done: f64,
    pub failures: usize,
}

impl Strategy {
    /// The built-in suite takes about ten seconds with this many.
    pub const DEFAULT_SEEDS: u64 = 1000;
}

impl Search {
    /// In memory, with a job for each core.
    pub fn new(scenarios: impl Into<Arc<[Scenario]>>, strategy: Strategy) -> Self {
        let mut scenarios = scenarios.into();
        if let Strategy::Sweep { .. } = strategy {
            // A sweep has no seeds, so it takes the stories of the first.
            scenarios =
                scenarios.iter().map(|it| with_generated_stories(it, 0).unwrap_or_else(|| it.clone())).collect();
        }
        let jobs = thread::available_parallelism().map_or(1, usize::from);
        Self {
            scenarios,
            strategy,
            stores: Stores::Memory,
            jobs,
            flaw: None,
            plugins: Plugins::default(),
            shard: None,
            hang_limit: HANG_LIMIT,
            stop: Arc::default(),
        }
    }

    /// Plays it all, and calls `report` about ten times a second.
    pub fn run(&self, mut report: impl FnMut(&Progress)) -> Result<Totals, SimError> {
        let agenda = Arc::new(Agenda::new(self)?);
        let desks: Vec<Arc<Desk>> = (0..agenda.len().min(self.jobs as u64).max(1)).map(|_| Arc::default()).collect();
        let (ended, endings) = mpsc::channel();
        for desk in &desks {
            let (search, agenda, desk, ended) = (self.clone(), agenda.clone(), desk.clone(), ended.clone());
            // Not scoped, because a job that hangs can only be left behind.
            thread::Builder::new().name("job".into()).spawn(move || ended.send(Job::work(&search, &agenda, &desk)))?;
        }
        drop(ended);

        let (mut working, mut result) = (desks.len(), Ok(()));
        let mut last_beats: Vec<_> = desks.iter().map(|_| Some((0, Instant::now()))).collect();
        while working > 0 {
            match endings.recv_timeout(PROGRESS_EVERY) {
                Ok(ending) => (working, result) = (working - 1, result.and(ending)),
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => {
                    return Err(std::io::Error::other("a job of the search panicked").into());
                }
            }
            for (desk, last) in desks.iter().zip(&mut last_beats) {
                let beats = desk.pulse.beats.load(Ordering::Relaxed);
                *last = last.map(|(seen, at)| (beats, if seen == beats { at } else { Instant::now() }));
                if last.is_some_and(|(_, at)| at.elapsed() > self.hang_limit) && desk.give_up(self.hang_limit) {
                    (working, *last) = (working - 1, None);
                    agenda.close();
                }
            }
            let counts = desks.iter().map(|desk| desk.counts());
            let (runs, failures) = counts.fold((0, 0), |sum, (runs, failures)| (sum.0 + runs, sum.1.max(failures)));
            report(&Progress { runs, done: agenda.done(), failures });
        }
        result?;
        let mut totals = desks.iter().map(|desk| desk.take_totals()).fold(Totals::default(), Totals::merge);
        (totals.seeds, totals.points, totals.complete) = (agenda.seeds_taken(), agenda.points, !agenda.is_cut_short());
        Ok(Totals { shard: self.shard, ..totals })
    }
}
