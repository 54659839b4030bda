//! The Recovery actor: it finds unowned Runs by query, claims them, and renews this process's leases
//! apart from the Runs' own work, so that a slow tool never costs a healthy owner its Run.

use std::sync::Arc;

use futures_util::future::join_all;
use handsim_policy::{Change, Guards, Lease, Period, Row};
use handsim_storage::Claimable;
use ractor::{Actor, ActorProcessingErr, ActorRef};

use crate::{
    process::{Patience, Process},
    run::Start,
    supervisor::SupervisorMessage,
    tasks::{Crashed, Tasks},
};

const POLL: Period = Period::seconds(1);
const CLAIMS_AT_ONCE: usize = 16;
/// So that a lease outlives one lost renewal.
const RENEWALS_PER_LEASE: u64 = 3;

pub(crate) struct RecoveryActor;

pub(crate) enum RecoveryMessage {
    /// Renew these leases for this long now, and ask the supervisor for its leases again in good time.
    Renew(Vec<Lease>, Period),
    /// The timer with this number has run out.
    RenewalDue(u64),
    Crashed(Crashed),
}

pub(crate) struct Renewer {
    process: Arc<Process>,
    tasks: Tasks<RecoveryMessage>,
    /// Only the latest timer counts.
    timers: u64,
}

impl Actor for RecoveryActor {
    type Msg = RecoveryMessage;
    type State = Renewer;
    type Arguments = Arc<Process>;

    async fn pre_start(
        &self,
        myself: ActorRef<Self::Msg>,
        process: Arc<Process>,
    ) -> Result<Renewer, ActorProcessingErr> {
        let mut tasks = Tasks::new(myself);
        tasks.spawn(search(process.clone()));
        Ok(Renewer { process, tasks, timers: 0 })
    }

    async fn handle(
        &self,
        _: ActorRef<Self::Msg>,
        message: Self::Msg,
        state: &mut Renewer,
    ) -> Result<(), ActorProcessingErr> {
        let Renewer { process, tasks, timers } = state;
        match message {
            RecoveryMessage::Renew(leases, period) => {
                *timers += 1;
                let (clock, timer) = (process.ports.clock.clone(), *timers);
                tasks.spawn(async move {
                    clock.sleep(Period(period.0 / RENEWALS_PER_LEASE)).await;
                    Some(RecoveryMessage::RenewalDue(timer))
                });
                if !leases.is_empty() {
                    process.ports.clock.pace().await;
                    tasks.spawn(renew(process.clone(), leases, period));
                }
            }
            RecoveryMessage::RenewalDue(timer) if timer == *timers => process.tell(SupervisorMessage::RenewalDue),
            RecoveryMessage::RenewalDue(_) => {}
            RecoveryMessage::Crashed(Crashed(cause)) => return Err(cause.into()),
        }
        Ok(())
    }
}

impl From<Crashed> for RecoveryMessage {
    fn from(crashed: Crashed) -> Self {
        Self::Crashed(crashed)
    }
}

async fn renew(process: Arc<Process>, leases: Vec<Lease>, period: Period) -> Option<RecoveryMessage> {
    // A renewal that goes unanswered is not repeated: the next one is already on its way.
    let kept = process.ports.store.renew(leases.clone(), period).await.ok()?;
    for lost in leases.into_iter().filter(|lease| kept.binary_search(lease).is_err()) {
        process.tell(SupervisorMessage::Revoke(lost));
    }
    None
}

async fn search(process: Arc<Process>) -> Option<RecoveryMessage> {
    let mut found = Vec::new();
    loop {
        // After a full batch there may be more.
        if found.len() < CLAIMS_AT_ONCE {
            process.ports.wakeups.wait(POLL).await;
        }
        let limit = process.room().min(CLAIMS_AT_ONCE);
        found = process.ports.store.claimable(limit as u32).await.unwrap_or_default();
        join_all(found.iter().map(|run| claim(&process, run))).await;
    }
}

/// Several processes find the same Run. The guard lets one of them have it, and none if it has ended since the query.
async fn claim(process: &Process, &Claimable { case, lapsed, period }: &Claimable) {
    let guards = Guards { lapsed: Some(lapsed), ..Guards::default() };
    let rows = vec![Row::Claim { run: lapsed.run, owner: process.owner, lease: period }];
    let resolved = process.resolve(Change { case, guards, rows }, Patience::Brief).await;
    if resolved.is_ok_and(|(_, receipt)| receipt.refusal.is_none()) {
        let lease = Lease { epoch: lapsed.epoch + 1, ..lapsed };
        tracing::info!(run = %lease.run, lease.epoch, "claimed");
        process.tell(SupervisorMessage::Start(Box::new(Start { case, lease, period, snapshot: None })));
    }
}
