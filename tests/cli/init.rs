//! `handsim init`. The README's first screen, which starts from it, is played with the rest of the manual.

use super::*;

#[test]
fn a_saved_failure_fails_until_the_edit_is_undone() {
    let folder = Folder::new();
    // Neither is a scenario, and either may well be there.
    folder.write("Cargo.toml", "[package]").write("._scenario.toml", [0, 5, 22, 7]);
    folder.handsim("init").with_status(0);
    folder.handsim("check --strict .").with_status(0).saying("2 files, 0 warnings");
    folder.handsim("run . --seeds 100").with_status(0);

    folder.edit("deployment.toml", "effect = \"once\"", "effect = \"idempotent\"");
    let failure = folder.json("run . --seeds 0", 1)["failures"][0].take();
    folder.handsim(&format!("replay {} --save refund.toml", failure["file"])).with_status(1);
    folder.handsim("run refund.toml").with_status(1).saying("reproduces");

    folder.edit("deployment.toml", "effect = \"idempotent\"", "effect = \"once\"");
    folder.handsim("run . --seeds 5").with_status(0).saying("passes, with every fault fired");
}

#[test]
fn it_overwrites_nothing() {
    for precious in ["new one/scenario.toml", "new one/.github/workflows/handsim.yml"] {
        let folder = Folder::new();
        folder.write(precious, "mine").handsim("init 'new one'").with_status(2).saying(precious);
        assert_eq!((folder.read(precious), folder.path("new one/deployment.toml").exists()), ("mine".into(), false));
    }
}
