//! Events in words. Whatever a user, a model or a supplier wrote is quoted and escaped, so it stays text.

use handsim_policy::{
    Action, ActionId, ActionKind, Amendment, CaseId, Commit, ConversationId, Dispatch, ItemId, Lease, MemoryChange,
    ModelInput, Outcome, Period, Request, Row, RunState,
};
use handsim_storage::{Query, Receipt};

use crate::{
    event::{Awaited, ClientRequest, Event, Impact, Passage, Record, Served, StoreCall, StoreReply, Visit},
    ledger::Ledger,
    markers::unmarked,
};

const QUOTE_LIMIT_CHARS: usize = 60;

/// One line of a trace: time, process, and what happened. `ledger` only supplies short names.
pub fn line(record: &Record, ledger: &Ledger) -> String {
    let by = record.by.map_or(String::new(), |by| by.to_string());
    format!("{:>9}  {by:<3} {}", record.at, sentence(record, ledger))
}

/// What happened, without time or process.
pub fn sentence(record: &Record, ledger: &Ledger) -> String {
    let name = |run| ledger.name(run);
    match &record.event {
        Event::Step { story, step, verb } => format!("story {story:?}, step {step}: {verb}"),
        Event::Fault { injection, .. } => injection.to_string(),
        Event::Deployed { revision, what, .. } => format!("revision {revision} is deployed: {what}"),
        Event::EligibilitySet { user, operator, state } => format!("{user} is now {state} at {operator}"),
        Event::SupplierSet { source, up } => format!("{source} {}", if *up { "is back" } else { "goes down" }),
        Event::Started => "starts".into(),
        Event::Crashed(_) => "dies".into(),
        Event::Frozen(period) => format!("freezes for {period}"),
        Event::Thawed => "thaws".into(),
        Event::ActorCrashed => "an actor is made to panic".into(),
        Event::ActorFailed { role, cause, .. } => format!("a {role} actor fails: {cause}"),
        Event::Notified => "is notified of an unowned Run".into(),
        Event::Requested(visit) => request(visit, ledger),
        Event::Replied { visit, reply } => {
            let answer = match reply {
                Ok(Served::Conversation(it)) => format!("{} is open, with {}", conversation(it.id, ledger), it.agent),
                Ok(Served::Status(status)) => format!("{} is {}", name(status.latest().id), status.latest().state),
                Ok(Served::History(history)) => format!("History has {}", plural(history.len() as u64, "message")),
                Ok(Served::Memories(records)) => {
                    list(records.iter().map(|it| format!("`{}` is {}", it.kind, <&str>::from(it.state))))
                }
                Err(reason) => reason.to_string(),
            };
            format!("tells {}: {answer}", visit.caller.user)
        }
        Event::Store { reply: Err(error), .. } => format!("gets an error: {error}"),
        Event::Store { call, reply: Ok(reply), passage } => store(call, reply, *passage, record, ledger),
        Event::ModelAsked { input, .. } => {
            let (speaker, turn) = (input.speaker(), input.turn + 1);
            format!("asks the model of {speaker} for turn {turn} of {}, with {}", name(input.lease.run), receipt(input))
        }
        Event::ModelReceived { input, actions } => {
            format!("the model proposes for {}: {}", name(input.lease.run), list(actions.iter().map(action)))
        }
        Event::ToolSent { dispatch, .. } => format!("sends {}", call(dispatch, ledger)),
        Event::ToolReceived { dispatch, reply, effect } => {
            let what = match (reply, effect) {
                (None, Impact::Applied { .. }) => "takes effect, and its supplier dies before it replies".into(),
                (None, _) => "finds its supplier down".into(),
                (_, Impact::Applied { forgot: None }) => "takes effect".into(),
                (_, Impact::Applied { forgot: Some(at) }) => {
                    format!("takes effect: the supplier forgot the key at {at}")
                }
                (_, Impact::Repeated) => "is recognised by its key, and has no effect".into(),
                (Some(Ok(output)), Impact::None) if dispatch.searches => {
                    format!("matches {}", list(output.documents.iter().map(|document| quote(&document.id))))
                }
                (Some(Ok(output)), Impact::None) => format!("returns {}", quote(&output.text)),
                (Some(Err(error)), Impact::None) => format!("is refused: {}", quote(error)),
            };
            format!("{} {what}", call(dispatch, ledger))
        }
        Event::EligibilityAnswered { answer, .. } => {
            let (user, state, until) = (&answer.user, answer.state, answer.evidence.window.until);
            format!("the eligibility source says that {user} is {state} at {}, until {until}", answer.operator)
        }
        Event::Unanswered(Awaited::Store(_)) => "gets no answer from the store".into(),
        Event::Unanswered(Awaited::Eligibility(_)) => "gets no answer from the eligibility source".into(),
        Event::Unanswered(Awaited::Model(run)) => format!("gets no answer from the model for {}", name(*run)),
        Event::Unanswered(Awaited::Tool(id)) => format!("gets no answer to {}", sealed(*id, ledger)),
        Event::Audited { id, case } => match case {
            Some(held) => format!("the store has the case of {} as {}", name(id.first_run()), held.latest().state),
            None => format!("the store has no case of {}", name(id.first_run())),
        },
        Event::Ended { exhausted: false } => "nothing more is due".into(),
        Event::Ended { exhausted: true } => "the run reaches its limit of events".into(),
    }
}

/// Who asks for what.
pub fn request(visit: &Visit, ledger: &Ledger) -> String {
    let what = match &visit.request {
        ClientRequest::Open { agent: Some(agent), .. } => format!("opens a Conversation with {agent}"),
        ClientRequest::Open { agent: None, .. } => "opens a Conversation".into(),
        ClientRequest::Change(Request::Submit(it)) => {
            let corrects = it.corrects.map(|run| format!(", correcting {}", ledger.name(run))).unwrap_or_default();
            format!("says {} in {}{corrects}", quote(&it.text), conversation(it.conversation, ledger))
        }
        ClientRequest::Change(Request::Respond { text, .. }) => format!("replies {}", quote(text)),
        ClientRequest::Change(Request::Cancel { run }) => format!("cancels {}", ledger.name(*run)),
        ClientRequest::Change(Request::Decide { accept: true, .. }) => "accepts a confirmation".into(),
        ClientRequest::Change(Request::Decide { accept: false, .. }) => "declines a confirmation".into(),
        ClientRequest::Change(Request::DeleteMessage { run }) => {
            format!("deletes the message of {}", ledger.name(*run))
        }
        ClientRequest::Change(Request::DeletePublication { run }) => {
            format!("deletes the answer to {}", ledger.name(*run))
        }
        ClientRequest::Change(Request::Correct { run, .. }) => format!("corrects {}", ledger.name(*run)),
        ClientRequest::Memories => "asks what is remembered".into(),
        ClientRequest::Amend(id, amendment) => format!("{} {}", amends(*amendment), item(ItemId::Memory(*id), ledger)),
        ClientRequest::Status(run) => format!("asks after {}", ledger.name(*run)),
        ClientRequest::History(id) => format!("asks for the History of {}", conversation(*id, ledger)),
    };
    format!("{} {what}", visit.caller.user)
}

fn store(call: &StoreCall, reply: &StoreReply, passage: Passage, record: &Record, ledger: &Ledger) -> String {
    let leases = |leases: &mut dyn Iterator<Item = Lease>| list(leases.map(|lease| ledger.name(lease.run)));
    let case = |case: CaseId| format!("reads the case of {}", ledger.name(case.first_run()));
    match (call, reply) {
        (StoreCall::Commit(it), StoreReply::Receipt(receipt)) => commit(it, receipt, passage, record, ledger),
        (_, StoreReply::Snapshot(found)) if found.case.is_some() => case(found.driven().id),
        (StoreCall::Read(Query::Conversation(id) | Query::Message(id, _)), _) => {
            format!("reads {}", conversation(*id, ledger))
        }
        (StoreCall::Look(lookup), _) => match (lookup.case, lookup.page) {
            (Some(case), _) => format!("reads the context of {}", ledger.name(case.first_run())),
            (None, Some(page)) => format!("reads the History of {}", conversation(page.conversation, ledger)),
            (None, None) => "reads a user's Memory".into(),
        },
        (StoreCall::Amend(change), _) => match &**change {
            MemoryChange::Import(it) => format!("{} has {}", it.user, item(ItemId::Memory(it.id), ledger)),
            MemoryChange::Amend { user, id, amendment } => {
                format!("stores that {user} {} {}", amends(*amendment), item(ItemId::Memory(*id), ledger))
            }
        },
        (_, StoreReply::Opened(it)) => format!("stores {}", conversation(it.id, ledger)),
        (_, StoreReply::Claimable(found)) => {
            format!("looks for unowned Runs, and finds {}", leases(&mut found.iter().map(|it| it.lapsed)))
        }
        (StoreCall::Renew(_, Period::ZERO), StoreReply::Renewed(held)) => {
            format!("hands back {}", leases(&mut held.iter().copied()))
        }
        (StoreCall::Renew(asked, _), StoreReply::Renewed(kept)) if asked.len() > kept.len() => {
            format!("fails to renew {}", leases(&mut asked.iter().copied().filter(|lease| !kept.contains(lease))))
        }
        (_, StoreReply::Renewed(kept)) => format!("renews {}", leases(&mut kept.iter().copied())),
        _ => "reads the store, and finds nothing".into(),
    }
}

fn commit(commit: &Commit, receipt: &Receipt, passage: Passage, record: &Record, ledger: &Ledger) -> String {
    let repeated = ledger.commits.get(&commit.id).is_some_and(|first| *first < record.number);
    let notes = [(passage.late, "late"), (passage.overlaps.is_some(), "overlapping"), (repeated, "a repeat")];
    let notes: Vec<_> = notes.into_iter().filter_map(|(applies, note)| applies.then_some(note)).collect();
    let notes = if notes.is_empty() { String::new() } else { format!(" ({})", notes.join(", ")) };
    match receipt.refusal {
        None => format!("commits{notes}: {}", rows(commit, ledger)),
        Some(refusal) => format!("is refused as {refusal}{notes}: {}", rows(commit, ledger)),
    }
}

/// What a commit stores.
pub fn rows(commit: &Commit, ledger: &Ledger) -> String {
    let name = |run| ledger.name(run);
    let row = |row: &Row| match row {
        Row::Run(it) if ledger.runs.contains_key(&it.id) => {
            Some(format!("{} is created for {}", name(it.id), it.conversation.agent))
        }
        Row::Run(it) => Some(format!("a Run is created for {}", it.conversation.agent)),
        Row::Claim { run, .. } if commit.change.rows.len() == 1 && commit.change.guards.lapsed.is_none() => {
            Some(format!("claims {} without a guard", name(*run)))
        }
        Row::Claim { run, .. } => {
            commit.change.guards.lapsed.map(|old| format!("claims {} (epoch {})", name(*run), old.epoch + 1))
        }
        Row::Seal { run, proposal } => Some(format!("{} seals turn {}", name(*run), proposal.turn + 1)),
        Row::Intent { action, .. } => Some(format!("intends {}", sealed(*action, ledger))),
        Row::Result { action, outcome } => {
            let ended = match outcome {
                Outcome::Returned(output) if output.access_denied => "succeeded, with access denied to some".into(),
                Outcome::Returned(_) | Outcome::Reported { .. } | Outcome::Done => "succeeded".into(),
                Outcome::Answered(text) => format!("is answered {}", quote(text)),
                Outcome::HandedOff(_) | Outcome::Published => return None,
                other => format!("ends as {}", other.reason()?),
            };
            Some(format!("{} {ended}", sealed(*action, ledger)))
        }
        Row::State { run, state: RunState::Running } => Some(format!("{} wants an owner", name(*run))),
        Row::State { run, state } => Some(format!("{} is {state}", name(*run))),
        Row::Ask { confirmation: Some(it), .. } => {
            Some(format!("asks to confirm the handoff to {} by {}", it.to, it.expires))
        }
        Row::Consent { consent, .. } => {
            Some(format!("the handoff is {}", if consent.accept { "accepted" } else { "declined" }))
        }
        Row::Correct { .. } => Some(format!("{} is corrected", name(commit.change.case.first_run()))),
        Row::Erase { run, .. } => Some(format!("the message of {} is erased", name(*run))),
        Row::Retract { action, .. } => Some(format!("the Publication of {} is erased", name(action.run))),
        Row::Conversation(_) | Row::Ask { .. } | Row::Publish { .. } | Row::Due { .. } | Row::Remember { .. } => None,
    };
    list(commit.change.rows.iter().filter_map(row))
}

/// What a model proposes.
pub fn action(action: &Action) -> String {
    match &action.kind {
        ActionKind::Call(call) => format!("call of {}", call.tool.escape_debug()),
        ActionKind::Ask { question } => format!("question {}", quote(question)),
        ActionKind::Handoff(handoff) => format!("handoff to {}", handoff.to.escape_debug()),
        ActionKind::Delegate { expert, task } => format!("task {} for {}", quote(task), expert.escape_debug()),
        ActionKind::Skill { name } => format!("switch to the skill {}", name.escape_debug()),
        ActionKind::Remember { kind, value } => format!("candidate {} = {}", kind.escape_debug(), quote(value)),
        ActionKind::Answer { text, .. } => format!("answer {}", quote(text)),
    }
}

/// Names one item of an input.
pub fn item(item: ItemId, ledger: &Ledger) -> String {
    let text = |text: Option<&handsim_policy::Text>| text.map_or("(unstored)".into(), |text| quote(text));
    let run = item.exchange().and_then(|run| ledger.runs.get(&run));
    match item {
        ItemId::Message(of) => {
            format!("the message {} of {}", text(run.map(|it| &it.record.message.text)), ledger.name(of))
        }
        ItemId::Reply(id) => {
            format!("the answer {} in {}", text(ledger.action(id).and_then(|it| it.reply())), ledger.name(id.run))
        }
        ItemId::Publication(of) => {
            format!(
                "the Publication {} of {}",
                text(run.and_then(|it| it.publication.as_ref()).map(|it| &it.text)),
                ledger.name(of)
            )
        }
        ItemId::Memory(id) => ledger.memories.records.get(&id).map_or("an unstored Memory record".into(), |it| {
            format!("the Memory record {} = {}", it.record.kind, quote(&it.record.value))
        }),
        ItemId::Package(source) => format!("the package of {}", ledger.name(source)),
        ItemId::Note(id) => format!("the note of {}", ledger.name(id.run)),
        ItemId::Attempt(id) | ItemId::Task(id) | ItemId::Action(id) | ItemId::Stub(id) => {
            format!("{} in {}", sealed(id, ledger), ledger.name(id.run))
        }
    }
}

fn receipt(input: &ModelInput) -> String {
    let receipt = &input.receipt;
    let mut left_out = std::collections::BTreeMap::new();
    receipt.left_out.iter().for_each(|(_, why)| *left_out.entry(why.to_string()).or_insert(0) += 1);
    let older = receipt.older_left_out.then(|| "all older ones".into());
    let left_out = left_out.into_iter().map(|(why, count)| format!("{count} {why}")).chain(older);
    let without = if receipt.left_out.is_empty() { String::new() } else { format!("; left out: {}", list(left_out)) };
    format!("{} in {} tokens{without}", plural(receipt.included.len() as u64, "item"), receipt.tokens)
}

fn amends(amendment: Amendment) -> &'static str {
    if amendment == Amendment::Keep { "keeps" } else { "forgets" }
}

fn sealed(id: ActionId, ledger: &Ledger) -> String {
    ledger
        .action(id)
        .map_or_else(|| format!("action {}", place(id, ledger)), |it| format!("the {}", action(&it.action)))
}

/// A key is shown as the action that first stored it.
fn call(dispatch: &Dispatch, ledger: &Ledger) -> String {
    let (tool, id) = (dispatch.call.tool.escape_debug(), dispatch.action);
    let Some(key) = dispatch.key else { return format!("{tool} for {}", ledger.name(id.run)) };
    let mut actions = ledger.runs.get(&id.run).into_iter().flat_map(|run| ledger.actions_of(run.case));
    match actions.find(|action| action.intent.is_some_and(|(stored, _)| stored == key)) {
        Some(first) => format!("{tool}(key {})", place(first.id, ledger)),
        None => format!("{tool}(an unstored key, …{})", &key.to_string()[32..]),
    }
}

fn place(id: ActionId, ledger: &Ledger) -> String {
    format!("{}/{}/{}", ledger.name(id.run), id.turn + 1, id.position + 1)
}

fn conversation(id: ConversationId, ledger: &Ledger) -> String {
    ledger.conversations.get(&id).map_or("an unstored Conversation".into(), |it| format!("c{}", it.number))
}

/// Without its marker.
pub fn quote(text: &str) -> String {
    let text = unmarked(text);
    match text.char_indices().nth(QUOTE_LIMIT_CHARS) {
        Some((end, _)) => format!("{:?}…", &text[..end]),
        None => format!("{text:?}"),
    }
}

pub(crate) fn list(items: impl Iterator<Item = String>) -> String {
    items.reduce(|list, item| list + ", " + &item).unwrap_or("none".into())
}

/// "1 fault", "2 faults".
pub fn plural(count: u64, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
