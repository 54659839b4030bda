//! How soon each planted bug is found in the built-in suite: by uniform faults, by the default search and by a sweep.
//! It prints the table of `docs/search.md`. Every figure but the seconds is the same on any machine.

use std::{
    cmp::Reverse,
    sync::{Arc, Mutex},
    thread,
};

use clap::Parser;
use handsim_scenarios::{Location, Scenario};
use handsim_sim::{Flaw, Hunt, Search, Strategy, with_generated_stories};
use nix::sys::{
    resource::{UsageWho, getrusage},
    time::TimeValLike,
};
use strum::IntoEnumIterator;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// Each trial has seeds of its own.
const SEEDS_APART: u64 = 1_000_000;
/// The best rate of uniform faults is picked by a few shorter trials, on the flaws that some rate does not find at once.
const PILOT: Size = Size { trials: 5, limit: 400_000 };

#[derive(Parser)]
struct Arguments {
    /// None means all
    #[arg(value_parser = Flaw::named)]
    flaws: Vec<Flaw>,
    #[arg(long, default_value_t = 20)]
    trials: u64,
    /// Each round has seeds of its own. The search was tuned on round 0
    #[arg(long, default_value_t = 1)]
    round: u64,
    /// A trial gives up after this many events, and counts as that many
    #[arg(long, default_value_t = 1_500_000)]
    limit: u64,
    /// The rates of uniform faults to choose from, each as one point in so many
    #[arg(long, value_delimiter = ',', default_value = "2,4,8,16")]
    odds: Vec<u64>,
    #[arg(long)]
    no_sweep: bool,
    /// Measure the default search alone, as when tuning it
    #[arg(long, conflicts_with_all = ["odds", "no_sweep"])]
    default_only: bool,
    /// `cargo bench` passes this
    #[arg(long, hide = true)]
    bench: bool,
}

#[derive(Clone, Copy)]
struct Size {
    trials: u64,
    limit: u64,
}

struct Suite {
    scenarios: Arc<[Scenario]>,
    round: u64,
}

struct Row {
    flaw: Flaw,
    uniform: Trials,
    aimed: Trials,
    sweep: Option<Hunt>,
}

/// From the quickest to the slowest, each with its seconds.
struct Trials(Vec<(Hunt, f64)>);

fn main() {
    let Arguments { mut flaws, trials, round, limit, odds, no_sweep, default_only, .. } = Arguments::parse();
    let load = |location| Scenario::load(location).expect("the built-in suite loads");
    let suite = Suite { scenarios: Location::built_ins().iter().map(load).collect(), round };
    if flaws.is_empty() {
        flaws.extend(Flaw::iter());
    }
    let size = Size { trials, limit };
    if default_only {
        return default_table(each(&flaws, |flaw| (flaw, suite.trials(flaw, None, size))));
    }
    let best = if let [only] = odds[..] { only } else { suite.best_odds(&flaws, &odds) };
    let mut rows = each(&flaws, |flaw| Row {
        flaw,
        uniform: suite.trials(flaw, Some(best), size),
        aimed: suite.trials(flaw, None, size),
        sweep: (!no_sweep).then(|| suite.sweep(flaw)),
    });
    rows.sort_by_key(|row| (Reverse(row.uniform.median().events), row.flaw as usize));
    let (at_once, later): (Vec<_>, Vec<_>) = rows.into_iter().partition(|row| suite.is_at_once(row.uniform.median()));
    table(&format!("Uniform faults (one point in {best}) need more than one seed of the suite"), &later);
    table("They find these at once", &at_once);
}

/// On every core.
fn each<T: Send>(flaws: &[Flaw], measure: impl Fn(Flaw) -> T + Sync) -> Vec<T> {
    let waiting = Mutex::new(flaws.to_vec());
    let next = || waiting.lock().unwrap().pop();
    let work = || std::iter::from_fn(next).map(&measure).collect::<Vec<_>>();
    thread::scope(|scope| {
        let cores = thread::available_parallelism().map_or(1, usize::from);
        let jobs: Vec<_> = (0..cores).map(|_| scope.spawn(work)).collect();
        jobs.into_iter().flat_map(|job| job.join().unwrap()).collect()
    })
}

fn table(title: &str, rows: &[Row]) {
    let ratio = |row: &Row| row.aimed.median().events as f64 / row.uniform.median().events as f64;
    println!("\n{title}:\n");
    println!("| flaw | uniform | 95th | default | 95th | seconds | slowest | default / uniform | sweep |");
    println!("|---|--:|--:|--:|--:|--:|--:|--:|--:|");
    for row in rows {
        let (flaw, uniform, aimed) = (row.flaw, row.uniform.cells(), row.aimed.cells());
        let sweep = row.sweep.map_or(String::new(), |it| if it.found { events(it) } else { "never".into() });
        let compared = match (row.uniform.median().found, row.aimed.median().found) {
            (true, true) => format!("{:.2}", ratio(row)),
            (false, true) => format!("< {:.2}", ratio(row)),
            (true, false) => format!("> {:.2}", ratio(row)),
            (false, false) => "unknown".into(),
        };
        println!("| `{flaw}` | {uniform} | {aimed} | {} | {compared} | {sweep} |", row.aimed.seconds());
    }
    println!(
        "\n{} flaws; default / uniform is {:.3}, with a miss counted as the limit",
        rows.len(),
        geometric_mean(rows.iter().map(ratio))
    );
}

fn default_table(mut rows: Vec<(Flaw, Trials)>) {
    rows.sort_by_key(|(flaw, trials)| (Reverse(trials.median().events), *flaw as usize));
    println!("| flaw | default | 95th | seconds | slowest |");
    println!("|---|--:|--:|--:|--:|");
    for (flaw, trials) in &rows {
        println!("| `{flaw}` | {} | {} |", trials.cells(), trials.seconds());
    }
    let typical = geometric_mean(rows.iter().map(|(_, trials)| trials.median().events as f64));
    println!("\n{} flaws; {typical:.0} events (geometric mean), with a miss counted as the limit", rows.len());
}

impl Suite {
    fn is_at_once(&self, hunt: Hunt) -> bool {
        hunt.runs <= self.scenarios.len() as u64
    }

    fn best_odds(&self, flaws: &[Flaw], odds: &[u64]) -> u64 {
        let mut medians: Vec<Vec<_>> =
            each(flaws, |flaw| odds.iter().map(|odds| self.trials(flaw, Some(*odds), PILOT).median()).collect());
        medians.retain(|by_rate| !by_rate.iter().all(|median| self.is_at_once(*median)));
        let typical = |&(rate, odds): &(usize, &u64)| {
            let typical = geometric_mean(medians.iter().map(|by_rate| by_rate[rate].events as f64));
            println!("pilot, one point in {odds}: {typical:.0} events (geometric mean of {} medians)", medians.len());
            typical as u64
        };
        *odds.iter().enumerate().min_by_key(typical).expect("there is a rate").1
    }

    fn trials(&self, flaw: Flaw, uniform: Option<u64>, size: Size) -> Trials {
        let mut trials: Vec<(Hunt, f64)> = Vec::new();
        for start in (0..size.trials).map(|trial| (self.round * 1000 + trial) * SEEDS_APART) {
            // Once most have given up, the median is known to lie past the limit.
            let misses: Vec<_> = trials.iter().filter(|(hunt, _)| !hunt.found).collect();
            if misses.len() as u64 * 2 > size.trials {
                trials.push(*misses[0]);
                continue;
            }
            let seeds = Strategy::Seeds { seeds: start..start + SEEDS_APART, budget: None };
            let began = cpu_seconds();
            trials.push((
                hunt(flaw, Search::new(self.scenarios.clone(), seeds), uniform, size.limit),
                cpu_seconds() - began,
            ));
        }
        trials.sort_by_key(|(hunt, _)| hunt.events);
        Trials(trials)
    }

    fn sweep(&self, flaw: Flaw) -> Hunt {
        let told = self.scenarios.iter().map(|it| with_generated_stories(it, 0).unwrap_or_else(|| it.clone()));
        hunt(flaw, Search::new(told.collect::<Vec<_>>(), Strategy::Sweep { pairs: false }), None, u64::MAX)
    }
}

fn hunt(flaw: Flaw, search: Search, uniform: Option<u64>, limit: u64) -> Hunt {
    Search { flaw: Some(flaw), ..search }.hunt(uniform, limit).expect("memory does not fail")
}

impl Trials {
    /// By nearest rank.
    fn percentile(&self, percent: usize) -> (Hunt, f64) {
        self.0[(self.0.len() * percent).div_ceil(100) - 1]
    }

    fn median(&self) -> Hunt {
        self.percentile(50).0
    }

    fn cells(&self) -> String {
        [50, 95].map(|percent| events(self.percentile(percent).0)).join(" | ")
    }

    fn seconds(&self) -> String {
        let cell = |(hunt, seconds): (Hunt, f64)| format!("{}{seconds:.2}", if hunt.found { "" } else { "> " });
        let slowest =
            self.0.iter().copied().max_by(|(a, one), (b, other)| b.found.cmp(&a.found).then(one.total_cmp(other)));
        format!("{} | {}", cell(self.percentile(50)), cell(slowest.expect("there is a trial")))
    }
}

/// Of this thread, so that other work on the machine does not count.
fn cpu_seconds() -> f64 {
    let usage = getrusage(UsageWho::RUSAGE_THREAD).expect("a thread may ask about itself");
    (usage.user_time() + usage.system_time()).num_microseconds() as f64 / 1e6
}

/// In thousands.
fn events(hunt: Hunt) -> String {
    format!("{}{:.1}", if hunt.found { "" } else { "> " }, hunt.events as f64 / 1000.0)
}

fn geometric_mean(figures: impl ExactSizeIterator<Item = f64>) -> f64 {
    let count = figures.len() as f64;
    (figures.map(f64::ln).sum::<f64>() / count).exp()
}
