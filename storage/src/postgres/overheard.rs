//! The store as someone sees it who listens to its connections: what a statement asks for, and what came of it.

use std::sync::Arc;

use handsim_policy::{
    Change, Commit, CommitId, Deployment, Guards, Lease, Period, Proposal, Refusal, Row, Time, Window,
};
use serde_json::{Value, json};
use sqlx::query_as;
use uuid::Uuid;

use super::{
    PostgresStore, RENEW,
    commit::{self, Wire},
    decode, lease,
};
use crate::StoreError;

/// The values of a statement's parameters, or of a row, in PostgreSQL's binary format.
pub type Fields<'a> = [Option<&'a [u8]>];

/// The length of a one-dimensional array before its first element.
const ARRAY_HEAD_BYTES: usize = 20;

/// A statement of the store that changes a case or a lease.
#[derive(Debug, PartialEq)]
pub enum Overheard {
    /// They share a transaction.
    Commits(Vec<Arc<Commit>>),
    Renewal(Vec<Lease>, Period),
}

impl Overheard {
    /// `None` is any other statement.
    pub fn read(statement: &str, parameters: &Fields) -> Option<Self> {
        match (statement, parameters) {
            (commit::APPLY, &[_, commits]) => {
                let commits: Vec<Wire> = serde_json::from_slice(commits?).ok()?;
                commits.into_iter().map(self::commit).collect::<Option<_>>().map(Self::Commits)
            }
            (RENEW, &[_, runs, epochs, period]) => {
                let leases = elements(runs?, 16).zip(elements(epochs?, 4)).map(|(run, at)| Self::lease(&[run, at]));
                Some(Self::Renewal(leases.collect::<Option<_>>()?, Period(big(period)?)))
            }
            _ => None,
        }
    }

    /// A row that a renewal returns.
    pub fn lease(row: &Fields) -> Option<Lease> {
        let &[run, epoch] = row else { return None };
        Some(lease((uuid(run)?, small(epoch)? as i32)))
    }
}

fn uuid(field: Option<&[u8]>) -> Option<Uuid> {
    Uuid::from_slice(field?).ok()
}

fn small(field: Option<&[u8]>) -> Option<u32> {
    field?.try_into().ok().map(u32::from_be_bytes)
}

fn big(field: Option<&[u8]>) -> Option<u64> {
    field?.try_into().ok().map(u64::from_be_bytes)
}

/// Each stands after its length.
fn elements(array: &[u8], bytes: usize) -> impl Iterator<Item = Option<&[u8]>> {
    array.get(ARRAY_HEAD_BYTES..).unwrap_or_default().chunks(4 + bytes).map(|element| element.get(4..))
}

fn commit(it: Wire) -> Option<Arc<Commit>> {
    let lease = |run: Option<_>, epoch| run.zip(epoch).map(|(run, epoch)| Lease { run, epoch });
    let (held, lapsed) = (lease(it.held, it.held_epoch), lease(it.lapsed, it.lapsed_epoch));
    let window = it.opens.zip(it.closes).map(|(from, until)| Window { from, until });
    let guards = Guards { held, lapsed, version: it.version, revision: it.revision, window };
    let rows = it.changes.into_iter().map(row).collect::<Option<_>>()?;
    Some(Arc::new(Commit { id: it.id, change: Change { case: it.case_id, guards, rows } }))
}

/// Undoes `commit::row`.
fn row(it: Value) -> Option<Row> {
    let body = |field: &Value| field.as_str().and_then(|json| serde_json::from_str(json).ok()).unwrap_or(Value::Null);
    macro_rules! plain {
        ($value:expr) => {
            serde::Deserialize::deserialize(&$value).ok()?
        };
    }
    macro_rules! inner {
        ($name:literal) => {
            plain!(body(&it[$name]))
        };
    }
    Some(match it["row"].as_str()? {
        "conversation" => Row::Conversation(plain!(it)),
        "run" => Row::Run(plain!(json!({
            "id": it["run"], "source": it["source"], "grant": body(&it["grant"]), "handover": body(&it["handover"]),
            "conversation": { "id": it["conversation"], "user": it["user"], "agent": it["agent"] },
            "message": { "id": it["message"], "text": body(&it["text"]), "origin": body(&it["origin"]) },
        }))),
        "claim" => {
            Row::Claim { run: plain!(it["run"]), owner: plain!(it["owner"]), lease: Period(plain!(it["lease"])) }
        }
        "seal" => {
            let actions = plain!(it["actions"].as_array()?.iter().map(body).collect::<Value>());
            let (within, provenance, receipt) = (inner!("within"), inner!("provenance"), inner!("receipt"));
            let proposal = Proposal { turn: plain!(it["turn"]), within, provenance, receipt, actions };
            Row::Seal { run: plain!(it["run"]), proposal: Arc::new(proposal) }
        }
        "intent" => Row::Intent { action: plain!(it), key: plain!(it["key"]) },
        "ask" => Row::Ask {
            action: plain!(it),
            interaction: plain!(it["interaction"]),
            confirmation: inner!("confirmation"),
        },
        "consent" => Row::Consent { action: plain!(it), consent: inner!("consent") },
        "remember" => {
            let mut record = it["record"].clone();
            (record["value"], record["provenance"]) = (body(&record["value"]), body(&record["provenance"]));
            Row::Remember { action: plain!(it), record: plain!(record) }
        }
        "result" => Row::Result { action: plain!(it), outcome: inner!("outcome") },
        "due" => Row::Due { run: plain!(it["run"]), at: plain!(it["at"]) },
        "correct" => Row::Correct { by: plain!(it["by"]) },
        "erase" => Row::Erase { run: plain!(it["run"]), digest: plain!(it["digest"]) },
        "retract" => Row::Retract { action: plain!(it), blank: inner!("blank"), tombstone: inner!("tombstone") },
        "publish" => Row::Publish { run: plain!(it["run"]), publication: inner!("body") },
        "state" => Row::State { run: plain!(it["run"]), state: plain!(it) },
        _ => return None,
    })
}

impl PostgresStore {
    /// When each of these commits was decided, and its refusal. One that never landed is left out.
    pub async fn verdicts(&self, commits: &[CommitId]) -> Result<Vec<(CommitId, Time, Option<Refusal>)>, StoreError> {
        let select = query_as("select id, micros(decided_at), to_json(refusal)::text from commits where id = any ($1)");
        let select = select.bind(commits.iter().map(|id| id.0).collect::<Vec<_>>());
        let rows: Vec<(Uuid, i64, _)> = self.pool.with(async |session| select.fetch_all(session).await).await?;
        rows.into_iter().map(|(id, at, refusal)| Ok((CommitId(id), Time(at as u64), decode(refusal)?))).collect()
    }

    /// Each revision after this one, with the time at which it became the present one.
    pub async fn deployments_after(&self, revision: u32) -> Result<Vec<(Time, Arc<Deployment>)>, StoreError> {
        let select = "select micros(deployed_at), config::text from deployments where revision > $1 order by revision";
        let select = query_as(select).bind(revision as i32);
        let rows: Vec<(i64, _)> = self.pool.with(async |session| select.fetch_all(session).await).await?;
        let read = |(at, config)| Ok((Time(at as u64), decode(config)?.ok_or_else(StoreError::undeployed)?));
        rows.into_iter().map(read).collect()
    }
}
