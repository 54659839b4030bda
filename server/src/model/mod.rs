//! A model behind OpenAI-compatible chat completions. Each turn is one request: the runtime decides about trying again.

mod controls;
mod reply;
mod request;

use std::{
    sync::Arc,
    time::{Duration, SystemTime},
};

pub use controls::{function, parameters};
use handsim_actors::{Model, Reply};
use handsim_policy::{Action, ModelInput};
pub use request::STUB;
use reqwest::header::{HeaderMap, RETRY_AFTER};

use crate::{config::ModelSettings, http, metrics::Metrics};

const REPLY_LIMIT_BYTES: usize = 4 << 20;
const LONGEST_WAIT: Duration = Duration::from_secs(300);

pub(crate) struct ChatClient {
    settings: ModelSettings,
    client: reqwest::Client,
    metrics: Arc<Metrics>,
}

impl ChatClient {
    pub(crate) fn new(settings: ModelSettings, client: reqwest::Client, metrics: Arc<Metrics>) -> Self {
        Self { settings, client, metrics }
    }

    async fn ask(&self, input: &ModelInput) -> Result<Vec<Action>, String> {
        let mut body = self.settings.options.clone();
        body.insert("model".into(), self.settings.name.clone().into());
        body.extend(request::build(input));
        let response = http::post(&self.client, &self.settings.endpoint, &body).send().await.map_err(http::describe)?;
        // The input may hold something that is deleted during the wait, so it is the runtime that prepares the next try.
        if let Some(wait) = retry_after(response.headers()).filter(|_| !response.status().is_success()) {
            tokio::time::sleep(wait.min(LONGEST_WAIT)).await;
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_wait_is_read_in_each_of_its_forms() {
        let wait = |name: &str, value: &str| {
            retry_after(&[(name.parse().unwrap(), value.parse().unwrap())].into_iter().collect())
        };
        assert_eq!(wait("retry-after-ms", "250"), Some(Duration::from_millis(250)));
        assert_eq!(wait("retry-after", "3"), Some(Duration::from_secs(3)));
        assert!(wait("retry-after", "Fri, 01 Jan 2100 00:00:00 GMT") > Some(LONGEST_WAIT));
        assert_eq!(["-1", "NaN", "Thu, 01 Jan 1970 00:00:00 GMT"].map(|value| wait("retry-after", value)), [None; 3]);
    }
}
