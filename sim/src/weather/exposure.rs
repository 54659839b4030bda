//! What one story has been through, and so what is in doubt at its next point.

use handsim_scenarios::{Fault, Point, Site};

use super::{Stake, Stakes};

/// Doubt lasts for this many points that have something at stake.
pub const DOUBT_POINTS: u64 = 4;
/// A call is silenced this often at most, which is as often as most callers try.
const STREAK: u32 = 3;

/// What the runtime cannot be sure of at a moment.
#[derive(Clone, Copy, Default, PartialEq, Hash)]
pub enum Doubt {
    #[default]
    None,
    /// A call went unanswered, so it may or may not have taken effect.
    Unknown,
    /// A Run is being taken up from its journal.
    Recovery,
}

#[derive(Clone, Default)]
pub struct Exposure {
    doubt: Doubt,
    /// For how many more points with something at stake.
    doubt_lasts: u64,
    /// The latest call that a fault left unanswered, the fault, and how often in a row.
    silenced: Option<(Point, Fault, u32)>,
}

impl Exposure {
    pub fn unanswered(&mut self) {
        (self.doubt, self.doubt_lasts) = (Doubt::Unknown, DOUBT_POINTS);
    }

    /// What is in doubt at this point, and for how many points it still is, this one included.
    pub fn meet(&mut self, stakes: Stakes) -> (Doubt, u64) {
        if stakes.include(Stake::Lapsed) {
            (self.doubt, self.doubt_lasts) = (Doubt::Recovery, DOUBT_POINTS);
        }
        let met = (if self.doubt_lasts > 0 { self.doubt } else { Doubt::None }, self.doubt_lasts);
        // Renewals go on beside the work, and are no step of it.
        let passes = !stakes.are_none() && !stakes.include(Stake::Renewal);
        self.doubt_lasts = self.doubt_lasts.saturating_sub(passes.into());
        met
    }

    /// The fault that silenced the last try of this call, unless it has done so often enough.
    pub fn resent(&self, at: &Point) -> Option<Fault> {
        let is_a_retry = self.doubt == Doubt::Unknown && self.doubt_lasts == DOUBT_POINTS;
        let (_, fault, _) =
            self.silenced.as_ref().filter(|(point, _, times)| is_a_retry && point == at && *times < STREAK)?;
        Some(*fault)
    }

    pub fn suffer(&mut self, fault: Fault, at: &Point) {
        // A renewal is never sent again.
        if matches!(fault, Fault::LostRequest | Fault::LostAck | Fault::Late) && *at != Site::StoreRenew.into() {
            let before = self.silenced.as_ref().filter(|(point, _, times)| point == at && *times < STREAK);
            self.silenced = Some((at.clone(), fault, 1 + before.map_or(0, |(.., times)| *times)));
        }
    }
}
