//! The checks of what lies around a case: deadlines, references and Memory.

use std::sync::Arc;

use handsim_policy::{
    ActionId, Amendment, Conversation, ConversationId, Guards, Handover, ItemId, Lease, Lookup, MemoryChange, MemoryId,
    MemoryOwner, MemoryRecord, MemoryState, Message, Outcome, Provenance, Reference, Refusal, Row, RunId, RunRecord,
    RunState, Time, config::ContextMode,
};
use uuid::Uuid;

use super::{Subject, claim, commit, fixture, seal};

pub(super) async fn a_parked_run_can_be_claimed_once_it_is_due(it: Subject<'_>) {
    let case = it.begin().await;
    let run = case.first_run();
    let park = vec![Row::State { run, state: RunState::Parked }, Row::Due { run, at: Time(7) }];
    assert_eq!(it.verdict(commit(case, Guards::default(), park)).await, None);
    it.clock.set(Time(6));
    assert_eq!((it.claimable().await, it.verdict(claim(case, 1)).await), (Vec::new(), Some(Refusal::NotClaimable)));
    it.clock.set(Time(7));
    assert_eq!(it.claimable().await, [Lease { run, epoch: 1 }]);
    assert_eq!(it.verdict(claim(case, 1)).await, None);
    assert!(it.case(case).await.unwrap().latest().is_held_by(Lease { run, epoch: 2 }));
}

pub(super) async fn references_are_read_from_their_source_and_see_its_deletes(it: Subject<'_>) {
    let earlier = it.begin().await;
    let (run, question) = (earlier.first_run(), ActionId { run: earlier.first_run(), turn: 0, position: 0 });
    let answered = vec![seal(run, 0), Row::Result { action: question, outcome: Outcome::Answered("\0".into()) }];
    assert_eq!(it.verdict(commit(earlier, Guards::default(), answered)).await, None);

    let case = it.submit("Onward.").await;
    let source = it.case(case).await.unwrap().latest().record.clone();
    let references = [ItemId::Message(run), ItemId::Reply(question)].map(|item| Reference { item, version: None });
    let handover = Some(Arc::new(Handover::new(ContextMode::Full, references.into(), None)));
    let id = RunId(Uuid::from_u128(2));
    let conversation = Conversation { id: ConversationId::of_target(id), ..fixture::conversation() };
    let target = RunRecord {
        id,
        conversation: conversation.clone(),
        message: Arc::new(Message { id: id.message(), ..Message::clone(&source.message) }),
        source: Some(source.id),
        grant: None,
        handover: handover.clone(),
    };
    let lookup = Lookup { handed_to: Some(conversation.id), ..Lookup::default() };
    let rows = vec![Row::Conversation(conversation), Row::Run(Arc::new(target))];
    assert_eq!(it.verdict(commit(case, Guards::default(), rows)).await, None);
    assert_eq!(it.case(case).await.unwrap().latest().record.handover, handover);

    let found = it.look(lookup.clone()).await;
    let [exchange] = &found.named[..] else { panic!("two references name one exchange: {found:?}") };
    assert_eq!((&found.handed, &*exchange.message.text), (&handover, "Hello."));
    assert_eq!(exchange.replies, [(question, "\0".into())]);

    let digest = exchange.message.digest();
    assert_eq!(
        it.verdict(commit(earlier, Guards::default(), vec![Row::Erase { run, digest: digest.clone() }])).await,
        None
    );
    let erased = it.look(lookup).await.named[0].message.clone();
    assert_eq!((&*erased.text, &erased.deleted), ("", &Some(digest)));
}

pub(super) async fn a_kept_candidate_replaces_its_owners_record(it: Subject<'_>) {
    let id = |number| MemoryId(Uuid::from_u128(number));
    for (number, domain, state) in
        [(1, "shop", MemoryState::Confirmed), (2, "bank", MemoryState::Confirmed), (3, "shop", MemoryState::Candidate)]
    {
        let record = Arc::new(MemoryRecord {
            id: id(number),
            user: "erin".into(),
            kind: "size".into(),
            value: "large \0".into(),
            owner: MemoryOwner::Business { operator: "acme".into(), domain: domain.into() },
            state,
            expires: Some(Time(9)),
            provenance: Provenance { personal_data: true, ..Provenance::default() },
        });
        for _ in 0..2 {
            assert_eq!(it.store.amend(Arc::new(MemoryChange::Import(record.clone()))).await, Ok(Some(record.clone())));
        }
    }
    let amend = async |user: &str, number, amendment| {
        let change = MemoryChange::Amend { user: user.into(), id: id(number), amendment };
        it.store.amend(Arc::new(change)).await.unwrap().map(|record| (record.state, record.value.len()))
    };
    let listed = async |candidates| {
        let found = it.look(Lookup { memories_of: Some("erin".into()), candidates, ..Lookup::default() }).await;
        found.memories.iter().map(|record| record.id.0.as_u128()).collect::<Vec<_>>()
    };
    assert_eq!(amend("femi", 3, Amendment::Keep).await, None);
    assert_eq!((listed(false).await, listed(true).await), (vec![1, 2], vec![1, 2, 3]));
    for _ in 0..2 {
        assert_eq!(amend("erin", 3, Amendment::Keep).await, Some((MemoryState::Confirmed, 7)));
        assert_eq!(listed(true).await, [2, 3]);
    }
    assert_eq!(amend("erin", 1, Amendment::Keep).await, Some((MemoryState::Forgotten, 0)));
    assert_eq!(amend("erin", 2, Amendment::Forget).await, Some((MemoryState::Forgotten, 0)));
    assert_eq!(listed(true).await, [3]);
}
