//! Generated stories: from a deployment alone, users who do all that users can, and a model with no sense of duty.
//! They are written as a file would have them, so a failure among them is saved like any other.

mod arguments;
mod script;
mod story;
mod world;

use handsim_policy::{AgentName, Config, ToolName};
use handsim_scenarios::Scenario;
use serde_json::{Map, json};

use crate::dice::{Dice, Seed};

/// What every part of the generator draws from.
struct Source<'a> {
    config: &'a Config,
    agents: Vec<&'a AgentName>,
    entries: Vec<&'a AgentName>,
    tools: Vec<ToolName>,
    dice: Dice,
}

/// The scenario with the stories that this seed makes up, if it asks for any. They are the stories of its own users
/// if it has any, since what its `[always]` forbids may be right for others.
pub fn with_generated_stories(scenario: &Scenario, seed: u64) -> Option<Scenario> {
    let count = Some(scenario.stories_to_generate() as usize).filter(|count| *count > 0)?;
    let (deployment, seed) = (&scenario.deployment, Seed::new(seed));
    let (config, dice) = (deployment.config(), seed.dice(&"world"));
    let entries = config.agents.keys().filter(|agent| deployment.is_entry(agent)).collect();
    let mut it =
        Source { config, agents: config.agents.keys().collect(), entries, tools: config.tool_names().collect(), dice };
    let strangers = if scenario.users.is_empty() { count.max(2) } else { 0 };
    let users: Map<_, _> = (1..=strangers).map(|number| (format!("user-{number}"), it.user())).collect();
    let undescribed = config.sources.iter().filter(|(name, _)| !scenario.suppliers.contains_key(*name));
    let suppliers: Map<_, _> =
        undescribed.filter_map(|(name, source)| Some((name.to_string(), it.supplier(source)?))).collect();
    let names: Vec<&str> = scenario.users.keys().map(|name| &**name).chain(users.keys().map(String::as_str)).collect();
    let stories = (1..=count).map(|number| {
        it.dice = seed.dice(&("story", number));
        it.story(format!("generated #{number}"), &names)
    });
    let stories: Vec<_> = stories.collect();
    let mut written = json!({});
    (written["stories"], written["users"], written["suppliers"]) = (stories.into(), users.into(), suppliers.into());
    Some(scenario.with_generated(written).expect("the generator writes what a file may hold"))
}

impl Source<'_> {
    fn any<T>(&mut self, mut choices: impl ExactSizeIterator<Item = T>) -> Option<T> {
        let index = self.dice.below(choices.len() as u64);
        choices.nth(index as usize)
    }

    fn agent(&mut self) -> &AgentName {
        self.dice.pick(&self.agents)
    }

    /// Mostly a few words, and now and then enough to matter to an input budget.
    fn words(&mut self) -> String {
        let phrase =
            self.dice.pick(&["Please help.", "And then?", "What of it?", "好的,请继续。", "No\0 matter.", "Fine."]);
        phrase.repeat(if self.dice.one_in(24) { self.dice.pick(&[40, 700, 2500]) } else { 1 })
    }
}
