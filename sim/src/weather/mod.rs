//! What a seed decides about faults: which kinds are on, at which moments they strike, and how hard.

mod aim;
mod burst;
mod forms;

use aim::{QUIRKS, SETBACKS, TWISTS, Threat};
pub use aim::{Stake, Stakes};
use burst::Burst;
use forms::Timing;
pub use forms::{bites, is_reached_by_an_actor, lasts, variants};
use handsim_policy::Period;
use handsim_scenarios::{Chaos, Fault, Injection, Point};
use rustc_hash::FxHashMap;
use strum::IntoEnumIterator;

use crate::{dice::Dice, hash::digest};

/// Situations are counted for this many stories together, so that a large scenario is not left alone after its start.
const STORIES_AT_A_TIME: usize = 4;
const FAULTS_PER_STORY: usize = 12;
/// One run in this many has no fault at all.
const CALM: u64 = 12;
/// These undo what other faults began, so each group is on in only so many percent of runs. A dead process has forgotten
/// all that it knew, and a cancelled case never comes to its later moments.
const SPOILERS: [(&[Fault], u64); 2] =
    [(&[Fault::CrashBefore, Fault::CrashAfter, Fault::Crash, Fault::Stop], 50), (&[Fault::Cancel], 60)];
/// How many blows a burst has, each after its weight.
const BLOWS: [(u64, u32); 3] = [(2, 1), (4, 2), (3, 3)];
/// The chance in percent that a blow has a fault from each table. Twists mostly wait for a burst's last blow, since
/// little follows one.
const EARLY_BLOW: &[Part] = &[(SETBACKS, 90), (TWISTS, 20), (QUIRKS, 35)];
const LAST_BLOW: &[Part] = &[(SETBACKS, 65), (TWISTS, 60), (QUIRKS, 35)];
/// A consent is worth testing only against a world that has changed.
const BLOW_ON_CONSENT: &[Part] = &[(SETBACKS, 90), (TWISTS, 60), (QUIRKS, 35)];
/// The world has turned already. What is in doubt is whether the runtime holds to the news.
const BLOW_ON_BAD_NEWS: &[Part] = &[(SETBACKS, 100), (QUIRKS, 35)];
/// What may come with a flaky call.
const AFTER_A_FLAKE: &[Part] = &[(QUIRKS, 35)];
/// In one run of this many, one kind of call is flaky throughout, so that bursts meet a runtime that has just retried.
const FLAKY: u64 = 3;
const FLAKY_CALLS: [(u64, Stake); 4] =
    [(3, Stake::Thought), (1, Stake::Call), (1, Stake::Eligibility), (1, Stake::Verdict)];
/// In one run of this many, each story's first request skews a clock, so that bursts meet timers that are already wrong.
const SKEWED: u64 = 4;
/// The chance in percent of a blow on the first renewal of a wait.
const RENEWAL: u64 = 40;
/// One fault in this many is not aimed, so that no kind is ruled out at any point, and no form of `deploy`.
const STRAY: u64 = 16;

pub struct Weather {
    /// A bit for each kind that is on.
    kinds: u32,
    /// One point in this many gets a fault of any kind, and nothing is aimed. It is what the search is measured against.
    uniform: Option<u64>,
    /// A third of the calls with this at stake lose their answer, and never two in a row of one story.
    flaky: Option<Stake>,
    stories: Vec<Story>,
    /// How often a burst could have begun in each situation, by its digest.
    seen: FxHashMap<u64, u64>,
    /// After this many the world heals.
    remaining: usize,
    lease: Period,
}

#[derive(Clone, Default)]
struct Story {
    burst: Burst,
    /// How many renewals it has seen since its last step of work.
    renewals: u32,
    /// Its latest flaky call lost its answer.
    has_flaked: bool,
    /// Its first request is yet to skew a clock.
    skews: bool,
}

/// A point, as the weather sees it.
pub struct Moment<'a> {
    pub story: usize,
    pub point: &'a Point,
    pub nth: u32,
    /// Whether its request may be duplicated.
    pub repeatable: bool,
    pub stakes: Stakes,
    /// The forms of `deploy` that change something which the story relies on here.
    pub narrowings: &'a dyn Fn() -> Vec<u32>,
}

type Part = (&'static [Threat], u64);

/// Faults that strike together.
type Blow = Vec<(Fault, Timing)>;

impl Weather {
    pub fn draw(dice: &mut Dice, chaos: &Chaos, stories: usize, lease: Period, uniform: Option<u64>) -> Self {
        let mut kinds = bits(Fault::iter().filter(|fault| chaos.allows(*fault)));
        if uniform.is_none() {
            let off = SPOILERS.iter().filter(|(_, percent)| !dice.percent(*percent));
            kinds &= !bits(off.flat_map(|(group, _)| group.iter().copied()));
            kinds = if dice.one_in(CALM) { 0 } else { kinds };
        }
        let flaky = dice.weigh(FLAKY_CALLS.into_iter()).filter(|_| uniform.is_none() && dice.one_in(FLAKY));
        let skews = uniform.is_none() && dice.one_in(SKEWED);
        let (remaining, stories) =
            (FAULTS_PER_STORY * (stories + 1), vec![Story { skews, ..Story::default() }; stories]);
        Self { kinds, uniform, flaky, stories, seen: FxHashMap::default(), remaining, lease }
    }

    /// The faults that strike at this moment. Mostly there is none.
    pub fn strike(&mut self, dice: &mut Dice, moment: &Moment) -> Vec<Injection> {
        let blow = match self.uniform {
            _ if self.remaining == 0 => return Vec::new(),
            Some(odds) if dice.one_in(odds) => self.any(dice, moment).into_iter().collect(),
            Some(_) => return Vec::new(),
            None => self.aim(dice, moment),
        };
        self.remaining = self.remaining.saturating_sub(blow.len());
        // Neither is counted, or a flaky run would heal before its stories came to their later steps.
        let mut blow = if blow.is_empty() { self.flake(dice, moment) } else { blow };
        if self.skews(dice, moment) && blow.iter().all(|(fault, _)| *fault != Fault::ClockSkew) {
            blow.push((Fault::ClockSkew, Timing::Long));
        }
        blow.into_iter().map(|(fault, timing)| self.form(dice, moment, fault, timing)).collect()
    }

    fn aim(&mut self, dice: &mut Dice, moment: &Moment) -> Blow {
        let Story { burst, renewals, .. } = &mut self.stories[moment.story];
        if let Some(fault) = burst.insist(moment.point) {
            return vec![(fault, Timing::Any)];
        }
        moment.stakes.include(Stake::BadNews).then(|| burst.follow_up());
        let (is_renewal, begins) = (moment.stakes.include(Stake::Renewal), burst.is_over());
        // Renewals go on beside the work, so a blow on one takes nothing from a burst that is under way.
        let is_beside = is_renewal && (!begins || burst.is_insisting());
        let strikes = if is_renewal {
            // The chance halves each time, or a later fault would free a stuck Run before `settles` could tell.
            *renewals += 1;
            dice.percent(RENEWAL.unbounded_shr(*renewals - 1))
        } else {
            *renewals = if moment.stakes.are_none() { *renewals } else { 0 };
            if begins { self.begins_here(dice, moment) } else { dice.percent(burst.pass(moment)) }
        };
        if !strikes {
            return Blow::new();
        } else if is_beside {
            return self.blow(dice, moment, false);
        } else if begins {
            self.stories[moment.story].burst = Burst::of(dice.weigh(BLOWS.into_iter()).unwrap_or(1));
        }
        let blow = self.blow(dice, moment, self.stories[moment.story].burst.has_one_blow_left());
        self.stories[moment.story].burst.land(moment, &blow);
        blow
    }

    /// The chance is a quarter above the point's risk at first, and falls each time that the run comes back to it.
    fn begins_here(&mut self, dice: &mut Dice, moment: &Moment) -> bool {
        if moment.stakes.are_none() {
            return dice.percent(moment.stakes.risk());
        }
        let situation = (moment.story / STORIES_AT_A_TIME, moment.point, moment.stakes);
        let seen = self.seen.entry(digest(0, &situation)).or_default();
        *seen += 1;
        dice.below(20 * (3 + *seen)) < moment.stakes.risk()
    }

    /// A lost answer beside any burst, with the quirks that it opens the way for.
    fn flake(&mut self, dice: &mut Dice, moment: &Moment) -> Blow {
        if !self.flaky.is_some_and(|stake| moment.stakes.include(stake)) || !self.is_on(Fault::LostAck) {
            return Blow::new();
        }
        let has_flaked = &mut self.stories[moment.story].has_flaked;
        *has_flaked = !*has_flaked && dice.one_in(2);
        if *has_flaked {
            self.add_to(vec![(Fault::LostAck, Timing::Any)], AFTER_A_FLAKE, dice, moment)
        } else {
            Blow::new()
        }
    }

    fn skews(&mut self, dice: &mut Dice, moment: &Moment) -> bool {
        moment.stakes.include(Stake::Request)
            && std::mem::take(&mut self.stories[moment.story].skews)
            && self.is_on(Fault::ClockSkew)
            && dice.one_in(forms::crowding(Fault::ClockSkew, self.stories.len()))
    }

    fn blow(&self, dice: &mut Dice, moment: &Moment, is_last: bool) -> Blow {
        let parts = match moment.stakes {
            stakes if stakes.include(Stake::Consent) => BLOW_ON_CONSENT,
            stakes if stakes.include(Stake::BadNews) && self.stories[moment.story].burst.has_landed() => {
                BLOW_ON_BAD_NEWS
            }
            _ if is_last => LAST_BLOW,
            _ => EARLY_BLOW,
        };
        self.add_to(Blow::new(), parts, dice, moment)
    }

    /// Up to one fault from each of these tables. What a setback sets going is at stake for those after it.
    #[cold]
    fn add_to(&self, mut blow: Blow, parts: &[Part], dice: &mut Dice, moment: &Moment) -> Blow {
        let stakes = moment.stakes.and(Stake::Reading, moment.stakes.are_none());
        let mut stakes = blow.iter().fold(stakes, |stakes, &(fault, timing)| stakes.after(fault, timing));
        for &(threats, chance) in parts {
            if !dice.percent(chance) {
                continue;
            }
            let can_strike = |fault| !forms::needs_its_point(fault) || bites(fault, moment.point, moment.repeatable);
            let fitting = (threats.iter())
                .filter(|(stake, _, fault, _)| stakes.include(*stake) && self.is_on(*fault) && can_strike(*fault))
                .map(|&(_, weight, fault, timing)| (weight, (fault, timing)));
            let drawn = if dice.one_in(STRAY) { self.any(dice, moment) } else { dice.weigh(fitting) };
            let Some((fault, timing)) = drawn.filter(|(new, _)| blow.iter().all(|(old, _)| old != new)) else {
                continue;
            };
            if dice.one_in(forms::crowding(fault, self.stories.len())) {
                blow.push((fault, timing));
                stakes = stakes.after(fault, timing);
            }
        }
        blow
    }

    /// One fault of any kind that is on, and that has something to act on here.
    #[cold]
    fn any(&self, dice: &mut Dice, moment: &Moment) -> Option<(Fault, Timing)> {
        let kinds = Fault::iter().filter(|fault| self.is_on(*fault) && bites(*fault, moment.point, moment.repeatable));
        dice.weigh(kinds.map(|fault| (1, (fault, Timing::Any))))
    }

    #[cold]
    fn form(&self, dice: &mut Dice, moment: &Moment, fault: Fault, timing: Timing) -> Injection {
        let plain = Injection::new(fault, moment.point.clone(), moment.nth);
        let mut injection = forms::draw(dice, plain, timing, self.lease);
        if fault == Fault::Deploy && self.uniform.is_none() && !dice.one_in(STRAY) {
            let aimed = dice.weigh((moment.narrowings)().into_iter().map(|form| (1, form)));
            injection.variant = aimed.unwrap_or(injection.variant);
        }
        injection
    }

    fn is_on(&self, fault: Fault) -> bool {
        self.kinds >> fault as u32 & 1 == 1
    }
}

fn bits(kinds: impl Iterator<Item = Fault>) -> u32 {
    kinds.fold(0, |bits, fault| bits | 1 << fault as u32)
}
