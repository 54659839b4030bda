//! Like a browser, a client sends the same request again, to any worker, until it gets a definite answer.

use std::sync::Arc;

use handsim_policy::{Caller, CaseId, Period, Reason, Request, UserName};
use handsim_scenarios::Fault;
use handsim_server::Backing;
use handsim_sim::{
    event::{ClientRequest, Life},
    outside::{Heard, Inside, Plea, RunView, Sight},
};
use reqwest::Url;
use serde_json::Value;
use tokio::time::sleep;

use super::errand::Errand;
use crate::{
    rig::workers::State,
    stage::{Stage, Telling, Whose},
};

/// In leases. It is longer than a pause.
const TIMEOUT: u64 = 5;
const FIRST_RETRY: Period = Period::millis(25);
const LONGEST_RETRY: Period = Period::millis(500);
const STATES: [&str; 7] = ["running", "parked", "handed-off", "published", "refused", "cancelled", "failed"];

pub struct Client {
    pub stage: Arc<Stage>,
    pub telling: u64,
    /// Each request goes to the worker after that of the last one.
    pub turn: usize,
}

type Reply = (Heard, Value);

impl Client {
    pub fn caller(&self, user: &UserName) -> Caller {
        Caller { user: Telling::alias(user, self.telling), scope: self.stage.scenario.users[user].scope.clone() }
    }

    /// It hears nothing only when it has run out of patience.
    pub async fn send(&mut self, user: &UserName, case: Option<usize>, errand: &Errand) -> Reply {
        let (stage, began, caller) = (self.stage.clone(), Backing::now(), self.caller(user));
        let (whose, (plea, site)) = (Whose { telling: Some(self.telling), case }, errand.plea());
        self.announce(whose, &caller, errand);
        let is_a_poll = matches!(plea, Plea::Status(_));
        for tries in 1.. {
            if let Some(first) = self.next_worker() {
                let blow = site.and_then(|site| stage.strike(whose, &[site.into()], first.0));
                let second = blow.filter(|blow| blow.fault == Fault::Duplicate).and_then(|_| self.next_worker());
                for (life, _) in [first].into_iter().chain(second).filter(|_| !is_a_poll) {
                    stage.book().see(whose, Some(life), Sight::Asked(plea.clone()));
                }
                let visits = [first]
                    .into_iter()
                    .chain(second)
                    .map(async |(life, port)| (life, self.visit(life, port, &caller, errand).await));
                let mut replies = futures_util::future::join_all(visits).await;
                if !stage.after(blow).await {
                    replies[0].1 = (Heard::Nothing, Value::Null);
                }
                // Of two replies that were under way at once, the one that has come further counts as the later.
                replies.sort_by_key(|(_, (heard, _))| match heard {
                    Heard::Run(run) => (2, run.has_ended()),
                    other => (u8::from(*other != Heard::Nothing), *other == Heard::Done),
                });
                for (life, (heard, _)) in &replies {
                    let is_news = !is_a_poll
                        || !matches!(heard, Heard::Run(run) if run.state == "running" && self.knows(whose, run));
                    is_news.then(|| stage.book().see(whose, Some(*life), Sight::Told(plea.clone(), heard.clone())));
                }
                if let Some((_, reply)) = replies.pop().filter(|(_, (heard, _))| *heard != Heard::Nothing) {
                    return reply;
                }
            }
            if stage.is_overdue(began) {
                break;
            }
            sleep(FIRST_RETRY.backoff(tries, LONGEST_RETRY).into()).await;
        }
        self.give_up(case);
        (Heard::Nothing, Value::Null)
    }

    pub fn give_up(&self, case: Option<usize>) {
        let (whose, patience) =
            (Whose { telling: Some(self.telling), case: case.or(Some(0)) }, self.stage.launcher.scale.patience());
        self.stage.book().see(whose, None, Sight::Overdue(patience));
    }

    /// Whether this is just what it was last told.
    fn knows(&self, whose: Whose, run: &RunView) -> bool {
        let mut book = self.stage.book();
        let mut seen = book.telling(self.telling).account.of_case(whose.case.unwrap_or_default()).rev();
        let last = seen.find_map(|it| if let Sight::Told(_, heard) = &it.sight { Some(heard) } else { None });
        matches!(last, Some(Heard::Run(last)) if **last == *run)
    }

    /// So that the commits of its case are known when they pass the proxy.
    fn announce(&self, whose: Whose, caller: &Caller, errand: &Errand) {
        let Some(request) = errand.typed() else { return };
        let mut book = self.stage.book();
        if let ClientRequest::Change(Request::Submit(it)) = &request {
            let case = CaseId::submitted(&caller.user, it.conversation, &it.client_id);
            book.cases.insert(case, whose).is_none().then(|| book.telling(self.telling).cases.push(case));
        }
        book.telling(self.telling).history.push((Backing::now(), Inside::Requested(caller.clone(), request)));
    }

    /// With its port. Like a load balancer, it passes over those that are known not to answer.
    fn next_worker(&mut self) -> Option<(Life, u16)> {
        let book = self.stage.book();
        let mut others = (1..=book.slots.len()).map(|ahead| (self.turn + ahead) % book.slots.len());
        self.turn = others.find(|process| book.slots[*process].state == State::Up)?;
        Some((book.life_of(self.turn), book.slots[self.turn].port))
    }

    async fn visit(&self, life: Life, port: u16, caller: &Caller, errand: &Errand) -> Reply {
        let (Stage { client, launcher, .. }, (method, path, body)) = (&*self.stage, errand.http());
        let mut url = Url::parse(&format!("http://127.0.0.1:{port}/v1")).expect("it is our own");
        url.path_segments_mut().expect("it has a path").extend(path);
        let request =
            client.request(method.clone(), url.clone()).bearer_auth(launcher.token(&caller.user, &caller.scope));
        let request = body.iter().fold(request, |request, body| request.json(body));
        let exchange = async {
            let response = request.timeout(launcher.scale.leases(TIMEOUT).into()).send().await?;
            Ok::<_, reqwest::Error>((response.status().as_u16(), response.bytes().await?))
        };
        let told = |what: &str| (life.process, format!("{life} answered {method} {} with {what}", url.path()));
        let Ok((status, bytes)) = exchange.await else {
            self.stage.book().last_mishap = Some(told("nothing"));
            return (Heard::Nothing, Value::Null);
        };
        let told = || told(&format!("{status} {}", shortened(&bytes)));
        let body: Value = serde_json::from_slice(&bytes).unwrap_or_default();
        let code = body["code"].as_str().unwrap_or_default();
        let heard = match (status, errand) {
            (200..300, Errand::Submit { .. } | Errand::Status(_)) => match run(&bytes) {
                Ok(run) => Heard::Run(run.into()),
                Err(why) => {
                    self.stage.give_up(format!("{}, which is no Run: {why}", told().1));
                    Heard::Nothing
                }
            },
            (200..300, _) => Heard::Done,
            // Many programs say so while the first try is under way.
            (409, Errand::Submit { .. }) if code != <&str>::from(Reason::IdReused) => Heard::Nothing,
            (_, Errand::Status(_)) if status != 404 => Heard::Nothing,
            (408 | 425 | 429 | 500 | 502.., _) => Heard::Nothing,
            _ => Heard::Refused(status, code.into()),
        };
        if status >= 300 {
            self.stage.book().last_mishap = Some(told());
        }
        (heard, body)
    }
}

fn shortened(body: &[u8]) -> String {
    const LIMIT_BYTES: usize = 400;
    format!("{:?}", String::from_utf8_lossy(&body[..body.len().min(LIMIT_BYTES)]))
}

fn run(body: &[u8]) -> Result<RunView, String> {
    let run: RunView = serde_json::from_slice(body).map_err(|error| error.to_string())?;
    match run.state.as_str() {
        "parked" if run.waits_on.is_none() => Err("one that is `parked` has `waitsOn`".into()),
        "handed-off" if run.target.is_none() => Err("one that is `handed-off` has a `target`".into()),
        state if STATES.contains(&state) => Ok(run),
        _ => Err(format!("its `state` is none of {}", STATES.join(", "))),
    }
}

/// Where a case has come to rest, as the simulator names it.
pub fn outcome(run: &RunView) -> &'static str {
    match run.open_interaction() {
        Some(id) if run.is_confirmation(id) => "confirmation",
        Some(_) => "question",
        None => STATES.into_iter().find(|state| run.state == *state).unwrap_or("running"),
    }
}
