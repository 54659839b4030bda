//! Every reason that a user or a model is given for a no.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use strum::{Display, EnumCount, EnumIter, EnumMessage, IntoStaticStr};

/// Why something was refused, denied or failed.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Serialize,
    Deserialize,
    Display,
    EnumCount,
    EnumIter,
    EnumMessage,
    IntoStaticStr,
    JsonSchema,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Reason {
    /// the agent, tool, edge, skill, expert or kind of Memory is outside what this speaker may use
    NotDeclared,
    /// the eligibility source says that the user does not qualify
    EligibilityIneligible,
    /// the eligibility source has not decided yet
    EligibilityPending,
    /// the user's eligibility has run out
    EligibilityExpired,
    /// the eligibility source gave no usable answer about this user and operator
    EligibilityUnavailable,
    /// the tool returns personal data, which the message denied
    PersonalData,
    /// the arguments do not fit what was asked for: a tool's schema or date range, a kind of Memory, or a handoff's sources
    BadArguments,
    /// the source does not list the agent as a reader at present
    NotAReader,
    /// free text would carry another source's data to a source that does not accept it
    WouldLeak,
    /// the message named another agent as its target
    WrongTarget,
    /// the edge needs the user to name the target
    NoTarget,
    /// the handoff asks for more context than its edge allows
    ContextTooWide,
    /// the turns, hops or calls that were allowed are used up
    Budget,
    /// an earlier action of the same turn handed the case off
    AlreadyHandedOff,
    /// the user declined the handoff
    Declined,
    /// the confirmation was not decided in time
    ConfirmationExpired,
    /// a correction, or a change of the destination's configuration, overtook the confirmation
    Superseded,
    /// the message is temporary, so no Memory is written
    Temporary,
    /// the supplier refused the call
    ToolError,
    /// a supplier, the model or the store stayed down
    Unavailable,
    /// a write may or may not have taken effect
    OutcomeUnknown,
    /// the user cancelled the case
    Cancelled,
    /// the Run was claimed again and again without storing a step
    Poisoned,
    /// what the store holds about the Run does not add up
    Unverifiable,
    /// there is no such thing, or it is another user's
    NotFound,
    /// the client's id was used for another message or Conversation
    IdReused,
    /// the question or confirmation has a different answer already
    AlreadyAnswered,
    /// the case or the Run had ended first
    AlreadyFinished,
    /// the text is longer than `limits.message_bytes`, or than a Memory value may be
    TooLarge,
    /// the commit may still land: send the same request again
    Pending,
    /// the process has no room for more work: send the same request again
    Busy,
}

impl Reason {
    /// All that a search says of a document that may not be read. The search itself succeeds.
    pub const ACCESS_DENIED: &str = "access-denied";

    /// Whether a client should send the same request again.
    pub fn is_transient(self) -> bool {
        matches!(self, Self::Unavailable | Self::Pending | Self::Busy)
    }
}
