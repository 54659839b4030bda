//! A drill from its start to its report.

use std::{
    io,
    path::PathBuf,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    time::Instant,
};

use handsim_policy::Period;
use handsim_scenarios::Scenario;
use handsim_sim::{Report, SimError, with_generated_stories};
use handsim_storage::DatabaseError;

use crate::{
    lock, results,
    schedule::Schedule,
    stage::{Stage, TICK},
};

/// A scenario's stories against real processes.
pub struct Drill {
    pub scenario: Scenario,
    pub worker: Worker,
    pub workers: usize,
    pub mode: Mode,
    /// What the deployment's lease is scaled down to.
    pub lease: Period,
    /// Of the faults under load, and of generated stories.
    pub seed: u64,
    /// Invariants that the program does not claim. They are listed as not judged.
    pub skip: Vec<&'static str>,
    /// For failure files and the workers' output.
    pub out: PathBuf,
    /// Once it is set, the drill ends with what it has.
    pub stop: Arc<AtomicBool>,
}

/// The program under test.
#[derive(Clone)]
pub enum Worker {
    /// `serve`, by the handsim at this path.
    Serve(PathBuf),
    /// Any program, as a line for `sh`.
    Command(String),
}

/// How the faults are chosen.
#[derive(Clone, Copy)]
pub enum Mode {
    /// Each story alone, under each fault at each of its points in turn. `short` keeps to the sharpest.
    Walk { short: bool },
    /// So many stories at once, under seeded faults.
    Load { lasts: Period, clients: usize },
}

/// How far a drill has come.
pub struct Progress {
    /// From 0 to 1.
    pub done: f64,
    pub cases: u64,
    /// The invariants that have failed so far.
    pub failed: Vec<&'static str>,
}

/// Why a drill has no report.
#[derive(Debug, thiserror::Error)]
pub enum DrillError {
    #[error("{0}")]
    CouldNotRun(String),
    #[error(transparent)]
    Database(#[from] DatabaseError),
    #[error(transparent)]
    Io(#[from] io::Error),
    #[error(transparent)]
    Sim(#[from] SimError),
}

impl Drill {
    /// The whole walk, on three workers.
    pub fn new(scenario: Scenario, worker: Worker) -> Self {
        Self {
            scenario,
            worker,
            workers: 3,
            mode: Mode::Walk { short: false },
            lease: Period::seconds(1),
            seed: 0,
            skip: Vec::new(),
            out: "handsim-out".into(),
            stop: Arc::default(),
        }
    }

    /// When it returns, every process that it started is gone.
    pub fn run(&self, mut progress: impl FnMut(Progress)) -> Result<Report, DrillError> {
        let (began, generated) = (Instant::now(), with_generated_stories(&self.scenario, self.seed));
        let scenario = generated.as_ref().unwrap_or(&self.scenario);
        let schedule = Schedule::new(Arc::new(Stage::new(self, scenario)?));
        let stage = &schedule.stage;
        let watch = async {
            while !self.stop.load(Ordering::Relaxed) && stage.trouble.get().is_none() {
                let done = lock(&schedule.standing).done;
                let (cases, failed) = {
                    let book = stage.book();
                    (book.tally.cases, book.findings.iter().map(|it| it.report.invariant).collect())
                };
                progress(Progress { done, cases, failed });
                tokio::time::sleep(5 * TICK).await;
            }
            Ok(false)
        };
        // The runtime ends first, so that no worker is started again.
        let complete = tokio::runtime::Builder::new_multi_thread().enable_all().build()?.block_on(async {
            tokio::select! {
                played = schedule.play(self) => played.map(|()| true),
                interrupted = watch => interrupted,
            }
        });
        let complete = stage.trouble.get().cloned().map_or(complete, Err).map_err(DrillError::CouldNotRun)?;
        results::report(self, scenario, &schedule, complete, began.elapsed())
    }
}
