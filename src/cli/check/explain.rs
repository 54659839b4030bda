//! Who can reach each agent, and what it can call and see.

use std::{collections::BTreeMap, fmt};

use handsim::{
    policy::{
        AgentName, Deployment, GrantedEdge, GrantedTool, Manifest, ToolName,
        config::{ContextMode, Effect, Receives},
    },
    scenarios::Review,
};
use serde_json::{Value, json};

const LABEL_WIDTH: usize = 14;

/// One agent, in phrases.
pub struct Explained<'a> {
    manifest: &'a Manifest,
    reached: Vec<String>,
    calls: Vec<String>,
    sees: Vec<String>,
    hands_to: Vec<String>,
}

/// Dead edges and denied tools are left to the warnings.
pub fn explain<'a>(deployment: &'a Deployment, review: &Review<'a>) -> BTreeMap<&'a AgentName, Explained<'a>> {
    let config = deployment.config();
    let manifests = config.agents.keys().filter_map(|name| Some((name, deployment.manifest(name)?)));
    let mut agents: BTreeMap<_, _> = manifests.map(|(name, it)| (name, Explained::alone(deployment, it))).collect();
    let mut tell = |agent: &AgentName, add: &dyn Fn(&mut Explained)| agents.get_mut(agent).into_iter().for_each(add);
    for source in config.sources.keys().chain(config.knowledge.keys()) {
        let what = match config.knowledge.contains_key(source) {
            true => format!("the documents of {source} that the user may read"),
            false => format!("the results of {source}"),
        };
        config.readers(source).iter().for_each(|reader| tell(reader, &|it| it.sees.push(what.clone())));
    }
    for name in config.agents.keys() {
        for (target, edge) in review.live_edges(name) {
            tell(name, &|it| it.hands_to.push(target.to_string()));
            tell(target, &|it| it.reached.push(format!("from {name}{}", conditions(edge))));
            tell(target, &|it| it.sees.push(format!("from {name}: {}", crossing(edge))));
        }
    }
    agents
}

impl<'a> Explained<'a> {
    fn alone(deployment: &Deployment, manifest: &'a Manifest) -> Self {
        let name = &manifest.agent;
        let allowed = manifest.tools.iter().filter(|(_, tool)| deployment.is_reader(name, &tool.source));
        let experts = manifest.experts.keys().map(|expert| format!("the expert {expert}"));
        let skills = manifest.skills.keys().map(|skill| format!("the skill {skill}"));
        let writes = manifest.memory.write.iter().map(|kind| format!("Memory, to propose a record of the kind {kind}"));
        Self {
            manifest,
            reached: deployment.is_entry(name).then(|| "by any user, directly".into()).into_iter().collect(),
            calls: allowed.map(|(name, tool)| call(name, tool)).chain(experts).chain(skills).chain(writes).collect(),
            sees: manifest.memory.read.iter().map(|kind| format!("Memory of the kind {kind}")).collect(),
            hands_to: Vec::new(),
        }
    }

    pub fn json(&self) -> Value {
        let Self { manifest, reached, calls, sees, hands_to } = self;
        json!({
            "operator": manifest.operator, "domain": manifest.domain, "gated": manifest.gated,
            "reached": reached, "calls": calls, "sees": sees, "hands_to": hands_to,
        })
    }
}

impl fmt::Display for Explained<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Manifest { operator, domain, gated, .. } = self.manifest;
        writeln!(f, "({operator}, {domain}){}", if *gated { ", for eligible users only" } else { "" })?;
        let rows = [
            ("is reached", &self.reached, "by nobody"),
            ("calls", &self.calls, "nothing"),
            ("may see", &self.sees, "only its own Conversation"),
            ("hands off to", &self.hands_to, "nobody"),
        ];
        rows.into_iter().try_for_each(|(label, phrases, none)| {
            let lines = phrases.join(&format!("\n  {:LABEL_WIDTH$}", ""));
            writeln!(f, "  {label:LABEL_WIDTH$}{}", if phrases.is_empty() { none } else { &lines })
        })
    }
}

fn call(name: &ToolName, tool: &GrantedTool) -> String {
    let effect = match tool.definition.effect {
        Effect::Read => "a read",
        Effect::Idempotent => "a write, sent again under one key",
        Effect::Once => "a write, never sent again",
    };
    let marks = phrases([
        (true, effect),
        (tool.definition.personal_data, "personal data"),
        (tool.definition.arguments.values().any(|schema| schema.is_free_text()), "takes free text"),
        (tool.receives.contains(&Receives::User), "is told the user"),
        (tool.receives.contains(&Receives::Scope), "is told the scope"),
    ]);
    format!("{name}: {}", marks.join("; "))
}

fn conditions(edge: &GrantedEdge) -> String {
    match phrases([(edge.needs_target, "the message names this target"), (edge.confirm, "the user confirms")]) {
        none if none.is_empty() => String::new(),
        some => format!(", if {}", some.join(" and ")),
    }
}

fn crossing(edge: &GrantedEdge) -> String {
    let share = |mode| match mode {
        ContextMode::Isolated => "",
        ContextMode::Selective => "selected messages",
        ContextMode::Full => "the whole Conversation",
    };
    let wider = format!("up to {} if the user confirms", share(edge.max_context));
    phrases([
        (true, "the request"),
        (edge.context > ContextMode::Isolated, share(edge.context)),
        (edge.max_context > edge.context, &wider),
        (edge.inherit && edge.max_context > ContextMode::Isolated, "what that agent was handed"),
        (edge.package, "the package"),
    ])
    .join(", ")
}

fn phrases<const N: usize>(all: [(bool, &str); N]) -> Vec<&str> {
    all.into_iter().filter_map(|(holds, phrase)| holds.then_some(phrase)).collect()
}
