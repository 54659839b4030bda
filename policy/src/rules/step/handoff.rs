//! The handoff: its conditions in the contract's order, then the rows that create the target and end the source.

use std::{
    collections::BTreeSet,
    ops::ControlFlow::{Break, Continue},
    sync::Arc,
};

use super::{Stage, Step, Work};
use crate::{
    ActionId, Asked, Caller, Case, Confirmation, Context, Conversation, ConversationId, Grant, GrantedEdge, Handoff,
    Handover, Message, Origin, Outcome, Reason, Row, RunId, RunRecord, RunState, Snapshot,
    config::ContextMode,
    rules::{
        admit::{Admission, admit},
        draft::Draft,
        share::Crossing,
    },
};

/// What a handoff that is not denied needs next.
enum Move {
    Step(Step),
    Confirm(Confirmation),
    Create(Grant, Option<Arc<Handover>>),
}

pub(super) fn advance(snapshot: &Snapshot, draft: &mut Draft, work: &Work) -> Stage {
    let handoffs = draft.run().open_slots().filter(|(_, slot)| slot.action.handoff().is_some());
    // The answer and the context in hand are for the first open handoff. Any other needs its own.
    let (mut asked, mut context, unasked) = (&work.asked, work.context.as_deref(), Asked::default());
    for action in handoffs.map(|(id, _)| id).collect::<Vec<_>>() {
        match plan(snapshot, draft.case(), action, asked, context) {
            Err(reason) => draft.result(action, Outcome::Denied(reason)),
            Ok(Move::Step(step)) => return Break(step),
            Ok(Move::Confirm(confirmation)) => {
                draft.guards().revision = Some(snapshot.revision);
                draft.park(action, Some(confirmation));
                return Break(Step::Stop);
            }
            Ok(Move::Create(grant, handover)) => {
                create_target(snapshot, draft, action, grant, handover);
                return Break(Step::Stop);
            }
        }
        (asked, context) = (&unasked, None);
    }
    Continue(())
}

fn plan(
    snapshot: &Snapshot,
    case: &Case,
    action: ActionId,
    asked: &Asked,
    context: Option<&Context>,
) -> Result<Move, Reason> {
    let (source, present) = (case.latest(), &*snapshot.deployment);
    let (grant, slot) = (source.grant(), source.slot(action).ok_or(Reason::NotDeclared)?);
    let handoff = slot.action.handoff().ok_or(Reason::NotDeclared)?;
    if let Some(confirmation) = &slot.confirmation {
        // Only its expiry wakes a Run whose confirmation is undecided.
        slot.consent.filter(|consent| consent.accept).ok_or(Reason::ConfirmationExpired)?;
        confirmation.still_binds(present, case)?;
    }
    let (edges, mode) = route(snapshot, case, handoff)?;
    let caller = Caller { user: grant.identity.user.clone(), scope: grant.scope.clone() };
    let mut target = match admit(snapshot, case.id, &caller, &handoff.to, grant.restrictions, asked) {
        Admission::Ask(query) => return Ok(Move::Step(Step::Ask(query))),
        Admission::Refused(reason) => return Err(reason),
        Admission::Granted(target) => target,
    };
    let named = handoff.sources.as_ref().map(|named| named.iter().filter(|it| grant.may_use(it)).cloned());
    target.sources = named.map(BTreeSet::from_iter).or_else(|| grant.sources.clone());
    if let Some(confirmed) = &slot.confirmation {
        return Ok(Move::Create(target, confirmed.handover.clone()));
    }
    // A deploy may have moved both ends of the edge to another business while the source kept its old identity.
    let confirms = target.identity.operator != grant.identity.operator
        || edges.iter().any(|edge| edge.confirm || mode > edge.context);
    let (inherit, package) = (edges.iter().all(|edge| edge.inherit), edges.iter().all(|edge| edge.package));
    let crossing = Crossing { present, case, action, handoff, target: &target, mode, inherit, package };
    let handover = match context {
        // A confirmation needs the store's time even when nothing is shared.
        None if confirms || mode != ContextMode::Isolated => return Ok(Move::Step(Step::Look(crossing.lookup()))),
        context => crossing.handover(context),
    };
    let Some(context) = context.filter(|_| confirms) else { return Ok(Move::Create(target, handover)) };
    Ok(Move::Confirm(Confirmation {
        message: source.record.message.id,
        configuration: present.terms(&grant.identity.agent, &handoff.to).ok_or(Reason::NotDeclared)?,
        to: target.identity.agent,
        operator: target.identity.operator,
        handover,
        revision: snapshot.revision,
        corrections: case.corrections.len() as u32,
        expires: context.now + present.config().limits.confirmation_expires,
    }))
}

/// The conditions that come before admission. It returns the edge as frozen and as present, and the mode.
fn route<'a>(
    snapshot: &'a Snapshot,
    case: &'a Case,
    handoff: &Handoff,
) -> Result<([&'a GrantedEdge; 2], ContextMode), Reason> {
    let source = case.latest();
    let grant = source.grant();
    let frozen = grant.manifest.edges.get(&handoff.to).ok_or(Reason::NotDeclared)?;
    let present = snapshot.deployment.manifest(&grant.identity.agent).and_then(|found| found.edges.get(&handoff.to));
    let present = present.ok_or(Reason::NotDeclared)?;
    match source.record.message.target() {
        Some(target) if *target != handoff.to => return Err(Reason::WrongTarget),
        None if frozen.needs_target || present.needs_target => return Err(Reason::NoTarget),
        _ => {}
    }
    let mode = handoff.context.unwrap_or(frozen.context);
    if mode > frozen.max_context.min(present.max_context) {
        return Err(Reason::ContextTooWide);
    }
    // A mistaken name would leave the target without the source that was meant, and nobody would be told.
    let config = snapshot.deployment.config();
    if handoff.sources.iter().flatten().any(|it| !config.sources.contains_key(it) && !config.knowledge.contains_key(it))
    {
        return Err(Reason::BadArguments);
    }
    if case.runs.len() > case.runs[0].grant().manifest.budget.hops as usize {
        return Err(Reason::Budget);
    }
    Ok(([frozen, present], mode))
}

fn create_target(
    snapshot: &Snapshot,
    draft: &mut Draft,
    action: ActionId,
    grant: Grant,
    handover: Option<Arc<Handover>>,
) {
    let id = RunId::handed_off(action.run, &grant.identity);
    let owner = draft.run().owner.expect("the source is held");
    let original = &draft.case().runs[0].record.message;
    let origin = Origin::ApplicationDerived { original: original.id };
    let message = Arc::new(Message { id: id.message(), text: original.text.clone(), origin, deleted: None });
    let (user, agent) = (grant.identity.user.clone(), grant.identity.agent.clone());
    let conversation = Conversation { id: ConversationId::of_target(id), user, agent };
    draft.result(action, Outcome::HandedOff(id));
    draft.end(RunState::HandedOff, Reason::AlreadyHandedOff);
    draft.push(Row::Conversation(conversation.clone()));
    let record = RunRecord { id, conversation, message, source: Some(action.run), grant: Some(grant), handover };
    draft.add_run(snapshot, record, owner);
}
