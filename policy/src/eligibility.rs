//! Questions to the eligibility source, and its answers.

use serde::{Deserialize, Serialize};
use strum::Display;

use crate::{CaseId, Operator, Text, Time, UserName};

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

#[derive(Clone, Copy, Debug, Display, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Eligibility {
    Eligible,
    Ineligible,
    Pending,
    Expired,
    Unavailable,
}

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
    pub fn contains(self, time: Time) -> bool {
        self.from <= time && time < self.until
    }
}
