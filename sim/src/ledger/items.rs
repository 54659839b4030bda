//! The items of model inputs, as the ledger knows them: what each says, and what it was written from.

use handsim_policy::{ActionId, ActionKind, Content, ItemId, ModelInput, Outcome, Provenance, Text};

use super::{Ledger, RunFacts};

impl Ledger {
    /// What the model had been shown when it wrote this action.
    pub fn seen_by(&self, action: ActionId) -> Option<&Provenance> {
        Some(&self.runs.get(&action.run)?.turns.get(action.turn as usize)?.seen)
    }

    /// What an item carries when it is shown to this Run: as something written, and as a result.
    pub fn taints(&self, reader: &RunFacts, item: ItemId) -> impl Iterator<Item = &Provenance> + use<'_> {
        let result = |id| self.action(id).map(|action| &action.taint);
        let taints = match item {
            ItemId::Message(_) | ItemId::Reply(_) | ItemId::Package(_) | ItemId::Stub(_) => [None, None],
            ItemId::Publication(run) => [self.runs.get(&run).and_then(RunFacts::own_turn).map(|it| &it.seen), None],
            ItemId::Memory(id) => [self.memories.records.get(&id).map(|it| &it.taint), None],
            ItemId::Note(id) | ItemId::Task(id) => [self.seen_by(id), None],
            ItemId::Action(id) => [self.seen_by(id), result(id)],
            ItemId::Attempt(id) => reader.packed(id).map_or([None, None], |packed| {
                [self.seen_by(id).filter(|_| packed.arguments), result(id).filter(|_| packed.result)]
            }),
        };
        taints.into_iter().flatten()
    }

    /// The whole of an item, as this Run is to be shown it.
    pub fn content(&self, reader: &RunFacts, item: ItemId) -> Option<Content> {
        let kind = |id| self.action(id).map(|it| &it.action.kind);
        let text = match item {
            ItemId::Message(run) => &self.runs.get(&run)?.record.message.text,
            ItemId::Publication(run) => &self.runs.get(&run)?.publication.as_ref()?.text,
            ItemId::Reply(id) => self.action(id)?.reply()?,
            ItemId::Note(id) => self.action(id)?.action.handoff()?.note.as_ref()?,
            ItemId::Task(id) => match kind(id)? {
                ActionKind::Delegate { task, .. } => task,
                _ => return None,
            },
            ItemId::Memory(id) => {
                let record = &self.memories.records.get(&id)?.record;
                return Some(Content::Memory { kind: record.kind.clone(), value: record.value.clone() });
            }
            ItemId::Package(source) => {
                let (source, scope) = (self.runs.get(&source)?, reader.record.grant.as_ref()?.scope.clone());
                let (from, reason) = (source.record.conversation.agent.clone(), source.handed_off()?.1.reason);
                let scope = reader.package()?.scope.then_some(scope);
                return Some(Content::Package { case: source.case, from, reason, scope });
            }
            ItemId::Attempt(id) => {
                let (packed, action) = (reader.packed(id)?, self.action(id)?);
                let (call, outcome) = (action.action.call()?, action.outcome.as_ref()?);
                return Some(Content::Attempt {
                    tool: call.tool.clone(),
                    arguments: packed.arguments.then(|| call.arguments.clone()),
                    failed: outcome.reason(),
                    result: packed.result.then(|| outcome.clone().into()),
                });
            }
            ItemId::Stub(id) => {
                let (action, failed) =
                    self.action(id).and_then(|it| Some((&it.action, it.outcome.as_ref()?.reason())))?;
                let tool = action.call().filter(|call| reader.tool(call).is_some()).map(|call| &*call.tool);
                return Some(Content::Stub { what: tool.unwrap_or((&action.kind).into()).into(), failed });
            }
            ItemId::Action(id) => {
                let facts = self.action(id)?;
                let mut action = facts.action.clone();
                if let ActionKind::Remember { value, .. } = &mut action.kind {
                    *value = Text::default();
                }
                return Some(Content::Action((action, facts.outcome.clone()?).into()));
            }
        };
        Some(Content::Text(text.clone()))
    }

    /// Which of its case's Runs of this agent, or tasks of this expert, an input is for. Counted from 1.
    pub fn appearance(&self, run: &RunFacts, input: &ModelInput) -> usize {
        let Some((name, task)) = &input.expert else {
            let earlier = self.runs_of(run.case).filter(|other| other.number <= run.number);
            return earlier.filter(|other| other.record.conversation.agent == input.manifest.agent).count();
        };
        let earlier = self.actions_of(run.case).take_while(|action| action.id != *task);
        let done = earlier.filter(|action| matches!(action.outcome, Some(Outcome::Reported { .. })));
        1 + done.filter(|it| matches!(&it.action.kind, ActionKind::Delegate { expert, .. } if expert == name)).count()
    }

    /// Works out for itself what an input was drawn from.
    pub(super) fn shown(&mut self, input: &ModelInput) {
        let Some(run) = self.runs.get(&input.lease.run).filter(|run| run.epoch == input.lease.epoch) else { return };
        let mut seen = Provenance::default();
        input.items.iter().flat_map(|item| self.taints(run, item.id)).for_each(|taint| seen.absorb(taint));
        let shown = (seen, input.receipt.clone(), input.expert.as_ref().map(|(_, delegation)| *delegation));
        self.runs.entry(input.lease.run).and_modify(|run| run.shown = Some(shown));
    }

    /// What a result carries by itself.
    pub(super) fn taint_of(&self, action: ActionId, outcome: &Outcome) -> Provenance {
        let (mut taint, run) = (Provenance::default(), self.runs.get(&action.run));
        let call = run.and_then(|run| run.action(action)?.action.call());
        match (outcome, run.zip(call)) {
            (Outcome::Reported { .. }, _) => {
                run.and_then(|run| run.turns.last()).into_iter().for_each(|report| taint.absorb(&report.seen));
            }
            (Outcome::Returned(_) | Outcome::ToolError(_), Some((run, call))) => {
                taint.sources.extend(call.tool.parts().map(|(source, _)| source.into()));
                taint.personal_data = run.tool(call).is_some_and(|(_, tool)| tool.personal_data);
            }
            _ => {}
        }
        if let Outcome::Returned(output) = outcome {
            taint.labels.extend(output.documents.iter().map(|document| document.scope.clone()));
            taint.documents = taint
                .sources
                .iter()
                .flat_map(|source| output.documents.iter().map(|it| (source.clone(), it.id.clone())))
                .collect();
        }
        taint
    }
}
