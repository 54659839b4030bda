//! Shrinking by other faults than those that were found: fewer, or less bound to their timing.

use handsim_policy::Period;
use handsim_scenarios::{Fault, Injection, Point, Scenario, Site};

use super::{Improved, Shrinker, fails};
use crate::{Reached, SimError, sweep, weather};

/// A failure that also happens under this many other timings will outlive a change to the runtime.
const OTHER_TIMINGS: u64 = 8;

impl Shrinker<'_> {
    /// Looks for one fault that is enough, and then for a pause at a commit, or one of these, with any one more.
    pub(super) fn start_afresh(&mut self) -> Improved {
        let faults = self.faults();
        let mut kinds: Vec<_> = faults.iter().map(|it| it.fault).collect();
        // These two stand in for most ways of being late or gone.
        kinds.extend([Fault::PauseBefore, Fault::CrashAfter]);
        let Some(calm) = self.play(None, self.plan.seed, &[])? else { return Ok(false) };
        if self.add_one(&[], &calm.reached, &kinds)? {
            return Ok(true);
        }
        let is_commit = |at: &&Reached| matches!(at.point, Point::Fixed(site) if site >= Site::StoreClaim);
        let pauses = calm.reached.iter().filter(is_commit).rev().map(|at| at.pin(Fault::PauseBefore));
        for first in pauses.chain(faults.into_iter().rev()) {
            let kept = [first];
            if let Some(played) = self.play(None, self.plan.seed, &kept)?.filter(|it| it.unfired.is_empty())
                && self.add_one(&kept, &played.reached, &kinds)?
            {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Tries `kept` with each fault that was found, and with each of these kinds at each point that it reaches.
    fn add_one(&mut self, kept: &[Injection], reached: &[Reached], kinds: &[Fault]) -> Improved {
        let others = reached.iter().flat_map(|at| sweep::faults_at(&self.scenario, at));
        let others = others.filter(|(it, paired)| *paired && kinds.contains(&it.fault)).map(|(it, _)| it);
        for other in self.faults().into_iter().chain(others).collect::<Vec<_>>() {
            if self.attempt(None, [kept, &[other]].concat())? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Some faults only keep the other processes out of the way. Without those processes, one or two can go.
    pub(super) fn use_one_process(&mut self) -> Improved {
        if self.scenario.chaos.processes == 1 {
            return Ok(false);
        }
        let (alone, faults) = (self.with_one_process(), self.faults());
        let selections = (0..faults.len()).flat_map(|last| (0..=last).map(move |first| [first, last]));
        for gone in selections {
            if self.budget == 0 {
                break;
            }
            let rest = (0..faults.len()).filter(|it| !gone.contains(it)).map(|it| faults[it].clone());
            if self.attempt_in(Some(alone.clone()), rest.collect())? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    pub(super) fn with_one_process(&self) -> Scenario {
        let mut alone = self.scenario.clone();
        alone.chaos.processes = 1;
        alone
    }

    /// Several faults are often there only to steer the run to where one of them would do alone.
    pub(super) fn merge_faults(&mut self) -> Improved {
        let faults = self.faults();
        for gone in 0..faults.len() {
            for moved in (0..faults.len()).filter(|moved| *moved != gone) {
                if self.budget == 0 {
                    return Ok(false);
                }
                let rest: Vec<_> =
                    (0..faults.len()).filter(|it| ![gone, moved].contains(it)).map(|it| faults[it].clone()).collect();
                for elsewhere in self.placements(&faults[moved], &rest)? {
                    if self.attempt(None, [&rest[..], &[elsewhere]].concat())? {
                        return Ok(true);
                    }
                }
            }
        }
        Ok(false)
    }

    /// Moves or simplifies one fault so that the failure depends less on timing.
    pub(super) fn harden(&mut self) -> Improved {
        let faults = self.faults();
        let now = self.fragility(&faults)?;
        for index in (0..faults.len()).filter(|_| now > 0) {
            if self.budget == 0 {
                break;
            }
            let mut rest = faults.clone();
            let fault = rest.remove(index);
            let own_place = [
                plain(&fault),
                Injection { after: Period::ZERO, ..fault.clone() },
                Injection { lasts: None, ..fault.clone() },
            ];
            for other in own_place.into_iter().chain(self.placements(&fault, &rest)?).filter(|other| *other != fault) {
                let candidate = [&rest[..index], &[other], &rest[index..]].concat();
                let fails_too =
                    self.play(None, self.plan.seed, &candidate)?.is_some_and(|it| fails(&it, self.invariant));
                if fails_too && self.fragility(&candidate)? < now && self.attempt(None, candidate)? {
                    return Ok(true);
                }
            }
        }
        Ok(false)
    }

    /// Lower is better. Most of it is the number of other timings under which these faults do not fail.
    fn fragility(&mut self, faults: &[Injection]) -> Result<u64, SimError> {
        // How many reads a step makes is what a harmless change is most likely to alter.
        let weight = |it: &Injection| {
            let on_a_read = matches!(it.at, Point::Fixed(Site::StoreRead | Site::ClientRead | Site::StoreScan));
            // These two hit whatever else the runtime may come to ask of the store.
            let is_broad = matches!(it.fault, Fault::Partition | Fault::StoreOutage);
            let weights = [(on_a_read, 16), (is_broad, 4), (it.after > Period::ZERO, 2), (it.lasts.is_some(), 1)];
            weights.iter().filter_map(|(applies, weight)| applies.then_some(weight)).sum::<u64>()
        };
        (1..=OTHER_TIMINGS).try_fold(faults.iter().map(weight).sum(), |sum, offset| {
            let played = self.play(None, Some(self.plan.seed.unwrap_or(0) + offset), faults)?;
            Ok(sum + if played.is_some_and(|it| fails(&it, self.invariant)) { 0 } else { 8 })
        })
    }

    /// The same fault, or its nearest kin, at each point of the run that the other faults make.
    fn placements(&mut self, fault: &Injection, others: &[Injection]) -> Result<Vec<Injection>, SimError> {
        let reached = self.play(None, self.plan.seed, others)?.map(|played| played.reached).unwrap_or_default();
        let kinds = match fault.fault {
            Fault::Crash | Fault::Stop | Fault::CrashBefore | Fault::CrashAfter | Fault::ActorCrash => {
                vec![Fault::CrashAfter, Fault::CrashBefore]
            }
            Fault::Partition | Fault::StoreOutage | Fault::ClockSkew => {
                vec![Fault::LostRequest, Fault::PauseBefore, Fault::PauseAfter, fault.fault]
            }
            Fault::PauseBefore | Fault::PauseAfter => vec![Fault::PauseBefore, Fault::PauseAfter],
            same => vec![same],
        };
        let at_each = kinds.into_iter().flat_map(|kind| {
            let points = reached.iter().filter(move |at| weather::bites(kind, &at.point, at.repeatable));
            points.map(move |at| Injection {
                variant: if kind == fault.fault { fault.variant } else { 0 },
                ..at.pin(kind)
            })
        });
        Ok(at_each.collect())
    }
}

fn plain(fault: &Injection) -> Injection {
    Injection { after: Period::ZERO, lasts: None, ..fault.clone() }
}
