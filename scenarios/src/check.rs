//! Every name in a world or a story must mean something. A typo would otherwise be a check that cannot fail.

use std::collections::{BTreeMap, BTreeSet};

use handsim_policy::{
    ActionKind, AgentName, Config, Deployment, Invalid, KeyPath, Operator, SourceName, Text, ToolName, config::Effect,
};

use crate::{
    Expect, Fault, Injection, Keeper, Point, Replay, Say, Scenario, Scripts, Site, Step, Story, Verb, redeploy,
};

const PROCESS_LIMIT: usize = 64;
const GENERATED_LIMIT: u32 = 10_000;

/// All that the file, or any `deploy` step in it, declares.
#[derive(Default)]
struct Names {
    agents: BTreeMap<AgentName, ()>,
    /// Agents and experts.
    speakers: BTreeMap<AgentName, ()>,
    /// Of Memory, wherever they are named.
    kinds: BTreeMap<Text, ()>,
    operators: BTreeMap<Operator, ()>,
    sources: BTreeMap<SourceName, ()>,
    tools: BTreeMap<ToolName, Effect>,
}

pub(crate) fn scenario(scenario: &Scenario) -> Result<(), Invalid> {
    let root = KeyPath::ROOT;
    let names = declared(scenario)?;
    world(scenario, &names)?;
    always(scenario, &names, root.key(&"always"))?;
    let stories = root.key(&"stories");
    let has_stories = !scenario.stories.is_empty() || (scenario.stories_to_generate() > 0 && scenario.replay.is_none());
    stories.require(has_stories, "there are no [[stories]], and none are generated")?;
    let mut seen = BTreeSet::new();
    for (index, story) in scenario.stories.iter().enumerate() {
        let at = stories.key(&index);
        at.key(&"name").require(seen.insert(&story.name), "another story has this name")?;
        names.story(scenario, story, at)?;
    }
    scenario.replay.iter().try_for_each(|table| replay(scenario, table, &names, root.key(&"replay")))
}

fn replay(scenario: &Scenario, replay: &Replay, names: &Names, at: KeyPath) -> Result<(), Invalid> {
    at.require(replay.seed.is_some() || scenario.stories.len() == 1, "without a `seed`, a failure file has one story")?;
    let steps: BTreeMap<Text, usize> =
        scenario.stories.iter().map(|story| (story.name.clone(), story.steps.len())).collect();
    let faults = at.key(&"faults");
    replay.faults.iter().enumerate().try_for_each(|(index, fault)| {
        let at = faults.key(&index);
        let (story, step) =
            fault.story.as_ref().zip(fault.step).ok_or_else(|| at.invalid("a fault here needs `story` and `step`"))?;
        at.key(&"story").known("story", story, &steps)?;
        at.key(&"step")
            .require((1..=steps[story]).contains(&step), format_args!("this story has steps 1 to {}", steps[story]))?;
        // A deployment may since have lost the agent or tool. That makes the fault stale, not the file wrong.
        if matches!(fault.at, Point::Fixed(_)) { names.injection(fault, at) } else { Ok(()) }
    })
}

fn declared(scenario: &Scenario) -> Result<Names, Invalid> {
    let mut names = Names::default();
    names.add(scenario.deployment.config());
    names.kinds.extend(scenario.users.values().flat_map(|user| &user.memories).map(|it| (it.kind.clone(), ())));
    for (story_index, story) in scenario.stories.iter().enumerate() {
        let mut deployed: Option<Deployment> = None;
        for (step_index, step) in story.steps.iter().enumerate() {
            if let Verb::Say(say) = &step.verb {
                names.kinds.extend(say.model.0.values().flatten().flatten().filter_map(|action| match &action.kind {
                    ActionKind::Remember { kind, .. } => Some((kind.clone(), ())),
                    _ => None,
                }));
            }
            let Verb::Deploy(change) = &step.verb else { continue };
            let next = redeploy(deployed.as_ref().unwrap_or(&scenario.deployment), change).map_err(|mut invalid| {
                let step =
                    ["stories", &story_index.to_string(), "steps", &step_index.to_string(), "deploy"].map(String::from);
                invalid.path.splice(0..0, step);
                invalid
            })?;
            names.add(deployed.insert(next).config());
        }
    }
    Ok(names)
}

fn world(scenario: &Scenario, names: &Names) -> Result<(), Invalid> {
    let root = KeyPath::ROOT;
    let (users, suppliers, chaos) = (root.key(&"users"), root.key(&"suppliers"), root.key(&"chaos"));
    for (name, user) in scenario.users.iter() {
        let at = users.key(name);
        at.name(name)?;
        for (index, memory) in user.memories.iter().enumerate() {
            let list = at.key(&"memories");
            let at = list.key(&index);
            at.key(&"kind").name(&memory.kind)?;
            let agents = &scenario.deployment.config().agents;
            if let Keeper::Business(agent) = &memory.owner
                && !agents.contains_key(agent)
            {
                let owners = agents.keys().map(|name| &**name).chain(["global", "legacy"]);
                return Err(at.key(&"owner").unknown("owner", agent, owners));
            }
        }
        keys_known("operator", &user.eligibility, &names.operators, at.key(&"eligibility"))?;
    }
    keys_known("source", &scenario.suppliers, &names.sources, suppliers)?;
    for (source, supplier) in &scenario.suppliers {
        for (method, replies) in &supplier.returns {
            let supplier = suppliers.key(source);
            let returns = supplier.key(&"returns");
            returns.key(method).known("tool", &ToolName::new(source, method), &names.tools)?;
            let is_knowledge = scenario.deployment.config().knowledge.contains_key(source);
            let only_errors = replies.iter().all(Result::is_err);
            returns.key(method).require(!is_knowledge || only_errors, "a knowledge source returns its `documents`")?;
            returns.key(method).require(!replies.is_empty(), "the list of replies is empty")?;
        }
    }
    let in_range = (1..=PROCESS_LIMIT).contains(&scenario.chaos.processes);
    chaos.key(&"processes").require(in_range, format_args!("there are 1 to {PROCESS_LIMIT} processes"))?;
    let in_range = scenario.stories_to_generate() <= GENERATED_LIMIT;
    chaos.key(&"generated_stories").require(in_range, format_args!("at most {GENERATED_LIMIT} stories are generated"))
}

fn always(scenario: &Scenario, names: &Names, at: KeyPath) -> Result<(), Invalid> {
    let (always, source) = (&scenario.always, &scenario.source);
    let (sees, receives) = (at.key(&"never_sees"), at.key(&"never_receives"));
    keys_known("agent", &always.never_sees, &names.speakers, sees)?;
    keys_known("source", &always.never_receives, &names.sources, receives)?;
    keys_known("tool", &always.max_effects, &names.tools, at.key(&"max_effects"))?;
    let watched = |texts: &[Text], at: KeyPath| {
        texts.iter().enumerate().try_for_each(|(index, text)| {
            // Shrinking may have taken away the story that had it.
            let occurs =
                scenario.replay.is_some() || source.iter().any(|(key, value)| key != "always" && mentions(value, text));
            at.key(&index)
                .require(occurs, "this text occurs nowhere else in the scenario, so watching it proves nothing")
        })
    };
    always.never_sees.iter().try_for_each(|(agent, texts)| watched(texts, sees.key(agent)))?;
    always.never_receives.iter().try_for_each(|(source, texts)| watched(texts, receives.key(source)))?;
    watched(&always.never_published, at.key(&"never_published"))
}

fn mentions(value: &toml::Value, text: &str) -> bool {
    match value {
        toml::Value::String(string) => string.contains(text),
        toml::Value::Array(items) => items.iter().any(|item| mentions(item, text)),
        toml::Value::Table(table) => table.iter().any(|(key, value)| key.contains(text) || mentions(value, text)),
        other => other.to_string().contains(text),
    }
}

impl Names {
    fn add(&mut self, config: &Config) {
        self.agents.extend(config.agents.keys().map(|name| (name.clone(), ())));
        self.operators.extend(config.agents.values().map(|agent| (agent.operator.clone(), ())));
        self.speakers.extend(config.agents.keys().chain(config.experts.keys()).map(|name| (name.clone(), ())));
        let kinds = config.agents.values().flat_map(|agent| agent.memory.read.iter().chain(&agent.memory.write));
        self.kinds.extend(kinds.map(|kind| (kind.clone(), ())));
        self.sources.extend(config.sources.keys().chain(config.knowledge.keys()).map(|name| (name.clone(), ())));
        self.tools.extend(config.tool_names().filter_map(|name| Some((name.clone(), config.tool(&name)?.1.effect))));
    }

    fn story(&self, scenario: &Scenario, story: &Story, at: KeyPath) -> Result<(), Invalid> {
        at.key(&"user").known("user", &story.user, &scenario.users)?;
        self.agent(story.agent.as_ref(), at.key(&"agent"))?;
        let steps = at.key(&"steps");
        steps.require(!story.steps.is_empty(), "a story has at least one step")?;
        let mut messages = BTreeMap::new();
        for (index, step) in story.steps.iter().enumerate() {
            let at = steps.key(&index);
            step.sender.iter().try_for_each(|user| at.key(&"as").known("user", user, &scenario.users))?;
            self.verb(step, &messages, at)?;
            self.expect(&step.expect, at.key(&"expect"))?;
            for (index, injection) in step.inject.iter().enumerate() {
                let list = at.key(&"inject");
                let placed = injection.story.is_some() || injection.step.is_some();
                list.key(&index).require(!placed, "`story` and `step` belong in the faults of a [replay] table")?;
                self.injection(injection, list.key(&index))?;
            }
            if let Verb::Say(Say { id: Some(id), .. }) = &step.verb {
                messages.insert(id.clone(), ());
            }
        }
        Ok(())
    }

    fn verb(&self, step: &Step, messages: &BTreeMap<Text, ()>, at: KeyPath) -> Result<(), Invalid> {
        let key = match &step.verb {
            Verb::Say(_) => "corrects",
            Verb::Reply { .. } | Verb::Confirm { .. } => "to",
            verb => verb.name(),
        };
        step.verb.refers_to().iter().try_for_each(|id| at.key(&key).known("earlier message id", id, messages))?;
        match &step.verb {
            Verb::Say(say) => {
                self.agent(say.agent.as_ref(), at.key(&"in"))?;
                self.agent(say.target.as_ref(), at.key(&"target"))?;
                let model = at.key(&"model");
                say.model.0.keys().try_for_each(|key| {
                    let malformed = || model.key(key).invalid("a script is for `NAME`, or `NAME#2` for its second Run");
                    model.key(key).known("agent", Scripts::split(key).ok_or_else(malformed)?.0, &self.speakers)
                })
            }
            Verb::Keep(kind) | Verb::Forget(kind) => at.key(&key).known("kind of Memory", kind, &self.kinds),
            Verb::Eligibility(states) => keys_known("operator", states, &self.operators, at.key(&"eligibility")),
            Verb::Outage(source) => at.key(&"outage").known("source", source, &self.sources),
            Verb::Restore(source) => at.key(&"restore").known("source", source, &self.sources),
            Verb::Reply { .. } | Verb::Confirm { .. } | Verb::Cancel(_) | Verb::Delete(_) => Ok(()),
            Verb::Wait(_) | Verb::Restart | Verb::Deploy(_) => Ok(()),
        }
    }

    fn expect(&self, expect: &Expect, at: KeyPath) -> Result<(), Invalid> {
        self.agent(expect.agent.as_ref(), at.key(&"agent"))?;
        keys_known("agent", &expect.sees, &self.speakers, at.key(&"sees"))?;
        keys_known("agent", &expect.never_sees, &self.speakers, at.key(&"never_sees"))?;
        keys_known("agent", &expect.turns, &self.speakers, at.key(&"turns"))?;
        keys_known("agent", &expect.tokens, &self.speakers, at.key(&"tokens"))?;
        keys_known("tool", &expect.calls, &self.tools, at.key(&"calls"))?;
        keys_known("tool", &expect.effects, &self.tools, at.key(&"effects"))
    }

    fn injection(&self, injection: &Injection, at: KeyPath) -> Result<(), Invalid> {
        let (fault, point) = (injection.fault, at.key(&"at"));
        at.key(&"nth").require(injection.nth > 0, "`nth` counts from 1")?;
        let delayed = fault.acts_on_request() && injection.after.0 > 0;
        at.key(&"after")
            .require(!delayed, format_args!("`{fault}` acts on its request, so it cannot come `after` it"))?;
        let delays_damage = fault == Fault::DamagedRecord && injection.after.0 > 0;
        at.key(&"after")
            .require(!delays_damage, "`damaged-record` waits for the Run's next owner, so it takes no `after`")?;
        match &injection.at {
            Point::Fixed(Site::Step) => point.require(
                !fault.acts_on_request(),
                format_args!("`{fault}` needs a request to act on: name one with `at`"),
            ),
            Point::Fixed(_) => Ok(()),
            Point::Model(agent) => point.known("agent", agent, &self.speakers),
            Point::Tool(tool) => {
                point.known("tool", tool, &self.tools)?;
                let duplicates_once = fault == Fault::Duplicate && self.tools[tool] == Effect::Once;
                point.require(!duplicates_once, "a `once` tool is never duplicated: nothing could protect it from that")
            }
        }
    }

    fn agent(&self, name: Option<&AgentName>, at: KeyPath) -> Result<(), Invalid> {
        name.map_or(Ok(()), |name| at.known("agent", name, &self.agents))
    }
}

fn keys_known<K, V, W>(kind: &str, table: &BTreeMap<K, V>, known: &BTreeMap<K, W>, at: KeyPath) -> Result<(), Invalid>
where
    K: Ord + std::borrow::Borrow<str> + std::fmt::Display,
{
    table.keys().try_for_each(|name| at.key(name).known(kind, name.borrow(), known))
}
