//! How soon a search first finds something: the measure of its power.

use super::{
    Search,
    agenda::{Agenda, Item},
};
use crate::{Bench, Plan, SimError};

/// What it took to find a failure, or to give up.
#[derive(Clone, Copy, Debug, Default)]
pub struct Hunt {
    pub found: bool,
    pub events: u64,
    pub runs: u64,
}

impl Search {
    /// Plays in order, on this thread, until a run fails or `limit` events have been simulated. Scripts are left out,
    /// since their faults were pinned by someone who knew where to look. `uniform` is as in a [`Plan`].
    pub fn hunt(&self, uniform: Option<u64>, limit: u64) -> Result<Hunt, SimError> {
        let (agenda, mut bench, mut hunt) = (Agenda::new(self)?, Bench::new(&self.stores)?, Hunt::default());
        let mut items = std::iter::from_fn(|| agenda.take()).filter(|(_, item)| !matches!(item, Item::Script { .. }));
        // It ends early with an error, or with none.
        let ended: Result<(), Option<SimError>> = items.try_for_each(|(rank, item)| {
            agenda.unfold(self, rank, item, |run| {
                let played = bench.play(&self.scenarios[run.scenario], &Plan { uniform, ..run.plan })?;
                let (found, events) = (played.violation.is_some(), hunt.events + played.ledger.event);
                hunt = Hunt { found, events, runs: hunt.runs + 1 };
                if found || events >= limit { Err(None) } else { Ok(played) }
            })
        });
        bench.close()?;
        ended.err().flatten().map_or(Ok(hunt), Err)
    }
}
