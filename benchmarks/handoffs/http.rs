//! The server of `handsim serve`, and a client that does what its page does: open, submit, and follow each Run's events.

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

use crate::{
    Client, Fallible,
    script::{QUESTION, SCENARIO, Script, TARGET, USER},
};

/// What comes before the 32 bytes of an Ed25519 key in PKCS #8.
const KEY_PREFIX: &[u8] = b"\x30\x2e\x02\x01\x00\x30\x05\x06\x03\x2b\x65\x70\x04\x22\x04\x20";

pub struct Http {
    client: reqwest::Client,
    url: String,
    token: String,
}

pub async fn start(database: &Database, is_scripted_in_process: bool) -> Fallible<Http> {
    let (key, folder) = (EncodingKey::from_ed_der(&[KEY_PREFIX, &[1; 32]].concat()), tempfile::tempdir()?);
    let keys = json!({ "keys": [Jwk::from_encoding_key(&key, Algorithm::EdDSA)?] });
    std::fs::write(folder.path().join("keys.json"), keys.to_string())?;
    let claims = json!({ "iss": "issuer", "aud": "handsim", "sub": USER, "exp": u32::MAX });
    let token = jsonwebtoken::encode(&Header::new(Algorithm::EdDSA), &claims, &key)?;

    let mut table = Demo::serve(&SCENARIO).await?;
    table["auth"] = json!({ "issuer": "issuer", "audience": "handsim", "keys": "keys.json" });
    let settings = serde_json::from_value::<Config>(table)?.check(&SCENARIO.deployment, folder.path(), None)?;
    let adapt = |ports: &mut Ports| {
        if is_scripted_in_process {
            (ports.model, ports.tools, ports.eligibility) = (Arc::new(Script), Arc::new(Script), Arc::new(Script));
        }
    };
    let server = Server::start_with(settings, Backing::postgres(database, &SCENARIO.deployment), adapt).await?;
    let listener = TcpListener::bind("127.0.0.1:0").await?;
    let url = format!("http://{}/v1", listener.local_addr()?);
    tokio::spawn(server.serve(listener, pending()));
    Ok(Http { client: client()?, url, token })
}

impl Client for Http {
    fn hand_off(&self, id: String) -> BoxFuture<'_, Fallible<String>> {
        Box::pin(async move {
            let conversation = self.post("conversations", json!({ "clientConversationId": id })).await?;
            let message =
                json!({ "clientMessageId": id, "content": QUESTION, "businessHandoffTarget": { "agentId": TARGET } });
            let source = self.post(&format!("conversations/{}/messages", text(&conversation["id"])?), message).await?;
            let source = self.follow(&source["id"]).await?;
            let target = self.follow(&source["target"]["runId"]).await?;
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
