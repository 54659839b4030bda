//! Which faults a drill tries where: every one in turn, or as a seed draws them.

use handsim_policy::config::Effect;
use handsim_scenarios::{
    Fault::{self, *},
    Injection, Point, Scenario, Site, Story, Verb,
};
use handsim_sim::dice::Dice;

/// Under load, how many of a thousand faults are of each kind. Five are drawn in a lease.
const WEIGHTS: [(u64, Fault); 11] = [
    (400, LostAck),
    (220, Duplicate),
    (110, LostRequest),
    (100, Late),
    (75, CrashAfter),
    (35, CrashBefore),
    (15, Crash),
    (18, PauseBefore),
    (17, PauseAfter),
    (5, StoreOutage),
    (5, Deploy),
];
pub const DRAWS_PER_LEASE: u64 = 5;
/// Two workers that get one request may not meet, so the walk tries each `duplicate` this often.
const RACES: usize = 3;

/// One fault at one point of one story.
#[derive(Clone)]
pub struct Trial {
    pub story: &'static Story,
    pub pin: Injection,
    /// It is where programs most often go wrong, and is tried first.
    pub is_sharp: bool,
}

pub fn is_commit(point: &Point) -> bool {
    matches!(point, Point::Fixed(site) if *site >= Site::StoreRead)
}

/// The faults that a drill has for a point: the sharp ones, and the others.
pub fn faults_at(scenario: &Scenario, point: &Point) -> [&'static [Fault]; 2] {
    let writes = |tool| scenario.deployment.config().tool(tool).is_some_and(|(_, tool)| tool.effect != Effect::Read);
    match point {
        Point::Tool(tool) if writes(tool) => {
            [&[CrashAfter, LostAck], &[CrashBefore, LostRequest, Late, PauseBefore, PauseAfter]]
        }
        Point::Tool(_) | Point::Fixed(Site::Eligibility) => {
            [&[], &[CrashAfter, LostAck, LostRequest, Late, PauseAfter]]
        }
        Point::Model(_) => [&[], &[CrashAfter, LostAck, Late, PauseAfter, Deploy]],
        Point::Fixed(Site::Step) => [&[Deploy], &[]],
        Point::Fixed(Site::ClientSubmit | Site::ClientRespond) => [&[Duplicate, Crash], &[LostAck]],
        // A commit with no other name is seen only when it is over.
        Point::Fixed(Site::StoreCommit) => [&[], &[LostAck, CrashAfter, StoreOutage]],
        _ if is_commit(point) => [&[], &[LostAck, CrashAfter, StoreOutage, CrashBefore, PauseBefore, PauseAfter]],
        Point::Fixed(_) => [&[], &[Duplicate, Crash, LostAck]],
    }
}

/// `reached` is each step, point and nth of the story's telling without faults.
pub fn trials(scenario: &Scenario, story: &'static Story, reached: &[(usize, Point, u32)]) -> Vec<Trial> {
    // Between steps, a deploy matters only to a Run that is parked.
    let finds_one_parked =
        |step: usize| matches!(story.steps[step - 1].verb, Verb::Reply { .. } | Verb::Confirm { .. });
    let points = reached.iter().filter(|(step, point, _)| *point != Site::Step.into() || finds_one_parked(*step));
    let trials = points.flat_map(|(step, point, nth)| {
        let [sharp, others] = faults_at(scenario, point);
        let faults = sharp.iter().map(|fault| (*fault, true)).chain(others.iter().map(|fault| (*fault, false)));
        faults.filter(|(fault, _)| scenario.chaos.allows(*fault)).flat_map(|(fault, is_sharp)| {
            let pin = Injection {
                story: Some(story.name.clone()),
                step: Some(*step),
                ..Injection::new(fault, point.clone(), *nth)
            };
            vec![Trial { story, pin, is_sharp }; if fault == Duplicate { RACES } else { 1 }]
        })
    });
    trials.collect()
}

/// The next fault under load, at a point where the walk would try it.
pub fn draw(dice: &mut Dice, trials: &[Trial]) -> Option<Injection> {
    let fault = dice.weigh(WEIGHTS.into_iter())?;
    let points = trials.iter().filter(|it| it.pin.fault == fault && it.pin.at != Site::Step.into());
    Some(Injection::new(fault, dice.weigh(points.map(|trial| (1, &trial.pin.at)))?.clone(), 1))
}

/// Whether a story can play beside others: it stops no worker.
pub fn is_sociable(story: &Story) -> bool {
    !story.steps.iter().any(|step| matches!(step.verb, Verb::Restart | Verb::Deploy(_)))
}
