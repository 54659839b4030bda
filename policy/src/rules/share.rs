//! What crosses with a handoff: references by the context mode, and the package.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use super::input::result_provenance;
use crate::{
    ActionId, Attempt, Case, Context, Deployment, Exchange, Grant, Handoff, Handover, ItemId, Lookup, Outcome, Package,
    Page, Reference, Run, RunId, TOKENS_PER_ITEM,
    config::{ContextMode, Receives},
};

/// One handoff, under what its edge allows both in the frozen grant and at present.
pub(super) struct Crossing<'a> {
    pub present: &'a Deployment,
    pub case: &'a Case,
    pub action: ActionId,
    pub handoff: &'a Handoff,
    pub target: &'a Grant,
    pub mode: ContextMode,
    pub inherit: bool,
    pub package: bool,
}

impl Crossing<'_> {
    pub fn lookup(&self) -> Lookup {
        let conversation = self.case.latest().record.conversation.id;
        // More exchanges than this could never be in one input of the target.
        let limit = self.target.manifest.budget.input_tokens / TOKENS_PER_ITEM as u32 + 1;
        let selected = self.handoff.select.iter().filter(|_| self.mode == ContextMode::Selective);
        Lookup {
            case: Some(self.case.id),
            page: (self.mode == ContextMode::Full).then_some(Page { conversation, before: None, limit }),
            handed_to: self.inherit.then_some(conversation),
            named: selected.filter_map(|item| item.exchange()).collect(),
            ..Lookup::default()
        }
    }

    /// `None` when only the request crosses. Any mode but `isolated` needs the context of its lookup.
    pub fn handover(&self, context: Option<&Context>) -> Option<Arc<Handover>> {
        let shared = context.filter(|_| self.mode != ContextMode::Isolated).map(|context| self.references(context));
        let package = self.package.then(|| self.pack(shared.as_deref().unwrap_or_default()));
        (shared.is_some() || package.is_some())
            .then(|| Arc::new(Handover::new(self.mode, shared.unwrap_or_default(), package)))
    }

    fn references(&self, context: &Context) -> Vec<Reference> {
        let source = &self.case.latest().record;
        let named: BTreeMap<RunId, &Exchange> = context.named.iter().map(|it| (it.run, it)).collect();
        let handed = context.handed.iter().filter(|handed| handed.is_intact()).flat_map(|handed| &handed.references);
        let inherited = handed.filter_map(|it| Some((*named.get(&it.item.exchange()?)?, it.item)));
        let own = if self.mode == ContextMode::Full { &context.history } else { &context.named };
        let own = own.iter().filter(|exchange| exchange.conversation == source.conversation.id);
        let selected: BTreeSet<&ItemId> = self.handoff.select.iter().collect();
        let crossing =
            inherited.chain(own.flat_map(|it| it.items().map(move |id| (it, id)))).filter(|(exchange, id)| {
                *id != ItemId::Message(source.id)
                    && (self.mode == ContextMode::Full || selected.contains(id))
                    && exchange.text(*id).is_some_and(|(_, provenance)| self.target.may_read(self.present, provenance))
            });
        let reference = |(exchange, item): (&Exchange, ItemId)| {
            let publication = exchange.publication.as_ref().filter(|_| matches!(item, ItemId::Publication(_)));
            Reference { item, version: publication.map(|it| it.version()) }
        };
        crossing.map(reference).collect()
    }

    fn pack(&self, references: &[Reference]) -> Package {
        let runs = &self.case.runs;
        // What was gathered goes on for as long as every edge passes a package.
        let first = runs.iter().rposition(|run| run.package().is_none()).unwrap_or(0);
        let clean = self.clean_turns(&runs[first..], references);
        let mut attempts = Vec::new();
        for run in &runs[first..] {
            let granted = &run.grant().manifest.tools;
            for (action, slot) in run.slots() {
                // A name that the model made up is text like any other.
                if !slot.action.call().is_some_and(|call| granted.contains_key(&call.tool)) {
                    continue;
                }
                let result = matches!(slot.outcome, Some(Outcome::Returned(_) | Outcome::ToolError(_)))
                    && self.target.may_read(self.present, &result_provenance(run, slot));
                let lasts =
                    slot.intent.is_some() || matches!(slot.outcome, Some(Outcome::Unavailable | Outcome::Unknown));
                if action.run == self.action.run || result || lasts {
                    attempts.push(Attempt { action, arguments: clean.contains(&(action.run, action.turn)), result });
                }
            }
        }
        let has_note = self.handoff.note.is_some() && clean.contains(&(self.action.run, self.action.turn));
        // What a model is shown it can write to any source that takes text.
        let mut sources = self.present.config().sources.values();
        let scope = sources.all(|source| !source.takes_text || source.receives.contains(&Receives::Scope));
        Package { reason: self.handoff.reason, scope, attempts, note: has_note.then_some(self.action) }
    }

    /// The turns whose text may cross, because everything that it was written from may.
    fn clean_turns(&self, runs: &[Arc<Run>], references: &[Reference]) -> BTreeSet<(RunId, u32)> {
        let shared: BTreeSet<ItemId> = references.iter().map(|reference| reference.item).collect();
        let mut clean = BTreeSet::new();
        for run in runs {
            let with_arguments = run.package().into_iter().flat_map(|it| &it.attempts).filter(|it| it.arguments);
            let with_arguments: BTreeSet<ActionId> = with_arguments.map(|attempt| attempt.action).collect();
            for (index, turn) in (0..).zip(&run.turns) {
                let is_clean = |id: ActionId| clean.contains(&(id.run, id.turn));
                let crosses = |item: &ItemId| match *item {
                    ItemId::Message(of) if of == run.record.id => true,
                    ItemId::Message(_) | ItemId::Reply(_) | ItemId::Publication(_) => shared.contains(item),
                    ItemId::Memory(_) | ItemId::Package(_) | ItemId::Stub(_) => true,
                    ItemId::Attempt(id) => !with_arguments.contains(&id) || is_clean(id),
                    ItemId::Note(id) | ItemId::Task(id) => is_clean(id),
                    ItemId::Action(id) => match run.slot(id).and_then(|slot| slot.outcome.as_ref()) {
                        Some(Outcome::Answered(_)) => is_clean(id) && shared.contains(&ItemId::Reply(id)),
                        Some(Outcome::Reported { turn, .. }) => is_clean(ActionId { turn: *turn, ..id }),
                        _ => is_clean(id),
                    },
                };
                if self.target.may_read(self.present, &turn.provenance) && turn.receipt.included.iter().all(crosses) {
                    clean.insert((run.record.id, index));
                }
            }
        }
        clean
    }
}
