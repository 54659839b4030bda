//! Questions to the eligibility source, and its answers.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use strum::Display;

use crate::{CaseId, Operator, Text, Time, UserName};

/// Whether this user may be served by this operator.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize)]
pub struct EligibilityQuery {
    pub user: UserName,
    pub operator: Operator,
    /// Why it is asked, for logs and traces.
    pub case: CaseId,
}

/// An answer as it arrived. It may be about someone else.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize)]
pub struct EligibilityAnswer {
    pub user: UserName,
    pub operator: Operator,
    pub state: Eligibility,
    pub evidence: Evidence,
}

/// What the source says of a user. Only `eligible` admits.
#[derive(Clone, Copy, Debug, Display, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Eligibility {
    Eligible,
    Ineligible,
    Pending,
    Expired,
    Unavailable,
}

/// Which of the source's records an answer rests on, and when it is good.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Evidence {
    pub revision: Text,
    pub window: Window,
}

/// From `from`, up to but not including `until`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Window {
    pub from: Time,
    pub until: Time,
}

impl Window {
    /// Whether this instant is inside it.
    pub fn contains(self, time: Time) -> bool {
        self.from <= time && time < self.until
    }
}
