//! The stretches of a run during which something is dead, frozen or out of reach.

use handsim_policy::{Period, SourceName};
use handsim_scenarios::{Fault, Point};
use serde::Serialize;

use crate::{
    Played,
    event::{Event, Record},
};

#[derive(Serialize)]
pub struct Spell {
    /// One lane, or a group of them.
    pub(super) lanes: String,
    pub(super) what: &'static str,
    /// The event that begins it, and the first that comes after it.
    pub(super) from: u64,
    pub(super) until: u64,
}

pub fn spells(played: &Played) -> Vec<Spell> {
    let trace = &played.trace;
    let first_at = |time| trace.partition_point(|(record, _)| record.at < time) as u64 + 1;
    let spell = |record: &Record| {
        let (lanes, what, after, lasts) = match &record.event {
            Event::Crashed(lasts) => (record.by?.to_string(), "dead", Period::ZERO, *lasts),
            Event::Frozen(lasts) => (record.by?.to_string(), "frozen", Period::ZERO, *lasts),
            Event::SupplierSet { source, up: false } => {
                let until = restored(source, &trace[record.number as usize..]).unwrap_or(trace.len() as u64 + 1);
                return Some(Spell { lanes: format!("supplier/{source}"), what: "down", from: record.number, until });
            }
            Event::Fault { injection, .. } => {
                let (lanes, what) = match (injection.fault, &injection.at) {
                    (Fault::Partition, _) => (record.by?.to_string(), "cut off"),
                    (Fault::StoreOutage, _) => ("store".into(), "down"),
                    (Fault::EligibilityOutage, _) => ("eligibility".into(), "down"),
                    (Fault::SupplierOutage, Point::Tool(tool)) => (format!("supplier/{}", tool.parts()?.0), "down"),
                    (Fault::SupplierOutage, _) => ("supplier".into(), "down"),
                    _ => return None,
                };
                (lanes, what, injection.after, injection.lasts?)
            }
            _ => return None,
        };
        let begins = record.at + after;
        Some(Spell { lanes, what, from: first_at(begins).max(record.number), until: first_at(begins + lasts) })
    };
    trace.iter().filter_map(|(record, _)| spell(record)).filter(|it| it.from < it.until).collect()
}

fn restored(supplier: &SourceName, later: &[(Record, u64)]) -> Option<u64> {
    let restores = |event: &Event| matches!(event, Event::SupplierSet { source, up: true } if source == supplier);
    later.iter().find(|(record, _)| restores(&record.event)).map(|(record, _)| record.number)
}
