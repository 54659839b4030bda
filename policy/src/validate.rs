//! What a configuration must satisfy before it becomes a deployment.

use std::{
    collections::{BTreeMap, BTreeSet},
    fmt::Display,
    ops::Deref,
};

use crate::{CODE_LIMIT_BYTES, Config, MEMORY, Period, ToolName, config};

/// The longest name of an agent, source, user or the like.
pub const NAME_LIMIT_BYTES: usize = 128;
const SHORTEST_LEASE: Period = Period::seconds(1);

/// Something wrong in a file, and the keys that lead to it.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{}: {message}", path.join("."))]
pub struct Invalid {
    pub path: Vec<String>,
    pub message: String,
}

/// A place in a file, as keys and array indexes.
#[derive(Clone, Copy, Default)]
pub struct KeyPath<'a>(Option<(&'a KeyPath<'a>, &'a dyn Display)>);

impl KeyPath<'_> {
    /// The top of a file.
    pub const ROOT: KeyPath<'static> = KeyPath(None);

    /// One key or index further in.
    pub fn key<'a>(&'a self, key: &'a dyn Display) -> KeyPath<'a> {
        KeyPath(Some((self, key)))
    }

    /// Says that this is wrong here.
    pub fn invalid(&self, message: impl Into<String>) -> Invalid {
        let steps = std::iter::successors(self.0, |(parent, _)| parent.0);
        let mut path: Vec<String> = steps.map(|(_, key)| key.to_string()).collect();
        path.reverse();
        Invalid { path, message: message.into() }
    }

    /// Says so unless it `holds`.
    pub fn require(&self, holds: bool, message: impl Display) -> Result<(), Invalid> {
        if holds { Ok(()) } else { Err(self.invalid(message.to_string())) }
    }

    /// Says that `name` is none of `known`, and suggests the nearest.
    pub fn unknown<N: Deref<Target = str>>(
        &self,
        kind: &str,
        name: &str,
        known: impl IntoIterator<Item = N>,
    ) -> Invalid {
        self.invalid(format!("unknown {kind} `{name}`{}", suggest(name, known)))
    }

    /// Requires `name` to be a key of `known`.
    pub fn known<K, V>(&self, kind: &str, name: &str, known: &BTreeMap<K, V>) -> Result<(), Invalid>
    where
        K: Ord + std::borrow::Borrow<str>,
    {
        if known.contains_key(name) { Ok(()) } else { Err(self.unknown(kind, name, known.keys().map(K::borrow))) }
    }

    /// Names appear in points such as `model.NAME`, in tool names and in indexes.
    pub fn name(&self, name: &str) -> Result<(), Invalid> {
        let plain = !name.chars().any(|letter| letter.is_control() || letter == '#');
        let rule = format_args!("a name has 1 to {NAME_LIMIT_BYTES} bytes, and no `#` or control character");
        self.require(plain && (1..=NAME_LIMIT_BYTES).contains(&name.len()), rule)
    }
}

/// "; did you mean `x`?", or nothing when no known name is near.
pub fn suggest<N: Deref<Target = str>>(name: &str, known: impl IntoIterator<Item = N>) -> String {
    let name = name.to_lowercase();
    // Jaro misses two letters that are swapped in a short word.
    let score = |known: &str| {
        if name.len() > 2 && strsim::osa_distance(&name, known) == 1 { 0.99 } else { strsim::jaro(&name, known) }
    };
    let scored = known.into_iter().map(|known| (score(&known.to_lowercase()), known));
    let nearest = scored.filter(|(score, _)| *score > 0.75).max_by(|a, b| a.0.total_cmp(&b.0));
    nearest.map(|(_, near)| format!("; did you mean `{}`?", &*near)).unwrap_or_default()
}

pub(crate) fn validate(config: &Config) -> Result<(), Invalid> {
    let root = KeyPath::ROOT;
    root.key(&"default_agent").known("agent", &config.default_agent, &config.agents)?;
    for (name, source) in &config.sources {
        validate_source(config, name, source, root.key(&"sources").key(name))?;
    }
    for (name, agent) in &config.agents {
        validate_agent(config, name, agent, root.key(&"agents").key(name))?;
    }
    let skills = config.skills.iter().map(|(name, skill)| ("skills", name.as_str(), skill));
    for (table, name, helper) in skills.chain(config.experts.iter().map(|(name, it)| ("experts", &**name, it))) {
        let within = root.key(&table);
        let at = within.key(&name);
        at.name(name)?;
        at.require(table == "skills" || !config.agents.contains_key(name), "an agent has this name too")?;
        declared_tools(config, helper.tools.as_deref().unwrap_or_default(), at.key(&"tools"))?;
    }
    for (name, knowledge) in &config.knowledge {
        let table = root.key(&"knowledge");
        let at = table.key(name);
        source_name(name, at)?;
        at.require(!config.sources.contains_key(name), "a source has this name too")?;
        all_known("agent", &knowledge.readers, &config.agents, at.key(&"readers"))?;
        let (documents, mut ids) = (at.key(&"documents"), BTreeSet::new());
        for (index, document) in knowledge.documents.iter().enumerate() {
            documents.key(&index).key(&"id").require(ids.insert(&document.id), "another document has this id")?;
        }
    }
    let limits = root.key(&"limits");
    let lasts = config.limits.confirmation_expires > Period::ZERO;
    limits.key(&"confirmation_expires").require(lasts, "a confirmation lasts longer than zero")?;
    limits.key(&"lease").require(config.limits.lease >= SHORTEST_LEASE, "a lease lasts at least 1s")?;
    limits.key(&"attempts").require(config.limits.attempts > 0, "a Run needs at least one attempt")
}

fn validate_agent(config: &Config, name: &str, agent: &config::Agent, at: KeyPath) -> Result<(), Invalid> {
    at.name(name)?;
    at.key(&"operator").name(&agent.operator)?;
    at.key(&"domain").name(&agent.domain)?;
    at.key(&"budget").key(&"turns").require(agent.budget.turns > 0, "a Run needs at least one turn")?;
    declared_tools(config, &agent.tools, at.key(&"tools"))?;
    all_known("knowledge source", &agent.knowledge, &config.knowledge, at.key(&"knowledge"))?;
    all_known("skill", &agent.skills, &config.skills, at.key(&"skills"))?;
    all_known("expert", &agent.experts, &config.experts, at.key(&"experts"))?;
    for (key, kinds) in [("read", &agent.memory.read), ("write", &agent.memory.write)] {
        kinds.iter().try_for_each(|kind| at.key(&"memory").key(&key).name(kind))?;
    }
    let edges = at.key(&"handoff");
    for (target, edge) in &agent.handoff {
        let at = edges.key(target);
        at.known("agent", target, &config.agents)?;
        let within = edge.max_context.is_none_or(|ceiling| edge.context <= ceiling);
        at.key(&"max_context").require(within, "`max_context` is narrower than `context`")?;
    }
    Ok(())
}

fn validate_source(config: &Config, name: &str, source: &config::Source, at: KeyPath) -> Result<(), Invalid> {
    source_name(name, at)?;
    at.key(&"operator").name(&source.operator)?;
    all_known("agent", &source.readers, &config.agents, at.key(&"readers"))?;
    for (index, accepted) in source.accepts.iter().enumerate() {
        if &**accepted != MEMORY && !config.knowledge.contains_key(accepted) {
            at.key(&"accepts").key(&index).known("source", accepted, &config.sources)?;
        }
    }
    for (method, tool) in &source.tools {
        let tools = at.key(&"tools");
        let at = tools.key(method);
        at.name(method)?;
        validate_tool(source, tool, at)?;
    }
    Ok(())
}

/// Only for suggestions.
const USUAL_KEYWORDS: &str = "type enum const pattern format minimum maximum minLength maxLength minItems maxItems items \
    properties required description";

fn validate_tool(source: &config::Source, tool: &config::Tool, at: KeyPath) -> Result<(), Invalid> {
    at.key(&"timeout").require(tool.timeout > Period::ZERO, "a timeout is longer than zero")?;
    let arguments = at.key(&"arguments");
    for (name, schema) in &tool.arguments {
        let at = arguments.key(name);
        schema.compile().map_err(|error| at.invalid(format!("not a JSON Schema: {error}")))?;
        let rule = format_args!(
            "this argument can carry free text. Make it an enum, a date, a number, a boolean or a code (a `^...$` \
             pattern of ASCII without spaces, at most {CODE_LIMIT_BYTES} long), or set `takes_text = true` on the source"
        );
        at.require(source.takes_text || !schema.is_free_text(), rule)?;
        if let Some(keyword) = schema.unknown_keyword() {
            let near = suggest(keyword, USUAL_KEYWORDS.split(' ').filter(|usual| *usual != keyword));
            return Err(at.invalid(format!("unknown JSON Schema keyword `{keyword}`{near}")));
        }
    }
    all_known("argument", &tool.optional, &tool.arguments, at.key(&"optional"))?;
    let Some(range) = &tool.date_range else { return Ok(()) };
    for (key, name) in [("from", &range.from), ("to", &range.to)] {
        let range = at.key(&"date_range");
        let at = range.key(&key);
        at.known("argument", name, &tool.arguments)?;
        let (schema, usual) = (&tool.arguments[name], "2026-01-31".into());
        let listed =
            schema.source()["enum"].as_array().into_iter().flatten().chain([&schema.source()["const"], &usual]);
        let takes_dates = schema.source()["format"] == "date"
            || listed.into_iter().any(|it| config::DateRange::date(it).is_some() && schema.accepts(it));
        at.require(
            takes_dates,
            "an end of a date range is a date such as \"2026-01-31\": give it `format = \"date\"`",
        )?;
        at.require(!tool.optional.contains(name), "both ends of a date range are required arguments")?;
    }
    Ok(())
}

/// `SOURCE__METHOD` must split in one way only.
fn source_name(name: &str, at: KeyPath) -> Result<(), Invalid> {
    at.name(name)?;
    at.require(name != MEMORY, "`memory` names Memory in `accepts`, so no source can have that name")?;
    let splits = !name.contains(ToolName::SEPARATOR) && !name.ends_with('_');
    at.require(splits, "a source's name has no `__` in it and no `_` at its end")
}

fn declared_tools(config: &Config, tools: &[ToolName], at: KeyPath) -> Result<(), Invalid> {
    match tools.iter().position(|tool| config.tool(tool).is_none()) {
        Some(index) => Err(at.key(&index).unknown("tool", &tools[index], config.tool_names())),
        None => Ok(()),
    }
}

fn all_known<N, K, V>(kind: &str, names: &[N], known: &BTreeMap<K, V>, at: KeyPath) -> Result<(), Invalid>
where
    N: Deref<Target = str>,
    K: Ord + std::borrow::Borrow<str>,
{
    names.iter().enumerate().try_for_each(|(index, name)| at.key(&index).known(kind, name, known))
}
