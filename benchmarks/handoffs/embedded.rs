//! The runtime inside the caller's own process.

use std::{
    collections::HashMap,
    future::ready,
    sync::{Arc, Mutex, MutexGuard},
};

use futures_util::{FutureExt, future::BoxFuture};
use handsim::{
    actors::{Clock, Ids, Monitor, Ports, Role, Runtime, Wakeups},
    policy::{Caller, CaseId, Commit, Contract, ConversationId, Period, Request, Restrictions, Row, Submission, Text},
    storage::{Database, PostgresStore},
};
use tokio::sync::oneshot;
use uuid::Uuid;

use crate::{
    Client, Fallible,
    script::{QUESTION, SCENARIO, Script, TARGET, USER},
};

pub struct Embedded {
    runtime: Runtime,
    service: Arc<Service>,
}

/// Who waits for the answer of each case.
#[derive(Default)]
struct Service(Mutex<HashMap<CaseId, oneshot::Sender<Text>>>);

pub async fn start(database: &Database) -> Fallible<Embedded> {
    let (store, service) = (PostgresStore::for_serving(database).await?, Arc::new(Service::default()));
    store.install(&SCENARIO.deployment, false).await?;
    let ports = Ports {
        rules: Arc::new(Contract),
        store: Arc::new(store),
        model: Arc::new(Script),
        tools: Arc::new(Script),
        eligibility: Arc::new(Script),
        clock: service.clone(),
        ids: service.clone(),
        wakeups: service.clone(),
        monitor: service.clone(),
    };
    Ok(Embedded { runtime: Runtime::start(ports).await, service })
}

impl Client for Embedded {
    fn open(&self, key: String) -> BoxFuture<'_, Fallible<Uuid>> {
        Box::pin(async move { Ok(self.runtime.open(&caller(), None, &key).await.map_err(|it| it.to_string())?.id.0) })
    }

    fn hand_off(&self, conversation: Uuid) -> BoxFuture<'_, Fallible<String>> {
        Box::pin(async move {
            let (caller, conversation, id) = (caller(), ConversationId(conversation), "first");
            let (publish, answer) = oneshot::channel();
            self.service.waiting().insert(CaseId::submitted(&caller.user, conversation, id), publish);
            let (text, target, restrictions) = (QUESTION.into(), Some(TARGET.into()), Restrictions::default());
            let message = Submission { conversation, client_id: id.into(), text, target, restrictions, corrects: None };
            self.runtime.request(&caller, Request::Submit(message)).await.map_err(|reason| reason.to_string())?;
            Ok(answer.await?.to_string())
        })
    }
}

fn caller() -> Caller {
    Caller { user: USER.into(), scope: Arc::default() }
}

impl Service {
    fn waiting(&self) -> MutexGuard<'_, HashMap<CaseId, oneshot::Sender<Text>>> {
        self.0.lock().expect("nothing panics while it holds the map")
    }
}

impl Monitor for Service {
    fn stored(&self, commit: &Commit) {
        for row in &commit.change.rows {
            if let Row::Publish { publication, .. } = row {
                self.waiting().remove(&commit.change.case).map(|caller| caller.send(publication.text.clone()));
            }
        }
    }

    fn actor_failed(&self, role: Role, cause: &str) {
        eprintln!("a {role} actor failed: {cause}");
        std::process::exit(1);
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
    fn wait(&self, poll: Period) -> BoxFuture<'_, ()> {
        self.sleep(poll)
    }
}

impl Ids for Service {
    fn fresh(&self) -> Uuid {
        Uuid::now_v7()
    }
}
