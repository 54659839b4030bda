//! Rare situations that a search ought to reach. A probe counts them; it judges nothing.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use strum::{Display, EnumCount, EnumIter, EnumMessage, IntoStaticStr};

/// A rare situation that a search counts.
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
pub enum Probe {
    /// a Run whose owner crashed stored a step under a new owner
    ResumedAfterCrash,
    /// a gated Run stored a step under a new owner while its user's eligibility had expired
    ResumedAfterEligibilityExpired,
    /// a Run stored a step under a new owner after a deploy had changed its agent's manifest
    ResumedAfterDeploy,
    /// a commit that had been given up for lost arrived, and so did its retry
    LateCommitMetRetry,
    /// an owner that had been frozen tried to store a step after a takeover, and was refused
    PausedOwnerFenced,
    /// two commits on one case overlapped in the store
    CommitsOverlapped,
    /// two processes tried to claim one Run, and one was refused
    ClaimRaceLost,
    /// a handoff was sent again after its acknowledgment was lost, and got its first receipt
    HandoffReceiptRepeated,
    /// an admission missed its eligibility window and was refused
    WindowMissed,
    /// a deploy overtook an admission, which was refused
    AdmissionOvertaken,
    /// a cancellation got in just before a Publication
    CancelBeatPublish,
    /// a cancellation named a Run that had handed off, and stopped its target
    CancelFollowedHandoff,
    /// a cancellation came after the end of its case
    CancelCameTooLate,
    /// a supplier recognised the key of a repeated write
    WriteDeduplicated,
    /// a write took effect, and its Run had to call the outcome unknown
    EffectLeftUnknown,
    /// a Run used up its attempts
    RunPoisoned,
    /// a confirmation was accepted, and then superseded before its handoff
    SupersededAfterConsent,
    /// a confirmation was accepted, and the user was no longer eligible at its handoff
    IneligibleAfterConsent,
    /// an input left out a deleted item
    DeletedItemDropped,
    /// an input left out an item that its Run may not read
    UnreadableItemDropped,
    /// an input left out an item that did not fit its budget
    InputOverBudget,
    /// a handoff's note was written from something that may not cross, and was dropped
    NoteDropped,
    /// an expert's turn was sealed under a later owner than its task
    ExpertResumed,
}
