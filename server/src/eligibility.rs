//! The eligibility source over HTTP. Any doubt is no answer, which the runtime calls `eligibility-unavailable`.

use std::sync::Arc;

use handsim_actors::{EligibilitySource, Reply};
use handsim_policy::{
    Eligibility, EligibilityAnswer, EligibilityQuery, Evidence, Operator, Text, Time, UserName, Window,
};
use serde::{Deserialize, Serialize};

use crate::{config::Endpoint, http, metrics::Metrics};

const REPLY_LIMIT_BYTES: usize = 64 << 10;

pub struct EligibilityClient {
    pub client: reqwest::Client,
    pub endpoint: Option<Endpoint>,
    pub metrics: Arc<Metrics>,
}

/// What is posted to the eligibility source.
#[derive(Serialize, Deserialize)]
pub struct EligibilityRequest {
    pub user: UserName,
    pub operator: Operator,
}

/// What it answers.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct EligibilityReply {
    user: UserName,
    operator: Operator,
    state: Eligibility,
    revision: Text,
    valid_from: String,
    valid_until: String,
}

impl EligibilitySource for EligibilityClient {
    fn check(&self, query: EligibilityQuery) -> Reply<'_, EligibilityAnswer> {
        Box::pin(async move { self.metrics.called("eligibility", self.ask(query).await) })
    }
}

impl EligibilityClient {
    async fn ask(
        &self,
        EligibilityQuery { user, operator, .. }: EligibilityQuery,
    ) -> Result<EligibilityAnswer, String> {
        let endpoint = self.endpoint.as_ref().ok_or("this process was started without [serve.eligibility]")?;
        let response = http::post(&self.client, endpoint, &EligibilityRequest { user, operator })
            .send()
            .await
            .map_err(http::describe)?;
        let EligibilityReply { user, operator, state, revision, valid_from, valid_until } =
            http::json(response, REPLY_LIMIT_BYTES).await?;
        let time = |text: String| Some(Time(text.parse::<jiff::Timestamp>().ok()?.as_microsecond().max(0) as u64));
        let (from, until) = time(valid_from).zip(time(valid_until)).ok_or("its window is not two RFC 3339 times")?;
        Ok(EligibilityAnswer { user, operator, state, evidence: Evidence { revision, window: Window { from, until } } })
    }
}

impl From<EligibilityAnswer> for EligibilityReply {
    fn from(EligibilityAnswer { user, operator, state, evidence }: EligibilityAnswer) -> Self {
        let (valid_from, valid_until) = (http::timestamp(evidence.window.from), http::timestamp(evidence.window.until));
        Self { user, operator, state, revision: evidence.revision, valid_from, valid_until }
    }
}
