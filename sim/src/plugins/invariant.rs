//! A user's invariant, which may `assert!` as well as `require`.

use handsim_policy::{Row, RowKind};

use super::guarded;
use crate::{
    event::{Kind, Record},
    invariants::{Inquiry, Invariant},
    ledger::Stored,
};

pub struct Guarded<I>(pub I);

impl<I: Invariant> Invariant for Guarded<I> {
    fn about(&self) -> (&'static str, &'static str) {
        self.0.about()
    }

    fn needs(&self) -> &'static [Kind] {
        self.0.needs()
    }

    fn event(&mut self, record: &Record, it: &mut Inquiry) {
        ask(it, |it| self.0.event(record, it));
    }

    fn needs_rows(&self) -> &'static [RowKind] {
        self.0.needs_rows()
    }

    fn row(&mut self, row: &Row, stored: &Stored, it: &mut Inquiry) {
        ask(it, |it| self.0.row(row, stored, it));
    }

    fn committed(&mut self, stored: &Stored, it: &mut Inquiry) {
        ask(it, |it| self.0.committed(stored, it));
    }
}

fn ask(it: &mut Inquiry, question: impl FnOnce(&mut Inquiry)) {
    if let Err(panic) = guarded(|| question(it)) {
        it.fail(None, format!("it panicked: {panic}"));
    }
}
