//! Seeds a second on one core, with every fault and every invariant on: `cargo bench --bench seeds`.

use std::{error::Error, time::Instant};

use handsim::{
    scenarios::{Location, Scenario},
    sim::{Search, Stores, Strategy},
    storage::PrivateServer,
};

/// The command's own.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

const ROUNDS: u64 = 5;

fn main() -> Result<(), Box<dyn Error>> {
    let scenario = Scenario::load(&Location::find("fund-handoff".as_ref())?[0])?;
    let server = PrivateServer::start()?;
    println!("fund-handoff, one job, {ROUNDS} rounds of different seeds: median (slowest to fastest)");
    for (stores, seeds) in [(Stores::Memory, 5000), (Stores::Postgres(server.database()), 200)] {
        let mut rounds = Vec::new();
        for round in 0..ROUNDS {
            let strategy = Strategy::Seeds { seeds: round * seeds..(round + 1) * seeds, budget: None };
            let search = Search { stores: stores.clone(), jobs: 1, ..Search::new([scenario.clone()], strategy) };
            let began = Instant::now();
            let totals = search.run(|_| {})?;
            assert!(totals.findings.is_empty(), "a run that fails ends early, and would flatter the figure");
            rounds.push((seeds as f64 / began.elapsed().as_secs_f64(), totals.events / totals.runs));
        }
        rounds.sort_by(|a, b| a.0.total_cmp(&b.0));
        let ((slowest, _), (median, events), (fastest, _)) =
            (rounds[0], rounds[rounds.len() / 2], rounds[rounds.len() - 1]);
        println!("{:>8}: {median:.0} seeds/s ({slowest:.0} to {fastest:.0}), {events} events a seed", stores.name());
    }
    Ok(())
}
