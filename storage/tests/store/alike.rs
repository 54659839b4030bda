//! Whatever is sent, sensible or not, the two stores answer alike.

use std::{cell::RefCell, collections::BTreeSet, sync::Arc};

use handsim_policy::*;
use handsim_storage::{ManualClock, MemoryStore, Query, Scratch, Store, conformance::fixture};
use proptest::{
    collection::vec,
    option::weighted,
    prelude::*,
    test_runner::{Config, RngSeed, TestRunner},
};
use uuid::Uuid;

#[derive(Clone, Debug)]
enum Call {
    Wait(u64),
    Deploy,
    Commit(Arc<Commit>),
    Overlap(Arc<Commit>, Arc<Commit>),
    Share(Arc<Commit>, Arc<Commit>),
    Renew(Vec<Lease>),
    Amend(Arc<MemoryChange>),
}

const CASES: u128 = 2;
const HOPS: u128 = 3;

fn run(case: u128, hop: u128) -> RunId {
    RunId(Uuid::from_u128(case << 8 | hop))
}

fn lease(case: u128) -> impl Strategy<Value = Lease> {
    (prop_oneof![4 => Just(0), 1 => 0..HOPS], 0..3u32)
        .prop_map(move |(hop, epoch)| Lease { run: run(case, hop), epoch })
}

fn birth(case: u128, hop: u128, grant: Option<Grant>) -> Row {
    let id = run(case, hop);
    let origin = Origin::ApplicationDerived { original: id.message() };
    let message = Arc::new(Message { id: id.message(), text: "a\0\\u0000".into(), origin, deleted: None });
    let source = hop.checked_sub(1).map(|hop| run(case, hop));
    let references = vec![Reference { item: ItemId::Message(run(1 - case, 0)), version: None }];
    let handover = (hop == 1).then(|| Arc::new(Handover::new(config::ContextMode::Full, references, None)));
    Row::Run(Arc::new(RunRecord { id, conversation: fixture::conversation(), message, source, grant, handover }))
}

fn memory() -> impl Strategy<Value = Arc<MemoryRecord>> {
    let business = MemoryOwner::Business { operator: "acme".into(), domain: "shop".into() };
    let owner = prop::sample::select(vec![MemoryOwner::Global, MemoryOwner::Legacy, business]);
    let state = prop::sample::select(vec![MemoryState::Candidate, MemoryState::Confirmed]);
    (0..6u128, user(), "risk|language", owner, state, weighted(0.3, (0..50u64).prop_map(Time))).prop_map(
        |(id, user, kind, owner, state, expires)| {
            let (id, kind, value) = (MemoryId(Uuid::from_u128(id)), kind.into(), "\0".into());
            Arc::new(MemoryRecord { id, user, kind, value, owner, state, expires, provenance: Provenance::default() })
        },
    )
}

fn user() -> impl Strategy<Value = UserName> {
    prop_oneof![9 => Just("erin".into()), 1 => Just("femi".into())]
}

fn row(case: u128, grant: Grant) -> impl Strategy<Value = Row> {
    // Now and then a row is about another case's Run.
    let run = move || prop_oneof![20 => lease(case), 1 => lease(1 - case)].prop_map(|lease| lease.run);
    let action = move || {
        (run(), 0..2u32, prop_oneof![9 => Just(0), 1 => Just(1)]).prop_map(|(run, turn, position)| ActionId {
            run,
            turn,
            position,
        })
    };
    let states =
        [RunState::Running, RunState::Running, RunState::Parked, RunState::Published, RunState::Failed(Reason::Budget)];
    let publication = |text: String| Publication {
        digest: Digest::of(text.as_bytes()),
        text: text.into(),
        revision: 1,
        citations: Vec::new(),
        gaps: vec!["a__b".into()],
        provenance: Provenance::default(),
        deleted: false,
    };
    let call = |(run, turn, number): (RunId, u32, f64)| {
        let arguments = Arc::new([("n\0".into(), number.into())].into_iter().collect());
        let action = Action {
            call_id: "".into(),
            kind: ActionKind::Call(handsim_policy::Call { tool: "\0".into(), arguments }),
        };
        let (within, actions) = ((turn > 0).then_some(ActionId { run, turn: 0, position: 0 }), vec![action]);
        Row::Seal { run, proposal: Arc::new(Proposal { turn, within, actions, ..Proposal::default() }) }
    };
    prop_oneof![
        2 => (0..HOPS, weighted(0.8, 1..3u32)).prop_map(move |(hop, revision)| {
            birth(case, hop, revision.map(|revision| {
                let mut grant = grant.clone();
                grant.revision = revision;
                grant
            }))
        }),
        1 => (0..3u128).prop_map(|id| Row::Conversation(Conversation { id: ConversationId(Uuid::from_u128(id)), ..fixture::conversation() })),
        4 => (run(), 1..20u64).prop_map(|(run, lease)| Row::Claim { run, owner: fixture::OWNER, lease: Period(lease) }),
        5 => (run(), 0..2u32, prop::num::f64::NORMAL).prop_map(call),
        2 => action().prop_map(|action| Row::Intent { action, key: action.write_key() }),
        2 => (action(), 0..2u128).prop_map(|(action, id)| Row::Ask { action, interaction: InteractionId(Uuid::from_u128(id)), confirmation: None }),
        1 => action().prop_map(|action| Row::Consent { action, consent: Consent { accept: true, received: Time(3) } }),
        1 => (action(), memory()).prop_map(|(action, record)| Row::Remember { action, record }),
        1 => (run(), 0..99u64).prop_map(|(run, at)| Row::Due { run, at: Time(at) }),
        1 => (0..3u128).prop_map(|id| Row::Correct { by: CaseId(Uuid::from_u128(id << 120)) }),
        1 => run().prop_map(|run| Row::Erase { run, digest: Digest::of(b"") }),
        1 => action().prop_map(move |action| {
            let blank = Action { call_id: "".into(), kind: ActionKind::Skill { name: "".into() } }.into();
            Row::Retract { action, blank, tombstone: Arc::new(publication(String::new())) }
        }),
        2 => (action(), any::<String>()).prop_map(|(action, text)| Row::Result { action, outcome: Outcome::Answered(text.into()) }),
        1 => (run(), any::<String>()).prop_map(move |(run, text)| Row::Publish { run, publication: Arc::new(publication(text)) }),
        2 => (run(), prop::sample::select(states.to_vec())).prop_map(|(run, state)| Row::State { run, state }),
    ]
}

fn commit(grant: Grant) -> impl Strategy<Value = Arc<Commit>> {
    (0..CASES).prop_flat_map(move |case| {
        let window = (0..40u64, 0..200u64).prop_map(|(from, until)| Window { from: Time(from), until: Time(until) });
        let guards = (
            weighted(0.2, lease(case)),
            weighted(0.1, lease(case)),
            weighted(0.2, 0..4u32),
            weighted(0.1, 1..3u32),
            weighted(0.1, window),
        );
        let rows =
            prop_oneof![4 => vec(row(case, grant.clone()), 0..3), 1 => Just(vec![birth(case, 0, Some(grant.clone()))])];
        // So few ids that some are sent again.
        (0..100u128, guards, rows).prop_map(move |(id, (held, lapsed, version, revision, window), rows)| {
            let change = Change {
                case: CaseId(run(case, 0).0),
                guards: Guards { held, lapsed, version, revision, window },
                rows,
            };
            Arc::new(Commit { id: CommitId(Uuid::from_u128(case << 8 | id)), change })
        })
    })
}

fn call(grant: Grant) -> impl Strategy<Value = Call> {
    prop_oneof![
        4 => (0..15u64).prop_map(Call::Wait),
        1 => Just(Call::Deploy),
        20 => commit(grant.clone()).prop_map(Call::Commit),
        6 => (commit(grant.clone()), commit(grant.clone())).prop_map(|(first, second)| Call::Overlap(first, second)),
        6 => (commit(grant.clone()), commit(grant.clone())).prop_map(|(first, second)| Call::Share(first, second)),
        2 => commit(grant).prop_map(|commit| Call::Overlap(commit.clone(), commit)),
        2 => memory().prop_map(|record| Call::Amend(MemoryChange::Import(record).into())),
        3 => (user(), 0..6u128, prop_oneof![3 => Just(Amendment::Keep), 1 => Just(Amendment::Forget)]).prop_map(|(user, id, amendment)| {
            Call::Amend(MemoryChange::Amend { user, id: MemoryId(Uuid::from_u128(id)), amendment }.into())
        }),
        2 => vec((0..CASES).prop_flat_map(lease), 0..4).prop_map(Call::Renew),
    ]
}

/// All that can be read, in a form that compares.
async fn contents(store: &dyn Store) -> impl PartialEq + std::fmt::Debug + use<> {
    let conversation = fixture::conversation().id;
    let runs = (0..CASES).flat_map(|case| (0..HOPS).map(move |hop| Query::Run(run(case, hop))));
    let others = (0..2).flat_map(|id| {
        [
            Query::Interaction(InteractionId(Uuid::from_u128(id))),
            Query::Message(ConversationId(Uuid::from_u128(id * 2)), CaseId(run(id, 0).0)),
        ]
    });
    let mut snapshots = Vec::new();
    for query in runs.chain(others) {
        snapshots.push(store.read(query).await);
    }
    let look = |before: Option<RunId>| {
        store.look(Arc::new(Lookup {
            case: None,
            page: Some(Page { conversation, before, limit: 3 }),
            handed_to: Some(conversation),
            named: before.into_iter().collect(),
            memories_of: Some("erin".into()),
            candidates: before.is_none(),
        }))
    };
    (snapshots, store.claimable(3).await, look(None).await, look(Some(run(1, 0))).await)
}

#[test]
fn random_calls_get_the_same_answers_from_both_stores() {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
    let clock = ManualClock::default();
    let scratch = RefCell::new(runtime.block_on(Scratch::create(&super::database(), Some(clock.reader()))).unwrap());
    let grant = runtime.block_on(async {
        let store = MemoryStore::new(clock.reader());
        store.deploy(fixture::deployment()).await.unwrap();
        let Row::Run(record) = &fixture::submit(&store, "").await.change.rows[0] else { panic!("a Run comes first") };
        record.grant.clone().unwrap()
    });
    let verdicts = RefCell::new(BTreeSet::new());

    let config = Config { cases: 250, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() };
    let compared = TestRunner::new(config).run(&vec(call(grant), 10..60), |calls| {
        runtime.block_on(scratch.borrow_mut().empty()).unwrap();
        let (memory, postgres) = (MemoryStore::new(clock.reader()), &scratch.borrow().store);
        clock.set(Time(0));
        runtime.block_on(async {
            prop_assert_eq!(memory.open(fixture::conversation()).await, postgres.open(fixture::conversation()).await);
            for call in [Call::Deploy].into_iter().chain(calls) {
                match call {
                    Call::Wait(micros) => clock.set(clock.now() + Period(micros)),
                    Call::Deploy => prop_assert_eq!(
                        memory.deploy(fixture::deployment()).await,
                        postgres.deploy(fixture::deployment()).await
                    ),
                    Call::Renew(leases) => prop_assert_eq!(
                        memory.renew(leases.clone(), Period(9)).await,
                        postgres.renew(leases, Period(9)).await
                    ),
                    Call::Amend(change) => {
                        prop_assert_eq!(memory.amend(change.clone()).await, postgres.amend(change).await)
                    }
                    Call::Commit(commit) => {
                        let receipt = memory.commit(commit.clone()).await;
                        verdicts
                            .borrow_mut()
                            .insert(format!("{:?}", receipt.as_ref().ok().map(|receipt| receipt.refusal)));
                        prop_assert_eq!(receipt, postgres.commit(commit).await);
                    }
                    Call::Share(first, second) => {
                        let shared = postgres.share(&first, &second).await;
                        prop_assert_eq!([memory.commit(first).await, memory.commit(second).await], shared);
                    }
                    Call::Overlap(first, second) => {
                        let overlapped = postgres.overlap(&first, &second).await.unwrap();
                        prop_assert_eq!([memory.commit(first).await, memory.commit(second).await], overlapped);
                    }
                }
            }
            prop_assert_eq!(contents(&memory).await, contents(postgres).await);
            Ok(())
        })
    });
    compared.unwrap_or_else(|error| panic!("{error}"));
    // Stored, each of five refusals, and a conflict.
    assert_eq!(verdicts.borrow().len(), 7, "{verdicts:?}");
}
