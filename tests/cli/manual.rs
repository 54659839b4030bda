//! The commands in the manual, run as they are written there.

use super::*;

/// Their commands need servers, so `tests/serve` plays them.
const SERVED: [&str; 3] = ["docs/drills.md", "docs/http.md", "docs/serving.md"];
/// The shell's `handsim`. A search of the default size is cut to a few seeds.
const HANDSIM: &str = r#"handsim() {
    case "$*" in run*--seeds* | run*--for*) ;; run*) set -- "$@" --seeds 30 ;; esac
    "$HANDSIM" "$@"
}"#;

fn pages() -> Vec<String> {
    [vec!["README.md".into(), "CHANGELOG.md".into()], all_ours("docs", ".md")].concat()
}

/// Each fenced block, with its language.
fn blocks(page: &str) -> impl Iterator<Item = (&str, &str)> {
    page.split("```").skip(1).step_by(2).filter_map(|block| block.split_once('\n'))
}

/// Each page is played in an empty folder, line by line. A line must succeed, unless its comment says that it `fails`.
/// A `text` block must be part of what the page has printed so far. Lines that build or serve are left to other tests.
#[test]
fn each_page_runs_as_written() {
    let mut played = 0;
    for path in pages().iter().filter(|path| !SERVED.contains(&path.as_str())) {
        let (folder, page, mut printed) = (Folder::new(), ours(path), String::new());
        for (language, block) in blocks(&page) {
            assert!(language != "text" || printed.contains(block), "{path} shows\n{block}but it printed\n{printed}");
            let is_played = |line: &&str| {
                ["handsim ", "sed ", "for "].iter().any(|start| line.starts_with(start))
                    && !["handsim serve", "handsim drill"].iter().any(|start| line.starts_with(start))
            };
            for line in block.lines().filter(|_| language == "sh").filter(is_played) {
                let fails = line.split_once(" # ").is_some_and(|(_, comment)| comment.contains("fails"));
                let mut shell = Command::new("sh");
                shell.args(["-ec", &format!("{HANDSIM}\n{line}")]).env("HANDSIM", env!("CARGO_BIN_EXE_handsim"));
                let ended = Ended::of(shell.current_dir(folder.path("")));
                assert_eq!(ended.status, i32::from(fails), "{path}: {line}\n{}{}", ended.stdout, ended.stderr);
                (printed, played) = (printed + &ended.stdout, played + 1);
            }
        }
    }
    assert!(played >= 20, "only {played} lines were played");
}

#[test]
#[cfg(feature = "serve")]
fn every_command_and_option_that_is_mentioned_exists() {
    let (folder, mut helps) = (Folder::new(), std::collections::BTreeMap::new());
    let others = ["examples/github/nightly.yml", "src/cli/init/workflow.yml"].map(String::from);
    for path in pages().iter().chain(&others) {
        let page = ours(path);
        let starts = ["`handsim ", "\nhandsim ", "run: handsim "].iter().flat_map(|start| page.split(start).skip(1));
        // A sentence may begin with the name too, but it has no option.
        let commands =
            starts.filter_map(|rest| rest.split(['`', '\n', '#', '|', '&']).next()).filter(|it| it.contains(" --"));
        for command in commands {
            let is_name = |word: &&str| *word == "resolve";
            let mut words = command.split(' ');
            let name: Vec<_> = words.next().into_iter().chain(words.take_while(is_name)).collect();
            let help = helps
                .entry(name.join(" "))
                .or_insert_with_key(|it| folder.handsim(&format!("{it} --help")).with_status(0).stdout);
            for option in command.split(' ').filter(|word| word.starts_with("--")) {
                assert!(help.split_whitespace().any(|word| word == option), "{path}: handsim {command}");
            }
        }
    }
    assert!(helps.len() >= 5, "{:?}", helps.keys());
}

#[test]
fn the_rust_in_the_manual_is_that_of_the_examples() {
    let examples: String = all_ours("examples/library", ".rs").iter().map(|path| ours(path)).collect();
    let page = ours("docs/library.md");
    let shown: Vec<_> = blocks(&page).filter(|(language, _)| *language == "rust").collect();
    assert!(!shown.is_empty() && shown.iter().all(|(_, code)| examples.contains(code)));
    assert!(ours("examples/library/supplier.rs").lines().count() < 40);
}
