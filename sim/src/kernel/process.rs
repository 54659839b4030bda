//! A simulated process: its own tokio runtime, with no timer and no I/O. Dropping it is a crash,
//! because nothing that it says from then on is collected. Not running it is a pause.

use std::{
    cell::Cell,
    future::poll_fn,
    sync::Arc,
    task::{Poll, Waker},
};

use futures_util::{StreamExt, future::BoxFuture, stream::FuturesUnordered};
use tokio::runtime::{Builder, Runtime};

use super::{Link, Outgoing, Responder};

thread_local! {
    /// Wakes the kernel. It is set while this thread runs a process, and taken once that process is idle.
    static ALARM: Cell<Option<Waker>> = const { Cell::new(None) };
}

pub struct Process<C, R> {
    adopted: FuturesUnordered<BoxFuture<'static, ()>>,
    runtime: Runtime,
    link: Arc<Link<C, R>>,
}

impl<C, R> Process<C, R> {
    pub fn new(link: Arc<Link<C, R>>) -> Self {
        // tokio parks its thread only when no task can go on.
        let on_park = || ALARM.take().into_iter().for_each(Waker::wake);
        let runtime = Builder::new_current_thread().on_thread_park(on_park).build();
        Self {
            adopted: FuturesUnordered::new(),
            runtime: runtime.expect("a runtime without drivers needs nothing from the system"),
            link,
        }
    }

    /// Runs start-up code, which must not wait for the kernel.
    pub fn boot<T>(&self, start: impl Future<Output = T>) -> T {
        self.runtime.block_on(start)
    }

    /// Takes on a piece of work, from the next run on. It is much cheaper than a task.
    pub fn adopt(&mut self, work: BoxFuture<'static, ()>) {
        self.adopted.push(work);
    }

    /// Hands over a reply, lets everything run until nothing can, and collects the calls that were made.
    pub fn run(&mut self, mut reply: Option<(Responder<R>, R)>, calls: &mut Vec<Outgoing<C, R>>) {
        let mut is_first = true;
        self.runtime.block_on(poll_fn(|context| {
            let alarm = if std::mem::take(&mut is_first) { Some(context.waker().clone()) } else { ALARM.take() };
            let Some(alarm) = alarm else { return Poll::Ready(()) };
            ALARM.set(Some(alarm));
            // From inside, where waking a task is cheapest. A caller that has gone needs no reply.
            let _ = reply.take().map(|(responder, reply)| responder.send(reply));
            while !self.adopted.is_empty() && self.adopted.poll_next_unpin(context).is_ready() {}
            Poll::Pending
        }));
        calls.append(&mut self.link.outbox());
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_process_runs_until_every_task_waits_for_the_kernel() {
        let link = Arc::new(Link::<u32, u32>::default());
        let mut process = Process::new(link.clone());
        let caller = link.clone();
        let task = async move {
            for _ in 0..1000 {
                tokio::task::yield_now().await;
            }
            caller.call(1).await
        };
        let mut calls = Vec::new();
        // The reply wakes a task, which wakes adopted work, which starts another task.
        process.adopt(Box::pin(async move {
            let reply = tokio::spawn(task).await.unwrap();
            tokio::spawn(async move { link.tell(reply + 1) });
        }));
        process.run(None, &mut calls);
        let (call, responder) = calls.pop().unwrap();
        assert_eq!((call, calls.len()), (1, 0));

        process.run(Some((responder, 41)), &mut calls);
        assert_eq!(calls.pop().unwrap().0, 42);
    }
}
