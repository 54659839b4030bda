//! `report.html`, `replay --html` and recovery time. `tests/browser/report.js` tests what the page draws.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::json;

use super::*;

const CALL: &str = "say = \"Hello.\"\nmodel.orders = [{ call = \"ledger__reserve\", args.count = 1 }]\n";

/// What a page's scripts are given.
fn unpacked(folder: &Folder, page: &str) -> Vec<u8> {
    let page = folder.read(page);
    let packed = page.split_once("<script id=\"data\"").unwrap().1.split(['>', '<']).nth(1).unwrap();
    miniz_oxide::inflate::decompress_to_vec_zlib(&BASE64_STANDARD.decode(packed).unwrap()).unwrap()
}

fn data(folder: &Folder, page: &str) -> Value {
    serde_json::from_slice(&unpacked(folder, page)).unwrap()
}

fn injecting(faults: &str) -> Folder {
    let folder = Folder::new();
    folder.write("s.toml", story(&format!("{CALL}inject = [{faults}]")));
    folder
}

#[test]
fn each_command_writes_the_report_with_a_timeline_for_each_failure() {
    let folder = Folder::new();
    let freeze = r#"inject = [{ fault = "pause-before", at = "store.result", for = "50s" }]"#;
    let slow = "[sources.catalog.tools.find]\ntimeout = \"2m\"\n[suppliers.catalog]\ntakes = \"40s\"";
    let find = r#"model.orders = [{ call = "catalog__find", args.sku = "KET-100" }]"#;
    folder.write("s.toml", story(&format!("say = \"Hello.\"\n{find}\n{freeze}\n{slow}")));
    for (command, status) in [("run --seeds 0", 0), ("sweep --flaw no-fencing", 1), ("replay --flaw no-fencing", 1)] {
        let report = folder.json(&format!("{command} s.toml --out out"), status);
        let mut page = data(&folder, "out/report.html");
        assert_eq!(page["report"].take(), report);
        let each = |list: &Value, pointer| -> Vec<_> {
            list.as_array().unwrap().iter().map(|it| it.pointer(pointer).cloned()).collect()
        };
        assert_eq!(each(&page["timelines"], "/violation/message"), each(&report["failures"], "/message"));
    }
    // It can be read with scripts turned off.
    assert!(folder.read("out/report.html").contains("FAIL s: fenced"));
}

#[test]
fn a_replay_has_each_of_its_runs_numbered_as_they_are_told() {
    let folder = Folder::new();
    folder.handsim("replay takeover --html page.html --trace trace.jsonl").with_status(0);
    assert!(!folder.path("handsim-out").exists());
    let (page, trace) = (data(&folder, "page.html"), folder.read("trace.jsonl"));
    let mut told = trace.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
    for timeline in page["timelines"].as_array().unwrap() {
        for (event, told) in timeline["events"].as_array().unwrap().iter().zip(&mut told) {
            assert_eq!(told["event"], timeline["offset"].as_u64().unwrap() + event["number"].as_u64().unwrap());
            assert!(event["text"].as_str().unwrap().ends_with(told["text"].as_str().unwrap()), "{event}");
        }
    }
    assert_eq!(told.next(), None);
}

#[test]
fn html_never_overwrites_a_scenario() {
    let folder = injecting("");
    let text = folder.read("s.toml");
    folder.write("bare", &text);
    std::os::unix::fs::symlink("s.toml", folder.path("link.html")).unwrap();
    for arguments in ["takeover --html s.toml", "takeover --html link.html", "./bare --html bare"] {
        folder.handsim(&format!("replay {arguments}")).with_status(2).saying("--html would overwrite");
    }
    assert_eq!([folder.read("s.toml"), folder.read("bare")], [&*text; 2]);
    folder.handsim("replay s.toml --html missing/page.html").with_status(2).saying("cannot write");
}

#[test]
fn the_first_difference_is_what_a_fault_does_and_not_the_fault() {
    let compared = |fault| {
        let folder = injecting(fault);
        folder.handsim("replay s.toml --html page.html").with_status(0);
        let timeline = data(&folder, "page.html")["timelines"][0].take();
        let here = timeline["baseline"]["parts_at"].as_u64().map(|number| &timeline["events"][number as usize - 1]);
        [here.unwrap_or(&Value::Null), &timeline["baseline"]["instead"][0]].map(|event| event["kind"].clone())
    };
    // No agent is gated, so this one only shifts the numbers of the events after it.
    assert_eq!(compared(r#"{ fault = "eligibility-outage" }"#), [Value::Null, Value::Null]);
    // The owner hears of a deploy in a receipt, and reads its case again.
    assert_eq!(compared(r#"{ fault = "deploy", at = "store.intent" }"#), ["store", "tool-sent"]);
    // The call is sent in both, and arrives in one.
    assert_eq!(compared(r#"{ fault = "lost-request", at = "tool.ledger__reserve" }"#)[1], "tool-received");
    assert_eq!(compared(r#"{ fault = "lost-request", at = "store.intent" }"#), ["unanswered", "store"]);
}

#[test]
fn a_page_grows_no_faster_than_its_events() {
    let folder = Folder::new();
    let bytes_an_event = |messages| {
        let steps: Vec<_> = (0..messages).map(|number| format!("say = \"Message {number}.\"")).collect();
        folder.write("long.toml", story(&steps.join("\n[[stories.steps]]\n")));
        let events = folder.json("replay long.toml --html page.html", 0)["events"].as_f64().unwrap();
        unpacked(&folder, "page.html").len() as f64 / events
    };
    // Each input has all the messages before it.
    let (few, many) = (bytes_an_event(30), bytes_an_event(300));
    assert!(many < few * 1.05, "{few} bytes an event, and then {many}");
}

#[test]
fn recovery_time_runs_from_one_stored_step_to_the_next() {
    let recovery = |faults: &str| injecting(faults).json("run s.toml --seeds 0", 0)["recovery"].take();
    let filled = |recovery: &Value| -> Vec<_> {
        recovery["buckets"].as_array().unwrap().iter().filter(|it| it["count"] != 0).cloned().collect()
    };
    let crash = |nth| format!(r#"{{ fault = "crash-before", at = "store.result", nth = {nth} }}"#);
    // A lease is 30 seconds, and Recovery polls each second.
    let once = recovery(&crash(1));
    assert_eq!(filled(&once), [json!({ "up_to_seconds": 35, "count": 1 })]);
    assert!((30_000_000..32_000_000).contains(&once["total_micros"].as_u64().unwrap()), "{once}");
    // An owner that stores nothing ends no recovery.
    assert_eq!(filled(&recovery(&[crash(1), crash(2)].join(", "))), [json!({ "up_to_seconds": 90, "count": 1 })]);

    let folder = Folder::new();
    folder.write(
        "s.toml",
        story("say = \"Hi.\"\nmodel.orders = [{ ask = \"Why?\" }]\n[[stories.steps]]\nreply = \"So.\""),
    );
    assert_eq!(folder.json("run s.toml --seeds 0", 0)["recovery"]["count"], 0, "an answered Run lost no owner");
}
