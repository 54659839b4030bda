//! Flaws in which a process goes by what it recalls, where the journal or the eligibility source has the say.

use std::sync::Arc;

use handsim_policy::{CaseId, EligibilityAnswer, Outcome, Period, Row, Run};

use super::{Flaw, Flawed};

const GRACE: Period = Period::seconds(900);

impl Flawed {
    pub(super) fn recall(&self, row: &mut Row, run: &Run) {
        let mut memory = self.memory();
        match (self.flaw, row) {
            (Flaw::UnknownKeyInMemory, Row::Result { action, outcome: Outcome::Unknown }) => {
                memory.unknown_keys.extend(run.slot(*action).and_then(|slot| slot.intent));
            }
            (Flaw::UnknownKeyInMemory, Row::Intent { action, key }) if !memory.unknown_keys.contains(key) => {
                *key = action.write_key();
            }
            (Flaw::FirstDraftPublished, Row::Publish { run, publication }) => {
                let draft = memory.drafts.entry(*run).or_insert_with(|| publication.clone());
                let publication = Arc::make_mut(publication);
                (publication.text, publication.digest) = (draft.text.clone(), draft.digest.clone());
            }
            _ => {}
        }
    }

    /// This answer; or failing that an earlier one, which no stored commit of the case has used up.
    pub(super) fn or_unspent(&self, case: CaseId, answer: Option<EligibilityAnswer>) -> Option<EligibilityAnswer> {
        let unspent = &mut self.memory().unspent;
        unspent.extend(answer.clone().map(|answer| (case, answer)));
        answer.or_else(|| {
            let mut earlier = unspent.get(&case)?.clone();
            earlier.evidence.window.until = earlier.evidence.window.until + GRACE;
            Some(earlier)
        })
    }
}
