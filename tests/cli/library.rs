//! A user's own code in a search, beyond what the examples show.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering},
    },
};

use handsim::{
    Call, Inquiry, Invariant, Report, Stop, Strategy, Supplier, Test,
    actors::{Model, Reply},
    policy::{Action, ModelInput, Period, Time, WriteKey},
    scenarios::Scenario,
    sim::event::{Kind, Record},
    storage::{MemoryStore, PrivateServer, Scratch, StoreClock, conformance},
};

use super::{examples::store::MyStore, *};

const RESERVE: &str = "say = \"Reserve.\"\nmodel.orders = [{ call = \"ledger__reserve\", args.count = 1 }]\n";

/// A supplier from a closure.
struct Answering<F>(F);

impl<F: FnMut(&mut Call) -> Result<String, Stop>> Supplier for Answering<F> {
    fn call(&mut self, call: &mut Call) -> Result<String, Stop> {
        (self.0)(call)
    }
}

/// It recognises a key for `remembers`, and after a crash only if it is `durable`.
#[derive(Clone)]
struct Ledger {
    seen: BTreeMap<WriteKey, Time>,
    remembers: Period,
    durable: bool,
}

const SOUND: Ledger = Ledger { seen: BTreeMap::new(), remembers: Period::LIMIT, durable: true };

impl Supplier for Ledger {
    fn call(&mut self, call: &mut Call) -> Result<String, Stop> {
        call.may_crash()?;
        let key = call.key.ok_or("No key.")?;
        if self.seen.insert(key, call.now).is_none_or(|then| call.now - then > self.remembers) {
            call.take_effect();
        }
        call.may_crash()?;
        Ok("Reserved.".into())
    }

    fn restart(&mut self) {
        self.seen.retain(|_, _| self.durable);
    }
}

struct Watching(&'static str, &'static [Kind], fn(&mut Inquiry));

impl Invariant for Watching {
    fn about(&self) -> (&'static str, &'static str) {
        (self.0, "a sentence of the user's")
    }

    fn needs(&self) -> &'static [Kind] {
        self.1
    }

    fn event(&mut self, _: &Record, it: &mut Inquiry) {
        (self.2)(it);
    }
}

impl Folder {
    fn test(&self, steps: &str) -> Test {
        Test::new([Scenario::parse("own", &story(steps)).unwrap()]).seeds(0..0).out(self.path("out"))
    }
}

#[track_caller]
fn only_failure(test: Test, invariant: &str, saying: &str) -> Report {
    let report = test.run().unwrap();
    let told: String = report.failures.iter().map(ToString::to_string).collect();
    assert!(report.failures.len() == 1 && report.failures[0].invariant == invariant && told.contains(saying), "{told}");
    report
}

/// State that outlives a run.
fn counter() -> impl Fn() -> u64 + Clone + Send + Sync {
    let count = Arc::new(AtomicU64::new(0));
    move || count.fetch_add(1, Ordering::Relaxed)
}

#[test]
fn a_supplier_keeps_state_tells_the_time_and_is_crashed() {
    let folder = Folder::new();
    let sweep = |ledger: Ledger| {
        let only = "[chaos]\nonly = [\"supplier-outage\", \"lost-ack\"]";
        let test = folder.test(&format!("{RESERVE}{only}")).strategy(Strategy::Sweep { pairs: false });
        test.supplier("ledger", move || ledger.clone())
    };
    assert!(sweep(SOUND).assert_holds().probes["write-deduplicated"] > 0);
    only_failure(sweep(Ledger { remembers: Period::seconds(10), ..SOUND }), "one-effect", "lost-ack at tool.");
    only_failure(sweep(Ledger { durable: false, ..SOUND }), "one-effect", "its supplier dies before it replies");
}

#[test]
fn sweeps_and_seeds_crash_a_supplier_at_each_of_its_marks() {
    // Only the seventh mark lies between the effect and its record.
    let careless = || {
        let mut done = false;
        Answering(move |call: &mut Call| {
            (0..6).try_for_each(|_| call.may_crash())?;
            if !done {
                call.take_effect();
            }
            call.may_crash()?;
            done = true;
            Ok(String::new())
        })
    };
    for strategy in [Strategy::Sweep { pairs: false }, Strategy::Seeds { seeds: 0..1000, budget: None }] {
        let folder = Folder::new();
        let test = folder.test(&format!("{RESERVE}[chaos]\nonly = [\"supplier-outage\"]")).strategy(strategy);
        let report = only_failure(test.supplier("ledger", careless), "one-effect", "took effect twice");
        assert!(fs::read_to_string(report.failures[0].file.as_ref().unwrap()).unwrap().contains("variant = 7"));
    }
}

#[test]
fn a_supplier_that_was_down_between_two_calls_is_restarted() {
    struct Counting(u32);
    impl Supplier for Counting {
        fn call(&mut self, _: &mut Call) -> Result<String, Stop> {
            Ok(format!("{} restarts", self.0))
        }
        fn restart(&mut self) {
            self.0 += 1;
        }
    }
    let find = |expect| {
        format!(
            "say = \"Find.\"\nmodel.orders = [{{ call = \"catalog__find\", args.sku = \"ABC-100\" }}]\nexpect.{expect}\n"
        )
    };
    let steps = [
        find("sees.orders = [\"0 restarts\"]"),
        "outage = \"catalog\"\n".into(),
        find("gaps = [\"catalog__find\"]"),
        "restore = \"catalog\"\n".into(),
        find("sees.orders = [\"1 restarts\"]"),
    ];
    Folder::new().test(&steps.join("[[stories.steps]]\n")).supplier("catalog", || Counting(0)).assert_holds();
}

#[test]
fn a_supplier_gets_plain_texts_and_may_refuse() {
    let steps = r#"say = "Mail."
        model.orders = [{ call = "mail__send", args.body = "Hello." }]
        expect = { denied.mail__send = "tool-error", sees.orders = ["Not `Hello.`"] }"#;
    let refusing =
        || Answering(|call: &mut Call| Err(format!("Not `{}`", call.arguments["body"].as_str().unwrap()).into()));
    Folder::new().test(steps).supplier("mail", refusing).assert_holds();
}

#[tokio::test]
async fn a_failure_is_shrunk_drawn_and_replayed_only_with_the_same_code() {
    let folder = Folder::new();
    let volatile = || Ledger { durable: false, ..SOUND };
    let test =
        folder.test(&format!("say = \"Hi.\"\n[[stories.steps]]\n{RESERVE}[chaos]\nonly = [\"supplier-outage\"]"));
    let report = only_failure(test.seeds(0..100).supplier("ledger", volatile), "one-effect", "replay: Test::load(");
    let file = report.failures[0].file.clone().unwrap();
    assert_eq!(fs::read_to_string(&file).unwrap().matches("say = ").count(), 1);
    assert!(report.failures[0].timeline.is_some() && folder.read("out/junit.xml").contains("took effect twice"));

    let replay = || Test::load(&file).out(folder.path("again"));
    let verdict = |test: Test| test.run().unwrap().scenarios[0].verdict.to_string();
    assert_eq!(verdict(replay().supplier("ledger", volatile)), "reproduces");
    assert_eq!(verdict(replay().supplier("ledger", || SOUND)), "passes");
    assert!(replay().run().err().unwrap().to_string().contains("needs your own `supplier ledger`"));
    folder.handsim(&format!("replay '{}'", file.display())).with_status(2).saying("needs your own `supplier ledger`");
}

#[test]
fn a_panic_or_an_impossible_effect_is_a_finding() {
    let folder = Folder::new();
    let panicking = || Answering(|_: &mut Call| panic!("out of stock"));
    only_failure(folder.test(RESERVE).supplier("ledger", panicking), "no-panic", "`ledger` panicked: out of stock");
    let asserting = || Watching("calm", &[Kind::ToolSent], |_| panic!("a call"));
    only_failure(folder.test(RESERVE).invariant(asserting), "calm", "it panicked: a call");
    only_failure(
        Test::load(folder.path("out/own-calm.toml")).out(folder.path("out")).invariant(asserting),
        "calm",
        "a call",
    );

    let eager = || {
        Answering(|call: &mut Call| {
            (0..2).for_each(|_| call.take_effect());
            Ok(String::new())
        })
    };
    only_failure(folder.test(RESERVE).supplier("ledger", eager), "one-effect", "2 times in one call");
    let find = "say = \"Find.\"\nmodel.orders = [{ call = \"catalog__find\", args.sku = \"ABC-100\" }]";
    only_failure(folder.test(find).supplier("catalog", eager), "one-effect", "is declared a `read`");
}

#[test]
fn code_that_is_not_deterministic_is_named() {
    struct Numbering(Arc<dyn Model>, u64);
    impl Model for Numbering {
        fn turn(&self, input: Arc<ModelInput>) -> Reply<'_, Vec<Action>> {
            let number = |action| Action { call_id: self.1.to_string().into(), ..action };
            Box::pin(async move { Some(self.0.turn(input).await?.into_iter().map(number).collect()) })
        }
    }
    let folder = Folder::new();
    // Each has sound code of the other kinds beside it.
    let sound = || {
        let test = folder.test(RESERVE).supplier("ledger", || SOUND).store(MyStore::connect).flaw("idle", |_| {});
        test.invariant(|| Watching("content", &[Kind::ToolSent], |it| it.count(it.ledger.case_order[0])))
    };
    let named = |test, name| only_failure(test, "deterministic", &format!("Your {name} is not deterministic"));
    sound().assert_holds();

    let next = counter();
    let numbered = move || {
        let number = next();
        Answering(move |call: &mut Call| Ledger::call(&mut SOUND.clone(), call).map(|_| format!("Number {number}.")))
    };
    named(sound().supplier("ledger", numbered), "supplier `ledger`");

    static CALLS: AtomicU64 = AtomicU64::new(0);
    let moody = |it: &mut Inquiry| {
        if CALLS.fetch_add(1, Ordering::Relaxed) == 0 {
            it.fail(None, "only the first time".into());
        }
    };
    named(sound().invariant(move || Watching("moody", &[Kind::ToolSent], moody)), "invariant `moody`");

    let next = counter();
    let drifting = move |clock: StoreClock| {
        let ahead = Period(next());
        MyStore::connect(Arc::new(move || clock() + ahead))
    };
    named(sound().store(drifting), "store");

    let next = counter();
    let flawed = sound().flaw("numbering", move |ports| ports.model = Arc::new(Numbering(ports.model.clone(), next())));
    named(flawed, "flaw `idle` or `numbering`");
}

#[test]
fn a_store_that_does_not_fence_fails_the_search_and_the_conformance_suite() {
    let unfenced =
        |clock| async { MyStore { rows: MemoryStore::new(clock), translate: |it| it.change.guards.held = None } };
    let folder = Folder::new();
    let report = Test::load("takeover").seeds(0..0).out(folder.path("out")).store(unfenced).run().unwrap();
    let failed: BTreeSet<_> = report.failures.iter().map(|failure| failure.invariant).collect();
    assert!(report.store == "own" && failed.contains("fenced"), "{failed:?}");
    assert!(std::panic::catch_unwind(|| tokio_test::block_on(conformance::check(unfenced))).is_err());
}

#[test]
fn a_store_may_wait_for_real_io() {
    let (server, folder) = (Arc::new(PrivateServer::start().unwrap()), Folder::new());
    let on_postgres = move |clock| {
        let database = server.database();
        async move { Scratch::create(&database, Some(clock)).await.unwrap().store }
    };
    let digest = |test: Test| test.seeds(0..2).assert_holds().digest;
    assert_eq!(digest(folder.test(RESERVE).store(on_postgres)), digest(folder.test(RESERVE)));
}

#[test]
fn what_could_never_be_called_is_refused() {
    let folder = Folder::new();
    let watching = |name, needs| folder.test(RESERVE).invariant(move || Watching(name, needs, |_| {}));
    for (test, cause) in [
        (folder.test(RESERVE).supplier("ledgr", || SOUND), "no scenario has [sources.ledgr]; did you mean `ledger`?"),
        (watching("deaf", &[]), "would never be asked"),
        (watching("fenced", &[Kind::Step]), "another invariant is named `fenced`"),
        (watching("a/b", &[Kind::Step]), "only letters"),
        (Test::load("fund-handof"), "did you mean `fund-handoff`?"),
        (Test::new([]), "no scenario"),
    ] {
        let error = test.run().err().unwrap().to_string();
        assert!(error.contains(cause), "{error}");
    }
}

#[test]
fn a_test_that_proves_nothing_does_not_pass() {
    let folder = Folder::new();
    let stale = "replay.faults = [{ story = 's', step = 1, fault = 'lost-ack', at = 'store.cancel' }]\n";
    let stale = Scenario::parse("old", &(stale.to_owned() + &story(RESERVE))).unwrap();
    for (test, cause) in [
        (folder.test(RESERVE).supplier("mail", || SOUND), "no story called your supplier `mail`"),
        (folder.test(RESERVE).invariant(|| Watching("idle", &[Kind::Step], |_| {})), "`idle` judged no case"),
        (Test::load("generated-stories").seeds(0..0), "nothing was played"),
        (Test::new([stale]), "old is stale"),
    ] {
        let test = std::panic::AssertUnwindSafe(test.out(folder.path("out")));
        let panic = std::panic::catch_unwind(|| drop({ test }.0.assert_holds())).unwrap_err();
        let said = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref().copied()).unwrap();
        assert!(said.contains(cause), "{said}");
    }
}
