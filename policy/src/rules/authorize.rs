//! Authorization of one sealed tool call: the frozen grant first, then the source's present list of readers.

use std::sync::Arc;

use serde::Serialize;

use super::{offer::Offer, writes};
use crate::{
    ActionId, Arguments, Call, Case, Deployment, GrantedTool, Outcome, Period, Reason, SEARCH_LIMIT, Scope, Snapshot,
    ToolOutput, ToolReply, UserName, WriteKey,
    config::{DateRange, Effect, Receives, Tool},
};

/// A call that may be sent. Only authorization makes one.
#[derive(Clone, Debug, PartialEq, Hash, Serialize)]
#[non_exhaustive]
pub struct Dispatch {
    /// With `epoch`, for logs and traces. The supplier is told neither.
    pub action: ActionId,
    pub epoch: u32,
    pub call: Call,
    pub timeout: Period,
    /// A write has one.
    pub key: Option<WriteKey>,
    /// Only where the source `receives` it.
    pub user: Option<UserName>,
    /// Only where the source `receives` it.
    pub scope: Option<Arc<Scope>>,
    /// It searches a knowledge source, which has the scope and may return documents.
    pub searches: bool,
}

pub(super) fn dispatch(snapshot: &Snapshot, action: ActionId) -> Result<Dispatch, Reason> {
    let case = snapshot.driven();
    let run = case.latest();
    let (_, slot) = run.open_slots().find(|(id, _)| *id == action).ok_or(Reason::NotDeclared)?;
    let call = slot.action.call().ok_or(Reason::NotDeclared)?;
    let tool = check(&snapshot.deployment, case, action, call)?;
    if tool.definition.effect != Effect::Read && slot.intent.is_none() {
        return Err(Reason::NotDeclared);
    }
    let grant = run.grant();
    Ok(Dispatch {
        action,
        epoch: run.epoch,
        call: call.clone(),
        timeout: tool.definition.timeout,
        key: slot.intent,
        user: tool.receives.contains(&Receives::User).then(|| grant.identity.user.clone()),
        scope: tool.receives.contains(&Receives::Scope).then(|| grant.scope.clone()),
        searches: tool.searches,
    })
}

/// Whatever a search found, only what the carried scope may read is kept.
pub(super) fn screen(dispatch: &Dispatch, reply: ToolReply) -> Outcome {
    let output = match reply {
        Ok(output) => output,
        Err(error) => return Outcome::ToolError(error),
    };
    let Some(scope) = dispatch.scope.as_ref().filter(|_| dispatch.searches) else {
        return Outcome::Returned(ToolOutput { documents: Vec::new(), access_denied: false, ..output });
    };
    let found = output.documents.into_iter().filter(|document| scope.shares_tenant(&document.scope));
    let (mut documents, denied): (Vec<_>, Vec<_>) = found.partition(|document| scope.covers(&document.scope));
    documents.truncate(SEARCH_LIMIT);
    Outcome::Returned(ToolOutput { documents, access_denied: !denied.is_empty(), opens: true, ..ToolOutput::default() })
}

pub(super) fn check<'a>(
    present: &Deployment,
    case: &'a Case,
    action: ActionId,
    call: &Call,
) -> Result<&'a GrantedTool, Reason> {
    let run = case.latest();
    let grant = run.grant();
    let turn = &run.turns[action.turn as usize];
    let offered = |tool: &&GrantedTool| Offer::before(run, action, turn.within).includes(&call.tool, tool);
    let tool = grant.manifest.tools.get(&call.tool).filter(offered).ok_or(Reason::NotDeclared)?;
    let definition = &tool.definition;
    if definition.personal_data && grant.restrictions.deny_personal_data {
        return Err(Reason::PersonalData);
    }
    if !fits(definition, &call.arguments) {
        return Err(Reason::BadArguments);
    }
    if !present.is_reader(&grant.identity.agent, &tool.source) {
        return Err(Reason::NotAReader);
    }
    if !tool.searches
        && turn.provenance.sources.iter().any(|source| *source != tool.source && !tool.accepts.contains(source))
        && call.arguments.keys().any(|name| definition.arguments[name].is_free_text())
    {
        return Err(Reason::WouldLeak);
    }
    if definition.max_per_case.is_some_and(|most| writes::uses(case, action, call) >= most as usize)
        && writes::unresolved(case, action, call).is_none()
    {
        return Err(Reason::Budget);
    }
    Ok(tool)
}

fn fits(tool: &Tool, arguments: &Arguments) -> bool {
    let date = |name: &String| DateRange::date(arguments.get(name)?);
    arguments.iter().all(|(name, value)| tool.arguments.get(name).is_some_and(|schema| schema.accepts(value)))
        && tool.arguments.keys().all(|name| arguments.contains_key(name) || tool.optional.contains(name))
        && tool.date_range.as_ref().is_none_or(|range| match (date(&range.from), date(&range.to)) {
            (Some(from), Some(to)) => (0..=i64::from(range.max_days)).contains(&i64::from((to - from).get_days())),
            _ => false,
        })
}
