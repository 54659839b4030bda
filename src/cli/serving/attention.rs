//! `handsim attention`.

use clap::{Args, Subcommand};
use handsim::{
    server::timestamp,
    storage::{self, Finding, PostgresStore, Subject},
};
use serde_json::{Value, json};

use super::{
    Error, Exit,
    database::{self, DatabaseOption},
};

#[derive(Args)]
#[command(after_help = "\
Examples:
  handsim attention
  handsim attention resolve ID --took-effect true --note 'The supplier has ticket 4411.'")]
pub struct Attention {
    #[command(subcommand)]
    action: Option<Action>,
    /// Also list what has been resolved
    #[arg(long)]
    all: bool,
    /// Print one JSON array
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    database: DatabaseOption,
}

#[derive(Subcommand)]
enum Action {
    /// Record what really happened. It is kept beside the journal, and cannot be changed
    Resolve {
        /// As it is listed
        #[arg(value_name = "ID")]
        subject: Subject,
        /// For a write: whether its supplier had acted on it
        #[arg(long, value_name = "true|false")]
        took_effect: Option<bool>,
        #[arg(long, value_name = "TEXT")]
        note: String,
    },
}

impl Attention {
    pub fn execute(self) -> Result<Exit, Error> {
        database::block_on(async {
            let store = self.database.open().await?;
            let text = match self.action {
                Some(Action::Resolve { subject, took_effect, note }) => {
                    resolve(&store, subject, Finding { took_effect, note: note.into() }).await?
                }
                None => match store.attention(self.all).await? {
                    found if self.json => format!("{:#}\n", found.iter().map(document).collect::<Value>()),
                    found if found.is_empty() => "nothing needs a person\n".into(),
                    found => found.iter().map(paragraph).collect(),
                },
            };
            super::print(&text).map(|()| Exit::Held)
        })
    }
}

async fn resolve(store: &PostgresStore, subject: Subject, finding: Finding) -> Result<String, Error> {
    if subject.action.is_some() != finding.took_effect.is_some() {
        return Err(Error::usage("a write needs --took-effect true or false, and a whole Run takes none"));
    }
    match store.resolve(subject, &finding).await? {
        Some(stored) if stored == finding => Ok(format!("{subject} is resolved\n")),
        Some(first) => Err(Error::usage(format!("{subject} was resolved already: {}", json!(first)))),
        None => Err(Error::usage(format!("{subject} needs no person; `handsim attention` lists what does"))),
    }
}

fn document(it: &storage::Attention) -> Value {
    let call = it.action.as_ref().and_then(|action| action.call());
    json!({
        "id": it.subject.to_string(), "reason": it.reason, "since": timestamp(it.raised), "user": it.user, "agent": it.agent,
        "tool": call.map(|call| &call.tool), "arguments": call.map(|call| &call.arguments), "key": it.key, "finding": it.finding,
    })
}

/// What a user or a model wrote is printed as JSON, so it stays text.
fn paragraph(it: &storage::Attention) -> String {
    let mut text = format!(
        "{}  {}  since {}\n  user {} with {}\n",
        it.subject,
        it.reason,
        timestamp(it.raised),
        json!(it.user),
        it.agent
    );
    if let Some((call, key)) = it.action.as_ref().and_then(|action| action.call()).zip(it.key) {
        text += &format!("  {} {}, under the key {key}\n", call.tool, json!(call.arguments));
    }
    text + &it.finding.as_ref().map(|finding| format!("  resolved: {}\n", json!(finding))).unwrap_or_default()
}
