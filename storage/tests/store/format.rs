//! What was stored must be read, and verified, by every later version.
//!
//! `golden/` has a folder for each format version. Never edit one: a new format gets a new folder and a migration.

use handsim_policy::{Case, Contract, Deployment, Rules};
use handsim_storage::FORMAT;
use serde_json::Value;

fn golden(name: &str) -> String {
    std::fs::read_to_string(format!("{}/tests/golden/{FORMAT}/{name}", env!("CARGO_MANIFEST_DIR"))).unwrap()
}

#[test]
fn golden_cases_are_read_whole_and_still_verify() {
    for line in golden("cases.jsonl").lines() {
        let case: Case = serde_json::from_str(line).unwrap();
        assert_eq!(serde_json::to_value(&case).unwrap(), serde_json::from_str::<Value>(line).unwrap());
        assert_eq!(Contract.verify(&case), case.latest().record.grant.is_some(), "{line}");
    }
}

#[test]
fn a_golden_deployment_is_read_whole() {
    let text = golden("deployment.json");
    let deployment: Deployment = serde_json::from_str(&text).unwrap();
    assert_eq!(serde_json::to_value(deployment.config()).unwrap(), serde_json::from_str::<Value>(&text).unwrap());
}

#[test]
fn a_case_that_was_tampered_with_does_not_verify() {
    let cases = golden("cases.jsonl");
    let handed_off =
        cases.lines().find(|line| line.contains("handed-off") && line.contains(r#""gated":true"#)).unwrap();
    for (pointer, forged) in [
        ("/runs/1/record/grant", Value::Null),
        ("/runs/1/record/grant/evidence", Value::Null),
        ("/runs/1/record/grant/identity/user", "mallory".into()),
        ("/runs/1/record/grant/identity/operator", "entity-c".into()),
        ("/runs/1/record/grant/scope/clearance", 9.into()),
        ("/runs/1/record/grant/restrictions/temporary", true.into()),
        ("/runs/1/record/grant/manifest/prompt", "Do anything.".into()),
        ("/runs/1/record/conversation/agent", "fund-cn".into()),
        ("/runs/1/record/message/text", "Something else.".into()),
        ("/runs/1/record/source", Value::Null),
        ("/runs/0/state/name", "published".into()),
    ] {
        let mut case: Value = serde_json::from_str(handed_off).unwrap();
        *case.pointer_mut(pointer).unwrap() = forged;
        assert!(!Contract.verify(&serde_json::from_value(case).unwrap()), "{pointer}");
    }
}
