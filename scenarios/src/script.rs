//! What the scripted model says.

use std::{collections::BTreeMap, sync::Arc};

use handsim_policy::{
    ActionKind, AgentName, Call, Handoff, HandoffReason, SourceName, Text, ToolName, config::ContextMode,
};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::{Map, Value};

use crate::{Part, shapes::OneOrMany};

/// The scripts of one message's case, by `NAME` or `NAME#2`.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(from = "BTreeMap<Text, Vec<OneOrMany<ScriptedAction>>>")]
pub struct Scripts(pub BTreeMap<Text, Vec<ScriptedTurn>>);

/// The actions that a model proposes at once.
pub type ScriptedTurn = Vec<ScriptedAction>;

/// One action of a scripted model.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(try_from = "ActionTable")]
#[schemars(with = "ActionTable")]
pub struct ScriptedAction {
    /// The call id, where the script fixes it.
    pub id: Option<Text>,
    pub kind: ActionKind,
    /// A handoff's selection, by the story's own message ids.
    pub select: Vec<Part>,
}

impl Scripts {
    /// The script of an agent's n-th Run or an expert's n-th task in the case, counted from 1.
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

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, expecting = "an action such as { answer = \"…\" }")]
struct ActionTable {
    /// Fixes the call id.
    id: Option<Text>,
    /// Calls this tool.
    call: Option<ToolName>,
    /// The arguments of the call.
    args: Option<Map<String, Value>>,
    /// Asks the user.
    ask: Option<Text>,
    /// Hands off to this agent.
    handoff: Option<AgentName>,
    /// How much is to cross.
    context: Option<ContextMode>,
    /// The messages and Publications that are to cross.
    select: Option<Vec<Part>>,
    /// Why it hands off.
    reason: Option<HandoffReason>,
    /// For the target, in the package.
    note: Option<Text>,
    /// The only sources that the rest of the case may use.
    sources: Option<Vec<SourceName>>,
    /// Answers, citing every result that it holds.
    answer: Option<Text>,
    /// Made-up citations.
    cite: Option<Vec<Text>>,
    /// Gives this expert the `task`.
    delegate: Option<AgentName>,
    /// What the expert is to do.
    task: Option<Text>,
    /// Takes up this skill.
    skill: Option<Text>,
    /// Proposes a Memory record of this kind.
    remember: Option<Text>,
    /// What is to be remembered.
    value: Option<Text>,
}

impl TryFrom<ActionTable> for ScriptedAction {
    type Error = &'static str;

    fn try_from(it: ActionTable) -> Result<Self, Self::Error> {
        let shares =
            [it.context.is_some(), it.select.is_some(), it.reason.is_some(), it.note.is_some(), it.sources.is_some()];
        let rules = [
            (it.args.is_none() || it.call.is_some(), "`args` goes with `call`"),
            (it.cite.is_none() || it.answer.is_some(), "`cite` goes with `answer`"),
            (it.task.is_some() == it.delegate.is_some(), "`delegate` and `task` go together"),
            (it.value.is_some() == it.remember.is_some(), "`remember` and `value` go together"),
            (
                !shares.contains(&true) || it.handoff.is_some(),
                "`context`, `select`, `reason`, `note` and `sources` go with `handoff`",
            ),
        ];
        if let Some((_, rule)) = rules.into_iter().find(|(holds, _)| !holds) {
            return Err(rule);
        }
        let (context, reason, note, sources) = (it.context, it.reason.unwrap_or_default(), it.note, it.sources);
        let kinds = [
            it.call.map(|tool| ActionKind::Call(Call { tool, arguments: Arc::new(it.args.unwrap_or_default()) })),
            it.ask.map(|question| ActionKind::Ask { question }),
            it.handoff
                .map(|to| ActionKind::Handoff(Handoff { context, reason, note, sources, ..Handoff::to(to) }.into())),
            it.delegate.zip(it.task).map(|(expert, task)| ActionKind::Delegate { expert, task }),
            it.skill.map(|name| ActionKind::Skill { name }),
            it.remember.zip(it.value).map(|(kind, value)| ActionKind::Remember { kind, value }),
            it.answer.map(|text| ActionKind::Answer { text, cite: it.cite.unwrap_or_default() }),
        ];
        let mut kinds = kinds.into_iter().flatten();
        match (kinds.next(), kinds.next()) {
            (Some(kind), None) => Ok(Self { id: it.id, kind, select: it.select.unwrap_or_default() }),
            _ => Err(
                "an action has exactly one of `call`, `ask`, `handoff`, `delegate`, `skill`, `remember` and `answer`",
            ),
        }
    }
}

impl From<ActionKind> for ScriptedAction {
    fn from(kind: ActionKind) -> Self {
        Self { id: None, kind, select: Vec::new() }
    }
}
