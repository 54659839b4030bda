//! Seeds a second on one core, as the command plays them, with every fault and every invariant on:
//! `cargo bench --bench seeds`.

use std::{error::Error, process::Command};

use serde_json::Value;

const ROUNDS: u64 = 5;

fn main() -> Result<(), Box<dyn Error>> {
    let out = tempfile::tempdir()?;
    println!("fund-handoff, one job, {ROUNDS} rounds of different seeds: median (slowest to fastest)");
    for (store, seeds) in [("memory", 5000), ("postgres", 200)] {
        let mut rounds = Vec::new();
        for round in 0..ROUNDS {
            let range = format!("{}..{}", round * seeds, (round + 1) * seeds);
            let mut command = Command::new(env!("CARGO_BIN_EXE_handsim"));
            command.args(["run", "fund-handoff", "--jobs", "1", "--json", "--store", store, "--seeds", &range]);
            let output = command.arg("--out").arg(out.path()).output()?;
            // A run that fails ends early, and would flatter the figure.
            assert!(output.status.success(), "{output:?}");
            let report: Value = serde_json::from_slice(&output.stdout)?;
            let figure = |key: &str| report[key].as_f64().ok_or("the report lacks a figure");
            rounds.push((figure("runs")? / figure("wall_seconds")?, figure("events")? / figure("runs")?));
        }
        rounds.sort_by(|a, b| a.0.total_cmp(&b.0));
        let (slowest, (median, events), fastest) = (rounds[0].0, rounds[rounds.len() / 2], rounds[rounds.len() - 1].0);
        println!("{store:>8}: {median:.0} seeds/s ({slowest:.0} to {fastest:.0}), {events:.0} events a seed");
    }
    Ok(())
}
