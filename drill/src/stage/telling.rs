//! One story, told once, by users and to suppliers of its own.

use std::collections::BTreeMap;

use handsim_policy::{AgentName, CaseId, Commit, Period, Text, Time, UserName};
use handsim_scenarios::{Injection, Point, Scenario, Scripts, Story};
use handsim_sim::{
    event::Life,
    outside::{Account, Inside, Place},
    world::{EligibilityDesk, Suppliers},
};

const VALIDITY: Period = Period::seconds(30);

pub struct Telling {
    pub story: &'static Story,
    pub account: Account,
    pub suppliers: Suppliers<'static>,
    pub eligibility: EligibilityDesk<'static>,
    /// By case.
    pub messages: Vec<Message>,

    /// Counted from 1.
    pub step: usize,
    /// How often this step has come to each point.
    pub counts: BTreeMap<Point, u32>,
    /// Each step, point and nth that it came to.
    pub reached: Vec<(usize, Point, u32)>,
    /// The faults that are yet to strike, and those that have.
    pub pins: Vec<Injection>,
    pub fired: Vec<Injection>,

    /// For the audit of handsim's own workers.
    pub cases: Vec<CaseId>,
    pub commits: Vec<(Life, std::sync::Arc<Commit>)>,
    pub history: Vec<(Time, Inside)>,
}

pub struct Message {
    /// The story's name for it.
    pub id: Option<Text>,
    pub text: Text,
    pub agent: AgentName,
    pub scripts: &'static Scripts,
    /// The ids of the results that its model has been shown, each with the first turn of that speaker.
    pub results: Vec<(Place, Text)>,
}

impl Telling {
    pub fn new(number: u64, scenario: &'static Scenario, story: &'static Story, pins: Vec<Injection>) -> Self {
        Self {
            story,
            account: Account::new(number, story.user.clone()),
            suppliers: Suppliers::new(&scenario.suppliers),
            eligibility: EligibilityDesk::new(&scenario.users, VALIDITY),
            messages: Vec::new(),
            step: 0,
            counts: BTreeMap::new(),
            reached: Vec::new(),
            pins,
            fired: Vec::new(),
            cases: Vec::new(),
            commits: Vec::new(),
            history: Vec::new(),
        }
    }

    /// The name under which a user of the scenario appears in one telling, so that no two share any record.
    pub fn alias(user: &UserName, telling: u64) -> UserName {
        format!("{user}~{telling}").as_str().into()
    }

    pub fn unalias(alias: &str) -> Option<(UserName, u64)> {
        let (user, telling) = alias.rsplit_once('~')?;
        Some((user.into(), telling.parse().ok()?))
    }

    /// Counts a point under each of its names, and takes the fault that is pinned to it, if one may strike now.
    pub fn reach(&mut self, names: &[Point], may_strike: bool) -> Option<Injection> {
        names.iter().for_each(|name| *self.counts.entry(name.clone()).or_default() += 1);
        self.reached.push((self.step, names[0].clone(), self.counts[&names[0]]));
        let is_here =
            |pin: &Injection| pin.step == Some(self.step) && names.contains(&pin.at) && self.counts[&pin.at] == pin.nth;
        self.pins.iter().position(is_here).filter(|_| may_strike).map(|index| self.pins.remove(index))
    }
}
