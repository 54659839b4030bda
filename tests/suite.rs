//! `handsim run`, and nothing else: the only test that `scripts/mutants` gives a mutant.

use std::process::Command;

use handsim::scenarios::Location;

/// The scripts, then seeds. One scenario at a time, so that it stops at the first failure.
#[test]
#[ignore = "tests/cli runs the suite too"]
fn the_built_in_suite_holds() {
    let out = tempfile::tempdir().unwrap();
    for seeds in ["0", "200"] {
        for scenario in Location::built_ins() {
            let mut command = Command::new(env!("CARGO_BIN_EXE_handsim"));
            let ended =
                command.args(["run", &scenario.name(), "--seeds", seeds, "--out"]).arg(out.path()).output().unwrap();
            let said = String::from_utf8([ended.stdout, ended.stderr].concat()).unwrap();
            assert!(ended.status.success(), "{said}");
        }
    }
}
