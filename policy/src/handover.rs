//! All that crosses with a handoff beside the request, and the confirmation that binds it.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::{
    ActionId, AgentName, Digest, HandoffReason, ItemId, MessageId, Operator, Publication, Time, config::ContextMode,
    deployment::Verified,
};

/// It names things and copies none, so whatever is deleted at its source is gone here too.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Handover {
    pub mode: ContextMode,
    /// Oldest first.
    pub references: Vec<Reference>,
    pub package: Option<Package>,
    /// Of all the other fields.
    digest: Digest,
    #[serde(skip)]
    intact: Verified,
}

/// An item that crosses a handoff. Its text stays in its own Conversation.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Reference {
    /// A message, an answer to a question or a Publication.
    pub item: ItemId,
    /// A Publication's revision and digest.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub version: Option<(u32, Digest)>,
}

/// Which parts of the case's journal the target is shown.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Package {
    pub reason: HandoffReason,
    /// Whether the model is shown the scope. The target's grant has it either way.
    pub scope: bool,
    /// The source's calls, after the results, writes and gaps of earlier hops.
    pub attempts: Vec<Attempt>,
    /// The handoff action, if its note may cross.
    pub note: Option<ActionId>,
}

/// One tool call in a package.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Attempt {
    pub action: ActionId,
    /// Which of the two may cross. The tool's name, and why the call failed, always do.
    pub arguments: bool,
    pub result: bool,
}

/// What a user is asked to agree to. A decision is good for exactly this.
#[derive(Clone, Debug, PartialEq, Hash, Serialize, Deserialize)]
pub struct Confirmation {
    pub message: MessageId,
    pub to: AgentName,
    pub operator: Operator,
    /// `None` when only the request crosses.
    pub handover: Option<Arc<Handover>>,
    pub revision: u32,
    /// Of the destination's manifest and the edge to it. A deploy that changes neither supersedes nothing.
    pub configuration: Digest,
    /// How often the message had been corrected.
    pub corrections: u32,
    pub expires: Time,
}

/// The receipt for a user's decision.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Consent {
    pub accept: bool,
    pub received: Time,
}

impl Handover {
    /// Of all that is to cross.
    pub fn new(mode: ContextMode, references: Vec<Reference>, package: Option<Package>) -> Self {
        let digest = Digest::of_json(&(mode, &references, &package));
        Self { mode, references, package, digest, intact: Verified::yes() }
    }

    /// Whether it still says what it said when it was made.
    pub fn is_intact(&self) -> bool {
        self.intact.or_check(|| Digest::of_json(&(self.mode, &self.references, &self.package)) == self.digest)
    }
}

impl std::hash::Hash for Handover {
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        self.digest.hash(state);
    }
}

impl Publication {
    /// What a [`Reference`] to it names.
    pub fn version(&self) -> (u32, Digest) {
        (self.revision, self.digest.clone())
    }
}
