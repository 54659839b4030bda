//! PostgreSQL under many connections at once, on its own clock.

use std::{sync::Arc, time::Duration};

use futures_util::{FutureExt, future::join_all};
use handsim_policy::{CaseId, Guards, Lease, Period, Refusal, Row};
use handsim_storage::{PostgresStore, Query, Scratch, Store, conformance::fixture};
use sqlx::Executor;

use super::database;

const RIVALS: usize = 24;

pub async fn deployed() -> Scratch {
    let scratch = Scratch::create(&database(), None).await.unwrap();
    scratch.store.deploy(fixture::deployment()).await.unwrap();
    scratch
}

/// Each with connections of its own, as separate processes would have.
async fn rivals(schema: &str) -> Vec<Arc<PostgresStore>> {
    let database = database();
    let stores = join_all((0..RIVALS).map(|_| PostgresStore::connect(&database, schema, None))).await;
    stores.into_iter().map(|store| Arc::new(store.unwrap())).collect()
}

async fn race<T: Send + 'static, F>(
    rivals: &[Arc<PostgresStore>],
    each: impl Fn(usize, Arc<PostgresStore>) -> F,
) -> Vec<T>
where
    F: Future<Output = T> + Send + 'static,
{
    let tasks = rivals.iter().cloned().enumerate().map(|(index, store)| tokio::spawn(each(index, store)));
    join_all(tasks).await.into_iter().map(Result::unwrap).collect()
}

pub async fn submitted(store: &dyn Store, text: &str) -> CaseId {
    let submit = fixture::submit(store, text).await;
    assert_eq!(store.commit(submit.clone()).await.unwrap().refusal, None);
    submit.change.case
}

#[tokio::test(flavor = "multi_thread", worker_threads = 4)]
async fn one_message_from_many_connections_is_stored_once() {
    let scratch = deployed().await;
    let rivals = rivals(scratch.schema()).await;
    for round in 0..20 {
        // Half send the very same commit, and half each their own.
        let shared = fixture::submit(&scratch.store, &format!("message {round}")).await;
        let verdicts = race(&rivals, |index, store| {
            let change = shared.change.clone();
            let commit =
                if index % 2 == 0 { shared.clone() } else { fixture::commit(change.case, change.guards, change.rows) };
            async move { (commit.id, store.commit(commit).await.unwrap()) }
        })
        .await;
        let mut stored: Vec<_> = verdicts.iter().filter(|(_, receipt)| receipt.refusal.is_none()).collect();
        stored.dedup();
        assert_eq!(stored.len(), 1, "{verdicts:?}");
        assert!(verdicts.iter().step_by(2).all(|verdict| *verdict == verdicts[0]), "{verdicts:?}");
    }
}

#[tokio::test(flavor = "multi_thread", worker_threads = 4)]
async fn no_update_is_lost_and_no_old_owner_gets_through() {
    let scratch = deployed().await;
    let case = submitted(&scratch.store, "Hello.").await;
    let run = case.first_run();
    // Everyone keeps taking the Run over and sealing a turn, with a lease that has always run out.
    scratch.store.renew(vec![Lease { run, epoch: 1 }], Period::ZERO).await.unwrap();
    let wins = race(&rivals(scratch.schema()).await, |_, store| async move {
        let mut wins = Vec::new();
        for _ in 0..40 {
            let seen = store.read(Query::Run(run)).await.unwrap().case.unwrap();
            let (lease, turn) = (seen.latest().lease(), seen.latest().turns.len() as u32);
            let step = fixture::commit(
                case,
                Guards { held: Some(lease), version: Some(seen.version), ..Guards::default() },
                vec![fixture::seal(run, turn)],
            );
            let claim = vec![Row::Claim { run, owner: fixture::OWNER, lease: Period::ZERO }];
            let claim = fixture::commit(case, Guards { lapsed: Some(lease), ..Guards::default() }, claim);
            for (is_claim, commit) in [(false, step), (true, claim)] {
                let receipt = store.commit(commit).await.unwrap();
                wins.extend(receipt.refusal.is_none().then_some((receipt.at, lease.epoch, is_claim)));
            }
            store.renew(vec![lease], Period::ZERO).await.unwrap();
        }
        wins
    })
    .await;

    let mut wins = wins.concat();
    wins.sort();
    let mut epoch = 1;
    for (at, held, is_claim) in &wins {
        assert_eq!(*held, epoch, "at {at}");
        epoch += u32::from(*is_claim);
    }
    let stored = scratch.store.read(Query::Run(run)).await.unwrap().case.unwrap();
    let steps = wins.iter().filter(|(.., is_claim)| !is_claim).count();
    assert!(steps >= 10 && epoch >= 10, "{steps} steps in {epoch} epochs is no contest");
    assert_eq!(
        (stored.latest().turns.len(), stored.version as usize, stored.latest().epoch),
        (steps, steps + 1, epoch)
    );
}

#[tokio::test(flavor = "multi_thread", worker_threads = 4)]
async fn processes_that_start_together_migrate_once() {
    let mut session = database().connect("together").await.unwrap();
    session.execute("create schema together").await.unwrap();
    let rivals = rivals("together").await;
    let mut revisions =
        race(&rivals, |_, store| async move { store.deploy(fixture::deployment()).await.unwrap() }).await;
    revisions.sort_unstable();
    assert_eq!(revisions, (1..=RIVALS as u32).collect::<Vec<_>>());
}

#[tokio::test]
async fn a_database_from_a_newer_release_is_refused() {
    let scratch = deployed().await;
    let mut session = database().connect(scratch.schema()).await.unwrap();
    session.execute("insert into _sqlx_migrations values (9999, 'future', now(), true, '', 0)").await.unwrap();
    let error = PostgresStore::connect(&database(), scratch.schema(), None).await.err().unwrap();
    assert!(error.to_string().contains("9999"), "{error}");
}

#[tokio::test]
async fn an_admission_waits_for_a_deploy_that_is_under_way() {
    let scratch = deployed().await;
    let submit = fixture::submit(&scratch.store, "Hello.").await;
    let mut deployer = database().connect(scratch.schema()).await.unwrap();
    deployer.execute("begin; select deploy(null, 1::smallint, '{}', '')").await.unwrap();
    let finish_deploy = async {
        let blocks =
            "select exists (select from pg_locks where not granted and pg_backend_pid() = any (pg_blocking_pids(pid)))";
        while !sqlx::query_scalar::<_, bool>(blocks).fetch_one(&mut deployer).await.unwrap() {}
        deployer.execute("commit").await.unwrap();
    };
    let both = futures_util::future::join(scratch.store.commit(submit), finish_deploy);
    let (receipt, ()) = tokio::time::timeout(Duration::from_secs(60), both).await.expect("the admission never waited");
    assert_eq!(receipt.unwrap().refusal, Some(Refusal::Redeployed));
}

#[tokio::test]
async fn a_deploy_that_waits_for_one_admission_is_not_passed_by_the_next() {
    let scratch = deployed().await;
    let next = fixture::submit(&scratch.store, "Hello.").await;
    let mut admitter = database().connect(scratch.schema()).await.unwrap();
    let admit = "select from apply_commits(null, json_build_array(json_build_object(\
        'id', gen_random_uuid(), 'case_id', gen_random_uuid(), 'revision', 7, 'raises_version', true))::jsonb)";
    admitter.execute("begin").await.unwrap();
    admitter.execute(admit).await.unwrap();
    let queued = async |count: i64| {
        let mut session = database().connect(scratch.schema()).await.unwrap();
        let waiting = "select count(*) from pg_locks where not granted and relation = 'present'::regclass";
        while sqlx::query_scalar::<_, i64>(waiting).fetch_one(&mut session).await.unwrap() < count {}
    };
    let all = futures_util::future::join3(
        scratch.store.deploy(fixture::deployment()),
        queued(1).then(|()| scratch.store.commit(next)),
        queued(2).then(|()| admitter.execute("commit")),
    );
    let (revision, receipt, _) = tokio::time::timeout(Duration::from_secs(20), all).await.expect("both queue");
    assert_eq!((revision, receipt.unwrap().refusal), (Ok(2), Some(Refusal::Redeployed)));
}

#[tokio::test]
async fn a_call_that_is_dropped_at_any_await_harms_no_later_one() {
    let scratch = deployed().await;
    let case = submitted(&scratch.store, "Hello.").await;
    for polls in 0..40 {
        let step = fixture::step(case, 1, polls);
        let mut call = scratch.store.commit(step.clone());
        for _ in 0..polls {
            if (&mut call).now_or_never().is_some() {
                break;
            }
            tokio::task::yield_now().await;
        }
        drop(call);
        assert_eq!(scratch.store.commit(step).await.unwrap().refusal, None);
    }
    let stored = scratch.store.read(Query::Run(case.first_run())).await.unwrap().case.unwrap();
    assert_eq!(stored.latest().turns.len(), 40);
}

#[tokio::test]
async fn a_killed_connection_costs_one_call() {
    let scratch = deployed().await;
    let case = submitted(&scratch.store, "Hello.").await;
    let mut killer = database().connect(scratch.schema()).await.unwrap();
    killer.execute("begin; lock table cases").await.unwrap();
    let kill = async {
        let kill =
            "select count(pg_terminate_backend(pid)) from pg_locks where not granted and relation = 'cases'::regclass";
        while sqlx::query_scalar::<_, i64>(kill).fetch_one(&mut killer).await.unwrap() == 0 {}
    };
    let step = fixture::step(case, 1, 0);
    let (cut, ()) = futures_util::future::join(scratch.store.commit(step.clone()), kill).await;
    assert!(matches!(cut, Err(handsim_storage::StoreError::Unavailable(_))), "{cut:?}");
    killer.execute("rollback").await.unwrap();
    assert_eq!(scratch.store.commit(step).await.unwrap().refusal, None);
}
