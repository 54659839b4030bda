//! What users do, step by step.

use std::{collections::BTreeMap, sync::Arc};

use handsim_policy::{AgentName, Eligibility, Operator, Period, Restrictions, SourceName, Text, UserName};
use serde::{Deserialize, de::IgnoredAny};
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
    Cancel(Text),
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
    pub model: Arc<Scripts>,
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
            Self::Reply { to, .. } => to.as_ref(),
            Self::Cancel(id) => Some(id),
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
    confirm: Option<IgnoredAny>,
    corrects: Option<IgnoredAny>,
    delete: Option<IgnoredAny>,
    keep: Option<IgnoredAny>,
    forget: Option<IgnoredAny>,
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
        let unbuilt = [
            ("confirm", it.confirm),
            ("corrects", it.corrects),
            ("delete", it.delete),
            ("keep", it.keep),
            ("forget", it.forget),
        ];
        if let Some((key, _)) = unbuilt.iter().find(|(_, given)| given.is_some()) {
            return Err(format!("`{key}` is not supported yet"));
        }
        let (says, replies) = (it.say.is_some(), it.reply.is_some());
        let options = [
            ("id", it.id.is_some(), says, "`say`"),
            ("in", it.r#in.is_some(), says, "`say`"),
            ("target", it.target.is_some(), says, "`say`"),
            ("personal_data", it.personal_data.is_some(), says, "`say`"),
            ("temporary", it.temporary.is_some(), says, "`say`"),
            ("model", it.model.is_some(), says, "`say`"),
            ("to", it.to.is_some(), replies, "`reply`"),
            ("as", it.r#as.is_some(), says || replies || it.cancel.is_some(), "`say`, `reply` or `cancel`"),
        ];
        if let Some((key, .., verbs)) = options.iter().find(|(_, given, fits, _)| *given && !fits) {
            return Err(format!("`{key}` goes with {verbs}"));
        }
        let restrictions = Restrictions {
            deny_personal_data: it.personal_data == Some(PersonalData::Deny),
            temporary: it.temporary.unwrap_or(false),
        };
        let model = Arc::new(it.model.unwrap_or_default());
        let verbs = [
            it.say
                .map(|text| Verb::Say(Say { text, id: it.id, agent: it.r#in, target: it.target, restrictions, model })),
            it.reply.map(|text| Verb::Reply { text, to: it.to }),
            it.cancel.map(Verb::Cancel),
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
            _ => {
                Err("a step has exactly one verb: `say`, `reply`, `cancel`, `wait`, `restart = true`, `eligibility`, \
                      `deploy`, `outage` or `restore`"
                    .into())
            }
        }
    }
}
