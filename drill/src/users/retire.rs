//! A telling's first and last dealings with the store: the Memory that it begins with, and the check, some time after its
//! last step, that nothing which was acknowledged is lost.

use std::{collections::BTreeMap, error::Error, sync::Arc};

use handsim_policy::{Case, CaseId, Deployment, MemoryChange, MemoryId, MemoryRecord, Time};
use handsim_server::Backing;
use handsim_sim::{
    markers::{mark, unmarked},
    outside::{Audit, Heard, Inside, audit},
    world::memories,
};
use handsim_storage::{PostgresStore, Query, Store};
use tokio::time::sleep;

use super::{User, client::outcome, errand::Errand};
use crate::{
    Worker,
    stage::{Stage, TICK},
};

type Outcome<T> = Result<T, Box<dyn Error + Send + Sync>>;

impl User {
    pub(super) async fn import_memories(&self) {
        let (stage, telling, now) = (&self.client.stage, self.telling(), Backing::now());
        for (nth, record) in (0..).zip(memories(stage.scenario, &self.story.user)) {
            let id = MemoryId(uuid::Uuid::from_u64_pair(telling, nth));
            let plain = unmarked(&record.value);
            let value = if plain == record.value { plain.into() } else { mark(plain, &id) };
            stage.book().origins.add(telling, &value, None);
            let expires = record.expires.map(|end| now + stage.launcher.scale.of(end - Time(0)));
            let record = MemoryRecord { id, value, expires, user: self.client.caller(&record.user).user, ..record };
            let import = Arc::new(MemoryChange::Import(Arc::new(record)));
            at_the_store(stage, |store| {
                let import = import.clone();
                async move { Ok(store.amend(import).await?) }
            })
            .await;
        }
    }

    /// Reads every Run back, audits the commits, and adds the telling to the tally.
    pub async fn retire(mut self) {
        let (stage, number) = (self.client.stage.clone(), self.telling());
        for (case, followed) in self.cases.iter_mut().enumerate() {
            for run in &mut followed.runs {
                let status = Errand::Status(run.id.clone());
                if let (Heard::Run(now), _) = self.client.send(&followed.key.0, Some(case), &status).await {
                    *run = *now;
                }
            }
        }
        for case in 0..self.cases.len() {
            if self.cases[case].runs.last().is_some_and(|run| !run.is_at_rest()) && !self.has_failed() {
                self.follow(case, false).await;
            }
        }
        let audited = at_the_store(&stage, |store| audit_telling(&stage, store, number)).await;
        let mut book = stage.book();
        let mut judged: BTreeMap<_, _> = book.telling(number).account.judged().collect();
        if let Some(Audit { violation, judged: inside, recovery }) = audited {
            violation.into_iter().for_each(|it| book.fail(number, it.invariant, it.message));
            for (name, cases) in inside {
                judged.insert(name, cases.max(judged.get(name).copied().unwrap_or(0)));
            }
            book.tally.recovery += &recovery;
        }
        for (name, cases) in judged.into_iter().filter(|(_, cases)| *cases > 0) {
            *book.tally.judged.entry(name).or_default() += cases;
        }
        for run in self.cases.iter().filter_map(|case| case.runs.last()) {
            *book.tally.outcomes.entry(outcome(run)).or_default() += 1;
        }
        book.retire(number);
    }
}

/// Tries again while the database is away. Another program has no store of handsim's.
async fn at_the_store<'a, T, F>(stage: &'a Stage, work: impl Fn(&'a PostgresStore) -> F) -> Option<T>
where
    F: Future<Output = Outcome<T>>,
{
    let (Worker::Serve(_), began) = (&stage.launcher.worker, Backing::now()) else { return None };
    loop {
        let done = match stage.store().await {
            Ok(store) => work(store).await,
            Err(error) => Err(error.into()),
        };
        match done {
            Ok(done) => return Some(done),
            Err(error) if stage.is_overdue(began) => {
                stage.give_up(format!("the drill cannot use its database: {error}"));
                return None;
            }
            Err(_) => sleep(5 * TICK).await,
        }
    }
}

async fn audit_telling(stage: &Stage, store: &PostgresStore, number: u64) -> Outcome<Audit> {
    let cases = stage.book().telling(number).cases.clone();
    let held = read(store, &cases).await?;
    // The proxy takes note of a commit before it passes it on, so these are all that `held` can show.
    let (mut history, commits) = {
        let mut book = stage.book();
        let telling = book.telling(number);
        (telling.history.clone(), telling.commits.clone())
    };
    let commits: BTreeMap<_, _> = commits.into_iter().map(|(by, commit)| (commit.id, (by, commit))).collect();
    for (id, at, refusal) in store.verdicts(&commits.keys().copied().collect::<Vec<_>>()).await? {
        let (by, commit) = commits[&id].clone();
        history.push((at, Inside::Decided(by, commit, refusal)));
    }
    if read(store, &cases).await? != held {
        return Err("a case is still changing".into());
    }
    history.extend(deployments(stage, store).await?.into_iter().map(|(at, it)| (at, Inside::Deployed(it))));
    Ok(audit(history, held))
}

async fn read(store: &PostgresStore, cases: &[CaseId]) -> Outcome<Vec<(CaseId, Option<Arc<Case>>)>> {
    let mut held = Vec::new();
    for case in cases {
        held.push((*case, store.read(Query::Run(case.first_run())).await?.case));
    }
    Ok(held)
}

/// A revision that no worker started with was never the store's, so its own list is the one that counts.
async fn deployments(stage: &Stage, store: &PostgresStore) -> Outcome<Vec<(Time, Arc<Deployment>)>> {
    let mut known = stage.stored_deployments.lock().await;
    let later = store.deployments_after(known.len() as u32).await?;
    known.extend(later);
    Ok(known.clone())
}
