//! Between which lanes an event passes. An event names only its process, so the actor is told from what it does.

use std::ops::Range;

use handsim_policy::{CaseId, Commit, Dispatch, Request, Row, RunId, ToolName, UserName};
use handsim_storage::Query;
use rustc_hash::FxHashMap;
use serde::{Serialize, Serializer};

use super::owners::Owners;
use crate::{
    Played,
    event::{Awaited, ClientRequest, Event, Life, Record, StoreCall, Visit},
    ledger::{Author, Ledger, Stored},
};

#[derive(Serialize)]
pub struct Route {
    pub(super) shape: Shape,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) from: Option<Lane>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) to: Option<Lane>,
}

#[derive(Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Shape {
    Call,
    Reply,
    /// A call that was never answered.
    Lost,
    /// It happens in one lane, or in none.
    Mark,
}

pub enum Lane {
    User(UserName),
    Process(Life, Actor),
    Store,
    Model,
    Eligibility,
    Supplier(String),
}

#[derive(Clone, Copy, strum::Display, strum::EnumString)]
#[strum(serialize_all = "kebab-case", ascii_case_insensitive)]
pub enum Actor {
    /// No actor: the process itself, which also serves reads.
    Process,
    Conversation,
    Run,
    Host,
    Recovery,
}

pub struct Router<'a> {
    ledger: &'a Ledger,
    owners: &'a Owners,
    /// The process that first answered the request of each event.
    servers: FxHashMap<u64, Life>,
    /// The events during which a process served a request that reads a Run.
    serving: FxHashMap<(Life, RunId), Vec<Range<u64>>>,
}

impl<'a> Router<'a> {
    pub fn new(played: &'a Played, owners: &'a Owners) -> Self {
        let (mut servers, mut serving) = (FxHashMap::default(), FxHashMap::<_, Vec<_>>::default());
        for (record, _) in &played.trace {
            let (Event::Replied { visit, .. }, Some(by)) = (&record.event, record.by) else { continue };
            servers.entry(visit.sent).or_insert(by);
            if let Some(run) = run_read_by(visit) {
                serving.entry((by, run)).or_default().push(visit.sent..record.number);
            }
        }
        Self { ledger: &played.ledger, owners, servers, serving }
    }

    pub fn route(&self, record: &Record) -> Route {
        let here = |actor| record.by.map(|by| Lane::Process(by, actor));
        let user = |visit: &Visit| Some(Lane::User(visit.caller.user.clone()));
        let (shape, from, to) = match &record.event {
            Event::Step { .. } | Event::Ended { .. } => (Shape::Mark, None, None),
            Event::Deployed { .. } | Event::Audited { .. } => (Shape::Mark, Some(Lane::Store), None),
            Event::Store { .. } if record.by.is_none() => (Shape::Mark, Some(Lane::Store), None),
            Event::EligibilitySet { .. } => (Shape::Mark, Some(Lane::Eligibility), None),
            Event::SupplierSet { source, .. } => (Shape::Mark, Some(Lane::Supplier(source.to_string())), None),
            Event::Fault { .. }
            | Event::Started
            | Event::Crashed(_)
            | Event::Frozen(_)
            | Event::Thawed
            | Event::ActorCrashed => (Shape::Mark, here(Actor::Process), None),
            Event::ActorFailed { role, .. } => (Shape::Mark, here(role.parse().unwrap_or(Actor::Process)), None),
            Event::Notified => (Shape::Reply, Some(Lane::Store), here(Actor::Recovery)),
            Event::Requested(visit) => match self.servers.get(&visit.sent) {
                Some(server) => (Shape::Call, user(visit), Some(Lane::Process(*server, serves(visit)))),
                None => (Shape::Lost, user(visit), None),
            },
            Event::Replied { visit, .. } => (Shape::Reply, here(serves(visit)), user(visit)),
            Event::Store { call, .. } => (Shape::Call, here(self.caller(call, record)), Some(Lane::Store)),
            Event::ModelAsked { .. } => (Shape::Call, here(Actor::Run), Some(Lane::Model)),
            Event::ModelReceived { .. } => (Shape::Reply, Some(Lane::Model), here(Actor::Run)),
            Event::ToolSent { dispatch, .. } => (Shape::Call, here(Actor::Host), Some(supplier(dispatch))),
            Event::ToolReceived { dispatch, reply: None, .. } => (Shape::Mark, Some(supplier(dispatch)), None),
            Event::ToolReceived { dispatch, .. } => (Shape::Reply, Some(supplier(dispatch)), here(Actor::Host)),
            Event::EligibilityAnswered { case, .. } => {
                (Shape::Reply, Some(Lane::Eligibility), here(self.driver(Some(*case), record, Actor::Conversation)))
            }
            Event::Unanswered(awaited) => {
                let (actor, to) = match awaited {
                    Awaited::Store(case) => (self.driver(*case, record, Actor::Process), Some(Lane::Store)),
                    Awaited::Model(_) => (Actor::Run, Some(Lane::Model)),
                    Awaited::Eligibility(case) => {
                        (self.driver(Some(*case), record, Actor::Conversation), Some(Lane::Eligibility))
                    }
                    Awaited::Tool(id) => {
                        let call = self.ledger.action(*id).and_then(|it| it.action.call());
                        (Actor::Host, call.map(|call| Lane::supplier_of(&call.tool)))
                    }
                };
                (Shape::Lost, here(actor), to)
            }
        };
        Route { shape, from, to }
    }

    fn caller(&self, call: &StoreCall, record: &Record) -> Actor {
        match call {
            StoreCall::Commit(commit) => committer(commit),
            StoreCall::Claimable(_) | StoreCall::Renew(..) => Actor::Recovery,
            StoreCall::Look(lookup) if lookup.case.is_some() => Actor::Run,
            StoreCall::Read(Query::Run(run)) if self.has_owned(*run, record) && !self.is_serving(*run, record) => {
                Actor::Run
            }
            _ => Actor::Process,
        }
    }

    /// The Run actor, if this process holds the case.
    fn driver(&self, case: Option<CaseId>, record: &Record, otherwise: Actor) -> Actor {
        let mut runs = case.into_iter().flat_map(|case| self.ledger.runs_of(case));
        let holds = |run| self.owners.owner_before(run, record.number).is_some_and(|it| Some(it.owner) == record.by);
        if runs.any(|run| holds(run.id())) { Actor::Run } else { otherwise }
    }

    fn has_owned(&self, run: RunId, record: &Record) -> bool {
        self.owners.so_far(run, record.number).iter().any(|it| Some(it.owner) == record.by)
    }

    fn is_serving(&self, run: RunId, record: &Record) -> bool {
        let visits = record.by.and_then(|by| self.serving.get(&(by, run))).map_or(&[][..], Vec::as_slice);
        let next_to_end = visits.get(visits.partition_point(|visit| visit.end < record.number));
        next_to_end.is_some_and(|visit| visit.contains(&record.number))
    }
}

impl Lane {
    pub fn supplier_of(tool: &ToolName) -> Self {
        Self::Supplier(tool.parts().map_or(&**tool, |(source, _)| source).into())
    }
}

/// As `group` or `group/name`.
impl Serialize for Lane {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::User(name) => serializer.collect_str(&format_args!("user/{name}")),
            Self::Process(life, actor) => serializer.collect_str(&format_args!("{life}/{actor}")),
            Self::Store => serializer.serialize_str("store"),
            Self::Model => serializer.serialize_str("model"),
            Self::Eligibility => serializer.serialize_str("eligibility"),
            Self::Supplier(name) => serializer.collect_str(&format_args!("supplier/{name}")),
        }
    }
}

/// The Conversation commits a handoff for its Run.
fn committer(commit: &Commit) -> Actor {
    match Stored::new(commit, None).author {
        Author::Recovery => Actor::Recovery,
        Author::Owner if !commit.change.rows.iter().any(|row| matches!(row, Row::Run(_))) => Actor::Run,
        Author::Owner | Author::User => Actor::Conversation,
    }
}

fn serves(visit: &Visit) -> Actor {
    if matches!(visit.request, ClientRequest::Change(_)) { Actor::Conversation } else { Actor::Process }
}

fn supplier(dispatch: &Dispatch) -> Lane {
    Lane::supplier_of(&dispatch.call.tool)
}

fn run_read_by(visit: &Visit) -> Option<RunId> {
    match &visit.request {
        ClientRequest::Change(Request::Submit(it)) => it.corrects,
        ClientRequest::Status(run)
        | ClientRequest::Change(
            Request::Cancel { run }
            | Request::DeleteMessage { run }
            | Request::DeletePublication { run }
            | Request::Correct { run, .. },
        ) => Some(*run),
        _ => None,
    }
}
