//! Server-sent events.

use nix::sys::signal::Signal;

use super::*;

/// Sooner than a subscriber looks by itself, so only a ring can be in time.
const RUNG: Duration = Duration::from_secs(8);
const UNRULY: &str = "One.\n\nid: 99\nevent: ended\ndata: {}\r\n\r\n<b>";

#[tokio::test(flavor = "multi_thread")]
async fn a_stream_that_is_cut_at_each_event_gives_the_rest_once_in_order_and_closes() {
    let site = Site::new("").await;
    let users = [site.serve().await, site.serve().await].map(|process| (process.user("alice"), process));
    // The handoff comes first in its turn, and is asked about last.
    let both =
        [("request_business_handoff", json!({ "agent": "insurance-cn" })), ("ask_user", json!({ "question": UNRULY }))];
    let both =
        both.map(|(name, arguments)| json!({ "function": { "name": name, "arguments": arguments.to_string() } }));
    site.world.script([completion("tool_calls", json!({ "tool_calls": both })), says(UNRULY)]);
    let run = users[0].0.submit(&users[0].0.open("fund-cn").await, "Cover.", Some("insurance-cn")).await;

    let mut seen: Vec<Event> = Vec::new();
    while let Some(mut events) = users[seen.len() % 2].0.events(&run, seen.len() as u32).await {
        let (id, name, data) = events.next().await.unwrap();
        let response = if name == "question" { json!({ "answer": UNRULY }) } else { json!({ "confirm": false }) };
        if data["open"] == true {
            users[0].0.respond(&json!({ "waitsOn": data["id"] }), response).await;
        }
        seen.push((id, name, data));
    }
    let names = ["created", "executed", "question", "resolved", "confirmation", "resolved", "ended"];
    assert!(seen.iter().map(|(id, name, _)| (*id, name.as_str())).eq((1..).zip(names)), "{seen:?}");
    assert_eq!(
        [&seen[2].2["question"], &seen[3].2["receipt"]["answer"], &seen[6].2["publication"]["content"]],
        [UNRULY; 3]
    );
    assert_eq!(users[1].0.events(&run, 0).await.unwrap().names().await, names);
    assert!(users.iter().all(|(_, process)| !process.log().contains("One.")));
}

#[tokio::test(flavor = "multi_thread")]
async fn work_and_events_still_arrive_when_the_listening_connections_are_killed() {
    let site = Site::new("limits.lease = \"1h\"").await;
    let (mut a, b) = (site.serve().await, site.serve().await);
    site.world.script([Turn::Hang]);
    let run = a.user("alice").submit(&a.user("alice").open("fund-cn").await, "Hello.", None).await;
    let events = b.user("alice").events(&run, 0).await.unwrap();
    let listeners = async || site.count("select count(*) from pg_stat_activity where query ilike 'listen%'").await;
    eventually("listening", async || (listeners().await == 2 && site.world.asked() == 1).then_some(())).await;

    // B is deaf while A hands the Run back, and has nothing of its own to wake it.
    let deafen = async {
        loop {
            site.count("select count(pg_terminate_backend(pid)) from pg_stat_activity where query ilike 'listen%'")
                .await;
            tokio::time::sleep(Duration::from_millis(25)).await;
        }
    };
    tokio::select! {
        () = deafen => {}
        (_, names) = async { (a.end(Signal::SIGTERM).await, events.names().await) } => assert_eq!(names, ["created", "executed", "ended"]),
    }
    assert!(b.log().contains("lost the connection") && site.world.asked() == 2);
    eventually("listening again", async || (listeners().await == 1).then_some(())).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn an_event_whose_commit_is_overtaken_still_arrives_in_its_place() {
    let site = Site::new("").await;
    let (a, b) = (site.serve().await, site.serve().await);
    let (alice, conversation) = (a.user("alice"), a.user("alice").open("fund-cn").await);
    site.world.script([asks("Which?")]);
    let parked = alice.say(&conversation, "Earlier.", None).await;
    let events = b.user("alice").events(&parked, 3).await.unwrap();

    let mut holder = site.postgres.database().connect("handsim").await.unwrap();
    sqlx::raw_sql("begin; select from actions for update").execute(&mut holder).await.unwrap();
    let overtake = async {
        let blocked = "select count(*) from pg_stat_activity where wait_event_type = 'Lock'";
        eventually("a commit that waits", async || (site.count(blocked).await > 0).then_some(())).await;
        let later = b.user("alice").submit(&conversation, "Later.", None).await;
        assert_eq!(b.user("alice").events(&later, 0).await.unwrap().names().await, ["created", "executed", "ended"]);
        sqlx::raw_sql("rollback").execute(&mut holder).await.unwrap();
    };
    let (_, (), names) = tokio::join!(alice.respond(&parked, json!({ "answer": "That." })), overtake, events.names());
    assert_eq!(names, ["resolved", "ended"]);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_subscriber_that_does_not_read_holds_up_nothing_and_loses_nothing() {
    let site = Site::new("").await;
    let process = site.serve().await;
    let alice = process.user("alice");
    // Far more than a socket holds.
    site.world.script((0..4).map(|_| asks(&"?".repeat(1 << 20))));
    let mut run = alice.submit(&alice.open("fund-cn").await, "Hello.", None).await;
    let slow = alice.events(&run, 0).await.unwrap();
    for _ in 0..4 {
        run = alice.rested(&run).await;
        alice.respond(&run, json!({ "answer": "Yes." })).await;
    }
    assert_eq!(alice.rested(&run).await["state"], "published");
    assert_eq!(slow.names().await[2..], [&["question", "resolved"].repeat(4)[..], &["ended"]].concat());
}

#[tokio::test(flavor = "multi_thread")]
async fn a_submission_that_waits_gets_the_latest_run_once_it_rests_whichever_process_drives_it() {
    let site = Site::new("").await;
    let (a, b) = (site.serve().await, site.serve().await);
    let conversation = a.user("alice").open("fund-cn").await;
    let send = async |process: &Process, wait: &str| {
        let path = format!("/v1/conversations/{}/messages?wait={wait}", text(&conversation));
        let message =
            json!({ "clientMessageId": "1", "content": "Hi.", "businessHandoffTarget": { "agentId": "private-cn" } });
        let alice = process.user("alice");
        tokio::time::timeout(RUNG, alice.send(reqwest::Method::POST, &path, Some(&message))).await.unwrap()
    };
    assert_eq!(send(&a, "soon").await.0, 400);
    site.world.script([hands_off("private-cn"), asks("Which?"), Turn::Hang]);
    let (_, parked) = send(&a, "600").await;
    assert_eq!([&parked["agentId"], &parked["state"]], ["private-cn", "parked"]);

    a.user("alice").respond(&parked, json!({ "answer": "That." })).await;
    let (_, running) = send(&b, "1").await;
    assert_eq!((&running["id"], text(&running["state"])), (&parked["id"], "running"));

    let cancel = async {
        tokio::time::sleep(Duration::from_millis(300)).await;
        a.user("alice").post(&format!("/v1/runs/{}/cancel", text(&parked["id"])), json!({})).await
    };
    let events = tokio::time::timeout(RUNG, b.user("alice").events(&parked, 4).await.unwrap().names());
    let ((_, ended), names, _) = tokio::join!(send(&b, "600"), events, cancel);
    assert_eq!((text(&ended["state"]), &names.unwrap()[..]), ("cancelled", &["ended".into()][..]));
}
