//! Where and when the runtime is, for a `tracing` subscriber that wants to stamp its lines with that.

use std::cell::Cell;

use handsim_policy::Time;

use crate::event::Life;

thread_local! {
    static RUNNING: Cell<Option<(Life, Time)>> = const { Cell::new(None) };
}

/// The simulated process that this thread is running, and the virtual time.
pub fn whereabouts() -> Option<(Life, Time)> {
    RUNNING.get()
}

pub(crate) fn inside(life: Life, now: Time, run: impl FnOnce()) {
    RUNNING.set(Some((life, now)));
    run();
    RUNNING.set(None);
}
