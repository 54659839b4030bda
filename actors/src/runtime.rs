//! The way in: what a server, or the simulator's clients, call.

use std::sync::{Arc, atomic::Ordering};

use handsim_policy::{
    AgentName, Amendment, Caller, CaseId, CaseStatus, Context, Conversation, ConversationId, Exchange, InteractionId,
    Lookup, MemoryChange, MemoryId, MemoryRecord, MemoryState, Page, Period, Reason, Request, RunId, Snapshot,
};
use handsim_storage::{Query, StoreError};
use ractor::Actor;
use tokio::sync::{Semaphore, SemaphorePermit, oneshot};

use crate::{
    Ports,
    conversation::Job,
    process::{Patience, Process},
    supervisor::{Supervisor, SupervisorMessage},
};

/// Mailboxes are unbounded, so the limit stands in front of them.
const REQUEST_LIMIT: usize = 4096;
const PAGE_LIMIT: u32 = 1000;
const STOP_POLL: Period = Period::millis(20);

/// One process of the runtime. Any number may share a store, and any of them serves any request.
/// A request that changes a case goes to its Conversation actor; one that only reads needs no actor.
#[derive(Clone)]
pub struct Runtime {
    process: Arc<Process>,
    requests: Arc<Semaphore>,
}

impl Runtime {
    /// How long requests and Runs in hand usually get when a process is asked to stop.
    pub const GRACE: Period = Period::seconds(10);

    /// Starts the supervision tree on the current tokio runtime.
    pub async fn start(ports: Ports) -> Self {
        let (started, process) = oneshot::channel();
        Actor::spawn(None, Supervisor, (ports, started)).await.expect("starting the supervisor does no I/O");
        let process = process.await.expect("the supervisor has started");
        Self { process, requests: Arc::new(Semaphore::new(REQUEST_LIMIT)) }
    }

    /// Opens a Conversation with an entry agent, by default the deployment's. The same `key` gives the same one.
    pub async fn open(&self, caller: &Caller, agent: Option<&AgentName>, key: &str) -> Result<Conversation, Reason> {
        let _permit = self.admit()?;
        let id = ConversationId::opened(&caller.user, key);
        let Snapshot { deployment, conversation, .. } = self.read(Query::Conversation(id)).await?;
        let conversation = match conversation {
            Some(first) => first,
            None => {
                let agent = agent.unwrap_or(&deployment.config().default_agent);
                if !deployment.is_entry(agent) {
                    return Err(Reason::NotDeclared);
                }
                let new = Conversation { id, user: caller.user.clone(), agent: agent.clone() };
                let open = || self.process.ports.store.open(new.clone());
                self.process.persist(Patience::Brief, open).await.map_err(unanswered)?
            }
        };
        if agent.is_none_or(|agent| *agent == conversation.agent) { Ok(conversation) } else { Err(Reason::IdReused) }
    }

    /// Submits, answers, decides, cancels or deletes. Sending the same request again is always safe.
    pub async fn request(&self, caller: &Caller, request: Request) -> Result<CaseStatus, Reason> {
        let _permit = self.admit()?;
        if matches!(request, Request::Submit(_)) && self.process.room() == 0 {
            return Err(Reason::Busy);
        }
        let snapshot = self.read(query(caller, &request)).await?;
        let conversation = snapshot.conversation_of(&caller.user)?.id;
        let (reply, replied) = oneshot::channel();
        let job = Job::Request { caller: caller.clone(), request, snapshot, reply };
        self.process.tell(SupervisorMessage::Job(conversation, Box::new(job)));
        replied.await.unwrap_or(Err(Reason::Pending))
    }

    /// The case that this Run is part of.
    pub async fn status(&self, caller: &Caller, run: RunId) -> Result<CaseStatus, Reason> {
        let _permit = self.admit()?;
        self.read(Query::Run(run)).await?.case_of(&caller.user).map(CaseStatus::from)
    }

    /// The case of the Run that asked this question or confirmation.
    pub async fn interaction(&self, caller: &Caller, id: InteractionId) -> Result<CaseStatus, Reason> {
        let _permit = self.admit()?;
        self.read(Query::Interaction(id)).await?.case_of(&caller.user).map(CaseStatus::from)
    }

    /// How many Runs this process is driving.
    pub fn runs(&self) -> usize {
        self.process.runs.load(Ordering::Relaxed)
    }

    /// Takes on no more Runs, and hands each lease back at the Run's next turn. By then its calls have ended, so none
    /// is left in doubt. Whatever has not come that far after `grace` is stopped, and handed back too.
    pub async fn stop(&self, grace: Period) {
        let Process { ports, stopping, .. } = &*self.process;
        stopping.store(true, Ordering::Relaxed);
        for _ in (0..grace.0 / STOP_POLL.0).take_while(|_| self.runs() > 0) {
            ports.clock.sleep(STOP_POLL).await;
        }
        let (reply, leases) = oneshot::channel();
        self.process.tell(SupervisorMessage::RevokeAll(reply));
        self.process.hand_back(leases.await.unwrap_or_default()).await;
    }

    /// A page of History, oldest first. A page holds at most 1,000 exchanges.
    pub async fn history(&self, caller: &Caller, page: Page) -> Result<(Conversation, Vec<Exchange>), Reason> {
        let _permit = self.admit()?;
        let conversation =
            self.read(Query::Conversation(page.conversation)).await?.conversation_of(&caller.user)?.clone();
        let page = Some(Page { limit: page.limit.min(PAGE_LIMIT), ..page });
        Ok((conversation, self.look(Lookup { page, ..Lookup::default() }).await?.history))
    }

    /// The caller's candidates and confirmed records, whoever owns them, oldest first.
    pub async fn memories(&self, caller: &Caller) -> Result<Vec<Arc<MemoryRecord>>, Reason> {
        let _permit = self.admit()?;
        let lookup = Lookup { memories_of: Some(caller.user.clone()), candidates: true, ..Lookup::default() };
        Ok(self.look(lookup).await?.memories)
    }

    /// Keeps or forgets one of the caller's records. Sending the same again is always safe.
    pub async fn amend(
        &self,
        caller: &Caller,
        id: MemoryId,
        amendment: Amendment,
    ) -> Result<Arc<MemoryRecord>, Reason> {
        let _permit = self.admit()?;
        let change = Arc::new(MemoryChange::Amend { user: caller.user.clone(), id, amendment });
        let amend = || self.process.ports.store.amend(change.clone());
        let record = self.process.persist(Patience::Brief, amend).await.map_err(|_| Reason::Pending)?;
        record.filter(|it| amendment == Amendment::Forget || it.state != MemoryState::Forgotten).ok_or(Reason::NotFound)
    }

    async fn look(&self, lookup: Lookup) -> Result<Context, Reason> {
        self.process.look(&Arc::new(lookup), Patience::Brief).await.map(Arc::unwrap_or_clone).map_err(unanswered)
    }

    fn admit(&self) -> Result<SemaphorePermit<'_>, Reason> {
        self.requests.try_acquire().map_err(|_| Reason::Busy)
    }

    async fn read(&self, query: Query) -> Result<Snapshot, Reason> {
        self.process.read(query, Patience::Brief).await.map_err(unanswered)
    }
}

/// The read that a request is decided from.
pub(crate) fn query(caller: &Caller, request: &Request) -> Query {
    match request {
        Request::Submit(it) => {
            Query::Message(it.conversation, CaseId::submitted(&caller.user, it.conversation, &it.client_id))
        }
        Request::Respond { interaction, .. } | Request::Decide { interaction, .. } => Query::Interaction(*interaction),
        Request::Cancel { run }
        | Request::DeleteMessage { run }
        | Request::DeletePublication { run }
        | Request::Correct { run, .. } => Query::Run(*run),
    }
}

/// What a user is told when a read fails. It says nothing about the record, which may be someone else's.
pub(crate) fn unanswered(error: StoreError) -> Reason {
    tracing::warn!(%error, "a request went unanswered");
    Reason::Unavailable
}
