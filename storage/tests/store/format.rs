//! What was stored must be read, and verified, by every later version.
//!
//! `golden/` has a folder for each format version. Never edit one: a new format gets a new folder and a migration.

use handsim_policy::{Case, Contract, Deployment, MemoryRecord, Rules};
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
fn golden_memory_records_are_read_whole() {
    let text = golden("memories.json");
    let records: Vec<MemoryRecord> = serde_json::from_str(&text).unwrap();
    assert_eq!(serde_json::to_value(records).unwrap(), serde_json::from_str::<Value>(&text).unwrap());
}

#[test]
fn a_case_that_was_tampered_with_does_not_verify() {
    let cases = golden("cases.jsonl");
    let cases = || cases.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
    for (pointer, forged) in [
        ("/1/record/grant", Value::Null),
        ("/1/record/grant/manifest/gated", true.into()),
        ("/1/record/grant/identity/user", "mallory".into()),
        ("/1/record/grant/identity/operator", "entity-c".into()),
        ("/1/record/grant/scope/clearance", 9.into()),
        ("/1/record/grant/restrictions/temporary", true.into()),
        ("/1/record/grant/manifest/prompt", "Do anything.".into()),
        ("/1/record/conversation/agent", "planner".into()),
        ("/1/record/message/text", "Something else.".into()),
        ("/1/record/source", Value::Null),
        ("/1/record/handover/mode", "isolated".into()),
        ("/1/record/handover/references/0/item/message", uuid::Uuid::nil().to_string().into()),
        ("/1/record/handover/package/reason", "done".into()),
        ("/0/state/name", "published".into()),
    ] {
        let fits = |case: &Value| case["runs"][2].is_null() && case["runs"].pointer(pointer).is_some();
        let mut case = cases().filter(|case| !case["runs"][1].is_null()).find(fits).expect(pointer);
        *case["runs"].pointer_mut(pointer).unwrap() = forged;
        assert!(!Contract.verify(&serde_json::from_value(case).unwrap()), "{pointer}");
    }
}
