//! The server of `handsim serve`, and a client with a signed token.

use std::{future::pending, sync::Arc};

use futures_util::future::BoxFuture;
use handsim::{
    actors::Ports,
    drill::Demo,
    server::{Backing, Config, Server, client},
    storage::Database,
};
use jsonwebtoken::{Algorithm, EncodingKey, Header, jwk::Jwk};
use serde_json::{Value, json};
use tokio::net::TcpListener;
use uuid::Uuid;

use crate::{
    Client, Fallible, Way,
    script::{QUESTION, SCENARIO, Script, TARGET, USER},
};

/// What comes before the 32 bytes of an Ed25519 key in PKCS #8.
const KEY_PREFIX: &[u8] = b"\x30\x2e\x02\x01\x00\x30\x05\x06\x03\x2b\x65\x70\x04\x22\x04\x20";

pub struct Http {
    client: reqwest::Client,
    url: String,
    token: String,
    way: Way,
}

pub async fn start(database: &Database, way: Way) -> Fallible<Http> {
    let (key, folder) = (EncodingKey::from_ed_der(&[KEY_PREFIX, &[1; 32]].concat()), tempfile::tempdir()?);
    let keys = json!({ "keys": [Jwk::from_encoding_key(&key, Algorithm::EdDSA)?] });
    std::fs::write(folder.path().join("keys.json"), keys.to_string())?;
    let claims = json!({ "iss": "issuer", "aud": "handsim", "sub": USER, "exp": u32::MAX });
    let token = jsonwebtoken::encode(&Header::new(Algorithm::EdDSA), &claims, &key)?;

    let mut table = Demo::serve(&SCENARIO).await?;
    table["auth"] = json!({ "issuer": "issuer", "audience": "handsim", "keys": "keys.json" });
    let settings = serde_json::from_value::<Config>(table)?.check(&SCENARIO.deployment, folder.path(), None)?;
    let adapt = |ports: &mut Ports| {
        if way != Way::AllHttp {
            (ports.model, ports.tools, ports.eligibility) = (Arc::new(Script), Arc::new(Script), Arc::new(Script));
        }
    };
    let server = Server::start_with(settings, Backing::postgres(database, &SCENARIO.deployment), adapt).await?;
    let listener = TcpListener::bind("127.0.0.1:0").await?;
    let url = format!("http://{}/v1", listener.local_addr()?);
    tokio::spawn(server.serve(listener, pending()));
    Ok(Http { client: client()?, url, token, way })
}

impl Client for Http {
    fn open(&self, key: String) -> BoxFuture<'_, Fallible<Uuid>> {
        Box::pin(async move {
            Ok(text(&self.post("conversations", json!({ "clientConversationId": key })).await?["id"])?.parse()?)
        })
    }

    fn hand_off(&self, conversation: Uuid) -> BoxFuture<'_, Fallible<String>> {
        Box::pin(async move {
            let target = json!({ "agentId": TARGET });
            let message = json!({ "clientMessageId": "first", "content": QUESTION, "businessHandoffTarget": target });
            let path = format!("conversations/{conversation}/messages");
            let target = if self.way == Way::Events {
                let source = self.follow(&self.post(&path, message).await?["id"]).await?;
                self.follow(&source["target"]["runId"]).await?
            } else {
                self.post(&format!("{path}?wait=60"), message).await?
            };
            Ok(text(&target["publication"]["content"])?.into())
        })
    }
}

impl Http {
    async fn post(&self, path: &str, body: Value) -> Fallible<Value> {
        let request = self.client.post(format!("{}/{path}", self.url)).bearer_auth(&self.token).json(&body);
        Ok(request.send().await?.error_for_status()?.json().await?)
    }

    /// The Run, as its last event has it.
    async fn follow(&self, run: &Value) -> Fallible<Value> {
        let request = self.client.get(format!("{}/runs/{}/events", self.url, text(run)?)).bearer_auth(&self.token);
        let events = request.send().await?.error_for_status()?.text().await?;
        Ok(serde_json::from_str(events.lines().rev().find_map(|it| it.strip_prefix("data: ")).ok_or("no event")?)?)
    }
}

fn text(value: &Value) -> Fallible<&str> {
    Ok(value.as_str().ok_or("a field is missing")?)
}
