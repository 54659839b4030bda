//! The model and the eligibility source, when they misbehave.

use super::*;

#[tokio::test(flavor = "multi_thread")]
async fn errors_and_cut_off_output_are_tried_again_and_retry_after_is_kept() {
    let site = Site::new("").await;
    let process = site.serve().await;
    let (alice, world) = (process.user("alice"), &site.world);
    let half_a_call =
        json!({ "tool_calls": [{ "function": { "name": "ask_user", "arguments": "{\"question\":\"Half?\"}" } }] });
    world.script([
        Turn::Status(429, &[("retry-after", "2")]),
        completion("length", half_a_call),
        Turn::Status(503, &[]),
        says("Whole."),
    ]);
    let conversation = alice.open("fund-cn").await;
    let run = alice.say(&conversation, "Hello.", None).await;
    assert_eq!([&run["publication"]["content"], &run["interactions"]], [&json!("Whole."), &json!([])]);
    let requests = std::mem::take(&mut world.known().requests);
    assert!(requests.len() == 4 && requests[1].0 - requests[0].0 >= Duration::from_secs(2));
    assert_eq!(requests[0].1["authorization"], format!("Bearer {MODEL_KEY}"));
    assert_eq!([&requests[0].2["model"], &requests[0].2["temperature"]], [&json!("scripted"), &json!(0)]);

    let redirect = Turn::Status(307, &[("location", "/v1/chat/completions")]);
    world.script([
        Turn::Status(401, &[]),
        completion("length", json!({ "content": "Half an" })),
        says(" [result-1]"),
        Turn::Body(json!({})),
        redirect,
    ]);
    let run = alice.say(&conversation, "Again.", None).await;
    assert_eq!([&run["state"], &run["reason"]], ["failed", "unavailable"]);
    assert!(process.log().contains("401 Unauthorized, invalid_api_key") && !process.log().contains(MODEL_KEY));
    assert!(
        text(&alice.get("/metrics").await)
            .contains("handsim_run_states_total{state=\"failed\",reason=\"unavailable\"} 1")
    );
}

#[tokio::test(flavor = "multi_thread")]
async fn a_wait_that_one_run_was_given_costs_another_nothing() {
    let site = Site::new("").await;
    let process = site.serve().await;
    let alice = process.user("alice");
    site.world.script([Turn::Status(429, &[("retry-after", "300")])]);
    let waiting = alice.submit(&alice.open("fund-cn").await, "First.", None).await;
    eventually("the model's call", async || (site.world.asked() == 1).then_some(())).await;
    assert_eq!(alice.say(&alice.open("fund-cn").await, "Second.", None).await["state"], "published");
    assert_eq!(alice.get(&format!("/v1/runs/{}", text(&waiting["id"]))).await["state"], "running");
}

#[tokio::test(flavor = "multi_thread")]
async fn a_call_that_cannot_be_read_is_denied_and_the_model_is_told_in_a_valid_request() {
    let site = Site::new("").await;
    let process = site.serve().await;
    let (alice, world) = (process.user("alice"), &site.world);
    world.script([
        calls_raw("public_fund__get_fund_profile", "{\"fund\": \"SYN-"),
        calls_raw("public_fund__get_fund_profile", "[1]"),
        calls("ask_user", json!({ "text": "Which?" })),
        calls("no such\ntool", json!({})),
        asks(" "),
        calls_raw("public_fund__get_fund_profile", &format!("{{\"fund\":{}{}}}", "[".repeat(120), "]".repeat(120))),
        says("Sorry [result-0-0-0]."),
    ]);
    let run = alice.say(&alice.open("fund-cn").await, "Hello.", None).await;
    assert_eq!([&run["publication"]["content"], &run["publication"]["citations"]], [&json!("Sorry."), &json!([])]);
    let errors: Vec<_> = world.results().into_iter().map(|mut result| result["error"].take()).collect();
    assert_eq!(
        errors,
        ["bad-arguments", "bad-arguments", "bad-arguments", "not-declared", "bad-arguments", "bad-arguments"]
    );
    let (request, mut ids) = (world.last_request(), std::collections::BTreeSet::new());
    for call in request["messages"].as_array().unwrap().iter().filter_map(|message| message["tool_calls"].get(0)) {
        assert!(serde_json::from_str::<Value>(text(&call["function"]["arguments"])).unwrap().is_object());
        assert!(ids.insert(text(&call["id"])) && !text(&call["function"]["name"]).contains([' ', '\n']));
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn skills_experts_knowledge_and_memory_are_functions_and_the_scope_comes_from_the_token() {
    let site = Site::new(
        r#"agents.fund-cn = { skills = ["brief"], experts = ["reader"], knowledge = ["the kb"] }
        skills.brief.prompt = "Be brief."
        experts.reader = { prompt = "Read.", tools = ["the kb__search"] }
        [knowledge."the kb"]
        readers = ["fund-cn"]
        documents = [{ id = "a", text = "Fee A.", scope.tenant = "a" }, { id = "b", text = "Fee B.", scope.tenant = "b" }]"#,
    )
    .await;
    let process = site.serve().await;
    let (alice, world) = (process.user("alice"), &site.world);
    let conversation = alice.open("fund-cn").await;
    world.script([
        calls("remember", json!({ "kind": "risk", "value": "low" })),
        calls("delegate_to_expert", json!({ "expert": "reader", "task": "Fees?" })),
        asks("Go on?"),
    ]);
    let parked = alice.say(&conversation, "Hello.", None).await;
    let offered = world.last_request()["tools"].take();
    assert_eq!([&offered[1]["function"]["name"], &offered[2]], [&json!("ask_user"), &Value::Null]);

    let candidate = alice.get("/v1/memories").await["items"][0]["id"].take();
    assert_eq!(alice.post(&format!("/v1/memories/{}/keep", text(&candidate)), json!({})).await["state"], "confirmed");
    world.script([
        calls(text(&offered[0]["function"]["name"]), json!({ "query": "fee" })),
        says("One fee."),
        calls("use_skill", json!({ "skill": "brief" })),
    ]);
    alice.respond(&parked, json!({ "answer": "Yes." })).await;
    assert_eq!(alice.rested(&parked).await["state"], "published");
    let all: String = world.known().requests.iter().map(|it| it.2.to_string()).collect();
    let last = world.last_request();
    assert!(all.contains("Fee A.") && !all.contains("Fee B."));
    assert!(
        text(&last["messages"][0]["content"]).contains("Be brief.")
            && text(&last["messages"][1]["content"]).contains(r#""value":"low""#)
    );
    assert_eq!(world.results()[1]["report"], "One fee.");
}

#[tokio::test(flavor = "multi_thread")]
async fn any_doubt_about_eligibility_is_unavailable() {
    let site = Site::new("").await;
    let process = site.serve().await;
    let alice = process.user("alice");
    let conversation = alice.open("private-cn").await;
    for (change, reason) in [
        (json!({ "user": "bo" }), "eligibility-unavailable"),
        (json!({ "operator": "entity-c" }), "eligibility-unavailable"),
        (json!({ "state": "Eligible" }), "eligibility-unavailable"),
        (json!({ "revision": null }), "eligibility-unavailable"),
        (json!({ "validUntil": "2999-01-01" }), "eligibility-unavailable"),
        (json!({ "validFrom": "2998-01-01T00:00:00Z" }), "eligibility-unavailable"),
        (json!({ "validUntil": "2021-01-01T00:00:00Z" }), "eligibility-expired"),
        (json!({ "state": "pending" }), "eligibility-pending"),
    ] {
        site.world.known().eligibility = change.clone();
        assert_eq!(alice.say(&conversation, &change.to_string(), None).await["reason"], reason, "{change}");
    }
    assert_eq!(site.world.asked(), 0);
}
