//! Flaws in what an owner assumes about a Run that it takes over.

use std::sync::Arc;

use handsim_policy::{Commit, Outcome, Row, RunId, Snapshot, Step};

use super::{Flaw, Flawed};

/// A Run that was answered or woken is claimed too, but nobody was at its step before.
pub(super) fn is_taken_over(snapshot: &Snapshot) -> bool {
    snapshot.case.as_ref().is_some_and(|case| case.latest().attempts > 1)
}

impl Flawed {
    /// A commit puts the journal in doubt, so it is kept only while the Run waits for something else.
    pub(super) fn keep_journal(&self, run: RunId, snapshot: &Snapshot, step: &Step) {
        if self.flaw == Flaw::StickyJournal {
            let journals = &mut self.memory().journals;
            journals.remove(&run);
            let waits = !matches!(step, Step::Commit(_) | Step::Stop);
            journals.extend(snapshot.case.clone().filter(|_| waits).map(|case| (run, case)));
        }
    }

    pub(super) fn note_claim(&self, commit: &Commit) {
        if self.flaw == Flaw::StickyJournal {
            let mut memory = self.memory();
            let Some(claimed) = commit.change.guards.lapsed else { return };
            let journal = memory.journals.remove(&claimed.run);
            memory.reclaimed.extend(journal.map(|case| (claimed.run, case)));
        }
    }

    /// The first read after a claim brings the lease up to date, and not the journal.
    pub(super) fn reuse_journal(&self, run: RunId, snapshot: &mut Snapshot) {
        let Some(kept) = self.memory().reclaimed.remove(&run).filter(|_| is_taken_over(snapshot)) else { return };
        let Some(case) = snapshot.case.as_mut().map(Arc::make_mut) else { return };
        if let Some(latest) = case.runs.last_mut().filter(|latest| latest.record.id == run) {
            Arc::make_mut(latest).turns.clone_from(&kept.latest().turns);
            case.version = kept.version;
        }
    }

    /// The note stays until this process sends the write, whatever another owner does meanwhile.
    pub(super) fn deny_unsent(&self, row: &mut Row, snapshot: &Snapshot) {
        if self.flaw != Flaw::UnsentHereMeansUnsent {
            return;
        }
        let unsent = &mut self.memory().unsent;
        match row {
            Row::Intent { action, .. } => {
                unsent.insert(*action);
            }
            Row::Result { action, outcome: outcome @ Outcome::Unknown } if unsent.contains(action) => {
                if let Err(reason) = self.inner.rules.authorize(snapshot, *action) {
                    *outcome = Outcome::Denied(reason);
                }
            }
            _ => {}
        }
    }
}
