//! The root of a process. It starts and finds the other actors, and deals with their failures.
//!
//! A Recovery that fails is started again at once, and a Host or a Conversation by its next work. A Run is not:
//! its lease runs out and some Recovery claims it, which is what counts its attempts.

use std::{
    collections::{BTreeMap, VecDeque},
    sync::{Arc, atomic::Ordering},
};

use handsim_policy::{ConversationId, Lease, OwnerId, Period, RunId};
use ractor::{Actor, ActorId, ActorProcessingErr, ActorRef, SupervisionEvent};
use tokio::sync::oneshot;

use crate::{
    Ports, Role,
    conversation::{ConversationActor, ConversationMessage, Job},
    host::{HostActor, HostCall, HostMessage},
    process::Process,
    recovery::{RecoveryActor, RecoveryMessage},
    run::{RunActor, RunMessage, Start},
};

/// Past this many, the oldest Conversation actor retires. Its next job starts another.
const CONVERSATION_LIMIT: usize = 256;

pub(crate) struct Supervisor;

pub(crate) enum SupervisorMessage {
    Job(ConversationId, Box<Job>),
    Start(Box<Start>),
    /// This ownership is over: the Run was cancelled or taken over.
    Revoke(Lease),
    /// The process is ending. The reply has the leases that it still held.
    RevokeAll(oneshot::Sender<Vec<Lease>>),
    Call(Box<HostCall>),
    RenewalDue,
}

pub(crate) struct Tree {
    process: Arc<Process>,
    host: Option<ActorRef<HostMessage>>,
    recovery: ActorRef<RecoveryMessage>,
    conversations: BTreeMap<ConversationId, ActorRef<ConversationMessage>>,
    /// The oldest first.
    in_use: VecDeque<ConversationId>,
    runs: BTreeMap<RunId, Owned>,
    /// How long a lease lasts, as of the latest claim. It is `None` while Recovery has no timer running.
    lease_period: Option<Period>,
    children: BTreeMap<ActorId, Child>,
}

struct Owned {
    actor: ActorRef<RunMessage>,
    lease: Lease,
}

enum Child {
    Conversation(ConversationId),
    Run(Lease),
}

type Handled<T = ()> = Result<T, ActorProcessingErr>;

impl Actor for Supervisor {
    type Msg = SupervisorMessage;
    type State = Box<Tree>;
    type Arguments = (Ports, oneshot::Sender<Arc<Process>>);

    async fn pre_start(&self, myself: ActorRef<Self::Msg>, (ports, started): Self::Arguments) -> Handled<Box<Tree>> {
        let owner = OwnerId(ports.ids.fresh());
        let process = Arc::new(Process { ports, owner, runs: 0.into(), stopping: false.into(), supervisor: myself });
        let _ = started.send(process.clone());
        Ok(Box::new(Tree {
            host: None,
            recovery: spawn(&process, RecoveryActor, process.clone()).await?,
            process,
            conversations: BTreeMap::new(),
            in_use: VecDeque::new(),
            runs: BTreeMap::new(),
            lease_period: None,
            children: BTreeMap::new(),
        }))
    }

    // A message to a child that has just failed is dropped, and its sender takes that as no reply.
    async fn handle(&self, _: ActorRef<Self::Msg>, message: Self::Msg, tree: &mut Box<Tree>) -> Handled {
        match message {
            SupervisorMessage::Job(conversation, job) => tree.give(conversation, job).await?,
            SupervisorMessage::Start(start) => tree.start(start).await?,
            SupervisorMessage::Revoke(lease) => tree.release(lease).into_iter().for_each(|run| run.actor.kill()),
            SupervisorMessage::RevokeAll(reply) => {
                let runs = std::mem::take(&mut tree.runs);
                runs.values().for_each(|run| run.actor.kill());
                let _ = reply.send(runs.values().map(|run| run.lease).collect());
            }
            SupervisorMessage::Call(call) => tree.call(call).await?,
            SupervisorMessage::RenewalDue => tree.renew(),
        }
        Ok(())
    }

    async fn handle_supervisor_evt(
        &self,
        _: ActorRef<Self::Msg>,
        event: SupervisionEvent,
        tree: &mut Box<Tree>,
    ) -> Handled {
        let (id, cause) = match event {
            SupervisionEvent::ActorTerminated(child, ..) => (child.get_id(), None),
            SupervisionEvent::ActorFailed(child, cause) => (child.get_id(), Some(cause.to_string())),
            _ => return Ok(()),
        };
        let role = tree.ended(id).await?;
        if let Some(cause) = cause {
            tracing::error!(%role, cause, "an actor failed");
            tree.process.ports.monitor.actor_failed(role, &cause);
        }
        Ok(())
    }
}

impl Tree {
    async fn give(&mut self, conversation: ConversationId, job: Box<Job>) -> Handled {
        if !self.conversations.contains_key(&conversation) {
            let oldest = (self.in_use.len() >= CONVERSATION_LIMIT).then(|| self.in_use.pop_front()).flatten();
            if let Some(actor) = oldest.and_then(|oldest| self.conversations.remove(&oldest)) {
                let _ = actor.send_message(ConversationMessage::Retire);
            }
            let actor = spawn(&self.process, ConversationActor, self.process.clone()).await?;
            self.children.insert(actor.get_id(), Child::Conversation(conversation));
            self.conversations.insert(conversation, actor);
            self.in_use.push_back(conversation);
        }
        let _ = self.conversations[&conversation].send_message(ConversationMessage::Job(job));
        Ok(())
    }

    async fn call(&mut self, call: Box<HostCall>) -> Handled {
        let host = match &self.host {
            Some(host) => host,
            None => self.host.insert(spawn(&self.process, HostActor, self.process.clone()).await?),
        };
        let _ = host.send_message(HostMessage::Call(call));
        Ok(())
    }

    async fn start(&mut self, start: Box<Start>) -> Handled {
        let (lease, period) = (start.lease, start.period);
        // A receipt can arrive so late that this process has claimed the Run again since.
        if self.runs.get(&lease.run).is_some_and(|owned| owned.lease.epoch >= lease.epoch) {
            return Ok(());
        }
        let actor = spawn(&self.process, RunActor, (self.process.clone(), start)).await?;
        self.children.insert(actor.get_id(), Child::Run(lease));
        if let Some(older) = self.runs.insert(lease.run, Owned { actor, lease }) {
            older.actor.kill();
        }
        self.process.runs.store(self.runs.len(), Ordering::Relaxed);
        match self.lease_period.replace(period) {
            None => drop(self.recovery.send_message(RecoveryMessage::Renew(Vec::new(), period))),
            // A deploy changed the length of a lease, so the running timer may come too late for some.
            Some(old) if old != period => self.renew(),
            Some(_) => {}
        }
        Ok(())
    }

    fn renew(&mut self) {
        self.lease_period = self.lease_period.filter(|_| !self.runs.is_empty());
        if let Some(period) = self.lease_period {
            let leases = self.runs.values().map(|owned| owned.lease).collect();
            let _ = self.recovery.send_message(RecoveryMessage::Renew(leases, period));
        }
    }

    fn release(&mut self, lease: Lease) -> Option<Owned> {
        self.runs.get(&lease.run).filter(|owned| owned.lease == lease)?;
        self.process.runs.store(self.runs.len() - 1, Ordering::Relaxed);
        self.runs.remove(&lease.run)
    }

    async fn ended(&mut self, id: ActorId) -> Handled<Role> {
        Ok(match self.children.remove(&id) {
            Some(Child::Run(lease)) => {
                self.release(lease);
                Role::Run
            }
            Some(Child::Conversation(conversation)) => {
                if self.conversations.get(&conversation).is_some_and(|actor| actor.get_id() == id) {
                    self.conversations.remove(&conversation);
                }
                Role::Conversation
            }
            None if self.host.take_if(|host| host.get_id() == id).is_some() => Role::Host,
            None => {
                self.recovery = spawn(&self.process, RecoveryActor, self.process.clone()).await?;
                self.renew();
                Role::Recovery
            }
        })
    }
}

/// No actor has a name: ractor's registry is shared by every process of a simulation.
async fn spawn<A: Actor>(process: &Process, actor: A, arguments: A::Arguments) -> Handled<ActorRef<A::Msg>> {
    // Boxed, or every message to the supervisor would copy a future as large as an actor.
    Ok(Box::pin(Actor::spawn_linked(None, actor, arguments, process.supervisor.get_cell())).await?.0)
}
