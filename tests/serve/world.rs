//! A model, an eligibility source and a key server on loopback. They keep all that they receive.

use std::{
    collections::VecDeque,
    sync::{Arc, Mutex, MutexGuard},
};

use axum::{
    Json, Router,
    extract::State,
    http::{HeaderMap, StatusCode},
    response::{IntoResponse, Response},
    routing::{get, post},
};

use super::*;

pub enum Turn {
    Body(Value),
    Status(u16, &'static [(&'static str, &'static str)]),
    Hang,
}

#[derive(Default)]
pub struct Known {
    /// When they run out, the model answers.
    pub turns: VecDeque<Turn>,
    pub requests: Vec<(std::time::Instant, HeaderMap, Value)>,
    /// What differs from a fresh yes about whoever was asked about.
    pub eligibility: Value,
    pub keys: Value,
}

#[derive(Clone)]
pub struct World {
    pub url: String,
    known: Arc<Mutex<Known>>,
}

pub fn completion(finish_reason: &str, message: Value) -> Turn {
    Turn::Body(json!({ "choices": [{ "finish_reason": finish_reason, "message": message }] }))
}

pub fn says(content: &str) -> Turn {
    completion("stop", json!({ "content": content }))
}

pub fn calls_raw(name: &str, arguments: &str) -> Turn {
    completion(
        "tool_calls",
        json!({ "tool_calls": [{ "id": "same", "function": { "name": name, "arguments": arguments } }] }),
    )
}

pub fn calls(name: &str, arguments: Value) -> Turn {
    calls_raw(name, &arguments.to_string())
}

pub fn asks(question: &str) -> Turn {
    calls("ask_user", json!({ "question": question }))
}

pub fn hands_off(agent: &str) -> Turn {
    calls("request_business_handoff", json!({ "agent": agent }))
}

impl World {
    pub async fn start() -> Self {
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let world = Self { url: format!("http://{}", listener.local_addr().unwrap()), known: Arc::default() };
        let routes = Router::new()
            .route("/v1/chat/completions", post(complete))
            .route("/eligibility", post(eligibility))
            .route("/keys", get(async |State(world): State<World>| Json(world.known().keys.clone())))
            .layer(axum::extract::DefaultBodyLimit::disable());
        tokio::spawn(axum::serve(listener, routes.with_state(world.clone())).into_future());
        world
    }

    pub fn known(&self) -> MutexGuard<'_, Known> {
        self.known.lock().unwrap()
    }

    pub fn script(&self, turns: impl IntoIterator<Item = Turn>) {
        self.known().turns.extend(turns);
    }

    pub fn asked(&self) -> usize {
        self.known().requests.len()
    }

    pub fn last_request(&self) -> Value {
        self.known().requests.last().unwrap().2.clone()
    }

    /// What the model was last told of its calls.
    pub fn results(&self) -> Vec<Value> {
        let request = self.last_request();
        let results = request["messages"].as_array().unwrap().iter().filter(|message| message["role"] == "tool");
        results.map(|message| serde_json::from_str(text(&message["content"])).unwrap()).collect()
    }
}

async fn complete(State(world): State<World>, headers: HeaderMap, Json(request): Json<Value>) -> Response {
    world.known().requests.push((std::time::Instant::now(), headers, request));
    let turn = world.known().turns.pop_front();
    match turn.unwrap_or_else(|| says("Done.")) {
        Turn::Body(body) => Json(body).into_response(),
        Turn::Status(status, headers) => {
            let headers: HeaderMap =
                headers.iter().map(|(name, value)| (name.parse().unwrap(), value.parse().unwrap())).collect();
            let error = json!({ "error": { "code": "invalid_api_key", "type": MODEL_KEY, "message": MODEL_KEY } });
            (StatusCode::from_u16(status).unwrap(), headers, Json(error)).into_response()
        }
        Turn::Hang => std::future::pending().await,
    }
}

async fn eligibility(State(world): State<World>, Json(mut answer): Json<Value>) -> Json<Value> {
    let fresh = json!({ "state": "eligible", "revision": "e1", "validFrom": "2020-01-01T00:00:00Z", "validUntil": "2999-01-01T00:00:00Z" });
    let changes = [fresh, world.known().eligibility.clone()];
    answer.as_object_mut().unwrap().extend(changes.iter().filter_map(Value::as_object).flat_map(Clone::clone));
    Json(answer)
}
