//! Simulations on a real PostgreSQL.

use std::{
    net::TcpListener,
    os::unix::{fs::PermissionsExt, process::CommandExt},
    process::Stdio,
    thread::sleep,
    time::{Duration, Instant},
};

use handsim::{
    scenarios::{Location, Scenario},
    sim::{Bench, Plan, Stores},
    storage::{Database, PrivateServer},
};
use nix::{
    sys::signal::{Signal, killpg},
    unistd::Pid,
};
use sqlx::{AssertSqlSafe, Row};

use super::*;

/// The first column of each row, which must be text.
fn sql(database: &Database, schema: &str, statements: &str) -> Vec<String> {
    tokio_test::block_on(async {
        let mut session = database.connect(schema).await.unwrap();
        let rows = sqlx::raw_sql(AssertSqlSafe(statements)).fetch_all(&mut session).await.unwrap();
        rows.iter().map(|row| row.get(0)).collect()
    })
}

/// Where a private server will put its folder. It has to be open to the user that the server runs as.
fn temporary_root() -> TempDir {
    let root = TempDir::new().unwrap();
    fs::set_permissions(root.path(), fs::Permissions::from_mode(0o755)).unwrap();
    root
}

fn eventually<T>(what: &str, mut look: impl FnMut() -> Option<T>) -> T {
    let deadline = Instant::now() + Duration::from_secs(120);
    loop {
        if let Some(found) = look() {
            return found;
        }
        assert!(Instant::now() < deadline, "still waiting for {what}");
        sleep(Duration::from_millis(20));
    }
}

#[test]
fn every_store_gives_the_same_digest_and_the_private_server_is_gone_afterwards() {
    let (folder, root) = (Folder::new(), temporary_root());
    let digest = |store| {
        let mut command = folder.command(&format!("run --seeds 12 --store {store} --json"));
        let ended = Ended::of(command.env("TMPDIR", root.path()).env("DATABASE_URL", "postgresql://ignored.invalid/"));
        serde_json::from_str::<Value>(&ended.with_status(0).stdout).unwrap()["digest"].take()
    };
    assert_eq!([digest("postgres"), digest("both")], [digest("memory"), digest("memory")]);
    assert_eq!(fs::read_dir(root.path()).unwrap().count(), 0);
}

#[test]
fn a_sweep_holds_on_both_stores() {
    let folder = Folder::new();
    folder.write("short.toml", story("say = \"Hello.\"\nmodel.orders = [{ handoff = \"returns\" }]"));
    assert!(folder.json("sweep short.toml --store both", 0)["runs"].as_u64() > Some(500));
}

#[test]
fn the_stores_differ_once_the_row_lock_is_taken_out() {
    let server = PrivateServer::start().unwrap();
    let mut bench = Bench::new(&Stores::Both(server.database())).unwrap();
    let schema = bench.schema().unwrap().to_owned();
    let function = sql(&server.database(), &schema, "select pg_get_functiondef('apply_commits'::regproc)").remove(0);
    // An owner's commit reads the version, and raises it only at the end.
    let start = function.find("update cases set version = version +").unwrap();
    let locking = function[start..].split_inclusive(';').next().unwrap();
    let raise = "update cases set version = version + c.raises_version::integer \
        where id = c.case_id and v_is_stored and c.held is not null; return next;";
    let reading = format!(
        "if c.held is null then {locking} else select version into v_version from cases where id = c.case_id; end if;"
    );
    let edits = [
        (locking, &*reading),
        ("set version = v_version where", "set version = v_version where c.held is null and"),
        ("return next;", raise),
    ];
    let unlocked = edits.iter().fold(function.clone(), |text, (old, new)| {
        assert_eq!(text.matches(old).count(), 1, "{old}");
        text.replace(old, new)
    });
    sql(&server.database(), &schema, &unlocked);

    let scenario = Scenario::load(&Location::find("fund-handoff".as_ref()).unwrap()[0]).unwrap();
    let failed = (0..1000)
        .map(|seed| bench.play(&scenario, &Plan::seeded(seed)).unwrap())
        .find(|played| played.violation.is_some());
    let (violation, trace) = failed.map(|played| (played.violation.unwrap(), played.trace)).unwrap();
    assert_eq!(violation.invariant, "same-digest");
    assert!(violation.message.contains(&format!("first differ at event {}", trace.len())), "{}", violation.message);
    assert!(violation.message.contains("overlapping"), "{}", violation.message);
}

#[test]
fn a_database_given_by_url_keeps_everything_that_was_in_it() {
    let server = PrivateServer::start().unwrap();
    let (database, folder) = (server.database(), Folder::new());
    let theirs = "create table runs (note text); insert into runs values ('mine'); create table _sqlx_migrations (x int); \
        create schema handsim_mine; alter database postgres set default_transaction_isolation = 'serializable'";
    sql(&database, "public", theirs);
    let contents = "select nspname::text from pg_namespace union all select relname::text from pg_class \
        union all select proname::text from pg_proc union all select note from runs order by 1";
    let before = sql(&database, "public", contents);
    folder.json(&format!("run fund-handoff --seeds 40 --store both --database-url '{}'", server.url()), 0);
    assert_eq!(sql(&database, "public", contents), before);
}

#[test]
fn a_database_that_is_down_is_named_without_its_password() {
    let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
    let ended = Folder::new()
        .handsim(&format!("run --store postgres --database-url postgresql://me:hunter2@127.0.0.1:{port}/db"));
    let ended =
        ended.with_status(3).saying(&format!("cannot connect to PostgreSQL at 127.0.0.1:{port}/db")).saying("refused");
    assert!(!ended.stderr.contains("hunter2"));
}

#[test]
fn without_postgres_the_message_says_what_to_install() {
    let folder = Folder::new();
    Ended::of(folder.command("run --store both").env("HANDSIM_POSTGRES_BIN", folder.path("")))
        .with_status(3)
        .saying("apt-get install postgresql");
}

#[test]
fn the_private_server_is_gone_after_ctrl_c_and_after_a_kill() {
    for signal in [Signal::SIGINT, Signal::SIGKILL] {
        let (folder, root) = (Folder::new(), temporary_root());
        let mut command = folder.command("run --store postgres --for 10m");
        let child = command.env("TMPDIR", root.path()).process_group(0).stdout(Stdio::piped()).spawn().unwrap();
        let server = eventually("the server", || {
            let folder = fs::read_dir(root.path()).unwrap().next()?.unwrap().path();
            let lock =
                fs::read_to_string(folder.join("data/postmaster.pid")).ok().filter(|lock| lock.contains("ready"))?;
            lock.lines().next()?.parse::<i32>().ok()
        });
        killpg(Pid::from_raw(child.id() as i32), signal).unwrap();
        let output = child.wait_with_output().unwrap();
        if signal == Signal::SIGINT {
            assert_eq!(output.status.code(), Some(3));
            assert!(String::from_utf8(output.stdout).unwrap().contains("INTERRUPTED"));
        }
        eventually("its folder to go", || fs::read_dir(root.path()).unwrap().next().is_none().then_some(()));
        eventually("it to end", || {
            let state = Command::new("ps").args(["-o", "stat=", "-p", &server.to_string()]).output().unwrap().stdout;
            state.first().is_none_or(|state| *state == b'Z').then_some(())
        });
    }
}

#[test]
fn keep_leaves_the_database_as_it_was_at_that_event() {
    let (folder, root) = (Folder::new(), temporary_root());
    let told = folder.handsim("replay questions").with_status(0).stdout;
    let parked = told.lines().find(|line| line.contains("r2 is parked")).unwrap().split_whitespace().next().unwrap();
    let kept =
        Ended::of(folder.command(&format!("replay questions --until {parked} --keep")).env("TMPDIR", root.path()))
            .with_status(0);
    let printed = |label| kept.stdout.lines().find_map(|line| line.trim().strip_prefix(label)).unwrap();
    let shell = |command: &str| Ended::of(Command::new("sh").args(["-c", command]));

    let states = shell(&format!("{} -Atc 'select state from runs'", printed("connect:")));
    shell(printed("remove:")).with_status(0);
    assert_eq!(states.with_status(0).stdout, "parked\nparked\n");
    assert_eq!(fs::read_dir(root.path()).unwrap().count(), 0);
}
