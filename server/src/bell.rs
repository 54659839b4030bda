//! Tells Recovery that a Run wants an owner, and subscribers that their case has changed, here and in other processes.
//! A ring can be lost, so all who wait for one also look by themselves now and then.

use std::{
    collections::{BTreeSet, HashMap},
    sync::{Arc, Mutex, MutexGuard},
    time::Duration,
};

use futures_util::future::BoxFuture;
use handsim_actors::{Monitor, Role, Wakeups};
use handsim_policy::{CaseId, Commit, Outcome, Period, Row, RunState};
use handsim_storage::PostgresStore;
use tokio::{
    sync::{Notify, watch},
    time::{sleep, timeout},
};

use crate::metrics::Metrics;

/// The notice for Recovery. Any other is the id of a case.
const WORK: &str = "work";
const RECONNECT_AFTER: Duration = Duration::from_millis(500);
/// Notices that wait while the database is away. Their subscribers will look by themselves.
const OUTBOX_LIMIT: usize = 10_000;

#[derive(Default)]
pub struct Bell {
    work: Notify,
    cases: Mutex<HashMap<CaseId, watch::Sender<()>>>,
    /// For other processes.
    outbox: Mutex<BTreeSet<String>>,
    posted: Notify,
}

pub struct Subscription {
    bell: Arc<Bell>,
    case: CaseId,
    changes: watch::Receiver<()>,
}

/// Rings after each commit, and counts.
pub struct Ringer {
    pub bell: Arc<Bell>,
    pub metrics: Arc<Metrics>,
}

impl Bell {
    pub fn subscribe(self: &Arc<Self>, case: CaseId) -> Subscription {
        let changes = lock(&self.cases).entry(case).or_default().subscribe();
        Subscription { bell: self.clone(), case, changes }
    }

    /// Passes rings to and from the other processes, for as long as it is polled.
    pub async fn relay(self: Arc<Self>, store: Arc<PostgresStore>) {
        let send = async {
            loop {
                self.posted.notified().await;
                let notices: Vec<String> = std::mem::take(&mut *lock(&self.outbox)).into_iter().collect();
                let _ = store.announce(&notices).await;
            }
        };
        let receive = async {
            loop {
                if let Ok(mut notices) = store.listen().await {
                    // Anything may have happened while nobody was listening.
                    lock(&self.cases).values().for_each(|case| case.send_replace(()));
                    while let Some(notice) = notices.next().await {
                        self.hear(&notice);
                    }
                    tracing::warn!("lost the connection that listens for other processes");
                }
                sleep(RECONNECT_AFTER).await;
            }
        };
        tokio::join!(send, receive);
    }

    fn ring(&self, notice: String) {
        self.hear(&notice);
        let mut outbox = lock(&self.outbox);
        if outbox.len() < OUTBOX_LIMIT {
            outbox.insert(notice);
        }
        self.posted.notify_one();
    }

    fn hear(&self, notice: &str) {
        match notice.parse() {
            Ok(case) => lock(&self.cases).get(&CaseId(case)).into_iter().for_each(|case| case.send_replace(())),
            Err(_) => self.work.notify_one(),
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
        let mut cases = lock(&self.bell.cases);
        // Its own receiver goes now, under the lock, so that the last of two that end at once sees that it is the last.
        self.changes = watch::channel(()).1;
        if cases.get(&self.case).is_some_and(watch::Sender::is_closed) {
            cases.remove(&self.case);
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
        self.bell.ring(commit.change.case.to_string());
        for row in &commit.change.rows {
            match row {
                Row::State { state: RunState::Running, .. } => self.bell.ring(WORK.into()),
                Row::State { state, .. } => {
                    let reason = state.reason().map(|reason| reason.to_string()).unwrap_or_default();
                    self.metrics.run_states.get_or_create(&[("state", state.name().into()), ("reason", reason)]).inc();
                }
                Row::Result { outcome: Outcome::Unknown, .. } => _ = self.metrics.unknown_writes.inc(),
                _ => {}
            }
        }
    }
}
