//! Fewer stories, steps and faults for the same invariant, and then faults that do not hang on a millisecond.
//! The budget counts events and not seconds, so the result is the same on every machine.

mod moves;
mod stretch;
mod wander;

use std::{collections::BTreeSet, ops::Range};

use handsim_scenarios::{Injection, Say, Scenario, Story, Verb};
use rustc_hash::FxHashSet;

use self::wander::Timing;
use crate::{Bench, Plan, Played, SimError, event::Event};

/// However long the failing run is, the budget is enough to play it this often.
const LEAST_RUNS: u64 = 32;
/// With no more faults than this left, each is tried without, whatever the budget.
const FEW_FAULTS: usize = 32;
/// More faults than this, none of which can go, mostly just steer each other.
const TANGLE: usize = 3;

pub struct Shrinker<'a> {
    bench: &'a mut Bench,
    invariant: &'static str,
    budget: u64,
    /// The best so far: these two fail as `played`.
    scenario: Scenario,
    plan: Plan,
    played: Played,
}

type Improved = Result<bool, SimError>;
type Way<S> = fn(&mut S) -> Improved;

impl<'a> Shrinker<'a> {
    /// `None` if the run does not fail this invariant in the first place.
    pub fn new(
        bench: &'a mut Bench,
        scenario: &Scenario,
        plan: &Plan,
        invariant: &'static str,
        budget: u64,
    ) -> Result<Option<Self>, SimError> {
        let (scenario, plan) = (scenario.clone(), plan.clone().traced());
        let played = bench.play(&scenario, &plan)?;
        let budget = budget + played.ledger.event * LEAST_RUNS;
        Ok(fails(&played, invariant).then_some(Self { bench, invariant, budget, scenario, plan, played }))
    }

    pub fn finish(self) -> (Scenario, Plan, Played) {
        (self.scenario, Plan { traced: false, ..self.plan }, self.played)
    }

    pub fn shrink(&mut self) -> Result<(), SimError> {
        self.drop_unplayed_steps()?;
        // What a step expects depends on all the steps and injections before it.
        if self.plan.expects {
            return Ok(());
        }
        let whole = self.budget;
        self.keep_only_the_culprit()?;
        while self.drop_some()? {}
        self.untangle(&[
            (Self::start_afresh, whole / 4),
            (Self::use_one_process, whole / 16),
            (|it| it.wander(Timing::Drawn), whole / 4),
            (|it| it.wander(Timing::Own), whole / 8),
            (|it| it.wander(Timing::Any), whole / 4),
        ])?;
        while self.merge_faults()? {
            while self.drop_some()? {}
        }
        while self.harden()? {
            while self.drop_some()? {}
        }
        // Last, because what it finds does hang on a millisecond.
        self.untangle(&[(Self::stretch_one, whole / 8)])?;
        if self.faults().len() <= FEW_FAULTS {
            self.budget = u64::MAX;
            while self.drop_faults()? {}
        }
        Ok(())
    }

    /// Each way has a share of a budget of its own, since it may well find nothing.
    fn untangle(&mut self, ways: &[(Way<Self>, u64)]) -> Result<(), SimError> {
        for &(way, share) in ways {
            if self.faults().len() <= TANGLE {
                break;
            }
            let left = std::mem::replace(&mut self.budget, share);
            let improved = way(self)?;
            self.budget = left;
            while improved && self.drop_some()? {}
        }
        Ok(())
    }

    fn faults(&self) -> Vec<Injection> {
        self.plan.faults.clone().unwrap_or_default()
    }

    fn drop_some(&mut self) -> Improved {
        Ok(self.drop_stories()? | self.drop_faults()? | self.drop_steps()?)
    }

    fn drop_unplayed_steps(&mut self) -> Improved {
        let mut stories = self.scenario.stories.clone();
        let mut begun = std::collections::BTreeMap::new();
        for (record, _) in &self.played.trace {
            if let Event::Step { story, step, .. } = &record.event {
                begun.insert(story, *step);
            }
        }
        stories.iter_mut().for_each(|story| story.steps.truncate(begun.get(&story.name).copied().unwrap_or(0)));
        stories.retain(|story| !story.steps.is_empty());
        self.attempt(Some(stories), self.faults())
    }

    /// Most failures need only the stories of the user whose case went wrong. Among many, this saves the search for them.
    fn keep_only_the_culprit(&mut self) -> Improved {
        let case = self.played.violation.as_ref().and_then(|violation| self.played.ledger.latest(violation.case?));
        let is_theirs = |story: &&Story| case.is_some_and(|run| run.record.conversation.user == story.user);
        self.attempt(Some(self.scenario.stories.iter().filter(is_theirs).cloned().collect()), self.faults())
    }

    fn drop_stories(&mut self) -> Improved {
        self.reduce(
            |it| it.scenario.stories.len(),
            |it, gone| {
                let mut stories = it.scenario.stories.clone();
                stories.drain(gone);
                it.attempt(Some(stories), it.faults())
            },
        )
    }

    fn drop_faults(&mut self) -> Improved {
        self.reduce(
            |it| it.faults().len(),
            |it, gone| {
                let mut faults = it.faults();
                let removed: Vec<_> = faults.drain(gone).collect();
                if it.attempt(None, faults.clone())? {
                    return Ok(true);
                }
                let renumbered = renumbered(&faults, &removed);
                Ok(renumbered != faults && it.attempt(None, renumbered)?)
            },
        )
    }

    fn drop_steps(&mut self) -> Improved {
        (0..self.scenario.stories.len()).try_fold(false, |improved, index| {
            let shorter = self.reduce(
                |it| it.scenario.stories[index].steps.len(),
                |it, gone| {
                    let (mut stories, mut faults) = (it.scenario.stories.clone(), it.faults());
                    let story = &mut stories[index];
                    story.steps.drain(gone.clone());
                    let own = |fault: &Injection| fault.step.filter(|_| fault.story.as_ref() == Some(&story.name));
                    faults.retain(|fault| own(fault).is_none_or(|step| !gone.contains(&(step - 1))));
                    for fault in faults.iter_mut().filter(|fault| own(fault).is_some_and(|step| step > gone.end)) {
                        fault.step = fault.step.map(|step| step - gone.len());
                    }
                    it.attempt(Some(stories), faults)
                },
            );
            Ok(improved | shorter?)
        })
    }

    /// Takes away halves, then quarters, and so on down to single items.
    fn reduce(
        &mut self,
        len: impl Fn(&Self) -> usize,
        mut without: impl FnMut(&mut Self, Range<usize>) -> Improved,
    ) -> Improved {
        let (mut size, mut improved) = (len(self), false);
        while size > 0 {
            let mut start = 0;
            while start < len(self) && self.budget > 0 {
                let gone = without(self, start..(start + size).min(len(self)))?;
                improved |= gone;
                start += if gone { 0 } else { size };
            }
            size = if size == 1 { 0 } else { size.div_ceil(2) };
        }
        Ok(improved)
    }

    /// Adopts these stories and faults if they still fail. Faults that do not fire are left out.
    fn attempt(&mut self, stories: Option<Vec<Story>>, faults: Vec<Injection>) -> Improved {
        if stories.as_ref().is_some_and(|stories| stories.is_empty() || !stories.iter().all(is_whole)) {
            return Ok(false);
        }
        self.attempt_in(stories.map(|stories| self.scenario.with_stories(stories)), faults)
    }

    fn attempt_in(&mut self, scenario: Option<Scenario>, faults: Vec<Injection>) -> Improved {
        let Some(played) =
            self.play(scenario.as_ref(), self.plan.seed, &faults)?.filter(|it| fails(it, self.invariant))
        else {
            return Ok(false);
        };
        let kept: BTreeSet<_> =
            scenario.as_ref().unwrap_or(&self.scenario).stories.iter().map(|story| &story.name).collect();
        let unfired: FxHashSet<_> = played.unfired.iter().collect();
        let fired = |fault: &Injection| {
            !unfired.contains(fault) && fault.story.as_ref().is_some_and(|story| kept.contains(story))
        };
        self.plan.faults = Some(faults.into_iter().filter(fired).collect());
        self.played = played;
        scenario.into_iter().for_each(|scenario| self.scenario = scenario);
        Ok(true)
    }

    /// `None` once the budget is spent.
    fn play(
        &mut self,
        scenario: Option<&Scenario>,
        seed: Option<u64>,
        faults: &[Injection],
    ) -> Result<Option<Played>, SimError> {
        if self.budget == 0 {
            return Ok(None);
        }
        let plan = Plan { seed, faults: Some(faults.to_vec()), ..self.plan.clone() };
        let played = self.bench.play(scenario.unwrap_or(&self.scenario), &plan)?;
        self.budget = self.budget.saturating_sub(played.ledger.event);
        Ok(Some(played))
    }
}

fn fails(played: &Played, invariant: &str) -> bool {
    played.violation.as_ref().is_some_and(|violation| violation.invariant == invariant)
}

/// A fault that caused a retry may have pushed up the `nth` of others in its step.
fn renumbered(faults: &[Injection], removed: &[Injection]) -> Vec<Injection> {
    let lowered = faults.iter().map(|later| {
        let pushed = |earlier: &Injection| (&earlier.story, earlier.step) == (&later.story, later.step);
        Injection { nth: later.nth - u32::from(later.nth > 1 && removed.iter().any(pushed)), ..later.clone() }
    });
    lowered.collect()
}

/// Whether the story would still load: it has steps, and the messages that they name.
fn is_whole(story: &Story) -> bool {
    let mut said = BTreeSet::new();
    let mut follows = story.steps.iter().map(|step| {
        if let Verb::Say(Say { id: Some(id), .. }) = &step.verb {
            said.insert(id);
        }
        step.verb.refers_to().is_none_or(|id| said.contains(id))
    });
    !story.steps.is_empty() && follows.all(|holds| holds)
}
