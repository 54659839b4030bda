//! A deployment alone, on generated stories.

use std::collections::BTreeSet;

use super::*;

/// What no configuration rules out, apart from `busy`, which takes a full process. `tests/runtime.rs` has that.
const ALWAYS_POSSIBLE: &str = "not-declared wrong-target budget cancelled poisoned not-found id-reused already-answered \
    already-finished too-large pending unavailable unverifiable";
const WITH_TOOLS_AND_EDGES: &str =
    "bad-arguments personal-data not-a-reader tool-error outcome-unknown context-too-wide already-handed-off";
const ACROSS_BUSINESSES: &str = "no-target declined confirmation-expired superseded eligibility-ineligible \
    eligibility-pending eligibility-expired eligibility-unavailable";

fn bare(folder: &Folder, deployment: &str) {
    folder.write("bare.toml", format!("extends = \"builtin:deployments/{deployment}.toml\""));
}

#[test]
fn generated_stories_hold_and_reach_exactly_the_reasons_that_a_deployment_allows() {
    for (deployment, more) in [("support-desk", ""), ("finance", ACROSS_BUSINESSES), ("travel", ACROSS_BUSINESSES)] {
        let folder = Folder::new();
        bare(&folder, deployment);
        let report = folder.json("run bare.toml --seeds 2000", 0);
        let own = if deployment == "travel" { "would-leak temporary" } else { "" };
        let allowed = [ALWAYS_POSSIBLE, WITH_TOOLS_AND_EDGES, more, own].into_iter().flat_map(str::split_whitespace);
        let reached = report["reasons"].as_object().unwrap().keys().map(String::as_str);
        assert_eq!(reached.collect::<BTreeSet<_>>(), allowed.collect(), "{deployment}");
    }
}

#[test]
fn a_failure_among_generated_stories_is_saved_with_its_story_and_its_user() {
    let folder = Folder::new();
    bare(&folder, "support-desk");
    let report = folder.json("run bare.toml --seeds 100 --flaw unfiltered-search", 1);
    let (file, seed) = (report["failures"][0]["file"].as_str().unwrap(), &report["failures"][0]["seed"]);
    assert_eq!(folder.read(file).matches("[[stories]]").count(), 1);
    folder.handsim(&format!("replay {file}")).with_status(1).saying("reproduces");
    folder
        .handsim(&format!("replay bare.toml --seed {seed} --flaw unfiltered-search"))
        .with_status(1)
        .saying("no-leak");
    folder.handsim("replay bare.toml").with_status(2).saying("needs a --seed");
}

#[test]
fn generated_stories_find_a_deployments_own_mistake_and_keep_to_its_users() {
    let folder = Folder::new();
    let watched = "extends = \"builtin:deployments/support-desk.toml\"\nalways.never_sees.drafting = [\"Clause 9\"]\n";
    folder
        .write("open.toml", watched)
        .handsim("run open.toml --seeds 300")
        .with_status(1)
        .saying("was shown \"Clause 9\"");
    let with_users = format!("{watched}users.erin.scope.tenant = \"a\"");
    folder.write("closed.toml", with_users).handsim("run closed.toml --seeds 300").with_status(0);
}

#[test]
fn a_sweep_takes_the_stories_of_the_first_seed() {
    let folder = Folder::new();
    folder.write(
        "few.toml",
        "extends = \"builtin:deployments/shop.toml\"\nchaos = { generated_stories = 1, only = [\"crash-after\"] }",
    );
    assert!(folder.json("sweep few.toml", 0)["runs"].as_u64() > Some(10));
}
