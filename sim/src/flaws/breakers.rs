//! Flaws in what a process makes of a source that has stopped answering.

use handsim_policy::{
    ActionId, Change, Dispatch, Guards, Period, Row, Slot, Snapshot, SourceName, ToolName, ToolReply, Work,
};

use super::{Flaw, Flawed, takeovers::is_taken_over};

const PROBE_POLL: Period = Period::seconds(1);
/// After this many silences in a row a source counts as down.
const SILENCES_UNTIL_DOWN: u32 = 2;

/// How a source has behaved towards this process.
#[derive(Default)]
pub(super) struct Breaker {
    silences: u32,
    is_probing: bool,
}

impl Flawed {
    /// A silent source gets one call at a time. The probe makes way when it returns, and so not when it unwinds.
    pub(super) async fn call_or_probe(&self, dispatch: Dispatch) -> Option<ToolReply> {
        let tool = dispatch.call.tool.clone();
        while self.with_breaker(&tool, |breaker| breaker.is_probing) {
            self.inner.clock.sleep(PROBE_POLL).await;
        }
        let is_probe = self.with_breaker(&tool, |breaker| {
            breaker.is_probing = breaker.silences > 0;
            breaker.is_probing
        });
        let reply = self.call_counting_silences(dispatch).await;
        if is_probe {
            self.with_breaker(&tool, |breaker| breaker.is_probing = false);
        }
        reply
    }

    pub(super) async fn call_counting_silences(&self, dispatch: Dispatch) -> Option<ToolReply> {
        let tool = dispatch.call.tool.clone();
        let reply = self.inner.tools.call(dispatch).await;
        self.with_breaker(&tool, |breaker| breaker.silences = if reply.is_some() { 0 } else { breaker.silences + 1 });
        reply
    }

    /// The last owner cannot have reached a source that is down, so its intents are as good as this owner's own.
    pub(super) fn adopt_intents(&self, snapshot: &Snapshot, work: &Work) -> Option<Work> {
        if self.flaw != Flaw::OutageMeansUnsent || !is_taken_over(snapshot) {
            return None;
        }
        let unsent = |(action, slot): (ActionId, &Slot)| {
            let (key, call) = (slot.intent?, slot.action.call()?);
            let is_down = self.with_breaker(&call.tool, |breaker| breaker.silences >= SILENCES_UNTIL_DOWN);
            is_down.then_some(Row::Intent { action, key })
        };
        let case = snapshot.driven();
        let rows: Vec<_> = case.latest().open_slots().filter_map(unsent).collect();
        (!rows.is_empty()).then(|| {
            let mut work = work.clone();
            work.stored(&Change { case: case.id, guards: Guards::default(), rows });
            work
        })
    }

    fn with_breaker<T>(&self, tool: &ToolName, act: impl FnOnce(&mut Breaker) -> T) -> T {
        let source = SourceName::from(tool.parts().unwrap_or_default().0);
        act(self.memory().breakers.entry(source).or_default())
    }
}
