//! Commits that are ready at the same time share a transaction. A few busy connections cost PostgreSQL far less than
//! many that take turns, and a commit that finds a lane free leaves at once, so none waits for company.

use std::{
    collections::BTreeMap,
    pin::pin,
    sync::{
        Arc, Mutex, MutexGuard,
        atomic::{AtomicU64, Ordering},
    },
    time::Duration,
};

use handsim_policy::Commit;
use sqlx::postgres::{PgDatabaseError, PgSeverity};
use tokio::{
    sync::{Semaphore, oneshot},
    time::timeout,
};

use super::{
    PostgresStore,
    commit::{self, Encoded},
};
use crate::{Receipt, StoreError};

/// One transaction works while the other waits for the disk.
const LANES: usize = 2;
/// A transaction keeps its lane no longer than this, so that one which hangs, or a database far away, holds up no later one.
const LONGEST_TURN: Duration = Duration::from_millis(10);
const COMMITS_AT_ONCE: usize = 32;
/// A larger commit goes alone.
const SHARED_LIMIT_BYTES: usize = 64 << 10;

type Verdict = Result<Receipt, StoreError>;
type Waiting = BTreeMap<u64, (Arc<Encoded>, oneshot::Sender<Verdict>)>;

pub(super) struct Convoys {
    lanes: Semaphore,
    tickets: AtomicU64,
    waiting: Mutex<Waiting>,
}

impl PostgresStore {
    /// Whoever gets a lane takes the others along. If that caller is dropped on the way, each of them goes again by
    /// itself, which is as safe as any other repetition of a commit.
    pub(super) async fn commit_in_convoy(&self, commit: &Commit) -> Verdict {
        let own = Arc::new(Encoded::from(commit));
        if own.bytes() > SHARED_LIMIT_BYTES {
            return self.commit_alone(&own).await;
        }
        let (Convoys { lanes, tickets, .. }, (reply, mut replied)) = (&self.convoys, oneshot::channel());
        let ticket = tickets.fetch_add(1, Ordering::Relaxed);
        self.convoys.waiting().insert(ticket, (own.clone(), reply));
        // A full convoy gains nothing by waiting, and a database with more cores can take more than the lanes bring.
        let is_full = self.convoys.waiting().len() >= COMMITS_AT_ONCE;
        let lane = async { if is_full { None } else { Some(lanes.acquire().await) } };
        let verdict = tokio::select! {
            biased;
            verdict = &mut replied => verdict,
            lane = lane => {
                let (convoy, replies): (Vec<_>, Vec<_>) = self.convoys.gather(ticket).into_iter().unzip();
                let mut sent = pin!(self.commit_together(&convoy));
                let in_time = timeout(LONGEST_TURN, &mut sent).await;
                drop(lane);
                let verdicts = match in_time {
                    Ok(verdicts) => verdicts,
                    Err(_) => sent.await,
                };
                replies.into_iter().zip(verdicts).for_each(|(reply, verdict)| drop(reply.send(verdict)));
                replied.await
            }
        };
        match verdict {
            Ok(verdict) => verdict,
            Err(_) => self.commit_alone(&own).await,
        }
    }

    /// Sends two commits as they go when both wait for a lane. A correct store answers as if each had come alone.
    pub async fn share(&self, first: &Commit, second: &Commit) -> [Verdict; 2] {
        let convoy = [first, second].map(|commit| Arc::new(Encoded::from(commit)));
        let mut verdicts = self.commit_together(&convoy).await.into_iter();
        let mut verdict = async |own| match verdicts.next() {
            Some(verdict) => verdict,
            None => self.commit_alone(own).await,
        };
        [verdict(&convoy[0]).await, verdict(&convoy[1]).await]
    }

    /// A verdict for each, or for none if they must go one by one: when the database has refused the transaction for
    /// the sake of one of them, whose rows break a constraint or whose case stays locked.
    async fn commit_together(&self, convoy: &[Arc<Encoded>]) -> Vec<Verdict> {
        if convoy.is_empty() {
            return Vec::new();
        }
        let is_refusal = |error: &sqlx::Error| {
            let cause = error.as_database_error().and_then(|cause| cause.try_downcast_ref::<PgDatabaseError>());
            cause.is_some_and(|cause| cause.severity() == PgSeverity::Error)
        };
        let sent = self.pool.with(async |session| match commit::send_all(session, convoy, self.now()).await {
            Err(error) if convoy.len() > 1 && is_refusal(&error) => Ok(Vec::new()),
            sent => sent,
        });
        match sent.await {
            Ok(receipts) => receipts.into_iter().map(Ok).collect(),
            Err(error) => vec![Err(error); convoy.len()],
        }
    }

    async fn commit_alone(&self, commit: &Encoded) -> Verdict {
        self.pool.with(async |session| commit::send(session, commit, self.now()).await).await
    }
}

impl Convoys {
    /// This commit and the oldest others whose callers still wait. Nothing, if another has taken it along already.
    fn gather(&self, ticket: u64) -> Vec<(Arc<Encoded>, oneshot::Sender<Verdict>)> {
        let mut waiting = self.waiting();
        let Some(own) = waiting.remove(&ticket) else { return Vec::new() };
        let others = std::iter::from_fn(|| Some(waiting.pop_first()?.1)).filter(|(_, reply)| !reply.is_closed());
        [own].into_iter().chain(others).take(COMMITS_AT_ONCE).collect()
    }

    fn waiting(&self) -> MutexGuard<'_, Waiting> {
        self.waiting.lock().expect("nothing panics while it holds the queue")
    }
}

impl Default for Convoys {
    fn default() -> Self {
        Self { lanes: Semaphore::new(LANES), tickets: AtomicU64::default(), waiting: Mutex::default() }
    }
}
