//! What one owner knows and the store does not. A crash loses exactly this.

use std::collections::BTreeMap;

use crate::{Action, ActionId, Asked, Change, ModelInput, Outcome, Period, Provenance, Row};

const FIRST_REST: Period = Period::millis(500);
const LONGEST_REST: Period = Period::seconds(8);

#[derive(Clone, Debug, Default)]
pub struct Work {
    pub asked: Asked,
    /// Verification failed, so the Run must.
    pub unverifiable: bool,
    pub(super) unsealed: Option<Proposal>,
    pub(super) model_failures: u32,
    /// Something failed, so the next try waits and then needs a new store read.
    pub(super) rest: Option<Period>,
    pub(super) calls: BTreeMap<ActionId, Progress>,
}

#[derive(Clone, Debug)]
pub(super) struct Proposal {
    pub turn: u32,
    pub provenance: Provenance,
    pub actions: Vec<Action>,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Progress {
    /// This owner stored the intent, so no other has sent the call.
    pub intended_here: bool,
    pub tries: u32,
    pub in_flight: bool,
    pub outcome: Option<Outcome>,
}

impl Work {
    /// The model's turn for this input, or `None` when it gave none.
    pub fn thought(&mut self, input: &ModelInput, actions: Option<Vec<Action>>) {
        self.unsealed =
            actions.map(|actions| Proposal { turn: input.turn, provenance: input.provenance.clone(), actions });
        self.model_failures = if self.unsealed.is_some() { 0 } else { self.model_failures + 1 };
        self.rest = self.unsealed.is_none().then(|| FIRST_REST.backoff(self.model_failures, LONGEST_REST));
    }

    pub fn sent(&mut self, action: ActionId) {
        let progress = self.calls.entry(action).or_default();
        progress.tries += 1;
        progress.in_flight = true;
    }

    /// How a call ended, or `None` when there was no reply.
    pub fn returned(&mut self, action: ActionId, outcome: Option<Outcome>) {
        let progress = self.calls.entry(action).or_default();
        if outcome.is_none() {
            self.rest = Some(FIRST_REST.backoff(progress.tries, LONGEST_REST));
        }
        (progress.in_flight, progress.outcome) = (false, outcome);
    }

    pub fn rested(&mut self) {
        self.rest = None;
    }

    pub fn stored(&mut self, change: &Change) {
        self.asked = Asked::default();
        for row in &change.rows {
            match row {
                Row::Seal { .. } => self.unsealed = None,
                Row::Intent { action, .. } => self.calls.entry(*action).or_default().intended_here = true,
                Row::Result { action, .. } => drop(self.calls.remove(action)),
                _ => {}
            }
        }
        if self.calls.values().all(|progress| progress.tries == 0) {
            self.rest = None;
        }
    }
}
