//! A model behind OpenAI-compatible chat completions. Each turn is one request: the runtime decides about trying again.

mod controls;
mod reply;
mod request;

use std::{
    sync::{Arc, Mutex},
    time::{Duration, SystemTime},
};

pub use controls::function;
use handsim_actors::{Model, Reply};
use handsim_policy::{Action, ModelInput};
use reqwest::header::{HeaderMap, RETRY_AFTER};
use tokio::time::Instant;

use crate::{config::ModelSettings, http, metrics::Metrics};

const REPLY_LIMIT_BYTES: usize = 4 << 20;
const LONGEST_WAIT: Duration = Duration::from_secs(300);

pub(crate) struct ChatClient {
    settings: ModelSettings,
    client: reqwest::Client,
    metrics: Arc<Metrics>,
    /// A rate limit is the key's, so every Run of the process keeps to it.
    not_before: Mutex<Instant>,
}

impl ChatClient {
    pub(crate) fn new(settings: ModelSettings, client: reqwest::Client, metrics: Arc<Metrics>) -> Self {
        Self { settings, client, metrics, not_before: Mutex::new(Instant::now()) }
    }

    /// Puts the next request off by this long at least, and says until when that is.
    fn hold(&self, wait: Duration) -> Instant {
        let mut not_before = self.not_before.lock().expect("nothing panics while it holds the time");
        *not_before = (Instant::now() + wait.min(LONGEST_WAIT)).max(*not_before);
        *not_before
    }

    async fn ask(&self, input: &ModelInput) -> Result<Vec<Action>, String> {
        // The input may hold something that is deleted during a wait, so the turn is prepared anew after one.
        let free = self.hold(Duration::ZERO);
        if free > Instant::now() {
            tokio::time::sleep_until(free).await;
            return Err("it had asked for a pause, which is now over".into());
        }
        let mut body = self.settings.options.clone();
        body.insert("model".into(), self.settings.name.clone().into());
        body.extend(request::build(input));
        let response = http::post(&self.client, &self.settings.endpoint, &body).send().await.map_err(http::describe)?;
        if let Some(wait) = retry_after(response.headers()).filter(|_| !response.status().is_success()) {
            tokio::time::sleep_until(self.hold(wait)).await;
        }
        reply::read(http::json(response, REPLY_LIMIT_BYTES).await?, input)
    }
}

impl Model for ChatClient {
    fn turn(&self, input: Arc<ModelInput>) -> Reply<'_, Vec<Action>> {
        Box::pin(async move { self.metrics.called("model", self.ask(&input).await) })
    }
}

/// `retry-after-ms`, which OpenAI adds; or `Retry-After`, in seconds or as a date.
fn retry_after(headers: &HeaderMap) -> Option<Duration> {
    let text = |name: &str| headers.get(name)?.to_str().ok();
    let number = |name: &str, unit: f64| Duration::try_from_secs_f64(text(name)?.parse::<f64>().ok()? * unit).ok();
    let date = || httpdate::parse_http_date(text(RETRY_AFTER.as_str())?).ok()?.duration_since(SystemTime::now()).ok();
    number("retry-after-ms", 0.001).or_else(|| number(RETRY_AFTER.as_str(), 1.0)).or_else(date)
}
