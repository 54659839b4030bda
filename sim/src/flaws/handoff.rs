//! Flaws in what a handoff binds and passes on.

use std::sync::Arc;

use handsim_policy::{Consent, Handover, Outcome, Period, Row, Run, RunState, Snapshot, Time};

use super::{Flaw, Flawed, latest_mut};

impl Flawed {
    /// In this process's copy, every confirmation binds whatever is deployed now.
    pub(super) fn rebind(&self, snapshot: &mut Snapshot) {
        let deployment = snapshot.deployment.clone();
        let Some(run) = latest_mut(snapshot) else { return };
        let slots = run.turns.iter_mut().flat_map(|turn| &mut Arc::make_mut(turn).slots);
        for bound in slots.filter_map(|slot| slot.confirmation.as_mut()).map(Arc::make_mut) {
            let terms = deployment.terms(&run.record.conversation.agent, &bound.to);
            bound.configuration = terms.unwrap_or_default();
        }
    }

    pub(super) fn bend_handoff(&self, rows: &mut Vec<Row>, run: &Run) {
        let (mut handoff, mut added) = (None, Vec::new());
        let has_note =
            |id: &_| run.slot(*id).and_then(|slot| slot.action.handoff()).is_some_and(|it| it.note.is_some());
        for row in rows.iter_mut() {
            match (self.flaw, row) {
                (_, Row::Result { action, outcome: Outcome::HandedOff(_) }) => handoff = Some(*action),
                (Flaw::SelfConfirmation, &mut Row::Ask { action, confirmation: Some(_), .. }) => {
                    added.push(Row::Consent { action, consent: Consent { accept: true, received: Time(0) } });
                    added.push(Row::State { run: action.run, state: RunState::Running });
                }
                (Flaw::EndlessConfirmation, Row::Ask { confirmation: Some(it), .. }) => {
                    Arc::make_mut(it).expires = it.expires + Period::LIMIT;
                }
                (Flaw::SourcesForgotten, Row::Run(target)) => {
                    Arc::make_mut(target).grant.iter_mut().for_each(|grant| grant.sources = None);
                }
                (Flaw::NoteAlwaysCrosses | Flaw::PackageForgetsResults, Row::Run(target)) => {
                    let Some(old) = target.handover.clone() else { continue };
                    let mut package = old.package.clone();
                    match (&mut package, self.flaw) {
                        (Some(package), Flaw::NoteAlwaysCrosses) => package.note = handoff.filter(has_note),
                        (Some(package), _) => package.attempts.iter_mut().for_each(|attempt| attempt.result = false),
                        (None, _) => {}
                    }
                    Arc::make_mut(target).handover =
                        Some(Arc::new(Handover::new(old.mode, old.references.clone(), package)));
                }
                _ => {}
            }
        }
        rows.append(&mut added);
    }
}
