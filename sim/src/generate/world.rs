//! Made-up users and suppliers.

use handsim_policy::{Scope, Text, config};
use serde_json::{Map, Value, json};

use super::Source;

impl Source<'_> {
    pub(super) fn user(&mut self) -> Value {
        let config = self.config;
        let gated = config.agents.values().filter(|agent| agent.eligibility);
        let eligibility: Map<_, _> =
            gated.map(|agent| (agent.operator.to_string(), self.eligibility().into())).collect();
        let memories: Vec<_> = (0..self.dice.below(5)).filter_map(|_| self.memory()).collect();
        json!({ "scope": self.scope(), "eligibility": eligibility, "memories": memories })
    }

    pub(super) fn eligibility(&mut self) -> &'static str {
        if self.dice.one_in(3) {
            self.dice.pick(&["ineligible", "pending", "expired", "unavailable"])
        } else {
            "eligible"
        }
    }

    /// One that reads some document, or just fails to.
    fn scope(&mut self) -> Scope {
        let config = self.config;
        let document = self.any(config.knowledge.values()).and_then(|knowledge| self.any(knowledge.documents.iter()));
        let mut scope = document.map(|document| document.scope.clone()).unwrap_or_default();
        match self.dice.below(6) {
            0 => scope.compartments.clear(),
            1 => scope.clearance = scope.clearance.saturating_sub(1),
            2 => scope.region = Some("elsewhere".into()),
            _ => {}
        }
        scope
    }

    fn memory(&mut self) -> Option<Value> {
        let config = self.config;
        let (name, agent) = self.any(config.agents.iter())?;
        let kind = self.any(agent.memory.read.iter())?;
        let other = self.agent().clone();
        let owner = self.dice.pick(&[name, name, &*other, "global", "legacy"]);
        let mut memory =
            json!({ "kind": kind, "value": self.value_of(kind), "owner": owner, "confirmed": !self.dice.one_in(4) });
        if self.dice.one_in(4) {
            memory["expires_in"] = self.dice.pick(&["1s", "5s", "10m"]).into();
        }
        Some(memory)
    }

    pub(super) fn value_of(&mut self, kind: &Text) -> String {
        match kind.as_str() {
            "language" if !self.dice.one_in(6) => self.dice.pick(&["en", "zh-Hans", "de-CH"]).into(),
            "verbosity" if !self.dice.one_in(6) => self.dice.pick(&["brief", "normal", "detailed"]).into(),
            _ => self.words(),
        }
    }

    /// It keeps its promises, and now and then refuses a call.
    pub(super) fn supplier(&mut self, source: &config::Source) -> Option<Value> {
        let mut replies = [json!("Noted."), json!({ "error": "Refused." }), json!({ "text": "Found.", "opens": true })];
        replies.rotate_left(self.dice.below(3) as usize);
        let returns = source.tools.keys().map(|method| (method.to_string(), json!(replies)));
        self.dice.one_in(2).then(|| json!({ "returns": returns.collect::<Map<_, _>>() }))
    }
}
