//! What a seed decides about faults: which kinds are on, at which moments they strike, and how hard.

mod aim;
mod exposure;
mod forms;

use aim::{BLOWS, Blow};
pub use aim::{Stake, Stakes};
use exposure::{DOUBT_POINTS, Doubt, Exposure};
use forms::Timing;
pub use forms::{bites, is_reached_by_an_actor, lasts, variants};
use handsim_policy::Period;
use handsim_scenarios::{Chaos, Fault, Injection, Point};
use rustc_hash::FxHashMap;
use strum::IntoEnumIterator;

use crate::{dice::Dice, hash::digest};

/// Chances are out of this many.
const SCALE: u64 = 1 << 16;
/// Situations are counted for this many stories together, so that a large scenario is not left alone after its start.
const STORIES_AT_A_TIME: usize = 4;
const FAULTS_PER_STORY: usize = 12;
/// One seed in this many has no fault at all.
const CALM: u64 = 12;
/// The seed picks one of each of these: how many eighths of the kinds are on, the chance in percent of a fault in a new
/// situation where nothing is in doubt, and the chance that a call which was silenced is silenced again.
const EIGHTHS: [u64; 4] = [2, 4, 8, 8];
const WHEN_SURE: [u64; 5] = [15, 45, 60, 60, 75];
const INSISTENCE: [u64; 4] = [0, 0, 30, 100];
/// The chance in a new situation where something is in doubt.
const WHEN_IN_DOUBT: u64 = 40;
/// A read changes nothing, so it has this many times less chance: when nothing is in doubt, and when something is.
const READS: [u64; 2] = [60, 6];
/// One blow in this many comes with a second.
const DOUBLE: u64 = 6;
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
    Aimed {
        when_sure: u64,
        insistence: u64,
    },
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

impl Weather {
    pub fn draw(dice: &mut Dice, chaos: &Chaos, stories: usize, lease: Period, uniform: Option<u64>) -> Self {
        let allowed = || Fault::iter().filter(|fault| chaos.allows(*fault));
        let bits = |kinds: &mut dyn Iterator<Item = Fault>| kinds.fold(0, |bits, fault| bits | 1 << fault as u32);
        let (kinds, style) = match uniform {
            Some(odds) => (bits(&mut allowed()), Style::Uniform(odds)),
            None => {
                // A seed with few kinds goes deeper than one with all, where a crash or a cancel undoes what others began.
                let eighths = if dice.one_in(CALM) { 0 } else { dice.pick(&EIGHTHS) };
                let kinds = bits(&mut allowed().filter(|_| dice.below(8) < eighths));
                (kinds, Style::Aimed { when_sure: dice.pick(&WHEN_SURE), insistence: dice.pick(&INSISTENCE) })
            }
        };
        let (remaining, stories) = (FAULTS_PER_STORY * (stories + 1), vec![Exposure::default(); stories]);
        Self { kinds, style, stories, seen: FxHashMap::default(), remaining, lease }
    }

    /// A call of this story has gone unanswered.
    pub fn unanswered(&mut self, story: usize) {
        self.stories[story].unanswered();
    }

    /// The faults that strike at this moment. Mostly there is none.
    pub fn strike(&mut self, dice: &mut Dice, moment: &Moment) -> Vec<Injection> {
        let faults = match self.style {
            _ if self.remaining == 0 => return Vec::new(),
            Style::Uniform(odds) if dice.one_in(odds) => self.any(dice, moment),
            Style::Uniform(_) => return Vec::new(),
            Style::Aimed { when_sure, insistence } => {
                let again = self.stories[moment.story].resent(moment.point).filter(|_| dice.below(100) < insistence);
                let chance = self.chance(moment, when_sure);
                match again.filter(|fault| self.is_usable(*fault, moment)) {
                    Some(fault) => vec![(fault, Timing::Any)],
                    None if dice.below(SCALE) < chance => self.aim(dice, moment),
                    None => return Vec::new(),
                }
            }
        };
        self.remaining = self.remaining.saturating_sub(faults.len());
        faults.iter().for_each(|(fault, _)| self.stories[moment.story].suffer(*fault, moment.point));
        let plain = |fault| Injection::new(fault, moment.point.clone(), moment.nth);
        faults.into_iter().map(|(fault, timing)| forms::draw(dice, plain(fault), timing, self.lease)).collect()
    }

    /// It is highest in a situation that is new to this run, and falls each time that it comes again.
    fn chance(&mut self, moment: &Moment, when_sure: u64) -> u64 {
        let (doubt, lasts) = self.stories[moment.story].meet(moment.stakes);
        let chance = SCALE * if doubt == Doubt::None { when_sure } else { WHEN_IN_DOUBT } / 100;
        if moment.stakes.are_none() {
            return chance / READS[usize::from(doubt != Doubt::None)];
        }
        let situation = (moment.story / STORIES_AT_A_TIME, doubt, lasts == DOUBT_POINTS, moment.point, moment.stakes);
        let seen = self.seen.entry(digest(0, &situation)).or_default();
        *seen += 1;
        chance / *seen
    }

    #[cold]
    fn aim(&self, dice: &mut Dice, moment: &Moment) -> Vec<(Fault, Timing)> {
        let stakes = moment.stakes.and(Stake::Reading, moment.stakes.are_none());
        let fits = |stake, blow: Blow| stakes.include(stake) && blow.iter().all(|it| self.is_usable(it.0, moment));
        let blows =
            BLOWS.iter().filter(|(stake, _, blow)| fits(*stake, blow)).map(|(_, weight, blow)| (*weight, *blow));
        let mut faults: Vec<(Fault, Timing)> = Vec::new();
        for _ in 0..1 + u8::from(dice.one_in(DOUBLE)) {
            let aimed = dice.weigh(blows.clone()).filter(|_| !dice.one_in(STRAY));
            let blow = aimed.map_or_else(|| self.any(dice, moment), <[_]>::to_vec);
            let crowding = blow.iter().map(|(fault, _)| forms::crowding(*fault, self.stories.len())).max();
            let is_new = blow.iter().all(|(new, _)| faults.iter().all(|(old, _)| old != new));
            if is_new && crowding.is_some_and(|odds| dice.one_in(odds)) {
                faults.extend(blow);
            }
        }
        faults
    }

    /// One fault of any kind that is on, and that has something to act on here.
    #[cold]
    fn any(&self, dice: &mut Dice, moment: &Moment) -> Vec<(Fault, Timing)> {
        let kinds = Fault::iter().filter(|fault| self.is_usable(*fault, moment));
        dice.weigh(kinds.map(|fault| (1, (fault, Timing::Any)))).into_iter().collect()
    }

    fn is_usable(&self, fault: Fault, moment: &Moment) -> bool {
        self.kinds >> fault as u32 & 1 == 1 && bites(fault, moment.point, moment.repeatable)
    }
}
