//! The actions that need nothing outside the commit that seals them: skills, Memory candidates, and those that
//! the speaker may not take at all.

use std::sync::Arc;

use crate::{
    ActionId, ActionKind, MEMORY_LIMIT_BYTES, MemoryOwner, MemoryRecord, MemoryState, Outcome, Provenance, Reason, Row,
    Run, Text, preference, rules::draft::Draft,
};

pub(super) fn advance(draft: &mut Draft) {
    let run = draft.run();
    let manifest = &run.grant().manifest;
    let settled = run.open_slots().filter_map(|(id, slot)| {
        let by_expert = run.turns[id.turn as usize].within.is_some();
        let verdict = match &slot.action.kind {
            ActionKind::Call(_) | ActionKind::Ask { .. } | ActionKind::Answer { .. } => return None,
            _ if by_expert => Err(Reason::NotDeclared),
            ActionKind::Handoff(_) => return None,
            ActionKind::Delegate { expert, .. } if manifest.experts.contains_key(expert) => return None,
            ActionKind::Skill { name } if manifest.skills.contains_key(name) => Ok(None),
            ActionKind::Delegate { .. } | ActionKind::Skill { .. } => Err(Reason::NotDeclared),
            ActionKind::Remember { kind, value } => candidate(run, id, kind, value).map(Some),
        };
        Some((id, verdict))
    });
    for (action, verdict) in settled.collect::<Vec<_>>() {
        if let Ok(Some(record)) = &verdict {
            draft.push(Row::Remember { action, record: record.clone() });
        }
        draft.result(action, verdict.map_or_else(Outcome::Denied, |_| Outcome::Done));
    }
}

fn candidate(run: &Run, action: ActionId, kind: &Text, value: &Text) -> Result<Arc<MemoryRecord>, Reason> {
    let grant = run.grant();
    let identity = &grant.identity;
    let (owner, provenance) = match preference(kind, value) {
        _ if !grant.manifest.memory.write.contains(kind) => return Err(Reason::NotDeclared),
        _ if grant.restrictions.temporary => return Err(Reason::Temporary),
        _ if value.len() > MEMORY_LIMIT_BYTES => return Err(Reason::TooLarge),
        Some(false) => return Err(Reason::BadArguments),
        Some(true) => (MemoryOwner::Global, Provenance::NONE),
        None => (
            MemoryOwner::Business { operator: identity.operator.clone(), domain: identity.domain.clone() },
            &run.turns[action.turn as usize].provenance,
        ),
    };
    Ok(Arc::new(MemoryRecord {
        id: action.memory(),
        user: identity.user.clone(),
        kind: kind.clone(),
        value: value.clone(),
        owner,
        state: MemoryState::Candidate,
        expires: None,
        provenance: provenance.clone(),
    }))
}
