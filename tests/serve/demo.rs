//! `handsim serve --demo`.

use handsim::sim::{Search, Strategy};
use reqwest::Method;

use super::*;

async fn demo(more: &str) -> Process {
    let mut command = handsim(&format!("serve --demo --listen 127.0.0.1:0 {more}"));
    command.env("DATABASE_URL", "not for the demo");
    Process::start(command).await
}

#[tokio::test(flavor = "multi_thread")]
async fn the_documented_request_hands_off_once_on_either_store() {
    let postgres = handsim::storage::PrivateServer::start().unwrap();
    for store in [String::new(), format!("--database-url '{}'", postgres.url())] {
        let process = demo(&store).await;
        let user = process.with_token(None);
        assert_eq!(user.get("/v1/conversations").await["items"], json!([]));
        let (_, source) = user.send(Method::POST, "/v1/conversations", None).await;
        let manual = include_str!("../../docs/http.md");
        let mut message: Value =
            serde_json::from_str(manual.split("-d '").nth(1).unwrap().split('\'').next().unwrap()).unwrap();
        let submit = async |to: &Value, message: &Value| {
            user.send(Method::POST, &format!("/v1/conversations/{}/messages", text(to)), Some(message)).await
        };
        let (_, first) = submit(&source["id"], &message).await;
        let target = user.rested(&first).await;
        assert_eq!(
            target["facts"],
            json!({ "created": true, "executed": true, "published": true, "evidenceIdentified": true })
        );
        assert_eq!(target["publication"]["citations"].as_array().unwrap().len(), 2);
        assert_eq!(submit(&source["id"], &message).await.1["target"]["runId"], target["id"]);

        message["businessHandoffRunId"] = target["id"].clone();
        assert_eq!(submit(&target["conversationId"], &message).await, (200, target.clone()));
        message["content"] = "Something else.".into();
        assert_eq!(submit(&target["conversationId"], &message).await.1["code"], "id-reused");

        let newest = user.get("/v1/conversations?limit=1").await;
        let older = user.get(&format!("/v1/conversations?before={}", text(&newest["earlier"]))).await;
        assert_eq!([&newest["items"][0]["agentId"], &older["items"][0]["agentId"]], ["private-cn", "fund-cn"]);
        assert_eq!([&older["items"][1], &older["earlier"]], [&Value::Null; 2]);
        let history =
            user.get(&format!("/v1/conversations/{}", text(&target["conversationId"]))).await["history"].take();
        assert_eq!([&history[0]["message"]["applicationDerived"], &history[1]], [&json!(true), &Value::Null]);

        let bo = process.with_token(Some("bo".into()));
        let refused = bo.say(&bo.open("fund-cn").await, "demo:public-comparison", Some("private-cn")).await;
        assert_eq!(refused["denials"], json!([{ "name": "private-cn", "reason": "eligibility-pending" }]));
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn it_is_for_loopback_and_its_own_page_only() {
    let (status, said) = ended(handsim("serve --demo --listen 0.0.0.0:0")).await;
    assert!(status == 2 && said.contains("loopback only"), "{said}");
    let process = demo("").await;
    let user = process.with_token(None);
    for (name, value, status) in [
        ("host", "rebound.example", 403),
        ("host", "localhost.example:8080", 403),
        ("origin", "http://other.example", 403),
        ("origin", "http://127.0.0.1:1", 403),
        ("origin", "null", 403),
        ("origin", &process.url, 201),
        ("host", "localhost:8080", 201),
    ] {
        assert_eq!(
            answer(user.request(Method::POST, "/v1/conversations").header(name, value)).await.0,
            status,
            "{name}: {value}"
        );
    }
}

#[test]
fn its_scenario_holds_in_the_simulator_too() {
    let search = Search::new([handsim::drill::demo()], Strategy::Seeds { seeds: 0..50, budget: None });
    assert!(search.run(|_| {}).unwrap().findings.is_empty());
}
