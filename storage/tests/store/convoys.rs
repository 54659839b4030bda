//! Commits of one process that share a transaction.

use std::{sync::Arc, time::Duration};

use futures_util::{FutureExt, future::join_all};
use handsim_policy::{CaseId, Commit};
use handsim_storage::{Query, Scratch, Store, StoreError, conformance::fixture};
use sqlx::{Executor, PgConnection, query, query_scalar};
use tokio::time::timeout;

use super::{
    concurrent::{deployed, submitted},
    database,
};

/// Well below the 30 seconds after which a call gives up by itself.
const SOON: Duration = Duration::from_secs(15);

async fn first_steps(scratch: &Scratch, count: usize) -> Vec<Arc<Commit>> {
    let mut steps = Vec::new();
    for number in 0..count {
        steps.push(fixture::step(submitted(&scratch.store, &number.to_string()).await, 1, 0));
    }
    steps
}

async fn turns(scratch: &Scratch, case: CaseId) -> usize {
    scratch.store.read(Query::Run(case.first_run())).await.unwrap().case.unwrap().latest().turns.len()
}

async fn locking(scratch: &Scratch, steps: &[Arc<Commit>]) -> PgConnection {
    let mut session = database().connect(scratch.schema()).await.unwrap();
    session.execute("begin").await.unwrap();
    let cases: Vec<_> = steps.iter().map(|step| step.change.case.0).collect();
    query("select from cases where id = any ($1) for update").bind(cases).execute(&mut session).await.unwrap();
    session
}

#[tokio::test]
async fn commits_at_the_same_time_share_transactions_and_each_gets_its_own_verdict() {
    let scratch = deployed().await;
    let mut steps = first_steps(&scratch, 40).await;
    steps.iter_mut().step_by(3).for_each(|step| *step = fixture::step(step.change.case, 2, 0));
    let receipts = join_all(steps.iter().map(|step| scratch.store.commit(step.clone()))).await;
    for (index, (step, receipt)) in steps.iter().zip(receipts).enumerate() {
        let is_stored = receipt.unwrap().refusal.is_none();
        assert_eq!((is_stored, turns(&scratch, step.change.case).await), (index % 3 != 0, is_stored.into()));
    }
    let mut session = database().connect(scratch.schema()).await.unwrap();
    let count = query_scalar::<_, i64>("select count(distinct xmin::text) from turns");
    assert!(count.fetch_one(&mut session).await.unwrap() <= 4);
}

#[tokio::test]
async fn a_commit_that_breaks_a_constraint_fails_alone() {
    let scratch = deployed().await;
    let mut steps = first_steps(&scratch, 10).await;
    steps[5] = fixture::step(steps[5].change.case, 1, 7);
    let mut receipts = join_all(steps.iter().map(|step| scratch.store.commit(step.clone()))).await;
    assert!(matches!(receipts.remove(5), Err(StoreError::Conflict(_))));
    assert!(receipts.into_iter().all(|receipt| receipt.unwrap().refusal.is_none()));
}

#[tokio::test]
async fn locked_cases_hold_up_no_other_though_they_fill_the_lanes_and_lead_a_transaction() {
    let scratch = deployed().await;
    let steps = first_steps(&scratch, 10).await;
    let (locked, free) = steps.split_at(3);
    let mut holder = locking(&scratch, locked).await;
    let send = |steps: &[Arc<Commit>]| join_all(steps.iter().map(|step| scratch.store.commit(step.clone())));
    let (waited, passed) = tokio::join!(biased; send(locked), async {
        let passed = timeout(SOON, send(free)).await.expect("the free cases waited too");
        holder.execute("rollback").await.unwrap();
        passed
    });
    assert!(waited.into_iter().chain(passed).all(|receipt| receipt.unwrap().refusal.is_none()));
}

#[tokio::test]
async fn those_who_were_taken_along_get_their_verdicts_when_their_leader_is_dropped() {
    let scratch = deployed().await;
    let steps = first_steps(&scratch, 6).await;
    let mut calls: Vec<_> = steps.iter().map(|step| scratch.store.commit(step.clone())).collect();
    // The first two take the lanes, and the others queue.
    assert!(calls.iter_mut().all(|call| call.now_or_never().is_none()));
    let followers = calls.split_off(3);
    let mut leader = calls.pop().unwrap();
    drop(calls);
    assert!((&mut leader).now_or_never().is_none());
    drop(leader);
    let receipts = timeout(SOON, join_all(followers)).await.unwrap();
    for (step, receipt) in steps[3..].iter().zip(receipts) {
        assert_eq!((receipt.unwrap().refusal, turns(&scratch, step.change.case).await), (None, 1));
    }
}
