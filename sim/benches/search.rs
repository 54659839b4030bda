//! How soon each planted bug is found in the built-in suite: by uniform faults, by the default search and by a sweep.
//! It prints the table of `docs/search.md`. Every figure but the seconds is the same on any machine.

use std::{
    sync::{Arc, Mutex},
    thread,
    time::Instant,
};

use clap::Parser;
use handsim_scenarios::{Location, Scenario};
use handsim_sim::{Flaw, Hunt, Search, Strategy, with_generated_stories};
use strum::IntoEnumIterator;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Each trial has seeds of its own.
const SEEDS_APART: u64 = 1_000_000;
/// The default search goes on for much longer than `--limit`, since cutting it short would flatter it.
const DEFAULT_LIMIT: u64 = 10_000_000;

#[derive(Parser)]
struct Arguments {
    /// None means all
    #[arg(value_parser = Flaw::named)]
    flaws: Vec<Flaw>,
    #[arg(long, default_value_t = 20)]
    trials: u64,
    /// Trials of another number use other seeds. The search was tuned on round 0
    #[arg(long, default_value_t = 1)]
    round: u64,
    /// A trial gives up after this many events, and counts as that many
    #[arg(long, default_value_t = 1_000_000)]
    limit: u64,
    /// The rates of uniform faults to try, each as one point in so many
    #[arg(long, value_delimiter = ',', default_value = "4,8,16,32")]
    odds: Vec<u64>,
    #[arg(long)]
    no_sweep: bool,
    /// `cargo bench` passes this
    #[arg(long, hide = true)]
    bench: bool,
}

struct Row {
    flaw: Flaw,
    /// For each of the odds.
    uniform: Vec<Trials>,
    aimed: Trials,
    sweep: Option<Hunt>,
}

/// From the quickest to the slowest, each with its seconds.
struct Trials(Vec<(Hunt, f64)>);

fn main() {
    let arguments = Arguments::parse();
    let load = |location| Scenario::load(location).expect("the built-in suite loads");
    let suite: Arc<[Scenario]> = Location::built_ins().iter().map(load).collect();
    let flaws = if arguments.flaws.is_empty() { Flaw::iter().collect() } else { arguments.flaws.clone() };
    let (waiting, rows) = (Mutex::new(flaws), Mutex::new(Vec::new()));
    let next = || waiting.lock().unwrap().pop();
    thread::scope(|scope| {
        for _ in 0..thread::available_parallelism().map_or(1, usize::from) {
            scope.spawn(|| {
                let measured = std::iter::from_fn(next).map(|flaw| Row::measure(flaw, &suite, &arguments));
                measured.for_each(|row| rows.lock().unwrap().push(row));
            });
        }
    });
    report(rows.into_inner().unwrap(), &arguments, suite.len() as u64);
}

fn report(mut rows: Vec<Row>, arguments: &Arguments, scenarios: u64) {
    let typical = |rate: usize| geometric_mean(rows.iter().map(|row| row.uniform[rate].median().events as f64));
    for (rate, odds) in arguments.odds.iter().enumerate() {
        println!("uniform, one point in {odds}: {:.0} events (geometric mean of the medians)", typical(rate));
    }
    let best = (0..arguments.odds.len()).min_by_key(|rate| typical(*rate) as u64).expect("there is a rate");
    let ratio = |row: &Row| row.aimed.median().events as f64 / row.uniform[best].median().events as f64;
    rows.sort_by_key(|row| (std::cmp::Reverse(row.uniform[best].median().events), row.flaw as usize));
    let (at_once, later): (Vec<_>, Vec<_>) = rows.iter().partition(|row| row.uniform[best].median().runs <= scenarios);

    for (title, rows) in [("later", later), ("within one seed of the suite", at_once)] {
        println!("\nUniform faults (one point in {}) find these {title}:\n", arguments.odds[best]);
        println!("| flaw | uniform: median | 95th | default: median | 95th | slowest, s | default / uniform | sweep |");
        println!("|---|--:|--:|--:|--:|--:|--:|--:|");
        for row in &rows {
            let (flaw, uniform, aimed) = (row.flaw, row.uniform[best].cells(), row.aimed.cells());
            let sweep = row.sweep.map_or(String::new(), |it| if it.found { events(it) } else { "never".into() });
            println!("| `{flaw}` | {uniform} | {aimed} | {} | {:.2} | {sweep} |", row.aimed.slowest(), ratio(row));
        }
        println!("\n{} flaws; default / uniform is {:.3}", rows.len(), geometric_mean(rows.iter().copied().map(ratio)));
    }
}

impl Row {
    fn measure(flaw: Flaw, suite: &Arc<[Scenario]>, arguments: &Arguments) -> Self {
        let hunt = |scenarios: Arc<[Scenario]>, strategy, uniform, limit| {
            let (search, began) = (Search { flaw: Some(flaw), ..Search::new(scenarios, strategy) }, Instant::now());
            (search.hunt(uniform, limit).expect("memory does not fail"), began.elapsed().as_secs_f64())
        };
        let trials = |uniform, limit| {
            let starts = (0..arguments.trials).map(|trial| (arguments.round * 1000 + trial) * SEEDS_APART);
            let strategies = starts.map(|start| Strategy::Seeds { seeds: start..start + SEEDS_APART, budget: None });
            let mut trials: Vec<_> = strategies.map(|seeds| hunt(suite.clone(), seeds, uniform, limit)).collect();
            trials.sort_by_key(|(hunt, _)| hunt.events);
            Trials(trials)
        };
        let swept = || suite.iter().map(|it| with_generated_stories(it, 0).unwrap_or_else(|| it.clone())).collect();
        Self {
            flaw,
            uniform: arguments.odds.iter().map(|odds| trials(Some(*odds), arguments.limit)).collect(),
            aimed: trials(None, DEFAULT_LIMIT),
            sweep: (!arguments.no_sweep).then(|| hunt(swept(), Strategy::Sweep { pairs: false }, None, u64::MAX).0),
        }
    }
}

impl Trials {
    /// By nearest rank.
    fn percentile(&self, percent: usize) -> Hunt {
        self.0[(self.0.len() * percent).div_ceil(100) - 1].0
    }

    fn median(&self) -> Hunt {
        self.percentile(50)
    }

    fn cells(&self) -> String {
        format!("{} | {}", events(self.median()), events(self.percentile(95)))
    }

    fn slowest(&self) -> String {
        let seconds = self.0.iter().map(|(_, seconds)| *seconds).fold(0.0, f64::max);
        format!("{}{seconds:.2}", if self.0.iter().all(|(hunt, _)| hunt.found) { "" } else { "> " })
    }
}

/// In thousands.
fn events(hunt: Hunt) -> String {
    format!("{}{:.1}", if hunt.found { "" } else { "> " }, hunt.events as f64 / 1000.0)
}

fn geometric_mean(figures: impl ExactSizeIterator<Item = f64>) -> f64 {
    let count = figures.len() as f64;
    (figures.map(f64::ln).sum::<f64>() / count).exp()
}
