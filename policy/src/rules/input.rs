//! What a model is shown.

use std::sync::Arc;

use serde::Serialize;

use crate::{
    Action, ActionId, Deployment, Exchange, Grant, Lease, Manifest, Outcome, Provenance, RunId, Snapshot, Text,
};

/// The most earlier exchanges of a Conversation that enter one input.
pub const HISTORY_LIMIT: u32 = 100;

#[derive(Clone, Debug, PartialEq, Hash, Serialize)]
pub struct ModelInput {
    /// With `turn`, for logs and traces.
    pub lease: Lease,
    pub turn: u32,
    /// The prompt, and the tools and handoffs on offer.
    pub manifest: Arc<Manifest>,
    /// Oldest first.
    pub items: Vec<Item>,
    /// Of all the items together. Whatever the model writes from them carries it.
    pub provenance: Provenance,
}

#[derive(Clone, Debug, PartialEq, Hash, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Item {
    /// An earlier message of this Conversation.
    Message(Text),
    /// An earlier answer in this Conversation.
    Publication { run: RunId, text: Text },
    /// The message that this Run works on.
    Request(Text),
    /// One of this Run's own actions, with its result.
    Action { id: ActionId, action: Action, outcome: Outcome },
}

pub(super) fn build(snapshot: &Snapshot, history: &[Exchange]) -> ModelInput {
    let run = snapshot.driven().latest();
    let grant = run.grant();
    let mut items = Vec::new();
    let mut provenance = run.turns.last().map(|turn| turn.provenance.clone()).unwrap_or_default();
    for exchange in history {
        items.push(Item::Message(exchange.message.text.clone()));
        let Some(publication) = &exchange.publication else { continue };
        if may_read(&snapshot.deployment, grant, &publication.provenance) {
            provenance.absorb(&publication.provenance);
            items.push(Item::Publication { run: exchange.run, text: publication.text.clone() });
        }
    }
    items.push(Item::Request(run.record.message.text.clone()));
    for (id, slot) in run.slots() {
        let Some(outcome) = &slot.outcome else { continue };
        if let (Outcome::Returned(_) | Outcome::ToolError(_), Some(call)) = (outcome, slot.action.call())
            && let Some(tool) = grant.manifest.tools.get(&call.tool)
        {
            provenance.sources.insert(tool.source.clone());
            provenance.personal_data |= tool.definition.personal_data;
        }
        items.push(Item::Action { id, action: slot.action.clone(), outcome: outcome.clone() });
    }
    ModelInput { lease: run.lease(), turn: run.turns.len() as u32, manifest: grant.manifest.clone(), items, provenance }
}

fn may_read(present: &Deployment, grant: &Grant, provenance: &Provenance) -> bool {
    !(provenance.personal_data && grant.restrictions.deny_personal_data)
        && provenance.sources.iter().all(|source| present.is_reader(&grant.identity.agent, source))
}
