//! The Run actor: it asks the rules for the next step and takes it, for as long as it holds the lease.
//! A cancellation or a takeover kills it, which interrupts whatever it is waiting for.

use std::sync::Arc;

use handsim_policy::{
    ActionId, CaseId, Change, Context, Input, Lease, Lookup, Outcome, Period, Refusal, Row, Snapshot, Step, Work,
    abandon,
};
use handsim_storage::{Query, StoreError};
use ractor::{Actor, ActorProcessingErr, ActorRef};
use tokio::sync::oneshot;
use tracing::Instrument;

use crate::{
    conversation::Job,
    host::{HostCall, Report},
    process::{Patience, Process, Verdict},
    supervisor::SupervisorMessage,
};

pub(crate) struct RunActor;

pub(crate) struct Start {
    pub case: CaseId,
    pub lease: Lease,
    pub period: Period,
    /// What the commit that created the Run left behind. A Run that was claimed reads the store instead.
    pub snapshot: Option<Snapshot>,
}

pub(crate) enum RunMessage {
    /// `None` is a call that got no reply.
    Returned(ActionId, Option<Outcome>),
}

pub(crate) struct Driver {
    process: Arc<Process>,
    case: CaseId,
    lease: Lease,
    /// `None` when the store must be read before the next step.
    snapshot: Option<Snapshot>,
    verified: bool,
    work: Work,
    span: tracing::Span,
}

enum Rested {
    Waiting,
    Stopped,
}

impl Actor for RunActor {
    type Msg = RunMessage;
    type State = Box<Driver>;
    type Arguments = (Arc<Process>, Box<Start>);

    async fn pre_start(
        &self,
        _: ActorRef<Self::Msg>,
        (process, start): Self::Arguments,
    ) -> Result<Box<Driver>, ActorProcessingErr> {
        let Start { case, lease, snapshot, .. } = *start;
        let span = tracing::error_span!("run", id = %lease.run, epoch = lease.epoch);
        Ok(Box::new(Driver {
            process,
            case,
            lease,
            verified: snapshot.is_some(),
            snapshot,
            work: Work::default(),
            span,
        }))
    }

    async fn post_start(
        &self,
        myself: ActorRef<Self::Msg>,
        driver: &mut Box<Driver>,
    ) -> Result<(), ActorProcessingErr> {
        driver.resume(&myself).await
    }

    async fn handle(
        &self,
        myself: ActorRef<Self::Msg>,
        message: Self::Msg,
        driver: &mut Box<Driver>,
    ) -> Result<(), ActorProcessingErr> {
        let RunMessage::Returned(action, outcome) = message;
        driver.work.returned(action, outcome);
        driver.resume(&myself).await
    }
}

impl Driver {
    async fn resume(&mut self, myself: &ActorRef<RunMessage>) -> Result<(), ActorProcessingErr> {
        self.process.ports.clock.pace().await;
        let span = self.span.clone();
        match Box::pin(self.drive(myself)).instrument(span).await {
            Ok(Rested::Waiting) => {}
            Ok(Rested::Stopped) => myself.stop(None),
            Err(broken @ StoreError::Conflict(_)) => return Err(broken.into()),
            Err(error) => {
                tracing::warn!(parent: &self.span, %error, "leaving the Run to Recovery");
                myself.stop(None);
            }
        }
        Ok(())
    }

    async fn drive(&mut self, myself: &ActorRef<RunMessage>) -> Result<Rested, StoreError> {
        let process = self.process.clone();
        let ports = &process.ports;
        loop {
            let mut snapshot = match self.snapshot.take() {
                Some(snapshot) => snapshot,
                None => self.load().await?,
            };
            self.snapshot = match ports.rules.next(&snapshot, self.lease, &self.work) {
                Step::Commit(change) if change.rows.iter().any(|row| matches!(row, Row::Run(_))) => {
                    match self.hand_off(snapshot, change).await? {
                        Verdict::Stored { .. } => return Ok(Rested::Stopped),
                        Verdict::Refused(refusal) => self.refused(refusal),
                    }
                }
                Step::Commit(change) => match process.commit(&mut snapshot, change, Patience::Long).await? {
                    Verdict::Stored { commit, redeployed } => {
                        self.work.stored(&commit.change);
                        (!redeployed).then_some(snapshot)
                    }
                    Verdict::Refused(refusal) => self.refused(refusal),
                },
                Step::Think if process.is_stopping() => {
                    process.hand_back(vec![self.lease]).await;
                    return Ok(Rested::Stopped);
                }
                Step::Think => {
                    self.think(&snapshot).await?;
                    Some(snapshot)
                }
                Step::Call(actions) => {
                    for action in actions {
                        tracing::debug!(action.turn, action.position, "calling a tool");
                        self.work.sent(action);
                        let call = HostCall { snapshot: snapshot.clone(), report: Report::new(myself.clone(), action) };
                        process.tell(SupervisorMessage::Call(Box::new(call)));
                    }
                    Some(snapshot)
                }
                Step::Ask(question) => {
                    self.work.asked.heard(ports.eligibility.check(question).await);
                    Some(snapshot)
                }
                Step::Look(lookup) => {
                    self.work.context = Some(self.look(&Arc::new(lookup)).await?);
                    Some(snapshot)
                }
                Step::Rest(period) => {
                    ports.clock.sleep(period).await;
                    self.work.rested();
                    None
                }
                Step::Wait => {
                    self.snapshot = Some(snapshot);
                    return Ok(Rested::Waiting);
                }
                Step::Stop => return Ok(Rested::Stopped),
            };
        }
    }

    async fn load(&mut self) -> Result<Snapshot, StoreError> {
        let snapshot = self.or_abandon(self.process.read(Query::Run(self.lease.run), Patience::Long).await).await?;
        if !std::mem::replace(&mut self.verified, true) {
            tracing::info!("resuming from the journal");
            self.work.unverifiable = snapshot.case.as_ref().is_some_and(|case| !self.process.ports.rules.verify(case));
        }
        Ok(snapshot)
    }

    async fn look(&self, lookup: &Arc<Lookup>) -> Result<Arc<Context>, StoreError> {
        self.or_abandon(self.process.look(lookup, Patience::Long).await).await
    }

    /// A record that cannot be read will be no better for the next owner.
    async fn or_abandon<T>(&self, read: Result<T, StoreError>) -> Result<T, StoreError> {
        if let Err(StoreError::Corrupt(_)) = read {
            Box::pin(self.process.resolve(abandon(self.case, self.lease), Patience::Long)).await?;
        }
        read
    }

    async fn think(&mut self, snapshot: &Snapshot) -> Result<(), StoreError> {
        let ports = &self.process.ports;
        let mut looked: Option<(Arc<Lookup>, Arc<Context>)> = None;
        let input = loop {
            match ports.rules.input(snapshot, looked.as_ref().map(|(lookup, context)| (&**lookup, &**context))) {
                Input::Ready(input) => break input,
                Input::Look(lookup) => {
                    let lookup = Arc::new(lookup);
                    looked = Some((lookup.clone(), self.look(&lookup).await?));
                }
            }
        };
        tracing::debug!(input.turn, "asking the model");
        let actions = ports.model.turn(input.clone()).await;
        self.work.thought(&input, actions);
        Ok(())
    }

    async fn hand_off(&self, snapshot: Snapshot, change: Change) -> Result<Verdict, StoreError> {
        let conversation = snapshot.driven().latest().record.conversation.id;
        let (reply, replied) = oneshot::channel();
        self.process.tell(SupervisorMessage::Job(conversation, Box::new(Job::HandOff { snapshot, change, reply })));
        replied.await.map_err(|_| StoreError::Unavailable("the Conversation failed during the handoff".into()))?
    }

    /// What was decided no longer holds, and neither does the snapshot that it was decided from.
    fn refused(&mut self, refusal: Refusal) -> Option<Snapshot> {
        self.work.refused(refusal);
        None
    }
}
