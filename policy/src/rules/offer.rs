//! Which of its granted tools a Run may still use. Skills, experts and a handoff's `sources` only ever take away.

use crate::{ActionId, ActionKind, AgentName, GrantedTool, Outcome, Run, Text, ToolName, config::Helper};

pub(super) struct Offer<'a> {
    run: &'a Run,
    expert: Option<&'a Helper>,
    skills: Vec<(&'a Text, &'a Helper)>,
}

impl<'a> Offer<'a> {
    /// As it stands just before this action, for the agent or for the expert who works `within` a delegation.
    pub fn before(run: &'a Run, action: ActionId, within: Option<ActionId>) -> Self {
        let manifest = &run.grant().manifest;
        let earlier = run.slots().take_while(|(id, _)| !manifest.skills.is_empty() && *id < action);
        let skills = earlier.filter_map(|(_, slot)| match (&slot.action.kind, &slot.outcome) {
            (ActionKind::Skill { name }, Some(Outcome::Done)) => manifest.skills.get_key_value(name),
            _ => None,
        });
        let expert = within.and_then(|delegation| manifest.experts.get(task(run, delegation)?.0));
        Self { run, expert, skills: skills.collect() }
    }

    pub fn includes(&self, name: &ToolName, tool: &GrantedTool) -> bool {
        self.run.grant().may_use(&tool.source)
            && self.expert.is_none_or(|expert| expert.tools.iter().flatten().any(|listed| listed == name))
            && self.skills.iter().all(|(_, skill)| skill.tools.as_ref().is_none_or(|tools| tools.contains(name)))
    }

    pub fn latest_skill(&self) -> Option<&'a Text> {
        self.skills.last().map(|(name, _)| *name)
    }
}

/// The expert and the task of a delegation.
pub(super) fn task(run: &Run, delegation: ActionId) -> Option<(&AgentName, &Text)> {
    match &run.slot(delegation)?.action.kind {
        ActionKind::Delegate { expert, task } => Some((expert, task)),
        _ => None,
    }
}
