//! What is at stake at a point, and the faults that threaten it. No entry is about one bug: each puts a
//! verdict in doubt, or makes false what the runtime has just relied on.

use handsim_scenarios::Fault::{self, *};
use strum::{EnumIter, IntoEnumIterator};

use super::forms::Timing::{self, *};

/// What a point relies on or risks. One point may have several.
#[derive(Clone, Copy, EnumIter)]
pub enum Stake {
    /// A client's request that changes something.
    Request,
    /// A store call that changes something.
    Verdict,
    /// A commit that needs its lease, or one that takes a lease over.
    Held,
    Lapsed,
    /// A commit that needs the case, the deployment or the user's eligibility to be as it was read.
    Version,
    Revision,
    Window,
    /// A commit that leaves its Run unowned, and one that asks for an owner.
    Parks,
    Wakes,
    /// A commit that lets a write go out, one that starts another agent's Run, and one that shows an answer.
    Intent,
    Handoff,
    Publish,
    /// A commit that acts on the user's consent, which was given to a world that may be gone.
    Consent,
    /// An owner's commit that says that something went wrong. It is the end of a path that is seldom taken.
    BadNews,
    /// What a user stores that is no new message: an answer, a correction, a cancel, a delete.
    Sequel,
    /// A read, whose answer may be stale by the time that it is used.
    Reading,
    /// The first read for a model's input since its user deleted, kept or forgot something. Any older copy is now false.
    Changed,
    Renewal,
    Eligibility,
    Thought,
    Call,
    /// A call that has an effect at its supplier.
    Effect,
    /// What a setback has just set going: the call will be sent again, or the Run will have another owner.
    Retry,
    Takeover,
    /// Two kinds of retry: of a change that may have been stored, and of a model's turn.
    Unknown,
    Rethought,
}

#[derive(Clone, Copy, Default, Hash)]
pub struct Stakes(u32);

/// A fault that threatens a stake, with its weight among those of its table that fit a point.
pub type Threat = (Stake, u64, Fault, Timing);

/// These put the runtime on a path that it seldom takes: a call goes unanswered, or a Run loses its owner.
pub const SETBACKS: &[Threat] = &[
    (Stake::Request, 2, LostAck, Any),
    (Stake::Request, 2, Duplicate, Any),
    (Stake::Request, 2, Late, Any),
    (Stake::Verdict, 4, LostRequest, Any),
    (Stake::Verdict, 3, LostAck, Any),
    (Stake::Verdict, 2, Late, Any),
    (Stake::Verdict, 1, Late, Stubborn),
    (Stake::Verdict, 1, Duplicate, Any),
    (Stake::Verdict, 1, CrashBefore, Away),
    (Stake::Verdict, 1, CrashAfter, Away),
    (Stake::Verdict, 2, ActorCrash, Any),
    (Stake::Held, 1, CrashBefore, Away),
    (Stake::Held, 1, CrashAfter, Away),
    (Stake::Held, 3, ActorCrash, Any),
    (Stake::Held, 4, PauseBefore, Long),
    (Stake::Held, 1, PauseAfter, Long),
    (Stake::Held, 1, PauseBefore, Brief),
    (Stake::Held, 3, Partition, Long),
    (Stake::BadNews, 14, ActorCrash, Any),
    (Stake::BadNews, 3, CrashBefore, Away),
    (Stake::BadNews, 3, PauseBefore, Long),
    (Stake::Lapsed, 2, PauseBefore, Any),
    (Stake::Lapsed, 2, PauseAfter, Long),
    (Stake::Version, 3, PauseBefore, Any),
    (Stake::Window, 4, PauseBefore, Long),
    (Stake::Reading, 4, LostRequest, Any),
    (Stake::Reading, 1, PauseAfter, Any),
    (Stake::Changed, 6, LostRequest, Any),
    (Stake::Changed, 1, LostRequest, Stubborn),
    (Stake::Changed, 1, PauseAfter, Any),
    (Stake::Renewal, 5, LostRequest, Any),
    (Stake::Renewal, 1, Late, Any),
    (Stake::Renewal, 1, PauseBefore, Long),
    (Stake::Renewal, 1, Partition, Long),
    (Stake::Eligibility, 1, EligibilityOutage, Any),
    (Stake::Eligibility, 3, LostAck, Any),
    (Stake::Eligibility, 1, LostAck, Stubborn),
    (Stake::Eligibility, 1, PauseAfter, Long),
    (Stake::Thought, 2, LostAck, Any),
    (Stake::Thought, 1, LostAck, Stubborn),
    (Stake::Thought, 2, CrashAfter, Away),
    (Stake::Thought, 2, ActorCrash, Any),
    (Stake::Thought, 1, PauseAfter, Long),
    (Stake::Call, 3, LostAck, Any),
    (Stake::Call, 1, LostAck, Stubborn),
    (Stake::Call, 2, SupplierOutage, Any),
    (Stake::Call, 2, CrashAfter, Away),
    (Stake::Call, 1, ActorCrash, Any),
    (Stake::Effect, 3, LostAck, Stubborn),
    (Stake::Effect, 1, LostRequest, Any),
    (Stake::Effect, 2, Late, Any),
    (Stake::Effect, 1, CrashAfter, Away),
    (Stake::Effect, 1, PauseBefore, Long),
    (Stake::Effect, 2, PauseAfter, Long),
];

/// These change the world meanwhile, so that what the runtime knew before a setback is false after it.
/// Most of them end the work.
pub const TWISTS: &[Threat] = &[
    (Stake::Held, 1, Cancel, Now),
    (Stake::Held, 2, Deploy, Long),
    (Stake::Publish, 6, Cancel, Now),
    (Stake::Takeover, 2, DamagedRecord, Any),
    (Stake::Takeover, 2, Deploy, Long),
    (Stake::Takeover, 2, EligibilityExpiry, Long),
    (Stake::Unknown, 1, Cancel, Doubt),
    (Stake::Handoff, 4, Deploy, Long),
    (Stake::Consent, 16, Deploy, Long),
    (Stake::Lapsed, 3, Deploy, Long),
    (Stake::Lapsed, 2, EligibilityExpiry, Long),
    (Stake::Lapsed, 5, DamagedRecord, Any),
    (Stake::Lapsed, 1, Cancel, Any),
    (Stake::Version, 3, Cancel, Now),
    (Stake::Revision, 3, Deploy, Long),
    (Stake::Window, 5, EligibilityExpiry, Long),
    (Stake::Parks, 4, Deploy, Next),
    (Stake::Parks, 4, EligibilityExpiry, Next),
    (Stake::Renewal, 1, Cancel, Any),
    (Stake::Renewal, 1, Deploy, Long),
    (Stake::Eligibility, 4, EligibilityMismatch, Any),
    (Stake::Eligibility, 2, EligibilityExpiry, Next),
    (Stake::Eligibility, 1, Deploy, Long),
    (Stake::Thought, 3, Deploy, Long),
    (Stake::Thought, 1, Cancel, Any),
    (Stake::Call, 6, Deploy, Long),
    (Stake::Call, 3, Cancel, Now),
];

/// These let the work go on, but not as it would have.
pub const QUIRKS: &[Threat] = &[
    (Stake::Request, 1, RogueUser, Any),
    (Stake::Verdict, 1, Crash, Any),
    (Stake::Verdict, 1, RogueUser, Any),
    (Stake::Takeover, 6, ModelDrift, Any),
    (Stake::Takeover, 1, RogueModel, Any),
    (Stake::Takeover, 2, ClockSkew, Long),
    (Stake::Unknown, 3, RogueUser, Doubt),
    (Stake::Rethought, 6, RogueModel, Next),
    (Stake::Rethought, 2, ModelDrift, Next),
    (Stake::Retry, 2, ActorCrash, Next),
    (Stake::Retry, 1, Partition, Next),
    (Stake::Retry, 1, Stop, Any),
    (Stake::Held, 1, Stop, Any),
    (Stake::Held, 2, ClockSkew, Long),
    (Stake::Window, 8, EligibilityOutage, Now),
    (Stake::Wakes, 10, LostNotification, Any),
    (Stake::Renewal, 1, ClockSkew, Long),
    (Stake::Eligibility, 1, EligibilityMismatch, Next),
    (Stake::Thought, 4, RogueModel, Any),
    (Stake::Thought, 2, ModelDrift, Any),
    (Stake::Thought, 1, Stop, Any),
    (Stake::Call, 1, Stop, Any),
    (Stake::Call, 3, ClockSkew, Long),
    (Stake::Call, 2, StoreOutage, Now),
    (Stake::Call, 1, RogueModel, Any),
];

impl Stake {
    /// The chance in percent of a blow here. What is rare, or cannot be undone, has the most.
    fn risk(self) -> u64 {
        match self {
            Self::Reading | Self::Retry | Self::Takeover | Self::Unknown | Self::Rethought => 1,
            Self::Request | Self::Verdict | Self::Version | Self::Revision => 6,
            Self::Thought => 12,
            Self::Held | Self::Lapsed | Self::Renewal => 20,
            Self::Parks | Self::Wakes | Self::Call => 30,
            Self::Publish => 40,
            Self::Sequel | Self::Handoff | Self::BadNews => 50,
            Self::Window | Self::Eligibility | Self::Intent | Self::Effect | Self::Changed | Self::Consent => 75,
        }
    }
}

impl Stakes {
    /// With what this fault sets going.
    pub fn after(self, fault: Fault, timing: Timing) -> Self {
        let ousts = matches!(fault, CrashBefore | CrashAfter | ActorCrash)
            || (matches!(fault, PauseBefore | PauseAfter | Partition) && timing == Long);
        // A renewal is never sent again.
        let silences = matches!(fault, LostRequest | LostAck | Late) && !self.include(Stake::Renewal);
        (self.and(Stake::Takeover, ousts).and(Stake::Retry, silences))
            .and(Stake::Unknown, silences && self.include(Stake::Verdict))
            .and(Stake::Rethought, silences && self.include(Stake::Thought))
    }

    pub fn and(self, stake: Stake, applies: bool) -> Self {
        Self(self.0 | u32::from(applies) << stake as u16)
    }

    pub fn include(self, stake: Stake) -> bool {
        self.0 >> stake as u16 & 1 == 1
    }

    pub fn risk(self) -> u64 {
        Stake::iter().filter(|stake| self.include(*stake)).map(Stake::risk).max().unwrap_or(Stake::Reading.risk())
    }

    pub fn are_none(self) -> bool {
        self.0 == 0
    }
}

impl From<Stake> for Stakes {
    fn from(stake: Stake) -> Self {
        Self::default().and(stake, true)
    }
}
