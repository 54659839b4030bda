//! The trusted configuration, exactly as a deployment file has it.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use strum::Display;

use crate::{AgentName, Domain, Operator, Period, SEARCH, Schema, SourceName, Text, ToolName, knowledge::AS_A_SOURCE};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Config {
    pub default_agent: AgentName,
    pub agents: BTreeMap<AgentName, Agent>,
    #[serde(default)]
    pub skills: BTreeMap<Text, Helper>,
    #[serde(default)]
    pub experts: BTreeMap<AgentName, Helper>,
    #[serde(default)]
    pub sources: BTreeMap<SourceName, Source>,
    #[serde(default)]
    pub knowledge: BTreeMap<SourceName, Knowledge>,
    #[serde(default)]
    pub limits: Limits,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Agent {
    pub operator: Operator,
    pub domain: Domain,
    pub prompt: Text,
    #[serde(default)]
    pub about: Text,
    #[serde(default)]
    pub entry: bool,
    #[serde(default)]
    pub tools: Vec<ToolName>,
    #[serde(default)]
    pub knowledge: Vec<SourceName>,
    #[serde(default)]
    pub skills: Vec<Text>,
    #[serde(default)]
    pub experts: Vec<AgentName>,
    #[serde(default)]
    pub eligibility: bool,
    #[serde(default)]
    pub memory: MemoryPolicy,
    #[serde(default)]
    pub budget: Budget,
    #[serde(default)]
    pub handoff: BTreeMap<AgentName, Edge>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct MemoryPolicy {
    pub read: BTreeSet<Text>,
    pub write: BTreeSet<Text>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Budget {
    pub turns: u32,
    pub hops: u32,
    pub input_tokens: u32,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Edge {
    pub context: ContextMode,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_context: Option<ContextMode>,
    pub inherit: bool,
    pub package: bool,
    pub confirm: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub needs_target: Option<bool>,
}

/// How much of the source Conversation follows a handoff, narrowest first.
#[derive(Clone, Copy, Debug, Default, Display, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum ContextMode {
    #[default]
    Isolated,
    Selective,
    Full,
}

/// A skill or an expert.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Helper {
    pub prompt: Text,
    /// Without a list, a skill narrows nothing and an expert has no tools.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tools: Option<Vec<ToolName>>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Source {
    pub operator: Operator,
    #[serde(default)]
    pub readers: Vec<AgentName>,
    #[serde(default)]
    pub takes_text: bool,
    #[serde(default)]
    pub accepts: Vec<SourceName>,
    #[serde(default)]
    pub receives: BTreeSet<Receives>,
    #[serde(default)]
    pub tools: BTreeMap<Text, Tool>,
}

/// What a supplier may learn about the caller.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Receives {
    User,
    Scope,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Tool {
    pub about: Text,
    pub effect: Effect,
    pub timeout: Period,
    pub personal_data: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_per_case: Option<u32>,
    pub arguments: BTreeMap<String, Schema>,
    pub optional: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub date_range: Option<DateRange>,
}

/// What may follow a call that ended with no reply.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Effect {
    /// Call again.
    Read,
    /// Call again with the same key.
    Idempotent,
    /// Never send it again.
    Once,
}

/// Two date arguments, and the most days that the second may lie after the first.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct DateRange {
    pub from: String,
    pub to: String,
    pub max_days: u32,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Knowledge {
    pub readers: Vec<AgentName>,
    pub documents: Vec<Document>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Document {
    pub id: Text,
    pub text: Text,
    #[serde(default)]
    pub scope: crate::Scope,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Limits {
    pub confirmation_expires: Period,
    pub lease: Period,
    pub attempts: u32,
    pub message_bytes: u32,
}

impl Config {
    /// A declared tool or a knowledge source's search, with its source.
    pub fn tool(&self, name: &ToolName) -> Option<(&Source, &Tool)> {
        let (source, method) = name.parts()?;
        let source = self.sources.get(source).or_else(|| self.knowledge.get(source).map(|_| &*AS_A_SOURCE))?;
        Some((source, source.tools.get(method)?))
    }

    pub fn tool_names(&self) -> impl Iterator<Item = ToolName> {
        let methods =
            self.sources.iter().flat_map(|(name, it)| it.tools.keys().map(|method| ToolName::new(name, method)));
        methods.chain(self.knowledge.keys().map(|name| ToolName::new(name, SEARCH)))
    }

    /// Of a source or a knowledge source.
    pub fn readers(&self, source: &str) -> &[AgentName] {
        let of_knowledge = || self.knowledge.get(source).map(|knowledge| &knowledge.readers[..]);
        self.sources.get(source).map(|source| &source.readers[..]).or_else(of_knowledge).unwrap_or_default()
    }
}

impl Agent {
    /// Its tools, and the search of each of its knowledge sources.
    pub fn tool_names(&self) -> impl Iterator<Item = ToolName> {
        self.tools.iter().cloned().chain(self.knowledge.iter().map(|name| ToolName::new(name, SEARCH)))
    }
}

impl DateRange {
    /// Either end of a range is written `2026-01-31`, and in no other way.
    pub(crate) fn date(value: &serde_json::Value) -> Option<jiff::civil::Date> {
        jiff::civil::Date::strptime("%Y-%m-%d", value.as_str()?).ok()
    }
}

impl Default for Budget {
    fn default() -> Self {
        Self { turns: 16, hops: 4, input_tokens: 8000 }
    }
}

impl Default for Tool {
    fn default() -> Self {
        Self {
            about: Text::default(),
            effect: Effect::Once,
            timeout: Period::seconds(30),
            personal_data: false,
            max_per_case: None,
            arguments: BTreeMap::new(),
            optional: Vec::new(),
            date_range: None,
        }
    }
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            confirmation_expires: Period::seconds(15 * 60),
            lease: Period::seconds(30),
            attempts: 5,
            message_bytes: 4 << 20,
        }
    }
}
