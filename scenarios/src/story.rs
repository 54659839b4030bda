//! What users do, step by step.

use std::{collections::BTreeMap, sync::Arc};

use handsim_policy::{AgentName, Eligibility, Operator, Period, Restrictions, SourceName, Text, UserName};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value};

use crate::{Expect, Injection, Scripts};

/// What one user does, step by step.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Story {
    /// Unique in its scenario.
    pub name: Text,
    /// One of the `users`.
    pub user: UserName,
    /// The agent that it starts with. Without it, the deployment's default.
    pub agent: Option<AgentName>,
    /// Each waits until its case ends or waits on the user.
    pub steps: Vec<Step>,
    /// Its place in the file, which it keeps when others are taken away.
    #[serde(skip)]
    pub origin: usize,
}

/// One verb, with what is expected of it and the faults that are pinned to it.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(try_from = "StepTable")]
#[schemars(with = "StepTable")]
pub struct Step {
    /// What happens.
    pub verb: Verb,
    /// Another user than the story's sends the request.
    pub sender: Option<UserName>,
    /// What must be true afterwards, in a scripted run.
    pub expect: Arc<Expect>,
    /// The faults of a scripted run.
    pub inject: Vec<Injection>,
    /// Its place in its story in the file.
    pub origin: usize,
}

/// What a step does.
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

/// A message, with the scripts of its case.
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
#[derive(Clone, Debug, Deserialize, JsonSchema)]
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
    /// Its key in a file.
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

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
struct StepTable {
    /// Submits a message.
    say: Option<Text>,
    /// The client message id, by which later steps name the message.
    id: Option<Text>,
    /// The story's latest Conversation with this agent, or a new one.
    r#in: Option<AgentName>,
    /// The agent that the user asks to be handed to.
    target: Option<AgentName>,
    /// Whether tools with personal data may be used.
    personal_data: Option<PersonalData>,
    /// The message neither reads nor writes Memory.
    temporary: Option<bool>,
    /// The turns of each agent's or expert's model.
    model: Option<Scripts>,
    /// Answers the latest question.
    reply: Option<Text>,
    /// The message whose case is meant.
    to: Option<Text>,
    /// Cancels this message's case.
    cancel: Option<Text>,
    /// Another user sends the request.
    r#as: Option<UserName>,
    /// Lets time pass.
    wait: Option<Period>,
    /// Kills every process and starts it again.
    restart: bool,
    /// Changes what the eligibility source says of this user, by operator.
    eligibility: Option<BTreeMap<Operator, Eligibility>>,
    /// Merges a change into the deployment.
    deploy: Option<Arc<Map<String, Value>>>,
    /// Takes a supplier down.
    outage: Option<SourceName>,
    /// Brings a supplier back.
    restore: Option<SourceName>,
    /// What must be true afterwards, in the scripted run.
    expect: Arc<Expect>,
    /// Faults for the scripted run.
    inject: Vec<Injection>,
    /// Decides the latest confirmation.
    confirm: Option<bool>,
    /// The earlier message that this one corrects.
    corrects: Option<Text>,
    /// Deletes a message, or with `"ID.answer"` its Publication.
    delete: Option<Part>,
    /// Confirms the latest Memory candidate of this kind.
    keep: Option<Text>,
    /// Forgets every Memory record of this kind.
    forget: Option<Text>,
}

#[derive(PartialEq, Deserialize, JsonSchema)]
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
