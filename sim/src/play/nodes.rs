//! The processes: starting, running, crashing and freezing them.

use std::{collections::BTreeMap, panic::AssertUnwindSafe, sync::Arc};

use futures_util::{FutureExt, future::BoxFuture};
use handsim_actors::Runtime;
use handsim_policy::{Period, Time};

use super::{Simulation, Task, clients::Ticket, flights::Delivery, wakeups::Watch};
use crate::{
    event::{Event, Life},
    kernel::{Link, Process, Responder},
    ports::{Call, Reply, SIMULATED_PANIC, SimPorts},
};

/// A machine. Its troubles outlast the process on it.
#[derive(Default)]
pub struct Node {
    pub live: Option<Live>,
    pub partitioned_until: Time,
    /// How many quarters of their true length its timers take, and until when.
    pub skew: (u64, Time),
}

pub struct Live {
    pub life: Life,
    pub runtime: Runtime,
    pub link: Arc<Link<Call, Reply>>,
    /// The clients' requests that it has not answered yet.
    pub serving: BTreeMap<u64, Box<Ticket>>,
    pub watch: Watch,
    /// It has been asked to stop, and takes no more requests.
    pub stopping: bool,
    process: Process<Call, Reply>,
    frozen_until: Option<Time>,
}

impl Simulation<'_> {
    pub(super) fn start(&mut self, index: usize) {
        self.lives += 1;
        let life = Life { process: index, life: self.lives };
        let link = Arc::new(Link::default());
        let mut ports = SimPorts::connect(link.clone(), life, self.backend.clock().clone(), self.jitter);
        if let Some(flaw) = self.plan.flaw {
            flaw.plant(&mut ports);
        }
        self.plan.plugins.plant(&mut ports);
        let process = Process::new(link.clone());
        let runtime = process.boot(Runtime::start(ports));
        let (serving, watch) = (BTreeMap::new(), Watch::default());
        self.nodes[index].live =
            Some(Live { life, runtime, link, serving, watch, stopping: false, process, frozen_until: None });
        self.emit(Some(life), Event::Started);
        self.run_process(life, None);
    }

    /// The process, if it has not died since.
    pub(super) fn live(&mut self, life: Life) -> Option<&mut Live> {
        self.nodes[life.process].live.as_mut().filter(|live| live.life == life)
    }

    pub(super) fn life_of(&self, process: usize) -> Option<Life> {
        self.nodes[process].live.as_ref().map(|live| live.life)
    }

    pub(super) fn serve_in(&mut self, life: Life, request: BoxFuture<'static, ()>) {
        if let Some(live) = self.live(life) {
            live.process.adopt(request);
            self.run_process(life, None);
        }
    }

    /// Gives the process this reply, if there is one, and lets it run until it waits again.
    pub(super) fn run_process(&mut self, life: Life, reply: Option<(Responder<Reply>, Reply)>) {
        let (mut calls, now) = (std::mem::take(&mut self.calls), self.now());
        let Some(live) = self.live(life) else { return };
        crate::logs::inside(life, now, || live.process.run(reply, &mut calls));
        for (call, responder) in calls.drain(..) {
            if self.live(life).is_none() {
                break;
            }
            match call {
                Call::Remote(remote) => self.launch(life, remote, responder),
                Call::Sleep(period) => {
                    let delivery = Delivery { to: life, responder, reply: Reply::Nothing, gave_up_on: None };
                    self.after(self.by_clock_of(life, period), Task::Deliver(Box::new(delivery)));
                }
                Call::Wait(poll) => self.wait(life, poll, responder),
                Call::Served(visit, reply) => self.served(life, visit, reply),
                Call::Stopped(down_for) => self.crash(life, down_for),
                Call::ActorFailed(role, cause) => {
                    let simulated = cause.contains(SIMULATED_PANIC);
                    self.emit(Some(life), Event::ActorFailed { role, cause: cause.into(), simulated });
                }
            }
        }
        self.calls = calls;
    }

    /// How long a period really lasts when this process times it.
    pub(super) fn by_clock_of(&self, life: Life, period: Period) -> Period {
        let (quarters, until) = self.nodes[life.process].skew;
        if self.now() < until { Period(period.0.saturating_mul(quarters) / 4) } else { period }
    }

    pub(super) fn crash(&mut self, life: Life, down_for: Period) {
        let Some(live) = self.nodes[life.process].live.take_if(|live| live.life == life) else { return };
        self.emit(Some(life), Event::Crashed(down_for));
        live.serving.into_values().for_each(|ticket| self.hang_up(&ticket));
        self.after(down_for, Task::Start(life.process));
    }

    pub(super) fn stop(&mut self, life: Life, down_for: Period) {
        let is_frozen = self.frozen_until(life.process).is_some();
        let Some(live) = self.live(life).filter(|live| !live.stopping) else { return };
        let (runtime, link) = (live.runtime.clone(), live.link.clone());
        live.stopping = true;
        live.process.adopt(Box::pin(async move {
            // An `actor-crash` may hit this very call. The process ends either way.
            let _ = AssertUnwindSafe(runtime.stop(Runtime::GRACE)).catch_unwind().await;
            link.tell(Call::Stopped(down_for));
        }));
        if !is_frozen {
            self.run_process(life, None);
        }
    }

    pub(super) fn freeze(&mut self, life: Life, period: Period) {
        let until = self.now() + period;
        let Some(live) = self.live(life) else { return };
        live.frozen_until = live.frozen_until.max(Some(until));
        self.emit(Some(life), Event::Frozen(period));
        self.queue.push(until, Task::Thaw(life));
    }

    pub(super) fn frozen_until(&self, process: usize) -> Option<Time> {
        self.nodes[process].live.as_ref()?.frozen_until.filter(|until| self.now() < *until)
    }

    pub(super) fn thaw(&mut self, life: Life) {
        if self.live(life).and_then(|live| live.frozen_until.take()).is_some() {
            self.emit(Some(life), Event::Thawed);
            // It may have been asked to stop meanwhile.
            self.run_process(life, None);
        }
    }
}
