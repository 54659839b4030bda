//! The items that come from outside the case: Memory, History, and what the Conversation was handed.

use std::collections::BTreeMap;

use super::fit::Fitter;
use crate::{Content, Context, Digest, Exchange, Grant, ItemId, Omission, Reference};

/// A record that is not this agent's is not listed either: its id would say that another business has one.
pub(super) fn memories(fitter: &mut Fitter, grant: &Grant, context: &Context) {
    for record in context.memories.iter().rev().filter(|record| grant.may_recall(&record.kind)) {
        let is_ours = match &record.owner {
            crate::MemoryOwner::Business { operator, domain } => {
                (operator, domain) == (&grant.identity.operator, &grant.identity.domain)
            }
            _ => true,
        };
        if let Some(taint) = record.taint(context.now).filter(|_| is_ours) {
            let content = Content::Memory { kind: record.kind.clone(), value: record.value.clone() };
            fitter.offer(ItemId::Memory(record.id), content, &taint);
        }
    }
}

pub(super) fn history(fitter: &mut Fitter, context: &Context) {
    for exchange in context.history.iter().rev() {
        exchange.items().rev().for_each(|id| project(fitter, exchange, id));
    }
}

pub(super) fn references(fitter: &mut Fitter, context: &Context) {
    let Some(handed) = &context.handed else { return };
    let exchanges: BTreeMap<_, _> = context.named.iter().map(|exchange| (exchange.run, exchange)).collect();
    for reference in handed.references.iter().rev() {
        let exchange = reference.item.exchange().and_then(|run| exchanges.get(&run));
        match exchange.filter(|exchange| handed.is_intact() && is_as_referenced(exchange, reference)) {
            Some(exchange) => project(fitter, exchange, reference.item),
            None => fitter.omit(reference.item, Omission::Altered),
        }
    }
}

fn is_as_referenced(exchange: &Exchange, reference: &Reference) -> bool {
    let ItemId::Publication(_) = reference.item else { return true };
    exchange.publication.as_ref().is_some_and(|it| {
        reference.version == Some(it.version()) && (it.deleted || it.digest == Digest::of(it.text.as_bytes()))
    })
}

fn project(fitter: &mut Fitter, exchange: &Exchange, id: ItemId) {
    match exchange.text(id) {
        _ if fitter.is_closed() => fitter.close(),
        Some((text, provenance)) => drop(fitter.offer(id, Content::Text(text.clone()), provenance)),
        None => fitter.omit(id, Omission::Deleted),
    }
}
