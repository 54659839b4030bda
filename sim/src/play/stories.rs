//! Plays each story's steps. A step is over when its requests are answered and its case has come to rest.

use std::{hash::Hash, sync::Arc};

use handsim_policy::{
    AgentName, Amendment, Caller, CaseId, CaseStatus, ConversationId, MemoryRecord, MemoryState, Period, Reason,
    Request, RunState, Submission, Text, UserName,
};
use handsim_scenarios::{Ending, Say, Site, Step, Verb};

use super::{
    Simulation, Task,
    clients::{Heard, Purpose},
    faults::Scene,
};
use crate::{
    event::{ClientRequest, Event, Served},
    invariants::EXPECT,
    ledger::Progress,
    markers::mark_within,
};

const RESTART_TAKES: Period = Period::millis(100);

impl<'a> Simulation<'a> {
    /// Under a seed a user takes a moment to think, which is what shuffles the stories.
    pub(super) fn schedule_next_step(&mut self, story: usize) {
        let teller = &mut self.tellers[story];
        teller.acting = false;
        let mut dice = self.seed.dice(&teller.prepare_next_step());
        let longest = Period::millis(dice.pick(&[10, 300, 2000]));
        let thinks = if self.plan.seed.is_some() { dice.between(Period::ZERO, longest) } else { Period::ZERO };
        self.after(thinks, Task::BeginStep(story));
    }

    pub(super) fn begin_step(&mut self, story: usize) {
        let teller = &mut self.tellers[story];
        let Some(step) = teller.enter_next_step() else {
            let Some(conversation) = teller.conversation else { return };
            let caller = teller.caller.clone();
            return self.begin_errand(
                story,
                caller,
                ClientRequest::History(conversation),
                Purpose::Aside,
                Period::ZERO,
            );
        };
        let event = Event::Step { story: teller.story.name.clone(), step: teller.step, verb: step.verb.name() };
        self.emit(None, event);
        let (mut scene, names) = (Scene { process: 0, story: Some(story), case: None }, Site::Step.into());
        self.reach(scene, &names);
        scene.process = self.dice.below(self.nodes.len() as u64) as usize;
        let (peeks, after) = (self.dice.one_in(4), self.dice.between(Period::ZERO, Period::millis(600)));
        self.tellers[story].peek = (peeks && self.plan.seed.is_some()).then_some(after);
        self.strike(scene, &names, false);
        self.act(story, step);
        self.advance(story);
    }

    fn act(&mut self, story: usize, step: &'a Step) {
        let teller = &mut self.tellers[story];
        match &step.verb {
            Verb::Say(say) => self.say(story, step, say),
            Verb::Reply { text, to } => match teller.latest_of(&teller.questions, to.as_ref()) {
                Some((case, interaction)) => {
                    let text = self.written(text, &interaction);
                    self.request(story, step, case, Request::Respond { interaction, text })
                }
                None => self.skip(story, "there is no question to answer"),
            },
            &Verb::Confirm { accept, ref to } => match teller.latest_of(&teller.confirmations, to.as_ref()) {
                Some((case, interaction)) => self.request(story, step, case, Request::Decide { interaction, accept }),
                None => self.skip(story, "there is no confirmation to decide"),
            },
            Verb::Delete(part) => match teller.named.get(&part.id).map(|case| (*case, case.first_run())) {
                Some((case, run)) if part.answer => self.request(story, step, case, Request::DeletePublication { run }),
                Some((case, run)) => self.request(story, step, case, Request::DeleteMessage { run }),
                None => self.skip(story, "the message to delete was never accepted"),
            },
            Verb::Keep(_) | Verb::Forget(_) => {
                let caller = teller.caller.clone();
                self.begin_errand(story, caller, ClientRequest::Memories, Purpose::Step, Period::ZERO);
            }
            Verb::Cancel(id) => match teller.named.get(id) {
                Some(&case) => self.request(story, step, case, Request::Cancel { run: case.first_run() }),
                None => self.skip(story, "the message to cancel was never accepted"),
            },
            Verb::Wait(period) => self.linger(story, *period),
            Verb::Restart => {
                let lives: Vec<_> = (0..self.nodes.len()).filter_map(|process| self.life_of(process)).collect();
                lives.into_iter().for_each(|life| self.crash(life, RESTART_TAKES));
                self.linger(story, RESTART_TAKES);
            }
            Verb::Eligibility(states) => {
                let user = &teller.story.user;
                for (operator, &state) in states {
                    self.eligibility.set(user, operator, state);
                    self.emit(None, Event::EligibilitySet { user: user.clone(), operator: operator.clone(), state });
                }
            }
            Verb::Deploy(change) => match self.deployments.change(change) {
                Some(changed) => self.deploy(changed),
                None => self.skip(story, "the change no longer fits the deployment"),
            },
            Verb::Outage(source) | Verb::Restore(source) => {
                let up = matches!(step.verb, Verb::Restore(_));
                self.suppliers.set_up(source, up);
                if !up {
                    self.own_suppliers.crash(Some(source));
                }
                self.emit(None, Event::SupplierSet { source: source.clone(), up });
            }
        }
    }

    fn say(&mut self, story: usize, step: &'a Step, say: &'a Say) {
        let teller = &mut self.tellers[story];
        let with = |agent: &AgentName| teller.conversations.iter().rev().find(|(_, it)| it == agent).map(|(id, _)| *id);
        let Some(conversation) = say.agent.as_ref().map_or(teller.conversation, with) else {
            let key = format!("{}#{}", teller.story.name, teller.step);
            self.conversations.insert(ConversationId::opened(&teller.caller.user, &key), story);
            let open = ClientRequest::Open { agent: say.agent.clone().or(teller.story.agent.clone()), key: key.into() };
            let caller = teller.caller.clone();
            return self.begin_errand(story, caller, open, Purpose::Step, Period::ZERO);
        };
        let corrects = match say.corrects.as_ref().map(|id| teller.named.get(id)) {
            Some(None) => return self.skip(story, "the message to correct was never accepted"),
            named => named.flatten().map(|case| case.first_run()),
        };
        let client_id = say.id.clone().unwrap_or_else(|| format!("#{}", teller.step).into());
        let case = CaseId::submitted(step.sender.as_ref().unwrap_or(&teller.story.user), conversation, &client_id);
        if !self.judge.ledger.cases.contains_key(&case) {
            self.cases.insert(case, (story, &say.model));
        }
        let (text, target) = (self.written(&say.text, &(conversation, &client_id)), say.target.clone());
        let submission = Submission { conversation, client_id, text, target, restrictions: say.restrictions, corrects };
        self.request(story, step, case, Request::Submit(submission));
    }

    fn written(&self, text: &Text, birth: &impl Hash) -> Text {
        mark_within(text, birth, self.judge.ledger.present().limits.message_bytes as usize)
    }

    /// Keeps the latest candidate of a kind, or forgets every record of it.
    fn amend(&mut self, story: usize, kind: &Text, amendment: Amendment, listed: &[Arc<MemoryRecord>]) {
        let mut of_kind = listed.iter().filter(|record| record.kind == *kind);
        let chosen: Vec<_> = match amendment {
            Amendment::Keep => of_kind.rfind(|record| record.state == MemoryState::Candidate).into_iter().collect(),
            Amendment::Forget => of_kind.collect(),
        };
        self.tellers[story].rejected = (chosen.is_empty() && amendment == Amendment::Keep).then_some(Reason::NotFound);
        for record in chosen {
            self.amended.insert(record.id, story);
            let caller = self.tellers[story].caller.clone();
            self.begin_errand(story, caller, ClientRequest::Amend(record.id, amendment), Purpose::Step, Period::ZERO);
        }
    }

    fn request(&mut self, story: usize, step: &Step, case: CaseId, request: Request) {
        let caller = step.sender.as_ref().map_or_else(|| self.tellers[story].caller.clone(), |user| self.caller(user));
        let teller = &mut self.tellers[story];
        teller.focus = Some(case);
        teller.last_request = Some((caller.clone(), request.clone()));
        self.begin_errand(story, caller, ClientRequest::Change(request), Purpose::Step, Period::ZERO);
    }

    fn caller(&self, user: &UserName) -> Caller {
        Caller { user: user.clone(), scope: self.scenario.users[user].scope.clone() }
    }

    fn linger(&mut self, story: usize, period: Period) {
        self.tellers[story].errands += 1;
        self.after(period, Task::Resume(story));
    }

    /// Under a seed, a step whose moment never comes is skipped. In a script that is a mistake, unless it is expected.
    fn skip(&mut self, story: usize, why: &str) {
        let teller = &mut self.tellers[story];
        if teller.current_step().is_some_and(|step| self.plan.expects && step.expect.outcome == Some(Ending::Rejected))
        {
            teller.rejected = Some(Reason::NotFound);
        } else if self.plan.expects {
            self.judge.fail(EXPECT, None, format!("{}: {why}", self.tellers[story].place()));
        }
    }

    /// The definite answer to a request that the step depends on.
    pub(super) fn answered(&mut self, story: usize, request: &ClientRequest, heard: Heard) {
        let teller = &mut self.tellers[story];
        let Some(step) = teller.current_step() else { return };
        match (heard, &step.verb) {
            (Ok(Served::Conversation(opened)), Verb::Say(say)) => {
                teller.conversation = Some(opened.id);
                teller.conversations.push((opened.id, opened.agent));
                self.say(story, step, say);
            }
            (Ok(Served::Status(status)), verb) => {
                if let (ClientRequest::Change(_), Verb::Say(say)) = (request, verb) {
                    teller.latest = Some(status.case);
                    teller.named.extend(say.id.clone().map(|id| (id, status.case)));
                }
                self.learn(story, status);
            }
            (Ok(Served::Memories(listed)), verb) if matches!(request, ClientRequest::Memories) => match verb {
                Verb::Keep(kind) => self.amend(story, kind, Amendment::Keep, &listed),
                Verb::Forget(kind) => self.amend(story, kind, Amendment::Forget, &listed),
                _ => {}
            },
            (Err(reason), _) => teller.rejected = Some(reason),
            (Ok(_), _) => {}
        }
    }

    fn learn(&mut self, story: usize, status: CaseStatus) {
        let teller = &mut self.tellers[story];
        for run in &status.runs {
            if self.conversations.insert(run.conversation, story).is_none() {
                teller.conversations.push((run.conversation, run.agent.clone()));
            }
        }
        let (case, latest) = (status.case, status.latest());
        for asked in status.runs.iter().flat_map(|run| &run.interactions).filter(|it| teller.known.insert(it.id)) {
            if asked.is_question() { &mut teller.questions } else { &mut teller.confirmations }.push((case, asked.id));
        }
        // The story follows a handoff into the target Conversation, as a person would.
        if teller
            .current_step()
            .is_some_and(|step| matches!(step.verb, Verb::Say(_) | Verb::Reply { .. } | Verb::Confirm { .. }))
        {
            teller.conversation = Some(latest.conversation);
        }
        teller.heard.insert(case, status);
        // Now and then a user looks before the case has come to rest.
        if let Some(delay) = teller.peek.take() {
            let caller = teller.caller.clone();
            self.begin_errand(story, caller, ClientRequest::Status(case.first_run()), Purpose::Aside, delay);
        }
    }

    pub(super) fn errand_done(&mut self, story: usize) {
        self.tellers[story].errands -= 1;
        self.advance(story);
    }

    /// A client would poll. Only the poll that can find the case at rest is made.
    pub(super) fn advance(&mut self, story: usize) {
        let teller = &self.tellers[story];
        if !teller.acting || teller.errands > 0 {
            return;
        }
        let stored = |case| Some((case, self.judge.ledger.cases.get(&case)?.progress()?));
        if let Some((case, progress)) = teller.focus.and_then(stored).filter(|_| teller.rejected.is_none()) {
            if progress.state == RunState::Running {
                return;
            }
            if teller.heard.get(&case).map(Progress::from) != Some(progress) {
                let (caller, status) = (teller.caller.clone(), ClientRequest::Status(case.first_run()));
                return self.begin_errand(story, caller, status, Purpose::Step, Period::ZERO);
            }
        }
        self.check_expectations(story);
        self.schedule_next_step(story);
    }
}
