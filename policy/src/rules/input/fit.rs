//! Fits items to the input budget, newest first and whole, and writes the receipt.

use crate::{Content, Deployment, Grant, InputReceipt, Item, ItemId, Omission, Provenance, Texts};

/// A receipt names this many items that did not fit, and then only says that older ones did not either.
const UNFIT_LIMIT: usize = 64;

pub(super) struct Fitter<'a> {
    grant: &'a Grant,
    present: &'a Deployment,
    /// What the offer and the request leave of the budget, and how much of that is still free.
    room: u64,
    free: u64,
    full: bool,
    unfit: usize,
    /// Newest first, like the receipt, until `finish`.
    items: Vec<Item>,
    receipt: InputReceipt,
    provenance: Provenance,
}

impl<'a> Fitter<'a> {
    /// `fixed` are the tokens that go in whatever the budget.
    pub fn new(grant: &'a Grant, present: &'a Deployment, fixed: u64) -> Self {
        let room = u64::from(grant.manifest.budget.input_tokens).saturating_sub(fixed);
        let (receipt, provenance) = (InputReceipt { tokens: fixed, ..InputReceipt::default() }, Provenance::default());
        Self { grant, present, room, free: room, full: false, unfit: 0, items: Vec::new(), receipt, provenance }
    }

    /// The request, or an expert's task, which is among the fixed tokens.
    pub fn insist(&mut self, item: Item, provenance: &Provenance) {
        self.provenance.absorb(provenance);
        self.items.push(item);
    }

    /// Takes the next older item, unless there is a reason not to.
    pub fn offer(&mut self, id: ItemId, content: Content, provenance: &Provenance) -> Option<Omission> {
        let tokens = content.tokens();
        let omission = if !self.grant.may_read(self.present, provenance) {
            Omission::Unreadable
        } else if tokens > self.room && !self.is_full() {
            Omission::TooLarge
        } else if tokens > self.free || self.is_full() {
            Omission::Budget
        } else {
            self.free -= tokens;
            self.receipt.tokens += tokens;
            self.insist(Item { id, content }, provenance);
            return None;
        };
        self.omit(id, omission);
        Some(omission)
    }

    pub fn omit(&mut self, id: ItemId, omission: Omission) {
        if self.is_closed() {
            return self.close();
        }
        self.full |= omission == Omission::Budget;
        self.unfit += usize::from(matches!(omission, Omission::Budget | Omission::TooLarge));
        self.receipt.left_out.push((id, omission));
    }

    /// No older item can go in.
    pub fn is_full(&self) -> bool {
        self.full || self.is_closed()
    }

    /// No older item is even listed.
    pub fn is_closed(&self) -> bool {
        self.unfit >= UNFIT_LIMIT
    }

    /// There may be older items, and none of them fits.
    pub fn close(&mut self) {
        (self.unfit, self.receipt.older_left_out) = (UNFIT_LIMIT, true);
    }

    pub fn finish(mut self) -> (Vec<Item>, InputReceipt, Provenance) {
        self.items.reverse();
        self.receipt.left_out.reverse();
        self.receipt.included = self.items.iter().map(|item| item.id).collect();
        (self.items, self.receipt, self.provenance)
    }
}
