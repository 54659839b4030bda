//! What users do, step by step.

use std::{collections::BTreeMap, sync::Arc};

use handsim_policy::{AgentName, Eligibility, Operator, Period, Restrictions, SourceName, Text, UserName};
use serde::Deserialize;
use serde_json::{Map, Value};

use crate::{Expect, Injection, Scripts};

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Story {
    pub name: Text,
    pub user: UserName,
    /// The agent that it starts with. Without it, the deployment's default.
    pub agent: Option<AgentName>,
    pub steps: Vec<Step>,
    /// Its place in the file, which it keeps when others are taken away.
    #[serde(skip)]
    pub origin: usize,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "StepTable")]
pub struct Step {
    pub verb: Verb,
    /// Another user than the story's sends the request.
    pub sender: Option<UserName>,
    pub expect: Arc<Expect>,
    pub inject: Vec<Injection>,
    /// Its place in its story in the file.
    pub origin: usize,
}

#[derive(Clone, Debug, strum::IntoStaticStr)]
#[strum(serialize_all = "kebab-case")]
pub enum Verb {
    Say(Say),
    /// Answers the latest question: of the case of the message `to`, or of the whole story.
    Reply {
        text: Text,
        to: Option<Text>,
    },
    /// Decides the latest confirmation, likewise.
    Confirm {
        accept: bool,
        to: Option<Text>,
    },
    Cancel(Text),
    Delete(Part),
    /// These two name a kind of Memory.
    Keep(Text),
    Forget(Text),
    Wait(Period),
    Restart,
    Eligibility(BTreeMap<Operator, Eligibility>),
    Deploy(Arc<Map<String, Value>>),
    Outage(SourceName),
    Restore(SourceName),
}

#[derive(Clone, Debug)]
pub struct Say {
    pub text: Text,
    pub id: Option<Text>,
    /// Written `in`: the story's latest Conversation with this agent, or a new one.
    pub agent: Option<AgentName>,
    pub target: Option<AgentName>,
    pub restrictions: Restrictions,
    pub corrects: Option<Text>,
    pub model: Arc<Scripts>,
}

/// `"ID"` is a message, and `"ID.answer"` the Publication of its case.
#[derive(Clone, Debug, Deserialize)]
#[serde(from = "Text")]
pub struct Part {
    pub id: Text,
    pub answer: bool,
}

impl From<Text> for Part {
    fn from(written: Text) -> Self {
        let id = written.strip_suffix(".answer");
        Self { answer: id.is_some(), id: id.map_or(written.clone(), Text::from) }
    }
}

impl Story {
    /// Each step's `inject`, marked with this story and that step.
    pub fn injections(&self) -> impl Iterator<Item = Injection> {
        (1..).zip(&self.steps).flat_map(move |(number, step)| {
            step.inject.iter().map(move |it| Injection {
                story: Some(self.name.clone()),
                step: Some(number),
                ..it.clone()
            })
        })
    }
}

impl Verb {
    pub fn name(&self) -> &'static str {
        self.into()
    }

    /// The id of the earlier message that it needs.
    pub fn refers_to(&self) -> Option<&Text> {
        match self {
            Self::Reply { to: id, .. } | Self::Confirm { to: id, .. } | Self::Say(Say { corrects: id, .. }) => {
                id.as_ref()
            }
            Self::Cancel(id) | Self::Delete(Part { id, .. }) => Some(id),
            _ => None,
        }
    }
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct StepTable {
    say: Option<Text>,
    id: Option<Text>,
    r#in: Option<AgentName>,
    target: Option<AgentName>,
    personal_data: Option<PersonalData>,
    temporary: Option<bool>,
    model: Option<Scripts>,
    reply: Option<Text>,
    to: Option<Text>,
    cancel: Option<Text>,
    r#as: Option<UserName>,
    wait: Option<Period>,
    restart: bool,
    eligibility: Option<BTreeMap<Operator, Eligibility>>,
    deploy: Option<Arc<Map<String, Value>>>,
    outage: Option<SourceName>,
    restore: Option<SourceName>,
    expect: Arc<Expect>,
    inject: Vec<Injection>,
    confirm: Option<bool>,
    corrects: Option<Text>,
    delete: Option<Part>,
    keep: Option<Text>,
    forget: Option<Text>,
}

#[derive(PartialEq, Deserialize)]
#[serde(rename_all = "kebab-case")]
enum PersonalData {
    Allow,
    Deny,
}

impl TryFrom<StepTable> for Step {
    type Error = String;

    fn try_from(it: StepTable) -> Result<Self, String> {
        if it.id.clone().is_some_and(|id| Part::from(id).answer) {
            return Err("an `id` does not end in `.answer`, which names a message's Publication".into());
        }
        let (says, replies) = (it.say.is_some(), it.reply.is_some() || it.confirm.is_some());
        let requests = says || replies || it.cancel.is_some() || it.delete.is_some();
        let options = [
            ("id", it.id.is_some(), says, "`say`"),
            ("in", it.r#in.is_some(), says, "`say`"),
            ("target", it.target.is_some(), says, "`say`"),
            ("personal_data", it.personal_data.is_some(), says, "`say`"),
            ("temporary", it.temporary.is_some(), says, "`say`"),
            ("model", it.model.is_some(), says, "`say`"),
            ("to", it.to.is_some(), replies, "`reply` or `confirm`"),
            ("corrects", it.corrects.is_some(), says, "`say`"),
            ("as", it.r#as.is_some(), requests, "`say`, `reply`, `confirm`, `cancel` or `delete`"),
        ];
        if let Some((key, .., verbs)) = options.iter().find(|(_, given, fits, _)| *given && !fits) {
            return Err(format!("`{key}` goes with {verbs}"));
        }
        let restrictions = Restrictions {
            deny_personal_data: it.personal_data == Some(PersonalData::Deny),
            temporary: it.temporary.unwrap_or(false),
        };
        let (model, corrects) = (Arc::new(it.model.unwrap_or_default()), it.corrects);
        let verbs = [
            it.say.map(|text| {
                Verb::Say(Say { text, id: it.id, agent: it.r#in, target: it.target, restrictions, corrects, model })
            }),
            it.reply.map(|text| Verb::Reply { text, to: it.to.clone() }),
            it.confirm.map(|accept| Verb::Confirm { accept, to: it.to }),
            it.cancel.map(Verb::Cancel),
            it.delete.map(Verb::Delete),
            it.keep.map(Verb::Keep),
            it.forget.map(Verb::Forget),
            it.wait.map(Verb::Wait),
            it.restart.then_some(Verb::Restart),
            it.eligibility.map(Verb::Eligibility),
            it.deploy.map(Verb::Deploy),
            it.outage.map(Verb::Outage),
            it.restore.map(Verb::Restore),
        ];
        let mut verbs = verbs.into_iter().flatten();
        match (verbs.next(), verbs.next()) {
            (Some(verb), None) => Ok(Self { verb, sender: it.r#as, expect: it.expect, inject: it.inject, origin: 0 }),
            _ => Err("a step has exactly one verb: `say`, `reply`, `confirm`, `cancel`, `delete`, `keep`, `forget`, \
                      `wait`, `restart = true`, `eligibility`, `deploy`, `outage` or `restore`"
                .into()),
        }
    }
}
