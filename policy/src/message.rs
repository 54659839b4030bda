//! What users and agents say to each other.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::{
    ActionId, AgentName, ConversationId, Digest, ItemId, MessageId, Provenance, Restrictions, RunId, RunState,
    SourceName, Text, ToolName, UserName,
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
    /// The Run of an earlier message of this user's.
    pub corrects: Option<RunId>,
}

/// The request that a Run works on.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Message {
    pub id: MessageId,
    pub text: Text,
    pub origin: Origin,
    /// The tombstone: a digest of the erased text, by which a repeat of the message is still told from a reuse of its id.
    pub deleted: Option<Digest>,
}

/// Where a message came from.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Origin {
    User {
        client_id: Text,
        target: Option<AgentName>,
        restrictions: Restrictions,
        corrects: Option<RunId>,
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
    /// Its text has been erased.
    pub deleted: bool,
}

/// A result that a Publication rests on.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Citation {
    pub action: ActionId,
    pub source: SourceName,
    pub data_date: Option<Text>,
    /// Whether the user can open the passage.
    pub opens: bool,
}

/// One entry of a Conversation's History.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Exchange {
    pub run: RunId,
    pub conversation: ConversationId,
    pub message: Arc<Message>,
    /// The user's answers to the Run's questions.
    pub replies: Vec<(ActionId, Text)>,
    pub state: RunState,
    pub publication: Option<Arc<Publication>>,
}

impl Message {
    /// The agent that its user asked to be handed to.
    pub fn target(&self) -> Option<&AgentName> {
        match &self.origin {
            Origin::User { target, .. } => target.as_ref(),
            Origin::ApplicationDerived { .. } => None,
        }
    }

    /// Whether this is its text, or was until it was erased.
    pub fn has_text(&self, text: &str) -> bool {
        self.deleted.as_ref().map_or(self.text == text, |digest| *digest == self.digest_of(text))
    }

    /// What its tombstone is to hold.
    pub fn digest(&self) -> Digest {
        self.digest_of(&self.text)
    }

    fn digest_of(&self, text: &str) -> Digest {
        Digest::of(&[self.id.0.as_bytes(), text.as_bytes()].concat())
    }
}

impl Exchange {
    /// Oldest first, tombstones too.
    pub fn items(&self) -> impl DoubleEndedIterator<Item = ItemId> {
        let replies = self.replies.iter().map(|(question, _)| ItemId::Reply(*question));
        let publication = self.publication.as_ref().map(|_| ItemId::Publication(self.run));
        [ItemId::Message(self.run)].into_iter().chain(replies).chain(publication)
    }

    /// One of its items, unless that has been deleted.
    pub fn text(&self, item: ItemId) -> Option<(&Text, &Provenance)> {
        match item {
            ItemId::Message(_) => self.message.deleted.is_none().then_some((&self.message.text, Provenance::NONE)),
            ItemId::Reply(id) => self.replies.iter().find(|(it, _)| *it == id).map(|(_, it)| (it, Provenance::NONE)),
            ItemId::Publication(_) => {
                self.publication.as_ref().filter(|it| !it.deleted).map(|it| (&it.text, &it.provenance))
            }
            _ => None,
        }
    }
}
