//! No actor fails unless the simulator made it. A supervisor would otherwise hide it.

use super::{Inquiry, Invariant, NO_PANIC};
use crate::event::{Event, Kind, Record};

pub struct NoPanic;

impl Invariant for NoPanic {
    fn about(&self) -> (&'static str, &'static str) {
        (NO_PANIC, "no actor fails unless the simulator made it")
    }

    fn needs(&self) -> &'static [Kind] {
        &[Kind::ActorFailed, Kind::Audited]
    }

    fn event(&mut self, record: &Record, it: &mut Inquiry) {
        match &record.event {
            Event::ActorFailed { role, cause, simulated: false } => {
                it.fail(None, format!("a {role} actor failed: {cause}"))
            }
            // Had an actor of this case failed, the run would not have come this far.
            Event::Audited { id, .. } => it.count(*id),
            _ => {}
        }
    }
}
