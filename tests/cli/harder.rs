//! Planted bugs that show only where two or three faults meet. Each has a failure file in `harder/`, named after it.

use super::*;

pub fn files() -> impl Iterator<Item = PathBuf> {
    fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/cli/harder")).unwrap().map(|entry| entry.unwrap().path())
}

#[test]
fn each_harder_flaw_needs_all_of_its_faults() {
    let folder = Folder::new();
    for path in files() {
        let (flaw, text) = (path.file_stem().unwrap().to_str().unwrap(), fs::read_to_string(&path).unwrap());
        assert!(text.contains(&format!("flaw = \"{flaw}\"\n")), "{flaw} plants another flaw");
        let verdict = |text: &str, options: &str| {
            let ended = folder.write("failure.toml", text).handsim(&format!("replay failure.toml --json {options}"));
            let report: Value =
                serde_json::from_str(&ended.stdout).unwrap_or_else(|_| panic!("{flaw}: {}", ended.stderr));
            report["scenarios"][0]["verdict"].as_str().unwrap().to_owned()
        };
        assert_eq!(verdict(&text, ""), "reproduces", "{flaw}");
        assert_eq!(verdict(&text, "--no-flaw"), "passes", "{flaw}");

        let faults: Vec<&str> = text.lines().filter(|line| line.contains("fault = ")).collect();
        assert!((2..=3).contains(&faults.len()), "{flaw}: {faults:#?}");
        for fault in faults {
            // Stale too, because one fault may be what brings the run to another's point.
            let without = verdict(&text.replace(fault, ""), "");
            assert!(["passes", "stale"].contains(&without.as_str()), "{flaw} {without} without {fault}");
        }
    }
}
