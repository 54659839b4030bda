//! Every hop and call has the scope and restrictions of the original request.

use handsim_policy::{Origin, Row, RowKind, config::Receives};

use super::{Inquiry, Invariant, one_run::is_run_of};
use crate::{
    event::{Event, Kind, Record},
    ledger::Stored,
};

pub struct ScopeCarried;

impl Invariant for ScopeCarried {
    fn about(&self) -> (&'static str, &'static str) {
        ("scope-carried", "every hop and call has the scope and restrictions of the original request")
    }

    fn needs_rows(&self) -> &'static [RowKind] {
        &[RowKind::Run]
    }

    fn row(&mut self, row: &Row, stored: &Stored, it: &mut Inquiry) {
        let ledger = it.ledger;
        let Row::Run(record) = row else { return };
        let first = ledger.runs_of(stored.case).next().map_or(record, |first| &first.record);
        let (Some(grant), Origin::User { client_id, .. }) = (&record.grant, &first.message.origin) else { return };
        let sent = ledger.submissions.get(&(first.conversation.id, client_id.clone())).into_iter().flatten();
        let carried = sent.filter(|(caller, sent, _)| is_run_of(first, &caller.user, sent)).any(|(caller, sent, _)| {
            (&grant.identity.user, &grant.scope, grant.restrictions) == (&caller.user, &caller.scope, sent.restrictions)
        });
        it.require(stored.case, carried, || {
            format!("the grant for {} has another user, scope or restrictions than the request", grant.identity.agent)
        });
        let source = record.source.and_then(|source| ledger.runs.get(&source));
        let left = source.and_then(|source| source.sources_after(source.handed_off()?.1));
        it.require(stored.case, grant.sources == left, || {
            format!("the grant for {} has other sources than the handoffs of its case left", grant.identity.agent)
        });
    }

    fn needs(&self) -> &'static [Kind] {
        &[Kind::ToolSent]
    }

    fn event(&mut self, record: &Record, it: &mut Inquiry) {
        let Event::ToolSent { dispatch, .. } = &record.event else { return };
        let Some(run) = it.ledger.runs.get(&dispatch.action.run) else { return };
        let (Some(grant), Some((source, _))) = (&run.record.grant, run.tool(&dispatch.call)) else { return };
        let user = source.receives.contains(&Receives::User).then_some(&grant.identity.user);
        let scope = source.receives.contains(&Receives::Scope).then_some(&grant.scope);
        it.require(run.case, (dispatch.user.as_ref(), dispatch.scope.as_ref()) == (user, scope), || {
            let tool = &dispatch.call.tool;
            format!("{tool} was sent a user or scope that is not the request's, or that it does not receive")
        });
    }
}
