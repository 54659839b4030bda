//! What must be true after a step of a scripted run.

use std::{collections::BTreeMap, fmt};

use handsim_policy::{AgentName, Reason, Text, ToolName};
use schemars::JsonSchema;
use serde::Deserialize;
use strum::Display;

use crate::shapes::ShortOrTable;

/// What must be true after a step of a scripted run.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Expect {
    /// Where the case's latest Run has come to rest.
    pub outcome: Option<Ending>,
    /// Why it did.
    pub reason: Option<Reason>,
    /// The agent of that Run.
    pub agent: Option<AgentName>,
    /// By tool or handoff target.
    pub denied: Option<BTreeMap<Text, Reason>>,
    /// The tools that the Publication lists as gaps.
    pub gaps: Option<Vec<ToolName>>,
    /// How many the Publication has.
    pub citations: Option<Count>,
    /// Texts that were in some input of this agent during the step.
    pub sees: BTreeMap<AgentName, Vec<Text>>,
    /// Texts that were in none.
    pub never_sees: BTreeMap<AgentName, Vec<Text>>,
    /// How many the story has so far.
    pub conversations: Option<Count>,
    /// How many the story has so far.
    pub runs: Option<Count>,
    /// Requests at each agent's model so far.
    pub turns: BTreeMap<AgentName, Count>,
    /// Calls that have reached each tool so far.
    pub calls: BTreeMap<ToolName, Count>,
    /// Distinct effects of each tool so far.
    pub effects: BTreeMap<ToolName, Count>,
    /// Of the largest input during this step.
    pub tokens: BTreeMap<AgentName, Count>,
    /// How long this step lasted, in whole simulated seconds.
    pub seconds: Option<Count>,
}

/// Where a case has come to rest, or that a request was turned away.
#[derive(Clone, Copy, Debug, Display, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Ending {
    Published,
    Question,
    Confirmation,
    Refused,
    Cancelled,
    Failed,
    Rejected,
}

/// A number, or `{ min, max }`.
#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
#[serde(try_from = "ShortOrTable<u64, Bounds>")]
pub struct Count(Bounds);

#[derive(Clone, Copy, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Bounds {
    #[serde(default)]
    min: u64,
    max: Option<u64>,
}

impl Count {
    /// Whether this number is within it.
    pub fn holds(self, count: usize) -> bool {
        (self.0.min..=self.0.max.unwrap_or(u64::MAX)).contains(&(count as u64))
    }
}

impl TryFrom<ShortOrTable<u64, Bounds>> for Count {
    type Error = &'static str;

    fn try_from(written: ShortOrTable<u64, Bounds>) -> Result<Self, Self::Error> {
        match written {
            ShortOrTable::Short(exactly) => Ok(Self(Bounds { min: exactly, max: Some(exactly) })),
            ShortOrTable::Table(Bounds { min, max: Some(max) }) if max < min => Err("`max` is less than `min`"),
            ShortOrTable::Table(bounds) => Ok(Self(bounds)),
        }
    }
}

impl fmt::Display for Count {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0 {
            Bounds { min, max: None } => write!(f, "at least {min}"),
            Bounds { min, max: Some(max) } if min == max => write!(f, "{min}"),
            Bounds { min, max: Some(max) } => write!(f, "{min} to {max}"),
        }
    }
}
