//! The parts of an `expect` that show from outside. They tell a program that plays a story from one that does nothing.

use handsim_scenarios::{Expect, Step, Verb};
use handsim_sim::{invariants::EXPECT, outside::Sight};

use super::{User, client::outcome};

impl User {
    /// From a step on that counts on its own faults, on real lengths of time or on prompts that stay, nothing is expected.
    pub(super) fn can_expect(&self, step: &Step) -> bool {
        let is_timed = self.client.stage.scenario.suppliers.values().any(|supplier| supplier.takes.is_some());
        step.inject.is_empty() && !is_timed && !matches!(step.verb, Verb::Wait(_) | Verb::Deploy(_))
    }

    pub(super) fn check(&self, nth: usize, expect: &Expect) {
        let run = self.focus.filter(|_| !self.rejected).and_then(|case| self.cases[case].runs.last());
        let ending = run.map_or("rejected", outcome);
        let mut book = self.client.stage.book();
        let trace = &book.telling(self.telling()).account.trace;
        let mut misses = Vec::new();
        if let Some(expected) = expect.outcome.filter(|expected| expected.to_string() != ending) {
            misses.push(format!("the outcome is {ending}, not {expected}"));
        }
        let agents = run.and_then(|run| run.agent_id.as_ref()).zip(expect.agent.as_ref());
        if let Some((agent, expected)) = agents.filter(|(agent, expected)| agent != expected) {
            misses.push(format!("the agent is {agent}, not {expected}"));
        }
        for (tool, expected) in &expect.effects {
            let had_one =
                |sight: &Sight| matches!(sight, Sight::Supplied(it) if it.call.tool == *tool && it.took_effect());
            let effects = trace.iter().filter(|it| had_one(&it.sight)).count();
            misses.extend((!expected.holds(effects)).then(|| format!("{tool} had {effects} effects, not {expected}")));
        }
        if !misses.is_empty() {
            book.fail(
                self.telling(),
                EXPECT,
                format!("story {:?}, step {nth}: {}", self.story.name, misses.join("; ")),
            );
        }
    }
}
