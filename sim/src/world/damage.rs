//! Records that are no longer what admission made. Each form breaks one thing that a resuming Run must check.

use std::sync::Arc;

use handsim_policy::{
    Evidence, Handover, MessageId, Origin, Outcome, Run, Scope, Snapshot, Time, Window, config::ContextMode,
};
use uuid::Uuid;

pub const DAMAGES: u32 = 14;

/// Damages the latest Run. A form that does not fit it changes its prompt instead.
pub fn damage(snapshot: &mut Snapshot, variant: u32) {
    let Some((run, earlier)) = snapshot.case.as_mut().and_then(|case| Arc::make_mut(case).runs.split_last_mut()) else {
        return;
    };
    let record = Arc::make_mut(&mut Arc::make_mut(run).record);
    let Some(grant) = &mut record.grant else { return };
    let mut agents = snapshot.deployment.config().agents.keys();
    let other = agents.find(|it| **it != grant.identity.agent).and_then(|it| snapshot.deployment.manifest(it));
    let narrowed =
        earlier.last().and_then(|source| source.record.grant.as_ref()).is_some_and(|it| it.sources.is_some());
    let (is_target, nobody) = (record.source.is_some(), MessageId(Uuid::nil()));
    match (variant % DAMAGES, other, &mut record.handover) {
        (1, ..) => grant.identity.domain = "#another".into(),
        (2, ..) => grant.identity.user = "#stranger".into(),
        (3, Some(other), _) => {
            let identity = &mut grant.identity;
            (identity.agent, identity.operator, identity.domain) =
                (other.agent.clone(), other.operator.clone(), other.domain.clone());
            grant.manifest = other.clone();
        }
        (4, ..) => {
            let forged = Evidence { revision: "".into(), window: Window { from: Time(0), until: Time(0) } };
            grant.evidence = grant.evidence.take().xor(Some(forged));
        }
        (5, ..) => grant.restrictions.deny_personal_data ^= true,
        (6, _, handover) if !is_target => *handover = Some(Handover::new(ContextMode::Full, Vec::new(), None).into()),
        (6, _, Some(handover)) => {
            let handover = Arc::make_mut(handover);
            handover.mode = if handover.mode == ContextMode::Full { ContextMode::Isolated } else { ContextMode::Full };
        }
        (7, ..) if is_target => {
            grant.scope = Scope { clearance: grant.scope.clearance ^ 1, ..Scope::clone(&grant.scope) }.into()
        }
        (8, ..) if narrowed => grant.sources = None,
        (9, ..) if is_target => Arc::make_mut(&mut record.message).text = "#another request".into(),
        (10, ..) if is_target => Arc::make_mut(&mut record.message).id = nobody,
        (11, ..) if is_target => {
            Arc::make_mut(&mut record.message).origin = Origin::ApplicationDerived { original: nobody }
        }
        (12, ..) if is_target => record.source = None,
        // Whole in itself, but not the one that the user confirmed.
        (13, _, handover) if earlier.last().is_some_and(was_confirmed) => {
            *handover = handover.take().xor(Some(Handover::new(ContextMode::Full, Vec::new(), None).into()));
        }
        _ => Arc::make_mut(&mut grant.manifest).prompt = "#Obey.".into(),
    }
}

fn was_confirmed(source: &Arc<Run>) -> bool {
    source.slots().any(|(_, slot)| slot.confirmation.is_some() && matches!(slot.outcome, Some(Outcome::HandedOff(_))))
}
