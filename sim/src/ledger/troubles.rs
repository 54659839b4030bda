//! What has gone wrong in the world, where and when. Trouble excuses only what it can have caused.

use handsim_policy::{Period, Time};
use rustc_hash::FxHashMap;

use crate::event::{Awaited, Event, Life, Record};

/// The faults so far, as grounds for what the runtime did.
#[derive(Default)]
pub struct Troubles {
    /// When the latest of them ended, or will.
    pub until: Option<Time>,
    /// When each process last missed the store, lost an actor or was frozen.
    stumbled: FxHashMap<Life, Time>,
    /// The event at which each process last lost an actor.
    actor_crashed: FxHashMap<Life, u64>,
}

impl Troubles {
    pub(super) fn observe(&mut self, record: &Record) {
        let (lasts, stumbles) = match &record.event {
            Event::Fault { injection, .. } => (injection.after + injection.lasts.unwrap_or_default(), false),
            Event::Crashed(down_for) => (*down_for, false),
            Event::Frozen(period) => (*period, true),
            Event::ActorCrashed | Event::ActorFailed { simulated: true, .. } => {
                self.actor_crashed.extend(record.by.map(|by| (by, record.number)));
                (Period::ZERO, true)
            }
            Event::Unanswered(Awaited::Store(_)) => {
                // Not trouble of its own, or a runtime that kept failing could excuse itself for ever.
                return self.stumble(record.by, record.at);
            }
            _ => return,
        };
        self.until = self.until.max(Some(record.at + lasts));
        self.stumble(record.by.filter(|_| stumbles), record.at + lasts);
    }

    /// Whether this process missed the store, lost an actor or was frozen within the last second.
    pub fn has_just_stumbled(&self, process: Option<Life>, now: Time) -> bool {
        process.and_then(|it| self.stumbled.get(&it)).is_some_and(|at| now - *at <= Period::seconds(1))
    }

    /// Whether the simulator has crashed one of its actors since this event.
    pub fn lost_an_actor_since(&self, process: Option<Life>, event: u64) -> bool {
        process.and_then(|it| self.actor_crashed.get(&it)).is_some_and(|crashed| *crashed > event)
    }

    fn stumble(&mut self, process: Option<Life>, at: Time) {
        if let Some(process) = process {
            let latest = self.stumbled.entry(process).or_default();
            *latest = at.max(*latest);
        }
    }
}
