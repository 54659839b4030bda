//! A flaw in which the tries of a read are bounded in time, as if nothing else took any.

use handsim_policy::{Dispatch, Period, ToolReply};

use super::Flawed;

/// More than the rests between all the tries.
const RESTS: Period = Period::seconds(5);

impl Flawed {
    /// The deadline leaves time for the last try to start, and keeps running while the Run waits for the store.
    pub(super) async fn call_within_deadline(&self, dispatch: Dispatch) -> Option<ToolReply> {
        let (read, timeout, is_read) = ((dispatch.action, dispatch.epoch), dispatch.timeout, dispatch.key.is_none());
        if self.memory().deadlines.get(&read).is_some_and(|timer| timer.strong_count() == 0) {
            return None;
        }
        let reply = self.inner.tools.call(dispatch).await;
        if reply.is_none() && is_read {
            self.memory().deadlines.entry(read).or_insert_with(|| self.start_timer(timeout + RESTS));
        }
        reply
    }
}
