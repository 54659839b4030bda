//! The wayward model: mostly what its manifest offers, in any order, and now and then what it does not.

use handsim_policy::{AgentName, Text, ToolName, config::Agent};
use serde_json::{Map, Value, json};

use super::Source;

/// A model that never stops is only written out for budgets up to this many turns.
const RAMBLING_LIMIT: u32 = 64;

/// The scripts of one message's case, and what they will probably lead to.
#[derive(Default)]
pub struct Plot<'a> {
    pub scripts: Map<String, Value>,
    /// The targets, in the order of their hops.
    pub hops: Vec<&'a AgentName>,
    pub asks: bool,
    pub confirms: bool,
    pub remembers: Option<&'a Text>,
    /// How many messages the story has sent before. They are `m1`, `m2` and so on.
    pub said: u64,
}

impl<'a> Source<'a> {
    pub(super) fn script(&mut self, name: &'a AgentName, plot: &mut Plot<'a>) {
        if plot.scripts.insert(name.to_string(), json!([])).is_some() {
            return;
        }
        let agent = &self.config.agents[name];
        let mut turns: Vec<Value> = (0..self.dice.pick(&[0, 0, 1, 1, 2, 3])).map(|_| self.turn(agent, plot)).collect();
        if agent.budget.turns <= RAMBLING_LIMIT && self.dice.one_in(100) {
            turns = vec![self.call(agent.tool_names().collect()); agent.budget.turns as usize];
        }
        if self.dice.one_in(4) {
            turns.extend(turns.last().cloned());
        }
        if !self.dice.one_in(3) {
            let count = if self.dice.one_in(8) { 2 } else { 1 };
            let handoffs: Vec<_> = (0..count).filter_map(|_| self.handoff(agent, plot)).collect();
            turns.extend((!handoffs.is_empty()).then(|| handoffs.into()));
        }
        if self.dice.one_in(2) {
            turns.push(json!({ "answer": self.words(), "cite": ["made-up"] }));
        }
        plot.scripts[&**name] = turns.into();
    }

    fn turn(&mut self, agent: &'a Agent, plot: &mut Plot<'a>) -> Value {
        (0..self.dice.pick(&[1, 1, 1, 2, 3])).map(|_| self.action(agent, plot)).collect()
    }

    fn action(&mut self, agent: &'a Agent, plot: &mut Plot<'a>) -> Value {
        let strays = self.dice.one_in(24);
        let chosen = match self.dice.below(10) {
            0 | 1 => {
                plot.asks = true;
                Some(json!({ "ask": self.dice.pick(&["Which one?", "Since when?"]) }))
            }
            2 if strays => Some(json!({ "skill": "no such skill" })),
            2 => self.any(agent.skills.iter()).map(|skill| json!({ "skill": skill })),
            3 if strays => Some(json!({ "delegate": "no such expert", "task": "Do it." })),
            3 => self.any(agent.experts.iter()).map(|expert| self.delegate(agent, expert, plot)),
            4 | 5 if strays => Some(json!({ "remember": "no such kind", "value": "This." })),
            4 | 5 => self.any(agent.memory.write.iter()).map(|kind| {
                plot.remembers = Some(kind);
                json!({ "remember": kind, "value": self.value_of(kind) })
            }),
            _ => None,
        };
        chosen.unwrap_or_else(|| self.call(agent.tool_names().collect()))
    }

    fn call(&mut self, offered: Vec<ToolName>) -> Value {
        let strays = offered.is_empty() || self.dice.one_in(12);
        let choices = if strays { &self.tools } else { &offered };
        let name =
            choices.get(self.dice.below(choices.len() as u64) as usize).cloned().unwrap_or("no_such__tool".into());
        let config = self.config;
        let mut arguments = config.tool(&name).map(|(_, tool)| self.arguments(&name, tool)).unwrap_or_default();
        if self.dice.one_in(16) {
            arguments.insert("aside".into(), "and all else".into());
        }
        json!({ "call": name, "args": arguments })
    }

    /// The expert tries its own tools and its parent's, and things that are not for experts.
    fn delegate(&mut self, agent: &'a Agent, expert: &'a AgentName, plot: &mut Plot<'a>) -> Value {
        if plot.scripts.insert(expert.to_string(), json!([])).is_none() {
            let own = self.config.experts[expert].tools.clone().unwrap_or_default();
            let turns = (0..self.dice.below(4)).map(|_| match self.dice.below(6) {
                0 => json!({ "handoff": self.agent() }),
                1 => self.turn(agent, plot),
                _ => self.call(own.clone()),
            });
            plot.scripts[&**expert] = turns.collect();
        }
        json!({ "delegate": expert, "task": self.words() })
    }

    fn handoff(&mut self, agent: &'a Agent, plot: &mut Plot<'a>) -> Option<Value> {
        if self.dice.one_in(24) {
            return Some(json!({ "handoff": self.agent() }));
        }
        let (to, edge) = self.any(agent.handoff.iter())?;
        let mut handoff =
            json!({ "handoff": to, "reason": self.dice.pick(&["routed", "no-source", "access-denied", "done"]) });
        let widest = edge.max_context.unwrap_or(edge.context);
        match self.dice.below(12) {
            0 => handoff["context"] = self.dice.pick(&["isolated", "selective", "full"]).into(),
            1..=3 => {
                handoff["context"] = json!(widest);
                plot.confirms |= widest > edge.context;
            }
            _ => {}
        }
        let select = (0..self.dice.below(4).min(plot.said * 2))
            .map(|_| format!("m{}{}", 1 + self.dice.below(plot.said), self.dice.pick(&["", ".answer"])));
        handoff["select"] = select.collect();
        if self.dice.one_in(2) {
            handoff["note"] = self.words().into();
        }
        if self.dice.one_in(8) {
            let config = self.config;
            let names = config.sources.keys().chain(config.knowledge.keys());
            handoff["sources"] = json!(names.filter(|_| self.dice.one_in(2)).collect::<Vec<_>>());
        }
        plot.confirms |= edge.confirm || self.config.agents[to].operator != agent.operator;
        plot.hops.push(to);
        // One hop past any default budget is enough.
        if plot.hops.len() <= 10 {
            self.script(to, plot);
        }
        Some(handoff)
    }
}
