//! The Recovery actor: it finds unowned Runs by query, claims them, and renews this process's leases
//! apart from the Runs' own work, so that a slow tool never costs a healthy owner its Run.

use std::{collections::BTreeMap, sync::Arc};

use futures_util::future::join_all;
use handsim_policy::{Change, Guards, Lease, Period, Row, RunId};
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
    Hold(Lease, Period),
    Release(Lease),
    /// The timer with this number has run out.
    RenewalDue(u64),
    Crashed(Crashed),
}

pub(crate) struct Leases {
    process: Arc<Process>,
    tasks: Tasks<RecoveryMessage>,
    held: BTreeMap<RunId, Lease>,
    /// How long a lease lasts, as of the latest claim. It is `None` while no timer runs.
    period: Option<Period>,
    /// Only the latest timer counts.
    timers: u64,
}

impl Actor for RecoveryActor {
    type Msg = RecoveryMessage;
    type State = Leases;
    type Arguments = Arc<Process>;

    async fn pre_start(
        &self,
        myself: ActorRef<Self::Msg>,
        process: Arc<Process>,
    ) -> Result<Leases, ActorProcessingErr> {
        let mut tasks = Tasks::new(myself);
        tasks.spawn(search(process.clone()));
        Ok(Leases { process, tasks, held: BTreeMap::new(), period: None, timers: 0 })
    }

    async fn handle(
        &self,
        _: ActorRef<Self::Msg>,
        message: Self::Msg,
        leases: &mut Leases,
    ) -> Result<(), ActorProcessingErr> {
        match message {
            RecoveryMessage::Hold(lease, period) => {
                leases.held.insert(lease.run, lease);
                match leases.period.replace(period) {
                    None => leases.set_timer(period),
                    // A deploy changed the length of a lease, so the running timer may come too late for some.
                    Some(old) if old != period => leases.renew(),
                    Some(_) => {}
                }
            }
            RecoveryMessage::Release(lease) if leases.held.get(&lease.run) == Some(&lease) => {
                leases.held.remove(&lease.run);
            }
            RecoveryMessage::RenewalDue(timer) if timer == leases.timers => {
                leases.process.ports.clock.pace().await;
                leases.renew();
            }
            RecoveryMessage::Release(_) | RecoveryMessage::RenewalDue(_) => {}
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

impl Leases {
    fn set_timer(&mut self, period: Period) {
        self.timers += 1;
        let (clock, timer) = (self.process.ports.clock.clone(), self.timers);
        self.tasks.spawn(async move {
            clock.sleep(Period(period.0 / RENEWALS_PER_LEASE)).await;
            Some(RecoveryMessage::RenewalDue(timer))
        });
    }

    fn renew(&mut self) {
        self.period = self.period.filter(|_| !self.held.is_empty());
        let Some(period) = self.period else { return };
        self.set_timer(period);
        let (process, leases) = (self.process.clone(), self.held.values().copied().collect::<Vec<_>>());
        self.tasks.spawn(async move {
            // A renewal that goes unanswered is not repeated: the next one is already on its way.
            let kept = process.ports.store.renew(leases.clone(), period).await.ok()?;
            for lost in leases.into_iter().filter(|lease| kept.binary_search(lease).is_err()) {
                process.tell(SupervisorMessage::Revoke(lost));
            }
            None
        });
    }
}

async fn search(process: Arc<Process>) -> Option<RecoveryMessage> {
    loop {
        let limit = process.room().min(CLAIMS_AT_ONCE);
        let found = process.ports.store.claimable(limit as u32).await.unwrap_or_default();
        join_all(found.iter().map(|run| claim(&process, run))).await;
        if found.len() < CLAIMS_AT_ONCE {
            process.ports.wakeups.wait(POLL).await;
        }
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
