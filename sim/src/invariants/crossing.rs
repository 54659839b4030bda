//! What a handoff may share, and what it must. `no-leak` asks the first, and `faithful-context` the second.

use std::collections::BTreeSet;

use handsim_policy::{
    ActionId, Handoff, Handover, ItemId, Lease, Outcome, Package, Row, SourceName, TOKENS_PER_ITEM,
    config::{ContextMode, Receives},
};
use rustc_hash::FxHashSet;

use super::{
    grounds::{self, Terms},
    rights::{Reader, Standing},
};
use crate::{
    ledger::{ActionFacts, Ledger, Moment, RunFacts},
    tell,
};

pub struct Crossing<'a> {
    /// The target, with the source's Run.
    target: Reader<'a>,
    action: ActionId,
    handoff: &'a Handoff,
    terms: Terms,
    handover: Option<&'a Handover>,
    shared: FxHashSet<ItemId>,
}

/// Judges what crosses at the row that settles it: the confirmation if there is one, else the target's.
pub fn judge(
    ledger: &Ledger,
    row: &Row,
    complaint: impl FnOnce(&Crossing) -> Option<String>,
) -> Option<Option<String>> {
    let (source, action, handover) = match row {
        Row::Ask { action, confirmation: Some(it), .. } => {
            (ledger.runs.get(&action.run)?, ledger.action(*action)?, &it.handover)
        }
        Row::Run(target) => {
            let source = ledger.runs.get(&target.source?)?;
            (source, source.handed_off().filter(|(action, _)| action.confirmation.is_none())?.0, &target.handover)
        }
        _ => return None,
    };
    let (handoff, present) = (action.action.handoff()?, ledger.present());
    let sources: Option<BTreeSet<SourceName>> = source.sources_after(handoff);
    let reader = Reader::of(ledger, Lease { run: source.id(), epoch: source.epoch })?;
    let since = Moment { revision: ledger.revision(), ..reader.since };
    let target =
        Reader { agent: present.agents.get_key_value(&handoff.to)?, sources: sources.as_ref(), since, ..reader };
    let shared = handover.iter().flat_map(|it| &it.references).map(|reference| reference.item).collect();
    let terms = grounds::terms(source, handoff, present)?;
    let complaint =
        complaint(&Crossing { target, action: action.id, handoff, terms, handover: handover.as_deref(), shared });
    Some(complaint.map(|what| format!("the handoff of {} to {} {what}", ledger.name(source.id()), handoff.to)))
}

impl<'a> Crossing<'a> {
    pub fn excess(&self) -> Option<String> {
        let ledger = self.target.ledger;
        for reference in &self.handover?.references {
            if let Standing::Barred(why) = self.standing(reference.item) {
                return Some(format!("shares {}, but {why}", tell::item(reference.item, ledger)));
            }
        }
        let package = self.package()?;
        if !self.terms.package {
            return Some("passes a package along an edge that has none".into());
        }
        if package.scope && self.scope_could_be_told() {
            return Some(
                "shows its model the scope, which free text could take to a source that does not receive it".into(),
            );
        }
        if package.note.is_some_and(|note| note != self.action || !self.is_clean(note)) {
            return Some("passes a note that was written from something that may not cross".into());
        }
        let unfit = package.attempts.iter().find(|packed| {
            let call = self.calls().find(|call| call.id == packed.action);
            call.is_none_or(|call| {
                (packed.result && !self.is_readable(call)) || (packed.arguments && !self.is_clean(call.id))
            })
        });
        unfit.map(|it| format!("passes more of {} than may cross", tell::item(ItemId::Attempt(it.action), ledger)))
    }

    pub fn lack(&self) -> Option<String> {
        let Reader { ledger, run, agent: (_, agent), .. } = self.target;
        let conversation = ledger.conversations.get(&run.record.conversation.id)?;
        let is_missing = |item: &ItemId| !self.shared.contains(item) && self.standing(*item) == Standing::Due;
        let missing = match self.terms.mode {
            ContextMode::Isolated => None,
            ContextMode::Selective => self.handoff.select.iter().copied().find(is_missing),
            ContextMode::Full => {
                // Those that came after the read may have pushed older ones out.
                let could_fit = (u64::from(agent.budget.input_tokens) / TOKENS_PER_ITEM) as usize;
                let own = conversation.runs.iter().rev().take(could_fit).flat_map(|(_, run)| ledger.runs[run].items());
                own.chain(conversation.references(ledger)).find(is_missing)
            }
        };
        if let Some(item) = missing {
            return Some(format!("does not share {}", tell::item(item, ledger)));
        }
        if !self.terms.package {
            return None;
        }
        let Some(package) = self.package().filter(|package| package.reason == self.handoff.reason) else {
            return Some("lacks its package, or the model's reason".into());
        };
        if !package.scope && !self.scope_could_be_told() {
            return Some("leaves the scope out of its package".into());
        }
        if self.handoff.note.is_some() && package.note.is_none() && self.is_clean(self.action) {
            return Some("drops a note that may cross".into());
        }
        let lost = self.calls().find(|call| {
            let gathered =
                matches!(call.outcome, Some(Outcome::Returned(_) | Outcome::ToolError(_))) && self.is_readable(call);
            let packed = package.attempts.iter().find(|packed| packed.action == call.id);
            let lasts = call.intent.is_some() || call.outcome == Some(Outcome::Unavailable);
            packed.map_or(gathered || lasts || call.id.run == run.id(), |packed| gathered && !packed.result)
        });
        lost.map(|call| format!("leaves {} out of its package", tell::item(ItemId::Attempt(call.id), ledger)))
    }

    fn scope_could_be_told(&self) -> bool {
        self.target.ledger.present().sources.values().any(|it| it.takes_text && !it.receives.contains(&Receives::Scope))
    }

    fn package(&self) -> Option<&'a Package> {
        self.handover?.package.as_ref()
    }

    fn standing(&self, item: ItemId) -> Standing {
        match self.terms.mode {
            _ if item == ItemId::Message(self.target.run.id()) => {
                Standing::Barred("it is the request, which crosses by itself")
            }
            ContextMode::Isolated => Standing::Barred("the mode is `isolated`"),
            ContextMode::Selective if !self.handoff.select.contains(&item) => Standing::Barred("it was not selected"),
            _ => self.target.with_taints(item, self.target.in_conversation(item, self.terms.inherit)),
        }
    }

    /// The calls of granted tools by the source, and by each earlier hop that packages lead back to.
    fn calls(&self) -> impl Iterator<Item = &'a ActionFacts> + use<'a> {
        let ledger = self.target.ledger;
        let earlier = |run: &&'a RunFacts| run.package().and_then(|_| ledger.runs.get(&run.record.source?));
        std::iter::successors(Some(self.target.run), earlier)
            .flat_map(|run| run.actions().filter(|it| it.action.call().is_some_and(|call| run.tool(call).is_some())))
    }

    fn is_readable(&self, call: &ActionFacts) -> bool {
        self.target.reads(&call.taint).allows()
    }

    /// Whether all that the author of this action saw may cross, and all that was behind that in turn.
    fn is_clean(&self, written: ActionId) -> bool {
        let ledger = self.target.ledger;
        let (mut pending, mut visited) = (vec![written], FxHashSet::default());
        while let Some(ActionId { run, turn, .. }) = pending.pop() {
            let Some((run, turn)) = ledger.runs.get(&run).and_then(|run| Some((run, run.turns.get(turn as usize)?)))
            else {
                return false;
            };
            if !visited.insert((run.id(), turn.sealed)) {
                continue;
            }
            let mut users_texts = Vec::new();
            for &item in &turn.receipt.included {
                match item {
                    ItemId::Message(of) if of == run.id() => {}
                    ItemId::Message(_) | ItemId::Reply(_) | ItemId::Publication(_) => users_texts.push(item),
                    ItemId::Memory(_) | ItemId::Package(_) | ItemId::Stub(_) => {}
                    ItemId::Attempt(id) => pending.extend(run.packed(id).filter(|it| it.arguments).map(|_| id)),
                    ItemId::Note(id) | ItemId::Task(id) => pending.push(id),
                    ItemId::Action(id) => {
                        pending.push(id);
                        match run.action(id).and_then(|it| it.outcome.as_ref()) {
                            Some(Outcome::Answered(_)) => users_texts.push(ItemId::Reply(id)),
                            Some(Outcome::Reported { turn, .. }) => pending.push(ActionId { turn: *turn, ..id }),
                            _ => {}
                        }
                    }
                }
            }
            if !self.target.reads(&turn.seen).allows() || !users_texts.iter().all(|item| self.shared.contains(item)) {
                return false;
            }
        }
        true
    }
}
