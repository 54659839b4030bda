//! What users and agents say to each other.

use std::{collections::BTreeSet, sync::Arc};

use serde::{Deserialize, Serialize};

use crate::{
    ActionId, AgentName, ConversationId, Digest, MessageId, Restrictions, RunId, RunState, SourceName, Text, ToolName,
    UserName,
};

/// It belongs to one user and one agent for life.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Conversation {
    pub id: ConversationId,
    pub user: UserName,
    pub agent: AgentName,
}

/// A message as its client sends it.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize)]
pub struct Submission {
    pub conversation: ConversationId,
    pub client_id: Text,
    pub text: Text,
    /// The only agent that its first Run may hand off to.
    pub target: Option<AgentName>,
    pub restrictions: Restrictions,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Message {
    pub id: MessageId,
    pub text: Text,
    pub origin: Origin,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Origin {
    User {
        client_id: Text,
        target: Option<AgentName>,
        restrictions: Restrictions,
    },
    /// A handoff opened a Conversation with the text of the user's message.
    ApplicationDerived {
        original: MessageId,
    },
}

/// A Run's one answer to the user.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Publication {
    pub text: Text,
    pub revision: u32,
    pub digest: Digest,
    pub citations: Vec<Citation>,
    /// The reads whose supplier stayed down.
    pub gaps: Vec<ToolName>,
    pub provenance: Provenance,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Citation {
    pub action: ActionId,
    pub source: SourceName,
    pub data_date: Option<Text>,
    /// Whether the user can open the passage.
    pub opens: bool,
}

/// What a text may have been written from.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Provenance {
    pub sources: BTreeSet<SourceName>,
    pub personal_data: bool,
}

/// One entry of a Conversation's History.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Exchange {
    pub run: RunId,
    pub message: Arc<Message>,
    pub state: RunState,
    pub publication: Option<Arc<Publication>>,
}

impl Message {
    pub fn target(&self) -> Option<&AgentName> {
        match &self.origin {
            Origin::User { target, .. } => target.as_ref(),
            Origin::ApplicationDerived { .. } => None,
        }
    }
}

impl Provenance {
    pub fn absorb(&mut self, other: &Self) {
        self.sources.extend(other.sources.iter().cloned());
        self.personal_data |= other.personal_data;
    }
}
