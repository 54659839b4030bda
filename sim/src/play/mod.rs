//! One run: the real runtime in simulated processes, the world around it, and the faults between them.

mod clients;
mod expect;
mod faults;
mod flights;
mod nodes;
mod plan;
mod store;
mod stories;
mod teller;
mod troubles;
mod wakeups;

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::{
        Arc, Mutex, MutexGuard,
        atomic::{AtomicU64, Ordering},
    },
};

pub use flights::STORE_TIMEOUT;
use handsim_policy::{CaseId, ConversationId, Deployment, MemoryChange, MemoryId, Period, RunState, Text, Time};
use handsim_scenarios::{Injection, Scenario, Scripts};
use handsim_storage::Query;
pub use plan::{Plan, Played, Reached};
use rustc_hash::FxHashMap;
pub use store::points_of;

use self::{
    clients::{Errand, Heard, Ticket},
    expect::Tally,
    faults::Scene,
    flights::{Delivery, Flight},
    nodes::Node,
    teller::Teller,
};
use crate::{
    backend::{Backend, SimError},
    dice::{Dice, Seed},
    event::{Event, Life, Passage, StoreCall, StoreReply},
    generate::with_generated_stories,
    judge::Judge,
    kernel::{Outgoing, Queue},
    plugins::OwnSuppliers,
    ports::{Call, Reply},
    weather::Weather,
    world::{DeploymentCache, Deployments, EligibilityDesk, Suppliers, memories},
};

/// A run that needs more events than this, and as many again for each ten steps, is a livelock.
const EVENT_LIMIT: u64 = 100_000;
/// The timing of a run that has no seed.
const SCRIPTED_SEED: u64 = u64::MAX;

/// Where runs are played, one after another.
pub struct Stage {
    pub backend: Backend,
    pulse: Arc<Pulse>,
    cache: DeploymentCache,
}

/// What another thread can see of a run, so that it can tell one that hangs from one that is long, and report it.
#[derive(Default)]
pub struct Pulse {
    /// Rises with every task.
    pub beats: AtomicU64,
    fired: Mutex<Vec<Injection>>,
}

impl Pulse {
    /// The faults of the run in hand.
    pub fn fired(&self) -> MutexGuard<'_, Vec<Injection>> {
        self.fired.lock().expect("nothing panics while it holds the list")
    }
}

struct Simulation<'a> {
    scenario: &'a Scenario,
    plan: &'a Plan,
    backend: &'a Backend,
    queue: Queue<Task>,
    judge: Judge<'a>,
    error: Option<SimError>,

    seed: Seed,
    /// Set anew at each point.
    dice: Dice,
    /// The seed, when it delays actors between messages.
    jitter: Option<Seed>,
    /// Only a seeded run draws its faults.
    weather: Option<Weather>,
    pulse: &'a Pulse,
    reached: Vec<Reached>,
    /// Only a scripted run has expectations.
    tally: Option<Tally>,

    nodes: Vec<Node>,
    lives: u32,
    /// Empty between uses. It is kept for its capacity.
    calls: Vec<Outgoing<Call, Reply>>,
    /// By when they are due at the store.
    commits_in_flight: BTreeMap<(Time, u64), Box<Flight>>,
    store_down_until: Time,
    /// Numbers flights, errands and visits.
    serial: u64,

    tellers: Vec<Teller<'a>>,
    errands: FxHashMap<u64, Errand>,
    cases: FxHashMap<CaseId, (usize, &'a Scripts)>,
    conversations: FxHashMap<ConversationId, usize>,
    amended: FxHashMap<MemoryId, usize>,
    suppliers: Suppliers<'a>,
    own_suppliers: OwnSuppliers,
    eligibility: EligibilityDesk<'a>,
    deployments: Deployments<'a>,
}

enum Task {
    Start(usize),
    Thaw(Life),
    Arrive(Box<Flight>),
    ArriveCommit((Time, u64)),
    Deliver(Box<Delivery>),
    Poll(Life),
    Notify(Life),
    BeginStep(usize),
    /// A step's `wait` is over.
    Resume(usize),
    Send(u64),
    Visit(usize, Box<Ticket>),
    Hear {
        errand: u64,
        attempt: u32,
        heard: Option<Box<Heard>>,
    },
    Trouble(Box<(Injection, Scene)>),
    /// Undoes the `deploy` fault that made this revision.
    Restore(u32),
}

impl Stage {
    pub fn new(backend: Backend, pulse: Arc<Pulse>) -> Self {
        Self { backend, pulse, cache: DeploymentCache::default() }
    }

    pub fn play(&mut self, scenario: &Scenario, plan: &Plan) -> Result<Played, SimError> {
        self.backend.clock().set(Time(0));
        self.backend.empty(plan.plugins.store())?;
        let generated = plan.seed.and_then(|seed| with_generated_stories(scenario, seed));
        let mut simulation = Simulation::new(generated.as_ref().unwrap_or(scenario), plan, self);
        simulation.run();
        simulation.finish()
    }
}

impl<'a> Simulation<'a> {
    fn new(scenario: &'a Scenario, plan: &'a Plan, stage: &'a mut Stage) -> Self {
        let Stage { backend, pulse, cache } = stage;
        pulse.fired().clear();
        let seed = Seed::new(plan.seed.unwrap_or(SCRIPTED_SEED));
        let mut timing = seed.dice(&"timing");
        let (jitter, validity) = (timing.one_in(4), Period::seconds(timing.pick(&[2, 30, 30, 120])));
        let lease = scenario.deployment.config().limits.lease;
        let weather = plan.faults.is_none().then(|| {
            // By a story's name too, so that one seed does not give every scenario the same weather.
            let purpose = ("weather", scenario.stories.first().map(|story| story.name.as_str()));
            Weather::draw(&mut seed.dice(&purpose), &scenario.chaos, scenario.stories.len(), lease, plan.uniform)
        });
        let validity = if plan.seed.is_some() { validity } else { Period::seconds(30) };
        Self {
            scenario,
            plan,
            backend,
            queue: Queue::default(),
            judge: Judge::new(&scenario.always, &plan.plugins, plan.traced),
            error: None,
            seed,
            jitter: (jitter && plan.seed.is_some()).then_some(seed),
            weather,
            pulse,
            reached: Vec::new(),
            tally: plan.expects.then(Tally::default),
            nodes: (0..scenario.chaos.processes).map(|_| Node::default()).collect(),
            lives: 0,
            commits_in_flight: BTreeMap::new(),
            store_down_until: Time(0),
            serial: 0,
            tellers: Teller::cast(scenario, plan),
            dice: timing,
            calls: Vec::new(),
            errands: FxHashMap::default(),
            cases: FxHashMap::default(),
            conversations: FxHashMap::default(),
            amended: FxHashMap::default(),
            suppliers: Suppliers::new(&scenario.suppliers),
            own_suppliers: OwnSuppliers::new(&plan.plugins),
            eligibility: EligibilityDesk::new(&scenario.users, validity),
            deployments: Deployments::new(cache, scenario.deployment.clone()),
        }
    }

    fn run(&mut self) {
        self.deploy((self.scenario.deployment.clone(), "the scenario's file".into()));
        self.import_memories();
        (0..self.nodes.len()).for_each(|process| self.start(process));
        (0..self.tellers.len()).for_each(|story| self.schedule_next_step(story));
        let steps: usize = self.tellers.iter().map(|teller| teller.story.steps.len()).sum();
        let limit = EVENT_LIMIT + EVENT_LIMIT / 10 * steps as u64;
        // Timers are no events, so a loop of nothing but timers has to be counted too.
        let mut tasks = 0;
        while !self.is_over() {
            let exhausted = self.judge.ledger.event > limit || tasks > 4 * limit;
            let Some(task) = self.queue.pop().filter(|_| !exhausted) else {
                let at = self.judge.ledger.now;
                self.judge.observe(at, None, Event::Ended { exhausted });
                return self.audit();
            };
            tasks += 1;
            // Only this thread writes it.
            self.pulse.beats.store(self.pulse.beats.load(Ordering::Relaxed) + 1, Ordering::Relaxed);
            self.backend.clock().set(self.now());
            self.perform(task);
        }
    }

    fn import_memories(&mut self) {
        let users: BTreeSet<_> = self.tellers.iter().map(|teller| &teller.story.user).collect();
        for record in users.into_iter().flat_map(|user| memories(self.scenario, user)) {
            let call = StoreCall::Amend(Arc::new(MemoryChange::Import(Arc::new(record))));
            match self.backend.call(&call) {
                Ok(reply) => self.emit(None, Event::Store { call, reply, passage: Passage::default() }),
                Err(error) => return self.error = Some(error),
            }
        }
    }

    fn is_over(&self) -> bool {
        self.judge.violation.is_some()
            || self.error.is_some()
            || self.plan.until.is_some_and(|last| self.judge.ledger.event >= last)
    }

    fn perform(&mut self, task: Task) {
        let for_process = match &task {
            Task::Deliver(delivery) => Some(delivery.to.process),
            Task::Poll(life) | Task::Notify(life) | Task::Thaw(life) => Some(life.process),
            Task::Visit(process, _) => Some(*process),
            _ => None,
        };
        if let Some(thaws) = for_process.and_then(|process| self.frozen_until(process)) {
            return self.queue.push(thaws, task);
        }
        match task {
            Task::Start(process) => self.start(process),
            Task::Thaw(life) => self.thaw(life),
            Task::Arrive(flight) => self.arrive(flight),
            Task::ArriveCommit(key) => self.arrive_commit(key),
            Task::Deliver(delivery) => self.deliver(*delivery),
            Task::Poll(life) => self.poll(life),
            Task::Notify(life) => self.notify(life),
            Task::BeginStep(story) => self.begin_step(story),
            Task::Resume(story) => self.errand_done(story),
            Task::Send(errand) => self.send(errand),
            Task::Visit(process, ticket) => self.visit(process, ticket),
            Task::Hear { errand, attempt, heard } => self.hear(errand, attempt, heard.map(|heard| *heard)),
            Task::Trouble(trouble) => self.trouble(&trouble.0, trouble.1),
            Task::Restore(revision) => self.restore(revision),
        }
    }

    /// Reads every case back, so that the invariants judge what the store holds and not only what it was sent.
    fn audit(&mut self) {
        for id in self.judge.ledger.case_order.clone() {
            let case = match self.backend.call(&StoreCall::Read(Query::Run(id.first_run()))) {
                Ok(Ok(StoreReply::Snapshot(snapshot))) => snapshot.case.clone(),
                Ok(_) => None,
                Err(error) => return self.error = Some(error),
            };
            self.judge.observe(self.judge.ledger.now, None, Event::Audited { id, case });
        }
    }

    fn finish(self) -> Result<Played, SimError> {
        if let Some(error) = self.error {
            return Err(error);
        }
        let judged = self.judge.judged().collect();
        let Judge { ledger, probes, measures, digest, violation, trace, .. } = self.judge;
        let outcomes = ledger.case_order.iter().filter_map(|case| ledger.latest(*case)).map(|run| match run.state {
            RunState::Parked if run.lease_until.is_some() => "confirmation",
            RunState::Parked => "question",
            state => state.name(),
        });
        let mut trace = trace.unwrap_or_default();
        let last = violation.as_ref().map(|violation| violation.event).into_iter().chain(self.plan.until).min();
        trace.truncate(last.map_or(usize::MAX, |last| last as usize));
        Ok(Played {
            digest,
            violation,
            outcomes: outcomes.collect(),
            judged,
            probes: probes.reached,
            reasons: measures.reasons,
            handoffs: measures.handoffs,
            recovery: measures.recovery.times,
            fired: std::mem::take(&mut self.pulse.fired()),
            unfired: self.tellers.into_iter().flat_map(Teller::unfired).collect(),
            reached: self.reached,
            trace,
            ledger,
        })
    }

    fn now(&self) -> Time {
        self.queue.now()
    }

    fn after(&mut self, delay: Period, task: Task) {
        self.queue.push(self.now() + delay, task);
    }

    #[inline]
    fn emit(&mut self, by: Option<Life>, event: Event) {
        if let Some(tally) = &mut self.tally {
            tally.observe(self.queue.now(), &event);
        }
        self.judge.observe(self.now(), by, event);
    }

    fn next_serial(&mut self) -> u64 {
        self.serial += 1;
        self.serial
    }

    fn deploy(&mut self, (deployment, what): (Arc<Deployment>, Text)) {
        match self.backend.deploy(deployment.clone()) {
            Ok(revision) => self.emit(None, Event::Deployed { revision, what, deployment }),
            Err(error) => self.error = Some(error),
        }
    }
}
