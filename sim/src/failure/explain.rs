//! The few events that led to a violation.

use handsim_policy::CaseId;

use crate::{
    Played,
    event::{ClientRequest, Event, Impact, Record, StoreCall},
    invariants::SETTLES,
    ledger::Ledger,
    tell,
};

/// How many other events are told after each fault, and before the violation.
const AFTER_A_FAULT: usize = 2;
const BEFORE_THE_END: usize = 3;
const FAULT_LIMIT: usize = 8;

pub fn explain(played: &Played) -> Vec<String> {
    let mut lines = Vec::new();
    let mut skipped = 0;
    for (record, told) in sift(played) {
        if !told {
            skipped += u64::from(!lines.is_empty());
            continue;
        }
        if skipped > 0 {
            lines.push(format!("{:>9}      ({})", "", tell::plural(std::mem::take(&mut skipped), "more event")));
        }
        lines.push(tell::line(record, &played.ledger) + if is_fault(record) { "    <- the fault" } else { "" });
    }
    lines
}

/// The events that `explain` tells.
pub fn key_events(played: &Played) -> impl Iterator<Item = &Record> {
    sift(played).into_iter().filter_map(|(record, told)| told.then_some(record))
}

/// Each event that matters, and whether it is told.
fn sift(played: &Played) -> Vec<(&Record, bool)> {
    let (Some(violation), Some(((last, _), earlier))) = (&played.violation, played.trace.split_last()) else {
        return Vec::new();
    };
    let ledger = &played.ledger;
    let telling =
        earlier.iter().map(|(record, _)| record).filter(|it| is_fault(it) || matters(it, violation.case, ledger));
    // Whatever comes next after a missed deadline is no part of the story.
    let telling: Vec<&Record> = telling.chain((violation.invariant != SETTLES).then_some(last)).collect();

    let mut told = vec![false; telling.len()];
    let faults = telling.iter().enumerate().filter(|(_, record)| is_fault(record)).map(|(index, _)| index);
    for index in faults.rev().take(FAULT_LIMIT) {
        told.iter_mut().skip(index).take(1 + AFTER_A_FAULT).for_each(|told| *told = true);
    }
    told.iter_mut().rev().take(1 + BEFORE_THE_END).for_each(|told| *told = true);
    telling.into_iter().zip(told).collect()
}

fn is_fault(record: &Record) -> bool {
    matches!(record.event, Event::Fault { .. })
}

/// What changes something: in the case at fault, or in the world around every case.
fn matters(record: &Record, case: Option<CaseId>, ledger: &Ledger) -> bool {
    let changes_its_case = match &record.event {
        Event::Deployed { revision, .. } => return *revision > 1,
        Event::Step { verb, .. } => return *verb == "restart",
        Event::EligibilitySet { .. } | Event::SupplierSet { .. } | Event::Thawed => return true,
        Event::ToolReceived { effect, .. } => *effect != Impact::None,
        Event::Requested(visit) => matches!(visit.request, ClientRequest::Change(_)),
        Event::Store { call: StoreCall::Amend(_), .. } => return record.by.is_some(),
        Event::EligibilityAnswered { .. } | Event::Unanswered(_) => true,
        // Of two processes that race to claim a Run, the loser is no part of the story.
        event => event
            .commit()
            .is_some_and(|(commit, receipt)| receipt.refusal.is_none() || commit.change.guards.lapsed.is_none()),
    };
    changes_its_case && (case.is_none() || ledger.case_in(&record.event) == case)
}
