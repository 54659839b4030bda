//! What can be seen of a program from outside.

use std::sync::Arc;

use handsim_policy::{
    Action, AgentName, Call, EligibilityAnswer, Period, Scope, Text, Texts, Time, ToolReply, UserName, config::Effect,
};
use handsim_scenarios::Injection;
use serde::{Deserialize, Serialize};

use crate::event::{Impact, Life};

/// A sight, with when and at which worker it was seen.
#[derive(Clone, Debug)]
pub struct Sighting {
    pub at: Time,
    pub by: Option<Life>,
    /// The messages of a story are counted from 0.
    pub case: Option<usize>,
    pub sight: Sight,
}

/// Something that a drill did or saw.
#[derive(Clone, Debug, strum::IntoStaticStr)]
#[strum(serialize_all = "kebab-case")]
pub enum Sight {
    Step(usize, &'static str),
    Fault(Box<Injection>),
    Process(Change),
    /// Whether the database is up from now on.
    Database(bool),
    Deployed(u32),
    /// A client sends one try of a request, and hears this.
    Asked(Plea),
    Told(Plea, Heard),
    Thought(Box<Thought>),
    Supplied(Box<Supplied>),
    Vouched(Box<EligibilityAnswer>),
    /// The database has answered a commit, which is known by this name.
    Committed(Text),
    /// The case has not come to rest this long after the last fault.
    Overdue(Period),
}

/// What happens to a worker.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
pub enum Change {
    #[strum(to_string = "is up")]
    Up,
    #[strum(to_string = "is killed with SIGKILL")]
    Killed,
    #[strum(to_string = "is paused with SIGSTOP")]
    Paused,
    #[strum(to_string = "goes on")]
    Continued,
    #[strum(to_string = "is asked to stop with SIGTERM")]
    Stopped,
    #[strum(to_string = "exits by itself")]
    Exited,
}

/// What a client asks.
#[derive(Clone, Debug, PartialEq)]
pub enum Plea {
    Submit(Text),
    /// A decision is the answer `true` or `false`.
    Respond {
        interaction: Text,
        answer: Text,
    },
    Status(Text),
    /// Any other request, in words.
    Other(&'static str),
}

/// What a client hears.
#[derive(Clone, Debug, PartialEq)]
pub enum Heard {
    /// No reply, or one that says to try again.
    Nothing,
    /// With its HTTP status, and its `code`.
    Refused(u16, Text),
    Run(Box<RunView>),
    Done,
}

/// A Run as the HTTP API shows it. Only `id` and `state` are always there.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct RunView {
    pub id: Text,
    pub state: Text,
    pub agent_id: Option<AgentName>,
    pub waits_on: Option<Text>,
    pub publication: Option<PublicationView>,
    pub target: Option<TargetView>,
    #[serde(default)]
    pub interactions: Vec<InteractionView>,
}

/// A Run's answer.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PublicationView {
    pub content: Text,
    #[serde(default)]
    pub deleted: bool,
}

/// The Run that one has handed off to.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct TargetView {
    pub run_id: Text,
    pub conversation_id: Text,
    pub agent_id: AgentName,
}

/// A question or a confirmation.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct InteractionView {
    pub id: Text,
    pub kind: Text,
}

/// One request at the model, and its reply.
#[derive(Clone, Debug)]
pub struct Thought {
    pub place: Place,
    /// Of the prompt, if that is one of the deployment's.
    pub revision: Option<u32>,
    /// Each message, with its role.
    pub shown: Vec<(Text, Text)>,
    pub actions: Vec<Action>,
}

/// Where in its script a model is.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Place {
    pub speaker: AgentName,
    /// Counted from 1.
    pub appearance: usize,
    pub turn: usize,
}

/// One call at a supplier.
#[derive(Clone, Debug)]
pub struct Supplied {
    pub call: Call,
    /// As the deployment declares it.
    pub effect: Effect,
    pub key: Option<Text>,
    pub user: Option<UserName>,
    pub scope: Option<Scope>,
    pub impact: Impact,
    /// A supplier that is down gives none.
    pub reply: Option<ToolReply>,
}

impl RunView {
    /// A Run that has handed off has ended too.
    pub fn has_ended(&self) -> bool {
        !["running", "parked"].contains(&self.state.as_str())
    }

    /// Whether its case has ended or waits on the user.
    pub fn is_at_rest(&self) -> bool {
        self.state != "running" && self.target.is_none()
    }

    /// The question or confirmation that it is parked on.
    pub fn open_interaction(&self) -> Option<&Text> {
        self.waits_on.as_ref().filter(|_| self.state == "parked")
    }

    /// One that is not listed is a question.
    pub fn is_confirmation(&self, id: &Text) -> bool {
        self.interactions.iter().any(|it| it.id == *id && it.kind == "confirmation")
    }
}

impl Supplied {
    /// Whether this very try had an effect.
    pub fn took_effect(&self) -> bool {
        matches!(self.impact, Impact::Applied { .. })
    }
}

/// Whether a call that was sent has all that the model asked for. A program may add to it, such as the time.
pub fn carries_out(sent: &Call, asked: &Call) -> bool {
    let kept = sent.arguments.iter().filter(|(name, _)| asked.arguments.contains_key(*name));
    let arguments = kept.map(|(name, value)| (name.clone(), value.clone())).collect();
    asked.is_same(&Call { tool: sent.tool.clone(), arguments: Arc::new(arguments) })
}

impl Sight {
    /// Each text that the program shows to the model, a supplier or a user.
    pub(crate) fn each_shown(&self, visit: &mut dyn FnMut(&str)) {
        match self {
            Self::Thought(thought) => thought.shown.iter().for_each(|(_, text)| visit(text)),
            Self::Supplied(supplied) => supplied.call.arguments.each_text(visit),
            Self::Told(_, Heard::Run(run)) => run.publication.iter().for_each(|it| visit(&it.content)),
            _ => {}
        }
    }
}
