//! Nothing is stored by an owner whose epoch has passed.

use handsim_policy::{Row, RowKind};
use strum::VariantArray;

use super::{Inquiry, Invariant};
use crate::{
    event::{Event, Kind, Record, StoreReply},
    ledger::{Author, Stored},
};

pub struct Fenced;

impl Invariant for Fenced {
    fn about(&self) -> (&'static str, &'static str) {
        ("fenced", "nothing is stored by an owner whose epoch has passed")
    }

    fn needs_rows(&self) -> &'static [RowKind] {
        RowKind::VARIANTS
    }

    fn row(&mut self, row: &Row, stored: &Stored, it: &mut Inquiry) {
        let ledger = it.ledger;
        let change = &stored.commit.change;
        // A commit is judged whole, by who owned the Run before its first row.
        let (true, Some(run)) = (std::ptr::eq(row, &change.rows[0]), ledger.latest(stored.case)) else { return };
        let (name, by) = (|| ledger.name(run.id()), || stored.by.map_or("nobody".into(), |by| by.to_string()));
        match stored.author {
            Author::User => {}
            Author::Recovery => {
                let lapsed = row.run() == Some(run.id()) && run.lease_until.is_some_and(|until| until <= ledger.now);
                it.require(stored.case, lapsed, || format!("{} claimed {}, which was not free", by(), name()));
            }
            Author::Owner => {
                // A process may have claimed its own Run again, and a bug may have left the guard out.
                let same_epoch = change.guards.held.is_none_or(|held| (held.run, held.epoch) == (run.id(), run.epoch))
                    && stored.sent.is_none_or(|sent| sent >= run.claimed_at);
                it.require(stored.case, run.owner == stored.by && same_epoch, || {
                    let owner = run.owner.map_or("nobody".into(), |owner| owner.to_string());
                    format!("{} stored a step of {} after losing it: {owner} holds epoch {}", by(), name(), run.epoch)
                });
            }
        }
    }

    fn needs(&self) -> &'static [Kind] {
        &[Kind::Store]
    }

    fn event(&mut self, record: &Record, it: &mut Inquiry) {
        let ledger = it.ledger;
        let Event::Store { reply: Ok(StoreReply::Renewed(kept)), .. } = &record.event else { return };
        for (lease, run) in kept.iter().filter_map(|lease| Some((lease, ledger.runs.get(&lease.run)?))) {
            it.require(run.case, (run.epoch, run.owner) == (lease.epoch, record.by), || {
                format!(
                    "the lease of {} was renewed for epoch {}, which has passed",
                    ledger.name(lease.run),
                    lease.epoch
                )
            });
        }
    }
}
