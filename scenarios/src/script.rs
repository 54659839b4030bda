//! What the scripted model says.

use std::{collections::BTreeMap, sync::Arc};

use handsim_policy::{ActionKind, AgentName, Call, Handoff, SourceName, Text, ToolName, config::ContextMode};
use serde::{Deserialize, de::IgnoredAny};
use serde_json::{Map, Value};

use crate::shapes::OneOrMany;

/// The scripts of one message's case, by `NAME` or `NAME#2`.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(from = "BTreeMap<Text, Vec<OneOrMany<ScriptedAction>>>")]
pub struct Scripts(pub BTreeMap<Text, Vec<ScriptedTurn>>);

pub type ScriptedTurn = Vec<ScriptedAction>;

#[derive(Clone, Debug, Deserialize)]
#[serde(try_from = "ActionTable")]
pub struct ScriptedAction {
    /// The call id, where the script fixes it.
    pub id: Option<Text>,
    pub kind: ActionKind,
}

impl Scripts {
    /// The script of an agent's n-th Run in the case, counted from 1.
    pub fn of(&self, agent: &AgentName, nth: usize) -> &[ScriptedTurn] {
        let numbered = self.0.iter().find(|(key, _)| Self::split(key) == Some((agent, Some(nth))));
        numbered.map(|(_, script)| script).or_else(|| self.0.get(&**agent)).map_or(&[], Vec::as_slice)
    }

    pub(crate) fn split(key: &str) -> Option<(&str, Option<usize>)> {
        match key.split_once('#') {
            Some((agent, nth)) => Some((agent, Some(nth.parse().ok().filter(|nth| *nth > 0)?))),
            None => Some((key, None)),
        }
    }
}

impl From<BTreeMap<Text, Vec<OneOrMany<ScriptedAction>>>> for Scripts {
    fn from(written: BTreeMap<Text, Vec<OneOrMany<ScriptedAction>>>) -> Self {
        Self(written.into_iter().map(|(key, turns)| (key, turns.into_iter().map(|turn| turn.0).collect())).collect())
    }
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields, expecting = "an action such as { answer = \"…\" }")]
struct ActionTable {
    id: Option<Text>,
    call: Option<ToolName>,
    args: Option<Map<String, Value>>,
    ask: Option<Text>,
    handoff: Option<AgentName>,
    context: Option<ContextMode>,
    select: Option<Vec<Text>>,
    reason: Option<HandoffReason>,
    note: Option<Text>,
    sources: Option<Vec<SourceName>>,
    answer: Option<Text>,
    cite: Option<Vec<Text>>,
    delegate: Option<IgnoredAny>,
    task: Option<IgnoredAny>,
    skill: Option<IgnoredAny>,
    remember: Option<IgnoredAny>,
    value: Option<IgnoredAny>,
}

#[derive(Deserialize)]
#[serde(rename_all = "kebab-case")]
enum HandoffReason {
    Routed,
    NoSource,
    AccessDenied,
    Done,
}

impl TryFrom<ActionTable> for ScriptedAction {
    type Error = &'static str;

    fn try_from(it: ActionTable) -> Result<Self, Self::Error> {
        if [it.delegate, it.task, it.skill, it.remember, it.value].iter().any(Option::is_some) {
            return Err("experts, skills and Memory are not supported yet");
        }
        if it.args.is_some() && it.call.is_none() {
            return Err("`args` goes with `call`");
        }
        if it.cite.is_some() && it.answer.is_none() {
            return Err("`cite` goes with `answer`");
        }
        let shares =
            [it.context.is_some(), it.select.is_some(), it.reason.is_some(), it.note.is_some(), it.sources.is_some()];
        if shares.contains(&true) && it.handoff.is_none() {
            return Err("`context`, `select`, `reason`, `note` and `sources` go with `handoff`");
        }
        let kind = match (it.call, it.ask, it.handoff, it.answer) {
            (Some(tool), None, None, None) => {
                ActionKind::Call(Call { tool, arguments: Arc::new(it.args.unwrap_or_default()) })
            }
            (None, Some(question), None, None) => ActionKind::Ask { question },
            (None, None, Some(to), None) => {
                ActionKind::Handoff(Handoff { to, context: it.context, sources: it.sources })
            }
            (None, None, None, Some(text)) => ActionKind::Answer { text, cite: it.cite.unwrap_or_default() },
            _ => return Err("an action has exactly one of `call`, `ask`, `handoff` and `answer`"),
        };
        Ok(Self { id: it.id, kind })
    }
}
