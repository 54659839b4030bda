//! Flaws in what the runtime decides.

use std::sync::Arc;

use handsim_policy::{
    ActionId, ActionKind, Asked, Caller, Case, Change, Citation, Context, ConversationId, Decision, Dispatch,
    Eligibility, EligibilityQuery, Guards, Input, Lease, Lookup, Outcome, OwnerId, Reason, Request, Restrictions, Row,
    Rules, Run, RunState, Scope, Snapshot, Step, ToolReply, Turn, Work, WriteKey,
};

use super::{
    Flaw, Flawed,
    failures::{count_epochs, disbelieve_intents},
    revisions::namespace_key,
    store::edit_manifest,
    takeovers::is_taken_over,
};

impl Rules for Flawed {
    fn decide(
        &self,
        snapshot: &Snapshot,
        caller: &Caller,
        request: &Request,
        asked: &Asked,
        owner: OwnerId,
    ) -> Decision {
        match self.inner.rules.decide(&self.misread(snapshot), caller, request, asked, owner) {
            Decision::Commit(_)
                if self.flaw == Flaw::StaleConfirmation && matches!(request, Request::Correct { .. }) =>
            {
                Decision::Repeat
            }
            Decision::Reject(Reason::IdReused) if self.is_pending(snapshot) => Decision::Repeat,
            decision => decision,
        }
    }

    fn authorize(&self, snapshot: &Snapshot, action: ActionId) -> Result<Dispatch, Reason> {
        let mut dispatch = self.inner.rules.authorize(&self.misread(snapshot), action)?;
        if let Some(scope) = dispatch
            .scope
            .as_mut()
            .filter(|_| self.flaw == Flaw::ServiceAccountScope && snapshot.driven().runs.len() > 1)
        {
            let documents = snapshot.deployment.config().knowledge.values().flat_map(|knowledge| &knowledge.documents);
            let compartments = documents.flat_map(|document| document.scope.compartments.clone()).collect();
            *scope = Arc::new(Scope { clearance: u32::MAX, compartments, ..Scope::clone(scope) });
        }
        if self.flaw == Flaw::NamespacedKey {
            namespace_key(&mut dispatch, snapshot.deployment.config());
        }
        Ok(dispatch)
    }

    fn screen(&self, dispatch: &Dispatch, reply: ToolReply) -> Outcome {
        match reply {
            Ok(output) if self.flaw == Flaw::UnfilteredSearch => Outcome::Returned(output),
            reply => self.inner.rules.screen(dispatch, reply),
        }
    }

    fn next(&self, snapshot: &Snapshot, lease: Lease, work: &Work) -> Step {
        let Some(run) = snapshot.case.as_ref().map(|case| case.latest()).filter(|run| run.is_held_by(lease)) else {
            return Step::Stop;
        };
        let is_new = !self.memory().resumed_at.contains_key(&lease);
        let resumed_at = *self.memory().resumed_at.entry(lease).or_insert(run.turns.len());
        self.note_uncounted(run);
        let mut snapshot = self.misread(snapshot);
        match self.flaw {
            Flaw::BudgetResets => {
                edit_manifest(&mut snapshot, |manifest| Arc::make_mut(manifest).budget.turns += resumed_at as u32)
            }
            Flaw::InheritedConfirmation if is_taken_over(&snapshot) => self.rebind(&mut snapshot),
            Flaw::BindingMemo => self.check_binding_once(&mut snapshot),
            Flaw::PoisonByEpoch => count_epochs(&mut snapshot),
            Flaw::DamageVoidsIntents if work.unverifiable => disbelieve_intents(&mut snapshot),
            Flaw::ReadmitOnResume if lease.epoch > 1 => {
                if let Some(step) = self.readmit(&snapshot, run, is_new) {
                    return step;
                }
            }
            _ => {}
        }
        let adopted = self.adopt_intents(&snapshot, work);
        let mut step = self.inner.rules.next(&snapshot, lease, adopted.as_ref().unwrap_or(work));
        if let (Flaw::LenientRetry, Step::Commit(change)) = (self.flaw, &step) {
            // A turn that is yet to be sealed shows only in the commit that seals it.
            let mut after = run.clone();
            after.turns.extend(sealed_by(change));
            self.tolerate(&mut snapshot, &after);
            step = self.inner.rules.next(&snapshot, lease, work);
        }
        if let Step::Commit(change) = &mut step {
            let mut after = run.clone();
            after.turns.extend(sealed_by(change));
            change.rows.iter_mut().for_each(|row| self.bend(row, &after));
            change.rows.iter_mut().for_each(|row| self.recall(row, &after));
            change.rows.iter_mut().for_each(|row| self.deny_unsent(row, &snapshot));
            self.bend_handoff(&mut change.rows, &after);
        }
        self.note_rest(lease.run, &snapshot, &step);
        self.keep_journal(lease.run, &snapshot, &step);
        self.prepare_retry(&snapshot, &step);
        self.note_lease(lease, &step);
        self.note_model_silence(&snapshot, &step);
        step
    }

    fn input(&self, snapshot: &Snapshot, looked: Option<(&Lookup, &Context)>) -> Input {
        self.show(snapshot, looked)
    }

    fn verify(&self, case: &Case) -> bool {
        if self.flaw == Flaw::VerdictCached {
            return self.verify_once(case);
        }
        self.flaw == Flaw::UnverifiedResume
            || self.passes_for_verified(case.latest().record.id)
            || self.inner.rules.verify(case)
    }
}

impl Flawed {
    /// The snapshot as this flaw takes it.
    fn misread(&self, snapshot: &Snapshot) -> Snapshot {
        let mut snapshot = snapshot.clone();
        match self.flaw {
            Flaw::StaleConfirmation => self.rebind(&mut snapshot),
            Flaw::UnknownWritesUncounted => self.refund_uncounted(&mut snapshot),
            Flaw::LenientRetry => {
                if let Some(case) = snapshot.case.clone() {
                    self.tolerate(&mut snapshot, case.latest());
                }
            }
            Flaw::SkillKeepsTools => edit_manifest(&mut snapshot, |manifest| {
                Arc::make_mut(manifest).skills.values_mut().for_each(|skill| skill.tools = None);
            }),
            Flaw::ExpertKeepsTools => edit_manifest(&mut snapshot, |manifest| {
                let all: Vec<_> = manifest.tools.keys().cloned().collect();
                Arc::make_mut(manifest).experts.values_mut().for_each(|expert| expert.tools = Some(all.clone()));
            }),
            _ => {}
        }
        snapshot
    }

    fn readmit(&self, snapshot: &Snapshot, run: &Run, is_new: bool) -> Option<Step> {
        let identity = &run.record.grant.as_ref().filter(|grant| grant.manifest.gated)?.identity;
        let case = snapshot.driven().id;
        if is_new {
            return Some(Step::Ask(EligibilityQuery {
                user: identity.user.clone(),
                operator: identity.operator.clone(),
                case,
            }));
        }
        let memory = self.memory();
        let (_, answer) = memory.answers.iter().rfind(|(about, _)| *about == case)?;
        let rows = vec![Row::State { run: run.record.id, state: RunState::Refused(Reason::EligibilityExpired) }];
        let guards = Guards { held: Some(run.lease()), ..Guards::default() };
        (answer.state != Eligibility::Eligible).then_some(Step::Commit(Change { case, guards, rows }))
    }

    fn bend(&self, row: &mut Row, run: &Run) {
        match (self.flaw, row) {
            (Flaw::UnknownMeansFailed, Row::Result { outcome: outcome @ Outcome::Unknown, .. }) => {
                *outcome = Outcome::ToolError("the call failed".into());
            }
            (Flaw::DedupeByCallId, Row::Intent { action, key }) => {
                let call_id = run.slot(*action).map(|slot| &slot.action.call_id);
                *key = WriteKey(
                    ConversationId::opened(&run.record.conversation.user, &format!("{}{call_id:?}", action.run)).0,
                );
            }
            (Flaw::RestrictionsDropped, Row::Run(target)) => {
                Arc::make_mut(target).grant.iter_mut().for_each(|grant| grant.restrictions = Restrictions::default());
            }
            (Flaw::TrustedCitations, Row::Publish { publication, .. }) => {
                let cited = run.open_slots().find_map(|(id, slot)| match &slot.action.kind {
                    ActionKind::Answer { cite, .. } => Some((id, cite)),
                    _ => None,
                });
                let Some((answer, cite)) = cited else { return };
                let made_up = cite.iter().filter(|name| !name.starts_with("result-"));
                let citation = |action: ActionId, name: &str| Citation {
                    action,
                    source: name.into(),
                    data_date: None,
                    opens: true,
                };
                Arc::make_mut(publication).citations.extend(made_up.map(|name| citation(answer, name)));
            }
            _ => {}
        }
    }
}

fn sealed_by(change: &Change) -> impl Iterator<Item = Arc<Turn>> {
    change.rows.iter().filter_map(|row| match row {
        Row::Seal { proposal, .. } => Some(Arc::new(Turn::from(&**proposal))),
        _ => None,
    })
}
