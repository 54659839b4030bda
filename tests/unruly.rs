//! Code that hangs, or that does not repeat, is found out. A log writer is the way in: it runs inside the runtime.

use std::{
    io,
    sync::atomic::{AtomicU8, Ordering},
    time::Duration,
};

use handsim::{
    scenarios::{Location, Scenario},
    sim::{Bench, Plan, Search, Stores, Strategy},
};
use tracing_subscriber::{
    filter::{LevelFilter, Targets},
    prelude::*,
};

const PANIC_ONCE: u8 = 1;
const HANG: u8 = 2;
static MISCHIEF: AtomicU8 = AtomicU8::new(0);

fn unruly_writer() -> io::Sink {
    match MISCHIEF.swap(0, Ordering::Relaxed) {
        PANIC_ONCE => panic!("only the first time"),
        HANG => loop {
            std::thread::park();
        },
        _ => io::sink(),
    }
}

#[test]
fn a_run_that_differs_the_second_time_or_never_comes_back_is_a_finding() {
    let lines = tracing_subscriber::fmt::layer().with_writer(unruly_writer);
    tracing_subscriber::registry().with(lines).with(Targets::new().with_target("handsim", LevelFilter::DEBUG)).init();
    let scenario = Scenario::load(&Location::find("fund-handoff".as_ref()).unwrap()[0]).unwrap();

    MISCHIEF.store(PANIC_ONCE, Ordering::Relaxed);
    let played = Bench::new(&Stores::Memory).unwrap().play_twice(&scenario, &Plan::scripted(0)).unwrap();
    let violation = played.violation.unwrap();
    assert_eq!(violation.invariant, "deterministic");
    assert!(violation.message.contains("a Run actor fails: only the first time"), "{}", violation.message);

    MISCHIEF.store(HANG, Ordering::Relaxed);
    let search = Search::new([scenario], Strategy::Seeds { seeds: 0..0, budget: None });
    let totals = Search { jobs: 1, hang_limit: Duration::from_secs(1), ..search }.run(|_| {}).unwrap();
    assert!(totals.findings[&(0, "settles")].hung && !totals.complete);
}
