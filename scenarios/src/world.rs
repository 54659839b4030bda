//! The world around a deployment: its users, how its suppliers really behave, and the chaos to expect.

use std::{collections::BTreeMap, sync::Arc};

use handsim_policy::{
    AgentName, Eligibility, Operator, Period, Scope, SourceName, Text, ToolName, ToolOutput, ToolReply,
};
use schemars::JsonSchema;
use serde::{Deserialize, Deserializer};

use crate::{
    Fault, Probe,
    shapes::{OneOrMany, ShortOrTable},
};

/// Someone whom stories are about.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct User {
    /// What the user may read.
    pub scope: Arc<Scope>,
    /// An operator that is not listed finds the user ineligible.
    pub eligibility: BTreeMap<Operator, Eligibility>,
    /// What Memory holds when a run begins.
    pub memories: Vec<Remembered>,
}

/// A Memory record.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Remembered {
    /// Such as `language`.
    pub kind: Text,
    /// What is remembered.
    pub value: Text,
    /// `"global"`, `"legacy"`, or an agent.
    pub owner: Keeper,
    /// Whether the user has kept it.
    #[serde(default = "yes")]
    pub confirmed: bool,
    /// From the start of the run.
    pub expires_in: Option<Period>,
}

/// Whose a Memory record is.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(from = "AgentName")]
pub enum Keeper {
    /// Every business's.
    Global,
    /// Nobody's that is known.
    Legacy,
    /// This agent's operator and domain.
    Business(AgentName),
}

fn yes() -> bool {
    true
}

impl From<AgentName> for Keeper {
    fn from(name: AgentName) -> Self {
        match &*name {
            "global" => Self::Global,
            "legacy" => Self::Legacy,
            _ => Self::Business(name),
        }
    }
}

/// How a source really behaves, whatever the deployment claims.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Supplier {
    /// `"forever"`, `"never"` or a duration.
    pub remembers_keys: KeyMemory,
    /// How long a call lasts. Without it, the seed decides.
    pub takes: Option<Period>,
    /// For each method, its replies in order. The last one repeats.
    #[serde(deserialize_with = "replies")]
    #[schemars(with = "BTreeMap<Text, OneOrMany<Reply>>")]
    pub returns: BTreeMap<Text, Vec<ToolReply>>,
}

/// How long a supplier recognises a write's key. `None` is forever.
#[derive(Clone, Copy, Debug, Default, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
pub struct KeyMemory(pub Option<Period>);

/// What seeds may do to a scenario.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Chaos {
    /// How many processes share the store.
    pub processes: usize,
    /// Draw no other faults than these.
    pub only: Option<Vec<Fault>>,
    /// Never draw these faults.
    pub without: Vec<Fault>,
    /// A search fails unless some run reaches each of these.
    pub must_reach: Vec<Probe>,
    /// How many stories each seed makes up. By default 0, or 4 in a file with none.
    pub(crate) generated_stories: Option<u32>,
}

/// The scenario's own invariants, for every run.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Always {
    /// Texts that no input of this agent may hold.
    pub never_sees: BTreeMap<AgentName, Vec<Text>>,
    /// Texts that no call to this source may hold.
    pub never_receives: BTreeMap<SourceName, Vec<Text>>,
    /// Texts that no Publication may hold.
    pub never_published: Vec<Text>,
    /// For each case.
    pub max_effects: BTreeMap<ToolName, u32>,
}

impl Always {
    pub fn is_empty(&self) -> bool {
        let Self { never_sees, never_receives, never_published, max_effects } = self;
        never_sees.is_empty() && never_receives.is_empty() && never_published.is_empty() && max_effects.is_empty()
    }
}

impl Chaos {
    /// Whether seeds and sweeps may use this fault.
    pub fn allows(&self, fault: Fault) -> bool {
        self.only.as_ref().is_none_or(|only| only.contains(&fault)) && !self.without.contains(&fault)
    }
}

impl Default for Chaos {
    fn default() -> Self {
        Self { processes: 2, only: None, without: Vec::new(), must_reach: Vec::new(), generated_stories: None }
    }
}

impl TryFrom<String> for KeyMemory {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        match text.as_str() {
            "forever" => Ok(Self(None)),
            "never" => Ok(Self(Some(Period::ZERO))),
            _ => text.parse().map(Some).map(Self).map_err(|error| format!("not \"forever\" or \"never\", and {error}")),
        }
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(try_from = "ShortOrTable<Text, ReplyTable>")]
#[schemars(with = "ShortOrTable<Text, ReplyTable>")]
struct Reply(ToolReply);

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
struct ReplyTable {
    text: Option<Text>,
    data_date: Option<Text>,
    opens: Option<bool>,
    error: Option<Text>,
}

impl TryFrom<ShortOrTable<Text, ReplyTable>> for Reply {
    type Error = &'static str;

    fn try_from(written: ShortOrTable<Text, ReplyTable>) -> Result<Self, Self::Error> {
        let table = match written {
            ShortOrTable::Short(text) => ReplyTable { text: Some(text), ..ReplyTable::default() },
            ShortOrTable::Table(table) => table,
        };
        match table {
            ReplyTable { text: Some(text), data_date, opens, error: None } => {
                Ok(Self(Ok(ToolOutput { text, data_date, opens: opens.unwrap_or(false), ..ToolOutput::default() })))
            }
            ReplyTable { text: None, data_date: None, opens: None, error: Some(error) } => Ok(Self(Err(error))),
            _ => Err("a reply has either `text`, with `data_date` and `opens` if you like, or `error` alone"),
        }
    }
}

fn replies<'de, D: Deserializer<'de>>(deserializer: D) -> Result<BTreeMap<Text, Vec<ToolReply>>, D::Error> {
    let written = BTreeMap::<Text, OneOrMany<Reply>>::deserialize(deserializer)?;
    Ok(written.into_iter().map(|(method, list)| (method, list.0.into_iter().map(|reply| reply.0).collect())).collect())
}
