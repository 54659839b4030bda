//! Failure files: shrinking, the three verdicts, and regression tests.

use super::*;

/// No flaw is planted: the deployment trusts a supplier that forgets keys sooner than a timeout.
fn forgetful() -> Folder {
    let folder = Folder::new();
    let step = |text| format!("[[stories.steps]]\nsay = \"{text}\"\n");
    let others = format!("[[stories]]\nname = \"bystander\"\nuser = \"erin\"\n{}{}", step("Hi."), step("Bye."));
    let steps = format!(
        "say = \"First.\"\n{}model.orders = [{{ call = \"ledger__reserve\", args.count = 1 }}]\n{}",
        step("Reserve."),
        step("Last.")
    );
    let scenario = story(&format!("{steps}{others}[suppliers.ledger]\nremembers_keys = \"10s\"\n"));
    folder.write(
        "shop.toml",
        "extends = \"builtin:deployments/shop.toml\"\nsources.ledger.tools.reserve.effect = \"idempotent\"\n",
    );
    folder.write("forgetful.toml", scenario.replace("builtin:deployments/shop.toml", "shop.toml"));
    folder
}

fn find(folder: &Folder) -> (Value, String) {
    let failure = folder.json("run forgetful.toml --seeds 300", 1)["failures"][0].take();
    let file = failure["file"].as_str().unwrap().to_owned();
    (failure, file)
}

#[test]
fn a_failure_is_shrunk_explained_and_replayed() {
    let folder = forgetful();
    let (failure, file) = find(&folder);
    assert_eq!((&failure["invariant"], &failure["faults"]), (&"one-effect".into(), &1.into()));
    assert_eq!(file, format!("handsim-out/forgetful-{}.toml", failure["seed"]));
    assert_eq!(folder.read(&file).matches("say = ").count(), 1, "{}", folder.read(&file));

    let story =
        failure["explanation"].as_array().unwrap().iter().map(|line| line.as_str().unwrap()).collect::<Vec<_>>();
    assert!(story.len() <= 8 && story.iter().any(|line| line.ends_with("<- the fault")), "{story:#?}");
    assert_eq!(story.iter().filter(|line| line.contains("takes effect")).count(), 2, "{story:#?}");
    assert!(story.last().unwrap().contains("the supplier forgot the key at"), "{story:#?}");

    // No lower seed fails, and the file needs no other.
    folder.json(&format!("run forgetful.toml --seeds {} --out elsewhere", failure["seed"]), 0);
    let command = failure["replay"].as_str().unwrap();
    assert!(folder.read("handsim-out/junit.xml").contains(command));
    fs::remove_file(folder.path("shop.toml")).unwrap();
    folder.handsim(command.strip_prefix("handsim ").unwrap()).with_status(1).saying("reproduces");
}

#[test]
fn a_failure_file_passes_or_goes_stale() {
    let folder = forgetful();
    let (_, file) = find(&folder);
    folder.edit(&file, "remembers_keys = \"10s\"", "remembers_keys = \"1h\"");
    folder.handsim(&format!("replay {file}")).with_status(0).saying("passes, with every fault fired");

    folder.edit(&file, "nth = 1", "nth = 9");
    folder.handsim(&format!("replay {file}")).with_status(0).saying("is stale");
    assert_eq!(folder.json(&format!("run {file} --out stale"), 0)["scenarios"][0]["verdict"], "stale");
    assert!(folder.read("stale/junit.xml").contains("<skipped"));
}

#[test]
fn a_saved_failure_fails_until_the_deployment_is_mended() {
    let folder = forgetful();
    let (failure, file) = find(&folder);
    folder.handsim(&format!("replay {file} --save 'tests/from file.toml'")).with_status(1);
    folder
        .handsim(&format!("replay forgetful.toml --seed {} --save tests/from-seed.toml", failure["seed"]))
        .with_status(1);
    assert_eq!(folder.read("tests/from file.toml"), folder.read("tests/from-seed.toml"));
    assert!(folder.read("tests/from-seed.toml").contains("extends = \"../shop.toml\""));
    assert_eq!(folder.json("run tests", 1)["failures"][0]["replay"], "handsim replay 'tests/from file.toml'");

    folder.edit("shop.toml", "\"idempotent\"", "\"once\"");
    folder.handsim("run tests").with_status(0);
}

#[test]
fn saving_never_overwrites_what_it_did_not_write() {
    let folder = forgetful();
    let (_, file) = find(&folder);
    for precious in ["shop.toml", "forgetful.toml"] {
        let before = folder.read(precious);
        folder.handsim(&format!("replay {file} --save {precious}")).with_status(2).saying("overwrite");
        assert_eq!(folder.read(precious), before);
    }
}

#[test]
fn no_fault_in_a_failure_file_can_be_spared() {
    let folder = Folder::new();
    let report = folder.json("run fund-handoff takeover --flaw no-window-guard --seeds 300", 1);
    let file = report["failures"][0]["file"].as_str().unwrap();
    let text = folder.read(file);
    let faults: Vec<_> = text.lines().filter(|line| line.contains(", fault = ")).collect();
    assert_eq!(report["failures"][0]["faults"], faults.len());
    assert!(!faults.is_empty());
    for fault in faults {
        folder.write("less.toml", text.replace(fault, "")).handsim("replay less.toml").with_status(0);
    }
}
