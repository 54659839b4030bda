//! A simulated process: its own tokio runtime, with no timer and no I/O. Dropping it is a crash,
//! because nothing that it says from then on is collected. Not running it is a pause.

use std::{
    future::poll_fn,
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    task::Poll,
};

use futures_util::task::AtomicWaker;
use tokio::runtime::{Builder, Runtime};

use super::{Link, Outgoing};

pub struct Process<C, R> {
    runtime: Runtime,
    link: Arc<Link<C, R>>,
    idle: Arc<Idle>,
}

#[derive(Default)]
struct Idle {
    reached: AtomicBool,
    kernel: AtomicWaker,
}

impl<C, R> Process<C, R> {
    pub fn new(link: Arc<Link<C, R>>) -> Self {
        let idle = Arc::new(Idle::default());
        let signal = idle.clone();
        // tokio parks its thread only when no task can go on.
        let on_park = move || {
            signal.reached.store(true, Ordering::Relaxed);
            signal.kernel.wake();
        };
        let runtime = Builder::new_current_thread().on_thread_park(on_park).build();
        Self { runtime: runtime.expect("a runtime without drivers needs nothing from the system"), link, idle }
    }

    /// Runs start-up code, which must not wait for the kernel.
    pub fn boot<T>(&self, start: impl Future<Output = T>) -> T {
        self.runtime.block_on(start)
    }

    /// Does `stimulus` inside the process, lets every task run until none can, and collects the calls that they made.
    pub fn run(&self, stimulus: impl FnOnce(), calls: &mut Vec<Outgoing<C, R>>) {
        let mut stimulus = Some(stimulus);
        self.run_until_idle(&mut || stimulus.take().map_or((), |stimulus| stimulus()));
        calls.append(&mut self.link.outbox());
    }

    /// Not generic: a run is bound by how much code it touches, and this is a large part of that.
    fn run_until_idle(&self, stimulus: &mut dyn FnMut()) {
        self.idle.reached.store(false, Ordering::Relaxed);
        self.runtime.block_on(poll_fn(|context| {
            stimulus();
            if self.idle.reached.load(Ordering::Relaxed) {
                return Poll::Ready(());
            }
            self.idle.kernel.register(context.waker());
            Poll::Pending
        }));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_process_runs_until_every_task_waits_for_the_kernel() {
        let link = Arc::new(Link::<u32, u32>::default());
        let process = Process::new(link.clone());
        let task = async move {
            for _ in 0..1000 {
                tokio::task::yield_now().await;
            }
            let reply = link.call(1).await;
            link.tell(reply + 1);
        };
        let mut calls = Vec::new();
        process.run(|| drop(tokio::spawn(task)), &mut calls);
        let (call, responder) = calls.pop().unwrap();
        assert_eq!((call, calls.len()), (1, 0));

        process.run(|| responder.send(41).unwrap(), &mut calls);
        assert_eq!(calls.pop().unwrap().0, 42);
    }
}
