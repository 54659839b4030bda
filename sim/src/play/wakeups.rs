//! Recovery's wait for work. A poll that could find nothing is skipped, so idle hours cost no events.

use handsim_policy::{Period, Time};

use super::{Simulation, Task};
use crate::{
    event::{Event, Life},
    kernel::Responder,
    ports::Reply,
};

const NOTIFICATION_DELAY: Period = Period(300);

#[derive(Default)]
pub struct Watch {
    waiter: Option<Waiter>,
    /// A notification came while nobody was waiting.
    notified: bool,
}

struct Waiter {
    responder: Responder<Reply>,
    since: Time,
    poll: Period,
    /// The poll that is in the queue.
    due: Option<Time>,
}

impl Simulation<'_> {
    pub(super) fn wait(&mut self, life: Life, poll: Period, responder: Responder<Reply>) {
        let (since, poll) = (self.now(), self.by_clock_of(life, poll).max(Period(1)));
        let Some(live) = self.live(life) else { return };
        live.watch.waiter = Some(Waiter { responder, since, poll, due: None });
        if std::mem::take(&mut live.watch.notified) {
            self.after(Period::ZERO, Task::Notify(life));
        }
        self.plan_polls();
    }

    /// Gives each waiting process its first poll after the earliest lease runs out.
    pub(super) fn plan_polls(&mut self) {
        let Some(&(earliest, _)) = self.judge.ledger.running.first() else { return };
        let earliest = earliest.max(self.now() + Period(1));
        for live in self.nodes.iter_mut().filter_map(|node| node.live.as_mut()) {
            let Some(waiter) = &mut live.watch.waiter else { continue };
            let due = waiter.since + Period((earliest - waiter.since).0.next_multiple_of(waiter.poll.0));
            if waiter.due.is_none_or(|planned| due < planned) {
                waiter.due = Some(due);
                self.queue.push(due, Task::Poll(live.life));
            }
        }
    }

    pub(super) fn poll(&mut self, life: Life) {
        let now = self.now();
        let finds_work = self.judge.ledger.running.first().is_some_and(|(until, _)| *until <= now);
        let Some(waiter) = self.live(life).and_then(|live| live.watch.waiter.as_mut()) else { return };
        if waiter.due.take_if(|due| *due <= now).is_some() {
            if finds_work { self.wake(life) } else { self.plan_polls() }
        }
    }

    pub(super) fn notify_all(&mut self) {
        for process in 0..self.nodes.len() {
            if let Some(life) = self.life_of(process).filter(|_| self.nodes[process].partitioned_until <= self.now()) {
                self.after(NOTIFICATION_DELAY, Task::Notify(life));
            }
        }
    }

    pub(super) fn notify(&mut self, life: Life) {
        let Some(live) = self.live(life) else { return };
        live.watch.notified = live.watch.waiter.is_none();
        if !live.watch.notified {
            self.emit(Some(life), Event::Notified);
            self.wake(life);
        }
    }

    fn wake(&mut self, life: Life) {
        if let Some(waiter) = self.live(life).and_then(|live| live.watch.waiter.take()) {
            self.run_process(life, Some((waiter.responder, Reply::Nothing)));
        }
    }
}
