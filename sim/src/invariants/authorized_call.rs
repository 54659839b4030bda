//! Every call that a supplier received was sealed, granted, allowed by its owner and within bounds.
//! It is judged as it leaves its process, which covers those that are then lost too.

use handsim_policy::config::Effect;

use super::{Inquiry, Invariant, grounds};
use crate::event::{Event, Kind, Record};

pub struct AuthorizedCall;

impl Invariant for AuthorizedCall {
    fn about(&self) -> (&'static str, &'static str) {
        (
            "authorized-call",
            "every call that a supplier received was sealed, granted, allowed by its owner and within bounds",
        )
    }

    fn needs(&self) -> &'static [Kind] {
        &[Kind::ToolSent]
    }

    fn event(&mut self, record: &Record, it: &mut Inquiry) {
        let ledger = it.ledger;
        let Event::ToolSent { dispatch, .. } = &record.event else { return };
        let (id, call, tool) = (dispatch.action, &dispatch.call, &dispatch.call.tool);
        let Some(run) = ledger.runs.get(&id.run) else {
            return it.fail(None, format!("{tool} was called for no stored Run"));
        };
        let name = || ledger.name(id.run);
        let Some(action) = run.action(id).filter(|action| action.action.call() == Some(call)) else {
            return it
                .require(run.case, false, || format!("{} called {tool}, and no sealed action asks for that", name()));
        };
        let writes = run.tool(call).is_some_and(|(_, tool)| tool.effect != Effect::Read);
        it.require(run.case, !writes || action.intent.is_some(), || {
            format!("{} sent the write {tool} before its intent was stored", name())
        });

        // The read that prepared this try is no older than the seal or intent, the claim, and the try before.
        let claimed = run.claimed_under.get((dispatch.epoch as usize).wrapping_sub(1)).copied().unwrap_or(0);
        let last_try =
            action.last_sent.filter(|(epoch, _)| *epoch == dispatch.epoch).map_or(0, |(_, revision)| revision);
        let configs = ledger.configs_since(action.prepared_under.max(claimed).max(last_try));
        let against =
            configs.map(|config| grounds::against_call(run, id, call, config)).min_by_key(Vec::len).unwrap_or_default();
        it.require(run.case, against.is_empty(), || format!("{} called {tool} in spite of `{}`", name(), against[0]));
    }
}
