//! The workload on handsim's kernel. As in a simulation, each process is a tokio runtime and the store is not.

mod workload;

use std::{sync::Arc, time::Duration};

use handsim::{
    policy::{Period, Time},
    sim::{
        dice::Seed,
        kernel::{Link, Process, Queue, Responder},
    },
};
use workload::{DOWN, LATENCY, PROCESSES, Port, Request, Store, TIMEOUT, UP};

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

enum Call {
    Sleep(Duration),
    Store(Request),
}

type Reply = Option<u32>;

enum Task {
    Start(usize),
    Crash(usize),
    Arrive(usize, Request, Responder<Reply>, Time),
    Deliver(usize, Responder<Reply>, Reply),
}

impl Port for Arc<Link<Call, Reply>> {
    async fn sleep(&self, period: Duration) {
        Link::call(self, Call::Sleep(period)).await;
    }

    async fn call(&self, request: Request) -> Reply {
        Link::call(self, Call::Store(request)).await
    }
}

fn main() {
    workload::measure(play);
}

fn play(seed: u64, rounds: usize) {
    let (mut queue, mut store, mut calls) = (Queue::default(), Store::new(seed), Vec::new());
    let mut dice = Seed::new(seed).dice(&"network");
    let mut latency = || dice.between(period(LATENCY.start), period(LATENCY.end));
    let mut processes: [Option<Process<Call, Reply>>; PROCESSES] = Default::default();
    let mut lives = 0..;
    (0..PROCESSES).for_each(|index| queue.push(Time(0), Task::Start(index)));
    queue.push(Time(0) + period(UP), Task::Crash(0));
    let end = Time(period(UP + DOWN).0 * rounds as u64);
    while let Some(task) = queue.pop().filter(|_| queue.now() <= end) {
        let now = queue.now();
        let (index, reply) = match task {
            Task::Start(index) => {
                let link = Arc::new(Link::default());
                let clients = workload::clients(lives.next().unwrap_or_default());
                let start = async { clients.for_each(|it| drop(tokio::spawn(workload::work(link.clone(), seed, it)))) };
                processes[index].insert(Process::new(link.clone())).boot(start);
                (index, None)
            }
            Task::Crash(round) => {
                let index = workload::victim(round);
                processes[index] = None;
                queue.push(now + period(DOWN), Task::Start(index));
                queue.push(now + period(DOWN + UP), Task::Crash(round + 1));
                continue;
            }
            Task::Arrive(index, request, responder, deadline) => {
                let reply = store.apply(request);
                queue.push(reply.map_or(deadline, |_| now + latency()), Task::Deliver(index, responder, reply));
                continue;
            }
            Task::Deliver(index, responder, reply) => (index, Some((responder, reply))),
        };
        let Some(process) = &mut processes[index] else { continue };
        process.run(reply, &mut calls);
        for (call, responder) in calls.drain(..) {
            match call {
                Call::Sleep(lasts) => queue.push(now + period(lasts), Task::Deliver(index, responder, None)),
                Call::Store(request) => {
                    queue.push(now + latency(), Task::Arrive(index, request, responder, now + period(TIMEOUT)));
                }
            }
        }
    }
}

fn period(duration: Duration) -> Period {
    Period(duration.as_micros() as u64)
}
