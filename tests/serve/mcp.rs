//! The Host against a server on the official TypeScript SDK.

use super::*;

const SUPPLIER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/serve/supplier.js");

#[tokio::test(flavor = "multi_thread")]
async fn calls_reach_real_servers_over_http_and_stdio_with_only_what_each_receives() {
    let site = Site::new("").await;
    let mut node = tokio::process::Command::new("node");
    node.args([SUPPLIER, "http"]).env("CALLS", site.path("public")).kill_on_drop(true);
    let public = Process::start(node).await;
    let sources = format!(
        "[serve.sources]\npublic_fund = {{ url = {:?}, key_env = \"FUND_KEY\" }}\nprivate_fund = {{ command = [\"node\", {SUPPLIER:?}], env = [\"CALLS\"] }}",
        public.url
    );
    let base = std::fs::read_to_string(site.path("base.toml")).unwrap();
    site.write("base.toml", &(base[..base.find("sources = ").unwrap()].to_owned() + &sources));
    site.edit("sources.private_fund.receives = [\"user\", \"scope\"]");
    let mut command = site.command("serve deployment.toml --listen 127.0.0.1:0");
    command.env("CALLS", site.path("private")).env("FUND_KEY", "fund-key");
    let process = Process::start(command).await;

    let (alice, world) = (process.user("alice"), &site.world);
    world.script([
        calls("public_fund__get_fund_profile", json!({ "fund": "SYN-FUND-ALPHA" })),
        calls("public_fund__get_fund_profile", json!({ "fund": "SYN-FUND-BETA" })),
        calls(
            "public_fund__get_nav_history",
            json!({ "fund": "SYN-FUND-BETA", "from": "2026-01-01", "to": "2026-02-01" }),
        ),
        calls("private_fund__list_holdings", json!({})),
        calls("private_fund__sell_everything", json!({})),
        calls("private_fund__request_prospectus", json!({ "fund": "SYN-PRIVATE-GAMMA" })),
        asks("More?"),
    ]);
    let parked = alice.say(&alice.open("private-cn").await, "Everything.", None).await;
    let results = world.results();
    assert_eq!(
        [&results[0]["text"], &results[1]["text"], &results[1]["error"]],
        ["Short bonds.", "No such fund.", "tool-error"]
    );
    assert!(text(&results[2]["text"]).contains("over the limit"), "{}", results[2]);
    assert_eq!([&results[4]["error"], &results[5]["text"]], ["not-declared", "Sent."]);
    assert!(!world.last_request()["tools"].to_string().contains("sell_everything"));

    world.script([says(&format!("Bonds [{}].", text(&results[0]["id"])))]);
    alice.respond(&parked, json!({ "answer": "No." })).await;
    let cited = json!([{ "id": results[0]["id"], "source": "public_fund", "dataDate": "2026-06-30", "opens": true, "passage": "Short bonds." }]);
    assert_eq!(alice.rested(&parked).await["publication"]["citations"], cited);

    let received = |source: &str| -> Vec<Value> {
        std::fs::read_to_string(site.path(source))
            .unwrap()
            .lines()
            .map(|line| serde_json::from_str(line).unwrap())
            .collect()
    };
    let (public, private) = (received("public"), received("private"));
    assert!(
        public.len() == 3
            && public
                .iter()
                .all(|call| call["key"] == "Bearer fund-key" && !call["meta"].to_string().contains("handsim"))
    );
    let [holdings, died, again] = &private[..] else { panic!("{private:?}") };
    assert_eq!([&holdings["meta"]["handsim/user"], &holdings["meta"]["handsim/scope"]["tenant"]], ["alice", "a"]);
    assert_eq!([&holdings["modelKey"], &holdings["meta"]["handsim/idempotencyKey"]], [&Value::Null; 2]);
    assert_eq!(text(&died["meta"]["handsim/idempotencyKey"]), text(&again["meta"]["handsim/idempotencyKey"]));
}
