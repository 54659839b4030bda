//! A source Run has at most one target, whole or absent, and then no Publication.

use handsim_policy::{Origin, Outcome, Row, RowKind, RunState};

use super::{Inquiry, Invariant};
use crate::ledger::Stored;

pub struct OneTarget;

impl Invariant for OneTarget {
    fn about(&self) -> (&'static str, &'static str) {
        ("one-target", "a source Run has at most one target, whole or absent, and then no Publication")
    }

    fn needs_rows(&self) -> &'static [RowKind] {
        &[RowKind::Run, RowKind::Result, RowKind::Publish, RowKind::State]
    }

    fn row(&mut self, row: &Row, stored: &Stored, it: &mut Inquiry) {
        let ledger = it.ledger;
        let Row::Run(target) = row else { return };
        let Some(source) = target.source.and_then(|source| ledger.runs.get(&source)) else { return };
        let name = || ledger.name(source.id());
        it.require(stored.case, source.target.is_none(), || format!("{} got a second target", name()));
        let original = &ledger.runs_of(stored.case).next().unwrap_or(source).record;
        let is_whole = target.grant.is_some()
            && target.conversation.user == original.conversation.user
            && ledger.conversations.get(&target.conversation.id).is_some_and(|new| new.runs.is_empty())
            && target.message.text == original.message.text
            && target.message.origin == Origin::ApplicationDerived { original: original.message.id };
        it.require(stored.case, is_whole, || {
            format!("the target of {} lacks a grant, a Conversation of its own or the user's original message", name())
        });
    }

    fn committed(&mut self, stored: &Stored, it: &mut Inquiry) {
        let ledger = it.ledger;
        for run in ledger.runs_of(stored.case).rev().take(2) {
            let last_turn = run.own_turn().into_iter().flat_map(|turn| &turn.actions);
            let mut results = last_turn.filter_map(|action| match action.outcome {
                Some(Outcome::HandedOff(target)) => Some(target),
                _ => None,
            });
            let (result, ended) = (results.next(), run.state == RunState::HandedOff);
            if result.is_none() && !ended && run.target.is_none() {
                continue;
            }
            let name = || ledger.name(run.id());
            it.require(
                stored.case,
                ended && result.is_some() && result == run.target && results.next().is_none(),
                || {
                    let target = run.target.map_or("missing".into(), |target| ledger.name(target));
                    format!(
                        "the handoff of {} is only partly stored: it is {}, and its target is {target}",
                        name(),
                        run.state
                    )
                },
            );
            it.require(stored.case, run.publication.is_none(), || format!("{} both handed off and published", name()));
        }
    }
}
