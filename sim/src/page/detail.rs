//! What a click on an event shows: the grant, the model input with its receipt, and the rows that changed.

use std::sync::Arc;

use handsim_policy::{Commit, Guards, ItemId, ModelInput, Refusal, Row, RunId};
use rustc_hash::FxHashMap;
use serde::Serialize;
use serde_json::{Value, json};

use super::{
    owners::{Owners, stored},
    shared::{List, Shared},
};
use crate::{
    Played,
    event::{Awaited, Event, Life, Record, Served, StoreCall, StoreReply},
    ledger::Ledger,
};

/// All that the details of a run's events point into.
#[derive(Default, Serialize)]
pub struct Details {
    #[serde(flatten)]
    shared: Shared,
    inputs: Vec<Input>,
    /// By address: two events have each input.
    #[serde(skip)]
    places: FxHashMap<usize, usize>,
    /// The input that each process last sent for each Run.
    #[serde(skip)]
    latest: FxHashMap<(RunId, Option<Life>), usize>,
}

/// A plain number is a place among the shared values.
#[derive(Serialize)]
pub struct Detail {
    /// The numbers of the Runs that it is about.
    runs: Vec<usize>,
    /// A place among the inputs: its own, or the last that its process sent for its Run.
    #[serde(skip_serializing_if = "Option::is_none")]
    input: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    commit: Option<Change>,
    #[serde(skip_serializing_if = "Option::is_none")]
    payload: Option<usize>,
}

#[derive(Serialize)]
pub struct Grant {
    terms: usize,
    manifest: usize,
}

#[derive(Serialize)]
struct Input {
    /// The event that sent it.
    event: u64,
    head: usize,
    items: List,
    tokens: u64,
    /// What the receipt says was included. It is left out when that is just the items.
    #[serde(skip_serializing_if = "Option::is_none")]
    included: Option<List>,
    left_out: List,
    older_left_out: bool,
}

#[derive(Serialize)]
struct Change {
    /// `false` for one that was refused, or that had been decided before.
    stored: bool,
    refusal: Option<Refusal>,
    guards: Vec<String>,
    /// Each with what it replaced.
    rows: Vec<(usize, Option<String>)>,
}

impl Details {
    pub fn new(played: &Played) -> Self {
        Self { shared: Shared::new(played), ..Self::default() }
    }

    /// Of an event that is known only by its content.
    pub fn of_content(&mut self, content: Option<Value>) -> Detail {
        let payload = content.map(|content| self.shared.value(content));
        Detail { runs: Vec::new(), input: None, commit: None, payload }
    }

    pub fn of(&mut self, record: &Record, owners: &Owners, ledger: &Ledger) -> Detail {
        let runs = runs(record, ledger);
        let input = match &record.event {
            Event::ModelAsked { input, .. } | Event::ModelReceived { input, .. } => Some(self.input(input, record)),
            _ => runs.first().and_then(|run| self.latest.get(&(*run, record.by)).copied()),
        };
        Detail {
            runs: runs.iter().filter_map(|run| Some(ledger.runs.get(run)?.number)).collect(),
            input,
            commit: record.event.commit().map(|(commit, receipt)| Change {
                stored: stored(record, ledger).is_some(),
                refusal: receipt.refusal,
                guards: guards(&commit.change.guards, ledger),
                rows: self.rows(commit, record, owners),
            }),
            payload: self.payload(&record.event),
        }
    }

    pub fn grant(&mut self, grant: &handsim_policy::Grant) -> Grant {
        let handsim_policy::Grant { identity, scope, restrictions, sources, revision, evidence, manifest, .. } = grant;
        let terms = self.shared.keep(grant, || {
            json!({
                "user": identity.user, "agent": identity.agent, "operator": identity.operator, "domain": identity.domain,
                "scope": scope, "restrictions": restrictions, "sources": sources, "revision": revision,
                "evidence": evidence,
            })
        });
        Grant { terms, manifest: self.shared.value(manifest) }
    }

    fn input(&mut self, input: &Arc<ModelInput>, record: &Record) -> usize {
        let Self { shared, inputs, places, latest } = self;
        *places.entry(Arc::as_ptr(input).addr()).or_insert_with(|| {
            let (receipt, prompts) = (&input.receipt, input.prompts().collect::<Vec<_>>());
            let tools: Vec<_> = input.tools().map(|(name, _)| name).collect();
            let head = (input.speaker(), prompts, tools, &input.provenance);
            let is_true = receipt.included.iter().eq(input.items.iter().map(|item| &item.id));
            inputs.push(Input {
                event: record.number,
                head: shared.keep(
                    &head,
                    || json!({ "speaker": head.0, "prompts": head.1, "tools": head.2, "provenance": head.3 }),
                ),
                items: shared.list(&input.items, |item| json!({ "id": item.id, "content": item.content })),
                tokens: receipt.tokens,
                included: (!is_true).then(|| shared.list(&receipt.included, |id: &ItemId| json!({ "id": id }))),
                left_out: shared.list(&receipt.left_out, |(id, why)| json!({ "id": id, "content": why })),
                older_left_out: receipt.older_left_out,
            });
            latest.insert((input.lease.run, record.by), inputs.len() - 1);
            inputs.len() - 1
        })
    }

    fn rows(&mut self, commit: &Commit, record: &Record, owners: &Owners) -> Vec<(usize, Option<String>)> {
        let replaced = |row: &Row| match row {
            Row::State { run, .. } => owners.state_before(*run, record.number).map(|state| state.to_string()),
            Row::Claim { run, .. } => {
                owners.owner_before(*run, record.number).map(|old| format!("{}, in epoch {}", old.owner, old.epoch))
            }
            _ => None,
        };
        commit.change.rows.iter().map(|it| (self.shared.keep(it, || row(it)), replaced(it))).collect()
    }

    /// What a read returned is left out: it is the rows of earlier events again.
    fn payload(&mut self, event: &Event) -> Option<usize> {
        let shared = &mut self.shared;
        Some(match event {
            Event::Fault { injection, .. } => shared.value(injection),
            Event::Requested(visit) => shared
                .keep((&visit.caller, &visit.request), || json!({ "caller": visit.caller, "request": visit.request })),
            Event::Replied { reply: Ok(Served::Memories(records)), .. } => shared.value(records),
            Event::Store { reply: Ok(StoreReply::Opened(conversation)), .. } => shared.value(conversation),
            Event::Store { call: StoreCall::Amend(change), .. } => shared.value(change),
            Event::ModelReceived { actions, .. } => shared.value(actions),
            Event::ToolSent { dispatch, .. } => shared.value(dispatch),
            Event::ToolReceived { reply, effect, .. } => shared.keep((reply, effect), || match reply {
                Some(Ok(output)) => json!({ "output": output, "effect": effect }),
                Some(Err(error)) => json!({ "error": error, "effect": effect }),
                None => json!({ "effect": effect }),
            }),
            Event::EligibilityAnswered { answer, .. } => shared.value(answer),
            _ => return None,
        })
    }
}

/// A grant and a receipt are shown beside the rows, and are too large to keep twice.
fn row(row: &Row) -> Value {
    match row {
        Row::Run(it) => json!({
            "row": "run", "run": it.id, "conversation": it.conversation.id, "agent": it.conversation.agent,
            "message": it.message.text, "origin": it.message.origin, "source": it.source, "handover": it.handover,
        }),
        Row::Seal { run, proposal } => json!({
            "row": "seal", "run": run, "turn": proposal.turn + 1, "within": proposal.within,
            "actions": proposal.actions, "provenance": proposal.provenance,
        }),
        Row::State { run, state } => json!({ "row": "state", "run": run, "state": state.to_string() }),
        other => json!(other),
    }
}

fn guards(guards: &Guards, ledger: &Ledger) -> Vec<String> {
    let Guards { held, lapsed, version, revision, window } = guards;
    let all = [
        held.map(|it| format!("{} is still held in epoch {}", ledger.name(it.run), it.epoch)),
        lapsed.map(|it| format!("{} is free, and still in epoch {}", ledger.name(it.run), it.epoch)),
        version
            .map(|it| if it == 0 { "the case does not exist".into() } else { format!("the case is at version {it}") }),
        revision.map(|it| format!("revision {it} is the present deployment")),
        window.map(|it| format!("the time is from {} to {}", it.from, it.until)),
    ];
    all.into_iter().flatten().collect()
}

fn runs(record: &Record, ledger: &Ledger) -> Vec<RunId> {
    let case = match &record.event {
        Event::ModelAsked { input, .. } | Event::ModelReceived { input, .. } => return vec![input.lease.run],
        Event::ToolSent { dispatch, .. } | Event::ToolReceived { dispatch, .. } => return vec![dispatch.action.run],
        Event::Unanswered(Awaited::Tool(action)) => return vec![action.run],
        Event::Store { call: StoreCall::Renew(leases, _), .. } => return leases.iter().map(|it| it.run).collect(),
        Event::Store { reply: Ok(StoreReply::Claimable(found)), .. } => {
            return found.iter().map(|it| it.lapsed.run).collect();
        }
        Event::Store { call: StoreCall::Commit(commit), .. } => {
            let mut runs = Vec::new();
            for run in commit.change.rows.iter().filter_map(Row::run) {
                runs.extend((!runs.contains(&run)).then_some(run));
            }
            runs.extend(runs.is_empty().then(|| commit.change.case.first_run()));
            return runs;
        }
        Event::Store { call: StoreCall::Look(lookup), .. } => lookup.case,
        Event::Store { reply: Ok(StoreReply::Snapshot(found)), .. } => found.case.as_ref().map(|case| case.id),
        Event::Audited { id, .. } => Some(*id),
        event => ledger.case_in(event),
    };
    let in_hand = |case| ledger.runs_of(case).rfind(|run| run.born <= record.number).map(|run| run.id());
    case.map(|case| in_hand(case).unwrap_or(case.first_run())).into_iter().collect()
}
