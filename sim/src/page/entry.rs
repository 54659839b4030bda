//! One line of the diagram.

use handsim_policy::Time;
use serde::Serialize;

use super::route::{Route, Router};
use crate::{
    event::{ClientRequest, Event, Record, StoreCall, StoreReply},
    ledger::Ledger,
    tell,
};

#[derive(Serialize)]
pub struct Entry {
    pub(super) number: u64,
    pub(super) at: Time,
    pub(super) kind: &'static str,
    pub(super) tone: Tone,
    pub(super) text: String,
    /// What it means, in plainer words.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) gloss: Option<String>,
    #[serde(flatten)]
    pub(super) route: Route,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Tone {
    /// It changes nothing, or only keeps a lease.
    Routine,
    Plain,
    /// The store takes a commit.
    Stored,
    /// Something is refused, lost or stopped.
    Trouble,
    Fault,
}

impl Entry {
    pub fn new(record: &Record, router: &Router, ledger: &Ledger, gloss: Option<String>) -> Self {
        let Record { number, at, ref event, .. } = *record;
        let (text, route) = (text(record, ledger), router.route(record));
        Self { number, at, kind: event.into(), tone: Tone::of(event), text, gloss, route }
    }
}

impl Tone {
    pub fn of(event: &Event) -> Self {
        match event {
            Event::Fault { .. } => Self::Fault,
            Event::Store { reply: Ok(reply), call, .. } => match (call, reply) {
                (_, StoreReply::Receipt(receipt)) if receipt.refusal.is_some() => Self::Trouble,
                (StoreCall::Renew(asked, _), StoreReply::Renewed(kept)) if asked.len() > kept.len() => Self::Trouble,
                (StoreCall::Commit(_) | StoreCall::Amend(_) | StoreCall::Open(_), _) => Self::Stored,
                _ => Self::Routine,
            },
            Event::Store { .. }
            | Event::Replied { reply: Err(_), .. }
            | Event::ToolReceived { reply: None, .. }
            | Event::Unanswered(_)
            | Event::Crashed(_)
            | Event::Frozen(_)
            | Event::ActorCrashed
            | Event::ActorFailed { .. } => Self::Trouble,
            Event::Requested(visit) | Event::Replied { visit, .. } => match visit.request {
                ClientRequest::Status(_) | ClientRequest::History(_) | ClientRequest::Memories => Self::Routine,
                _ => Self::Plain,
            },
            Event::Notified | Event::Audited { .. } => Self::Routine,
            _ => Self::Plain,
        }
    }
}

/// A trace has a column for the process. Here it is the subject of a sentence that has no other.
fn text(record: &Record, ledger: &Ledger) -> String {
    let sentence = tell::sentence(record, ledger);
    match (&record.event, record.by) {
        (_, None)
        | (Event::ModelReceived { .. } | Event::ToolReceived { .. } | Event::EligibilityAnswered { .. }, _) => sentence,
        (Event::Fault { .. } | Event::ActorCrashed | Event::ActorFailed { .. }, Some(by)) => {
            format!("in {by}, {sentence}")
        }
        (_, Some(by)) => format!("{by} {sentence}"),
    }
}
