//! Several processes on one database, and what happens to them.

use std::sync::{
    Arc,
    atomic::{AtomicBool, Ordering},
};

use futures_util::future::join_all;
use nix::{
    sys::signal::{Signal, kill},
    unistd::Pid,
};
use reqwest::Method;
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::{TcpListener, UnixStream},
};

use super::*;

const REVISED: &str = "agents.private-cn = { prompt = \"You answer general questions only.\", tools = [] }";

#[tokio::test(flavor = "multi_thread")]
async fn another_process_resumes_a_parked_run_under_its_frozen_grant_and_refuses_a_new_one() {
    let site = Site::new("").await;
    let mut a = site.serve().await;
    let (alice, world) = (a.user("alice"), &site.world);
    let conversation = alice.open("fund-cn").await;
    let handoff = calls("request_business_handoff", json!({ "agent": "private-cn", "select": [1, 2] }));
    world.script([says("ALPHA holds short bonds."), says("BETA holds equities."), handoff, asks("Over what horizon?")]);
    alice.say(&conversation, "Describe ALPHA.", None).await;
    alice.say(&conversation, "Describe BETA.", None).await;
    let parked = alice.say(&conversation, "Carry on \0 with private funds.", Some("private-cn")).await;
    assert_eq!([&parked["agentId"], &parked["state"]], ["private-cn", "parked"]);
    assert!(text(&alice.get("/metrics").await).contains("\nhandsim_runs 0\n"));
    assert_eq!(a.end(Signal::SIGKILL).await, None);

    world.known().eligibility = json!({ "state": "expired" });
    site.edit(REVISED);
    let b = site.serve().await;
    let alice = b.user("alice");
    alice.respond(&parked, json!({ "answer": "Five years." })).await;
    let finished = alice.rested(&parked).await;
    assert_eq!([&finished["id"], &finished["state"]], [&parked["id"], &json!("published")]);

    let request = world.last_request();
    let said: Vec<_> =
        request["messages"].as_array().unwrap().iter().map(|it| (text(&it["role"]), it["content"].as_str())).collect();
    assert!(said[0].1.unwrap().starts_with("You research private funds for eligible investors."));
    let expected = [
        ("user", Some("Describe ALPHA.")),
        ("assistant", Some("ALPHA holds short bonds.")),
        ("user", Some("Carry on \0 with private funds.")),
        ("assistant", None),
        ("tool", Some(r#"{"answer":"Five years."}"#)),
    ];
    assert_eq!(said[1..], expected);
    assert!(request["tools"].to_string().contains("private_fund__list_holdings"));

    let asked = world.asked();
    let refused = alice.say(&parked["conversationId"], "And over ten years?", None).await;
    assert_eq!([&refused["state"], &refused["reason"]], ["refused", "eligibility-expired"]);
    assert_eq!(world.asked(), asked);
}

#[tokio::test(flavor = "multi_thread")]
async fn eight_processes_start_on_an_empty_database_and_one_confirmation_sent_to_all_makes_one_target() {
    let site = Site::new("").await;
    let processes = join_all((0..8).map(|_| site.serve())).await;
    assert_eq!(site.count("select count(*) from deployments").await, 1);
    assert_eq!(site.count("select count(*) - max(version) from _sqlx_migrations").await, 0);

    let users: Vec<_> = processes.iter().map(|process| process.user("alice")).collect();
    site.world.script([hands_off("insurance-cn")]);
    let parked = users[0].say(&users[1].open("fund-cn").await, "Cover, please.", Some("insurance-cn")).await;
    let binds = &users[2].get(&format!("/v1/interactions/{}", text(&parked["waitsOn"]))).await["binds"];
    assert_eq!(
        [&binds["operator"], &binds["context"], &binds["messageId"]],
        [&json!("entity-c"), &json!("isolated"), &parked["message"]["id"]]
    );
    let receipts = join_all(users.iter().map(|user| user.respond(&parked, json!({ "confirm": true })))).await;
    assert!(receipts.iter().all(|it| it["receipt"] == receipts[0]["receipt"] && it["receipt"]["confirm"] == true));
    assert_eq!(users[3].rested(&parked).await["agentId"], "insurance-cn");
    assert_eq!((site.count("select count(*) from runs").await, site.world.asked()), (2, 2));
}

#[tokio::test(flavor = "multi_thread")]
async fn a_replaced_deployment_does_not_start_until_it_is_deployed_on_purpose() {
    let site = Site::new("").await;
    let old = site.serve().await;
    site.write("new.toml", &format!("extends = \"base.toml\"\n{REVISED}"));
    assert_eq!(site.run("deploy new.toml").await, (0, "new.toml is the present deployment, as revision 2\n".into()));
    let alice = old.user("alice");
    alice.say(&alice.open("private-cn").await, "Hello.", None).await;
    assert!(site.world.last_request().to_string().contains("general questions only"));

    let (status, said) = site.run("serve deployment.toml --listen 127.0.0.1:0").await;
    assert!(status == 2 && said.contains("was revision 1, and revision 2 has replaced it"), "{said}");
    assert!(site.run("deploy deployment.toml").await.1.contains("revision 3"));
    site.serve().await;

    // One that cannot start deploys nothing.
    site.edit("agents.fund-cn.prompt = \"New.\"\nserve.auth.keys = \"gone.json\"");
    assert_eq!(site.run("serve deployment.toml --listen 127.0.0.1:0").await.0, 3);
    assert_eq!(site.count("select count(*) from deployments").await, 3);
}

#[tokio::test(flavor = "multi_thread")]
async fn sigterm_hands_a_lease_back_long_before_it_would_run_out() {
    let site = Site::new("limits.lease = \"1h\"").await;
    let (mut a, b) = (site.serve().await, site.serve().await);
    site.world.script([Turn::Hang]);
    let run = a.user("alice").submit(&a.user("alice").open("fund-cn").await, "Hello.", None).await;
    let events = a.user("alice").events(&run, 0).await.unwrap();
    eventually("the model's call", async || (site.world.asked() == 1).then_some(())).await;
    assert_eq!(a.end(Signal::SIGTERM).await, Some(0));
    assert!(events.names().await.len() <= 1);
    assert_eq!(b.user("alice").rested(&run).await["state"], "published");
}

#[tokio::test(flavor = "multi_thread")]
async fn a_crash_of_postgresql_loses_nothing_and_takes_no_process_down() {
    let site = Site::new("").await;
    let (a, b) = (site.serve().await, site.serve().await);
    site.world.script([asks("Which?")]);
    let parked = a.user("alice").say(&a.user("alice").open("fund-cn").await, "Hello.", None).await;
    let events = a.user("alice").events(&parked, 3).await.unwrap();
    site.world.script([Turn::Status(429, &[("retry-after", "1")])]);
    let running = a.user("alice").submit(&parked["conversationId"], "Meanwhile.", None).await;
    eventually("the model's call", async || (site.world.asked() >= 2).then_some(())).await;

    // When one of its processes is killed, PostgreSQL ends every session and recovers from its log.
    let writer = site.count("select pid::bigint from pg_stat_activity where backend_type = 'walwriter'").await;
    kill(Pid::from_raw(writer as i32), Signal::SIGKILL).unwrap();
    eventually("the loss of a connection", async || b.log().contains("lost the connection").then_some(())).await;
    let (path, alice) = (format!("/v1/interactions/{}/response", text(&parked["waitsOn"])), b.user("alice"));
    eventually("an answer", async || {
        let (status, body) = alice.send(Method::POST, &path, Some(&json!({ "answer": "That." }))).await;
        assert!([200, 503].contains(&status), "{body}");
        (status == 200).then_some(())
    })
    .await;
    assert_eq!(events.names().await, ["resolved", "ended"]);
    assert_eq!(alice.rested(&running).await["state"], "published");
    assert_eq!(a.user("alice").get("/healthz").await, "ok\n");
    assert!(!(a.log() + &b.log()).contains("db-password"));
}

/// Passes everything on, except the reply to the first commit that creates a Conversation.
async fn cutting_proxy(socket: String, cut: Arc<AtomicBool>) -> u16 {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let port = listener.local_addr().unwrap().port();
    tokio::spawn(async move {
        while let Ok((mut client, _)) = listener.accept().await {
            let (mut server, cut) = (UnixStream::connect(&socket).await.unwrap(), cut.clone());
            client.set_nodelay(true).unwrap();
            tokio::spawn(async move {
                let (mut up, mut down, mut doomed) = (vec![0; 1 << 16], vec![0; 1 << 16], false);
                loop {
                    tokio::select! {
                        Ok(count @ 1..) = client.read(&mut up) => {
                            let hands_off = String::from_utf8_lossy(&up[..count]).contains(r#""row":"conversation""#);
                            doomed |= hands_off && !cut.swap(true, Ordering::Relaxed);
                            server.write_all(&up[..count]).await.unwrap();
                        }
                        // "Ready for query" comes only after the commit.
                        Ok(count @ 1..) = server.read(&mut down) => match doomed {
                            true if down[..count].ends_with(b"Z\0\0\0\x05I") => return,
                            true => {}
                            false => drop(client.write_all(&down[..count]).await),
                        },
                        else => return,
                    }
                }
            });
        }
    });
    port
}

#[tokio::test(flavor = "multi_thread")]
async fn a_connection_that_is_cut_after_the_handoff_commit_makes_one_target_and_no_takeover() {
    let mut site = Site::new("").await;
    let mut session = site.postgres.database().connect("handsim").await.unwrap();
    let folder: String = sqlx::query_scalar("show unix_socket_directories").fetch_one(&mut session).await.unwrap();
    let cut = Arc::new(AtomicBool::new(false));
    site.database_url = format!(
        "postgresql://handsim@127.0.0.1:{}/postgres",
        cutting_proxy(format!("{}/.s.PGSQL.5432", folder.trim_matches('"')), cut.clone()).await
    );
    let process = site.serve().await;
    let alice = process.user("alice");
    site.world.script([hands_off("private-cn")]);
    let run = alice.say(&alice.open("fund-cn").await, "Private funds.", Some("private-cn")).await;
    assert!(cut.load(Ordering::Relaxed) && process.log().contains("sending the same again"));
    assert_eq!([&run["agentId"], &run["state"]], ["private-cn", "published"]);
    assert_eq!(site.count("select sum(epoch) from runs").await, 2);
    assert_eq!(site.count("select count(*) from commits where refusal is not null").await, 0);
}

#[tokio::test(flavor = "multi_thread")]
async fn what_needs_a_person_is_listed_until_it_is_resolved() {
    let site = Site::new(
        "limits = { lease = \"1s\", attempts = 1 }\nsources.private_fund.tools.request_prospectus.effect = \"once\"",
    )
    .await;
    assert_eq!(site.run("attention").await, (0, "nothing needs a person\n".into()));
    let mut doomed = site.serve().await;
    let alice = doomed.user("alice");
    site.world.script([calls("private_fund__request_prospectus", json!({ "fund": "SYN-PRIVATE-GAMMA" })), Turn::Hang]);
    let run = alice.submit(&alice.open("private-cn").await, "The prospectus.", None).await;
    eventually("the second turn", async || (site.world.asked() == 2).then_some(())).await;
    doomed.end(Signal::SIGKILL).await;
    let heir = site.serve().await;
    assert_eq!(heir.user("alice").rested(&run).await["reason"], "poisoned");

    let listed = async |more: &str| {
        serde_json::from_str::<Value>(&site.run(&format!("attention --json {more}")).await.1).unwrap()
    };
    let found = listed("").await;
    assert_eq!(
        [&found[0]["reason"], &found[0]["tool"], &found[1]["reason"]],
        ["outcome-unknown", "private_fund__request_prospectus", "poisoned"]
    );
    let resolve = async |more: &str| site.run(&format!("attention resolve {} {more}", text(&found[0]["id"]))).await;
    assert!(resolve("--note Sent.").await.1.contains("needs --took-effect"));
    assert_eq!(resolve("--took-effect true --note Sent.").await.0, 0);
    assert!(resolve("--took-effect false --note Lost.").await.1.contains("was resolved already"));
    assert_eq!(listed("").await, json!([found[1]]));
    assert_eq!(listed("--all").await[0]["finding"], json!({ "took_effect": true, "note": "Sent." }));
}
