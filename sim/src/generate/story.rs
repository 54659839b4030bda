//! What a made-up user does. It mostly does what its last message has probably called for, and else anything.

use handsim_policy::{AgentName, Text};
use serde_json::{Value, json};

use super::{Source, script::Plot};

/// A message over the limit is only written out for limits up to this.
const OVERSIZE_LIMIT_BYTES: u32 = 8 << 20;

struct Draft<'a, 'u> {
    users: &'u [&'u str],
    /// Whom it is probably talking to.
    agent: &'a AgentName,
    said: Vec<String>,
    /// What the latest message has probably left open.
    asks: bool,
    confirms: Option<&'a AgentName>,
    remembers: Option<&'a Text>,
}

impl<'a> Source<'a> {
    pub(super) fn story(&mut self, name: String, users: &[&str]) -> Value {
        let (user, agent) = (self.dice.pick(users), self.dice.pick(&self.entries));
        let mut draft = Draft { users, agent, said: Vec::new(), asks: false, confirms: None, remembers: None };
        let mut story = json!({ "name": name, "user": user, "agent": agent });
        story["steps"] = (0..2 + self.dice.below(7)).map(|_| self.step(&mut draft)).collect();
        story
    }

    fn step(&mut self, draft: &mut Draft<'a, '_>) -> Value {
        let pending = (!self.dice.one_in(3)).then(|| self.follow_up(draft)).flatten();
        let aside = || (!draft.said.is_empty() && self.dice.one_in(2)).then(|| self.aside(draft)).flatten();
        let mut step = pending.or_else(aside).unwrap_or_else(|| self.say(draft));
        if ["say", "reply", "confirm", "cancel", "delete"].iter().any(|verb| step.get(verb).is_some())
            && self.dice.one_in(30)
        {
            step["as"] = self.dice.pick(draft.users).into();
        }
        step
    }

    fn follow_up(&mut self, draft: &mut Draft<'a, '_>) -> Option<Value> {
        if draft.asks {
            draft.asks = self.dice.one_in(3);
            return Some(json!({ "reply": self.words() }));
        }
        let Some(destination) = draft.confirms else {
            return draft.remembers.take().map(|kind| json!({ "keep": kind }));
        };
        Some(match self.dice.below(10) {
            0 => json!({ "wait": self.config.limits.confirmation_expires }),
            1 => json!({ "deploy": { "agents": { &**destination: { "prompt": "Be brief." } } } }),
            2 => json!({ "say": "No, not that.", "corrects": format!("m{}", draft.said.len()) }),
            roll => {
                draft.confirms = draft.confirms.filter(|_| self.dice.one_in(4));
                json!({ "confirm": roll > 4 })
            }
        })
    }

    fn aside(&mut self, draft: &Draft<'a, '_>) -> Option<Value> {
        let config = self.config;
        let said = draft.said.len() as u64;
        let id = format!("m{}", if self.dice.one_in(2) { said } else { 1 + self.dice.below(said) });
        let source =
            self.any(config.sources.keys()).filter(|_| self.dice.one_in(2)).or(self.any(config.knowledge.keys()));
        let source = source.or(config.sources.keys().next());
        let kind = self.any(config.agents[draft.agent].memory.read.iter());
        Some(match self.dice.below(17) {
            0 => json!({ "reply": self.words(), "to": id }),
            1 => json!({ "confirm": self.dice.one_in(2), "to": id }),
            2 | 3 => json!({ "cancel": id }),
            4 | 5 => json!({ "delete": id }),
            6 => json!({ "delete": id + ".answer" }),
            7 => json!({ "keep": kind? }),
            8 => json!({ "forget": kind? }),
            9 => json!({ "wait": self.dice.pick(&["1s", "1m", "1h"]) }),
            10 => json!({ "restart": true }),
            11 => {
                let (_, agent) = self.any(config.agents.iter()).filter(|(_, agent)| agent.eligibility)?;
                json!({ "eligibility": { &*agent.operator: self.eligibility() } })
            }
            12 => json!({ "outage": source? }),
            13 => json!({ "restore": source? }),
            // Only ever narrower than the file.
            14 if self.dice.one_in(2) => json!({ "deploy": { "agents": { &**draft.agent: { "tools": [] } } } }),
            15 => {
                let (name, knowledge) = self.any(config.knowledge.iter()).filter(|(_, it)| it.documents.len() <= 16)?;
                let mut documents = json!(knowledge.documents);
                documents
                    .as_array_mut()?
                    .iter_mut()
                    .step_by(2)
                    .for_each(|it| it["scope"]["clearance"] = u32::MAX.into());
                json!({ "deploy": { "knowledge": { &**name: { "documents": documents } } } })
            }
            14 => {
                let table = if config.sources.contains_key(source?) { "sources" } else { "knowledge" };
                json!({ "deploy": { table: { &**source?: { "readers": [] } } } })
            }
            _ => {
                json!({ "say": if self.dice.one_in(2) { self.words() } else { draft.said.last()?.clone() }, "id": id })
            }
        })
    }

    fn say(&mut self, draft: &mut Draft<'a, '_>) -> Value {
        let mut text = self.words();
        let limit = self.config.limits.message_bytes;
        if limit <= OVERSIZE_LIMIT_BYTES && self.dice.one_in(2000) {
            text = "x".repeat(limit as usize + 1);
        }
        let mut step = json!({ "say": text, "id": format!("m{}", draft.said.len() + 1) });
        if self.dice.one_in(4) {
            draft.agent =
                if self.dice.one_in(8) { self.dice.pick(&self.agents) } else { self.dice.pick(&self.entries) };
            step["in"] = json!(draft.agent);
        }
        let mut plot = Plot { said: draft.said.len() as u64, ..Plot::default() };
        self.script(draft.agent, &mut plot);
        match (plot.hops.first(), self.dice.below(12)) {
            (_, 0) => step["target"] = json!(self.agent()),
            (Some(first), 1..=9) => step["target"] = json!(first),
            _ => {}
        }
        if self.dice.one_in(6) {
            step["personal_data"] = "deny".into();
        }
        if self.dice.one_in(8) {
            step["temporary"] = true.into();
        }
        if !draft.said.is_empty() && self.dice.one_in(12) {
            step["corrects"] = format!("m{}", draft.said.len()).into();
        }
        (draft.asks, draft.remembers) = (plot.asks, plot.remembers);
        draft.confirms = plot.hops.first().copied().filter(|_| plot.confirms);
        draft.agent = plot.hops.last().copied().unwrap_or(draft.agent);
        draft.said.push(text);
        step["model"] = plot.scripts.into();
        step
    }
}
