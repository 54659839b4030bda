//! A checked configuration, with each agent's manifest worked out.

use std::{
    collections::{BTreeMap, BTreeSet},
    hash::{Hash, Hasher},
    sync::{Arc, OnceLock},
};

use serde::{Deserialize, Serialize};

use crate::{
    AgentName, Config, Digest, Domain, Invalid, Operator, Scope, SourceName, Text, ToolName,
    config::{self, Budget, ContextMode, Helper, MemoryPolicy, Receives},
    tokens,
    validate::validate,
};

/// A [`Config`] that has been checked.
#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "Config")]
pub struct Deployment {
    config: Config,
    digest: Digest,
    /// Each is worked out when it is first asked for. They cost more than all the rest, and most go unused.
    manifests: BTreeMap<AgentName, OnceLock<Arc<Manifest>>>,
    labels: BTreeMap<(SourceName, Text), Scope>,
}

/// The ceiling of what an agent may do. A grant holds a copy, so it needs nothing else of its deployment.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Manifest {
    pub agent: AgentName,
    pub operator: Operator,
    pub domain: Domain,
    pub prompt: Text,
    pub gated: bool,
    pub budget: Budget,
    pub tools: BTreeMap<ToolName, GrantedTool>,
    pub edges: BTreeMap<AgentName, GrantedEdge>,
    pub skills: BTreeMap<Text, Helper>,
    pub experts: BTreeMap<AgentName, Helper>,
    pub memory: MemoryPolicy,
    /// What it costs to offer the edges, skills, experts and kinds of Memory to a model.
    pub control_tokens: u64,
    /// Of all the other fields.
    pub digest: Digest,
    #[serde(skip)]
    intact: Verified,
}

/// Whether a record matches its digest, worked out once. A clone may be changed, so it starts afresh.
#[derive(Debug, Default)]
pub(crate) struct Verified(OnceLock<bool>);

/// A tool, with the terms of its source.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct GrantedTool {
    pub source: SourceName,
    pub accepts: Vec<SourceName>,
    pub receives: BTreeSet<Receives>,
    pub definition: config::Tool,
    /// It searches a knowledge source.
    pub searches: bool,
    /// What it costs to offer it to a model.
    pub tokens: u64,
}

/// An edge, with its defaults worked out.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct GrantedEdge {
    /// The destination's description, for the model.
    pub about: Text,
    pub context: ContextMode,
    pub max_context: ContextMode,
    pub inherit: bool,
    pub package: bool,
    pub confirm: bool,
    pub needs_target: bool,
}

impl Deployment {
    /// As it was written.
    pub fn config(&self) -> &Config {
        &self.config
    }

    /// Of the whole configuration. Two deployments with one digest are the same.
    pub fn digest(&self) -> &Digest {
        &self.digest
    }

    /// What this agent may do.
    pub fn manifest(&self, agent: &str) -> Option<&Arc<Manifest>> {
        let (name, manifest) = self.manifests.get_key_value(agent)?;
        Some(manifest.get_or_init(|| Arc::new(Manifest::new(&self.config, name))))
    }

    /// Whether a user may open a Conversation with this agent.
    pub fn is_entry(&self, agent: &AgentName) -> bool {
        self.config.agents.get(agent).is_some_and(|found| found.entry || *agent == self.config.default_agent)
    }

    /// Whether the source's owner lets this agent see its results.
    pub fn is_reader(&self, agent: &AgentName, source: &SourceName) -> bool {
        self.config.readers(source).contains(agent)
    }

    /// Of a document, by its knowledge source and id.
    pub fn label(&self, document: &(SourceName, Text)) -> Option<&Scope> {
        self.labels.get(document)
    }

    /// The destination's configuration and the edge to it, as a confirmation binds them.
    pub fn terms(&self, from: &AgentName, to: &AgentName) -> Option<Digest> {
        Some(Digest::of_json(&(&self.manifest(to)?.digest, self.manifest(from)?.edges.get(to)?)))
    }
}

impl TryFrom<Config> for Deployment {
    type Error = Invalid;

    fn try_from(config: Config) -> Result<Self, Invalid> {
        validate(&config)?;
        let manifests = config.agents.keys().map(|name| (name.clone(), OnceLock::new()));
        let documents = config.knowledge.iter().flat_map(|(name, it)| it.documents.iter().map(move |it| (name, it)));
        let labels = documents.map(|(source, it)| ((source.clone(), it.id.clone()), it.scope.clone())).collect();
        Ok(Self { manifests: manifests.collect(), labels, digest: Digest::of_json(&config), config })
    }
}

impl Manifest {
    fn new(config: &Config, name: &AgentName) -> Self {
        let agent = &config.agents[name];
        let tools = agent.tool_names().filter_map(|name| {
            let ((source, definition), (source_name, _)) = (config.tool(&name)?, name.parts()?);
            let schemas = definition.arguments.iter().map(|(name, it)| name.len() + it.source().to_string().len());
            let tool = GrantedTool {
                source: source_name.into(),
                accepts: source.accepts.clone(),
                receives: source.receives.clone(),
                definition: definition.clone(),
                searches: config.knowledge.contains_key(source_name),
                tokens: tokens(name.len() + definition.about.len() + schemas.sum::<usize>()),
            };
            Some((name, tool))
        });
        let destinations = agent.handoff.keys().map(|name| name.len() + config.agents[name].about.len());
        let names = agent.skills.iter().chain(&agent.memory.write).map(Text::len);
        let controls = destinations.chain(names).chain(agent.experts.iter().map(|name| name.len()));
        let edges = agent.handoff.iter().map(|(name, edge)| {
            let target = &config.agents[name];
            let other_operator = target.operator != agent.operator;
            let edge = GrantedEdge {
                about: target.about.clone(),
                context: edge.context,
                max_context: edge.max_context.unwrap_or(edge.context),
                inherit: edge.inherit,
                package: edge.package,
                confirm: edge.confirm || other_operator,
                needs_target: edge.needs_target.unwrap_or(other_operator || target.domain != agent.domain),
            };
            (name.clone(), edge)
        });
        let manifest = Self {
            agent: name.clone(),
            operator: agent.operator.clone(),
            domain: agent.domain.clone(),
            prompt: agent.prompt.clone(),
            gated: agent.eligibility,
            budget: agent.budget,
            tools: tools.collect(),
            edges: edges.collect(),
            skills: agent.skills.iter().map(|name| (name.clone(), config.skills[name].clone())).collect(),
            experts: agent.experts.iter().map(|name| (name.clone(), config.experts[name].clone())).collect(),
            memory: agent.memory.clone(),
            control_tokens: tokens(controls.sum()),
            digest: Digest::default(),
            intact: Verified::default(),
        };
        Self { digest: Digest::of_json(&manifest), ..manifest }
    }

    /// Whether it still says what it said when it was made.
    pub fn is_intact(&self) -> bool {
        self.intact.or_check(|| Digest::of_json(&Self { digest: Digest::default(), ..self.clone() }) == self.digest)
    }
}

impl Verified {
    pub fn yes() -> Self {
        Self(true.into())
    }

    pub fn or_check(&self, check: impl FnOnce() -> bool) -> bool {
        *self.0.get_or_init(check)
    }
}

impl Clone for Verified {
    fn clone(&self) -> Self {
        Self::default()
    }
}

impl PartialEq for Verified {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

impl PartialEq for Deployment {
    fn eq(&self, other: &Self) -> bool {
        self.digest == other.digest
    }
}

impl Hash for Deployment {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.digest.hash(state);
    }
}

impl Hash for Manifest {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.digest.hash(state);
    }
}
