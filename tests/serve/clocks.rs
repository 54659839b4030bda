//! Processes that disagree about the time of day.

use handsim::{
    policy::Period,
    server::{Backing, timestamp},
};
use reqwest::Method;

use super::*;

/// Its `Date` header is returned too, to show that the clock is really off.
async fn skewed(site: &Site, offset: &str) -> (Process, String) {
    let library = std::process::Command::new("faketime").args(["-f", "+0", "printenv", "LD_PRELOAD"]).output().unwrap();
    let mut command = site.command("serve deployment.toml --listen 127.0.0.1:0");
    command.env("LD_PRELOAD", String::from_utf8(library.stdout).unwrap().trim());
    command.env("FAKETIME", offset).env("FAKETIME_DONT_FAKE_MONOTONIC", "1");
    let process = Process::start(command).await;
    let response = process.user("alice").request(Method::GET, "/healthz").send().await.unwrap();
    let year = response.headers()["date"].to_str().unwrap().split(' ').nth(3).unwrap().to_owned();
    (process, year)
}

#[tokio::test(flavor = "multi_thread")]
async fn processes_that_are_years_apart_give_the_same_history_and_the_same_expiry() {
    let site = Site::new("").await;
    let ((ahead, later), (behind, earlier)) = (skewed(&site, "+400d").await, skewed(&site, "-400d").await);
    assert!(earlier < later);
    let users = [ahead.user("alice"), behind.user("alice")];
    let hour = Period::seconds(3600);
    site.world.known().eligibility =
        json!({ "validFrom": timestamp(Backing::now()), "validUntil": timestamp(Backing::now() + hour) });
    let conversation = users[0].open("private-cn").await;
    for (user, content) in users.iter().cycle().zip(["1", "2", "3"]) {
        assert_eq!(user.say(&conversation, content, None).await["state"], "published");
    }
    let path = format!("/v1/conversations/{}", text(&conversation));
    let history = users[0].get(&path).await;
    assert!(
        history["history"].as_array().unwrap().iter().map(|it| text(&it["message"]["content"])).eq(["1", "2", "3"])
    );
    assert_eq!(users[1].get(&path).await, history);

    let park = async |user: &Client| {
        site.world.script([hands_off("insurance-cn")]);
        user.submit(&user.open("fund-cn").await, "Cover.", Some("insurance-cn")).await
    };
    let parked = users[1].rested(&park(&users[1]).await).await;
    users[0].respond(&parked, json!({ "confirm": true })).await;
    assert_eq!(users[0].rested(&parked).await["agentId"], "insurance-cn");

    site.edit("limits.confirmation_expires = \"1s\"");
    assert_eq!(site.run("deploy deployment.toml").await.0, 0);
    let run = park(&users[0]).await;
    users[1].events(&run, 0).await.unwrap().names().await;
    assert_eq!(users[1].rested(&run).await["denials"][0]["reason"], "confirmation-expired");
}
