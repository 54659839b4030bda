//! The runtime inside a service of your own, with your model and tools behind its ports.
//!
//! `cargo run --example embed`

use std::{
    error::Error,
    future::ready,
    sync::Arc,
    time::{Duration, SystemTime, UNIX_EPOCH},
};

use futures_util::{FutureExt, future::BoxFuture};
use handsim::{
    actors::{Clock, EligibilitySource, Ids, Model, Monitor, Ports, Reply, Role, Runtime, Tools, Wakeups},
    policy::*,
    scenarios::Scenario,
    storage::{MemoryStore, Store},
};
use uuid::Uuid;

/// The same text can be given to `handsim check` and `handsim run`.
const DEPLOYMENT: &str = r#"
default_agent = "desk"
agents.desk = { operator = "acme", domain = "support", prompt = "Route.", handoff.orders = {} }
agents.orders = { operator = "acme", domain = "support", prompt = "Help.", tools = ["parcels__track"] }
sources.parcels = { operator = "acme", readers = ["orders"], tools.track.effect = "read" }
"#;

#[tokio::main]
pub async fn main() -> Result<(), Box<dyn Error>> {
    // Processes that are to share their work take `PostgresStore::for_serving` and `install` instead.
    let now = || Time(SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_micros() as u64);
    let store = Arc::new(MemoryStore::new(Arc::new(now)));
    store.deploy(Scenario::parse("shop", DEPLOYMENT)?.deployment).await?;
    let service = Arc::new(Service);
    let runtime = Runtime::start(Ports {
        rules: Arc::new(Contract),
        store,
        model: service.clone(),
        tools: service.clone(),
        eligibility: service.clone(),
        clock: service.clone(),
        ids: service.clone(),
        wakeups: service.clone(),
        monitor: service,
    })
    .await;

    // What a request handler does. The caller comes from your own authentication.
    let caller = Caller { user: "erin".into(), scope: Arc::default() };
    let status = ask(&runtime, &caller, "Where is my parcel?").await.map_err(|reason| reason.to_string())?;
    let (agent, answer) = (&status.latest().agent, status.latest().publication.as_ref().ok_or("no answer")?);
    println!("{agent}: {}", answer.text);
    assert_eq!((status.runs.len(), &*answer.text), (2, "It arrives tomorrow."));
    runtime.stop(Period::seconds(10)).await;
    Ok(())
}

/// Submits a message, and waits until its case has ended or needs the user.
async fn ask(runtime: &Runtime, caller: &Caller, text: &str) -> Result<CaseStatus, Reason> {
    let conversation = runtime.open(caller, None, "first").await?.id;
    let (client_id, restrictions) = ("m1".into(), Restrictions::default());
    let message = Submission { conversation, client_id, text: text.into(), target: None, restrictions, corrects: None };
    let mut status = runtime.request(caller, Request::Submit(message)).await?;
    while status.latest().state == RunState::Running {
        tokio::time::sleep(Duration::from_millis(10)).await;
        status = runtime.status(caller, status.latest().id).await?;
    }
    Ok(status)
}

struct Service;

impl Model for Service {
    /// Yours would send `input` to a model, with a timeout, and turn its tool calls into actions.
    fn turn(&self, input: Arc<ModelInput>) -> Reply<'_, Vec<Action>> {
        let result = input.items.iter().find_map(|item| match &item.content {
            Content::Action(done) => Some(&done.1),
            _ => None,
        });
        let kind = match (&*input.manifest.agent, result) {
            ("desk", _) => ActionKind::Handoff(Handoff::to("orders".into()).into()),
            (_, Some(Outcome::Returned(output))) => ActionKind::Answer { text: output.text.clone(), cite: Vec::new() },
            _ => ActionKind::Call(Call { tool: "parcels__track".into(), arguments: Arc::default() }),
        };
        ready(Some(vec![Action { call_id: "".into(), kind }])).boxed()
    }
}

impl Tools for Service {
    /// The call has been authorized. Send it once, with its `key`, and give up after its `timeout`.
    fn call(&self, _: Dispatch) -> Reply<'_, ToolReply> {
        ready(Some(Ok(ToolOutput { text: "It arrives tomorrow.".into(), ..ToolOutput::default() }))).boxed()
    }
}

impl EligibilitySource for Service {
    /// No answer admits nobody to an agent with `eligibility = true`.
    fn check(&self, _: EligibilityQuery) -> Reply<'_, EligibilityAnswer> {
        ready(None).boxed()
    }
}

impl Clock for Service {
    fn sleep(&self, period: Period) -> BoxFuture<'_, ()> {
        tokio::time::sleep(period.into()).boxed()
    }

    fn pace(&self) -> BoxFuture<'_, ()> {
        ready(()).boxed()
    }
}

impl Wakeups for Service {
    /// Polling is enough. A notification only lets an answered question be taken up sooner.
    fn wait(&self, poll: Period) -> BoxFuture<'_, ()> {
        self.sleep(poll)
    }
}

impl Ids for Service {
    fn fresh(&self) -> Uuid {
        Uuid::now_v7()
    }
}

impl Monitor for Service {
    fn actor_failed(&self, role: Role, cause: &str) {
        eprintln!("a {role} actor failed: {cause}");
    }
}
