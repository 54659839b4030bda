//! The one HTTP client. It sends each request once, to where it was told, and reads only so much of a reply.

use handsim_policy::Time;
use reqwest::{Client, ClientBuilder, RequestBuilder, Response, redirect, retry};
use serde::{Serialize, de::DeserializeOwned};

use crate::config::Endpoint;

/// It follows no redirect, and sends nothing twice.
pub fn client() -> reqwest::Result<Client> {
    client_builder().build()
}

/// For a client like that, with more settings.
pub fn client_builder() -> ClientBuilder {
    // The store's driver uses this provider too. It is an error only if one is installed already.
    #[allow(deprecated, reason = "the other provider adds post-quantum key exchange, but is far slower to build")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    Client::builder()
        .redirect(redirect::Policy::none())
        .retry(retry::never())
        .user_agent(concat!("handsim/", env!("CARGO_PKG_VERSION")))
}

pub fn post(client: &Client, endpoint: &Endpoint, body: &impl Serialize) -> RequestBuilder {
    let request = client.post(endpoint.url.clone()).timeout(endpoint.timeout.into()).json(body);
    endpoint.key.iter().fold(request, RequestBuilder::bearer_auth)
}

/// An error says what went wrong without quoting the reply, which may hold a user's text or a key.
pub async fn json<T: DeserializeOwned>(mut response: Response, limit_bytes: usize) -> Result<T, String> {
    let status = response.status();
    let mut body = Vec::new();
    while let Some(chunk) = response.chunk().await.map_err(describe)? {
        if body.len() + chunk.len() > limit_bytes {
            return Err(format!("its reply is over the limit of {limit_bytes} bytes"));
        }
        body.extend_from_slice(&chunk);
    }
    if !status.is_success() {
        return Err(format!("it answered {status}{}", error_names(&body)));
    }
    serde_json::from_slice(&body)
        .map_err(|error| format!("its reply is not the JSON that was expected, at column {}", error.column()))
}

/// The `type` and `code` of an error in OpenAI's form, such as `context_length_exceeded`, if they are plain names.
fn error_names(body: &[u8]) -> String {
    let body: serde_json::Value = serde_json::from_slice(body).unwrap_or_default();
    let is_name = |text: &&str| text.len() <= 64 && text.bytes().all(|byte| byte.is_ascii_lowercase() || byte == b'_');
    let names = ["type", "code"].into_iter().filter_map(|key| body["error"][key].as_str()).filter(is_name);
    names.map(|name| format!(", {name}")).collect()
}

/// Without the URL, whose query may hold a key.
pub fn describe(error: reqwest::Error) -> String {
    let error = error.without_url();
    let causes = std::iter::successors(Some(&error as &dyn std::error::Error), |error| error.source());
    causes.map(ToString::to_string).collect::<Vec<_>>().join(": ")
}

/// As RFC 3339 has it.
pub fn timestamp(time: Time) -> String {
    jiff::Timestamp::from_microsecond(time.0 as i64).unwrap_or(jiff::Timestamp::MAX).to_string()
}
