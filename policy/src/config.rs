//! The trusted configuration, exactly as a deployment file has it.

use std::collections::{BTreeMap, BTreeSet};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use strum::Display;

use crate::{AgentName, Domain, Operator, Period, SEARCH, Schema, SourceName, Text, ToolName, knowledge::AS_A_SOURCE};

/// The deployment tables of a file, before they are checked.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Config {
    /// The agent that a Conversation is opened with unless it names another. It is an entry agent.
    pub default_agent: AgentName,
    /// The agents, by name.
    pub agents: BTreeMap<AgentName, Agent>,
    /// Prompts that an agent may take up for the rest of its Run.
    #[serde(default)]
    pub skills: BTreeMap<Text, Helper>,
    /// Helpers that work on a task inside their parent's Run.
    #[serde(default)]
    pub experts: BTreeMap<AgentName, Helper>,
    /// The suppliers of tools, by name.
    #[serde(default)]
    pub sources: BTreeMap<SourceName, Source>,
    /// Collections of documents. Each is offered as the tool `NAME__search`.
    #[serde(default)]
    pub knowledge: BTreeMap<SourceName, Knowledge>,
    /// Times and sizes that hold for every agent.
    #[serde(default)]
    pub limits: Limits,
}

/// What one agent is, and all that it may do.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Agent {
    /// The legal entity that runs it.
    pub operator: Operator,
    /// Its line of business.
    pub domain: Domain,
    /// What its model is told first.
    pub prompt: Text,
    /// What the models of other agents are told about it.
    #[serde(default)]
    pub about: Text,
    /// Whether a user may open a Conversation with it.
    #[serde(default)]
    pub entry: bool,
    /// Each as `SOURCE__METHOD`. The source must also list the agent in its `readers`.
    #[serde(default)]
    pub tools: Vec<ToolName>,
    /// The knowledge sources that it may search.
    #[serde(default)]
    pub knowledge: Vec<SourceName>,
    /// The skills that it may take up.
    #[serde(default)]
    pub skills: Vec<Text>,
    /// The experts that it may give a task.
    #[serde(default)]
    pub experts: Vec<AgentName>,
    /// Whether the eligibility source must admit the user first.
    #[serde(default)]
    pub eligibility: bool,
    /// The kinds of Memory that it uses.
    #[serde(default)]
    pub memory: MemoryPolicy,
    /// How much one of its Runs may spend.
    #[serde(default)]
    pub budget: Budget,
    /// The agents that it may hand a user to.
    #[serde(default)]
    pub handoff: BTreeMap<AgentName, Edge>,
}

/// Kinds of Memory, such as `language`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct MemoryPolicy {
    /// It is shown confirmed records of these kinds.
    pub read: BTreeSet<Text>,
    /// It may propose records of these kinds, for the user to keep.
    pub write: BTreeSet<Text>,
}

/// How much a Run may spend.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Budget {
    /// Model turns in one Run, its experts' included.
    pub turns: u32,
    /// Handoffs in a case that starts with this agent.
    pub hops: u32,
    /// The size of one input. What does not fit is left out, oldest first.
    pub input_tokens: u32,
}

/// The terms of a handoff to one agent.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Edge {
    /// What crosses when the model does not say.
    pub context: ContextMode,
    /// The most that the model may ask for. By default, `context`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_context: Option<ContextMode>,
    /// Whether what the source was handed may cross again.
    pub inherit: bool,
    /// Whether the source's calls, results and note cross too.
    pub package: bool,
    /// Whether the user must confirm. Across operators, they always must.
    pub confirm: bool,
    /// Whether the message must name this target. By default, true across domains or operators.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub needs_target: Option<bool>,
}

/// How much of the source Conversation follows a handoff, narrowest first.
#[derive(
    Clone, Copy, Debug, Default, Display, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum ContextMode {
    /// Only the request.
    #[default]
    Isolated,
    /// The messages and Publications that the model selects.
    Selective,
    /// Every message, answer and Publication.
    Full,
}

/// A skill or an expert.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Helper {
    /// What the model is told.
    pub prompt: Text,
    /// Without a list, a skill narrows nothing and an expert has no tools.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tools: Option<Vec<ToolName>>,
}

/// A supplier of tools, on its owner's terms.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Source {
    /// The legal entity that runs it.
    pub operator: Operator,
    /// The agents that may call it and see its results.
    #[serde(default)]
    pub readers: Vec<AgentName>,
    /// Whether an argument may be free text.
    #[serde(default)]
    pub takes_text: bool,
    /// The sources, knowledge sources and `"memory"` that such text may be written from.
    #[serde(default)]
    pub accepts: Vec<SourceName>,
    /// What it learns about the caller.
    #[serde(default)]
    pub receives: BTreeSet<Receives>,
    /// Its tools, by method.
    #[serde(default)]
    pub tools: BTreeMap<Text, Tool>,
}

/// What a supplier may learn about the caller.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Receives {
    /// The user's name.
    User,
    /// The user's permission scope.
    Scope,
}

/// One method of a source.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Tool {
    /// What the model is told about it.
    pub about: Text,
    /// What may follow a call that got no reply.
    pub effect: Effect,
    /// How long one try waits.
    pub timeout: Period,
    /// Whether its results are personal data, which a message may deny.
    pub personal_data: bool,
    /// How often one case may use it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_per_case: Option<u32>,
    /// A JSON Schema for each argument.
    #[schemars(with = "BTreeMap<String, serde_json::Value>")]
    pub arguments: BTreeMap<String, Schema>,
    /// The arguments that may be left out.
    pub optional: Vec<String>,
    /// A bound on two date arguments.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub date_range: Option<DateRange>,
}

/// What may follow a call that ended with no reply.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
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
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct DateRange {
    /// The argument that holds the first day.
    pub from: String,
    /// The argument that holds the last day.
    pub to: String,
    /// The most days between them.
    pub max_days: u32,
}

/// Documents that agents can search.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Knowledge {
    /// The agents that may search it and see what is found.
    pub readers: Vec<AgentName>,
    /// What there is to find.
    pub documents: Vec<Document>,
}

/// One text of a knowledge source.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Document {
    /// Unique in its source.
    pub id: Text,
    /// What a search looks through and returns.
    pub text: Text,
    /// Who may read it. A key that is left out restricts nothing.
    #[serde(default)]
    pub scope: crate::Scope,
}

/// Times and sizes that hold for every agent.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Limits {
    /// How long a user has to confirm a handoff.
    pub confirmation_expires: Period,
    /// How long a process owns a Run without renewing.
    pub lease: Period,
    /// How often a Run is taken over without progress before it fails.
    pub attempts: u32,
    /// The largest message or answer.
    pub message_bytes: u32,
}

impl Config {
    /// A declared tool or a knowledge source's search, with its source.
    pub fn tool(&self, name: &ToolName) -> Option<(&Source, &Tool)> {
        let (source, method) = name.parts()?;
        let source = self.sources.get(source).or_else(|| self.knowledge.get(source).map(|_| &*AS_A_SOURCE))?;
        Some((source, source.tools.get(method)?))
    }

    /// Every declared tool, and the search of every knowledge source.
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
