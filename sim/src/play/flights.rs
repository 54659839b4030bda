//! A call on its way from a process to the store, the model, a supplier or the eligibility source, and back.

use std::sync::Arc;

use handsim_policy::{CaseId, Dispatch, ItemId, ModelInput, Period, Time, config::Effect};
use handsim_scenarios::{Fault, Part, Point, Site};

use super::{
    Simulation, Task,
    faults::{Fate, Names, Scene},
};
use crate::{
    event::{Awaited, Event, Life, StoreCall},
    hash::digest,
    kernel::Responder,
    ledger::RunFacts,
    ports::{Remote, Reply},
    weather::{self, Stake, Stakes},
    world::{self, Cue, Order, Whims},
};

pub const STORE_TIMEOUT: Period = Period::seconds(5);
const ELIGIBILITY_TIMEOUT: Period = Period::seconds(5);
const MODEL_TIMEOUT: Period = Period::seconds(60);

pub struct Flight {
    pub from: Life,
    pub sent: Time,
    pub remote: Remote,
    pub scene: Scene,
    pub fate: Fate,
    /// `None` when nobody waits for this copy.
    caller: Option<Caller>,
    whims: Whims,
    mismatch: Option<u32>,
}

struct Caller {
    responder: Responder<Reply>,
    /// When a refusal would be back, when a reply would, and when the caller gives up.
    refusal_at: Time,
    reply_at: Time,
    deadline: Time,
    panics: bool,
}

pub struct Delivery {
    pub to: Life,
    pub responder: Responder<Reply>,
    pub reply: Reply,
    pub gave_up_on: Option<Awaited>,
}

/// What a call comes to where it arrives.
pub enum Answer {
    Reply(Reply),
    /// The other side is down, and the caller hears so at once.
    Refused,
    Silence,
}

/// How long each part of a call lasts, before faults.
struct Trip {
    out: Period,
    work: Period,
    back: Period,
    timeout: Period,
}

impl Simulation<'_> {
    pub(super) fn launch(&mut self, from: Life, remote: Remote, responder: Responder<Reply>) {
        let (scene, names) = self.locate(from, &remote);
        self.reach(scene, &names);
        let trip = self.trip(&remote);
        let fate = self.strike(scene, &names, self.is_repeatable(&remote));
        if let Some(down_for) = fate.get(Fault::CrashBefore) {
            return self.crash(from, down_for);
        }
        let panics =
            weather::is_reached_by_an_actor(&names.point).then(|| self.disarm(scene, Fault::ActorCrash)).flatten();
        let (pause, late, gap) = (fate.get(Fault::PauseBefore), fate.get(Fault::Late), fate.get(Fault::Duplicate));
        // An actor may die before its request leaves (odd forms), or after (even ones).
        let never_arrives = fate.has(Fault::LostRequest) || panics.is_some_and(|form| form % 2 == 1);
        let unanswered = never_arrives || late.is_some();
        let waits = if unanswered || fate.has(Fault::LostAck) { trip.timeout } else { trip.work.min(trip.timeout) };

        let leaves = self.now() + pause.unwrap_or_default();
        let (arrives, deadline) = (leaves + trip.out, leaves + trip.timeout);
        let (refusal_at, reply_at) = (arrives + trip.back, arrives + trip.work + trip.back);
        let caller = Some(Caller { responder, refusal_at, reply_at, deadline, panics: panics.is_some() });
        let mut flight = Box::new(Flight {
            from,
            sent: self.now(),
            remote,
            scene,
            fate,
            caller,
            whims: Whims::default(),
            mismatch: None,
        });
        self.announce(&mut flight, waits);
        pause.into_iter().for_each(|period| self.freeze(from, period));
        if unanswered {
            self.reply(&mut flight, Answer::Silence);
        }
        let arrives = late.map_or(arrives, |late| deadline + late);
        let copy = gap.map(|gap| (arrives + gap, flight.copy()));
        if !never_arrives {
            self.schedule(arrives, flight);
        }
        copy.into_iter().for_each(|(at, copy)| self.schedule(at, copy));
    }

    fn announce(&mut self, flight: &mut Flight, waits: Period) {
        match &flight.remote {
            Remote::Model(input) => {
                let (drift, rogue) =
                    (self.disarm(flight.scene, Fault::ModelDrift), self.disarm(flight.scene, Fault::RogueModel));
                flight.whims = Whims { drift, rogue };
                self.emit(Some(flight.from), Event::ModelAsked { input: input.clone(), waits });
            }
            Remote::Tool(dispatch) => {
                self.emit(Some(flight.from), Event::ToolSent { dispatch: dispatch.clone(), waits })
            }
            Remote::Eligibility(_) => flight.mismatch = self.disarm(flight.scene, Fault::EligibilityMismatch),
            Remote::Store(_) => {}
        }
    }

    fn schedule(&mut self, at: Time, flight: Box<Flight>) {
        if let Remote::Store(StoreCall::Commit(_)) = flight.remote {
            let key = (at, self.next_serial());
            self.commits_in_flight.insert(key, flight);
            self.queue.push(at, Task::ArriveCommit(key));
        } else {
            self.queue.push(at, Task::Arrive(flight));
        }
    }

    pub(super) fn arrive(&mut self, mut flight: Box<Flight>) {
        let (by, now) = (Some(flight.from), self.now());
        let reply = match &flight.remote {
            Remote::Store(_) => return self.call_store(&mut flight),
            Remote::Model(input) => Some(self.ask_model(by, input, flight.whims)),
            Remote::Tool(dispatch) => self.call_supplier(by, dispatch, flight.scene.case),
            Remote::Eligibility(query) => {
                self.eligibility.answer(query, now, flight.mismatch).map(Box::new).map(|answer| {
                    self.emit(by, Event::EligibilityAnswered { case: query.case, answer: answer.clone() });
                    Reply::Eligibility(answer)
                })
            }
        };
        self.land(&mut flight, reply.map_or(Answer::Refused, Answer::Reply));
    }

    fn call_supplier(&mut self, by: Option<Life>, dispatch: &Arc<Dispatch>, case: Option<CaseId>) -> Option<Reply> {
        let (call, birth, now) = (&dispatch.call, digest(0, &dispatch.action), self.now());
        let (reply, effect, breach) = if self.own_suppliers.serves(&call.tool) {
            let handled = self.own_suppliers.receive(dispatch, birth, now, self.suppliers.is_down(&call.tool, now));
            (handled.reply, handled.effect, handled.breach)
        } else {
            let order = Order { tool: &call.tool, arguments: &call.arguments, key: dispatch.key, birth };
            let (reply, effect) = self.suppliers.receive(&order, self.judge.ledger.present(), now);
            (reply, effect, None)
        };
        self.emit(by, Event::ToolReceived { dispatch: dispatch.clone(), reply: reply.clone(), effect });
        breach.into_iter().for_each(|(invariant, message)| self.judge.fail(invariant, case, message));
        reply.map(|reply| Reply::Tool(reply.into()))
    }

    fn ask_model(&mut self, by: Option<Life>, input: &Arc<ModelInput>, whims: Whims) -> Reply {
        let ledger = &self.judge.ledger;
        let run = ledger.runs.get(&input.lease.run);
        let told = run.and_then(|run| Some((run, *self.cases.get(&run.case)?)));
        let script = told.map(|(run, (_, scripts))| scripts.of(input.speaker(), ledger.appearance(run, input)));
        // The copy of a message that this Conversation holds or was handed. Failing that, any: it is not to cross.
        let item = |part: &Part| {
            let (run, (story, _)) = told?;
            let case = *self.tellers[story].named.get(&part.id)?;
            if part.answer {
                return Some(ItemId::Publication(ledger.latest(case)?.id()));
            }
            let here = ledger.conversations.get(&run.record.conversation.id)?;
            let is_here = |it: &&RunFacts| {
                it.record.conversation == here.conversation || here.handed.contains(&ItemId::Message(it.id()))
            };
            Some(ItemId::Message(ledger.runs_of(case).rfind(is_here).map_or(case.first_run(), RunFacts::id)))
        };
        let (case, declared) =
            (run.map_or(CaseId(input.lease.run.0), |run| run.case), self.scenario.deployment.config());
        let actions =
            world::think(input, &Cue { case, script: script.unwrap_or_default(), declared, item: &item }, whims);
        self.emit(by, Event::ModelReceived { input: input.clone(), actions: actions.clone() });
        Reply::Model(actions)
    }

    /// The call has had its effect. What is left is the way back.
    pub(super) fn land(&mut self, flight: &mut Flight, answer: Answer) {
        if let Some(down_for) = flight.fate.get(Fault::CrashAfter) {
            return self.crash(flight.from, down_for);
        }
        flight.fate.get(Fault::PauseAfter).into_iter().for_each(|period| self.freeze(flight.from, period));
        let answer = if flight.fate.has(Fault::LostAck) { Answer::Silence } else { answer };
        self.reply(flight, answer);
    }

    fn reply(&mut self, flight: &mut Flight, answer: Answer) {
        let Some(Caller { responder, refusal_at, reply_at, deadline, panics }) = flight.caller.take() else { return };
        let (at, reply) = match answer {
            _ if panics => (refusal_at, Reply::Panic),
            Answer::Reply(reply) if reply_at <= deadline => (reply_at, reply),
            Answer::Refused => (refusal_at, Reply::Nothing),
            Answer::Reply(_) | Answer::Silence => (deadline, Reply::Nothing),
        };
        let gave_up_on = matches!(reply, Reply::Nothing).then(|| flight.awaited());
        self.queue.push(at, Task::Deliver(Box::new(Delivery { to: flight.from, responder, reply, gave_up_on })));
    }

    pub(super) fn deliver(&mut self, Delivery { to, responder, reply, gave_up_on }: Delivery) {
        if responder.is_closed() {
            return;
        }
        match (&reply, gave_up_on) {
            (Reply::Panic, _) => self.emit(Some(to), Event::ActorCrashed),
            (_, Some(awaited)) => self.emit(Some(to), Event::Unanswered(awaited)),
            _ => {}
        }
        self.run_process(to, Some((responder, reply)));
    }

    fn locate(&mut self, from: Life, remote: &Remote) -> (Scene, Names) {
        let of_run = |run| self.judge.ledger.runs.get(run).map(|run| run.case);
        let (case, names): (Option<CaseId>, _) = match remote {
            Remote::Store(call) => return self.locate_store_call(from, call),
            Remote::Model(input) => {
                (of_run(&input.lease.run), Names::risking(Point::Model(input.speaker().clone()), Stake::Thought))
            }
            Remote::Tool(dispatch) => {
                let stakes = Stakes::from(Stake::Call).and(Stake::Effect, dispatch.key.is_some());
                (of_run(&dispatch.action.run), Names::risking(Point::Tool(dispatch.call.tool.clone()), stakes))
            }
            Remote::Eligibility(query) => (Some(query.case), Names::risking(Site::Eligibility, Stake::Eligibility)),
        };
        (self.scene_of(from.process, case), names)
    }

    fn trip(&mut self, remote: &Remote) -> Trip {
        let dice = &mut self.dice;
        let mut leg = || dice.between(Period(100), Period::millis(2));
        let (out, back) = (leg(), leg());
        let mut lasts = |shortest, longest| dice.between(Period::millis(shortest), Period::millis(longest));
        let (work, timeout) = match remote {
            Remote::Store(_) => (Period::ZERO, STORE_TIMEOUT),
            Remote::Model(_) => (lasts(30, 400), MODEL_TIMEOUT),
            Remote::Eligibility(_) => (lasts(2, 40), ELIGIBILITY_TIMEOUT),
            Remote::Tool(dispatch) => {
                // Left to itself, a supplier is fast enough for its timeout.
                let usual = lasts(20, 200).min(Period(dispatch.timeout.0 / 2));
                (self.suppliers.takes(&dispatch.call.tool).unwrap_or(usual), dispatch.timeout)
            }
        };
        Trip { out, work, back, timeout }
    }

    fn is_repeatable(&self, remote: &Remote) -> bool {
        let effect = |dispatch: &Dispatch| {
            Some(self.judge.ledger.runs.get(&dispatch.action.run)?.tool(&dispatch.call)?.1.effect)
        };
        !matches!(remote, Remote::Tool(dispatch) if effect(dispatch) == Some(Effect::Once))
    }
}

impl Flight {
    fn copy(&self) -> Box<Self> {
        Box::new(Self { remote: self.remote.clone(), fate: Fate::default(), caller: None, ..*self })
    }

    fn awaited(&self) -> Awaited {
        match &self.remote {
            Remote::Store(_) => Awaited::Store(self.scene.case),
            Remote::Model(input) => Awaited::Model(input.lease.run),
            Remote::Tool(dispatch) => Awaited::Tool(dispatch.action),
            Remote::Eligibility(query) => Awaited::Eligibility(query.case),
        }
    }
}
