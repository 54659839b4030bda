//! What one owner knows and the store does not. A crash loses exactly this.

use std::{collections::BTreeMap, sync::Arc};

use crate::{Action, ActionId, Asked, Change, Context, ModelInput, Outcome, Period, Proposal, Refusal, Row};

const FIRST_REST: Period = Period::millis(500);
const LONGEST_REST: Period = Period::seconds(8);

/// What an owner has learned and not yet stored. It is lost with the owner.
#[derive(Clone, Debug, Default)]
pub struct Work {
    pub asked: Asked,
    /// Verification failed, so the Run must.
    pub unverifiable: bool,
    /// What was read for the handoff in hand. Like an answer of the eligibility source, it serves one commit.
    pub context: Option<Arc<Context>>,
    pub(super) unsealed: Option<Arc<Proposal>>,
    pub(super) model_failures: u32,
    /// Something failed, so the next try waits and then needs a new store read.
    pub(super) rest: Option<Period>,
    pub(super) calls: BTreeMap<ActionId, Progress>,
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
        self.unsealed = actions.map(|actions| {
            let (provenance, receipt) = (input.provenance.clone(), input.receipt.clone());
            let within = input.expert.as_ref().map(|(_, delegation)| *delegation);
            Arc::new(Proposal { turn: input.turn, within, provenance, receipt, actions })
        });
        self.model_failures = if self.unsealed.is_some() { 0 } else { self.model_failures + 1 };
        self.rest = self.unsealed.is_none().then(|| FIRST_REST.backoff(self.model_failures, LONGEST_REST));
    }

    /// One more try of this call has left.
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

    /// The wait before the next try is over.
    pub fn rested(&mut self) {
        self.rest = None;
    }

    /// The store refused the last commit.
    pub fn refused(&mut self, refusal: Refusal) {
        self.asked.refused(refusal);
        self.context = None;
    }

    /// The store has these rows, so they need not be held any longer.
    pub fn stored(&mut self, change: &Change) {
        (self.asked, self.context) = (Asked::default(), None);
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
