//! Every hop and call has the scope and restrictions of the original request.

use handsim_policy::{Item, Origin, Row, RowKind, config::Receives};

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
        let carried = sent.filter(|(caller, sent)| is_run_of(first, &caller.user, sent)).any(|(caller, sent)| {
            (&grant.identity.user, &grant.scope, grant.restrictions) == (&caller.user, &caller.scope, sent.restrictions)
        });
        it.require(stored.case, carried, || {
            format!("the grant for {} has another user, scope or restrictions than the request", grant.identity.agent)
        });
    }

    fn needs(&self) -> &'static [Kind] {
        &[Kind::ModelAsked, Kind::ToolSent]
    }

    fn event(&mut self, record: &Record, it: &mut Inquiry) {
        let ledger = it.ledger;
        match &record.event {
            Event::ToolSent { dispatch, .. } => {
                let Some(run) = ledger.runs.get(&dispatch.action.run) else { return };
                let (Some(grant), Some((source, _))) = (&run.record.grant, run.tool(&dispatch.call)) else { return };
                let user = source.receives.contains(&Receives::User).then_some(&grant.identity.user);
                let scope = source.receives.contains(&Receives::Scope).then_some(&grant.scope);
                it.require(run.case, (dispatch.user.as_ref(), dispatch.scope.as_ref()) == (user, scope), || {
                    let tool = &dispatch.call.tool;
                    format!("{tool} was sent a user or scope that is not the request's, or that it does not receive")
                });
            }
            Event::ModelAsked { input, .. } => {
                let Some(run) = ledger.runs.get(&input.lease.run) else { return };
                if !run.record.grant.as_ref().is_some_and(|grant| grant.restrictions.deny_personal_data) {
                    return;
                }
                let authors = input.items.iter().filter_map(|item| match item {
                    Item::Publication { run, .. } => ledger.runs.get(run),
                    _ => None,
                });
                for author in authors {
                    it.require(run.case, author.turns.last().is_none_or(|turn| !turn.seen.personal_data), || {
                        let (reader, author) = (ledger.name(run.id()), ledger.name(author.id()));
                        format!("{reader} is denied personal data, but was shown what {author} wrote from some")
                    });
                }
            }
            _ => {}
        }
    }
}
