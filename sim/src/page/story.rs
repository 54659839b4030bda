//! A run in plain words: which events tell it, and what they mean.

use std::collections::BTreeSet;

use handsim_policy::Row;
use strum::EnumMessage;

use super::owners::{Owners, stored};
use crate::{
    Played,
    event::{Event, Record},
    failure::key_events,
    invariants::{self, ALWAYS, DETERMINISTIC, EXPECT, SAME_DIGEST},
    ledger::{Author, Ledger, Stored},
};

/// How many faults tell a run that does not fail.
const FAULT_LIMIT: usize = 4;

/// What the terminal tells of a failure, and also how its case began and what its faults did to a process.
pub fn events(played: &Played) -> Vec<u64> {
    let (records, ledger) = (|| played.trace.iter().map(|(record, _)| record), &played.ledger);
    let Some(violation) = &played.violation else {
        let faults = records().filter(|it| matches!(it.event, Event::Fault { .. }));
        return faults.take(FAULT_LIMIT).map(|it| it.number).collect();
    };
    let mut told: BTreeSet<u64> = key_events(played).map(|record| record.number).collect();
    // What each process was last struck by, if that fault is told.
    let mut struck = BTreeSet::new();
    for (record, process) in records().filter_map(|record| Some((record, record.by?.process))) {
        match record.event {
            Event::Fault { .. } if told.contains(&record.number) => _ = struck.insert(process),
            Event::Crashed(_) | Event::Frozen(_) if struck.remove(&process) => _ = told.insert(record.number),
            _ => {}
        }
    }
    if let Some(case) = violation.case {
        let asked =
            records().find(|it| matches!(it.event, Event::Requested(_)) && ledger.case_in(&it.event) == Some(case));
        told.extend(asked.map(|it| it.number));
        told.extend(ledger.runs_of(case).map(|run| run.born).filter(|born| *born <= violation.event));
    }
    told.into_iter().collect()
}

/// What must hold for this invariant not to fail.
pub fn rule(invariant: &str) -> &'static str {
    match invariant {
        EXPECT => "each step ends as its `expect` says, and each `inject` fires",
        ALWAYS => "what the scenario's `[always]` table rules out never happens",
        SAME_DIGEST => "memory and PostgreSQL play a run alike",
        DETERMINISTIC => "a seed plays alike each time",
        _ => invariants::catalogue().into_iter().find(|(name, _)| *name == invariant).map_or("", |(_, rule)| rule),
    }
}

/// What an event means, where its sentence alone takes knowledge of the runtime.
pub fn gloss(record: &Record, owners: &Owners, ledger: &Ledger) -> Option<String> {
    match &record.event {
        Event::Fault { injection, .. } => injection.fault.get_documentation().map(Into::into),
        Event::Frozen(_) => Some("until it thaws it does nothing, so it renews no lease".into()),
        Event::Thawed => Some("it goes on where it stopped, unaware of what happened since".into()),
        Event::Crashed(down_for) => Some(format!("it loses all that it has not stored, and is back in {down_for}")),
        _ => new_owner(record, owners, ledger).or_else(|| former_owner(record, owners, ledger)),
    }
}

fn new_owner(record: &Record, owners: &Owners, ledger: &Ledger) -> Option<String> {
    let change = &stored(record, ledger)?.change;
    let run = change.rows.iter().find(|row| matches!(row, Row::Claim { .. }))?.run()?;
    let (by, name, epoch) = (record.by?, ledger.name(run), owners.so_far(run, record.number).len() + 1);
    Some(match owners.owner_before(run, record.number) {
        Some(old) if change.guards.lapsed.is_some() && old.owner.process == by.process => {
            let held = if old.owner == by { "its own lease" } else { "the lease that it held before it died" };
            format!("{held} has run out, so {by} takes {name} anew, and epoch {} has passed", old.epoch)
        }
        Some(old) if change.guards.lapsed.is_some() => {
            format!(
                "the lease of {} has run out, so {by} takes {name} over, and epoch {} has passed",
                old.owner, old.epoch
            )
        }
        Some(old) => format!("{by} takes {name} from {}, with no check that its lease has run out", old.owner),
        None => format!("{by} now owns {name}, in epoch {epoch}"),
    })
}

fn former_owner(record: &Record, owners: &Owners, ledger: &Ledger) -> Option<String> {
    let ((commit, receipt), by) = (record.event.commit()?, record.by?);
    let is_first = ledger.commits.get(&commit.id) == Some(&record.number);
    let rows = commit.change.rows.iter().filter(|_| is_first && Stored::new(commit, None).author == Author::Owner);
    let (run, epochs) =
        rows.filter_map(Row::run).map(|run| (run, owners.so_far(run, record.number))).find(|(_, it)| !it.is_empty())?;
    let (own, latest) = (epochs.iter().rfind(|it| it.owner == by)?, epochs.last()?);
    let verdict = if receipt.refusal.is_some() { "so the store refuses it" } else { "yet the store takes it" };
    let name = ledger.name(run);
    (own.epoch < latest.epoch).then(|| {
        format!("{by} writes as the owner of epoch {}, but {name} has gone to {}, {verdict}", own.epoch, latest.owner)
    })
}
