//! What every [`Store`] must do. Each check panics where a store does otherwise.

mod around;
pub mod fixture;

use std::sync::Arc;

use futures_util::future::BoxFuture;
use handsim_policy::{
    ActionId, Case, CaseId, Commit, Context, Conversation, Guards, Lease, Lookup, Outcome, Page, Period, Refusal, Row,
    RunState, Time, Window,
};

use self::{
    around::*,
    fixture::{LEASE, claim, commit, seal, step},
};
use crate::{ManualClock, Query, Store, StoreClock, StoreError};

/// Runs every check, each on a store that `empty` makes for it. Each name is printed as its check begins.
///
/// # Panics
///
/// At the first thing that a store does otherwise.
pub async fn check<S: Store>(empty: impl AsyncFn(StoreClock) -> S) {
    for (name, check) in CHECKS {
        println!("{name}");
        let clock = ManualClock::default();
        check(&empty(clock.reader()).await, &clock).await;
    }
}

/// It is given an empty store that takes its time from the clock, which stands at zero.
pub type Check = for<'a> fn(&'a dyn Store, &'a ManualClock) -> BoxFuture<'a, ()>;

macro_rules! checks {
    ($($check:ident),* $(,)?) => {
        /// Every check, with its name.
        pub const CHECKS: &[(&str, Check)] =
            &[$((stringify!($check), |store, clock| Box::pin($check(Subject { store, clock })))),*];
    };
}

checks![
    nothing_is_read_before_a_deploy,
    any_text_comes_back_byte_for_byte,
    a_repeated_commit_gets_its_first_receipt,
    a_refusal_is_permanent,
    each_guard_has_its_own_refusal,
    a_commit_is_whole_or_absent,
    a_takeover_fences_the_old_owner,
    a_finished_run_cannot_be_claimed,
    only_held_leases_are_renewed,
    an_answered_run_is_claimable_at_once,
    history_is_paged_in_order,
    a_conversation_keeps_its_first_agent,
    a_parked_run_can_be_claimed_once_it_is_due,
    references_are_read_from_their_source_and_see_its_deletes,
    a_kept_candidate_replaces_its_owners_record,
];

struct Subject<'a> {
    store: &'a dyn Store,
    clock: &'a ManualClock,
}

impl Subject<'_> {
    async fn deploy(&self) -> u32 {
        self.store.deploy(fixture::deployment()).await.unwrap()
    }

    async fn submit(&self, text: &str) -> CaseId {
        let submit = fixture::submit(self.store, text).await;
        assert_eq!(self.verdict(submit.clone()).await, None);
        submit.change.case
    }

    async fn begin(&self) -> CaseId {
        self.deploy().await;
        self.submit("Hello.").await
    }

    async fn verdict(&self, commit: Arc<Commit>) -> Option<Refusal> {
        self.store.commit(commit).await.unwrap().refusal
    }

    async fn case(&self, id: CaseId) -> Option<Arc<Case>> {
        self.store.read(Query::Run(id.first_run())).await.unwrap().case
    }

    async fn look(&self, lookup: Lookup) -> Arc<Context> {
        self.store.look(Arc::new(lookup)).await.unwrap()
    }

    async fn claimable(&self) -> Vec<Lease> {
        self.store.claimable(10).await.unwrap().iter().map(|found| found.lapsed).collect()
    }
}

async fn nothing_is_read_before_a_deploy(it: Subject<'_>) {
    let query = Query::Conversation(fixture::conversation().id);
    assert!(matches!(it.store.read(query).await, Err(StoreError::Unavailable(_))));
    assert_eq!((it.deploy().await, it.deploy().await), (1, 2));
    let snapshot = it.store.read(query).await.unwrap();
    assert_eq!((snapshot.revision, snapshot.deployment, snapshot.conversation), (2, fixture::deployment(), None));
}

async fn any_text_comes_back_byte_for_byte(it: Subject<'_>) {
    it.deploy().await;
    // The long one is a client id too, far past what an index entry can hold.
    for text in ["", "\0", r"\u0000", "'; drop table runs; --", "e\u{301} \u{feff}\r\n🫖", &"基金 ".repeat(10_000)]
    {
        let submit = fixture::submit(it.store, text).await;
        let mut expected = Case::empty(submit.change.case);
        for commit in [submit, step(expected.id, 1, 0)] {
            expected.apply(&commit.change).unwrap();
            assert_eq!(it.verdict(commit).await, None);
        }
        assert_eq!(expected.latest().record.message.text, text);
        assert_eq!(it.case(expected.id).await.as_deref(), Some(&expected));
    }
}

async fn a_repeated_commit_gets_its_first_receipt(it: Subject<'_>) {
    let case = it.begin().await;
    let sealed = step(case, 1, 0);
    let first = it.store.commit(sealed.clone()).await.unwrap();
    it.clock.set(Time(0) + LEASE);
    assert_eq!(it.verdict(claim(case, 1)).await, None);
    it.deploy().await;

    // Its guard no longer holds, and its own write is not taken for a rival's.
    let again = it.store.commit(sealed).await.unwrap();
    assert_eq!((again.at, again.refusal, again.revision), (first.at, None, 2));
    assert_eq!(it.case(case).await.unwrap().latest().turns.len(), 1);
}

async fn a_refusal_is_permanent(it: Subject<'_>) {
    let case = it.begin().await;
    let early = claim(case, 1);
    assert_eq!(it.verdict(early.clone()).await, Some(Refusal::NotClaimable));
    it.clock.set(Time(0) + LEASE);
    assert_eq!(it.verdict(early).await, Some(Refusal::NotClaimable));
    assert_eq!(it.verdict(claim(case, 1)).await, None);
}

async fn each_guard_has_its_own_refusal(it: Subject<'_>) {
    let case = it.begin().await;
    it.clock.set(Time(10));
    let (run, none) = (case.first_run(), Guards::default());
    let window = |from, until| Some(Window { from: Time(from), until: Time(until) });
    let all = Guards {
        held: Some(Lease { run, epoch: 1 }),
        version: Some(1),
        revision: Some(1),
        window: window(10, 11),
        ..none
    };
    for (guards, verdict) in [
        (Guards { held: Some(Lease { run, epoch: 2 }), version: Some(0), ..all }, Some(Refusal::Fenced)),
        (Guards { version: Some(0), revision: Some(0), ..all }, Some(Refusal::CaseChanged)),
        (Guards { revision: Some(2), window: window(0, 0), ..all }, Some(Refusal::Redeployed)),
        (Guards { window: window(0, 10), ..all }, Some(Refusal::OutsideWindow)),
        (Guards { window: window(11, u64::MAX), ..all }, Some(Refusal::OutsideWindow)),
        (all, None),
    ] {
        assert_eq!(it.verdict(commit(case, guards, vec![seal(run, 0)])).await, verdict, "{guards:?}");
    }
    assert_eq!(it.verdict(fixture::submit(it.store, "Hello.").await).await, Some(Refusal::CaseChanged));
}

async fn a_commit_is_whole_or_absent(it: Subject<'_>) {
    it.deploy().await;
    let submit = fixture::submit(it.store, "Hello.").await;
    let (case, run) = (submit.change.case, submit.change.case.first_run());
    let result = Row::Result { action: ActionId { run, turn: 0, position: 0 }, outcome: Outcome::Unavailable };
    for more in [
        vec![seal(run, 1)],
        vec![result.clone()],
        vec![seal(run, 0), result.clone(), result],
        submit.change.rows.clone(),
    ] {
        let broken = commit(case, submit.change.guards, [submit.change.rows.clone(), more].concat());
        assert!(matches!(it.store.commit(broken).await, Err(StoreError::Conflict(_))));
        assert_eq!((it.case(case).await, it.claimable().await), (None, Vec::new()));
    }
    assert_eq!(it.verdict(submit).await, None);
}

async fn a_takeover_fences_the_old_owner(it: Subject<'_>) {
    let case = it.begin().await;
    it.clock.set(Time(LEASE.0 - 1));
    assert_eq!(it.claimable().await, []);
    it.clock.set(Time(LEASE.0));
    assert_eq!(it.claimable().await, [Lease { run: case.first_run(), epoch: 1 }]);

    // Until someone takes over, a lease that has run out is still good.
    assert_eq!(it.verdict(step(case, 1, 0)).await, None);
    assert_eq!(it.verdict(claim(case, 1)).await, None);
    assert_eq!(it.verdict(claim(case, 1)).await, Some(Refusal::NotClaimable));
    assert_eq!(it.verdict(step(case, 1, 1)).await, Some(Refusal::Fenced));
    assert_eq!(it.case(case).await.unwrap().latest().attempts, 2);
    assert_eq!(it.verdict(step(case, 2, 1)).await, None);
    assert_eq!(it.case(case).await.unwrap().latest().attempts, 1);
}

async fn a_finished_run_cannot_be_claimed(it: Subject<'_>) {
    let case = it.begin().await;
    it.clock.set(Time(LEASE.0));
    assert_eq!(it.claimable().await.len(), 1);
    let end = Row::State { run: case.first_run(), state: RunState::Cancelled };
    assert_eq!(it.verdict(commit(case, Guards::default(), vec![end])).await, None);
    assert_eq!(it.verdict(claim(case, 1)).await, Some(Refusal::NotClaimable));
    assert_eq!(it.verdict(step(case, 1, 0)).await, Some(Refusal::Fenced));
    assert_eq!(it.claimable().await, []);
}

async fn only_held_leases_are_renewed(it: Subject<'_>) {
    let (kept, lost) = (it.begin().await, it.submit("Another.").await);
    let [kept_lease, lost_lease] = [kept, lost].map(|case| Lease { run: case.first_run(), epoch: 1 });
    it.clock.set(Time(LEASE.0));
    assert_eq!(it.verdict(claim(lost, 1)).await, None);
    assert_eq!(it.store.renew(vec![lost_lease, kept_lease], Period(5)).await.unwrap(), [kept_lease]);
    assert_eq!(it.verdict(claim(kept, 1)).await, Some(Refusal::NotClaimable));
    it.clock.set(Time(LEASE.0 + 5));
    assert_eq!(it.claimable().await, [kept_lease]);
}

async fn an_answered_run_is_claimable_at_once(it: Subject<'_>) {
    let case = it.begin().await;
    let (run, action) = (case.first_run(), ActionId { run: case.first_run(), turn: 0, position: 0 });
    let park = vec![
        seal(run, 0),
        Row::Ask { action, interaction: action.interaction(), confirmation: None },
        Row::State { run, state: RunState::Parked },
    ];
    assert_eq!(it.verdict(commit(case, Guards::default(), park)).await, None);
    let found = it.store.read(Query::Interaction(action.interaction())).await.unwrap();
    assert_eq!((found.conversation, found.case), (Some(fixture::conversation()), it.case(case).await));
    assert_eq!(it.claimable().await, []);

    let answer = vec![
        Row::Result { action, outcome: Outcome::Answered("\0".into()) },
        Row::State { run, state: RunState::Running },
    ];
    assert_eq!(it.verdict(commit(case, Guards::default(), answer)).await, None);
    assert_eq!(it.claimable().await, [Lease { run, epoch: 1 }]);
    assert_eq!(it.verdict(step(case, 1, 1)).await, Some(Refusal::Fenced));
}

async fn history_is_paged_in_order(it: Subject<'_>) {
    it.deploy().await;
    let mut runs = Vec::new();
    for (at, text) in [(2, "a"), (1, "b"), (2, "c"), (3, "d"), (2, "e")] {
        it.clock.set(Time(at));
        runs.push((at, it.submit(text).await.first_run()));
    }
    runs.sort();
    let runs: Vec<_> = runs.into_iter().map(|(_, run)| run).collect();
    for (before, limit, expected) in
        [(None, 9, 0..5), (None, 2, 3..5), (Some(runs[3]), 2, 1..3), (Some(runs[0]), 2, 0..0)]
    {
        let page = Some(Page { conversation: fixture::conversation().id, before, limit });
        assert_eq!(
            it.look(Lookup { page, ..Lookup::default() })
                .await
                .history
                .iter()
                .map(|exchange| exchange.run)
                .collect::<Vec<_>>(),
            runs[expected]
        );
    }
}

async fn a_conversation_keeps_its_first_agent(it: Subject<'_>) {
    let first = fixture::conversation();
    assert_eq!(it.store.open(first.clone()).await.unwrap(), first);
    assert_eq!(it.store.open(Conversation { agent: "orders".into(), ..first.clone() }).await.unwrap(), first);
}
