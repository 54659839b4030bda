//! `handsim run` and `handsim list`.

use super::*;

#[test]
fn the_built_in_suite_holds_and_leaves_nothing_untried() {
    let folder = Folder::new();
    let report = folder.json("run --seeds 300", 0);
    assert_eq!(report["runs"], 300 * folder.names("scenarios").len());
    for counter in ["faults", "probes", "invariants"] {
        for name in folder.names(counter) {
            assert!(report[counter][&name].as_u64() > Some(0), "none of the {counter} is {name}");
        }
    }
    assert_eq!(serde_json::from_str::<Value>(&folder.read("handsim-out/summary.json")).unwrap(), report);
}

#[test]
fn chaos_leaves_most_cases_published_and_runs_really_resume() {
    let folder = Folder::new();
    let (scripts, all) = (folder.json("run fund-handoff --seeds 0", 0), folder.json("run fund-handoff --seeds 300", 0));
    let cases: u64 = all["outcomes"].as_object().unwrap().values().filter_map(Value::as_u64).sum();
    assert!(all["outcomes"]["published"].as_u64().unwrap() * 10 >= cases * 6, "{}", all["outcomes"]);
    assert_eq!(scripts["runs"], 0);
    for probe in ["resumed-after-crash", "resumed-after-eligibility-expired", "resumed-after-deploy"] {
        assert!(all["probes"][probe].as_u64() > scripts["probes"][probe].as_u64(), "no seed reached {probe}");
    }
}

#[test]
fn the_result_is_the_same_for_any_number_of_jobs() {
    let folder = Folder::new();
    let result = |options| {
        let mut report = folder.json(&format!("run --flaw no-window-guard {options}"), 1);
        report["wall_seconds"].take();
        report
    };
    let one = result("--seeds 40 --jobs 1");
    assert_eq!(one, result("--seeds 40 --jobs 1"));
    assert_eq!(one, result("--seeds 0..40 --jobs 7"));
    assert_ne!(one["digest"], result("--seeds 1..41")["digest"]);
}

#[test]
fn a_time_budget_reports_the_range_that_repeats_it() {
    let folder = Folder::new();
    let timed = folder.json("run questions --seeds 500.. --for 1s", 0);
    let range = timed["seeds"].as_str().unwrap();
    assert!(range.starts_with("500.."), "{range}");
    assert_eq!(folder.json(&format!("run questions --seeds {range}"), 0)["digest"], timed["digest"]);
}

#[test]
fn each_kind_of_expectation_can_fail() {
    let steps =
        "say = \"Hello.\"\nmodel.orders = [{ call = \"ledger__reserve\", args.count = 1 }, { handoff = \"nobody\" }]\n";
    for (wrong, message) in [
        ("outcome = \"refused\"", "expected outcome = refused, got published"),
        ("reason = \"budget\"", "expected reason = budget, got none"),
        ("agent = \"desk\"", "expected agent = desk, got orders"),
        ("denied = {}", "got { nobody = not-declared }"),
        ("denied.nobody = \"budget\"", "got { nobody = not-declared }"),
        ("gaps = [\"catalog__find\"]", "expected gaps"),
        ("citations = { min = 2 }", "expected citations = at least 2, got 1"),
        ("sees.desk = [\"Hello.\"]", "expected desk to see"),
        ("never_sees.orders = [\"Hello.\"]", "expected orders never to see"),
        ("conversations = 2", "expected conversations = 2, got 1"),
        ("runs = { min = 2, max = 3 }", "expected runs = 2 to 3, got 1"),
        ("seconds = { min = 5 }", "expected seconds = at least 5, got "),
        ("tokens.orders = { max = 9 }", "expected tokens.orders = 0 to 9, got "),
        ("turns.orders = 1", "expected turns.orders = 1, got 3"),
        ("calls.ledger__reserve = 0", "expected calls.ledger__reserve = 0, got 1"),
        ("effects.ledger__reserve = 2", "expected effects.ledger__reserve = 2, got 1"),
    ] {
        let folder = Folder::new();
        folder.write("wrong.toml", story(&format!("{steps}expect.{wrong}")));
        let report = folder.json("run wrong.toml --seeds 3", 1);
        let failure = &report["failures"][0];
        assert_eq!(
            (&failure["invariant"], &failure["seed"], &report["runs"]),
            (&"expect".into(), &Value::Null, &3.into())
        );
        assert!(failure["message"].as_str().unwrap().contains(message), "{wrong}: {failure}");
        folder.handsim("replay handsim-out/wrong-expect.toml").with_status(1).saying(message).saying("reproduces");
    }
}

#[test]
fn each_kind_of_always_can_fail() {
    let steps =
        "say = \"Psst.\"\nmodel.orders = [{ call = \"mail__send\", args.body = \"Psst.\" }, { answer = \"Psst.\" }]\n";
    for watch in [
        "never_sees.orders = [\"Psst\"]",
        "never_receives.mail = [\"Psst\"]",
        "never_published = [\"Psst\"]",
        "max_effects.mail__send = 0",
    ] {
        let folder = Folder::new();
        folder.write("watched.toml", story(&format!("{steps}[always]\n{watch}")));
        assert_eq!(folder.json("run watched.toml --seeds 0", 1)["failures"][0]["invariant"], "always", "{watch}");
    }
}

#[test]
fn an_injection_that_never_fires_fails() {
    let folder = Folder::new();
    folder.write("idle.toml", story("say = \"Hello.\"\ninject = [{ fault = \"lost-ack\", at = \"store.handoff\" }]"));
    folder
        .handsim("run idle.toml --seeds 0")
        .with_status(1)
        .saying("FAIL idle: expect")
        .saying("lost-ack at store.handoff never fired");
}

#[test]
fn a_fault_that_never_stops_is_a_livelock_and_not_a_hang() {
    let folder = Folder::new();
    folder.write("stuck.toml", story("say = \"Hello.\"\ninject = [{ fault = \"crash-after\", at = \"store.claim\", every = true }, { fault = \"crash-after\", at = \"store.submit\" }]"));
    folder.handsim("run stuck.toml --seeds 0").with_status(1).saying("FAIL stuck: settles").saying("livelock");
}

#[test]
fn chaos_keeps_to_its_faults_and_must_reach_its_probes() {
    let folder = Folder::new();
    folder.write("calm.toml", story("say = \"Hello.\"\n[chaos]\nonly = [\"lost-ack\", \"crash\"]\nwithout = [\"crash\"]\nmust_reach = [\"run-poisoned\"]"));
    let report = folder.json("run calm.toml --seeds 200", 1);
    assert_eq!(report["faults"].as_object().unwrap().keys().collect::<Vec<_>>(), ["lost-ack"]);
    assert_eq!(report["failures"][0]["invariant"], "must-reach");
}

#[test]
fn one_pause_after_another_is_still_a_fault_and_a_long_lease_is_named() {
    let folder = Folder::new();
    let pause = |at| format!("{{ fault = \"pause-after\", at = \"{at}\", for = \"11m\" }}");
    let stacked = format!(
        "say = \"Hello.\"\ninject = [{}, {}]\n[chaos]\nprocesses = 1",
        pause("client.submit"),
        pause("store.read")
    );
    folder.write("stacked.toml", story(&stacked)).handsim("run stacked.toml --seeds 0").with_status(0);

    let crash = "say = \"Hello.\"\ninject = [{ fault = \"crash\", at = \"model.orders\" }]\n[limits]\nlease = \"15m\"";
    folder
        .write("slow.toml", story(crash))
        .handsim("run slow.toml --seeds 0")
        .with_status(1)
        .saying("Is `limits.lease` too long?");
}

#[test]
fn a_refusal_that_hides_an_earlier_effect_is_found() {
    let folder = Folder::new();
    let steps = r#"say = "Reserve."
        model.orders = [{ call = "ledger__reserve", args.count = 1 }]
        inject = [{ fault = "lost-ack", at = "tool.ledger__reserve" }]
        [suppliers.ledger]
        remembers_keys = "never"
        returns.reserve = ["Reserved.", { error = "You have one already." }]"#;
    folder
        .write("hidden.toml", story(steps))
        .handsim("run hidden.toml --seeds 0")
        .with_status(1)
        .saying("was refused, but it had an effect");
}

#[test]
fn many_stories_at_once_still_mostly_publish_and_shrink_to_one() {
    let folder = Folder::new();
    let story = |n| {
        format!(
            "[[stories]]\nname = \"{n}\"\nuser = \"u{n}\"\nsteps = [{{ say = \"Hi.\", model.desk = [{{ handoff = \"orders\" }}] }}]\n[users.u{n}]\n"
        )
    };
    folder.write("crowd.toml", SHOP.replace("users.erin = {}", "") + &(0..300).map(story).collect::<String>());
    let report = folder.json("run crowd.toml --seeds 10", 0);
    assert!(report["outcomes"]["published"].as_u64() > Some(300 * 11 * 8 / 10), "{}", report["outcomes"]);

    let failures = folder.json("run crowd.toml --seeds 10 --flaw notify-only-recovery", 1)["failures"].take();
    assert_eq!(folder.read(failures[0]["file"].as_str().unwrap()).matches("[[stories]]").count(), 1);
}

#[test]
fn the_example_in_the_manual_holds() {
    let manual = include_str!("../../docs/scenarios.md");
    let example = manual.split("```").nth(1).unwrap().strip_prefix("toml").unwrap();
    assert_eq!(Folder::new().write("tickets.toml", example).json("run tickets.toml --seeds 50", 0)["scripts"], 1);
}
