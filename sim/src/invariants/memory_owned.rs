//! An input holds only the Memory records that its agent may read. That is only as good as the records, so it also
//! holds that a model writes candidates only, for its own business, and that only their user keeps or forgets them.

use handsim_policy::{
    ActionKind, Amendment, ItemId, MemoryChange, MemoryOwner, MemoryRecord, MemoryState, Row, RowKind,
};

use super::{
    Inquiry, Invariant, grounds,
    rights::{Reader, Standing},
};
use crate::{
    event::{ClientRequest, Event, Kind, Record, Served, StoreCall},
    ledger::{RunFacts, Stored},
    tell,
};

pub struct MemoryOwned;

impl Invariant for MemoryOwned {
    fn about(&self) -> (&'static str, &'static str) {
        ("memory-owned", "an input holds only the Memory records that its agent may read")
    }

    fn needs(&self) -> &'static [Kind] {
        &[Kind::ModelAsked, Kind::Store, Kind::Replied]
    }

    fn event(&mut self, record: &Record, it: &mut Inquiry) {
        let ledger = it.ledger;
        match &record.event {
            Event::ModelAsked { input, .. } if !ledger.memories.records.is_empty() => {
                let Some(reader) = Reader::of(ledger, input.lease) else { return };
                if !ledger.memories.confirmed_of(&reader.grant.identity.user).is_empty() {
                    it.count(reader.run.case);
                }
                let ours = MemoryOwner::Business {
                    operator: reader.grant.identity.operator.clone(),
                    domain: reader.grant.identity.domain.clone(),
                };
                let is_foreign = |(item, _): &(ItemId, _)| {
                    let record = if let ItemId::Memory(id) = item { ledger.memories.records.get(id) } else { None };
                    record.is_some_and(|it| it.record.owner != ours && it.record.owner != MemoryOwner::Global)
                };
                if input.receipt.left_out.iter().any(is_foreign) {
                    let name = ledger.name(input.lease.run);
                    it.fail(
                        Some(reader.run.case),
                        format!("a receipt of {name} tells that another business has a record"),
                    );
                }
                for item in input.items.iter().filter(|item| matches!(item.id, ItemId::Memory(_))) {
                    if let Standing::Barred(why) = reader.standing(item.id) {
                        let (name, item) = (ledger.name(input.lease.run), tell::item(item.id, ledger));
                        it.fail(
                            Some(reader.run.case),
                            format!("{} was shown, for {name}, {item}, but {why}", input.speaker()),
                        );
                    }
                }
            }
            Event::Store { call: StoreCall::Amend(change), .. } => {
                if let MemoryChange::Amend { user, id, amendment } = &**change
                    && !ledger.amendments.contains(&(user.clone(), *id, *amendment))
                {
                    it.fail(
                        None,
                        format!("{} was changed, and {user} never asked", tell::item(ItemId::Memory(*id), ledger)),
                    );
                }
            }
            Event::Replied { visit, reply: Ok(Served::Memories(_)) } => {
                let ClientRequest::Amend(id, amendment) = visit.request else { return };
                let facts = ledger.memories.records.get(&id).filter(|facts| facts.record.user == visit.caller.user);
                if facts.and_then(|it| if amendment == Amendment::Keep { it.confirmed } else { it.gone }).is_none() {
                    it.fail(
                        None,
                        format!("{}; that was acknowledged, but is not stored", tell::request(visit, ledger)),
                    );
                }
            }
            _ => {}
        }
    }

    fn needs_rows(&self) -> &'static [RowKind] {
        &[RowKind::Remember]
    }

    fn row(&mut self, row: &Row, stored: &Stored, it: &mut Inquiry) {
        let ledger = it.ledger;
        let Row::Remember { action, record } = row else { return };
        let Some((run, sealed)) = ledger.runs.get(&action.run).and_then(|run| Some((run, run.action(*action)?))) else {
            return it.fail(Some(stored.case), "a Memory record was stored for no sealed action".into());
        };
        let as_asked =
            sealed.action.kind == ActionKind::Remember { kind: record.kind.clone(), value: record.value.clone() };
        let allowed = grounds::against_control(run, sealed).is_none();
        it.require(stored.case, as_asked && allowed && is_own_candidate(record, run), || {
            format!(
                "{} stored a `{}` record that is not a candidate which it may write",
                ledger.name(run.id()),
                record.kind
            )
        });
    }
}

fn is_own_candidate(record: &MemoryRecord, run: &RunFacts) -> bool {
    let is_global = ["language", "verbosity"].contains(&record.kind.as_str());
    let owned = match &record.owner {
        MemoryOwner::Global => is_global,
        MemoryOwner::Business { operator, domain } => {
            !is_global && run.declared().is_some_and(|agent| (operator, domain) == (&agent.operator, &agent.domain))
        }
        MemoryOwner::Legacy => false,
    };
    owned && record.state == MemoryState::Candidate && record.user == run.record.conversation.user
}
