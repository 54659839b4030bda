//! Before a Run resumes: is this still what admission made?

use crate::{Case, CaseId, Grant, Origin, Outcome, Run, RunId, RunState, Slot};

pub(super) fn verify(case: &Case) -> bool {
    let run = case.latest();
    let Some(grant) = &run.record.grant else { return false };
    let (identity, manifest, conversation) = (&grant.identity, &grant.manifest, &run.record.conversation);
    (&identity.user, &identity.agent) == (&conversation.user, &conversation.agent)
        && (&identity.agent, &identity.operator, &identity.domain)
            == (&manifest.agent, &manifest.operator, &manifest.domain)
        && manifest.is_intact()
        && manifest.gated == grant.evidence.is_some()
        && run.record.message.id == run.record.id.message()
        && run.record.handover.as_ref().is_none_or(|handover| run.record.source.is_some() && handover.is_intact())
        && has_its_origin(case, run, grant)
}

fn has_its_origin(case: &Case, run: &Run, grant: &Grant) -> bool {
    let record = &run.record;
    match (&record.message.origin, record.source.map(|source| case.run(source))) {
        (Origin::User { client_id, restrictions, .. }, None) => {
            record.id == CaseId::submitted(&grant.identity.user, record.conversation.id, client_id).first_run()
                && *restrictions == grant.restrictions
        }
        (Origin::ApplicationDerived { original }, Some(Some(source))) => {
            let first = &case.runs[0].record;
            let carried = |from: &Grant| {
                (&from.identity.user, &from.scope, from.restrictions)
                    == (&grant.identity.user, &grant.scope, grant.restrictions)
            };
            let made_it = |(_, slot): (_, &Slot)| {
                slot.outcome == Some(Outcome::HandedOff(record.id))
                    && slot.confirmation.as_ref().is_none_or(|bound| bound.handover == record.handover)
            };
            let narrowed = |before| grant.sources.as_ref().is_some_and(|now| now.is_subset(before));
            record.id == RunId::handed_off(source.record.id, &grant.identity)
                && source.state == RunState::HandedOff
                && source.slots().any(made_it)
                && source.record.grant.iter().flat_map(|it| &it.sources).all(narrowed)
                && (*original, &record.message.text) == (first.message.id, &first.message.text)
                && first.grant.as_ref().is_some_and(carried)
        }
        _ => false,
    }
}
