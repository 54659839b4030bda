//! Whose code made two plays of one run differ.

use super::Plugins;
use crate::{
    Played,
    event::{Event, Record},
    hash::digest,
};

const ADVICE: &str =
    "Look for the real clock, unseeded randomness, the order of a HashMap, threads, or state that outlives a run";

impl Plugins {
    /// The two plays have the first `agreed` events in common. `None` when nothing of the user's can be the cause.
    pub(crate) fn blame(&self, plays: [&Played; 2], agreed: usize) -> Option<String> {
        let parts = self.0.as_ref()?;
        let [one, other] = plays.map(|played| played.trace.get(agreed).map(|(record, _)| record));
        let failed = plays.iter().filter_map(|played| played.violation.as_ref());
        let judge = failed.filter(|it| it.event <= agreed as u64).find(|it| self.rule(it.invariant).is_some());
        let answered = one.zip(other).filter(|(one, other)| question(one) == question(other));
        let culprit = match (judge, answered.map(|(record, _)| &record.event)) {
            (Some(violation), _) => format!("invariant `{}`", violation.invariant),
            (_, Some(Event::ToolReceived { dispatch, .. })) => {
                let (source, _) = dispatch.call.tool.parts().filter(|(it, _)| parts.suppliers.contains_key(*it))?;
                format!("supplier `{source}`")
            }
            (_, Some(Event::Store { .. } | Event::Audited { .. })) if parts.store.is_some() => "store".into(),
            _ if parts.flaws.is_empty() => return None,
            _ => format!(
                "flaw {}",
                parts.flaws.iter().map(|(name, _)| format!("`{name}`")).collect::<Vec<_>>().join(" or ")
            ),
        };
        Some(format!("Your {culprit} is not deterministic. {ADVICE}"))
    }
}

/// What a supplier or the store was asked, apart from its answer. Whoever is asked alike must answer alike.
fn question(record: &Record) -> u64 {
    match &record.event {
        Event::ToolReceived { dispatch, .. } => digest(record.at.0, dispatch),
        Event::Store { call, .. } => digest(record.at.0, call),
        Event::Audited { id, .. } => digest(record.at.0, id),
        _ => digest(0, record),
    }
}
