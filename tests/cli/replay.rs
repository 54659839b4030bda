//! `handsim replay`.

use super::*;

fn trace(folder: &Folder, arguments: &str) -> Vec<Value> {
    folder.handsim(&format!("replay {arguments} --trace trace.jsonl")).with_status(0);
    folder.read("trace.jsonl").lines().map(|line| serde_json::from_str(line).unwrap()).collect()
}

#[test]
fn a_seed_replays_as_the_search_played_it() {
    let folder = Folder::new();
    let digest = |arguments| u64::from_str_radix(folder.json(arguments, 0)["digest"].as_str().unwrap(), 16).unwrap();
    let (scripts, seed) = (digest("replay fund-handoff"), digest("replay fund-handoff --seed 17"));
    assert_eq!(digest("run fund-handoff --seeds 17..18"), scripts.wrapping_add(seed));
}

#[test]
fn until_cuts_the_trace_short_and_changes_nothing_before() {
    let folder = Folder::new();
    let whole = trace(&folder, "fund-handoff");
    for until in [1, 20, whole.len() - 30] {
        assert_eq!(trace(&folder, &format!("fund-handoff --until {until}")), whole[..until]);
    }
}

#[test]
fn a_plain_handoff_takes_at_most_six_commits() {
    let folder = Folder::new();
    let read = |fund| format!("{{ call = \"public_fund__get_fund_profile\", args.fund = \"SYN-FUND-{fund}\" }}");
    let scenario = format!(
        r#"extends = "builtin:deployments/finance.toml"
        users.alice.eligibility.entity-a = "eligible"
        [[stories]]
        name = "plain"
        user = "alice"
        [[stories.steps]]
        say = "Compare them."
        target = "private-cn"
        model = {{ fund-cn = [{{ handoff = "private-cn" }}], private-cn = [[{}, {}]] }}
        expect = {{ outcome = "published", agent = "private-cn", citations = 2 }}"#,
        read("ALPHA"),
        read("BETA"),
    );
    folder.write("plain.toml", scenario);
    let events = trace(&folder, "plain.toml");
    let commits = events.iter().filter(|event| event["detail"]["store"]["call"]["commit"].is_object()).count();
    assert!((1..=6).contains(&commits), "{commits} commits");
}

#[test]
fn users_text_stays_text_on_the_terminal() {
    let folder = Folder::new();
    folder.write("wild.toml", story(r#"say = "\u001b[2J\nFAIL""#));
    let told = folder.handsim("replay wild.toml").with_status(0).stdout;
    assert!(!told.contains('\u{1b}') && !told.contains("\nFAIL"), "{told}");
}

#[test]
fn logs_carry_virtual_time_process_and_run() {
    let folder = Folder::new();
    let logs = Ended::of(folder.command("replay takeover --json").env("HANDSIM_LOG", "info")).with_status(0).stderr;
    let resumed = logs.lines().find(|line| line.contains("resuming from the journal")).unwrap();
    let words: Vec<_> = resumed.split_whitespace().collect();
    assert!(words[0].strip_suffix('s').unwrap().parse::<f64>().unwrap() > 30.0, "{resumed}");
    assert!(
        ["p1", "p2"].contains(&words[1]) && resumed.contains("run{id=") && resumed.contains("epoch=2"),
        "{resumed}"
    );
}
