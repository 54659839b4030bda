//! Nothing but a delete is stored in a case after its cancellation.

use handsim_policy::{Request, Row, RowKind};
use strum::VariantArray;

use super::{Inquiry, Invariant};
use crate::{
    event::{ClientRequest, Event, Kind, Record, Served},
    ledger::Stored,
};

pub struct CancelHolds;

impl Invariant for CancelHolds {
    fn about(&self) -> (&'static str, &'static str) {
        ("cancel-holds", "nothing but a delete is stored in a case after its cancellation")
    }

    fn needs_rows(&self) -> &'static [RowKind] {
        RowKind::VARIANTS
    }

    fn row(&mut self, row: &Row, stored: &Stored, it: &mut Inquiry) {
        let ledger = it.ledger;
        if ledger.cases.get(&stored.case).is_some_and(|case| case.cancelled) && !matches!(row, Row::Erase { .. }) {
            it.require(stored.case, false, || {
                format!("after the case was cancelled, this was stored: {}", crate::tell::rows(stored.commit, ledger))
            });
        }
    }

    fn needs(&self) -> &'static [Kind] {
        &[Kind::Replied]
    }

    fn event(&mut self, record: &Record, it: &mut Inquiry) {
        let ledger = it.ledger;
        if let Event::Replied { visit, reply: Ok(Served::Status(status)) } = &record.event
            && let ClientRequest::Change(Request::Cancel { run }) = &visit.request
        {
            it.require(status.case, ledger.cases.get(&status.case).is_some_and(|case| case.cancelled), || {
                format!("the cancellation of {} was acknowledged, but is not stored", ledger.name(*run))
            });
        }
    }
}
