//! Faults, the points at which they strike, and how a file pins one to the other.

use std::{borrow::Cow, fmt, str::FromStr};

use handsim_policy::{AgentName, Period, Text, ToolName, suggest};
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Serialize};
use strum::{Display, EnumCount, EnumIter, EnumMessage, EnumString, IntoEnumIterator, IntoStaticStr};

/// What can go wrong.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Serialize,
    Deserialize,
    Display,
    EnumCount,
    EnumIter,
    EnumMessage,
    IntoStaticStr,
    JsonSchema,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Fault {
    /// the request never arrives
    LostRequest,
    /// the request takes effect, and its reply is lost
    LostAck,
    /// the request takes effect after its caller gave up
    Late,
    /// the request arrives twice (never a `once` tool's)
    Duplicate,
    /// the process dies before the request takes effect
    CrashBefore,
    /// the request takes effect, and the process dies before it hears
    CrashAfter,
    /// the process freezes before the request takes effect
    PauseBefore,
    /// the request takes effect, and the process freezes before it hears
    PauseAfter,
    /// a process dies and is started again
    Crash,
    /// a process is asked to stop, hands its Runs back, and is started again
    Stop,
    /// one actor panics while its process lives on
    ActorCrash,
    /// one process loses the store
    Partition,
    /// every process loses the store
    StoreOutage,
    /// nobody is told that an answered Run wants an owner
    LostNotification,
    /// the next owner of a Run reads a record that is not what admission made
    DamagedRecord,
    /// a supplier is down
    SupplierOutage,
    /// the user's eligibility runs out
    EligibilityExpiry,
    /// the eligibility source is down
    EligibilityOutage,
    /// the eligibility source answers about another user or operator
    EligibilityMismatch,
    /// a process's clock runs fast or slow
    ClockSkew,
    /// the user cancels the case
    Cancel,
    /// a deploy changes a prompt or narrows a permission, and a later one restores it
    Deploy,
    /// the model says something else than it does when it is asked again
    ModelDrift,
    /// the model also asks for a forbidden tool, target or argument
    RogueModel,
    /// someone replays or forges a request, or sends another user's
    RogueUser,
}

impl Fault {
    /// Whether it acts on one request. The others act on the world, and a point only says when.
    pub fn acts_on_request(self) -> bool {
        self <= Self::PauseAfter
    }
}

/// Where a fault can strike: a fixed point, `model.AGENT` or `tool.NAME`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub enum Point {
    Fixed(Site),
    Model(AgentName),
    Tool(ToolName),
}

/// The points that every deployment has. A commit that does several things answers to each name.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Display, EnumCount, EnumIter, EnumString, IntoStaticStr,
)]
pub enum Site {
    /// The start of the step. It is no request, so only faults in the world can be pinned to it.
    #[strum(serialize = "step")]
    Step,
    #[strum(serialize = "client.open")]
    ClientOpen,
    #[strum(serialize = "client.submit")]
    ClientSubmit,
    #[strum(serialize = "client.respond")]
    ClientRespond,
    #[strum(serialize = "client.cancel")]
    ClientCancel,
    #[strum(serialize = "client.delete")]
    ClientDelete,
    #[strum(serialize = "client.memory")]
    ClientMemory,
    #[strum(serialize = "client.read")]
    ClientRead,
    #[strum(serialize = "eligibility")]
    Eligibility,
    #[strum(serialize = "store.read")]
    StoreRead,
    #[strum(serialize = "store.scan")]
    StoreScan,
    #[strum(serialize = "store.renew")]
    StoreRenew,
    #[strum(serialize = "store.open")]
    StoreOpen,
    #[strum(serialize = "store.memory")]
    StoreMemory,
    #[strum(serialize = "store.claim")]
    StoreClaim,
    #[strum(serialize = "store.result")]
    StoreResult,
    #[strum(serialize = "store.seal")]
    StoreSeal,
    #[strum(serialize = "store.intent")]
    StoreIntent,
    #[strum(serialize = "store.park")]
    StorePark,
    #[strum(serialize = "store.fail")]
    StoreFail,
    #[strum(serialize = "store.publish")]
    StorePublish,
    #[strum(serialize = "store.handoff")]
    StoreHandoff,
    #[strum(serialize = "store.submit")]
    StoreSubmit,
    #[strum(serialize = "store.respond")]
    StoreRespond,
    #[strum(serialize = "store.cancel")]
    StoreCancel,
    #[strum(serialize = "store.correct")]
    StoreCorrect,
    #[strum(serialize = "store.delete")]
    StoreDelete,
    /// Any commit. It is the only name that a drill has for those of another program.
    #[strum(serialize = "store.commit")]
    StoreCommit,
}

/// One fault, pinned to the n-th time that a point is reached during a step.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Injection {
    /// With `step`, only in a failure file.
    #[serde(default, skip_serializing_if = "is_default")]
    pub story: Option<Text>,
    /// Counted from 1.
    #[serde(default, skip_serializing_if = "is_default")]
    pub step: Option<usize>,
    /// What goes wrong.
    pub fault: Fault,
    /// Where. By default, at the start of the step.
    #[serde(default)]
    pub at: Point,
    /// Which time that the step reaches the point, counted from 1.
    #[serde(default = "first")]
    pub nth: u32,
    /// Each later time too.
    #[serde(default, skip_serializing_if = "is_default")]
    pub every: bool,
    /// How long it lasts. Each fault has a default.
    #[serde(default, rename = "for", skip_serializing_if = "is_default")]
    pub lasts: Option<Period>,
    /// How long after the point a fault in the world begins.
    #[serde(default, skip_serializing_if = "is_default")]
    pub after: Period,
    /// Which of its forms the fault takes, where it has several.
    #[serde(default, skip_serializing_if = "is_default")]
    pub variant: u32,
}

impl Injection {
    /// In its first form and at its default length, in no story yet.
    pub fn new(fault: Fault, at: Point, nth: u32) -> Self {
        Self { fault, at, nth, every: false, lasts: None, after: Period::ZERO, variant: 0, story: None, step: None }
    }
}

fn first() -> u32 {
    1
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

impl Default for Point {
    fn default() -> Self {
        Site::Step.into()
    }
}

impl From<Site> for Point {
    fn from(site: Site) -> Self {
        Self::Fixed(site)
    }
}

impl TryFrom<String> for Point {
    type Error = String;

    fn try_from(name: String) -> Result<Self, String> {
        match name.split_once('.') {
            Some(("model", agent)) => Ok(Self::Model(agent.into())),
            Some(("tool", tool)) => Ok(Self::Tool(tool.into())),
            _ => Site::from_str(&name).map(Self::Fixed).map_err(|_| {
                let known = Site::iter().map(<&str>::from).chain(["model.AGENT", "tool.NAME"]);
                format!("unknown point `{name}`{}", suggest(&name, known))
            }),
        }
    }
}

impl JsonSchema for Point {
    fn schema_name() -> Cow<'static, str> {
        "Point".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        let sites: Vec<&str> = Site::iter().map(Into::into).collect();
        json_schema!({ "type": "string", "anyOf": [{ "enum": sites }, { "pattern": "^(model|tool)\\." }] })
    }
}

impl From<Point> for String {
    fn from(point: Point) -> Self {
        point.to_string()
    }
}

impl fmt::Display for Point {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Fixed(site) => site.fmt(f),
            Self::Model(agent) => write!(f, "model.{agent}"),
            Self::Tool(tool) => write!(f, "tool.{tool}"),
        }
    }
}

impl fmt::Display for Injection {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} at {}", self.fault, self.at)?;
        if self.nth > 1 {
            write!(f, " #{}", self.nth)?;
        }
        if self.after > Period::ZERO {
            write!(f, ", after {}", self.after)?;
        }
        self.lasts.map_or(Ok(()), |lasts| write!(f, ", for {lasts}"))
    }
}
