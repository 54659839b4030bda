//! What an earlier program parked, this one finishes. Each dump in `stored/` is a whole database, schema included.

use std::fs;

use nix::sys::signal::Signal;
use sqlx::AssertSqlSafe;

use super::*;

const STORED: &str = "tests/serve/stored";

#[tokio::test(flavor = "multi_thread")]
async fn a_run_that_another_build_parked_resumes_under_its_frozen_grant() {
    let dumps: Vec<_> =
        fs::read_dir(STORED).unwrap().map(|dump| fs::read_to_string(dump.unwrap().path()).unwrap()).collect();
    assert!(!dumps.is_empty());
    for dump in dumps {
        let site = Site::new("agents.private-cn = { prompt = \"New.\", tools = [] }").await;
        let mut session = site.postgres.database().connect("public").await.unwrap();
        sqlx::raw_sql(AssertSqlSafe(dump)).execute(&mut session).await.unwrap();
        let process = site.serve().await;
        let alice = process.user("alice");
        let conversation = alice.get("/v1/conversations").await["items"][0]["id"].take();
        let run = alice.get(&format!("/v1/conversations/{}", text(&conversation))).await["history"][0]["runId"].take();
        let parked = alice.rested(&json!({ "id": run })).await;
        alice.respond(&parked, json!({ "answer": "Five years." })).await;
        assert_eq!(alice.rested(&parked).await["state"], "published");
        let request = site.world.last_request();
        assert!(
            text(&request["messages"][0]["content"]).starts_with("You research private funds for eligible investors.")
        );
        assert!(request["tools"].to_string().contains("private_fund__list_holdings"));
    }
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "it writes the dump of this version, which is never written again once that is released"]
async fn dump_a_parked_run() {
    let site = Site::new("").await;
    let mut process = site.serve().await;
    let alice = process.user("alice");
    site.world.script([hands_off("private-cn"), asks("Over what horizon?")]);
    assert_eq!(alice.say(&alice.open("fund-cn").await, "Private funds.", Some("private-cn")).await["state"], "parked");
    process.end(Signal::SIGKILL).await;
    let mut session = site.postgres.database().connect("handsim").await.unwrap();
    let folder: String = sqlx::query_scalar("show unix_socket_directories").fetch_one(&mut session).await.unwrap();
    let mut command = std::process::Command::new("pg_dump");
    command.args(["--inserts", "--no-owner", "-U", "handsim", "-h", folder.trim_matches('"'), "postgres"]);
    let dump = String::from_utf8(command.output().unwrap().stdout).unwrap();
    // A backslash starts a command of psql's own.
    let statements = dump.lines().filter(|line| !line.is_empty() && !line.starts_with("--") && !line.starts_with('\\'));
    let path = format!("{STORED}/{}.sql", env!("CARGO_PKG_VERSION"));
    fs::write(path, statements.map(|line| format!("{line}\n")).collect::<String>()).unwrap();
}
