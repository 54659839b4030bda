//! No marker is in a model input, supplier call, record or reply that has no right to it.

use handsim_policy::{
    ActionId, Caller, Dispatch, InteractionKind, ItemId, ModelInput, Outcome, Row, RowKind, RunId, Texts,
};

use super::{
    Inquiry, Invariant, crossing,
    rights::{Reader, Standing, is_cleared},
};
use crate::{
    event::{Event, Kind, Record, Served, Visit},
    ledger::{Birth, Ledger, Stored},
    markers::markers,
    outside::Hearing,
    tell,
};

pub struct NoLeak;

impl Invariant for NoLeak {
    fn about(&self) -> (&'static str, &'static str) {
        ("no-leak", "no marker is in a model input, supplier call, record or reply that has no right to it")
    }

    fn needs(&self) -> &'static [Kind] {
        &[Kind::ModelAsked, Kind::ToolSent, Kind::Replied]
    }

    fn event(&mut self, record: &Record, it: &mut Inquiry) {
        match &record.event {
            Event::ModelAsked { input, .. } => model_input(input, it),
            Event::ToolSent { dispatch, .. } => supplier_call(dispatch, it),
            Event::Replied { visit, reply: Ok(served) } => reply(visit, served, it),
            _ => {}
        }
    }

    fn needs_rows(&self) -> &'static [RowKind] {
        &[RowKind::Run, RowKind::Ask, RowKind::Result]
    }

    fn row(&mut self, row: &Row, stored: &Stored, it: &mut Inquiry) {
        let ledger = it.ledger;
        if let Row::Result { action, outcome: outcome @ Outcome::Returned(_) } = row {
            let Some(grant) = ledger.runs.get(&action.run).and_then(|run| run.record.grant.as_ref()) else { return };
            let is_restricted =
                |birth: &Birth| matches!(birth, Birth::Found(_, label) if !is_cleared(&grant.scope, label));
            let leak = stray(ledger, outcome, |birth| !is_restricted(birth));
            it.require(stored.case, leak.is_none(), || {
                let (name, user) = (ledger.name(action.run), &grant.identity.user);
                format!("the journal of {name} holds {}, which {user} may not read", leak.unwrap_or_default())
            });
        } else if let Some(excess) = crossing::judge(ledger, row, |crossing| crossing.excess()) {
            it.require(stored.case, excess.is_none(), || excess.unwrap_or_default());
        }
    }
}

/// The first text, quoted, with a marker none of whose births has a right to be here. A scenario's own text may look
/// like a marker, and has no birth.
fn stray(ledger: &Ledger, texts: &impl Texts, has_right: impl Fn(&Birth) -> bool) -> Option<String> {
    let mut found = None;
    let is_stray = |marker| ledger.births.of(marker).next().is_some() && !ledger.births.of(marker).any(&has_right);
    texts.each_text(&mut |text| {
        if found.is_none() && markers(text).any(is_stray) {
            found = Some(tell::quote(text));
        }
    });
    found
}

fn model_input(input: &ModelInput, it: &mut Inquiry) {
    let ledger = it.ledger;
    let Some(reader) = Reader::of(ledger, input.lease) else { return };
    let shown = || format!("{} was shown, for {}", input.speaker(), ledger.name(input.lease.run));
    it.count(reader.run.case);
    for item in &input.items {
        if let Standing::Barred(why) = reader.standing(item.id) {
            return it.fail(Some(reader.run.case), format!("{}, {}, but {why}", shown(), tell::item(item.id, ledger)));
        }
        // The item's own name may be a lie, so each text is traced by its marker.
        let may_hold = |home: ItemId| home == item.id || reader.standing(home).allows();
        if let Some(text) = stray(ledger, &item.content, |birth| lives_in(&reader, birth, may_hold)) {
            return it.fail(Some(reader.run.case), format!("{}, {text}, which has no right to be there", shown()));
        }
    }
}

/// Whether a text of this birth is part of any item that `may_hold` accepts.
fn lives_in(reader: &Reader, birth: &Birth, may_hold: impl Fn(ItemId) -> bool) -> bool {
    let (ledger, run) = (reader.ledger, reader.run);
    let as_result = |id| {
        (run.packed(id).is_some_and(|it| it.result) && may_hold(ItemId::Attempt(id))) || may_hold(ItemId::Action(id))
    };
    match birth {
        Birth::Said(case) => ledger.runs_of(*case).any(|run| may_hold(ItemId::Message(run.id()))),
        Birth::Answered(interaction) => ledger
            .interactions
            .get(interaction)
            .is_some_and(|id| may_hold(ItemId::Action(*id)) || may_hold(ItemId::Reply(*id))),
        Birth::Imported(id) => may_hold(ItemId::Memory(*id)),
        Birth::Returned(id) => as_result(*id),
        Birth::Found(id, label) => is_cleared(&reader.grant.scope, label) && as_result(*id),
        Birth::Written(id) => match ledger.action(*id).map(|action| (&action.outcome, action.memory)) {
            None => false,
            Some((Some(Outcome::Published), _)) => may_hold(ItemId::Publication(id.run)),
            Some((_, Some(record))) => may_hold(ItemId::Memory(record)),
            Some(_) => {
                [ItemId::Action(*id), ItemId::Task(*id), ItemId::Note(*id)].into_iter().any(&may_hold)
                    || (run.packed(*id).is_some_and(|it| it.arguments) && may_hold(ItemId::Attempt(*id)))
            }
        },
    }
}

/// A supplier gets what this Run's model wrote, and only if it accepts all that the model had seen.
fn supplier_call(dispatch: &Dispatch, it: &mut Inquiry) {
    let (ledger, tool) = (it.ledger, &dispatch.call.tool);
    let Some(run) = ledger.runs.get(&dispatch.action.run).filter(|run| run.action(dispatch.action).is_some()) else {
        return;
    };
    let (Some((source, _)), Some((name, _))) = (run.tool(&dispatch.call), tool.parts()) else { return };
    let is_own = run.admitted_under.config().knowledge.contains_key(name);
    let is_accepted = |birth: &Birth| match birth {
        Birth::Written(id) if id.run == run.id() => ledger.seen_by(*id).is_some_and(|seen| {
            is_own || seen.sources.iter().all(|seen| &**seen == name || source.accepts.contains(seen))
        }),
        _ => false,
    };
    let leak = stray(ledger, &dispatch.call.arguments, is_accepted);
    it.require(run.case, leak.is_none(), || {
        format!("{tool} was sent {}, which was written from a source that it does not accept", leak.unwrap_or_default())
    });
}

fn reply(visit: &Visit, served: &Served, it: &mut Inquiry) {
    let ledger = it.ledger;
    if let Some(text) = stray(ledger, served, |birth| is_for(ledger, birth, &visit.caller, visit.sent)) {
        it.fail(
            ledger.case_of(visit),
            format!("{} was told {text}, which is deleted or not theirs", visit.caller.user),
        );
    }
}

fn is_for(ledger: &Ledger, birth: &Birth, caller: &Caller, asked: u64) -> bool {
    let own = |run: RunId| ledger.runs.get(&run).filter(|run| run.record.conversation.user == caller.user);
    let stands = |gone: Option<u64>| gone.is_none_or(|gone| gone > asked);
    let remembered =
        |id| ledger.memories.records.get(&id).is_some_and(|it| it.record.user == caller.user && stands(it.gone));
    let written = |id: ActionId| {
        let (run, action) = own(id.run).and_then(|run| Some((run, run.action(id)?)))?;
        Some(
            action.memory.is_none_or(remembered)
                && (action.outcome != Some(Outcome::Published) || stands(run.retracted)),
        )
    };
    match birth {
        Birth::Said(case) => own(case.first_run()).is_some_and(|run| stands(run.erased)),
        Birth::Answered(interaction) => ledger.interactions.get(interaction).is_some_and(|id| own(id.run).is_some()),
        Birth::Written(id) => written(*id) == Some(true),
        Birth::Returned(id) => own(id.run).is_some(),
        Birth::Found(id, label) => own(id.run).is_some() && is_cleared(&caller.scope, label),
        Birth::Imported(id) => remembered(*id),
    }
}

impl Texts for Served {
    fn each_text(&self, visit: &mut dyn FnMut(&str)) {
        match self {
            Self::Conversation(_) => {}
            Self::Status(status) => {
                for run in &status.runs {
                    run.publication.iter().map(|it| &it.text).chain([&run.message.text]).for_each(|text| visit(text));
                    run.passages.iter().for_each(|(_, passage)| passage.each_text(visit));
                    for interaction in &run.interactions {
                        match &interaction.kind {
                            InteractionKind::Question { text, answer } => {
                                answer.iter().chain([text]).for_each(|text| visit(text))
                            }
                            InteractionKind::Confirmation { package, .. } => {
                                package.iter().for_each(|item| item.content.each_text(visit))
                            }
                        }
                    }
                }
            }
            Self::History(history) => {
                for exchange in history {
                    let replies = exchange.replies.iter().map(|(_, text)| text);
                    let texts = [&exchange.message.text].into_iter().chain(replies);
                    texts.chain(exchange.publication.iter().map(|it| &it.text)).for_each(|text| visit(text));
                }
            }
            Self::Memories(records) => records.iter().for_each(|record| visit(&record.value)),
        }
    }
}

/// Nothing that was written in one user's story is shown in another's.
pub fn from_outside(it: &mut Hearing) {
    let (mut stray, mut shows) = (None, false);
    it.sight.each_shown(&mut |text| {
        shows = true;
        stray = stray.take().or_else(|| it.foreign(text));
    });
    if shows {
        it.require(stray.is_none(), || {
            format!("{}, which is another user's, turned up in this case", tell::quote(&stray.unwrap_or_default()))
        });
    }
}
