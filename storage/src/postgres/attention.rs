//! What needs a person, and what the person found. A finding stands beside the journal and changes nothing in it.

use std::{fmt, str::FromStr};

use handsim_policy::{Action, AgentName, Reason, RunId, Text, Time, UserName, WriteKey};
use serde::{Deserialize, Serialize};
use sqlx::query_scalar;

use super::{PostgresStore, decode, encode};
use crate::StoreError;

/// A write whose outcome is unknown, or a Run that was poisoned or unverifiable.
#[derive(Clone, Debug, Deserialize)]
pub struct Attention {
    pub subject: Subject,
    pub reason: Reason,
    pub raised: Time,
    pub user: UserName,
    pub agent: AgentName,
    /// A write, and the key that its supplier was given.
    pub action: Option<Action>,
    pub key: Option<WriteKey>,
    pub finding: Option<Finding>,
}

/// A Run, or one of its writes by turn and position. It is written `RUN` or `RUN/TURN/POSITION`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
pub struct Subject {
    pub run: RunId,
    pub action: Option<(i32, i32)>,
}

/// What a person found had really happened.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Finding {
    /// Of a write.
    pub took_effect: Option<bool>,
    pub note: Text,
}

impl PostgresStore {
    /// What needs a person.
    pub async fn attention(&self, resolved_too: bool) -> Result<Vec<Attention>, StoreError> {
        let select = query_scalar(include_str!("../../sql/attention.sql")).bind(resolved_too);
        let rows: Vec<String> = self.pool.with(async |session| select.fetch_all(session).await).await?;
        rows.into_iter().filter_map(|row| decode(Some(row)).transpose()).collect()
    }

    /// Records a finding unless there is one, and returns the one that is stored. `None` is no such subject.
    pub async fn resolve(&self, subject: Subject, finding: &Finding) -> Result<Option<Finding>, StoreError> {
        let (turn, position) = subject.action.unwrap_or((-1, -1));
        let update = "update attention set finding = coalesce(finding, $4::json), resolved_at = coalesce(resolved_at, clock($5)) \
            where (run_id, turn, position) = ($1, $2, $3) returning finding::text";
        let update =
            query_scalar(update).bind(subject.run.0).bind(turn).bind(position).bind(encode(finding)).bind(self.now());
        decode(self.pool.with(async |session| update.fetch_optional(session).await).await?)
    }
}

impl fmt::Display for Subject {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.run)?;
        self.action.map_or(Ok(()), |(turn, position)| write!(f, "/{turn}/{position}"))
    }
}

impl FromStr for Subject {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let parsed = || match text.split('/').collect::<Vec<_>>()[..] {
            [run] => Some(Self { run: RunId(run.parse().ok()?), action: None }),
            [run, turn, position] => {
                Some(Self { run: RunId(run.parse().ok()?), action: Some((turn.parse().ok()?, position.parse().ok()?)) })
            }
            _ => None,
        };
        parsed().ok_or("it is not RUN or RUN/TURN/POSITION, as `handsim attention` lists it")
    }
}
