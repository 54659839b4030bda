//! Shrinking by one long fault that ends at just the right moment, in place of several that took turns.

use std::collections::BTreeSet;

use handsim_policy::Period;
use handsim_scenarios::{Fault, Injection, Point, Site};

use super::{Improved, Shrinker};
use crate::{Reached, event::Event, weather};

impl Shrinker<'_> {
    /// Tries each one or two of the faults with a long one, at each point that has the name of another's.
    pub(super) fn stretch_one(&mut self) -> Improved {
        let faults = self.faults();
        for (first, last) in (0..faults.len()).flat_map(|last| (0..=last).map(move |first| (first, last))) {
            let kept: Vec<_> = BTreeSet::from([first, last]).into_iter().map(|index| faults[index].clone()).collect();
            let Some(played) = self.play(None, self.plan.seed, &kept)? else { break };
            let was_struck = |at: &&Reached| faults.iter().any(|it| !kept.contains(it) && it.at == at.point);
            for at in played.reached.iter().filter(was_struck).filter(|_| played.unfired.is_empty()) {
                let long = at.pin(match at.point {
                    Point::Tool(_) => Fault::SupplierOutage,
                    Point::Fixed(Site::Eligibility) => Fault::EligibilityOutage,
                    _ => Fault::PauseBefore,
                });
                if self.scenario.chaos.allows(long.fault) && self.end_after_each_commit(&kept, long)? {
                    return Ok(true);
                }
            }
        }
        Ok(false)
    }

    /// Sees what is committed while this fault lasts, and lets it end just after each of those commits.
    fn end_after_each_commit(&mut self, kept: &[Injection], long: Injection) -> Improved {
        let longest = weather::lasts(long.fault, self.played.ledger.present().limits.lease);
        let lasting = |lasts| Injection { lasts, ..long.clone() };
        let with = |lasts| [kept, &[lasting(lasts)]].concat();
        let Some(played) = self.play(None, self.plan.seed, &with(longest))? else { return Ok(false) };
        let is_it = |event: &Event| matches!(event, Event::Fault { injection, .. } if **injection == lasting(longest));
        let mut since = played.trace.iter().map(|(record, _)| record).skip_while(|record| !is_it(&record.event));
        let Some(struck) = since.next().map(|record| record.at) else { return Ok(false) };
        let lengths = since.filter(|record| record.event.commit().is_some()).map(|record| record.at - struck);
        for lasts in lengths.take_while(|lasts| Some(*lasts) < longest) {
            if self.attempt(None, with(Some(Period::millis(lasts.0 / 1000 + 1))))? {
                return Ok(true);
            }
        }
        Ok(false)
    }
}
