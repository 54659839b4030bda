//! The workload that every simulator plays: processes with timers, request and reply to a store, lost replies, crash
//! and restart. An event is a timer that runs out, a request that arrives, a reply or its timeout, a crash or a start.

use std::{
    cell::Cell,
    ops::Range,
    time::{Duration, Instant},
};

use fastrand::Rng;

pub const PROCESSES: usize = 2;
pub const LATENCY: Range<Duration> = Duration::from_millis(1)..Duration::from_millis(10);
pub const TIMEOUT: Duration = Duration::from_secs(1);
/// In each round one process crashes, after the first period, and starts again after the second.
pub const UP: Duration = Duration::from_secs(4);
pub const DOWN: Duration = Duration::from_secs(1);
const TASKS: usize = 4;
const THOUGHT_MS: Range<u64> = 10..400;
const LOST_ONE_IN: u32 = 20;
const MEASURED_FOR: Duration = Duration::from_millis(500);

thread_local! {
    static EVENTS: Cell<u64> = const { Cell::new(0) };
}

/// A client, and how many times it has counted. The store answers with the count that it has.
pub type Request = (u32, u32);

pub trait Port {
    fn sleep(&self, period: Duration) -> impl Future<Output = ()>;
    /// `None` when no reply came in time.
    fn call(&self, request: Request) -> impl Future<Output = Option<u32>>;
}

pub struct Store {
    counts: Vec<u32>,
    dice: Rng,
}

impl Store {
    pub fn new(seed: u64) -> Self {
        Self { counts: Vec::new(), dice: Rng::with_seed(seed) }
    }

    /// A request that comes again counts once. `None` is a reply that is to be lost.
    pub fn apply(&mut self, (client, number): Request) -> Option<u32> {
        happened();
        self.counts.resize(self.counts.len().max(client as usize + 1), 0);
        let count = &mut self.counts[client as usize];
        *count += u32::from(number > *count);
        Some(*count).filter(|_| self.dice.u32(..LOST_ONE_IN) != 0)
    }
}

/// The clients of one life of a process, each of which is a task. Lives are counted from 0 over all processes.
pub fn clients(life: usize) -> Range<u32> {
    happened();
    (life * TASKS) as u32..((life + 1) * TASKS) as u32
}

/// The process that crashes in this round.
pub fn victim(round: usize) -> usize {
    happened();
    round % PROCESSES
}

pub async fn work(port: impl Port, seed: u64, client: u32) {
    let mut dice = Rng::with_seed(seed << 32 | u64::from(client));
    for number in 1.. {
        port.sleep(Duration::from_millis(dice.u64(THOUGHT_MS))).await;
        happened();
        loop {
            let reply = port.call((client, number)).await;
            happened();
            if let Some(count) = reply {
                break assert_eq!(count, number);
            }
        }
    }
}

/// Plays seeds of as many rounds as the first argument says, and prints a line of JSON.
pub fn measure(mut play: impl FnMut(u64, usize)) {
    let rounds = std::env::args().nth(1).and_then(|it| it.parse().ok()).expect("the first argument counts rounds");
    let began = Instant::now();
    let seeds = (0..).take_while(|_| began.elapsed() < MEASURED_FOR).map(|seed| play(seed, rounds)).count();
    println!(r#"{{"seeds": {seeds}, "events": {}, "seconds": {}}}"#, EVENTS.get(), began.elapsed().as_secs_f64());
}

fn happened() {
    EVENTS.set(EVENTS.get() + 1);
}
