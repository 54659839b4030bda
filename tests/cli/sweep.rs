//! `handsim sweep`.

use super::*;

#[test]
fn the_built_in_suite_survives_every_single_fault() {
    let folder = Folder::new();
    let report = folder.json("sweep", 0);
    assert!(report["bound"].as_str().unwrap().contains(&format!("({} runs)", report["runs"])), "{}", report["bound"]);
    assert_eq!(report["faults"].as_object().unwrap().len(), folder.names("faults").len());
}

#[test]
fn some_failures_take_a_pair_and_one_of_the_two_comes_during_recovery() {
    let folder = Folder::new();
    // One takeover is allowed for, and a second is not.
    let steps = "say = \"Reserve.\"\nmodel.orders = [{ call = \"ledger__reserve\", args.count = 1 }]\n";
    let world = "[suppliers.ledger]\nremembers_keys = \"45s\"\n[chaos]\nonly = [\"crash-after\"]\n";
    folder.write("twice.toml", story(&format!("{steps}{world}")));
    folder.json("sweep twice.toml", 0);

    let report = folder.json("sweep twice.toml --depth 2", 1);
    let failure = &report["failures"][0];
    assert_eq!(
        (&failure["invariant"], &failure["faults"], &failure["seed"]),
        (&"one-effect".into(), &2.into(), &Value::Null)
    );
    assert!(report["bound"].as_str().unwrap().contains("every pair"));
    folder.handsim(&format!("replay {}", failure["file"])).with_status(1).saying("reproduces");
}
