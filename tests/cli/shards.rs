//! `--shard` and `handsim merge`.

use super::*;

impl Folder {
    /// Plays each shard into `NAME/K`, and returns those folders, last first.
    fn shards(&self, name: &str, command: &str, of: u32) -> String {
        let play = |number| {
            let ended = self.handsim(&format!("{command} --shard {number}/{of} --out {name}/{number}"));
            assert!(ended.status < 2, "{}", ended.stderr);
            format!("{name}/{number} ")
        };
        (1..=of).rev().map(play).collect()
    }

    /// The report without its wall time, and the text of each failure file.
    fn result(&self, command: &str, status: i32) -> (Value, Vec<String>) {
        let mut report = self.json(command, status);
        report["wall_seconds"].take();
        let files = report["failures"].as_array().unwrap().iter().filter_map(|failure| failure["file"].as_str());
        let files = files.map(|file| self.read(file)).collect();
        fs::remove_dir_all(self.path("handsim-out")).unwrap();
        (report, files)
    }
}

#[test]
fn four_shards_give_the_report_and_failure_files_of_one_search() {
    for (command, status) in [
        ("run fund-handoff questions generated-stories --seeds 7..50", 0),
        ("run fund-handoff support-desk --seeds 60 --flaw hidden-retry", 1),
        ("run support-desk --seeds 2", 0),
        ("sweep mine.toml --flaw fresh-key-on-retry", 1),
        ("sweep mine.toml --depth 2", 0),
    ] {
        let folder = Folder::new();
        let steps = r#"say = "Two\r\nlines, \u0000 基金."
            model.orders = [{ call = "ledger__reserve", args.count = 1 }]
            [chaos]
            only = ["lost-ack"]"#;
        let whole = folder.write("mine.toml", story(steps)).result(command, status);
        assert_eq!(whole.1.is_empty(), status == 0);
        let shards = folder.shards("shards", command, 4);
        assert_eq!(folder.result(&format!("merge {shards}"), status), whole, "{command}");
    }
}

#[test]
fn merging_needs_no_scenario_file_and_judges_probes_over_all_shards() {
    let folder = Folder::new();
    folder.write("calm.toml", story("say = \"Hello.\"\n[chaos]\nonly = []\nmust_reach = [\"run-poisoned\"]"));
    let shards = folder.shards("shards", "run calm.toml --seeds 4", 2);
    let first: Value = serde_json::from_str(&folder.read("shards/1/summary.json")).unwrap();
    assert_eq!((&first["ok"], &first["shard"], &first["seeds"]), (&true.into(), &"1/2".into(), &"0..2".into()));
    fs::remove_file(folder.path("calm.toml")).unwrap();
    folder.handsim(&format!("merge {shards}")).with_status(1).saying("4 seeds never reached run-poisoned");
}

#[test]
fn missing_repeated_and_mismatched_shards_are_refused() {
    let folder = Folder::new();
    let command = "run mine.toml --seeds 4";
    folder.write("mine.toml", story("say = \"Hello.\"")).shards("a", command, 3);
    for (name, other) in [
        ("seeds", "run mine.toml --seeds 5 --shard 3/3"),
        ("flaw", "run mine.toml --seeds 4 --flaw no-fencing --shard 3/3"),
        ("list", "run mine.toml questions --seeds 4 --shard 3/3"),
        ("count", "run mine.toml --seeds 4 --shard 3/4"),
        ("whole", command),
    ] {
        folder.handsim(&format!("{other} --out {name}")).with_status(0);
    }
    folder.write("mine.toml", story("say = \"Hi.\"")).handsim(&format!("{command} --shard 3/3 --out text"));
    let third = folder.read("a/3/shard.json");
    folder.write("torn/shard.json", &third[..third.len() / 2]);
    folder.write("cut/shard.json", third.replace("\"complete\":true", "\"complete\":false"));
    folder.write("build/shard.json", third.replace(env!("CARGO_PKG_VERSION"), "9.9.9"));
    for (last, cause) in [
        ("", "2 of 3 shards are here. Missing: 3/3"),
        ("a/3 a/2", "shard 2/3 is repeated"),
        ("seeds", "the command is `run --seeds 0..4` in a/1, and `run --seeds 0..5` in seeds"),
        ("flaw", "--flaw is `none`"),
        ("list", "the list of scenarios"),
        ("count", "the number of shards"),
        ("text", "the text of mine"),
        ("build", "the build of handsim"),
        ("whole", "cannot read whole/shard.json"),
        ("torn", "is damaged"),
        ("cut", "was cut short"),
    ] {
        folder.handsim(&format!("merge a/1 a/2 {last}")).with_status(2).saying(cause);
    }
    assert!(!folder.path("handsim-out").exists());
    folder.handsim("run gone.toml --shard 3/3 --out a/3").with_status(2);
    folder.handsim("merge a/1 a/2 a/3").with_status(2).saying("cannot read a/3/shard.json");

    // Only what a file says counts, and not how it was saved.
    folder.write("mine.toml", format!("# A comment.\n{}", story("say = 'Hello.'")).replace('\n', "\r\n"));
    folder.handsim(&format!("{command} --shard 3/3 --out saved")).with_status(0);
    folder.handsim("merge a/1 a/2 saved").with_status(0);
    for bad in ["--shard 0/4", "--shard 5/4", "--shard 2", "--shard 1/2 --for 1s"] {
        folder.handsim(&format!("run {bad}")).with_status(2).saying("--shard");
    }
}

#[test]
fn a_shard_that_a_hang_cut_short_is_merged_with_its_failure() {
    let folder = Folder::new();
    let shards = folder.shards("shards", "run fund-handoff --seeds 4 --flaw full-transcript", 2);
    let hung = folder.read("shards/2/shard.json").replace("\"hung\":false", "\"hung\":true");
    folder.write("shards/2/shard.json", hung.replace("\"complete\":true", "\"complete\":false"));
    assert_eq!(folder.json(&format!("merge {shards}"), 1)["complete"], false);
}

#[test]
fn a_failure_that_was_merged_away_from_its_scenario_is_saved_against_the_real_one() {
    let folder = Folder::new();
    folder.handsim("init").with_status(0);
    folder.edit("deployment.toml", "effect = \"once\"", "effect = \"idempotent\"");
    let (shards, deployment) =
        (folder.shards("shards", "run scenario.toml --seeds 0", 1), folder.read("deployment.toml"));
    fs::remove_file(folder.path("deployment.toml")).unwrap();
    let file = folder.json(&format!("merge {shards}"), 1)["failures"][0]["file"].take();
    let save = format!("replay {file} --save saved.toml");
    folder.handsim(&save).with_status(3).saying("`deployment` under [replay]");
    folder.write("deployment.toml", deployment).handsim(&save).with_status(1);
    assert!(folder.read("saved.toml").contains("extends = \"deployment.toml\""));
}
