//! `handsim drill`: against `serve`, against a `serve` whose store has been broken, and against the LangGraph example.

use std::{env, fs, os::unix::fs::PermissionsExt, path::Path, process::Stdio};

use handsim::{
    drill::{Drill, Worker},
    scenarios::{Location, Scenario},
};
use nix::{
    sys::signal::{Signal, kill},
    unistd::Pid,
};
use tempfile::TempDir;
use tokio::process::{Child, Command};

use super::*;

const HANDSIM: &str = env!("CARGO_BIN_EXE_handsim");
const EXAMPLE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/examples/langgraph");

fn start(folder: &Path, arguments: &[&str]) -> Child {
    let mut command = Command::new(HANDSIM);
    command.arg("drill").args(arguments).arg("--json").current_dir(folder).env("TMPDIR", folder);
    command.stdout(Stdio::piped()).stderr(Stdio::piped()).kill_on_drop(true).spawn().unwrap()
}

/// The exit status, the report and stderr.
async fn end(drill: Child) -> (Option<i32>, Value, String) {
    let output = drill.wait_with_output().await.unwrap();
    (
        output.status.code(),
        serde_json::from_slice(&output.stdout).unwrap_or_default(),
        String::from_utf8(output.stderr).unwrap(),
    )
}

/// The example's story, with these faults: each a step, a fault and a point. One that has a length lasts 1.5 leases.
fn pinned(folder: &Path, faults: &[(u32, &str, &str)]) -> String {
    let pin = |(step, fault, at): &_| {
        format!("{{ story = 'a late parcel', step = {step}, fault = '{fault}', at = '{at}', for = '45s' }},")
    };
    let (file, pins) = (folder.join("pinned.toml"), faults.iter().map(pin).collect::<String>());
    fs::write(&file, format!("extends = '{EXAMPLE}/ticket.toml'\nreplay.faults = [{pins}]")).unwrap();
    file.to_str().unwrap().into()
}

/// `scripts/test` makes a Python that has the example's requirements.
fn example(app: &str) -> String {
    let python = env::var("HANDSIM_PYTHON").expect("scripts/test sets HANDSIM_PYTHON");
    shlex::try_join([python.as_str(), &format!("{EXAMPLE}/{app}")]).unwrap()
}

fn failed(report: &Value) -> Vec<&str> {
    let mut names: Vec<_> = report["failures"].as_array().unwrap().iter().map(|it| text(&it["invariant"])).collect();
    names.sort_unstable();
    names
}

#[tokio::test]
async fn serve_holds_under_load() {
    let folder = TempDir::new().unwrap();
    let (status, report, said) = end(start(folder.path(), &["support-desk", "--for", "10s", "--clients", "8"])).await;
    assert_eq!(status, Some(0), "{report:#} {said}");
    let drilled = &report["drill"];
    assert!(["cases", "kills", "cut_commits"].iter().all(|it| drilled[it].as_u64() > Some(0)), "{drilled}");
    assert_eq!(report["invariants"]["one-run"], drilled["cases"]);
    assert_eq!(report["invariants"]["fenced"], drilled["cases"]);
    assert!(drilled["not_judged"].as_array().unwrap().contains(&json!("justified")));
    assert!(drilled["notes"].to_string().contains("the lease of 30s is 1s"));
}

#[tokio::test]
async fn serve_survives_each_kind_of_fault_in_one_story() {
    let folder = TempDir::new().unwrap();
    let faults = [
        (1, "duplicate", "client.submit"),
        (1, "late", "model.support"),
        (1, "store-outage", "store.park"),
        (2, "deploy", "step"),
        (2, "lost-ack", "store.respond"),
        (2, "crash-after", "tool.tickets__create"),
        (2, "pause-before", "store.publish"),
    ];
    let (status, report, said) = end(start(folder.path(), &[&pinned(folder.path(), &faults)])).await;
    assert_eq!((status, text(&report["scenarios"][0]["verdict"])), (Some(0), "passes"), "{report:#} {said}");
    let counts = ["kills", "pauses", "cut_commits", "database_crashes", "deploys"].map(|it| &report["drill"][it]);
    assert_eq!(counts, [1; 5]);
    assert_eq!(report["outcomes"], json!({ "published": 1 }));
}

/// What a drill finds when each worker first runs these statements.
fn with_broken_store(statements: &[&str], faults: &[(u32, &str, &str)]) -> Vec<(&'static str, String)> {
    let folder = TempDir::new().unwrap();
    let (handsim, script) = (shlex::try_quote(HANDSIM).unwrap(), folder.path().join("broken"));
    let sql = shlex::try_join(statements.iter().flat_map(|statement| ["-c", statement])).unwrap();
    fs::write(
        &script,
        format!("#!/bin/sh\n{handsim} deploy \"$2\" && psql \"$DATABASE_URL\" {sql}\nexec {handsim} \"$@\"\n"),
    )
    .unwrap();
    fs::set_permissions(&script, fs::Permissions::from_mode(0o700)).unwrap();
    let scenario = Scenario::load(&Location::File(pinned(folder.path(), faults).into())).unwrap();
    let drill = Drill { out: folder.path().into(), workers: 2, ..Drill::new(scenario, Worker::Serve(script)) };
    drill.run(|_| {}).unwrap().failures.into_iter().map(|it| (it.invariant, it.message)).collect()
}

#[test]
fn a_store_that_hands_out_a_held_run_is_caught_from_its_commits() {
    let without_guard = "do $$ begin execute replace(pg_get_functiondef('handsim.apply_commits'::regproc), \
        'elsif c.lapsed is not null', 'elsif false'); end $$";
    let found = with_broken_store(
        &[without_guard],
        &[(2, "pause-before", "store.claim"), (2, "late", "model.support"), (2, "late", "tool.tickets__create")],
    );
    assert!(matches!(&found[..], [("fenced", why)] if why.contains("which was not free")), "{found:?}");
}

#[test]
fn a_store_that_loses_acknowledged_commits_in_a_crash_is_caught() {
    let careless = [
        "alter role handsim set synchronous_commit = off",
        "alter system set wal_writer_delay = '10s'",
        "select pg_reload_conf()",
    ];
    let found = with_broken_store(&careless, &[(1, "store-outage", "store.park")]);
    assert!(matches!(&found[..], [("one-run", _)]), "{found:?}");
}

#[tokio::test]
async fn the_plain_example_is_caught_three_times() {
    let (folder, plain) = (TempDir::new().unwrap(), example("plain.py"));
    let arguments = [&format!("{EXAMPLE}/ticket.toml"), "--command", &plain, "--workers", "2"];
    let (status, report, said) = end(start(folder.path(), &arguments)).await;
    assert_eq!(status, Some(1), "{report:#} {said}");
    let found = failed(&report);
    assert!(["frozen-grant", "one-answer", "one-effect"].iter().all(|it| found.contains(it)), "{report:#}");
    assert!(report["invariants"]["fenced"].is_null());
    let written = |name: &str| fs::read_to_string(folder.path().join("handsim-out").join(name)).unwrap();
    let junit = written("junit.xml");
    assert!(junit.contains("ticket: fenced") && junit.contains("not judged"), "{junit}");
    assert!(written("report.html").contains("tickets__create took effect 2 times"));
    assert!(written("ticket-one-effect.toml").contains("crash-after"));
}

#[tokio::test]
async fn the_repaired_example_holds() {
    let (folder, repaired) = (TempDir::new().unwrap(), example("repaired.py"));
    let arguments = [&format!("{EXAMPLE}/ticket.toml"), "--command", &repaired, "--workers", "2", "--short"];
    let (status, report, said) = end(start(folder.path(), &arguments)).await;
    assert_eq!(status, Some(0), "{report:#} {said}");
    assert!(["frozen-grant", "one-answer", "one-effect"].iter().all(|it| report["invariants"][it] == 12), "{report:#}");
}

#[tokio::test]
async fn a_worker_that_does_not_start_is_status_3_with_its_output_and_the_database_wants_its_password() {
    let folder = TempDir::new().unwrap();
    let command = r#"psql "$DATABASE_URL" -Atc "select 'fsync ' || current_setting('fsync')"
        psql "$DATABASE_URL&password=guess" -Atc "select 'got ' || 'in'" || exit 7"#;
    let (status, _, said) = end(start(folder.path(), &["support-desk", "--command", command])).await;
    assert_eq!(status, Some(3));
    assert!(said.contains("p1 did not start") && said.contains("status: 7") && said.contains("fsync on"), "{said}");
    assert!(!said.contains("got in"), "{said}");
}

#[tokio::test]
async fn nothing_is_left_however_a_drill_ends() {
    for signal in [Signal::SIGINT, Signal::SIGKILL] {
        // Short, and open to the user that root hands PostgreSQL to.
        let folder = TempDir::new_in("/tmp").unwrap();
        fs::set_permissions(folder.path(), fs::Permissions::from_mode(0o755)).unwrap();
        let drill = start(folder.path(), &["support-desk", "--command", "sleep 600 & echo $! >child; wait"]);
        let read = || fs::read_to_string(folder.path().join("child")).ok()?.trim().parse::<u32>().ok();
        let child = eventually("a worker's child", async || read()).await;
        let temporary = || fs::read_dir(folder.path()).unwrap().count() - ["child", "handsim-out"].len();
        assert_eq!(temporary(), 2);
        kill(Pid::from_raw(drill.id().unwrap() as i32), signal).unwrap();
        let (status, report, _) = end(drill).await;
        if signal == Signal::SIGINT {
            assert_eq!((status, &report["complete"], temporary()), (Some(3), &json!(false), 0));
        }
        // One that nobody has waited for has no command line.
        let is_gone = || fs::read(format!("/proc/{child}/cmdline")).unwrap_or_default().is_empty();
        eventually("the end of all that it started", async || (is_gone() && temporary() == 0).then_some(())).await;
    }
}

#[tokio::test]
async fn a_worker_that_cannot_be_judged_is_status_3_and_not_a_pass() {
    for (handler, cause) in [
        ("reply.end(process.exit)", "p1 does not stay up"),
        ("reply.writeHead(422).end('No content.')", "/messages with 422 \"No content.\""),
        ("reply.end('<html>')", "with 200 \"<html>\", which is no Run"),
        ("reply.end(JSON.stringify({ id: 'r', state: 'published' }))", "no worker asked the model"),
    ] {
        let folder = TempDir::new().unwrap();
        let server = format!("http.createServer((_, reply) => {handler}).listen(process.env.PORT, '127.0.0.1')");
        let command = shlex::try_join(["node", "-e", &server]).unwrap();
        let (status, _, said) =
            end(start(folder.path(), &["support-desk", "--command", &command, "--workers", "1"])).await;
        assert!(status == Some(3) && said.contains(cause), "{status:?} {said}");
    }
}
