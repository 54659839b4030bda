//! What a model asks for, and what comes of it.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::{
    AgentName, ItemId, Reason, RunId, SourceName, Text, ToolName,
    config::{ContextMode, Document},
};

/// The arguments of a tool call, by name.
pub type Arguments = Arc<Map<String, Value>>;

/// All of it is untrusted.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Action {
    /// Kept only to show the model its own id again.
    pub call_id: Text,
    pub kind: ActionKind,
}

/// What a model may propose.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, strum::IntoStaticStr)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum ActionKind {
    Call(Call),
    Ask { question: Text },
    Handoff(Arc<Handoff>),
    Delegate { expert: AgentName, task: Text },
    Skill { name: Text },
    Remember { kind: Text, value: Text },
    Answer { text: Text, cite: Vec<Text> },
}

/// A tool call, as the model wrote it.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Call {
    pub tool: ToolName,
    pub arguments: Arguments,
}

/// A handoff, as the model asked for it.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Handoff {
    pub to: AgentName,
    pub context: Option<ContextMode>,
    pub select: Vec<ItemId>,
    pub reason: HandoffReason,
    pub note: Option<Text>,
    pub sources: Option<Vec<SourceName>>,
}

/// Why what the source did was not enough.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, strum::IntoStaticStr, JsonSchema,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum HandoffReason {
    #[default]
    Routed,
    NoSource,
    AccessDenied,
    Done,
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
    /// An expert's answer, from this turn of the journal.
    Reported {
        text: Text,
        cite: Vec<Text>,
        turn: u32,
    },
    HandedOff(RunId),
    Published,
    /// A skill was taken up, a candidate was stored, or an expert's answer was passed to its parent.
    Done,
}

/// What a call that succeeded returns.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct ToolOutput {
    pub text: Text,
    pub data_date: Option<Text>,
    pub opens: bool,
    /// What a search of a knowledge source found.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub documents: Vec<Document>,
    /// It also found some of the user's tenant that the user may not read.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub access_denied: bool,
}

/// What a supplier said.
pub type ToolReply = Result<ToolOutput, Text>;

impl Action {
    /// The tool call, if it is one.
    pub fn call(&self) -> Option<&Call> {
        match &self.kind {
            ActionKind::Call(call) => Some(call),
            _ => None,
        }
    }

    /// The handoff, if it is one.
    pub fn handoff(&self) -> Option<&Handoff> {
        match &self.kind {
            ActionKind::Handoff(handoff) => Some(handoff),
            _ => None,
        }
    }
}

impl Handoff {
    /// With the edge's own mode, and nothing added.
    pub fn to(to: AgentName) -> Self {
        Self { to, context: None, select: Vec::new(), reason: HandoffReason::default(), note: None, sources: None }
    }
}

impl ToolOutput {
    /// A search that found nothing to read has nothing to cite.
    pub fn is_evidence(&self) -> bool {
        !self.text.is_empty() || !self.documents.is_empty()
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
            Self::Returned(_)
            | Self::Answered(_)
            | Self::Reported { .. }
            | Self::HandedOff(_)
            | Self::Published
            | Self::Done => None,
        }
    }
}
