//! The handoff: its conditions in the contract's order, then the rows that create the target and end the source.

use std::{
    ops::ControlFlow::{Break, Continue},
    sync::Arc,
};

use super::{Stage, Step, Work};
use crate::{
    ActionId, ActionKind, Asked, Caller, Case, Conversation, ConversationId, Grant, Handoff, Message, Origin, Outcome,
    Reason, Row, RunId, RunRecord, RunState, Snapshot,
    config::ContextMode,
    rules::{
        admit::{Admission, admit},
        draft::Draft,
    },
};

pub(super) fn advance(snapshot: &Snapshot, draft: &mut Draft, work: &Work) -> Stage {
    let handoffs = draft.run().open_slots().filter_map(|(id, slot)| match &slot.action.kind {
        ActionKind::Handoff(handoff) => Some((id, handoff.clone())),
        _ => None,
    });
    // The eligibility source was asked for the first open handoff. Any other needs its own answer.
    let (mut asked, unasked) = (&work.asked, Asked::default());
    for (action, handoff) in handoffs.collect::<Vec<_>>() {
        match check(snapshot, draft.case(), &handoff, asked).unwrap_or_else(Admission::Refused) {
            Admission::Ask(query) => return Break(Step::Ask(query)),
            Admission::Refused(reason) => draft.result(action, Outcome::Denied(reason)),
            Admission::Granted(grant) => {
                create_target(snapshot, draft, action, grant);
                return Break(Step::Stop);
            }
        }
        asked = &unasked;
    }
    Continue(())
}

fn check(snapshot: &Snapshot, case: &Case, handoff: &Handoff, asked: &Asked) -> Result<Admission, Reason> {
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
    if case.runs.len() > case.runs[0].grant().manifest.budget.hops as usize {
        return Err(Reason::Budget);
    }
    let caller = Caller { user: grant.identity.user.clone(), scope: grant.scope.clone() };
    let admission = admit(snapshot, case.id, &caller, &handoff.to, grant.restrictions, asked);
    if let Admission::Granted(target) = &admission {
        // A deploy may have moved both ends of the edge to another business while the source kept its old identity.
        let other_operator = target.identity.operator != grant.identity.operator;
        let shares = mode != ContextMode::Isolated || frozen.package || handoff.sources.is_some();
        if other_operator || frozen.confirm || present.confirm || shares {
            return Err(Reason::NotSupported);
        }
    }
    Ok(admission)
}

fn create_target(snapshot: &Snapshot, draft: &mut Draft, action: ActionId, grant: Grant) {
    let id = RunId::handed_off(action.run, &grant.identity);
    let owner = draft.run().owner.expect("the source is held");
    let original = &draft.case().runs[0].record.message;
    let origin = Origin::ApplicationDerived { original: original.id };
    let message = Arc::new(Message { id: id.message(), text: original.text.clone(), origin });
    let (user, agent) = (grant.identity.user.clone(), grant.identity.agent.clone());
    let conversation = Conversation { id: ConversationId::of_target(id), user, agent };
    draft.result(action, Outcome::HandedOff(id));
    draft.end(RunState::HandedOff, Reason::AlreadyHandedOff);
    draft.push(Row::Conversation(conversation.clone()));
    let record = RunRecord { id, conversation, message, source: Some(action.run), grant: Some(grant) };
    draft.add_run(snapshot, record, owner);
}
