//! The Conversation actor: requests and the handoff commit. Its jobs run side by side,
//! so a cancellation never waits behind a submission. Another process may hold the same Conversation.

use std::sync::Arc;

use handsim_policy::{Asked, Caller, CaseStatus, Change, Decision, Reason, Request, Row, RunState, Snapshot};
use handsim_storage::StoreError;
use ractor::{Actor, ActorProcessingErr, ActorRef};
use tokio::sync::oneshot::Sender;

use crate::{
    process::{Patience, Process, Verdict},
    run::Start,
    runtime::{query, unanswered},
    supervisor::SupervisorMessage,
    tasks::{Crashed, Tasks},
};

/// How often one request is decided anew because the case or the deployment moved under it.
const DECISION_LIMIT: u32 = 16;

pub(crate) struct ConversationActor;

pub(crate) enum ConversationMessage {
    Job(Box<Job>),
    /// No more jobs will come: finish those in hand, and stop.
    Retire,
    Crashed(Crashed),
}

pub(crate) enum Job {
    Request {
        caller: Caller,
        request: Request,
        snapshot: Snapshot,
        reply: Sender<Result<CaseStatus, Reason>>,
    },
    /// Done here and not by the source Run, which this very commit ends, so that the target is started regardless.
    HandOff {
        snapshot: Snapshot,
        change: Change,
        reply: Sender<Result<Verdict, StoreError>>,
    },
}

impl Actor for ConversationActor {
    type Msg = ConversationMessage;
    type State = (Arc<Process>, Tasks<ConversationMessage>);
    type Arguments = Arc<Process>;

    async fn pre_start(
        &self,
        myself: ActorRef<Self::Msg>,
        process: Arc<Process>,
    ) -> Result<Self::State, ActorProcessingErr> {
        Ok((process, Tasks::new(myself)))
    }

    async fn handle(
        &self,
        myself: ActorRef<Self::Msg>,
        message: Self::Msg,
        state: &mut Self::State,
    ) -> Result<(), ActorProcessingErr> {
        let (process, tasks) = state;
        match message {
            ConversationMessage::Job(job) => {
                process.ports.clock.pace().await;
                let process = process.clone();
                tasks.spawn(async move { perform(&process, *job).await.err().map(Into::into) });
            }
            ConversationMessage::Retire => {
                tasks.finish().await;
                // Not `stop`, which would jump the queue and hide a job's crash.
                myself.drain()?;
            }
            ConversationMessage::Crashed(Crashed(cause)) => return Err(cause.into()),
        }
        Ok(())
    }
}

impl From<Crashed> for ConversationMessage {
    fn from(crashed: Crashed) -> Self {
        Self::Crashed(crashed)
    }
}

// Whoever has stopped waiting for a reply changes nothing about the work.
async fn perform(process: &Process, job: Job) -> Result<(), Crashed> {
    match job {
        Job::Request { caller, request, snapshot, reply } => {
            let _ = reply.send(serve(process, &caller, &request, snapshot).await?);
        }
        Job::HandOff { mut snapshot, change, reply } => {
            let _ = reply.send(commit(process, &mut snapshot, change, Patience::Long).await);
        }
    }
    Ok(())
}

async fn serve(
    process: &Process,
    caller: &Caller,
    request: &Request,
    mut snapshot: Snapshot,
) -> Result<Result<CaseStatus, Reason>, Crashed> {
    let status = |snapshot: &Snapshot| snapshot.case_of(&caller.user).map(CaseStatus::from);
    let mut asked = Asked::default();
    for _ in 0..DECISION_LIMIT {
        let (change, rejection) = match process.ports.rules.decide(&snapshot, caller, request, &asked, process.owner) {
            Decision::Repeat => return Ok(status(&snapshot)),
            Decision::Reject(reason) => return Ok(Err(reason)),
            Decision::Ask(question) => {
                asked.heard(process.ports.eligibility.check(question).await);
                continue;
            }
            Decision::First(first) => {
                let served = match process.read(query(caller, &first), Patience::Brief).await {
                    Ok(other) => Box::pin(serve(process, caller, &first, other)).await?,
                    Err(error) => Err(unanswered(error)),
                };
                if served.is_err() {
                    return Ok(served);
                }
                asked.prepared = true;
                continue;
            }
            Decision::Commit(change) => (change, None),
            Decision::CommitAndReject(change, reason) => (change, Some(reason)),
        };
        match commit(process, &mut snapshot, change, Patience::Brief).await {
            Ok(Verdict::Stored { .. }) => return Ok(rejection.map_or_else(|| status(&snapshot), Err)),
            Ok(Verdict::Refused(refusal)) => asked.refused(refusal),
            Err(StoreError::Unavailable(_)) => return Ok(Err(Reason::Pending)),
            Err(broken) => return Err(Crashed(broken.to_string())),
        }
        match process.read(query(caller, request), Patience::Brief).await {
            Ok(fresh) => snapshot = fresh,
            Err(error) => return Ok(Err(unanswered(error))),
        }
    }
    Ok(Err(Reason::Busy))
}

/// Commits, then starts the Run that was born or stops the one that was cancelled.
async fn commit(
    process: &Process,
    snapshot: &mut Snapshot,
    change: Change,
    patience: Patience,
) -> Result<Verdict, StoreError> {
    let born = change.rows.iter().find_map(|row| if let Row::Claim { lease, .. } = row { Some(*lease) } else { None });
    let verdict = process.commit(snapshot, change, patience).await?;
    if let (Verdict::Stored { redeployed, .. }, Some(case)) = (&verdict, &snapshot.case) {
        let lease = case.latest().lease();
        if let Some(period) = born {
            let snapshot = (!redeployed).then(|| snapshot.clone());
            process.tell(SupervisorMessage::Start(Box::new(Start { case: case.id, lease, period, snapshot })));
        } else if case.latest().state == RunState::Cancelled {
            process.tell(SupervisorMessage::Revoke(lease));
        }
    }
    Ok(verdict)
}
