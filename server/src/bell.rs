//! Tells Recovery that a Run wants an owner, and subscribers that there is news for them, here and in other processes.
//! A ring can be lost, so all who wait for one also look by themselves now and then.

use std::{
    collections::{BTreeSet, HashMap},
    sync::{Arc, Mutex, MutexGuard},
    time::Duration,
};

use futures_util::future::BoxFuture;
use handsim_actors::{Monitor, Role, Wakeups};
use handsim_policy::{CaseId, Commit, Outcome, Period, Row, RunId, RunState};
use handsim_storage::PostgresStore;
use serde::{Deserialize, Serialize};
use serde_json::json;
use tokio::{
    sync::{Notify, watch},
    time::{sleep, timeout},
};
use uuid::Uuid;

use crate::{api::may_be_an_event, metrics::Metrics};

/// What one notification holds, which is at most 8,000 bytes.
const RINGS_PER_NOTICE: usize = 150;
/// Rings that come sooner after a notice wait to share the next.
const BETWEEN_NOTICES: Duration = Duration::from_millis(10);
const RECONNECT_AFTER: Duration = Duration::from_millis(500);
/// Rings that wait while the database is away. Their subscribers will look by themselves.
const OUTBOX_LIMIT: usize = 10_000;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Ring {
    /// For Recovery.
    Work,
    /// The Run may have a new event.
    Event(RunId),
    /// The case has ended, or waits on its user.
    Rest(CaseId),
}

/// With the id of its sender, who hears it too and has rung already.
type Notice = (Uuid, Vec<Ring>);

#[derive(Default)]
pub struct Bell {
    work: Notify,
    heeded: Mutex<HashMap<Ring, watch::Sender<()>>>,
    /// For other processes.
    outbox: Mutex<BTreeSet<Ring>>,
    posted: Notify,
}

pub struct Subscription {
    bell: Arc<Bell>,
    ring: Ring,
    changes: watch::Receiver<()>,
}

/// Rings after each commit, and counts.
pub struct Ringer {
    pub bell: Arc<Bell>,
    pub metrics: Arc<Metrics>,
}

impl Bell {
    pub fn subscribe(self: &Arc<Self>, ring: Ring) -> Subscription {
        let changes = lock(&self.heeded).entry(ring).or_default().subscribe();
        Subscription { bell: self.clone(), ring, changes }
    }

    /// Passes rings to and from the other processes, for as long as it is polled.
    pub async fn relay(self: Arc<Self>, store: Arc<PostgresStore>) {
        let own = Uuid::new_v4();
        let send = async {
            loop {
                self.posted.notified().await;
                let rings = Vec::from_iter(std::mem::take(&mut *lock(&self.outbox)));
                let notices = rings.chunks(RINGS_PER_NOTICE).map(|rings| json!((own, rings)).to_string());
                let _ = store.announce(&notices.collect::<Vec<_>>()).await;
                sleep(BETWEEN_NOTICES).await;
            }
        };
        let receive = async {
            loop {
                if let Ok(mut notices) = store.listen().await {
                    // Anything may have happened while nobody was listening.
                    lock(&self.heeded).values().for_each(|it| it.send_replace(()));
                    while let Some(notice) = notices.next().await {
                        let others = serde_json::from_str::<Notice>(&notice).ok().filter(|(sender, _)| *sender != own);
                        others.into_iter().flat_map(|(_, rings)| rings).for_each(|ring| self.hear(ring));
                    }
                    tracing::warn!("lost the connection that listens for other processes");
                }
                sleep(RECONNECT_AFTER).await;
            }
        };
        tokio::join!(send, receive);
    }

    fn ring(&self, ring: Ring) {
        self.hear(ring);
        let mut outbox = lock(&self.outbox);
        if outbox.len() < OUTBOX_LIMIT {
            outbox.insert(ring);
        }
        self.posted.notify_one();
    }

    fn hear(&self, ring: Ring) {
        match ring {
            Ring::Work => self.work.notify_one(),
            _ => lock(&self.heeded).get(&ring).into_iter().for_each(|it| it.send_replace(())),
        }
    }
}

impl Wakeups for Bell {
    fn wait(&self, poll: Period) -> BoxFuture<'_, ()> {
        Box::pin(async move { drop(timeout(poll.into(), self.work.notified()).await) })
    }
}

impl Subscription {
    pub async fn changed(&mut self, poll: Duration) {
        let _ = timeout(poll, self.changes.changed()).await;
    }
}

impl Drop for Subscription {
    fn drop(&mut self) {
        let mut heeded = lock(&self.bell.heeded);
        // Its own receiver goes now, under the lock, so that the last of two that end at once sees that it is the last.
        self.changes = watch::channel(()).1;
        if heeded.get(&self.ring).is_some_and(watch::Sender::is_closed) {
            heeded.remove(&self.ring);
        }
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().expect("nothing panics while it holds the bell")
}

impl Monitor for Ringer {
    fn actor_failed(&self, role: Role, _: &str) {
        self.metrics.actor_failures.get_or_create(&[("role", role.to_string())]).inc();
    }

    fn stored(&self, commit: &Commit) {
        // Once for each Run. A subscriber that woke between two rings would read twice.
        let runs: BTreeSet<_> =
            commit.change.rows.iter().filter(|row| may_be_an_event(row)).filter_map(Row::run).collect();
        runs.into_iter().for_each(|run| self.bell.ring(Ring::Event(run)));
        for row in &commit.change.rows {
            match row {
                Row::State { state: RunState::Running, .. } => self.bell.ring(Ring::Work),
                Row::State { state, .. } => {
                    (*state != RunState::HandedOff).then(|| self.bell.ring(Ring::Rest(commit.change.case)));
                    let reason = state.reason().map(|reason| reason.to_string()).unwrap_or_default();
                    self.metrics.run_states.get_or_create(&[("state", state.name().into()), ("reason", reason)]).inc();
                }
                Row::Result { outcome: Outcome::Unknown, .. } => _ = self.metrics.unknown_writes.inc(),
                _ => {}
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_longest_notice_fits_in_a_notification() {
        let notice: Notice = (Uuid::max(), vec![Ring::Event(RunId(Uuid::max())); RINGS_PER_NOTICE]);
        assert!(json!(notice).to_string().len() < 8000);
    }
}
