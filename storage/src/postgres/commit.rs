//! Commits on the wire: alone, in one transaction, or overlapping each other.

use std::{
    ops::Deref,
    sync::atomic::{AtomicBool, Ordering},
};

use handsim_policy::{ActionId, CaseId, Commit, CommitId, Guards, MemoryRecord, Outcome, Row, RunId, Time};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use sqlx::{Executor, PgConnection, query_as, query_scalar};

use super::{PostgresStore, encode};
use crate::{FORMAT, Receipt, StoreError};

pub(super) const APPLY: &str = "select * from apply_commits($1, $2::jsonb)";

/// A commit as `apply_commits` takes it.
pub(super) struct Encoded {
    case: CaseId,
    json: String,
}

/// Its JSON.
#[derive(Serialize, Deserialize)]
pub(super) struct Wire {
    pub id: CommitId,
    pub case_id: CaseId,
    pub held: Option<RunId>,
    pub held_epoch: Option<u32>,
    pub lapsed: Option<RunId>,
    pub lapsed_epoch: Option<u32>,
    pub version: Option<u32>,
    pub revision: Option<u32>,
    pub opens: Option<Time>,
    pub closes: Option<Time>,
    pub raises_version: bool,
    pub changes: Vec<Value>,
}

impl From<&Commit> for Encoded {
    fn from(Commit { id, change }: &Commit) -> Self {
        let Guards { held, lapsed, version, revision, window } = change.guards;
        let [(held, held_epoch), (lapsed, lapsed_epoch)] =
            [held, lapsed].map(|it| it.map(|it| (it.run, it.epoch)).unzip());
        let in_range = |time: Time| time.min(Time(i64::MAX as u64));
        let (opens, closes) = window.map(|window| (in_range(window.from), in_range(window.until))).unzip();
        let (case_id, raises_version, changes) =
            (change.case, change.raises_version(), change.rows.iter().map(row).collect());
        let wire = Wire {
            id: *id,
            case_id,
            held,
            held_epoch,
            lapsed,
            lapsed_epoch,
            version,
            revision,
            opens,
            closes,
            raises_version,
            changes,
        };
        Self { case: case_id, json: encode(&wire) }
    }
}

impl Encoded {
    pub fn bytes(&self) -> usize {
        self.json.len()
    }
}

pub(super) async fn send(session: &mut PgConnection, commit: &Encoded, now: Option<i64>) -> sqlx::Result<Receipt> {
    send_all(session, &[commit], now).await?.pop().ok_or(sqlx::Error::RowNotFound)
}

/// In one transaction, which takes them by their case: that is the order of everyone's locks. Those of one case stay in
/// the order given, as do the receipts.
pub(super) async fn send_all(
    session: &mut PgConnection,
    commits: &[impl Deref<Target = Encoded>],
    now: Option<i64>,
) -> sqlx::Result<Vec<Receipt>> {
    let mut order: Vec<usize> = (0..commits.len()).collect();
    order.sort_by_key(|index| commits[*index].case);
    let list = order.iter().map(|index| commits[*index].json.as_str()).collect::<Vec<_>>().join(",");
    let rows: Vec<(i64, Option<String>, i32)> =
        query_as(APPLY).bind(now).bind(format!("[{list}]")).fetch_all(session).await?;
    let mut rows: Vec<_> = order.into_iter().zip(rows).collect();
    rows.sort_by_key(|(index, _)| *index);
    let receipts = rows.into_iter().map(|(_, (at, refusal, revision))| {
        let refusal = serde_json::from_value(refusal.into()).map_err(|error| sqlx::Error::Decode(error.into()))?;
        Ok(Receipt { at: Time(at as u64), refusal, revision: revision as u32 })
    });
    receipts.collect()
}

/// Bodies travel as strings of JSON inside the JSON, so that `jsonb` never meets their U+0000.
fn row(row: &Row) -> Value {
    match row {
        Row::Conversation(it) => json!({ "row": "conversation", "id": it.id, "user": it.user, "agent": it.agent }),
        Row::Run(record) => json!({
            "row": "run", "run": record.id, "source": record.source, "format": FORMAT,
            "conversation": record.conversation.id, "user": record.conversation.user, "agent": record.conversation.agent,
            "message": record.message.id, "text": encode(&record.message.text), "origin": encode(&record.message.origin),
            "grant": record.grant.as_ref().map(encode), "revision": record.grant.as_ref().map(|grant| grant.revision),
            "handover": record.handover.as_ref().map(encode),
            "referenced": record.handover.iter().flat_map(|it| &it.references).filter_map(|it| it.item.exchange()).collect::<Vec<_>>(),
        }),
        Row::Claim { run, owner, lease } => json!({ "row": "claim", "run": run, "owner": owner, "lease": lease.0 }),
        Row::Seal { run, proposal } => json!({
            "row": "seal", "run": run, "turn": proposal.turn, "within": proposal.within.as_ref().map(encode),
            "provenance": encode(&proposal.provenance), "receipt": encode(&proposal.receipt),
            "actions": proposal.actions.iter().map(encode).collect::<Vec<_>>(),
        }),
        Row::Intent { action, key } => about(action, json!({ "row": "intent", "key": key })),
        Row::Ask { action, interaction, confirmation } => about(
            action,
            json!({ "row": "ask", "interaction": interaction, "confirmation": confirmation.as_ref().map(encode) }),
        ),
        Row::Consent { action, consent } => about(action, json!({ "row": "consent", "consent": encode(consent) })),
        Row::Remember { action, record } => about(action, json!({ "row": "remember", "record": memory(record) })),
        Row::Result { action, outcome } => {
            let reply = if let Outcome::Answered(text) = outcome { Some(encode(text)) } else { None };
            about(action, json!({ "row": "result", "outcome": encode(outcome), "reply": reply }))
        }
        Row::Due { run, at } => json!({ "row": "due", "run": run, "at": at }),
        Row::Correct { by } => json!({ "row": "correct", "by": by }),
        Row::Erase { run, digest } => json!({ "row": "erase", "run": run, "digest": digest }),
        Row::Retract { action, blank, tombstone } => {
            about(action, json!({ "row": "retract", "blank": encode(blank), "tombstone": encode(tombstone) }))
        }
        Row::Publish { run, publication } => json!({ "row": "publish", "run": run, "body": encode(publication) }),
        Row::State { run, state } => {
            json!({ "row": "state", "run": run, "name": state.name(), "reason": state.reason() })
        }
    }
}

fn about(action: &ActionId, mut row: Value) -> Value {
    (row["run"], row["turn"], row["position"]) = (json!(action.run), action.turn.into(), action.position.into());
    row
}

pub(super) fn memory(it: &MemoryRecord) -> Value {
    json!({
        "id": it.id, "user": it.user, "kind": it.kind, "value": encode(&it.value), "owner": it.owner, "state": it.state,
        "expires": it.expires, "format": FORMAT, "provenance": encode(&it.provenance),
    })
}

impl PostgresStore {
    /// Sends two commits so that they really overlap: the first is held open until the second has finished
    /// or waits for it. A correct store answers as if they had come one after the other.
    pub async fn overlap(
        &self,
        first: &Commit,
        second: &Commit,
    ) -> Result<[Result<Receipt, StoreError>; 2], StoreError> {
        let (now, first, second) = (self.now(), &first.into(), &second.into());
        let both = async |holder: &mut PgConnection, rival: &mut PgConnection| {
            let rival_id: i32 = query_scalar("select pg_backend_pid()").fetch_one(&mut *rival).await?;
            holder.execute("begin").await?;
            let held = send(holder, first, now).await;
            let finished = AtomicBool::new(false);
            let release = async {
                let blocked = "select pg_backend_pid() = any (pg_blocking_pids($1))";
                while held.is_ok()
                    && !finished.load(Ordering::Relaxed)
                    && !query_scalar::<_, bool>(blocked).bind(rival_id).fetch_one(&mut *holder).await?
                {}
                // After an error this rolls back.
                holder.execute("commit").await
            };
            let send_rival = async {
                let receipt = send(rival, second, now).await;
                finished.store(true, Ordering::Relaxed);
                receipt
            };
            let (overlapped, released) = futures_util::future::join(send_rival, release).await;
            released?;
            Ok([held, overlapped].map(|receipt| receipt.map_err(StoreError::from)))
        };
        self.pool.with(async |holder| Ok(self.pool.with(async |rival| both(holder, rival).await).await)).await?
    }
}
