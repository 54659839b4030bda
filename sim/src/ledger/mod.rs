//! What has happened so far, kept from the observations alone. It shares no rule with the runtime,
//! not even the way in which rows make up a case: a check that shares the code under test shares its bugs.

mod births;
mod facts;
mod items;
mod memories;
mod rows;
mod troubles;

use std::{
    collections::{BTreeSet, VecDeque},
    sync::Arc,
};

pub use births::{Birth, Births};
pub use facts::*;
use handsim_policy::{
    ActionId, Amendment, Caller, CaseId, CommitId, Config, Conversation, ConversationId, Deployment, EligibilityAnswer,
    InteractionId, MemoryId, Period, Request, RunId, Submission, Text, Time, UserName,
};
use handsim_scenarios::Fault;
pub use memories::{Memories, MemoryFacts};
pub use rows::{Author, Stored};
use rustc_hash::{FxHashMap, FxHashSet};
pub use troubles::Troubles;

use crate::event::{Awaited, ClientRequest, Event, Impact, Record, StoreCall, StoreReply, Visit};

/// A try that has had no reply for this long was lost.
const LONGEST_TRY: Period = Period::seconds(120);

/// One try of a submission, with the event that sent it.
pub type Try = (Caller, Submission, u64);

/// All that has happened in a run so far.
#[derive(Default)]
pub struct Ledger {
    /// The time and the number of the event in hand.
    pub now: Time,
    pub event: u64,
    /// By revision, less one.
    pub deployments: Vec<Arc<Deployment>>,
    /// The event that deployed each.
    deployed: Vec<u64>,
    pub conversations: FxHashMap<ConversationId, ConversationFacts>,
    pub cases: FxHashMap<CaseId, CaseFacts>,
    /// In the order in which they were stored.
    pub case_order: Vec<CaseId>,
    pub runs: FxHashMap<RunId, RunFacts>,
    /// The Run of each client message id.
    pub messages: FxHashMap<(ConversationId, Text), RunId>,
    pub interactions: FxHashMap<InteractionId, ActionId>,
    /// Running Runs by the end of their lease, and parked ones by the expiry of their confirmation.
    pub running: BTreeSet<(Time, RunId)>,
    /// The event at which the store first decided each commit.
    pub commits: FxHashMap<CommitId, u64>,
    /// What clients have sent, whether or not it arrived.
    pub submissions: FxHashMap<(ConversationId, Text), Vec<Try>>,
    /// When the tries that may still be in hand were sent. A reply counts as that of the oldest.
    pub unreplied: VecDeque<Time>,
    pub requests: FxHashSet<(UserName, Request)>,
    pub amendments: FxHashSet<(UserName, MemoryId, Amendment)>,
    pub memories: Memories,
    pub births: Births,
    /// What the eligibility source said for each case, and at which event. `None` is a question without an answer.
    pub eligibility: FxHashMap<CaseId, Vec<(u64, Option<EligibilityAnswer>)>>,
    /// The event at which each Conversation was first asked for.
    pub openings: FxHashMap<ConversationId, u64>,
    pub troubles: Troubles,
}

impl Ledger {
    /// With room for a small scenario, so that most runs never grow a table.
    pub(crate) fn new() -> Self {
        fn table<K, V>(room: usize) -> FxHashMap<K, V> {
            FxHashMap::with_capacity_and_hasher(room, Default::default())
        }
        let (conversations, cases, runs, commits) = (table(14), table(14), table(14), table(56));
        Self {
            conversations,
            cases,
            runs,
            commits,
            messages: table(14),
            submissions: table(14),
            births: Births::with_room(56),
            ..Self::default()
        }
    }

    /// Of the present deployment.
    pub fn revision(&self) -> u32 {
        self.deployments.len() as u32
    }

    /// The configuration of each revision from this one to the present.
    pub fn configs_since(&self, revision: u32) -> impl Iterator<Item = &Config> {
        self.deployments.iter().skip((revision as usize).saturating_sub(1)).map(|deployment| deployment.config())
    }

    /// The configuration of each revision that has been the present one since this event.
    pub fn configs_since_event(&self, event: u64) -> impl Iterator<Item = &Config> {
        self.configs_since(self.deployed.partition_point(|deployed| *deployed < event) as u32)
    }

    /// The configuration that is deployed now.
    pub fn present(&self) -> &Config {
        self.deployments.last().expect("a run begins with a deploy").config()
    }

    /// An action that was sealed.
    pub fn action(&self, id: ActionId) -> Option<&ActionFacts> {
        self.runs.get(&id.run)?.action(id)
    }

    /// In the order of their hops.
    pub fn runs_of(&self, case: CaseId) -> impl DoubleEndedIterator<Item = &RunFacts> {
        self.cases.get(&case).into_iter().flat_map(|case| &case.runs).map(|run| &self.runs[run])
    }

    /// The Run of the last hop.
    pub fn latest(&self, case: CaseId) -> Option<&RunFacts> {
        self.runs_of(case).next_back()
    }

    /// Every action of a case, oldest first.
    pub fn actions_of(&self, case: CaseId) -> impl Iterator<Item = &ActionFacts> {
        self.runs_of(case).flat_map(RunFacts::actions)
    }

    /// The case that a client's request is about.
    pub fn case_of(&self, visit: &Visit) -> Option<CaseId> {
        let run = match &visit.request {
            ClientRequest::Change(Request::Submit(it)) => {
                return Some(CaseId::submitted(&visit.caller.user, it.conversation, &it.client_id));
            }
            ClientRequest::Change(Request::Respond { interaction, .. } | Request::Decide { interaction, .. }) => {
                &self.interactions.get(interaction)?.run
            }
            ClientRequest::Change(
                Request::Cancel { run }
                | Request::DeleteMessage { run }
                | Request::DeletePublication { run }
                | Request::Correct { run, .. },
            )
            | ClientRequest::Status(run) => run,
            ClientRequest::Open { .. }
            | ClientRequest::History(_)
            | ClientRequest::Memories
            | ClientRequest::Amend(..) => return None,
        };
        Some(self.runs.get(run)?.case)
    }

    /// The case that an event is about.
    pub fn case_in(&self, event: &Event) -> Option<CaseId> {
        let run = match event {
            Event::Requested(visit) | Event::Replied { visit, .. } => return self.case_of(visit),
            Event::Store { call: StoreCall::Commit(commit), .. } => return Some(commit.change.case),
            Event::EligibilityAnswered { case, .. } | Event::Unanswered(Awaited::Eligibility(case)) => {
                return Some(*case);
            }
            Event::Fault { case, .. } | Event::Unanswered(Awaited::Store(case)) => return *case,
            Event::ModelAsked { input, .. } | Event::ModelReceived { input, .. } => &input.lease.run,
            Event::ToolSent { dispatch, .. } | Event::ToolReceived { dispatch, .. } => &dispatch.action.run,
            Event::Unanswered(Awaited::Model(run) | Awaited::Tool(ActionId { run, .. })) => run,
            _ => return None,
        };
        Some(self.runs.get(run)?.case)
    }

    /// A short name such as `r3`, in the order of creation.
    pub fn name(&self, run: RunId) -> String {
        self.runs.get(&run).map_or("an unstored Run".into(), |run| format!("r{}", run.number))
    }

    pub(crate) fn observe(&mut self, record: &Record) {
        self.troubles.observe(record);
        self.births.observe(&record.event);
        match &record.event {
            Event::Deployed { deployment, .. } => {
                self.deployments.push(deployment.clone());
                self.deployed.push(record.number);
            }
            Event::Fault { injection, case: Some(case), .. } if injection.fault == Fault::DamagedRecord => {
                let run = self.cases.get(case).and_then(|case| self.runs.get_mut(case.runs.last()?));
                // An owner that has been given a damaged record stays with it.
                if let Some(run) = run.filter(|run| run.damage_at(run.epoch).is_none()) {
                    run.damaged = Some((run.epoch + 1, injection.variant));
                }
            }
            Event::Requested(visit) => self.requested(&visit.caller, &visit.request),
            Event::Replied { .. } => _ = self.unreplied.pop_front(),
            Event::Store { call: StoreCall::Renew(_, period), reply: Ok(StoreReply::Renewed(kept)), .. } => {
                kept.iter().for_each(|lease| self.set_lease(lease.run, Some(record.at + *period)));
            }
            Event::Store { reply: Ok(StoreReply::Opened(conversation)), .. } => self.add_conversation(conversation),
            Event::Store { call: StoreCall::Amend(change), reply: Ok(_), .. } => {
                self.memories.change(change, record.number, record.at)
            }
            Event::ModelAsked { input, .. } => self.shown(input),
            Event::ToolSent { dispatch, .. } => {
                let revision = self.revision();
                self.update(dispatch.action, |action| action.last_sent = Some((dispatch.epoch, revision)));
                self.update_write(dispatch.action, |write| write.sends += 1);
            }
            Event::ToolReceived { dispatch, reply, effect } => {
                self.update(dispatch.action, |action| action.replies.extend(reply.clone()));
                self.update_write(dispatch.action, |write| {
                    write.effects += u32::from(matches!(effect, Impact::Applied { .. }))
                });
            }
            Event::EligibilityAnswered { case, answer } => {
                self.eligibility.entry(*case).or_default().push((record.number, Some((**answer).clone())));
            }
            Event::Unanswered(Awaited::Eligibility(case)) => {
                self.eligibility.entry(*case).or_default().push((record.number, None))
            }
            Event::Unanswered(Awaited::Tool(action)) => self.update(*action, |action| action.unanswered += 1),
            Event::Unanswered(Awaited::Model(run)) => {
                self.runs.get_mut(run).into_iter().for_each(|run| run.model_failures += 1)
            }
            _ => {}
        }
    }

    fn requested(&mut self, caller: &Caller, request: &ClientRequest) {
        let user = || caller.user.clone();
        while self.unreplied.pop_front_if(|sent| self.now - *sent > LONGEST_TRY).is_some() {}
        self.unreplied.push_back(self.now);
        match request {
            ClientRequest::Open { key, .. } => {
                _ = self.openings.entry(ConversationId::opened(&caller.user, key)).or_insert(self.event)
            }
            ClientRequest::Amend(id, amendment) => _ = self.amendments.insert((user(), *id, *amendment)),
            ClientRequest::Change(Request::Submit(it)) => {
                let tries = self.submissions.entry((it.conversation, it.client_id.clone())).or_default();
                tries.push((caller.clone(), it.clone(), self.event));
                let by = || CaseId::submitted(&caller.user, it.conversation, &it.client_id);
                self.requests.extend(it.corrects.map(|run| (user(), Request::Correct { run, by: by() })));
            }
            ClientRequest::Change(request) => _ = self.requests.insert((user(), request.clone())),
            ClientRequest::Status(_) | ClientRequest::History(_) | ClientRequest::Memories => {}
        }
    }

    /// Whether the case's user has sent this request about any of its Runs.
    pub fn was_requested(&self, case: CaseId, request: impl Fn(RunId) -> Request) -> bool {
        self.runs_of(case).any(|run| self.requests.contains(&(run.record.conversation.user.clone(), request(run.id()))))
    }

    fn add_conversation(&mut self, conversation: &Conversation) {
        let number = self.conversations.len() + 1;
        let facts = || ConversationFacts {
            number,
            conversation: conversation.clone(),
            runs: Vec::new(),
            handed: FxHashSet::default(),
            tokens: 0,
        };
        self.conversations.entry(conversation.id).or_insert_with(facts);
    }

    fn set_lease(&mut self, id: RunId, until: Option<Time>) {
        let Some(run) = self.runs.get_mut(&id) else { return };
        if let Some(old) = std::mem::replace(&mut run.lease_until, until) {
            self.running.remove(&(old, id));
        }
        self.running.extend(until.map(|until| (until, id)));
    }

    fn update(&mut self, id: ActionId, change: impl FnOnce(&mut ActionFacts)) {
        let turn = self.runs.get_mut(&id.run).and_then(|run| run.turns.get_mut(id.turn as usize));
        turn.and_then(|turn| turn.actions.get_mut(id.position as usize)).map(change);
    }

    fn update_write(&mut self, id: ActionId, change: impl FnOnce(&mut ActionFacts)) {
        self.update(self.action(id).map_or(id, |action| action.write), change);
    }
}
