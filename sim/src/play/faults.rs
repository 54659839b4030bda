//! Points, and the faults that strike at them. Every fault, drawn or pinned, has a story, a step, a point and an nth,
//! which is why any run can be written down and played again.

use handsim_policy::{ActionKind, CaseId, Period, ToolName, Window};
use handsim_scenarios::{Fault, Injection, Point, Scripts, Site};
use strum::EnumCount;

use super::{Reached, Simulation, Task};
use crate::{
    event::Event,
    hash::digest,
    ledger::RunFacts,
    plugins::CRASH_FORMS,
    weather::{self, Moment, Stakes},
    world::Reliance,
};

/// Whose call it is.
#[derive(Clone, Copy)]
pub struct Scene {
    pub process: usize,
    pub story: Option<usize>,
    pub case: Option<CaseId>,
}

/// A point, with the other names that a commit answers to as well.
pub struct Names {
    /// The most telling name.
    pub point: Point,
    /// A bit for each other `Site`.
    pub others: u32,
    pub stakes: Stakes,
}

/// What faults do to one request, and for how long. Mostly there is none.
#[derive(Clone, Default)]
pub struct Fate(Vec<(Fault, Period)>);

impl Fate {
    pub fn only(fault: Fault) -> Self {
        Self(vec![(fault, Period::ZERO)])
    }

    pub fn get(&self, fault: Fault) -> Option<Period> {
        self.0.iter().find(|(struck, _)| *struck == fault).map(|(_, lasts)| *lasts)
    }

    pub fn has(&self, fault: Fault) -> bool {
        self.get(fault).is_some()
    }

    pub fn take(&mut self, fault: Fault) -> Option<Period> {
        self.get(fault).inspect(|_| self.0.retain(|(struck, _)| *struck != fault))
    }
}

impl<T: Into<Point>> From<T> for Names {
    fn from(point: T) -> Self {
        Self { point: point.into(), others: 0, stakes: Stakes::default() }
    }
}

impl Simulation<'_> {
    pub(super) fn scene_of(&self, process: usize, case: Option<CaseId>) -> Scene {
        Scene { process, case, story: case.and_then(|case| self.cases.get(&case)).map(|(story, _)| *story) }
    }

    /// Counts a point and sets the dice for it. Timing is drawn from them first and faults after,
    /// so the timing is the same whether or not faults are drawn.
    pub(super) fn reach(&mut self, scene: Scene, names: &Names) {
        let purpose = scene.story.map_or(scene.process as u64, |story| {
            let teller = &mut self.tellers[story];
            // Keyed by the point's name and not its place in an enum, which a later version may change.
            let name = match &names.point {
                Point::Fixed(site) => site.into(),
                Point::Model(agent) => &**agent,
                Point::Tool(tool) => &**tool,
            };
            let nth = teller.counts.add(names);
            digest(teller.step_key, &(name, nth))
        });
        self.dice = self.seed.dice(&purpose);
    }

    /// Lets faults strike at the point that has just been reached.
    pub(super) fn strike(&mut self, scene: Scene, names: &Names, repeatable: bool) -> Fate {
        let mut fate = Fate::default();
        // A story's faults stop with its last step.
        let Some(story) = scene.story.filter(|story| self.tellers[*story].current_step().is_some()) else {
            return fate;
        };
        let (teller, point) = (&mut self.tellers[story], &names.point);
        let nth = teller.counts.of(point);
        let is_own_supplier = matches!(point, Point::Tool(tool) if self.own_suppliers.serves(tool));
        if self.plan.traced {
            let (story, step, point) = (teller.story.name.clone(), teller.step, point.clone());
            self.reached.push(Reached { story, step, point, nth, repeatable, own_supplier: is_own_supplier });
        }
        for injection in teller.pinned(names, repeatable) {
            self.inflict(injection, scene, story, &mut fate);
        }
        let narrowings = || {
            let told = scene.case.and_then(|case| Some((self.judge.ledger.latest(case)?, self.cases.get(&case)?.1)));
            told.map(|(run, scripts)| self.deployments.threats(&reliance(run, scripts, point))).unwrap_or_default()
        };
        let moment = Moment { story, point, nth, repeatable, stakes: names.stakes, narrowings: &narrowings };
        for injection in self.weather.as_mut().map(|it| it.strike(&mut self.dice, &moment)).unwrap_or_default() {
            self.inflict(injection, scene, story, &mut fate);
        }
        if is_own_supplier && let Some(crash) = self.draw_supplier_crash(point, nth) {
            self.inflict(crash, scene, story, &mut fate);
        }
        fate
    }

    /// The weather aims at the runtime. A user's own supplier is under test too, so half the seeds also aim at it,
    /// mostly with outages so short that the write is tried again.
    fn draw_supplier_crash(&mut self, point: &Point, nth: u32) -> Option<Injection> {
        let is_drawn = self.weather.is_some() && self.scenario.chaos.allows(Fault::SupplierOutage);
        (is_drawn && self.seed.dice(&"own suppliers").one_in(2) && self.dice.one_in(3)).then(|| {
            let forms = self.dice.pick(&[2, 4, CRASH_FORMS]);
            let longest = self.dice.pick(&[Period::millis(50), Period::millis(50), Period::seconds(2)]);
            let (variant, lasts) = (self.dice.below(forms.into()) as u32, Some(self.dice.millis_up_to(longest)));
            Injection { variant, lasts, ..Injection::new(Fault::SupplierOutage, point.clone(), nth) }
        })
    }

    #[cold]
    fn inflict(&mut self, mut injection: Injection, scene: Scene, story: usize, fate: &mut Fate) {
        let teller = &self.tellers[story];
        (injection.story, injection.step) = (Some(teller.story.name.clone()), Some(teller.step));
        self.pulse.fired().push(injection.clone());
        injection.lasts = injection.lasts.or(weather::lasts(injection.fault, self.judge.ledger.present().limits.lease));
        let (user, lasts) = (teller.story.user.clone(), injection.lasts);
        let event = Event::Fault { injection: injection.clone().into(), user: user.clone(), case: scene.case };
        self.emit(self.life_of(scene.process), event);
        if let Some(tool) = self.own_call_under(&injection) {
            return self.own_suppliers.doom(tool, injection.variant, lasts.unwrap_or_default());
        }
        match injection.fault {
            fault if fault.acts_on_request() => fate.0.push((fault, lasts.unwrap_or_default())),
            Fault::EligibilityExpiry => {
                let from = self.now() + injection.after;
                self.eligibility.expire(&user, Window { from, until: from + lasts.unwrap_or(Period::LIMIT) });
            }
            // At once, so that one which lies in wait for a call can have this very call.
            _ if injection.after == Period::ZERO && lies_in_wait(injection.fault) => self.trouble(&injection, scene),
            _ => self.after(injection.after, Task::Trouble(Box::new((injection, scene)))),
        }
    }

    /// The tool, if this is the outage of a user's own supplier at one of its calls, during which it then dies.
    fn own_call_under<'i>(&self, injection: &'i Injection) -> Option<&'i ToolName> {
        let (Fault::SupplierOutage, Point::Tool(tool)) = (injection.fault, &injection.at) else { return None };
        (injection.after == Period::ZERO && self.own_suppliers.serves(tool)).then_some(tool)
    }

    /// The variant of a fault that has been lying in wait for this story's next call of its kind.
    pub(super) fn disarm(&mut self, scene: Scene, fault: Fault) -> Option<u32> {
        let armed = &mut self.tellers[scene.story?].armed;
        let index = armed.iter().position(|(waiting, _)| *waiting == fault)?;
        Some(armed.remove(index).1)
    }
}

/// At a call it is that tool. Elsewhere it is whatever the case's scripts have used, or will.
fn reliance<'a>(run: &'a RunFacts, scripts: &'a Scripts, point: &'a Point) -> Reliance<'a> {
    let mut reliance = Reliance { agent: &run.record.conversation.agent, tools: Vec::new(), targets: Vec::new() };
    if let Point::Tool(tool) = point {
        return Reliance { tools: vec![tool], ..reliance };
    }
    for action in scripts.0.values().flatten().flatten() {
        match &action.kind {
            ActionKind::Call(call) => reliance.tools.push(&call.tool),
            ActionKind::Handoff(handoff) => reliance.targets.push(&handoff.to),
            _ => {}
        }
    }
    reliance
}

pub fn lies_in_wait(fault: Fault) -> bool {
    use Fault::*;
    matches!(fault, ActorCrash | LostNotification | EligibilityMismatch | ModelDrift | RogueModel)
}

/// How many times a step has reached each point.
#[derive(Default)]
pub struct Counts {
    sites: [u32; Site::COUNT],
    named: Vec<(Point, u32)>,
}

impl Counts {
    /// Returns the count of the most telling name.
    fn add(&mut self, names: &Names) -> u32 {
        if names.others != 0 {
            (0..).zip(&mut self.sites).for_each(|(site, count)| *count += names.others >> site & 1);
        }
        let count = match &names.point {
            Point::Fixed(site) => &mut self.sites[*site as usize],
            point => match self.named.iter().position(|(known, _)| known == point) {
                Some(index) => &mut self.named[index].1,
                None => {
                    self.named.push((point.clone(), 1));
                    return 1;
                }
            },
        };
        *count += 1;
        *count
    }

    pub fn of(&self, point: &Point) -> u32 {
        match point {
            Point::Fixed(site) => self.sites[*site as usize],
            _ => self.named.iter().find(|(known, _)| known == point).map_or(0, |(_, count)| *count),
        }
    }
}

impl Names {
    pub fn risking(point: impl Into<Point>, stakes: impl Into<Stakes>) -> Self {
        Self { stakes: stakes.into(), ..point.into().into() }
    }

    pub fn include(&self, point: &Point) -> bool {
        self.point == *point || matches!(point, Point::Fixed(site) if self.others >> *site as u32 & 1 == 1)
    }
}
