//! The way in from a `#[test]`: scenarios, the user's own code, and a report.

use std::{
    collections::{BTreeMap, BTreeSet},
    ops::Range,
    path::{Path, PathBuf},
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    thread,
    time::Instant,
};

use handsim_actors::Ports;
use handsim_policy::suggest;
use handsim_scenarios::{LoadError, Location, Scenario};
use handsim_storage::{Store, StoreClock};

use super::{Call, Plugins, Stop, Supplier, invariant::Guarded};
use crate::{
    Plan, Report, Search, SimError, Strategy, Verdict,
    invariants::{self, Invariant},
};

/// With the built-in ones, they have a bit each in one word.
const INVARIANT_LIMIT: usize = 32;

/// A search with your own code in it. Every run is played twice, and one that differs fails as `deterministic`.
///
/// ```no_run
/// handsim_sim::Test::load("scenario.toml").seeds(0..500).assert_holds();
/// ```
#[must_use = "nothing is played until `assert_holds` or `run`"]
pub struct Test {
    scenarios: Result<Vec<Scenario>, LoadError>,
    strategy: Strategy,
    plugins: Plugins,
    /// Whether any run has called each of the user's suppliers.
    called: BTreeMap<String, Arc<AtomicBool>>,
    out: PathBuf,
}

struct Noted<S>(S, Arc<AtomicBool>);

impl<S: Supplier> Supplier for Noted<S> {
    fn call(&mut self, call: &mut Call) -> Result<String, Stop> {
        self.1.store(true, Ordering::Relaxed);
        self.0.call(call)
    }

    fn restart(&mut self) {
        self.0.restart();
    }
}

/// Why a [`Test`] has no report. A failure that it found is no error.
#[derive(Debug, thiserror::Error)]
pub enum TestError {
    /// A scenario cannot be loaded.
    #[error(transparent)]
    Load(#[from] LoadError),
    /// What was plugged in does not fit the scenarios, or could never be called.
    #[error("{0}")]
    Misfit(String),
    /// The simulation could not be carried out.
    #[error(transparent)]
    Sim(#[from] SimError),
}

impl Test {
    /// Of a scenario file, a failure file, a folder of them, or the name of a built-in. Cargo runs a test in the folder
    /// of its crate.
    pub fn load(path: impl AsRef<Path>) -> Self {
        let scenarios = Location::find(path.as_ref()).and_then(|found| found.iter().map(Scenario::load).collect());
        Self { scenarios, ..Self::new([]) }
    }

    /// Of scenarios that are loaded already, as by [`Scenario::parse`].
    pub fn new(scenarios: impl IntoIterator<Item = Scenario>) -> Self {
        // The test harness names each thread after its test, and tests that run at once must not share a folder.
        let out = Path::new("handsim-out").join(thread::current().name().unwrap_or_default().replace("::", "-"));
        let strategy = Strategy::Seeds { seeds: 0..Strategy::DEFAULT_SEEDS, budget: None };
        Self {
            scenarios: Ok(scenarios.into_iter().collect()),
            strategy,
            plugins: Plugins::default(),
            called: BTreeMap::new(),
            out,
        }
    }

    /// Plays the scripts and then these seeds. The default is `0..1000`.
    pub fn seeds(self, seeds: Range<u64>) -> Self {
        self.strategy(Strategy::Seeds { seeds, budget: None })
    }

    /// Searches in another way: by a sweep, or for a time.
    pub fn strategy(self, strategy: Strategy) -> Self {
        Self { strategy, ..self }
    }

    /// Where failure files, `summary.json`, `junit.xml` and `report.html` go. The default is `handsim-out/` and the
    /// test's name.
    pub fn out(self, folder: impl Into<PathBuf>) -> Self {
        Self { out: folder.into(), ..self }
    }

    /// Lets your code answer every call to this source. Of the scenario's `[suppliers]` table, only `takes` still counts.
    pub fn supplier<S: Supplier + 'static>(
        mut self,
        source: &str,
        new: impl Fn() -> S + Send + Sync + 'static,
    ) -> Self {
        let called = self.called.entry(source.into()).or_default().clone();
        self.plugins.edit().suppliers.insert(source.into(), Arc::new(move || Box::new(Noted(new(), called.clone()))));
        self
    }

    /// Judges every run by your invariant too, after the built-in ones.
    pub fn invariant<I: Invariant + 'static>(mut self, new: impl Fn() -> I + Send + Sync + 'static) -> Self {
        self.plugins.edit().invariants.push(Arc::new(move || Box::new(Guarded(new()))));
        self
    }

    /// Has `plant` wrap any of a process's ports each time that one starts. What it holds is lost with the process.
    /// The invariants watch from beneath it.
    pub fn flaw(mut self, name: &str, plant: impl Fn(&mut Ports) + Send + Sync + 'static) -> Self {
        self.plugins.edit().flaws.push((name.into(), Arc::new(plant)));
        self
    }

    /// Plays on your store. `empty` makes one for each run, on several threads at once, and it must take its time from
    /// the clock that it is given. It is awaited on a tokio runtime with real timers and I/O.
    pub fn store<S, F>(mut self, empty: impl Fn(StoreClock) -> F + Send + Sync + 'static) -> Self
    where
        S: Store + 'static,
        F: Future<Output = S> + 'static,
    {
        self.plugins.edit().store = Some(Arc::new(move |clock| {
            let store = empty(clock);
            Box::pin(async { Box::new(store.await) as Box<dyn Store> })
        }));
        self
    }

    /// Searches, shrinks what fails, and writes the failure files and reports.
    pub fn run(self) -> Result<Report, TestError> {
        let Self { scenarios, strategy, plugins, out, .. } = self;
        let search = Search { plugins, ..Search::new(scenarios?, strategy) };
        fit(&search).map_err(TestError::Misfit)?;
        let play = || -> Result<Report, SimError> {
            let began = Instant::now();
            let totals = search.run(|_| {})?;
            let mut report = Report::new(&search.scenarios, totals, &search.stores, began.elapsed(), &out)?;
            report.store = if search.plugins.store().is_some() { "own" } else { report.store };
            report.write(&out)?;
            Ok(report)
        };
        // Simulated processes are tokio runtimes, which cannot be started on the thread of a `#[tokio::test]`.
        Ok(thread::scope(|scope| scope.spawn(play).join()).unwrap_or_else(|panic| std::panic::resume_unwind(panic))?)
    }

    /// Like [`run`](Self::run), for a test that is to pass.
    ///
    /// # Panics
    ///
    /// With every failure told as `handsim run` tells it, or with the error. Also when it has proved nothing: no run was
    /// played, a failure file is stale, your supplier was never called, or your invariant judged no case.
    #[track_caller]
    pub fn assert_holds(self) -> Report {
        let (page, plugins, called) = (self.out.join("report.html"), self.plugins.clone(), self.called.clone());
        let report = match self.run() {
            Ok(report) => report,
            Err(error) => panic!("{error}"),
        };
        let failures: String = report.failures.iter().map(|failure| format!("\n{failure}")).collect();
        assert!(report.ok, "{failures}\nThe timeline is in {}", page.display());
        assert!(report.runs + report.scripts > 0, "nothing was played: there is no story, and no seed");
        for scenario in &report.scenarios {
            assert!(scenario.verdict != Verdict::Stale, "{} {scenario}", scenario.name);
        }
        for (source, called) in called {
            assert!(called.load(Ordering::Relaxed), "no story called your supplier `{source}`");
        }
        for (name, _) in plugins.invariants().map(|invariant| invariant.about()) {
            assert!(
                report.invariants.contains_key(name),
                "`{name}` judged no case: it never came to `require` or `count`"
            );
        }
        report
    }
}

/// A name with a typo in it would be a check that cannot fail.
fn fit(Search { scenarios, plugins, .. }: &Search) -> Result<(), String> {
    if scenarios.is_empty() {
        return Err("there is no scenario to play".into());
    }
    let sources = || scenarios.iter().flat_map(|it| it.deployment.config().sources.keys()).map(|name| &**name);
    let mut suppliers = plugins.0.iter().flat_map(|parts| parts.suppliers.keys());
    if let Some(name) = suppliers.find(|name| !sources().any(|source| source == &***name)) {
        return Err(format!("no scenario has [sources.{name}]{}", suggest(name, sources())));
    }
    let mut names = BTreeSet::new();
    for invariant in plugins.invariants() {
        let (name, _) = invariant.about();
        // It becomes part of a file's name.
        if name.is_empty() || !name.chars().all(|letter| letter.is_alphanumeric() || "-_".contains(letter)) {
            return Err(format!("an invariant's name has only letters, digits, `-` and `_`, unlike `{name}`"));
        }
        if invariants::is_known(name) || !names.insert(name) {
            return Err(format!("another invariant is named `{name}`"));
        }
        if invariant.needs().is_empty() && invariant.needs_rows().is_empty() {
            return Err(format!("`{name}` has no `needs` and no `needs_rows`, so it would never be asked"));
        }
    }
    if names.len() > INVARIANT_LIMIT {
        return Err(format!("a test has at most {INVARIANT_LIMIT} invariants of its own"));
    }
    scenarios.iter().try_for_each(|scenario| Plan::of_failure_file_with(scenario, plugins).map(drop))
}
