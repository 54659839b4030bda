//! The items that come from the case's own journal: the speaker's actions, and the package.

use super::fit::Fitter;
use crate::{
    ActionId, ActionKind, Case, Content, Item, ItemId, Omission, Outcome, Package, Provenance, Run, Slot, Text,
};

pub(super) fn own_actions(fitter: &mut Fitter, run: &Run, within: Option<ActionId>) {
    for (id, slot) in run.slots().rev() {
        let turn = &run.turns[id.turn as usize];
        let Some(outcome) = slot.outcome.as_ref().filter(|_| turn.within == within) else { continue };
        let mut provenance = result_provenance(run, slot);
        provenance.absorb(&turn.provenance);
        let mut action = slot.action.clone();
        // A candidate enters no input, not even its author's.
        if let ActionKind::Remember { value, .. } = &mut action.kind {
            *value = Text::default();
        }
        let stands_alone = |omission| matches!(omission, Some(Omission::Unreadable | Omission::TooLarge));
        let mut is_missing = stands_alone(fitter.offer(
            ItemId::Action(id),
            Content::Action((action, outcome.clone()).into()),
            &provenance,
        ));
        // The user's words owe nothing to the question.
        if let (true, Outcome::Answered(text)) = (is_missing, outcome) {
            is_missing = stands_alone(fitter.offer(ItemId::Reply(id), Content::Text(text.clone()), Provenance::NONE));
        }
        if is_missing {
            let tool = slot
                .action
                .call()
                .map(|call| &*call.tool)
                .filter(|tool| run.grant().manifest.tools.contains_key(*tool));
            let what = tool.unwrap_or((&slot.action.kind).into()).into();
            fitter.offer(ItemId::Stub(id), Content::Stub { what, failed: outcome.reason() }, Provenance::NONE);
        }
    }
}

/// What an action's result carries by itself.
pub(in crate::rules) fn result_provenance(run: &Run, slot: &Slot) -> Provenance {
    let tool = slot.action.call().and_then(|call| run.grant().manifest.tools.get(&call.tool));
    let (tool, documents) = match (&slot.outcome, tool) {
        (Some(Outcome::Returned(output)), Some(tool)) => (tool, &output.documents[..]),
        (Some(Outcome::ToolError(_)), Some(tool)) => (tool, &[][..]),
        (Some(Outcome::Reported { turn, .. }), _) => return run.turns[*turn as usize].provenance.clone(),
        _ => return Provenance::default(),
    };
    Provenance {
        sources: [tool.source.clone()].into(),
        labels: documents.iter().map(|document| document.scope.clone()).collect(),
        documents: documents.iter().map(|document| (tool.source.clone(), document.id.clone())).collect(),
        personal_data: tool.definition.personal_data,
        ..Provenance::default()
    }
}

impl Case {
    /// The items of a package that the Run at this hop passes on, oldest first, each with what it carries.
    pub fn unpack(&self, hop: usize, package: &Package) -> Vec<(Item, Provenance)> {
        let sealed = |id: ActionId| {
            let run = self.run(id.run)?;
            Some((run, run.slot(id)?, &run.turns[id.turn as usize].provenance))
        };
        let attempts = package.attempts.iter().filter_map(|attempt| {
            let (run, slot, written_from) = sealed(attempt.action)?;
            let (call, outcome) = (slot.action.call()?, slot.outcome.as_ref()?);
            let mut provenance = if attempt.result { result_provenance(run, slot) } else { Provenance::default() };
            provenance.absorb(if attempt.arguments { written_from } else { Provenance::NONE });
            let content = Content::Attempt {
                tool: call.tool.clone(),
                arguments: attempt.arguments.then(|| call.arguments.clone()),
                failed: outcome.reason(),
                result: attempt.result.then(|| outcome.clone().into()),
            };
            Some((Item { id: ItemId::Attempt(attempt.action), content }, provenance))
        });
        let note = package.note.and_then(|id| {
            let (_, slot, written_from) = sealed(id)?;
            let content = Content::Text(slot.action.handoff()?.note.clone()?);
            Some((Item { id: ItemId::Note(id), content }, written_from.clone()))
        });
        let source = &self.runs[hop].record;
        let head = source.grant.as_ref().map(|grant| {
            let (from, scope) = (grant.identity.agent.clone(), package.scope.then(|| grant.scope.clone()));
            let content = Content::Package { case: self.id, from, reason: package.reason, scope };
            (Item { id: ItemId::Package(source.id), content }, Provenance::default())
        });
        attempts.chain(note).chain(head).collect()
    }
}
