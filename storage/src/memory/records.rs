//! The table of Memory records.

use std::{collections::BTreeSet, sync::Arc};

use handsim_policy::{Amendment, MemoryChange, MemoryId, MemoryOwner, MemoryRecord, MemoryState, Text, Time, UserName};
use rustc_hash::FxHashMap;

#[derive(Default)]
pub struct Records {
    all: FxHashMap<MemoryId, (Time, Arc<MemoryRecord>)>,
    /// Each user's candidates and confirmed records, in the order of their creation.
    live: FxHashMap<UserName, [BTreeSet<(Time, MemoryId)>; 2]>,
}

impl Records {
    pub fn has(&self, id: MemoryId) -> bool {
        self.all.contains_key(&id)
    }

    pub fn of(&self, user: &UserName, candidates: bool) -> Vec<Arc<MemoryRecord>> {
        let Some([unconfirmed, confirmed]) = self.live.get(user) else { return Vec::new() };
        let none = BTreeSet::new();
        confirmed.union(if candidates { unconfirmed } else { &none }).map(|(_, id)| self.all[id].1.clone()).collect()
    }

    pub fn change(&mut self, change: &MemoryChange, now: Time) -> Option<Arc<MemoryRecord>> {
        let id = match change {
            MemoryChange::Import(record) => {
                if !self.has(record.id) {
                    self.put(now, record.clone());
                }
                record.id
            }
            MemoryChange::Amend { user, id, amendment } => {
                let (_, record) = self.all.get(id).filter(|(_, record)| record.user == *user)?.clone();
                match amendment {
                    Amendment::Forget => self.set_state(*id, MemoryState::Forgotten),
                    Amendment::Keep if record.state != MemoryState::Candidate => {}
                    Amendment::Keep if record.expires.is_some_and(|end| end <= now) => {
                        self.set_state(*id, MemoryState::Forgotten)
                    }
                    Amendment::Keep => self.keep(&record),
                }
                *id
            }
        };
        Some(self.all[&id].1.clone())
    }

    pub fn put(&mut self, created: Time, record: Arc<MemoryRecord>) {
        let sets = self.live.entry(record.user.clone()).or_default();
        for (set, state) in sets.iter_mut().zip([MemoryState::Candidate, MemoryState::Confirmed]) {
            let _ = if record.state == state {
                set.insert((created, record.id))
            } else {
                set.remove(&(created, record.id))
            };
        }
        self.all.insert(record.id, (created, record));
    }

    fn keep(&mut self, new: &MemoryRecord) {
        let is_global = new.owner == MemoryOwner::Global && ["language", "verbosity"].contains(&new.kind.as_str());
        for old in self.of(&new.user, false) {
            if old.kind == new.kind && (old.owner == new.owner || is_global) {
                self.set_state(old.id, MemoryState::Forgotten);
            }
        }
        self.set_state(new.id, MemoryState::Confirmed);
    }

    fn set_state(&mut self, id: MemoryId, state: MemoryState) {
        let (created, record) = &self.all[&id];
        let value = if state == MemoryState::Forgotten { Text::default() } else { record.value.clone() };
        self.put(*created, Arc::new(MemoryRecord { state, value, ..MemoryRecord::clone(record) }));
    }
}
