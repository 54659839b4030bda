//! Clients. Like a browser, one sends the same request again, to any process, until it gets a definite answer.

use std::{panic::AssertUnwindSafe, sync::Arc};

use futures_util::FutureExt;
use handsim_actors::Runtime;
use handsim_policy::{Caller, Page, Period, Reason, Request};
use handsim_scenarios::{Fault, Site};

use super::{
    Simulation, Task,
    faults::{Fate, Names, Scene},
};
use crate::{
    event::{ClientRequest, Event, Life, Served, Visit},
    ports::Call,
    weather::{Stake, Stakes},
};

const TIMEOUT: Period = Period::seconds(20);
const TRIES: u32 = 40;
const FIRST_RETRY: Period = Period::millis(250);
const LONGEST_RETRY: Period = Period::seconds(10);
const HISTORY_PAGE: u32 = 100;

pub type Heard = Result<Served, Reason>;

/// One request, through all its tries.
pub struct Errand {
    story: usize,
    caller: Caller,
    request: ClientRequest,
    purpose: Purpose,
    attempt: u32,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    /// The story's step depends on the answer.
    Step,
    /// The answer is judged, and then ignored.
    Aside,
}

/// One try, as its process holds it.
pub struct Ticket {
    visit: Arc<Visit>,
    errand: u64,
    attempt: u32,
    back: Period,
    fate: Fate,
}

impl Simulation<'_> {
    pub(super) fn begin_errand(
        &mut self,
        story: usize,
        caller: Caller,
        request: ClientRequest,
        purpose: Purpose,
        delay: Period,
    ) {
        let id = self.next_serial();
        self.tellers[story].errands += 1;
        self.errands.insert(id, Errand { story, caller, request, purpose, attempt: 0 });
        self.after(delay, Task::Send(id));
    }

    pub(super) fn send(&mut self, errand: u64) {
        let Errand { story, caller, request, attempt, .. } = &self.errands[&errand];
        let (story, attempt, mut visit) =
            (*story, *attempt, Visit { sent: 0, caller: caller.clone(), request: request.clone() });
        let site = match &visit.request {
            ClientRequest::Open { .. } => Site::ClientOpen,
            ClientRequest::Change(Request::Submit(_) | Request::Correct { .. }) => Site::ClientSubmit,
            ClientRequest::Change(Request::Respond { .. } | Request::Decide { .. }) => Site::ClientRespond,
            ClientRequest::Change(Request::DeleteMessage { .. } | Request::DeletePublication { .. }) => {
                Site::ClientDelete
            }
            ClientRequest::Amend(..) => Site::ClientMemory,
            ClientRequest::Change(Request::Cancel { .. }) => Site::ClientCancel,
            ClientRequest::Status(_) | ClientRequest::History(_) | ClientRequest::Memories => Site::ClientRead,
        };
        let changes = !matches!(site, Site::ClientOpen | Site::ClientRead);
        let names = Names::risking(site, Stakes::default().and(Stake::Request, changes));
        let mut scene = Scene { process: 0, story: Some(story), case: self.judge.ledger.case_of(&visit) };
        self.reach(scene, &names);
        let process = self.dice.below(self.nodes.len() as u64) as usize;
        let [out, back] = [(); 2].map(|()| self.dice.between(Period(500), Period::millis(5)));
        scene.process = process;
        let fate = self.strike(scene, &names, true);

        visit.sent = self.judge.ledger.event + 1;
        let visit = Arc::new(visit);
        self.emit(None, Event::Requested(visit.clone()));
        self.after(TIMEOUT, Task::Hear { errand, attempt, heard: None });
        let out = fate.get(Fault::Late).map_or(out, |late| TIMEOUT + late);
        let ticket = |fate| Box::new(Ticket { visit: visit.clone(), errand, attempt, back, fate });
        let copy = fate.get(Fault::Duplicate).map(|gap| (out + gap, ticket(Fate::only(Fault::LostAck))));
        if !fate.has(Fault::LostRequest) {
            self.after(out, Task::Visit(process, ticket(fate)));
        }
        // The copy goes to another process, where there is one.
        copy.into_iter().for_each(|(out, copy)| self.after(out, Task::Visit((process + 1) % self.nodes.len(), copy)));
    }

    pub(super) fn visit(&mut self, process: usize, mut ticket: Box<Ticket>) {
        let listening = self.nodes[process].live.as_ref().filter(|live| !live.stopping);
        let Some(life) = listening.map(|live| live.life) else { return self.hang_up(&ticket) };
        if let Some(down_for) = ticket.fate.get(Fault::CrashBefore) {
            self.crash(life, down_for);
            return self.hang_up(&ticket);
        }
        if let Some(period) = ticket.fate.take(Fault::PauseBefore) {
            self.freeze(life, period);
            return self.after(period, Task::Visit(process, ticket));
        }
        let (id, visit) = (self.next_serial(), ticket.visit.clone());
        let Some(live) = self.live(life) else { return };
        live.serving.insert(id, ticket);
        let (runtime, link) = (live.runtime.clone(), live.link.clone());
        let handler = AssertUnwindSafe(serve(runtime, visit)).catch_unwind().map(move |served| match served {
            Ok(reply) => link.tell(Call::Served(id, reply.into())),
            Err(_) => link.tell(Call::ActorFailed("request", "it panicked".into())),
        });
        self.serve_in(life, handler.boxed());
    }

    pub(super) fn served(&mut self, life: Life, id: u64, reply: Box<Heard>) {
        let Some(ticket) = self.live(life).and_then(|live| live.serving.remove(&id)) else { return };
        self.emit(Some(life), Event::Replied { visit: ticket.visit.clone(), reply: (*reply).clone() });
        let Ticket { errand, attempt, back, ref fate, .. } = *ticket;
        if let Some(down_for) = fate.get(Fault::CrashAfter) {
            self.crash(life, down_for);
            return self.hang_up(&ticket);
        }
        fate.get(Fault::PauseAfter).into_iter().for_each(|period| self.freeze(life, period));
        if !fate.has(Fault::LostAck) {
            self.after(
                back + fate.get(Fault::PauseAfter).unwrap_or_default(),
                Task::Hear { errand, attempt, heard: Some(reply) },
            );
        }
    }

    /// The connection is refused or reset.
    pub(super) fn hang_up(&mut self, &Ticket { errand, attempt, back, ref fate, .. }: &Ticket) {
        if !fate.has(Fault::LostAck) {
            self.after(back, Task::Hear { errand, attempt, heard: None });
        }
    }

    pub(super) fn hear(&mut self, id: u64, attempt: u32, heard: Option<Heard>) {
        let Some(errand) = self.errands.get_mut(&id).filter(|errand| errand.attempt == attempt) else { return };
        let heard = heard.unwrap_or(Err(Reason::Unavailable));
        errand.attempt += 1;
        if heard.as_ref().is_err_and(|reason| reason.is_transient()) && errand.attempt < TRIES {
            let delay = FIRST_RETRY.backoff(errand.attempt, LONGEST_RETRY);
            return self.after(delay, Task::Send(id));
        }
        let Some(Errand { story, request, purpose, .. }) = self.errands.remove(&id) else { return };
        if purpose == Purpose::Step {
            self.answered(story, &request, heard);
        }
        self.errand_done(story);
    }
}

async fn serve(runtime: Runtime, visit: Arc<Visit>) -> Heard {
    let caller = &visit.caller;
    match &visit.request {
        ClientRequest::Open { agent, key } => {
            runtime.open(caller, agent.as_ref(), key).await.map(|opened| Served::Conversation(opened.into()))
        }
        ClientRequest::Change(request) => runtime.request(caller, request.clone()).await.map(Served::Status),
        ClientRequest::Status(run) => runtime.status(caller, *run).await.map(Served::Status),
        ClientRequest::Memories => runtime.memories(caller).await.map(Served::Memories),
        ClientRequest::Amend(id, amendment) => {
            runtime.amend(caller, *id, *amendment).await.map(|it| Served::Memories(vec![it]))
        }
        ClientRequest::History(conversation) => {
            let page = Page { conversation: *conversation, before: None, limit: HISTORY_PAGE };
            runtime.history(caller, page).await.map(|(_, history)| Served::History(history))
        }
    }
}
