//! The eligibility source.

use std::collections::BTreeMap;

use handsim_policy::{
    Eligibility, EligibilityAnswer, EligibilityQuery, Evidence, Operator, Period, Time, UserName, Window,
};
use handsim_scenarios::User;

/// The eligibility source of a scenario.
pub struct EligibilityDesk<'a> {
    users: &'a BTreeMap<UserName, User>,
    /// How long an answer is good for.
    validity: Period,
    changed: BTreeMap<(UserName, Operator), Eligibility>,
    expiries: Vec<(UserName, Window)>,
    down_until: Time,
    answers: u64,
}

impl<'a> EligibilityDesk<'a> {
    /// Each answer is good for `validity` at most.
    pub fn new(users: &'a BTreeMap<UserName, User>, validity: Period) -> Self {
        Self { users, validity, changed: BTreeMap::new(), expiries: Vec::new(), down_until: Time(0), answers: 0 }
    }

    /// Changes what it says from now on.
    pub fn set(&mut self, user: &UserName, operator: &Operator, state: Eligibility) {
        self.changed.insert((user.clone(), operator.clone()), state);
    }

    /// The source knows of an expiry beforehand, so no later answer is good beyond it.
    pub fn expire(&mut self, user: &UserName, during: Window) {
        self.expiries.push((user.clone(), during));
    }

    /// It gives no answer until then.
    pub fn outage(&mut self, until: Time) {
        self.down_until = self.down_until.max(until);
    }

    /// With `mismatch`, the answer is a yes about another user (even forms) or another operator (odd ones).
    pub fn answer(&mut self, query: &EligibilityQuery, now: Time, mismatch: Option<u32>) -> Option<EligibilityAnswer> {
        if now < self.down_until {
            return None;
        }
        let (mut user, mut operator) = (query.user.clone(), query.operator.clone());
        let listed = || self.users.get(&user)?.eligibility.get(&operator);
        let known = self.changed.get(&(user.clone(), operator.clone())).or_else(listed);
        let mut state = known.copied().unwrap_or(Eligibility::Ineligible);
        let mut window = Window { from: now, until: now + self.validity };
        for (_, expiry) in self.expiries.iter().filter(|(whose, _)| *whose == user) {
            if expiry.contains(now) && state == Eligibility::Eligible {
                state = Eligibility::Expired;
            } else if now < expiry.from {
                window.until = window.until.min(expiry.from);
            }
        }
        if let Some(form) = mismatch {
            state = Eligibility::Eligible;
            match form % 2 {
                0 => user = format!("not {user}").as_str().into(),
                _ => operator = format!("not {operator}").as_str().into(),
            }
        }
        self.answers += 1;
        let evidence = Evidence { revision: format!("e{}", self.answers).into(), window };
        Some(EligibilityAnswer { user, operator, state, evidence })
    }
}
