//! A few blows on one story, close together: at a risky moment, and then on what the runtime does about it.

use handsim_scenarios::{Fault, Point, Site};

use super::{Blow, Moment, Stake, Timing};

/// A burst ends when its story has taken this many steps of work since the last blow.
const REACH: u32 = 4;
/// The chance in percent that the next blow falls on the call that was struck when it comes again (or on a new owner's
/// first step), on a claim, on a read, and on a request that is beside the work, such as a cancel that the burst itself has sent.
const AGAIN: u64 = 40;
const CLAIM: u64 = 15;
const READ: u64 = 7;
const ASIDE: u64 = 5;
/// The same on a commit with bad news.
const BAD_NEWS: u64 = 85;
/// A stubborn fault silences as many tries as a caller makes: of the model, and of most else.
const MODEL_TRIES: u32 = 5;
const TRIES: u32 = 3;

#[derive(Clone, Default)]
pub struct Burst {
    /// How many more blows it may land, and within how many steps of work.
    blows: u32,
    reach: u32,
    /// The call that the latest blow fell on.
    struck: Option<Point>,
    /// The Run has been claimed, and its new owner has taken no step yet.
    is_resuming: bool,
    has_followed_up: bool,
    /// The fault that is to silence the next tries of that call, and how many of them.
    stubborn: Option<(Fault, u32)>,
}

impl Burst {
    pub fn of(blows: u32) -> Self {
        Self { blows, reach: REACH, ..Self::default() }
    }

    /// Bad news is probably what the blows have led to, so it is worth one more, even after the last.
    pub fn follow_up(&mut self) {
        if self.has_landed() && !std::mem::replace(&mut self.has_followed_up, true) {
            (self.blows, self.reach) = (self.blows.max(1), self.reach.max(1));
        }
    }

    pub fn has_landed(&self) -> bool {
        self.struck.is_some()
    }

    pub fn is_over(&self) -> bool {
        self.blows == 0 || self.reach == 0
    }

    pub fn is_insisting(&self) -> bool {
        self.stubborn.is_some_and(|(_, times)| times > 0)
    }

    pub fn has_one_blow_left(&self) -> bool {
        self.blows == 1
    }

    /// Passes a point, and gives the chance in percent that the next blow falls on it.
    pub fn pass(&mut self, &Moment { point, stakes, .. }: &Moment) -> u64 {
        let is_again = self.struck.as_ref() == Some(point);
        match point {
            Point::Fixed(Site::StoreRead) => READ.max(stakes.risk()),
            _ if stakes.are_none() => 0,
            _ if stakes.include(Stake::Lapsed) => {
                self.is_resuming = true;
                CLAIM
            }
            _ if !is_again && (stakes.include(Stake::Request) || *point == Site::StoreCancel.into()) => ASIDE,
            _ => {
                self.reach -= 1;
                let follows = std::mem::take(&mut self.is_resuming) || is_again;
                match stakes {
                    _ if stakes.include(Stake::BadNews) => BAD_NEWS,
                    _ if follows && !stakes.include(Stake::Consent) => AGAIN,
                    _ => stakes.risk(),
                }
            }
        }
    }

    pub fn land(&mut self, &Moment { point, stakes, .. }: &Moment, blow: &Blow) {
        if blow.is_empty() {
            return;
        }
        (self.blows, self.reach) = (self.blows - 1, REACH);
        // After a read, the call that is still to be made again is the one before it.
        if !stakes.are_none() {
            let tries = if stakes.include(Stake::Thought) { MODEL_TRIES } else { TRIES };
            let stubborn = blow.iter().find(|(_, timing)| *timing == Timing::Stubborn);
            (self.struck, self.stubborn) = (Some(point.clone()), stubborn.map(|(fault, _)| (*fault, tries - 1)));
        }
    }

    /// The fault that silences this try as it did the last.
    pub fn insist(&mut self, at: &Point) -> Option<Fault> {
        let is_a_retry = self.reach == REACH && self.struck.as_ref() == Some(at);
        let (fault, times) = self.stubborn.as_mut().filter(|(_, times)| is_a_retry && *times > 0)?;
        *times -= 1;
        Some(*fault)
    }
}
