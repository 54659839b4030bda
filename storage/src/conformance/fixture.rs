//! A small deployment, and commits made from it by the real rules.

use std::sync::{
    Arc,
    atomic::{AtomicU64, Ordering},
};

use handsim_policy::{
    Action, ActionKind, Asked, Caller, CaseId, Change, Commit, CommitId, Contract, Conversation, ConversationId,
    Decision, Deployment, Guards, Lease, OwnerId, Period, Proposal, Request, Restrictions, Row, Rules, RunId,
    Submission,
};
use serde_json::json;
use uuid::Uuid;

use crate::{Query, Store};

/// The lease of the fixture's deployment.
pub const LEASE: Period = Period::seconds(30);
/// The process that makes its commits.
pub const OWNER: OwnerId = OwnerId(Uuid::from_u128(1));

/// Two agents, `desk` and `orders`.
pub fn deployment() -> Arc<Deployment> {
    let agent = |prompt| json!({ "operator": "acme", "domain": "shop", "prompt": prompt, "handoff": { "orders": {} } });
    let config = json!({ "default_agent": "desk", "agents": { "desk": agent("Route \0."), "orders": agent("Help.") } });
    serde_json::from_value(config).expect("the fixture is valid")
}

/// Erin's, with `desk`.
pub fn conversation() -> Conversation {
    Conversation { id: ConversationId(Uuid::from_u128(1)), user: "erin".into(), agent: "desk".into() }
}

/// Opens the Conversation, and returns the commit that would submit this text, with the text as its client id.
pub async fn submit(store: &dyn Store, text: &str) -> Arc<Commit> {
    let Conversation { id, user, .. } = store.open(conversation()).await.expect("the store is up");
    let snapshot = store.read(Query::Conversation(id)).await.expect("the fixture is deployed");
    let (client_id, restrictions) = (text.into(), Restrictions::default());
    let submission =
        Submission { conversation: id, client_id, text: text.into(), target: None, restrictions, corrects: None };
    let caller = Caller { user, scope: Arc::default() };
    match Contract.decide(&snapshot, &caller, &Request::Submit(submission), &Asked::default(), OWNER) {
        Decision::Commit(Change { case, guards, rows }) => commit(case, guards, rows),
        other => panic!("a new message is admitted, not {other:?}"),
    }
}

/// Under an id that no other has had.
pub fn commit(case: CaseId, guards: Guards, rows: Vec<Row>) -> Arc<Commit> {
    static COMMITS: AtomicU64 = AtomicU64::new(0);
    let id = CommitId(Uuid::from_u64_pair(0, COMMITS.fetch_add(1, Ordering::Relaxed)));
    Arc::new(Commit { id, change: Change { case, guards, rows } })
}

/// A turn that asks one question.
pub fn seal(run: RunId, turn: u32) -> Row {
    let action = Action { call_id: "call\0".into(), kind: ActionKind::Ask { question: "Which \0?".into() } };
    Row::Seal { run, proposal: Arc::new(Proposal { turn, actions: vec![action], ..Proposal::default() }) }
}

/// The owner of this epoch seals this turn of the case's first Run.
pub fn step(case: CaseId, epoch: u32, turn: u32) -> Arc<Commit> {
    let run = case.first_run();
    commit(case, Guards { held: Some(Lease { run, epoch }), ..Guards::default() }, vec![seal(run, turn)])
}

/// Takes the case's first Run over from this epoch.
pub fn claim(case: CaseId, epoch: u32) -> Arc<Commit> {
    let run = case.first_run();
    let guards = Guards { lapsed: Some(Lease { run, epoch }), ..Guards::default() };
    commit(case, guards, vec![Row::Claim { run, owner: OWNER, lease: LEASE }])
}
