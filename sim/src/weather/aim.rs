//! What is at stake at a point, and the faults that threaten it. No entry is about one bug: each puts a
//! verdict in doubt, or makes false what the runtime has just relied on.

use handsim_scenarios::Fault::{self, *};

use super::forms::Timing::{self, *};

/// What a point relies on or risks. One point may have several.
#[derive(Clone, Copy)]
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
    /// A read, whose answer may be stale by the time that it is used.
    Reading,
    Renewal,
    Eligibility,
    Thought,
    Call,
    /// A call that has an effect at its supplier.
    Effect,
}

#[derive(Clone, Copy, Default, Hash)]
pub struct Stakes(u16);

/// Faults that strike together.
pub type Blow = &'static [(Fault, Timing)];

/// Each with its weight among those of its point.
pub const BLOWS: &[(Stake, u64, Blow)] = &[
    (Stake::Request, 2, &[(LostAck, Any)]),
    (Stake::Request, 2, &[(Duplicate, Any)]),
    (Stake::Request, 2, &[(Late, Any)]),
    (Stake::Request, 2, &[(RogueUser, Any)]),
    (Stake::Verdict, 4, &[(LostRequest, Any)]),
    (Stake::Verdict, 4, &[(LostAck, Any)]),
    (Stake::Verdict, 3, &[(Late, Any)]),
    (Stake::Verdict, 1, &[(Duplicate, Any)]),
    (Stake::Verdict, 1, &[(CrashBefore, Brief)]),
    (Stake::Verdict, 2, &[(CrashAfter, Brief)]),
    (Stake::Verdict, 2, &[(ActorCrash, Any)]),
    (Stake::Verdict, 1, &[(LostAck, Any), (Partition, Next)]),
    (Stake::Held, 3, &[(PauseBefore, Long)]),
    (Stake::Held, 1, &[(Late, Long), (Crash, Brief)]),
    (Stake::Held, 3, &[(PauseBefore, Brief), (Cancel, Now)]),
    (Stake::Lapsed, 3, &[(PauseBefore, Any)]),
    (Stake::Lapsed, 3, &[(PauseAfter, Long)]),
    (Stake::Lapsed, 2, &[(Deploy, Long)]),
    (Stake::Lapsed, 2, &[(EligibilityExpiry, Long)]),
    (Stake::Lapsed, 1, &[(DamagedRecord, Any)]),
    (Stake::Version, 2, &[(PauseBefore, Any)]),
    (Stake::Version, 1, &[(PauseBefore, Brief), (Cancel, Now)]),
    (Stake::Revision, 3, &[(Deploy, Now)]),
    (Stake::Window, 8, &[(PauseBefore, Long), (EligibilityExpiry, Long)]),
    (Stake::Parks, 3, &[(Deploy, Next)]),
    (Stake::Parks, 3, &[(EligibilityExpiry, Next)]),
    (Stake::Wakes, 6, &[(LostNotification, Any)]),
    (Stake::Reading, 2, &[(LostRequest, Any)]),
    (Stake::Reading, 1, &[(StoreOutage, Now)]),
    (Stake::Reading, 1, &[(PauseAfter, Any)]),
    (Stake::Renewal, 2, &[(LostRequest, Any)]),
    (Stake::Renewal, 1, &[(Late, Any)]),
    (Stake::Renewal, 1, &[(PauseBefore, Long)]),
    (Stake::Renewal, 1, &[(Partition, Long)]),
    (Stake::Renewal, 1, &[(ClockSkew, Long)]),
    (Stake::Eligibility, 2, &[(EligibilityOutage, Any)]),
    (Stake::Eligibility, 3, &[(EligibilityMismatch, Any)]),
    (Stake::Eligibility, 1, &[(LostAck, Any)]),
    (Stake::Eligibility, 2, &[(PauseAfter, Long), (EligibilityExpiry, Next)]),
    (Stake::Eligibility, 1, &[(Deploy, Now)]),
    (Stake::Thought, 3, &[(RogueModel, Any)]),
    (Stake::Thought, 3, &[(ModelDrift, Any)]),
    (Stake::Thought, 1, &[(LostAck, Any)]),
    (Stake::Thought, 1, &[(CrashAfter, Brief)]),
    (Stake::Thought, 1, &[(ActorCrash, Any)]),
    (Stake::Thought, 1, &[(Deploy, Now)]),
    (Stake::Thought, 1, &[(Cancel, Now)]),
    (Stake::Call, 2, &[(LostAck, Any)]),
    (Stake::Call, 1, &[(SupplierOutage, Any)]),
    (Stake::Call, 1, &[(CrashAfter, Brief)]),
    (Stake::Call, 1, &[(ActorCrash, Any)]),
    (Stake::Call, 1, &[(Deploy, Now)]),
    (Stake::Call, 1, &[(Cancel, Now)]),
    (Stake::Call, 1, &[(Stop, Brief)]),
    (Stake::Effect, 3, &[(LostAck, Any)]),
    (Stake::Effect, 1, &[(LostRequest, Any)]),
    (Stake::Effect, 2, &[(Late, Any)]),
    (Stake::Effect, 2, &[(CrashAfter, Brief)]),
    (Stake::Effect, 2, &[(PauseBefore, Long)]),
    (Stake::Effect, 1, &[(PauseAfter, Long)]),
];

impl Stakes {
    pub fn and(self, stake: Stake, applies: bool) -> Self {
        Self(self.0 | u16::from(applies) << stake as u16)
    }

    pub fn include(self, stake: Stake) -> bool {
        self.0 >> stake as u16 & 1 == 1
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
