//! What a model is shown, item by item, and the receipt for it.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::{
    Action, ActionId, AgentName, Arguments, CaseId, GrantedTool, HandoffReason, Lease, Manifest, MemoryId, Outcome,
    Provenance, Reason, RunId, Scope, Text, ToolName,
};

/// All that a model is given for one turn.
#[derive(Clone, Debug, PartialEq, Hash, Serialize)]
pub struct ModelInput {
    /// With `turn`, its place in the journal, for logs and traces.
    pub lease: Lease,
    pub turn: u32,
    /// How many turns this speaker has had: the agent in this Run, or the expert on this task.
    pub spoken: u32,
    /// The expert who is to speak, and the action that gave it its task.
    pub expert: Option<(AgentName, ActionId)>,
    /// The skill that the agent took up last.
    pub skill: Option<Text>,
    pub manifest: Arc<Manifest>,
    /// The tools of the manifest that a skill, the expert or a handoff's `sources` rules out.
    pub withheld: Vec<ToolName>,
    /// Oldest first.
    pub items: Vec<Item>,
    pub receipt: Arc<InputReceipt>,
    /// Of all the items together. Whatever the model writes from them carries it.
    pub provenance: Provenance,
}

/// One piece of an input, which goes in whole or not at all.
#[derive(Clone, Debug, PartialEq, Hash, Serialize)]
pub struct Item {
    pub id: ItemId,
    pub content: Content,
}

/// Where an item comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum ItemId {
    /// The message of this Run. That of the Run in hand is the request.
    Message(RunId),
    /// The user's answer to this question.
    Reply(ActionId),
    Publication(RunId),
    Memory(MemoryId),
    /// The head of the package that this Run passed on.
    Package(RunId),
    /// A call of an earlier hop, in a package.
    Attempt(ActionId),
    /// The note of this handoff.
    Note(ActionId),
    /// What this action asked an expert to do.
    Task(ActionId),
    /// One of the speaker's own actions, with its result.
    Action(ActionId),
    /// In place of one that is too large or no longer readable, so that the speaker does not just do it again.
    Stub(ActionId),
}

/// What an item says.
#[derive(Clone, Debug, PartialEq, Hash, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Content {
    Text(Text),
    Memory {
        kind: Text,
        value: Text,
    },
    /// What was asked is the request, which every input holds.
    Package {
        case: CaseId,
        from: AgentName,
        reason: HandoffReason,
        scope: Option<Arc<Scope>>,
    },
    Attempt {
        tool: ToolName,
        arguments: Option<Arguments>,
        failed: Option<Reason>,
        result: Option<Box<Outcome>>,
    },
    Action(Box<(Action, Outcome)>),
    /// It holds nothing that anybody wrote: a granted tool's name or the kind of action, and why it failed if it did.
    Stub {
        what: Text,
        failed: Option<Reason>,
    },
}

/// What went into one input, and what did not.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct InputReceipt {
    /// Both oldest first.
    pub included: Vec<ItemId>,
    pub left_out: Vec<(ItemId, Omission)>,
    /// Whatever is older than all that is listed did not fit either.
    pub older_left_out: bool,
    /// The estimate for the whole input.
    pub tokens: u64,
}

/// Why an item was left out of an input.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Omission {
    Deleted,
    /// The Run may not read all that it was written from.
    Unreadable,
    /// It is not what the reference named: its revision or digest differs.
    Altered,
    /// Newer items have used up the budget.
    Budget,
    /// It would not fit even alone, so older items need not make room for it.
    TooLarge,
}

impl ModelInput {
    /// The agent or the expert.
    pub fn speaker(&self) -> &AgentName {
        self.expert.as_ref().map_or(&self.manifest.agent, |(name, _)| name)
    }

    /// The expert's prompt; or the agent's, and then its skill's.
    pub fn prompts(&self) -> impl Iterator<Item = &Text> {
        let expert = self.expert.as_ref().and_then(|(name, _)| self.manifest.experts.get(name));
        let skill = self.skill.as_ref().and_then(|name| self.manifest.skills.get(name));
        [expert.map_or(&self.manifest.prompt, |it| &it.prompt)].into_iter().chain(skill.map(|it| &it.prompt))
    }

    /// The tools that are on offer in this turn.
    pub fn tools(&self) -> impl Iterator<Item = (&ToolName, &GrantedTool)> {
        self.manifest.tools.iter().filter(|(name, _)| self.withheld.binary_search(name).is_err())
    }

    /// The manifest whose handoffs, skills, experts and Memory are on offer. An expert has none.
    pub fn controls(&self) -> Option<&Manifest> {
        self.expert.is_none().then_some(&self.manifest)
    }
}

impl ItemId {
    /// The Run whose exchange holds it, if it is something that a reference can name.
    pub fn exchange(self) -> Option<RunId> {
        match self {
            Self::Message(run) | Self::Publication(run) | Self::Reply(ActionId { run, .. }) => Some(run),
            _ => None,
        }
    }
}
