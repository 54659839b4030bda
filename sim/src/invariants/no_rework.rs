//! A step is not dispatched again by an owner that stored its result, or claimed the Run after that.

use super::{Inquiry, Invariant};
use crate::event::{Event, Kind, Record};

pub struct NoRework;

impl Invariant for NoRework {
    fn about(&self) -> (&'static str, &'static str) {
        (
            "no-rework",
            "a step is not dispatched again by an owner that stored its result, or claimed the Run after that",
        )
    }

    fn needs(&self) -> &'static [Kind] {
        &[Kind::ModelAsked, Kind::ToolSent]
    }

    fn event(&mut self, record: &Record, it: &mut Inquiry) {
        let ledger = it.ledger;
        match &record.event {
            Event::ModelAsked { input, .. } => {
                let Some(run) = ledger.runs.get(&input.lease.run) else { return };
                let sealed = run.turns.get(input.turn as usize);
                it.require(run.case, sealed.is_none_or(|turn| input.lease.epoch < turn.epoch), || {
                    format!(
                        "the model was asked again for turn {} of {}, which is sealed",
                        input.turn + 1,
                        ledger.name(run.id())
                    )
                });
            }
            Event::ToolSent { dispatch, .. } => {
                let Some(run) = ledger.runs.get(&dispatch.action.run) else { return };
                let settled_by = run.action(dispatch.action).and_then(|action| action.settled_by);
                it.require(run.case, settled_by.is_none_or(|epoch| dispatch.epoch < epoch), || {
                    format!(
                        "{} called {} again, although its result is stored",
                        ledger.name(run.id()),
                        dispatch.call.tool
                    )
                });
            }
            _ => {}
        }
    }
}
