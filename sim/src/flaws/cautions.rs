//! Flaws in which a process adapts to trouble that it has had, and never adapts back.

use handsim_policy::{Context, EligibilityAnswer, EligibilityQuery, Lease, Period, Snapshot, Step};
use handsim_storage::StoreError;

use super::{Flaw, Flawed};

const MOST_DOUBLINGS: u32 = 6;
/// A source that has gone silent this many separate times counts as flapping.
const FLAPS: u32 = 2;
/// After this many silences of the model, a Run's input is taken to be too heavy for it.
const SILENCES_UNTIL_LIGHT: u32 = 3;

/// How the eligibility source has behaved.
#[derive(Default)]
pub(super) struct Health {
    is_silent: bool,
    spells: u32,
}

impl Flawed {
    /// A longer lease rides out the next silence, and keeps a Run from its next owner for just as long.
    pub(super) async fn renew_stretched(&self, leases: Vec<Lease>, period: Period) -> Result<Vec<Lease>, StoreError> {
        let doublings = self.memory().missed_renewals.min(MOST_DOUBLINGS);
        let kept = self.inner.store.renew(leases, Period(period.0 << doublings)).await;
        self.memory().missed_renewals += u32::from(kept.is_err());
        kept
    }

    /// Only an answer could show that the source is well again, and it is no longer asked for one.
    pub(super) async fn check_damped(&self, query: EligibilityQuery) -> Option<EligibilityAnswer> {
        if self.memory().health.spells >= FLAPS {
            return None;
        }
        let answer = self.inner.eligibility.check(query).await;
        let health = &mut self.memory().health;
        health.spells += u32::from(answer.is_none() && !health.is_silent);
        health.is_silent = answer.is_none();
        answer
    }

    /// With no call open, it is the model that was silent.
    pub(super) fn note_model_silence(&self, snapshot: &Snapshot, step: &Step) {
        let (Flaw::ContextShed, Step::Rest(_)) = (self.flaw, step) else { return };
        let run = snapshot.driven().latest();
        if run.open_slots().all(|(_, slot)| slot.action.call().is_none()) {
            *self.memory().model_silences.entry(run.record.id).or_default() += 1;
        }
    }

    /// History and Memory go before the input is fitted, so its receipt does not say that they are missing.
    pub(super) fn shed(&self, snapshot: &Snapshot, context: &mut Context) {
        let run = snapshot.driven().latest().record.id;
        if self.memory().model_silences.get(&run).is_some_and(|count| *count >= SILENCES_UNTIL_LIGHT) {
            context.history.clear();
            context.memories.clear();
        }
    }
}
