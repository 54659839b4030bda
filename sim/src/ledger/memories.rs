//! Each Memory record, and from when to when it counted.

use std::sync::Arc;

use handsim_policy::{
    Amendment, MemoryChange, MemoryId, MemoryOwner, MemoryRecord, MemoryState, Provenance, Time, UserName,
};
use rustc_hash::FxHashMap;

/// Every Memory record that was stored.
#[derive(Default)]
pub struct Memories {
    pub records: FxHashMap<MemoryId, MemoryFacts>,
    /// Each user's records that are confirmed now.
    confirmed: FxHashMap<UserName, Vec<MemoryId>>,
}

/// What is known of one Memory record.
pub struct MemoryFacts {
    /// As it was first stored.
    pub record: Arc<MemoryRecord>,
    /// What text written from it carries.
    pub taint: Provenance,
    /// The events that confirmed it, and that forgot or replaced it.
    pub confirmed: Option<u64>,
    pub gone: Option<u64>,
}

impl Memories {
    /// This user's records that are confirmed now.
    pub fn confirmed_of(&self, user: &UserName) -> &[MemoryId] {
        self.confirmed.get(user).map_or(&[], Vec::as_slice)
    }

    pub(super) fn add(&mut self, record: &Arc<MemoryRecord>, written_from: &Provenance, event: u64) {
        let mut taint = Provenance { sources: ["memory".into()].into(), ..Provenance::default() };
        if let MemoryOwner::Business { operator, domain } = &record.owner {
            taint.absorb(written_from);
            taint.memories.insert((operator.clone(), domain.clone(), record.kind.clone()));
        }
        let confirmed = (record.state == MemoryState::Confirmed).then_some(event);
        self.confirmed.entry(record.user.clone()).or_default().extend(confirmed.map(|_| record.id));
        self.records.insert(record.id, MemoryFacts { record: record.clone(), taint, confirmed, gone: None });
    }

    pub(super) fn change(&mut self, change: &MemoryChange, event: u64, now: Time) {
        let (user, id, amendment) = match change {
            MemoryChange::Import(record) => return self.add(record, &record.provenance, event),
            MemoryChange::Amend { user, id, amendment } => (user, *id, *amendment),
        };
        let Some(facts) = self.records.get_mut(&id).filter(|it| it.record.user == *user && it.gone.is_none()) else {
            return;
        };
        let (new, confirmed) = (facts.record.clone(), self.confirmed.entry(user.clone()).or_default());
        let is_stale = facts.confirmed.is_none() && new.expires.is_some_and(|end| end <= now);
        let amendment = if is_stale { Amendment::Forget } else { amendment };
        let is_global = new.owner == MemoryOwner::Global && matches!(new.kind.as_str(), "language" | "verbosity");
        match amendment {
            Amendment::Forget => facts.gone = Some(event),
            Amendment::Keep if facts.confirmed.is_some() => return,
            Amendment::Keep => facts.confirmed = Some(event),
        }
        confirmed.retain(|old| {
            let Some(old) = self.records.get_mut(old) else { return false };
            let same_shelf = old.record.kind == new.kind && (is_global || old.record.owner == new.owner);
            old.gone = old.gone.or((amendment == Amendment::Keep && same_shelf).then_some(event));
            old.gone.is_none()
        });
        confirmed.extend((amendment == Amendment::Keep).then_some(id));
    }
}
