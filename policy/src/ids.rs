//! Identities. Whatever must exist only once has an id derived from what names it,
//! so that two processes which create it at the same moment collide on one key.

use std::{
    fmt,
    hash::{Hash, Hasher},
};

use serde::{Deserialize, Serialize};
use uuid::Uuid;

use crate::{Identity, UserName};

macro_rules! ids {
    ($($(#[$doc:meta])* $name:ident),* $(,)?) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
        #[serde(transparent)]
        pub struct $name(pub Uuid);

        /// As one number, which is much quicker than as a slice of bytes. Its last bytes are the lowest bits: a counter
        /// there must spread over a table, and a multiplying hash carries a difference only upwards.
        impl Hash for $name {
            fn hash<H: Hasher>(&self, state: &mut H) {
                state.write_u128(self.0.as_u128());
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                self.0.fmt(f)
            }
        }
    )*};
}

ids! {
    /// One user with one agent.
    ConversationId,
    /// The request of one Run.
    MessageId,
    /// One agent's work on one message.
    RunId,
    /// A case has the id of its first Run.
    CaseId,
    /// A question or a confirmation.
    InteractionId,
    /// A Memory record.
    MemoryId,
    /// The same for every try of one commit.
    CommitId,
    /// One life of one process.
    OwnerId,
    /// The opaque key under which a supplier may recognise a repeated write.
    WriteKey,
}

/// An action is known by where it was sealed, never by the id that a model gave it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct ActionId {
    pub run: RunId,
    pub turn: u32,
    pub position: u32,
}

/// One ownership of one Run. Each claim starts a new epoch.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Lease {
    pub run: RunId,
    pub epoch: u32,
}

/// A cryptographic hash, in hexadecimal.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Digest(pub crate::Text);

impl Digest {
    /// The BLAKE3 hash of these bytes.
    pub fn of(bytes: &[u8]) -> Self {
        Self(blake3::hash(bytes).to_hex().as_str().into())
    }

    pub(crate) fn of_json(value: &impl Serialize) -> Self {
        Self::of(&serde_json::to_vec(value).expect("every map has text keys"))
    }
}

impl ConversationId {
    /// `key` is the client's, so that opening can be retried.
    pub fn opened(user: &UserName, key: &str) -> Self {
        Self(derive("opened", &[user.as_bytes(), key.as_bytes()]))
    }

    /// The Conversation that a handoff creates for this Run.
    pub fn of_target(run: RunId) -> Self {
        Self(derive("target", &[run.0.as_bytes()]))
    }
}

impl CaseId {
    /// The case of this message, whichever process stores it.
    pub fn submitted(user: &UserName, conversation: ConversationId, client_id: &str) -> Self {
        Self(derive("case", &[user.as_bytes(), conversation.0.as_bytes(), client_id.as_bytes()]))
    }

    /// The Run that the user's message started.
    pub fn first_run(self) -> RunId {
        RunId(self.0)
    }
}

impl RunId {
    /// The identity of a handoff. The source Run stands for its Conversation and its message too.
    pub fn handed_off(source: RunId, destination: &Identity) -> Self {
        let Identity { user, operator, domain, agent } = destination;
        let parts = [source.0.as_bytes(), user.as_bytes(), operator.as_bytes(), domain.as_bytes(), agent.as_bytes()];
        Self(derive("handoff", &parts))
    }

    /// The message that this Run works on.
    pub fn message(self) -> MessageId {
        MessageId(derive("message", &[self.0.as_bytes()]))
    }
}

impl ActionId {
    /// The key of the write that this action begins.
    pub fn write_key(self) -> WriteKey {
        WriteKey(self.derive("write"))
    }

    /// The question or confirmation that this action asks.
    pub fn interaction(self) -> InteractionId {
        InteractionId(self.derive("interaction"))
    }

    /// The Memory record that this action proposes.
    pub fn memory(self) -> MemoryId {
        MemoryId(self.derive("memory"))
    }

    /// What a model calls this action's result when it cites it.
    pub fn reference(self) -> crate::Text {
        smol_str::format_smolstr!("result-{:x}-{}-{}", self.run.0.as_fields().0, self.turn, self.position)
    }

    fn derive(self, kind: &str) -> Uuid {
        derive(kind, &[self.run.0.as_bytes(), &self.turn.to_be_bytes(), &self.position.to_be_bytes()])
    }
}

/// Stored ids depend on this encoding: it must never change.
fn derive(kind: &str, parts: &[&[u8]]) -> Uuid {
    let mut bytes = Vec::with_capacity(256);
    for part in [kind.as_bytes()].iter().chain(parts) {
        bytes.extend_from_slice(&(part.len() as u32).to_be_bytes());
        bytes.extend_from_slice(part);
    }
    Uuid::new_v8(*blake3::hash(&bytes).as_bytes().first_chunk().expect("a hash has 32 bytes"))
}
