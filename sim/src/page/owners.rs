//! Who owned each Run, and in what state it was, at any event. The ledger only knows how things ended.

use handsim_policy::{Commit, Row, RunId, RunState};
use rustc_hash::FxHashMap;
use serde::{Serialize, Serializer};

use crate::{
    Played,
    event::{Life, Record},
    ledger::Ledger,
};

#[derive(Default)]
pub struct Owners {
    tenures: FxHashMap<RunId, Vec<Tenure>>,
    states: FxHashMap<RunId, Vec<(u64, RunState)>>,
}

/// One epoch of a Run, from the event that began it to the one that ended it.
#[derive(Clone, Copy, Serialize)]
pub struct Tenure {
    #[serde(serialize_with = "by_name")]
    pub owner: Life,
    pub epoch: usize,
    pub from: u64,
    pub until: Option<u64>,
}

impl Owners {
    pub fn of(played: &Played) -> Self {
        let mut owners = Self::default();
        for (record, _) in &played.trace {
            for row in stored(record, &played.ledger).into_iter().flat_map(|commit| &commit.change.rows) {
                let (run, state, owner) = match row {
                    Row::Claim { run, .. } => (*run, RunState::Running, record.by),
                    Row::State { run, state } => (*run, *state, None),
                    _ => continue,
                };
                owners.states.entry(run).or_default().push((record.number, state));
                let tenures = owners.tenures.entry(run).or_default();
                tenures.last_mut().into_iter().for_each(|last| last.until = last.until.or(Some(record.number)));
                let epoch = tenures.len() + 1;
                tenures.extend(owner.map(|owner| Tenure { owner, epoch, from: record.number, until: None }));
            }
        }
        owners
    }

    pub fn tenures(&self, run: RunId) -> &[Tenure] {
        self.tenures.get(&run).map_or(&[], Vec::as_slice)
    }

    /// The epochs that had begun before this event.
    pub fn so_far(&self, run: RunId, event: u64) -> &[Tenure] {
        let tenures = self.tenures(run);
        &tenures[..tenures.partition_point(|it| it.from < event)]
    }

    pub fn owner_before(&self, run: RunId, event: u64) -> Option<Tenure> {
        self.so_far(run, event).last().copied().filter(|it| it.until.is_none_or(|until| until >= event))
    }

    pub fn state_before(&self, run: RunId, event: u64) -> Option<RunState> {
        self.states.get(&run)?.iter().rfind(|(since, _)| *since < event).map(|(_, state)| *state)
    }
}

/// The commit whose rows this very event stored.
pub fn stored<'a>(record: &'a Record, ledger: &Ledger) -> Option<&'a Commit> {
    let (commit, receipt) = record.event.commit()?;
    (receipt.refusal.is_none() && ledger.commits.get(&commit.id) == Some(&record.number)).then_some(commit)
}

fn by_name<S: Serializer>(life: &Life, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_str(life)
}
