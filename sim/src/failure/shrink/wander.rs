//! Shrinking a tangle: faults that only steer each other, so that none can go while the rest stay as they are.
//! A walk among other runs that fail alike comes to one in which some are not needed.

use handsim_policy::{Period, Time};
use handsim_scenarios::{Fault, Injection, Scenario};

use super::{Improved, Shrinker, TANGLE, fails, renumbered};
use crate::{
    Plan, SimError,
    dice::{Dice, Seed},
    event::Event,
    sweep, weather,
};

/// How many faults a try takes away, each after its weight. A try that takes none away prepares for a later one.
const DROPS: [(u64, usize); 3] = [(4, 0), (5, 1), (1, 2)];
/// How many of the remaining faults it alters.
const ALTERATIONS: [(u64, usize); 2] = [(3, 1), (1, 2)];
/// Other timings are drawn from the seeds below this one.
const TIMINGS: u64 = 1000;
const DRAWS: u64 = 1_000_000;

/// Whose latencies a walk may use.
#[derive(Clone, Copy, PartialEq)]
pub enum Timing {
    /// Those of the seed that failed.
    Own,
    /// Those of other seeds too, since a fault may be there only to tip a race.
    Any,
    /// Those of other seeds with the faults that they draw. So few stories are left that a new search is cheap, and it
    /// may come to the failure by a shorter way.
    Drawn,
}

/// A run that the walk may come to.
struct Position {
    /// `None` is the present one.
    scenario: Option<Scenario>,
    seed: Option<u64>,
    faults: Vec<Injection>,
}

impl Shrinker<'_> {
    /// Walks until the tangle is gone or the budget is spent. Steps that lead to no fewer faults are taken back.
    pub(super) fn wander(&mut self, timing: Timing) -> Improved {
        let mut dice = Seed::new(self.plan.seed.unwrap_or(0)).dice(&("wander", timing == Timing::Any));
        let (found, mut best) = (self.faults().len(), self.position());
        while best.faults.len() > TANGLE && self.budget > 0 {
            let next = match self.plan.seed {
                _ if timing == Timing::Drawn => match self.drawn(dice.below(DRAWS))? {
                    Some(failing) => failing,
                    None => continue,
                },
                Some(_) if timing == Timing::Any && dice.one_in(2) => self.in_other_timing(&mut dice),
                seed => Position { scenario: None, seed, faults: self.altered(&mut dice) },
            };
            if self.go_to(next)? {
                self.drop_faults()?;
            }
            if self.faults().len() < best.faults.len() {
                while self.drop_some()? {}
                best = self.position();
            }
        }
        // The way back takes one run, whatever is left.
        self.budget = 1;
        self.go_to(best)?;
        Ok(self.faults().len() < found)
    }

    fn position(&self) -> Position {
        Position { scenario: Some(self.scenario.clone()), seed: self.plan.seed, faults: self.faults() }
    }

    /// Stays where it is unless the run fails there too.
    fn go_to(&mut self, Position { scenario, seed, faults }: Position) -> Improved {
        let before = std::mem::replace(&mut self.plan.seed, seed);
        let arrived = self.attempt_in(scenario, faults)?;
        self.plan.seed = if arrived { seed } else { before };
        Ok(arrived)
    }

    /// The run that a search makes of this seed, if it fails alike.
    fn drawn(&mut self, seed: u64) -> Result<Option<Position>, SimError> {
        let played = self.bench.play(&self.scenario, &Plan::seeded(seed).with_code_of(&self.plan))?;
        self.budget = self.budget.saturating_sub(played.ledger.event);
        Ok(fails(&played, self.invariant).then_some(Position {
            scenario: None,
            seed: Some(seed),
            faults: played.fired,
        }))
    }

    fn in_other_timing(&self, dice: &mut Dice) -> Position {
        let scenario = (self.scenario.chaos.processes > 1 && dice.one_in(4)).then(|| self.with_one_process());
        Position { scenario, seed: Some(dice.below(TIMINGS)), faults: self.thinned(dice).0 }
    }

    /// The faults that stay, and those that go.
    fn thinned(&self, dice: &mut Dice) -> (Vec<Injection>, Vec<Injection>) {
        let (mut faults, drops) = (self.faults(), dice.weigh(DROPS.into_iter()).unwrap_or(0));
        let gone: Vec<_> = (0..drops).map(|_| faults.remove(index(dice, &faults))).collect();
        (if dice.one_in(2) { renumbered(&faults, &gone) } else { faults }, gone)
    }

    fn altered(&self, dice: &mut Dice) -> Vec<Injection> {
        let (mut faults, gone) = self.thinned(dice);
        let vacated = gone.last().and_then(|fault| self.struck_at(fault));
        for _ in 0..dice.weigh(ALTERATIONS.into_iter()).unwrap_or(1) {
            let altered = index(dice, &faults);
            let fault = &faults[altered];
            let other = if dice.one_in(3) { self.retimed(dice, fault, vacated) } else { None };
            faults[altered] = other.or_else(|| self.replaced(dice, fault)).unwrap_or_else(|| fault.clone());
        }
        faults
    }

    /// The same fault with another length, if it has one.
    fn retimed(&self, dice: &mut Dice, fault: &Injection, vacated: Option<Time>) -> Option<Injection> {
        let lease = self.played.ledger.present().limits.lease;
        let lasts = fault.lasts.or(weather::lasts(fault.fault, lease))?;
        // A fault that has gone may only have held the run up until this one ended, so this one can end sooner.
        let sooner = vacated.and_then(|at| (lasts.0 + at.0).checked_sub(self.played.ledger.now.0));
        let lasts = match sooner.filter(|_| dice.one_in(2)) {
            Some(micros) => Period::millis((micros / 1000).saturating_sub(dice.below(3))),
            None => {
                let longest = dice.pick(&[Period::millis(500), lease, Period(lease.0 * 4), Period(lease.0 * 4)]);
                dice.millis_up_to(longest)
            }
        };
        Some(Injection { lasts: Some(lasts), ..fault.clone() })
    }

    /// The same fault at another point, or another fault, there or where one already strikes.
    fn replaced(&self, dice: &mut Dice, fault: &Injection) -> Option<Injection> {
        let (reached, faults) = (&self.played.reached, self.faults());
        let is_struck = |pin: Injection| faults.iter().any(|it| place(it) == place(&pin));
        let struck: Vec<_> = reached.iter().filter(|at| is_struck(at.pin(Fault::Crash))).collect();
        let at = if dice.one_in(2) { *struck.get(index(dice, &struck))? } else { reached.get(index(dice, reached))? };
        if dice.one_in(2) && weather::bites(fault.fault, &at.point, at.repeatable) {
            let Injection { lasts, after, variant, .. } = *fault;
            return Some(Injection { lasts, after, variant, ..at.pin(fault.fault) });
        }
        let others = sweep::faults_at(&self.scenario, at).filter_map(|(it, paired)| paired.then_some(it));
        let others: Vec<_> = others.collect();
        let other = others.get(index(dice, &others))?;
        self.retimed(dice, other, None).filter(|_| dice.one_in(2)).or_else(|| Some(other.clone()))
    }

    fn struck_at(&self, fault: &Injection) -> Option<Time> {
        self.played.trace.iter().find_map(|(record, _)| match &record.event {
            Event::Fault { injection, .. } if place(injection) == place(fault) => Some(record.at),
            _ => None,
        })
    }
}

fn place(fault: &Injection) -> impl PartialEq {
    (&fault.story, fault.step, &fault.at, fault.nth)
}

fn index<T>(dice: &mut Dice, items: &[T]) -> usize {
    dice.below(items.len() as u64) as usize
}
