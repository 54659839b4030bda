//! The store in memory. It enforces the constraints of the PostgreSQL schema, by hand.

mod look;
mod records;

use std::{
    collections::BTreeSet,
    future::ready,
    sync::{Arc, Mutex},
};

use futures_util::FutureExt;
use handsim_policy::{
    Case, CaseId, Change, Commit, CommitId, Conflict, Context, Conversation, ConversationId, Deployment, Handover,
    InteractionId, Lease, Lookup, MemoryChange, MemoryRecord, MessageId, Period, Refusal, Row, Run, RunId, RunState,
    Snapshot, Time, UserName,
};
use rustc_hash::{FxHashMap, FxHashSet};
use uuid::Uuid;

use self::records::Records;
use crate::{Claimable, Directory, Query, Receipt, Store, StoreClock, StoreError, Stored};

/// A store that lasts as long as its process.
pub struct MemoryStore {
    clock: StoreClock,
    tables: Mutex<Tables>,
}

#[derive(Default)]
struct Tables {
    revision: u32,
    deployment: Option<Arc<Deployment>>,
    conversations: FxHashMap<ConversationId, (Conversation, Time)>,
    /// Filled when it is first asked for, since a simulation never asks.
    directory: Option<BTreeSet<(UserName, Time, ConversationId)>>,
    cases: FxHashMap<CaseId, Arc<Case>>,
    commits: FxHashMap<CommitId, (Time, Option<Refusal>)>,
    runs: FxHashMap<RunId, RunIndex>,
    messages: FxHashSet<MessageId>,
    interactions: FxHashMap<InteractionId, RunId>,
    history: BTreeSet<(ConversationId, Time, RunId)>,
    handovers: FxHashMap<ConversationId, Arc<Handover>>,
    memories: Records,
    /// Running Runs by the end of their lease, and parked ones by when they fall due.
    running: BTreeSet<(Time, RunId)>,
}

struct RunIndex {
    case: CaseId,
    created: Time,
    lease_until: Option<Time>,
}

impl MemoryStore {
    /// Empty, with nothing deployed.
    pub fn new(clock: StoreClock) -> Self {
        Self { clock, tables: Mutex::default() }
    }

    fn with<T: Send + 'static>(&self, act: impl FnOnce(&mut Tables, Time) -> Result<T, StoreError>) -> Stored<'_, T> {
        let mut tables = self.tables.lock().expect("no call panics while it holds the tables");
        ready(act(&mut tables, (self.clock)())).boxed()
    }
}

impl Store for MemoryStore {
    fn read(&self, query: Query) -> Stored<'_, Snapshot> {
        self.with(|tables, now| {
            let of_run = |run: Option<&RunId>| {
                run.and_then(|run| tables.run(*run)).map(|(case, run)| (run.record.conversation.id, case)).unzip()
            };
            let (conversation, case) = match query {
                Query::Conversation(conversation) => (Some(conversation), None),
                Query::Message(conversation, case) => (Some(conversation), Some(case)),
                Query::Run(run) => of_run(Some(&run)),
                Query::Interaction(interaction) => of_run(tables.interactions.get(&interaction)),
            };
            Ok(Snapshot {
                now,
                revision: tables.revision,
                deployment: tables.deployment.clone().ok_or_else(StoreError::undeployed)?,
                conversation: conversation.and_then(|id| tables.conversations.get(&id)).map(|(it, _)| it.clone()),
                case: case.and_then(|id| tables.cases.get(&id).cloned()),
            })
        })
    }

    fn look(&self, lookup: Arc<Lookup>) -> Stored<'_, Arc<Context>> {
        self.with(|tables, now| Ok(Arc::new(tables.look(&lookup, now))))
    }

    fn amend(&self, change: Arc<MemoryChange>) -> Stored<'_, Option<Arc<MemoryRecord>>> {
        self.with(|tables, now| Ok(tables.memories.change(&change, now)))
    }

    fn claimable(&self, limit: u32) -> Stored<'_, Vec<Claimable>> {
        self.with(|tables, now| {
            let overdue = tables.running.iter().take_while(|(until, _)| *until <= now).take(limit as usize);
            let claimable = |(case, run): (CaseId, &Run)| {
                let deployment = tables.deployment.as_ref().ok_or_else(StoreError::undeployed)?;
                Ok(Claimable { case, lapsed: run.lease(), period: deployment.config().limits.lease })
            };
            overdue.filter_map(|(_, run)| tables.run(*run)).map(claimable).collect()
        })
    }

    fn open(&self, conversation: Conversation) -> Stored<'_, Conversation> {
        self.with(|tables, now| Ok(tables.open(conversation, now)))
    }

    fn commit(&self, commit: Arc<Commit>) -> Stored<'_, Receipt> {
        self.with(|tables, now| {
            let (at, refusal) = match tables.commits.get(&commit.id) {
                Some(first) => *first,
                None => {
                    (now, tables.decide(&commit.change, now).map_err(|error| StoreError::Conflict(error.0.into()))?)
                }
            };
            tables.commits.insert(commit.id, (at, refusal));
            Ok(Receipt { at, refusal, revision: tables.revision })
        })
    }

    fn renew(&self, mut leases: Vec<Lease>, period: Period) -> Stored<'_, Vec<Lease>> {
        self.with(|tables, now| {
            leases.retain(|lease| tables.run(lease.run).is_some_and(|(_, run)| run.is_held_by(*lease)));
            leases.sort_unstable();
            leases.dedup();
            leases.iter().for_each(|lease| tables.set_lease(lease.run, Some(now + period)));
            Ok(leases)
        })
    }

    fn deploy(&self, deployment: Arc<Deployment>) -> Stored<'_, u32> {
        self.with(|tables, _| {
            tables.deployment = Some(deployment);
            tables.revision += 1;
            Ok(tables.revision)
        })
    }
}

impl Directory for MemoryStore {
    fn conversations(
        &self,
        user: UserName,
        before: Option<ConversationId>,
        limit: u32,
    ) -> Stored<'_, Vec<(Conversation, Time)>> {
        self.with(|Tables { conversations, directory, .. }, _| {
            let key = |(it, created): &(Conversation, Time)| (it.user.clone(), *created, it.id);
            let end = match before.map(|id| conversations.get(&id).filter(|(it, _)| it.user == user)) {
                None => (user.clone(), Time(u64::MAX), ConversationId(Uuid::max())),
                Some(Some(last)) => key(last),
                Some(None) => return Ok(Vec::new()),
            };
            let all = directory.get_or_insert_with(|| conversations.values().map(key).collect());
            let theirs = all.range((user, Time(0), ConversationId(Uuid::nil()))..end).rev();
            Ok(theirs.take(limit as usize).map(|(.., id)| conversations[id].clone()).collect())
        })
    }
}

impl Tables {
    fn open(&mut self, conversation: Conversation, now: Time) -> Conversation {
        let (stored, created) = self.conversations.entry(conversation.id).or_insert((conversation, now));
        self.directory.iter_mut().for_each(|all| _ = all.insert((stored.user.clone(), *created, stored.id)));
        stored.clone()
    }

    fn run(&self, id: RunId) -> Option<(CaseId, &Run)> {
        let case = self.runs.get(&id)?.case;
        Some((case, self.cases[&case].run(id)?))
    }

    fn decide(&mut self, change: &Change, now: Time) -> Result<Option<Refusal>, Conflict> {
        let mut case = self.cases.get(&change.case).map_or_else(|| Case::empty(change.case), |case| Case::clone(case));
        if let Some(refusal) = self.refusal(&case, change, now) {
            return Ok(Some(refusal));
        }
        case.apply(change)?;
        if case.runs.is_empty() {
            return Err(Conflict("a case has a Run"));
        }
        (0..change.rows.len()).try_for_each(|index| self.check_keys(&change.rows[index], &change.rows[..index]))?;
        change.rows.iter().for_each(|row| self.index(change.case, row, now));
        self.cases.insert(change.case, Arc::new(case));
        Ok(None)
    }

    fn refusal(&self, case: &Case, change: &Change, now: Time) -> Option<Refusal> {
        let guards = &change.guards;
        let held = |lease: Lease| case.run(lease.run).is_some_and(|run| run.is_held_by(lease));
        let lapsed = |lease: Lease| {
            case.run(lease.run).is_some_and(|run| run.lease() == lease)
                && self.runs[&lease.run].lease_until.is_some_and(|until| until <= now)
        };
        let checks = [
            (guards.held.is_none_or(held), Refusal::Fenced),
            (guards.lapsed.is_none_or(lapsed), Refusal::NotClaimable),
            (guards.version.is_none_or(|version| version == case.version), Refusal::CaseChanged),
            (guards.revision.is_none_or(|revision| revision == self.revision), Refusal::Redeployed),
            (guards.window.is_none_or(|window| window.contains(now)), Refusal::OutsideWindow),
        ];
        checks.into_iter().find_map(|(holds, refusal)| (!holds).then_some(refusal))
    }

    /// The keys and references that reach beyond one case. `earlier` are the rows before this one in its commit.
    fn check_keys(&self, row: &Row, earlier: &[Row]) -> Result<(), Conflict> {
        let conversation = |id: ConversationId| {
            self.conversations.get(&id).map(|(it, _)| it).or_else(|| {
                earlier.iter().find_map(|row| match row {
                    Row::Conversation(new) if new.id == id => Some(new),
                    _ => None,
                })
            })
        };
        let (holds, rule) = match row {
            Row::Conversation(new) => (conversation(new.id).is_none(), "a Conversation is created once"),
            Row::Run(new) => {
                let clashes =
                    |row: &Row| matches!(row, Row::Run(it) if it.id == new.id || it.message.id == new.message.id);
                let is_new = !self.runs.contains_key(&new.id) && !self.messages.contains(&new.message.id);
                let deployed = new.grant.as_ref().is_none_or(|grant| (1..=self.revision).contains(&grant.revision));
                let placed = conversation(new.conversation.id) == Some(&new.conversation);
                let handed = |row: &Row| matches!(row, Row::Run(it) if it.handover.is_some() && it.conversation == new.conversation);
                let handed_twice = new.handover.is_some()
                    && (self.handovers.contains_key(&new.conversation.id) || earlier.iter().any(handed));
                let rule = "a Run, its message and its handover are new, and its Conversation and deployment exist";
                (is_new && !earlier.iter().any(clashes) && deployed && placed && !handed_twice, rule)
            }
            Row::Ask { interaction, .. } => {
                let clashes = |row: &Row| matches!(row, Row::Ask { interaction: other, .. } if other == interaction);
                (
                    !self.interactions.contains_key(interaction) && !earlier.iter().any(clashes),
                    "a question is asked once",
                )
            }
            Row::Remember { record, .. } => {
                let clashes = |row: &Row| matches!(row, Row::Remember { record: other, .. } if other.id == record.id);
                (!self.memories.has(record.id) && !earlier.iter().any(clashes), "a candidate is stored once")
            }
            _ => return Ok(()),
        };
        if holds { Ok(()) } else { Err(Conflict(rule)) }
    }

    fn index(&mut self, case: CaseId, row: &Row, now: Time) {
        match row {
            Row::Conversation(conversation) => drop(self.open(conversation.clone(), now)),
            Row::Run(record) => {
                self.runs.insert(record.id, RunIndex { case, created: now, lease_until: None });
                self.messages.insert(record.message.id);
                self.history.insert((record.conversation.id, now, record.id));
                self.handovers.extend(record.handover.clone().map(|handover| (record.conversation.id, handover)));
                self.set_lease(record.id, Some(now));
            }
            Row::Claim { run, lease, .. } => self.set_lease(*run, Some(now + *lease)),
            Row::Ask { action, interaction, .. } => drop(self.interactions.insert(*interaction, action.run)),
            Row::State { run, state } => self.set_lease(*run, (*state == RunState::Running).then_some(now)),
            Row::Due { run, at } => self.set_lease(*run, Some(*at)),
            Row::Remember { record, .. } => self.memories.put(now, record.clone()),
            Row::Seal { .. } | Row::Intent { .. } | Row::Consent { .. } | Row::Result { .. } | Row::Publish { .. } => {}
            Row::Correct { .. } | Row::Erase { .. } | Row::Retract { .. } => {}
        }
    }

    fn set_lease(&mut self, run: RunId, until: Option<Time>) {
        let index = self.runs.get_mut(&run).expect("the Run was checked or has just been added");
        if let Some(old) = std::mem::replace(&mut index.lease_until, until) {
            self.running.remove(&(old, run));
        }
        self.running.extend(until.map(|until| (until, run)));
    }
}
