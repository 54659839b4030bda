//! What a model is shown. Oldest first: references, package, History, Memory, the request, the speaker's own actions.

mod fit;
mod journal;
mod recall;

use std::sync::Arc;

pub(super) use journal::result_provenance;

use self::fit::Fitter;
use super::offer::{self, Offer};
use crate::{ActionId, Case, Content, Context, Item, ItemId, Lookup, ModelInput, Page, Provenance, Snapshot, Texts};

/// The first page of History is as long as the budget holds exchanges of this size. Few are smaller.
const SMALL_EXCHANGE_TOKENS: u32 = 32;
const SHORTEST_PAGE: u32 = 16;
const PAGE_GROWTH: u32 = 4;

/// How far the building of an input has come.
#[derive(Clone, Debug, PartialEq)]
pub enum Input {
    /// Read this, and ask again.
    Look(Lookup),
    Ready(Arc<ModelInput>),
}

pub(super) fn build(snapshot: &Snapshot, looked: Option<(&Lookup, &Context)>) -> Input {
    let case = snapshot.driven();
    let (run, grant) = (case.latest(), case.latest().grant());
    let (turn, within) = (run.turns.len() as u32, run.delegation());
    if let Some(lookup) = (looked.is_none() && within.is_none()).then(|| lookup(case)).flatten() {
        return Input::Look(lookup);
    }
    let task = within.and_then(|delegation| Some((delegation, offer::task(run, delegation)?)));
    let offer = Offer::before(run, ActionId { run: run.record.id, turn, position: 0 }, within);
    let withheld = grant.manifest.tools.iter().filter(|(name, tool)| !offer.includes(name, tool));
    let mut input = ModelInput {
        lease: run.lease(),
        turn,
        spoken: run.turns.iter().filter(|turn| turn.within == within).count() as u32,
        expert: task.map(|(delegation, (expert, _))| (expert.clone(), delegation)),
        skill: offer.latest_skill().filter(|_| within.is_none()).cloned(),
        manifest: grant.manifest.clone(),
        withheld: withheld.map(|(name, _)| name.clone()).collect(),
        items: Vec::new(),
        receipt: Arc::default(),
        provenance: Provenance::default(),
    };
    let (id, text, provenance) = match task {
        Some((id, (_, text))) => (ItemId::Task(id), text, &run.turns[id.turn as usize].provenance),
        None => (ItemId::Message(run.record.id), &run.record.message.text, Provenance::NONE),
    };
    let request = Item { id, content: Content::Text(text.clone()) };
    let mut fitter = Fitter::new(grant, &snapshot.deployment, input.offer_tokens() + request.content.tokens());
    journal::own_actions(&mut fitter, run, within);
    fitter.insist(request, provenance);
    if let Some((lookup, context)) = looked {
        recall::memories(&mut fitter, grant, context);
        recall::history(&mut fitter, context);
        if let Some(page) = lookup.page.filter(|page| context.history.len() >= page.limit as usize) {
            if !fitter.is_full() {
                let page = Page { limit: page.limit.saturating_mul(PAGE_GROWTH), ..page };
                return Input::Look(Lookup { page: Some(page), ..lookup.clone() });
            }
            fitter.close();
        }
    }
    if let Some(package) = run.package().filter(|_| within.is_none()) {
        for (item, provenance) in case.unpack(case.runs.len() - 2, package).into_iter().rev() {
            fitter.offer(item.id, item.content, &provenance);
        }
    }
    looked.into_iter().for_each(|(_, context)| recall::references(&mut fitter, context));
    let (items, receipt, provenance) = fitter.finish();
    (input.items, input.provenance) = (items, provenance);
    *Arc::make_mut(&mut input.receipt) = receipt;
    Input::Ready(Arc::new(input))
}

/// `None` when nothing outside the case can enter this Run's inputs.
fn lookup(case: &Case) -> Option<Lookup> {
    let run = case.latest();
    let (record, grant) = (&run.record, run.grant());
    let conversation = record.conversation.id;
    let recalls = !grant.restrictions.temporary && !grant.manifest.memory.read.is_empty();
    // Nothing is ever added before a message, so a Run that found no past at its first turn never will.
    let has_past = match (&record.source, run.turns.first().map(|turn| &turn.receipt)) {
        (Some(_), _) => record.handover.as_ref().is_some_and(|handover| !handover.references.is_empty()),
        (None, Some(first)) => first.included.len() > 1 || !first.left_out.is_empty(),
        (None, None) => true,
    };
    let limit = (grant.manifest.budget.input_tokens / SMALL_EXCHANGE_TOKENS).max(SHORTEST_PAGE);
    (has_past || recalls).then(|| Lookup {
        case: Some(case.id),
        // A handoff's message is the first of its Conversation.
        page: record.source.is_none().then_some(Page { conversation, before: Some(record.id), limit }),
        handed_to: Some(conversation),
        memories_of: recalls.then(|| grant.identity.user.clone()),
        ..Lookup::default()
    })
}
