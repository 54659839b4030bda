//! The same run without its faults, and where the two part.

use handsim_scenarios::Scenario;
use serde::Serialize;

use super::{
    entry::{Entry, Tone},
    owners::Owners,
    route::Router,
};
use crate::{
    Bench, Plan, Played, SimError, Stores,
    event::{Event, Kind, Record, StoreReply},
    hash::digest,
    markers::without_markers,
};

/// How many events of the other run are shown.
const INSTEAD_LIMIT: usize = 3;

#[derive(Serialize)]
pub struct Baseline {
    /// How many fired in this run.
    faults: usize,
    /// The first event of this run that the other does not have in its place.
    parts_at: Option<u64>,
    /// What the other has there, and next.
    instead: Vec<Entry>,
    /// The invariant that fails even so, and how.
    violation: Option<(&'static str, String)>,
    /// Where the case at fault comes to rest.
    ending: Option<String>,
}

impl Baseline {
    pub fn of(scenario: &Scenario, plan: &Plan, played: &Played) -> Result<Option<Self>, SimError> {
        let faults = played.trace.iter().filter(|(record, _)| matches!(record.event, Event::Fault { .. })).count();
        if faults == 0 {
            return Ok(None);
        }
        // Draws are keyed, so the timing stays. A step's `expect` is about its `inject`, so both are set aside.
        let calm = Plan::pinned(plan.seed, plan.story, Vec::new()).with_code_of(plan).traced();
        let other = Bench::new(&Stores::Memory)?.play(scenario, &calm)?;
        let agreed = compared(played).zip(compared(&other)).take_while(|(one, other)| alike(one, other)).count();
        let parts_at = compared(played).nth(agreed).map(|record| record.number);

        let (owners, ledger) = (Owners::of(&other), &other.ledger);
        let router = Router::new(&other, &owners);
        let case = played.violation.as_ref().and_then(|violation| violation.case);
        let mut rest = compared(&other).skip(agreed).filter(|_| parts_at.is_some());
        let first = rest.next();
        let followed = first.and_then(|first| ledger.case_in(&first.event)).or(case);
        let next = rest.filter(|it| Tone::of(&it.event) != Tone::Routine && ledger.case_in(&it.event) == followed);
        let instead = first.into_iter().chain(next).take(INSTEAD_LIMIT);
        Ok(Some(Self {
            faults,
            parts_at,
            instead: instead.map(|record| Entry::new(record, &router, ledger, None)).collect(),
            violation: other.violation.as_ref().map(|it| (it.invariant, without_markers(&it.message))),
            ending: case.and_then(|case| ledger.latest(case)).map(|run| run.state.to_string()),
        }))
    }
}

/// A fault is no difference, and neither is the death, freeze or deploy that it consists of. What follows from it is.
fn compared(played: &Played) -> impl Iterator<Item = &Record> {
    use Kind::*;
    let records = played.trace.iter().map(|(record, _)| record);
    records.filter(|it| {
        !matches!(Kind::from(&it.event), Fault | Crashed | Started | Frozen | Thawed | ActorCrashed | Deployed)
    })
}

fn alike(one: &Record, other: &Record) -> bool {
    let essence = |it: &Record| (it.at, it.by.map(|by| by.process), Kind::from(&it.event), content(&it.event));
    essence(one) == essence(other)
}

/// Without the number of the event that sent a request, the revision that each answer of the store names,
/// and `waits`, which foretells a fault.
fn content(event: &Event) -> u64 {
    match event {
        Event::Requested(visit) => digest(0, &(&visit.caller, &visit.request)),
        Event::Replied { visit, reply } => digest(0, &(&visit.caller, &visit.request, reply)),
        Event::ModelAsked { input, .. } => digest(0, input),
        Event::ToolSent { dispatch, .. } => digest(0, dispatch),
        Event::Store { call, reply: Ok(StoreReply::Receipt(it)), .. } => digest(0, &(call, it.refusal)),
        Event::Store { call, reply: Ok(StoreReply::Snapshot(it)), .. } => {
            digest(0, &(call, &it.conversation, &it.case))
        }
        event => digest(0, event),
    }
}
