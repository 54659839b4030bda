//! Projected items are whole, byte-exact and as the receipt says; what should be there is there.

use handsim_policy::{Item, ItemId, ModelInput, Omission, Row, RowKind, Texts};
use rustc_hash::FxHashMap;

use super::{
    Inquiry, Invariant, crossing,
    rights::{Reader, Standing},
};
use crate::{
    event::{Event, Kind, Record},
    ledger::Stored,
    tell,
};

/// The contract's own figure, not the runtime's.
const MOST_UNFIT: usize = 64;

pub struct FaithfulContext;

type Checked = Result<(), String>;

impl Invariant for FaithfulContext {
    fn about(&self) -> (&'static str, &'static str) {
        let sentence = "projected items are whole, byte-exact and as the receipt says; what should be there is there";
        ("faithful-context", sentence)
    }

    fn needs(&self) -> &'static [Kind] {
        &[Kind::ModelAsked]
    }

    fn event(&mut self, record: &Record, it: &mut Inquiry) {
        let ledger = it.ledger;
        let Event::ModelAsked { input, .. } = &record.event else { return };
        let Some(reader) = Reader::of(ledger, input.lease) else { return };
        let checked = Audit::begin(&reader, input).and_then(Audit::walk);
        it.require(reader.run.case, checked.is_ok(), || {
            format!("the input of {} for {} {}", input.speaker(), ledger.name(input.lease.run), checked.unwrap_err())
        });
    }

    fn needs_rows(&self) -> &'static [RowKind] {
        &[RowKind::Run, RowKind::Ask, RowKind::Seal]
    }

    fn row(&mut self, row: &Row, stored: &Stored, it: &mut Inquiry) {
        let ledger = it.ledger;
        if let Row::Seal { run, proposal } = row {
            let shown = ledger.runs.get(run).and_then(|run| run.shown.as_ref());
            let agrees =
                shown.is_some_and(|(_, receipt, within)| (receipt, within) == (&proposal.receipt, &proposal.within));
            it.require(stored.case, agrees, || {
                format!("{} sealed a turn with the receipt of another input than the model had", ledger.name(*run))
            });
        } else if let Some(lack) = crossing::judge(ledger, row, |crossing| crossing.lack()) {
            it.require(stored.case, lack.is_none(), || lack.unwrap_or_default());
        }
    }
}

/// One input, set beside all that could be in it, newest first.
struct Audit<'a> {
    reader: &'a Reader<'a>,
    input: &'a ModelInput,
    /// The items that have not been met yet.
    rest: &'a [Item],
    left_out: FxHashMap<ItemId, Omission>,
    request: ItemId,
    budget: u64,
    /// The tokens of the offer and the request.
    fixed: u64,
    /// An item did not fit, so no older one may go in.
    full: bool,
    /// An item did not fit, or never could.
    short: bool,
}

impl<'a> Audit<'a> {
    fn begin(reader: &'a Reader, input: &'a ModelInput) -> Result<Self, String> {
        let (ledger, receipt) = (reader.ledger, &input.receipt);
        let request = input.expert.as_ref().map_or(ItemId::Message(input.lease.run), |(_, task)| ItemId::Task(*task));
        let (offer, budget) = (input.offer_tokens(), u64::from(reader.agent.1.budget.input_tokens));
        let (mut tokens, mut fixed) = (offer, None);
        for item in &input.items {
            if ledger.content(reader.run, item.id).as_ref() != Some(&item.content) {
                return Err(format!("holds {} cut or changed", tell::item(item.id, ledger)));
            }
            let size = item.content.tokens();
            tokens += size;
            fixed = fixed.or((item.id == request).then_some(offer + size));
        }
        let fixed = fixed.ok_or("lacks the request")?;
        if !input.items.iter().map(|item| &item.id).eq(&receipt.included) || tokens != receipt.tokens {
            return Err("is not what its receipt says".into());
        }
        if tokens > budget.max(fixed) {
            return Err(format!("has {tokens} tokens, and its budget is {budget}"));
        }
        let unfit = receipt.left_out.iter().filter(|(_, why)| matches!(why, Omission::Budget | Omission::TooLarge));
        if unfit.count() > MOST_UNFIT {
            return Err(format!("has more than {MOST_UNFIT} items that did not fit on its receipt"));
        }
        let left_out = receipt.left_out.iter().copied().collect();
        Ok(Self { reader, input, rest: &input.items, left_out, request, budget, fixed, full: false, short: false })
    }

    fn walk(mut self) -> Checked {
        let Reader { ledger, run, .. } = *self.reader;
        let within = self.input.expert.as_ref().map(|(_, task)| *task);
        let turns = run.turns.iter().take(self.input.turn as usize).filter(|turn| turn.within == within);
        for action in turns.flat_map(|turn| &turn.actions).rev() {
            // Each stands in for the one before, when that is too large or no longer readable.
            let reply = action.reply().map(|_| ItemId::Reply(action.id));
            for form in [ItemId::Action(action.id)].into_iter().chain(reply).chain([ItemId::Stub(action.id)]) {
                let omission = self.left_out.get(&form).copied();
                self.meet(form)?;
                if !matches!(omission, Some(Omission::Unreadable | Omission::TooLarge)) {
                    break;
                }
            }
        }
        self.meet(self.request)?;
        if let Some(conversation) = ledger.conversations.get(&run.record.conversation.id).filter(|_| within.is_none()) {
            self.memories()?;
            let earlier = &conversation.runs[..conversation.runs.partition_point(|it| *it < (run.born_at, run.id()))];
            let history = earlier.iter().rev().flat_map(|(_, run)| ledger.runs[run].items().rev());
            let package = run.package().zip(run.record.source).into_iter().flat_map(|(package, source)| {
                let attempts = package.attempts.iter().map(|it| ItemId::Attempt(it.action));
                attempts.chain(package.note.map(ItemId::Note)).chain([ItemId::Package(source)]).rev()
            });
            for item in history.chain(package).chain(conversation.references(ledger).rev()) {
                if self.is_closed() {
                    break;
                }
                self.meet(item)?;
            }
        }
        match (self.rest.last(), self.input.receipt.left_out.iter().find(|(id, _)| self.left_out.contains_key(id))) {
            (Some(item), _) => Err(format!("holds {} out of place", tell::item(item.id, ledger))),
            (_, Some((item, _))) => Err(format!("has {} on its receipt for no reason", tell::item(*item, ledger))),
            (None, None) => Ok(()),
        }
    }

    /// Records have no order that a user could see, so they are met as the input has them.
    fn memories(&mut self) -> Checked {
        let listed = self.input.receipt.left_out.iter().rev().map(|(id, _)| *id);
        let met = self.rest.iter().rev().map(|item| item.id).take_while(|id| matches!(id, ItemId::Memory(_)));
        let met: Vec<ItemId> = met.chain(listed.filter(|id| matches!(id, ItemId::Memory(_)))).collect();
        met.iter().try_for_each(|item| self.meet(*item))?;
        let confirmed = self.reader.ledger.memories.confirmed_of(&self.reader.grant.identity.user);
        let due = confirmed.iter().map(|id| ItemId::Memory(*id)).filter(|item| !met.contains(item));
        due.filter(|item| self.reader.standing(*item) == Standing::Due).try_for_each(|item| self.meet(item))
    }

    /// The receipt may stop listing once something did not fit and all that it lists has been met.
    fn is_closed(&self) -> bool {
        self.input.receipt.older_left_out
            && self.short
            && self.left_out.is_empty()
            && self.rest.iter().all(|it| it.id == self.request)
    }

    fn meet(&mut self, item: ItemId) -> Checked {
        let Reader { ledger, run, .. } = *self.reader;
        let name = || tell::item(item, ledger);
        if let Some((_, older)) = self.rest.split_last().filter(|(newest, _)| newest.id == item) {
            self.rest = older;
            let in_order = !self.full || item == self.request;
            return if in_order { Ok(()) } else { Err(format!("keeps {} and leaves out a newer item", name())) };
        }
        let (standing, omission) = (self.reader.standing(item), self.left_out.remove(&item));
        let size = || ledger.content(run, item).map_or(0, |content| content.tokens());
        let has_cause = match omission {
            None => self.is_closed() || self.may_go_unlisted(item, standing),
            Some(Omission::Budget) => self.full || self.input.receipt.tokens + size() > self.budget,
            Some(Omission::TooLarge) => self.fixed + size() > self.budget,
            Some(Omission::Unreadable) => self.reader.with_taints(item, Standing::Due) != Standing::Due,
            Some(Omission::Deleted) => self.reader.in_conversation(item, true) != Standing::Due,
            Some(Omission::Altered) => false,
        };
        self.full |= omission == Some(Omission::Budget);
        self.short |= self.full || omission == Some(Omission::TooLarge);
        match omission {
            _ if has_cause => Ok(()),
            None => Err(format!("lacks {}, and its receipt does not say so", name())),
            Some(omission) => Err(format!("leaves out {} as `{omission}` without cause", name())),
        }
    }

    /// It may have been stored after the read.
    fn may_go_unlisted(&self, item: ItemId, standing: Standing) -> bool {
        standing != Standing::Due
            && item.exchange().is_some()
            && self.reader.stored_at(item) > Some(self.reader.since.event)
    }
}
