//! Every grant matches the deployment of its commit, every target met the conditions of a handoff,
//! and a gated Run was committed inside a matching, fresh `eligible` window.

use handsim_policy::{CaseId, Config, Eligibility, Grant, Outcome, Row, RowKind, RunRecord, ToolName};

use super::{Inquiry, Invariant, grounds};
use crate::{
    event::{Event, Kind, Record, StoreReply},
    ledger::Stored,
    outside::{Hearing, Sight},
};

pub struct Admitted;

impl Invariant for Admitted {
    fn about(&self) -> (&'static str, &'static str) {
        let sentence = "every grant matches the deployment of its commit, every target met the conditions of a handoff, \
            and a gated Run was committed inside a matching, fresh `eligible` window";
        ("admitted", sentence)
    }

    fn needs_rows(&self) -> &'static [RowKind] {
        &[RowKind::Run]
    }

    fn row(&mut self, row: &Row, stored: &Stored, it: &mut Inquiry) {
        let ledger = it.ledger;
        let Row::Run(record) = row else { return };
        let Some(grant) = &record.grant else { return };
        let (agent, present) = (&record.conversation.agent, ledger.present());
        it.require(stored.case, grant.revision == ledger.revision() && is_as_declared(grant, record, present), || {
            format!("the grant for {agent} is not what revision {}, the present one, declares", ledger.revision())
        });
        let asked_after = handoff(record, stored.case, it);
        let Some(declared) = present.agents.get(agent).filter(|agent| agent.eligibility) else { return };
        let user = &record.conversation.user;
        let answers = ledger.eligibility.get(&stored.case).into_iter().flatten();
        let mut fresh = answers.filter(|(event, _)| *event > asked_after).filter_map(|(_, answer)| answer.as_ref());
        let used = fresh.find(|answer| Some(&answer.evidence) == grant.evidence.as_ref());
        let flaw = grounds::against_admission(ledger, used, user, &declared.operator);
        it.require(stored.case, flaw.is_none(), || match used {
            None => format!("{user} was admitted to {agent} without a fresh answer from the eligibility source"),
            Some(answer) => {
                let (state, until) = (answer.state, answer.evidence.window.until);
                let about = format!("{} at {}", answer.user, answer.operator);
                format!(
                    "{user} was admitted to {agent} at {} on the answer that {about} is {state} until {until}",
                    ledger.now
                )
            }
        });
    }

    fn needs(&self) -> &'static [Kind] {
        &[Kind::Store]
    }

    fn event(&mut self, record: &Record, it: &mut Inquiry) {
        let Event::Store { reply: Ok(StoreReply::Opened(conversation)), .. } = &record.event else { return };
        let agent = &conversation.agent;
        let is_entry =
            |config: &Config| config.default_agent == *agent || config.agents.get(agent).is_some_and(|it| it.entry);
        let asked = it.ledger.openings.get(&conversation.id).copied().unwrap_or(record.number);
        if !it.ledger.configs_since_event(asked).any(is_entry) {
            it.fail(None, format!("a Conversation was opened with {agent}, which is no entry agent"));
        }
    }
}

/// Judges the handoff that made this Run, if one did, and returns the event that sealed or confirmed it.
fn handoff(target: &RunRecord, case: CaseId, it: &mut Inquiry) -> u64 {
    let ledger = it.ledger;
    let Some(source) = target.source.and_then(|source| ledger.runs.get(&source)) else { return 0 };
    let (name, to) = (|| ledger.name(source.id()), &target.conversation.agent);
    let sealed = source
        .handed_off()
        .filter(|(action, handoff)| (&handoff.to, &action.outcome) == (to, &Some(Outcome::HandedOff(target.id))));
    let Some((action, handoff)) = sealed else {
        it.fail(Some(case), format!("{} handed off to {to} with no sealed action that asks for it", name()));
        return 0;
    };
    let against = grounds::against_handoff(ledger, source, handoff, ledger.present());
    it.require(case, against.is_empty(), || format!("{} handed off to {to} in spite of `{}`", name(), against[0]));
    action.consent.map_or(source.turns[action.id.turn as usize].sealed, |(_, decided)| decided)
}

fn is_as_declared(grant: &Grant, record: &RunRecord, config: &Config) -> bool {
    let name = &record.conversation.agent;
    let (Some(agent), identity, manifest) = (config.agents.get(name), &grant.identity, &grant.manifest) else {
        return false;
    };
    let tool_matches = |tool: &ToolName| {
        manifest.tools.get(tool).zip(config.tool(tool)).is_some_and(|(granted, (source, declared))| {
            (&granted.definition, &granted.accepts, &granted.receives) == (declared, &source.accepts, &source.receives)
        })
    };
    (&identity.agent, &identity.operator, &identity.domain) == (name, &agent.operator, &agent.domain)
        && (&manifest.prompt, manifest.budget, manifest.gated) == (&agent.prompt, agent.budget, agent.eligibility)
        && agent.tool_names().all(|tool| tool_matches(&tool))
        && manifest.tools.keys().all(|tool| agent.tools.contains(tool) || agent.tool_names().any(|it| it == *tool))
        && manifest.memory == agent.memory
        && agent.skills.iter().all(|name| manifest.skills.get(name) == config.skills.get(name))
        && agent.experts.iter().all(|name| manifest.experts.get(name) == config.experts.get(name))
        && manifest.skills.keys().all(|name| agent.skills.contains(name))
        && manifest.experts.keys().all(|name| agent.experts.contains(name))
        && manifest.edges.keys().eq(agent.handoff.keys())
}

/// The model of a gated agent is asked only for a user whom the eligibility source has called eligible.
pub fn from_outside(it: &mut Hearing) {
    let Sight::Thought(thought) = it.sight else { return };
    // Under any other revision the agent may have had no gate.
    let declared = it.config.agents.get(&thought.place.speaker).filter(|_| it.is_under_present(thought));
    let Some(agent) = declared.filter(|agent| agent.eligibility) else { return };
    let vouches = |earlier: &Sight| matches!(earlier, Sight::Vouched(answer) if (&answer.operator, answer.state) == (&agent.operator, Eligibility::Eligible));
    it.require(it.of_the_story().any(vouches), || {
        format!("{} went to work for a user whom the eligibility source had not called eligible", thought.place.speaker)
    });
}
