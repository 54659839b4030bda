//! Each planted bug is caught, by the invariant that ought to catch it. This is also how each invariant is seen to fail.

use std::collections::BTreeSet;

use handsim::{
    scenarios::{Location, Scenario},
    sim::{Flaw, Search, Strategy},
    storage::PrivateServer,
};

use super::*;

/// A search reports its lowest failing seed, so what these find, the default number finds too. Most flaws need only the first.
const SEEDS: [u32; 2] = [8, 40];

const CAUGHT_BY: &[(&str, &str)] = &[
    ("split-handoff-commit", "one-target"),
    ("ack-before-commit", "one-run"),
    ("ack-before-answer", "one-answer"),
    ("no-fencing", "fenced"),
    ("unguarded-claim", "fenced"),
    ("no-renewal", "justified"),
    ("notify-only-recovery", "settles"),
    ("new-commit-id-on-retry", "justified"),
    ("readmit-on-resume", "frozen-grant"),
    ("regrant-on-resume", "frozen-grant"),
    ("unverified-resume", "frozen-grant"),
    ("redo-on-resume", "no-rework"),
    ("budget-resets", "within-budget"),
    ("cached-eligibility", "admitted"),
    ("unmatched-eligibility", "admitted"),
    ("no-window-guard", "admitted"),
    ("no-deploy-guard", "admitted"),
    ("restrictions-dropped", "scope-carried"),
    ("unwrap-on-timeout", "no-panic"),
    ("fresh-key-on-retry", "one-effect"),
    ("dedupe-by-call-id", "one-effect"),
    ("hidden-retry", "one-effect"),
    ("unknown-means-failed", "justified"),
    ("dispatch-before-intent", "authorized-call"),
    ("publish-after-cancel", "cancel-holds"),
    ("trusted-citations", "honest-status"),
    ("lossy-history", "append-only"),
    ("stale-confirmation", "confirmed"),
    ("self-confirmation", "confirmed"),
    ("endless-confirmation", "confirmed"),
    ("service-account-scope", "scope-carried"),
    ("unfiltered-search", "no-leak"),
    ("sources-forgotten", "scope-carried"),
    ("full-transcript", "no-leak"),
    ("laundered-summary", "no-leak"),
    ("note-always-crosses", "no-leak"),
    ("package-forgets-results", "faithful-context"),
    ("truncate-to-fit", "faithful-context"),
    ("cached-context", "no-leak"),
    ("shallow-delete", "append-only"),
    ("legacy-memory-global", "memory-owned"),
    ("unconfirmed-memory", "memory-owned"),
    ("frozen-memory", "memory-owned"),
    ("temporary-ignored", "memory-owned"),
    ("expert-keeps-tools", "authorized-call"),
    ("skill-keeps-tools", "authorized-call"),
];

#[test]
fn every_flaw_and_every_invariant_is_in_the_table() {
    let folder = Folder::new();
    let (mut flaws, invariants): (BTreeSet<String>, BTreeSet<String>) =
        CAUGHT_BY.iter().map(|(flaw, invariant)| (flaw.to_string(), invariant.to_string())).unzip();
    flaws.extend(harder::files().map(|path| path.file_stem().unwrap().to_str().unwrap().into()));
    assert_eq!(flaws, folder.names("flaws").into_iter().collect());
    assert_eq!(invariants, folder.names("invariants").into_iter().collect());
}

#[test]
fn every_flaw_is_caught_and_leaves_a_small_file_that_depends_on_it() {
    let server = PrivateServer::start().unwrap();
    for (flaw, invariant) in CAUGHT_BY {
        let folder = Folder::new();
        let searched = |seeds| {
            let ended = folder.handsim(&format!("run --flaw {flaw} --seeds {seeds} --json"));
            let report: Value = serde_json::from_str(&ended.stdout).unwrap();
            let failures = report["failures"].as_array().unwrap().clone();
            failures.iter().any(|failure| failure["invariant"] == *invariant).then_some((ended, failures))
        };
        let (ended, failures) =
            SEEDS.into_iter().find_map(searched).unwrap_or_else(|| panic!("{flaw} holds {invariant}"));
        ended.with_status(1);
        for failure in failures {
            let file = failure["file"].as_str().unwrap();
            assert!(failure["faults"].as_u64() <= Some(3), "{flaw}: {}", folder.read(file));
            let replayed = folder.json(&format!("replay {file} --store both --database-url '{}'", server.url()), 1);
            assert_eq!(replayed["scenarios"][0]["verdict"], "reproduces", "{flaw}: {}", folder.read(file));
            assert_eq!(replayed["failures"][0]["message"], failure["message"]);
            folder.edit(file, &format!("flaw = \"{flaw}\"\n"), "");
            folder.handsim(&format!("replay {file}")).with_status(0);
        }
    }
}

#[test]
fn a_hunt_finds_only_what_was_planted() {
    let suite: Vec<_> = Location::built_ins().iter().map(|it| Scenario::load(it).unwrap()).collect();
    let sound = Search::new(suite, Strategy::Seeds { seeds: 0..1000, budget: None });
    let flawed = Search { flaw: Some(Flaw::NoFencing), ..sound.clone() };
    for uniform in [None, Some(4)] {
        let (nothing, something) = (sound.hunt(uniform, 100_000).unwrap(), flawed.hunt(uniform, 100_000).unwrap());
        assert!(!nothing.found && nothing.events >= 100_000, "{nothing:?}");
        assert!(something.found && something.events < 100_000, "{something:?}");
    }
}
