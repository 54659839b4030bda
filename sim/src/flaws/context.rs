//! Flaws in what a model is shown.

use std::sync::Arc;

use handsim_policy::{
    Content, Context, Input, Item, ItemId, Lookup, MemoryOwner, MemoryState, ModelInput, Provenance, Snapshot, Texts,
};

use super::{
    Flaw, Flawed,
    store::{edit_grant, edit_manifest},
};

impl Flawed {
    pub(super) fn show(&self, snapshot: &Snapshot, looked: Option<(&Lookup, &Context)>) -> Input {
        let (mut seen, mut looked) = (snapshot.clone(), looked.map(|(lookup, context)| (lookup, context.clone())));
        let Some(grant) = &snapshot.driven().latest().record.grant else {
            return self.inner.rules.input(snapshot, None);
        };
        for record in looked.iter_mut().flat_map(|(_, context)| &mut context.memories).map(Arc::make_mut) {
            match self.flaw {
                Flaw::UnconfirmedMemory => record.state = MemoryState::Confirmed,
                Flaw::LegacyMemoryGlobal if record.owner == MemoryOwner::Legacy => {
                    let (operator, domain) = (grant.identity.operator.clone(), grant.identity.domain.clone());
                    record.owner = MemoryOwner::Business { operator, domain };
                }
                _ => {}
            }
        }
        match self.flaw {
            Flaw::ContextShed => looked.iter_mut().for_each(|(_, context)| self.shed(snapshot, context)),
            Flaw::TemporaryIgnored => edit_grant(&mut seen, |grant| grant.restrictions.temporary = false),
            Flaw::TruncateToFit => edit_manifest(&mut seen, |it| Arc::make_mut(it).budget.input_tokens = 1 << 20),
            _ => {}
        }
        let mut input = match self.inner.rules.input(&seen, looked.as_ref().map(|(lookup, context)| (*lookup, context)))
        {
            Input::Look(lookup) => {
                return Input::Look(Lookup { candidates: self.flaw == Flaw::UnconfirmedMemory, ..lookup });
            }
            Input::Ready(input) => ModelInput { manifest: grant.manifest.clone(), ..Arc::unwrap_or_clone(input) },
        };
        match self.flaw {
            Flaw::RedoOnResume if self.memory().resumed_at.get(&input.lease) == Some(&(input.turn as usize)) => {
                (input.turn, input.spoken) = (0, 0);
            }
            Flaw::LaunderedSummary => input.provenance = Provenance::default(),
            Flaw::FullTranscript => add_transcript(&mut input, snapshot),
            Flaw::TruncateToFit => truncate(&mut input),
            _ => {}
        }
        Input::Ready(self.or_first_input(Arc::new(input)))
    }

    /// Of the context that a Run has read before, what this flaw does not read again.
    pub(super) fn remembered(&self, lookup: &Lookup, fresh: Arc<Context>) -> Arc<Context> {
        if lookup.case.is_none() || !matches!(self.flaw, Flaw::CachedContext | Flaw::FrozenMemory) {
            return fresh;
        }
        let first = self.memory().contexts.entry(lookup.clone()).or_insert_with(|| fresh.clone()).clone();
        let (rest, memories) = if self.flaw == Flaw::FrozenMemory { (&fresh, &first) } else { (&first, &fresh) };
        Arc::new(Context { now: fresh.now, memories: memories.memories.clone(), ..Context::clone(rest) })
    }
}

fn add_transcript(input: &mut ModelInput, snapshot: &Snapshot) {
    let sources = snapshot.driven().runs.iter().filter(|run| run.record.id != input.lease.run);
    let transcript = sources.flat_map(|run| run.slots()).filter_map(|(id, slot)| {
        Some(Item {
            id: ItemId::Action(id),
            content: Content::Action((slot.action.clone(), slot.outcome.clone()?).into()),
        })
    });
    input.items.splice(0..0, transcript);
    receipt_anew(input);
}

/// Halves the oldest texts until the rest fits.
fn truncate(input: &mut ModelInput) {
    for index in 0..input.items.len() {
        if input.receipt.tokens <= input.manifest.budget.input_tokens.into() {
            return;
        }
        if let Content::Text(text) = &mut input.items[index].content {
            *text = text[..text.floor_char_boundary(text.len() / 2)].into();
        }
        receipt_anew(input);
    }
}

fn receipt_anew(input: &mut ModelInput) {
    let tokens = input.offer_tokens() + input.items.iter().map(|item| item.content.tokens()).sum::<u64>();
    let receipt = Arc::make_mut(&mut input.receipt);
    (receipt.included, receipt.tokens) = (input.items.iter().map(|item| item.id).collect(), tokens);
}
