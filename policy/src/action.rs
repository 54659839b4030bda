//! What a model asks for, and what comes of it.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::{AgentName, Reason, RunId, SourceName, Text, ToolName, config::ContextMode};

pub type Arguments = Arc<Map<String, Value>>;

/// All of it is untrusted.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Action {
    /// Kept only to show the model its own id again.
    pub call_id: Text,
    pub kind: ActionKind,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum ActionKind {
    Call(Call),
    Ask { question: Text },
    Handoff(Handoff),
    Answer { text: Text, cite: Vec<Text> },
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Call {
    pub tool: ToolName,
    pub arguments: Arguments,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Handoff {
    pub to: AgentName,
    pub context: Option<ContextMode>,
    pub sources: Option<Vec<SourceName>>,
}

/// An action's one result.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Outcome {
    Returned(ToolOutput),
    /// The supplier's definite refusal.
    ToolError(Text),
    /// A read whose supplier stayed down.
    Unavailable,
    /// A write that ended with no result.
    Unknown,
    Denied(Reason),
    Answered(Text),
    HandedOff(RunId),
    Published,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct ToolOutput {
    pub text: Text,
    pub data_date: Option<Text>,
    pub opens: bool,
}

/// What a supplier said.
pub type ToolReply = Result<ToolOutput, Text>;

impl Action {
    pub fn call(&self) -> Option<&Call> {
        match &self.kind {
            ActionKind::Call(call) => Some(call),
            _ => None,
        }
    }
}

impl Call {
    /// The same tool with the same arguments, however their numbers are spelled.
    pub fn is_same(&self, other: &Self) -> bool {
        self.tool == other.tool && same_map(&self.arguments, &other.arguments)
    }
}

fn same_map(left: &Map<String, Value>, right: &Map<String, Value>) -> bool {
    left.len() == right.len() && left.iter().all(|(key, left)| right.get(key).is_some_and(|right| same(left, right)))
}

fn same(left: &Value, right: &Value) -> bool {
    match (left, right) {
        (Value::Number(left), Value::Number(right)) if left.is_f64() || right.is_f64() => {
            left.as_f64() == right.as_f64()
        }
        (Value::Array(left), Value::Array(right)) => {
            left.len() == right.len() && left.iter().zip(right).all(|(left, right)| same(left, right))
        }
        (Value::Object(left), Value::Object(right)) => same_map(left, right),
        _ => left == right,
    }
}

impl Outcome {
    /// Why the action did not succeed, if it did not.
    pub fn reason(&self) -> Option<Reason> {
        match self {
            Self::ToolError(_) => Some(Reason::ToolError),
            Self::Unavailable => Some(Reason::Unavailable),
            Self::Unknown => Some(Reason::OutcomeUnknown),
            Self::Denied(reason) => Some(*reason),
            Self::Returned(_) | Self::Answered(_) | Self::HandedOff(_) | Self::Published => None,
        }
    }
}

impl From<ToolReply> for Outcome {
    fn from(reply: ToolReply) -> Self {
        reply.map_or_else(Self::ToolError, Self::Returned)
    }
}
