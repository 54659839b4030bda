//! One user's requests to one process.

use jsonwebtoken::{EncodingKey, Header};
use reqwest::{Method, RequestBuilder, Response};

use super::*;

#[derive(Clone)]
pub struct Client {
    pub url: String,
    pub token: Option<String>,
    http: reqwest::Client,
}

/// An event's id, name and data.
pub type Event = (u32, String, Value);

pub struct Events {
    response: Response,
    unread: Vec<u8>,
}

pub fn claims(more: Value) -> Value {
    let mut claims =
        json!({ "iss": "https://issuer.example", "aud": "handsim", "exp": 9_999_999_999_u64, "sub": "alice" });
    claims.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
    claims.as_object_mut().unwrap().retain(|_, value| !value.is_null());
    claims
}

pub fn token(more: Value) -> String {
    jsonwebtoken::encode(&Header::default(), &claims(more), &EncodingKey::from_secret(SIGNING_KEY).unwrap()).unwrap()
}

impl Process {
    pub fn user(&self, name: &str) -> Client {
        self.with_token(Some(token(json!({ "sub": name, "tenant": "a" }))))
    }

    pub fn with_token(&self, token: Option<String>) -> Client {
        Client { url: self.url.clone(), token, http: handsim::server::client().unwrap() }
    }
}

impl Client {
    pub fn request(&self, method: Method, path: &str) -> RequestBuilder {
        self.token.iter().fold(self.http.request(method, format!("{}{path}", self.url)), RequestBuilder::bearer_auth)
    }

    pub async fn send(&self, method: Method, path: &str, body: Option<&Value>) -> (u16, Value) {
        answer(body.into_iter().fold(self.request(method, path), RequestBuilder::json)).await
    }

    pub async fn get(&self, path: &str) -> Value {
        succeeded(self.send(Method::GET, path, None).await)
    }

    pub async fn post(&self, path: &str, body: Value) -> Value {
        succeeded(self.send(Method::POST, path, Some(&body)).await)
    }

    pub async fn open(&self, agent: &str) -> Value {
        self.post("/v1/conversations", json!({ "agentId": agent })).await["id"].take()
    }

    /// The text is its client id too.
    pub async fn submit(&self, conversation: &Value, content: &str, target: Option<&str>) -> Value {
        let target = target.map(|agent| json!({ "agentId": agent }));
        let message = json!({ "clientMessageId": content, "content": content, "businessHandoffTarget": target });
        self.post(&format!("/v1/conversations/{}/messages", text(conversation)), message).await
    }

    /// The latest Run of the case, once that has ended or waits on the user.
    pub async fn rested(&self, run: &Value) -> Value {
        let mut id = run["id"].clone();
        eventually("the end of a Run", async || {
            let (_, run) = self.send(Method::GET, &format!("/v1/runs/{}", text(&id)), None).await;
            if run["target"].is_object() {
                id = run["target"]["runId"].clone();
            }
            run["state"].as_str().is_some_and(|state| !["running", "handed-off"].contains(&state)).then_some(run)
        })
        .await
    }

    pub async fn say(&self, conversation: &Value, content: &str, target: Option<&str>) -> Value {
        self.rested(&self.submit(conversation, content, target).await).await
    }

    pub async fn respond(&self, run: &Value, response: Value) -> Value {
        self.post(&format!("/v1/interactions/{}/response", text(&run["waitsOn"])), response).await
    }

    /// `None` is a stream with nothing more to come.
    pub async fn events(&self, run: &Value, after: u32) -> Option<Events> {
        let request =
            self.request(Method::GET, &format!("/v1/runs/{}/events", text(&run["id"]))).header("last-event-id", after);
        let response = request.send().await.unwrap().error_for_status().unwrap();
        (response.status() == 200).then_some(Events { response, unread: Vec::new() })
    }
}

pub async fn answer(request: RequestBuilder) -> (u16, Value) {
    let response = request.send().await.unwrap();
    let status = response.status().as_u16();
    if status >= 400 {
        assert_eq!(response.headers()["content-type"], "application/problem+json");
    }
    let body = response.text().await.unwrap();
    (status, serde_json::from_str(&body).unwrap_or(body.into()))
}

#[track_caller]
fn succeeded((status, body): (u16, Value)) -> Value {
    assert!(status < 300, "{body}");
    body
}

impl Events {
    pub async fn next(&mut self) -> Option<Event> {
        loop {
            let Some(end) = self.unread.windows(2).position(|pair| pair == b"\n\n") else {
                self.unread.extend(self.response.chunk().await.unwrap()?);
                continue;
            };
            let block = String::from_utf8(self.unread.drain(..end + 2).collect()).unwrap();
            // A comment keeps the connection alive.
            if let [id, name, data] =
                block.lines().filter_map(|line| Some(line.split_once(": ")?.1)).collect::<Vec<_>>()[..]
            {
                return Some((id.parse().unwrap(), name.into(), serde_json::from_str(data).unwrap()));
            }
            assert_eq!(block.trim(), ":");
        }
    }

    pub async fn names(mut self) -> Vec<String> {
        let mut names = Vec::new();
        while let Some((_, name, _)) = self.next().await {
            names.push(name);
        }
        names
    }
}
