//! Who is let in, and what of others they can see.

use jsonwebtoken::{Algorithm, EncodingKey, Header, jwk::Jwk};
use reqwest::Method;

use super::*;

/// An Ed25519 key, and its public half as a JWK.
fn key_pair(seed: u8) -> (EncodingKey, Value) {
    let pkcs8 = [b"\x30\x2e\x02\x01\x00\x30\x05\x06\x03\x2b\x65\x70\x04\x22\x04\x20", &[seed; 32][..]].concat();
    let key = EncodingKey::from_ed_der(&pkcs8);
    let mut jwk = json!(Jwk::from_encoding_key(&key, Algorithm::EdDSA).unwrap());
    jwk["kid"] = seed.to_string().into();
    (key, jwk)
}

#[tokio::test(flavor = "multi_thread")]
async fn only_a_token_that_is_right_in_every_way_is_let_in_and_none_is_logged() {
    let site = Site::new("").await;
    let process = site.serve().await;
    let good = token(json!({}));
    let forged =
        jsonwebtoken::encode(&Header::default(), &claims(json!({})), &EncodingKey::from_secret(&[7; 32]).unwrap())
            .unwrap();
    let unsigned = format!("eyJhbGciOiJub25lIn0.{}.", good.split('.').nth(1).unwrap());
    let wrong = [
        json!({ "exp": 1 }),
        json!({ "exp": null }),
        json!({ "nbf": 9_999_999_998_u64 }),
        json!({ "iss": "https://other.example" }),
        json!({ "iss": null }),
        json!({ "aud": "other" }),
        json!({ "aud": null }),
        json!({ "sub": null }),
        json!({ "sub": "a\0" }),
        json!({ "clearance": "high" }),
        json!({ "compartments": "finance" }),
    ];
    for token in wrong.map(token).into_iter().chain([forged, unsigned, "x".into()]).map(Some).chain([None]) {
        let (status, problem) = process.with_token(token.clone()).send(Method::GET, "/v1/me", None).await;
        assert_eq!((status, &problem["code"]), (401, &json!("unauthenticated")), "{token:?}");
    }
    assert_eq!(process.with_token(Some(good)).get("/v1/me").await["user"], "alice");
    assert!(!process.log().contains("eyJ"));
}

#[tokio::test(flavor = "multi_thread")]
async fn keys_from_a_url_can_be_rotated_and_a_shared_secret_there_counts_for_nothing() {
    let site = Site::new("").await;
    site.edit(&format!("serve.auth = {{ keys = \"{}/keys\", claims.user = \"email\" }}", site.world.url));
    let secret =
        serde_json::from_str::<Value>(&std::fs::read_to_string(site.path("keys.json")).unwrap()).unwrap()["keys"][0]
            .take();
    site.world.known().keys = json!({ "keys": [key_pair(1).1, secret, { "kty": "future" }] });
    let process = site.serve().await;
    let status = async |token: String| process.with_token(Some(token)).send(Method::GET, "/v1/me", None).await.0;
    let signed = |seed: u8| {
        let header = Header { kid: Some(seed.to_string()), ..Header::new(Algorithm::EdDSA) };
        jsonwebtoken::encode(&header, &claims(json!({ "email": "a@example.org" })), &key_pair(seed).0).unwrap()
    };
    assert_eq!(process.with_token(Some(signed(1))).get("/v1/me").await["user"], "a@example.org");
    assert_eq!(status(token(json!({ "email": "a@example.org" }))).await, 401);
    site.world.known().keys = json!({ "keys": [key_pair(2).1] });
    assert_eq!((status(signed(2)).await, status(signed(1)).await), (200, 401));
}

#[tokio::test(flavor = "multi_thread")]
async fn every_route_answers_another_users_id_as_it_does_no_id() {
    let site = Site::new("").await;
    let process = site.serve().await;
    let (alice, bo) = (process.user("alice"), process.user("bo"));
    let conversation = alice.open("fund-cn").await;
    site.world.script([calls("remember", json!({ "kind": "risk", "value": "low" })), says("Noted."), asks("Which?")]);
    let published = alice.say(&conversation, "First.", None).await;
    let parked = alice.say(&conversation, "Second.", None).await;
    let memories = alice.get("/v1/memories").await;

    let (document, mut tried) = (alice.get("/openapi.json").await, 0);
    for (path, operations) in document["paths"].as_object().unwrap().iter().filter(|(path, _)| path.contains("{id}")) {
        let (id, body) = match path.split('/').nth(2).unwrap() {
            "conversations" => (&conversation, json!({ "clientMessageId": "First.", "content": "First." })),
            "runs" => (if path.ends_with("publication") { &published["id"] } else { &parked["id"] }, json!({})),
            "interactions" => (&parked["waitsOn"], json!({ "answer": "Mine." })),
            "memories" => (&memories["items"][0]["id"], json!({})),
            other => panic!("this test has no id for {other}"),
        };
        for method in operations.as_object().unwrap().keys() {
            let send = async |id: &str| {
                bo.send(method.to_uppercase().parse().unwrap(), &path.replace("{id}", id), Some(&body)).await
            };
            let theirs = send(text(id)).await;
            assert_eq!((theirs.0, &theirs.1["code"]), (404, &json!("not-found")), "{method} {path}");
            assert_eq!([send(&uuid::Uuid::max().to_string()).await, send("none").await], [theirs.clone(), theirs]);
            tried += 1;
        }
    }
    assert_eq!(tried, 11);

    let own = format!("/v1/conversations/{}", text(&bo.open("fund-cn").await));
    for field in ["correctsRunId", "businessHandoffRunId"] {
        let message = json!({ "clientMessageId": "Second.", "content": "Second.", field: parked["id"] });
        assert_eq!(bo.send(Method::POST, &format!("{own}/messages"), Some(&message)).await.0, 404, "{field}");
    }
    assert_eq!(bo.send(Method::GET, &format!("{own}?before={}", text(&parked["id"])), None).await.0, 404);
    assert_eq!(bo.get("/v1/conversations").await["items"].as_array().unwrap().len(), 1);
    assert_eq!(bo.get("/v1/memories").await["items"], json!([]));
    assert_eq!(
        [alice.rested(&published).await, alice.rested(&parked).await, alice.get("/v1/memories").await],
        [published, parked, memories]
    );
}

#[tokio::test(flavor = "multi_thread")]
async fn it_does_not_start_without_what_it_needs_and_says_where_that_goes() {
    let site = Site::new("").await;
    let base = std::fs::read_to_string(site.path("base.toml")).unwrap();
    let without = |start: &str| base.lines().filter(|line| !line.starts_with(start)).collect::<Vec<_>>().join("\n");
    for (file, message) in [
        (without("auth"), "bad.toml:6:2: there is no [serve.auth]"),
        (without("model"), "there is no [serve.model]"),
        (without("eligibility"), "the agent private-cn needs it"),
        (without("sources"), "there is no [serve.sources.private_fund]"),
        (base.replace("MODEL_KEY", "NO_SUCH_KEY"), "the environment variable NO_SUCH_KEY is not set"),
        (base.replace("audience", "audiense"), "did you mean `audience`?"),
        (base.replace("keys.json", "http://issuer.example/keys"), "keys come over https"),
        (base.replace("temperature", "stream"), "handsim sets `stream` itself"),
    ] {
        site.write("bad.toml", &file);
        let (status, said) = site.run("serve bad.toml").await;
        assert!(status == 2 && said.contains(message), "{said}");
    }
    let mut command = site.command("serve deployment.toml");
    command.env_remove("DATABASE_URL");
    assert!(ended(command).await.1.contains("this needs a database"));
    let (status, said) = site
        .run(&format!("serve deployment.toml --listen 127.0.0.1:0 --database-url '{}&dbname=gone'", site.database_url))
        .await;
    assert!(status == 3 && said.contains("cannot connect") && !said.contains("db-password"), "{said}");
}
