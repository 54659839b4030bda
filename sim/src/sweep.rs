//! Which faults a sweep tries at a point.

use handsim_policy::Period;
use handsim_scenarios::{Fault, Injection, Scenario};
use strum::IntoEnumIterator;

use crate::{Played, Reached, hash::digest, plugins::CRASH_FORMS, weather, world::Deployments};

/// Too short for any lease or timeout to notice. The default length outlasts a lease.
const BRIEF: Period = Period::millis(50);
/// An expiry that comes after the source has answered, and before the commit.
const MOMENTS_LATER: Period = Period::millis(3);

/// Every fault that has something to act on here, in each of its forms. One form of each is marked for pairing;
/// which one changes from point to point, so that pairs use them all.
pub fn faults_at<'a>(scenario: &'a Scenario, at: &'a Reached) -> impl Iterator<Item = (Injection, bool)> + 'a {
    let turn = digest(0, &(at.step, at.point.to_string(), at.nth));
    let kinds =
        Fault::iter().filter(|fault| scenario.chaos.allows(*fault) && weather::bites(*fault, &at.point, at.repeatable));
    kinds.flat_map(move |fault| {
        // Where the user's supplier dies matters only if it is back in time for the next try.
        let is_own_crash = fault == Fault::SupplierOutage && at.own_supplier;
        let plain = Injection { lasts: is_own_crash.then_some(BRIEF), ..at.pin(fault) };
        let variants = match fault {
            Fault::Deploy => Deployments::narrowings(&scenario.deployment),
            _ if is_own_crash => CRASH_FORMS,
            _ => weather::variants(fault),
        };
        let paired = (turn % u64::from(variants)) as u32;
        let other_timing = match fault {
            Fault::EligibilityExpiry => Some(Injection { after: MOMENTS_LATER, ..plain.clone() }),
            _ if is_own_crash => Some(at.pin(fault)),
            _ => weather::lasts(fault, Period::ZERO).map(|_| Injection { lasts: Some(BRIEF), ..plain.clone() }),
        };
        let forms = (0..variants).map(move |variant| (Injection { variant, ..plain.clone() }, variant == paired));
        forms.chain(other_timing.map(|injection| (injection, false)))
    })
}

/// The faults that can follow `first` in the run that it alone made: at its own point, and at every later one,
/// which takes in the points of its recovery.
pub fn second_faults<'a>(
    scenario: &'a Scenario,
    first: &'a Injection,
    played: &'a Played,
) -> impl Iterator<Item = Injection> + 'a {
    let is_own = |at: &Reached| (Some(at.step), &at.point, at.nth) == (first.step, &first.at, first.nth);
    played.reached.iter().skip_while(move |at| !is_own(at)).flat_map(move |at| {
        let faults = faults_at(scenario, at).filter_map(|(second, paired)| paired.then_some(second));
        faults.filter(move |second| !is_own(at) || second.fault > first.fault)
    })
}
