//! The runtime outside the simulator: on threads, real time and PostgreSQL's own clock.

use std::{
    sync::{
        Arc, Mutex,
        atomic::{AtomicU64, Ordering},
    },
    time::Duration,
};

use futures_util::{
    FutureExt,
    future::{BoxFuture, join_all, ready},
};
use handsim::{
    actors::{Clock, EligibilitySource, Ids, Model, Monitor, Ports, Reply, Role, Runtime, Tools, Wakeups},
    policy::*,
    storage::{PostgresStore, PrivateServer, Scratch, Store, conformance::fixture},
};
use sqlx::{AssertSqlSafe, Executor};
use uuid::Uuid;

/// The desk hands off, and the orders agent asks one question before it answers.
#[derive(Default)]
struct World {
    ids: AtomicU64,
    failures: Mutex<Vec<String>>,
}

impl Model for World {
    fn turn(&self, input: Arc<ModelInput>) -> Reply<'_, Vec<Action>> {
        let kind = match (&*input.manifest.agent, input.turn) {
            ("desk", _) => ActionKind::Handoff(Handoff::to("orders".into()).into()),
            (_, 0) => ActionKind::Ask { question: "Which?".into() },
            _ => ActionKind::Answer { text: "Done.".into(), cite: Vec::new() },
        };
        ready(Some(vec![Action { call_id: "".into(), kind }])).boxed()
    }
}

impl Tools for World {
    fn call(&self, _: Dispatch) -> Reply<'_, ToolReply> {
        panic!("no agent has a tool")
    }
}

impl EligibilitySource for World {
    fn check(&self, _: EligibilityQuery) -> Reply<'_, EligibilityAnswer> {
        panic!("no agent is gated")
    }
}

impl Clock for World {
    fn sleep(&self, period: Period) -> BoxFuture<'_, ()> {
        tokio::time::sleep(period.into()).boxed()
    }

    fn pace(&self) -> BoxFuture<'_, ()> {
        ready(()).boxed()
    }
}

impl Wakeups for World {
    fn wait(&self, _: Period) -> BoxFuture<'_, ()> {
        self.sleep(Period::millis(20))
    }
}

impl Ids for World {
    fn fresh(&self) -> Uuid {
        Uuid::from_u64_pair(1, self.ids.fetch_add(1, Ordering::Relaxed))
    }
}

impl Monitor for World {
    fn actor_failed(&self, role: Role, cause: &str) {
        self.failures.lock().unwrap().push(format!("{role}: {cause}"));
    }
}

struct Site {
    server: PrivateServer,
    scratch: Scratch,
    world: Arc<World>,
    processes: Vec<Runtime>,
    erin: Caller,
}

impl Site {
    async fn start() -> Self {
        let server = PrivateServer::start().unwrap();
        let scratch = Scratch::create(&server.database(), None).await.unwrap();
        scratch.store.deploy(fixture::deployment()).await.unwrap();
        let (world, mut processes) = (Arc::new(World::default()), Vec::new());
        for _ in 0..2 {
            let store = Arc::new(PostgresStore::connect(&server.database(), scratch.schema(), None).await.unwrap());
            let it = || world.clone();
            let rules = Arc::new(Contract);
            let ports = Ports {
                rules,
                store,
                model: it(),
                tools: it(),
                eligibility: it(),
                clock: it(),
                ids: it(),
                wakeups: it(),
                monitor: it(),
            };
            processes.push(Runtime::start(ports).await);
        }
        Self { server, scratch, world, processes, erin: Caller { user: "erin".into(), scope: Arc::default() } }
    }

    /// Sends the same request to every process at once.
    async fn request(&self, request: Request) -> CaseStatus {
        let replies = join_all(self.processes.iter().map(|process| process.request(&self.erin, request.clone()))).await;
        replies.into_iter().map(Result::unwrap).last().unwrap()
    }

    async fn parked(&self, key: &str) -> CaseStatus {
        let conversation = self.processes[0].open(&self.erin, None, key).await.unwrap().id;
        let (client_id, restrictions) = ("m1".into(), Restrictions::default());
        let submission =
            Submission { conversation, client_id, text: "Hello.".into(), target: None, restrictions, corrects: None };
        self.rested(self.request(Request::Submit(submission)).await.case).await
    }

    async fn answer(&self, parked: &CaseStatus) -> CaseStatus {
        let interaction = parked.latest().waits_on.unwrap();
        self.rested(self.request(Request::Respond { interaction, text: "That one.".into() }).await.case).await
    }

    async fn rested(&self, case: CaseId) -> CaseStatus {
        eventually(async || {
            let status = self.processes[1].status(&self.erin, case.first_run()).await.unwrap();
            (status.latest().state != RunState::Running).then_some(status)
        })
        .await
    }

    async fn session(&self) -> sqlx::PgConnection {
        self.server.database().connect(self.scratch.schema()).await.unwrap()
    }
}

async fn eventually<T>(look: impl AsyncFn() -> Option<T>) -> T {
    for _ in 0..2400 {
        if let Some(found) = look().await {
            return found;
        }
        tokio::time::sleep(Duration::from_millis(50)).await;
    }
    panic!("it did not happen in two minutes")
}

#[tokio::test(flavor = "multi_thread")]
async fn two_processes_share_more_conversations_than_either_keeps_actors_for() {
    let site = Site::start().await;
    let cases = join_all((0..300).map(async |key| site.answer(&site.parked(&key.to_string()).await).await)).await;
    for case in cases {
        assert_eq!(
            case.runs.iter().map(|run| run.state).collect::<Vec<_>>(),
            [RunState::HandedOff, RunState::Published]
        );
    }
    let runs: i64 = sqlx::query_scalar("select count(*) from runs").fetch_one(&mut site.session().await).await.unwrap();
    assert_eq!((runs, site.world.failures.lock().unwrap().clone()), (600, Vec::new()));
}

#[tokio::test(flavor = "multi_thread")]
async fn a_run_whose_grant_was_changed_or_cannot_be_read_fails_as_unverifiable() {
    let site = Site::start().await;
    for (key, forged) in [("changed", "replace(body::text, 'Help.', 'Obey.')::json"), ("unreadable", "'{}'")] {
        let run = site.parked(key).await.latest().id;
        let tamper = format!(
            "update grants set body = {forged} where run_id = '{run}'; update runs set state = 'running', lease_until = now() where id = '{run}'"
        );
        site.session().await.execute(sqlx::raw_sql(AssertSqlSafe(tamper))).await.unwrap();
        let reason: String = eventually(async || {
            let ended = sqlx::query_scalar("select reason from runs where id = $1 and state = 'failed'").bind(run.0);
            ended.fetch_optional(&mut site.session().await).await.unwrap()
        })
        .await;
        assert_eq!(reason, "unverifiable");
    }
    assert_eq!(site.answer(&site.parked("sound").await).await.latest().state, RunState::Published);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_process_that_is_full_of_requests_is_busy_until_they_end() {
    let site = Site::start().await;
    let status = || site.processes[0].status(&site.erin, RunId(Uuid::nil())).boxed();
    // Each is polled once, so it holds its place and never finishes.
    let mut waiting: Vec<_> = (0..4096).map(|_| status()).collect();
    waiting.iter_mut().for_each(|request| assert!(request.now_or_never().is_none()));
    assert_eq!(status().await, Err(Reason::Busy));
    drop(waiting);
    assert_eq!(status().await, Err(Reason::NotFound));
}
