//! What a seed decides about faults: which kinds are on, at which moments they strike, and how hard.

mod aim;
mod forms;

use aim::BLOWS;
pub use aim::{Stake, Stakes};
use forms::Timing;
pub use forms::{bites, is_reached_by_an_actor, lasts, variants};
use handsim_policy::Period;
use handsim_scenarios::{Chaos, Fault, Injection, Point};
use rustc_hash::FxHashMap;
use strum::{EnumCount, IntoEnumIterator};

use crate::{dice::Dice, hash::digest};

/// Chances are out of this many.
const SCALE: u64 = 1 << 16;
/// Situations are counted for this many stories together, so that a large scenario is not left alone after its start.
const STORIES_AT_A_TIME: usize = 4;
const FAULTS_PER_STORY: usize = 12;
/// One seed in this many has no fault at all.
const CALM: u64 = 12;
/// The chance of a fault in a new situation, in percent. Where nothing is in doubt, the seed picks one of these.
const WHEN_SURE: [u64; 5] = [15, 45, 60, 60, 75];
const WHEN_UNKNOWN: u64 = 45;
const WHEN_RECOVERING: u64 = 35;
/// A recovery lasts for its claim and the next three points that have something at stake.
const RECOVERY_POINTS: u64 = 4;
/// A point with nothing at stake has this many times less chance.
const IDLE: u64 = 60;
/// Of the faults on a call that is being sent again, this many percent are the one that silenced it.
const INSISTENCE: u64 = 40;
/// One fault in this many is not aimed, so that no kind is ruled out at any point.
const STRAY: u64 = 12;

pub struct Weather {
    /// A bit for each kind that is on.
    kinds: u32,
    style: Style,
    stories: Vec<Exposure>,
    /// How often the run has been in each situation, by its digest.
    seen: FxHashMap<u64, u64>,
    /// After this many the world heals.
    remaining: usize,
    lease: Period,
}

#[derive(Clone, Copy)]
enum Style {
    /// One point in this many gets a fault of any kind. It is what the search is measured against.
    Uniform(u64),
    /// The chance at a new situation, by its `Doubt`.
    Aimed([u64; Doubt::COUNT]),
}

/// A point, as the weather sees it.
pub struct Moment<'a> {
    pub story: usize,
    pub point: &'a Point,
    pub nth: u32,
    /// Whether its request may be duplicated.
    pub repeatable: bool,
    pub stakes: Stakes,
}

/// What the runtime cannot be sure of at a moment.
#[derive(Clone, Copy, Default, PartialEq, Hash, EnumCount)]
enum Doubt {
    #[default]
    None,
    /// A call went unanswered, so it may or may not have taken effect.
    Unknown,
    /// A Run is being taken up from its journal.
    Recovery,
}

/// What one story has been through.
#[derive(Clone, Default)]
struct Exposure {
    doubt: Doubt,
    /// For how many more points with something at stake.
    doubt_lasts: u64,
    /// The latest fault that left a call unanswered.
    silenced: Option<(Point, Fault)>,
}

impl Weather {
    pub fn draw(dice: &mut Dice, chaos: &Chaos, stories: usize, lease: Period, uniform: Option<u64>) -> Self {
        let allowed = || Fault::iter().filter(|fault| chaos.allows(*fault));
        let bits = |kinds: &mut dyn Iterator<Item = Fault>| kinds.fold(0, |bits, fault| bits | 1 << fault as u32);
        let (kinds, style) = match uniform {
            Some(odds) => (bits(&mut allowed()), Style::Uniform(odds)),
            None => {
                // Some seeds leave kinds out, since one such as `cancel` gets in the way of the others.
                let eighths = if dice.one_in(CALM) { 0 } else { dice.pick(&[6, 8, 8]) };
                let kinds = bits(&mut allowed().filter(|_| dice.below(8) < eighths));
                let percents = [dice.pick(&WHEN_SURE), WHEN_UNKNOWN, WHEN_RECOVERING];
                (kinds, Style::Aimed(percents.map(|percent| percent * SCALE / 100)))
            }
        };
        let (remaining, stories) = (FAULTS_PER_STORY * (stories + 1), vec![Exposure::default(); stories]);
        Self { kinds, style, stories, seen: FxHashMap::default(), remaining, lease }
    }

    /// A call of this story has gone unanswered.
    pub fn unanswered(&mut self, story: usize) {
        (self.stories[story].doubt, self.stories[story].doubt_lasts) = (Doubt::Unknown, 1);
    }

    /// The faults that strike at this moment. Mostly there is none.
    pub fn strike(&mut self, dice: &mut Dice, moment: &Moment) -> Vec<Injection> {
        let (chance, doubt) = match self.style {
            Style::Uniform(odds) => (SCALE / odds, Doubt::None),
            Style::Aimed(chances) => self.chance(moment, chances),
        };
        if dice.below(SCALE) < chance && self.remaining > 0 { self.choose(dice, moment, doubt) } else { Vec::new() }
    }

    /// It is highest in a situation that is new to this run, and falls each time that it comes again.
    fn chance(&mut self, moment: &Moment, chances: [u64; Doubt::COUNT]) -> (u64, Doubt) {
        let story = &mut self.stories[moment.story];
        // Reads are many and change nothing, so they would soak up the faults.
        if moment.stakes.are_none() {
            return (chances[story.doubt as usize] / IDLE, Doubt::None);
        }
        let doubt = story.meet(moment.stakes);
        let site = if let Point::Fixed(site) = moment.point { Some(site) } else { None };
        let seen =
            self.seen.entry(digest(0, &(moment.story / STORIES_AT_A_TIME, doubt, site, moment.stakes))).or_default();
        *seen += 1;
        (chances[doubt as usize] / *seen, doubt)
    }

    #[cold]
    fn choose(&mut self, dice: &mut Dice, moment: &Moment, doubt: Doubt) -> Vec<Injection> {
        let is_aimed = matches!(self.style, Style::Aimed(_));
        let usable =
            |fault: Fault| self.kinds >> fault as u32 & 1 == 1 && bites(fault, moment.point, moment.repeatable);
        let silenced = self.stories[moment.story].silenced.as_ref().filter(|(point, _)| point == moment.point);
        let blow = match silenced.filter(|_| doubt == Doubt::Unknown && dice.below(100) < INSISTENCE) {
            // The same again, until the caller's patience runs out.
            Some((_, fault)) if usable(*fault) => vec![(*fault, Timing::Any)],
            _ if !is_aimed || moment.stakes.are_none() || dice.one_in(STRAY) => {
                let kinds = Fault::iter().filter(|fault| usable(*fault)).map(|fault| (1, fault));
                dice.weigh(kinds).map(|fault| (fault, Timing::Any)).into_iter().collect()
            }
            _ => {
                let blows = BLOWS.iter().filter(|(stake, _, blow)| {
                    moment.stakes.include(*stake) && blow.iter().all(|(fault, _)| usable(*fault))
                });
                dice.weigh(blows.map(|(_, weight, blow)| (*weight, *blow))).unwrap_or_default().to_vec()
            }
        };
        let crowding = blow.iter().map(|(fault, _)| forms::crowding(*fault, self.stories.len())).max();
        if is_aimed && crowding.is_some_and(|odds| !dice.one_in(odds)) {
            return Vec::new();
        }
        self.remaining = self.remaining.saturating_sub(blow.len());
        if let [(fault @ (Fault::LostRequest | Fault::LostAck | Fault::Late), _), ..] = blow[..] {
            self.stories[moment.story].silenced = Some((moment.point.clone(), fault));
        }
        let plain = |fault| Injection::new(fault, moment.point.clone(), moment.nth);
        blow.into_iter().map(|(fault, timing)| forms::draw(dice, plain(fault), timing, self.lease)).collect()
    }
}

impl Exposure {
    /// What is in doubt at this moment, which then passes.
    fn meet(&mut self, stakes: Stakes) -> Doubt {
        if stakes.include(Stake::Lapsed) && self.doubt != Doubt::Unknown {
            (self.doubt, self.doubt_lasts) = (Doubt::Recovery, RECOVERY_POINTS);
        }
        let doubt = self.doubt;
        self.doubt_lasts = self.doubt_lasts.saturating_sub(1);
        if self.doubt_lasts == 0 {
            self.doubt = Doubt::None;
        }
        doubt
    }
}
