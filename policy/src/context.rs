//! What lies around a case: History, what a Conversation was handed, and Memory. It is read anew for each input.

use std::sync::Arc;

use serde::Serialize;

use crate::{CaseId, ConversationId, Exchange, Handover, MemoryRecord, RunId, Time, UserName};

/// What one read of the store is to fetch.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize)]
pub struct Lookup {
    /// Why it is read, for logs and traces.
    pub case: Option<CaseId>,
    pub page: Option<Page>,
    /// What this Conversation was handed, with the exchanges that its references name.
    pub handed_to: Option<ConversationId>,
    /// The exchanges of these Runs.
    pub named: Vec<RunId>,
    /// This user's confirmed records.
    pub memories_of: Option<UserName>,
    /// Their candidates too.
    pub candidates: bool,
}

/// The latest exchanges of a Conversation's History, which is ordered by the store's clock and then by Run id.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
pub struct Page {
    pub conversation: ConversationId,
    pub before: Option<RunId>,
    pub limit: u32,
}

/// All that one lookup saw, at one moment. Each list is oldest first.
#[derive(Clone, Debug, Default, PartialEq, Hash, Serialize)]
pub struct Context {
    pub now: Time,
    pub history: Vec<Exchange>,
    pub handed: Option<Arc<Handover>>,
    /// The exchanges that were named, or that a reference names.
    pub named: Vec<Exchange>,
    pub memories: Vec<Arc<MemoryRecord>>,
}
