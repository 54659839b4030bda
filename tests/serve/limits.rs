//! Past a limit comes a refusal, and nothing is stored.

use reqwest::Method;
use tokio::{
    io::{AsyncReadExt, AsyncWriteExt},
    net::TcpStream,
};

use super::*;

/// A request whose body is announced and never comes.
async fn announce(client: &Client, bytes: usize) -> TcpStream {
    let (host, token) = (client.url.trim_start_matches("http://"), client.token.as_ref().unwrap());
    let mut stream = TcpStream::connect(host).await.unwrap();
    let head = format!(
        "POST /v1/conversations HTTP/1.1\r\nhost: {host}\r\nauthorization: Bearer {token}\r\ncontent-length: {bytes}\r\n\r\n"
    );
    stream.write_all(head.as_bytes()).await.unwrap();
    stream
}

#[tokio::test(flavor = "multi_thread")]
async fn what_is_too_large_too_deep_or_malformed_is_refused_and_not_stored() {
    let site = Site::new("limits.message_bytes = 1000").await;
    let process = site.serve().await;
    let alice = process.user("alice");
    let conversation = alice.open("fund-cn").await;
    let path = format!("/v1/conversations/{}/messages", text(&conversation));
    let message = |content: &str| json!({ "clientMessageId": "m", "content": content }).to_string();
    for (body, status, detail) in [
        (message(&"x".repeat(1001)), 413, "limits.message_bytes"),
        (format!("{{\"content\":{}", "[".repeat(50_000)), 413, "nested"),
        (message("x").replace("content", "contents"), 400, "unknown field `contents`"),
        (message("x").replace("\"x\"", "\"\\ud800\""), 400, "hex escape"),
        (message("x").replace('}', ",\"interactionProfile\":\"other@2\"}"), 400, "concurrent-conversation@1"),
        (String::new(), 400, "missing field"),
    ] {
        let (found, problem) = answer(alice.request(Method::POST, &path).body(body)).await;
        assert!(found == status && text(&problem["detail"]).contains(detail), "{problem}");
    }
    let mut head = [0; 12];
    announce(&alice, 1 << 30).await.read_exact(&mut head).await.unwrap();
    assert_eq!(&head, b"HTTP/1.1 413");
    let (host, token) = (alice.url.trim_start_matches("http://"), alice.token.as_ref().unwrap());
    let mut unannounced = TcpStream::connect(host).await.unwrap();
    let start = format!(
        "POST {path} HTTP/1.1\r\nhost: {host}\r\nauthorization: Bearer {token}\r\ntransfer-encoding: chunked\r\n\r\nffffff\r\n"
    );
    unannounced.write_all((start + &" ".repeat(6000 + 65_536 + 1)).as_bytes()).await.unwrap();
    unannounced.read_exact(&mut head).await.unwrap();
    assert_eq!(&head, b"HTTP/1.1 413");
    assert_eq!(site.count("select count(*) from commits").await, 0);

    // Each of these bytes takes six in JSON.
    assert_eq!(alice.say(&conversation, &"\0".repeat(1000), None).await["message"]["content"], "\0".repeat(1000));
}

#[tokio::test(flavor = "multi_thread")]
async fn past_the_requests_in_flight_comes_429_and_health_still_answers() {
    handsim::server::raise_file_limit();
    let site = Site::new("").await;
    let process = site.serve().await;
    let alice = process.user("alice");
    let mut held = Vec::new();
    // One of them is refused if it comes while a probe has its place.
    let problem = eventually("a full process", async || {
        for _ in 0..if held.is_empty() { 1024 } else { 1 } {
            held.push(announce(&alice, 2).await);
        }
        Some(alice.send(Method::GET, "/v1/me", None).await).filter(|(status, _)| *status == 429)
    })
    .await;
    assert_eq!((&problem.1["code"], alice.get("/healthz").await), (&json!("busy"), json!("ok\n")));
    drop(held);
    eventually("room", async || (alice.send(Method::GET, "/v1/me", None).await.0 == 200).then_some(())).await;
    assert_eq!(site.count("select count(*) from conversations").await, 0);
}
