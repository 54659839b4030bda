//! Points, and the faults that strike at them. Every fault, drawn or pinned, has a story, a step, a point and an nth,
//! which is why any run can be written down and played again.

use handsim_policy::{CaseId, Period, Window};
use handsim_scenarios::{Fault, Injection, Point};

use super::{Reached, Simulation, Task};
use crate::{dice::Dice, event::Event, weather};

/// Whose call it is.
#[derive(Clone, Copy)]
pub struct Scene {
    pub process: usize,
    pub story: Option<usize>,
    pub case: Option<CaseId>,
}

/// A point that has just been reached. Timing is drawn from its dice first and faults after,
/// so the timing is the same whether or not faults are drawn.
pub struct Occasion {
    pub scene: Scene,
    pub dice: Dice,
    /// Each name that it answers to, with its count in this step. The most telling is the last.
    names: Vec<(Point, u32)>,
}

/// What faults do to one request.
#[derive(Clone, Copy, Default)]
pub struct Fate {
    pub lose_request: bool,
    pub lose_ack: bool,
    pub late: Option<Period>,
    pub duplicate: Option<Period>,
    pub crash_before: Option<Period>,
    pub crash_after: Option<Period>,
    pub pause_before: Option<Period>,
    pub pause_after: Option<Period>,
}

impl Simulation<'_> {
    pub(super) fn scene_of(&self, process: usize, case: Option<CaseId>) -> Scene {
        Scene { process, case, story: case.and_then(|case| self.cases.get(&case)).map(|(story, _)| *story) }
    }

    pub(super) fn reach(&mut self, scene: Scene, points: Vec<Point>) -> Occasion {
        let Some(teller) = scene.story.map(|story| &mut self.tellers[story]) else {
            return Occasion { scene, dice: Dice::new(self.seed, scene.process as u64), names: Vec::new() };
        };
        let names: Vec<_> =
            points.into_iter().map(|point| (teller.count(&point), point)).map(|(nth, it)| (it, nth)).collect();
        // Keyed by the point's name and not its place in an enum, which a later version may change.
        let name = names.last().map(|(point, nth)| match point {
            Point::Fixed(site) => (<&str>::from(site), *nth),
            Point::Model(agent) => (&**agent, *nth),
            Point::Tool(tool) => (&**tool, *nth),
        });
        Occasion { scene, dice: Dice::new(self.seed, self.keys.digest(teller.step_key, &name)), names }
    }

    pub(super) fn strike(&mut self, Occasion { scene, mut dice, names }: Occasion, repeatable: bool) -> Fate {
        let mut fate = Fate::default();
        let (Some(story), Some((point, nth))) = (scene.story, names.last()) else { return fate };
        let teller = &mut self.tellers[story];
        // A story's faults stop with its last step.
        if teller.step > teller.story.steps.len() {
            return fate;
        }
        if self.plan.traced {
            let (story, step, point) = (teller.story.name.clone(), teller.step, point.clone());
            self.reached.push(Reached { story, step, point, nth: *nth, repeatable });
        }
        let mut strikes = teller.pinned(&names, repeatable);
        strikes.extend(self.weather.as_mut().and_then(|weather| weather.strike(&mut dice, point, *nth, repeatable)));
        strikes.into_iter().for_each(|injection| self.inflict(injection, scene, story, &mut fate));
        fate
    }

    fn inflict(&mut self, mut injection: Injection, scene: Scene, story: usize, fate: &mut Fate) {
        let teller = &self.tellers[story];
        (injection.story, injection.step) = (Some(teller.story.name.clone()), Some(teller.step));
        self.pulse.fired().push(injection.clone());
        injection.lasts = injection.lasts.or(weather::lasts(injection.fault, self.judge.ledger.present().limits.lease));
        let (user, lasts) = (teller.story.user.clone(), injection.lasts);
        let event = Event::Fault { injection: injection.clone(), user: user.clone(), case: scene.case };
        self.emit(self.life_of(scene.process), event);
        match injection.fault {
            Fault::LostRequest => fate.lose_request = true,
            Fault::LostAck => fate.lose_ack = true,
            Fault::Late => fate.late = lasts,
            Fault::Duplicate => fate.duplicate = lasts,
            Fault::CrashBefore => fate.crash_before = lasts,
            Fault::CrashAfter => fate.crash_after = lasts,
            Fault::PauseBefore => fate.pause_before = lasts,
            Fault::PauseAfter => fate.pause_after = lasts,
            Fault::EligibilityExpiry => {
                let from = self.now() + injection.after;
                self.eligibility.expire(&user, Window { from, until: from + lasts.unwrap_or(Period::LIMIT) });
            }
            // At once, so that one which lies in wait for a call can have this very call.
            _ if injection.after == Period::ZERO && lies_in_wait(injection.fault) => self.trouble(&injection, scene),
            _ => self.after(injection.after, Task::Trouble(Box::new((injection, scene)))),
        }
    }

    /// The variant of a fault that has been lying in wait for this story's next call of its kind.
    pub(super) fn disarm(&mut self, scene: Scene, fault: Fault) -> Option<u32> {
        let armed = &mut self.tellers[scene.story?].armed;
        let index = armed.iter().position(|(waiting, _)| *waiting == fault)?;
        Some(armed.remove(index).1)
    }
}

pub fn lies_in_wait(fault: Fault) -> bool {
    use Fault::*;
    matches!(fault, ActorCrash | LostNotification | EligibilityMismatch | ModelDrift | RogueModel)
}
