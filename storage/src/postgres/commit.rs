//! A commit on the wire, alone or overlapping another.

use std::sync::atomic::{AtomicBool, Ordering};

use handsim_policy::{ActionId, Commit, MemoryRecord, Outcome, Row, Time};
use serde_json::{Value, json};
use sqlx::{Executor, PgConnection, query_as, query_scalar};

use super::{PostgresStore, encode};
use crate::{FORMAT, Receipt, StoreError};

pub(super) const APPLY: &str =
    "select * from apply_commit($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13::jsonb)";

pub(super) async fn send(session: &mut PgConnection, commit: &Commit, now: Option<i64>) -> sqlx::Result<Receipt> {
    let (change, guards) = (&commit.change, &commit.change.guards);
    let mut call = query_as(APPLY).bind(commit.id.0).bind(change.case.0).bind(now);
    for lease in [guards.held, guards.lapsed] {
        call = call.bind(lease.map(|lease| lease.run.0)).bind(lease.map(|lease| lease.epoch as i32));
    }
    let micros = |time: Time| i64::try_from(time.0).unwrap_or(i64::MAX);
    let (at, refusal, revision): (i64, Option<String>, i32) = call
        .bind(guards.version.map(|version| version as i32))
        .bind(guards.revision.map(|revision| revision as i32))
        .bind(guards.window.map(|window| micros(window.from)))
        .bind(guards.window.map(|window| micros(window.until)))
        .bind(change.raises_version())
        .bind(encode(&change.rows.iter().map(row).collect::<Vec<_>>()))
        .fetch_one(session)
        .await?;
    let refusal = serde_json::from_value(refusal.into()).map_err(|error| sqlx::Error::Decode(error.into()))?;
    Ok(Receipt { at: Time(at as u64), refusal, revision: revision as u32 })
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
        let now = self.now();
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
