//! Who is calling: the user and the permission scope, from the claims of a verified JWT.

use std::{
    sync::{Arc, RwLock},
    time::Duration,
};

use handsim_policy::{Caller, Scope, Text};
use jsonwebtoken::{
    AlgorithmFamily, DecodingKey, Validation,
    jwk::{Jwk, PublicKeyUse},
};
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::{Map, Value};
use tokio::{sync::Mutex, time::Instant};

use crate::{
    config::{Claims, Keys, TokenSettings},
    http,
};

/// Keys are read again this often, so that one which was withdrawn stops counting.
const REFRESH_EVERY: Duration = Duration::from_secs(300);
/// A token with an unknown key has them read at once, but not more often than this.
const REFRESH_AT_MOST_EVERY: Duration = Duration::from_secs(5);
const FETCH_TIMEOUT: Duration = Duration::from_secs(10);
const KEYS_LIMIT_BYTES: usize = 1 << 20;
const LEEWAY_SECONDS: u64 = 30;
/// OpenID Connect's limit for `sub`.
const USER_LIMIT_BYTES: usize = 255;

pub struct Verifier {
    settings: TokenSettings,
    client: reqwest::Client,
    keys: RwLock<Arc<[Key]>>,
    /// When the keys were last asked for.
    asked: Mutex<Option<Instant>>,
}

struct Key {
    id: Option<String>,
    key: DecodingKey,
}

#[derive(Deserialize)]
struct KeySet {
    keys: Vec<Value>,
}

impl Verifier {
    pub async fn start(settings: TokenSettings, client: reqwest::Client) -> Result<Arc<Self>, String> {
        let keys = RwLock::new(read(&settings.keys, &client).await?);
        Ok(Arc::new(Self { settings, client, keys, asked: Mutex::default() }))
    }

    pub async fn keep_fresh(self: Arc<Self>) {
        loop {
            tokio::time::sleep(REFRESH_EVERY).await;
            self.refresh().await;
        }
    }

    /// An error says what is wrong with the token, and never quotes it.
    pub async fn caller(&self, token: &str) -> Result<Caller, &'static str> {
        let header = jsonwebtoken::decode_header(token).map_err(|_| "the token is no signed JWT")?;
        let fits = |key: &&Key| header.kid.is_none() || key.id.is_none() || key.id == header.kid;
        if !self.keys().iter().any(|key| fits(&key)) {
            self.refresh().await;
        }
        let mut refusal = "no known key signed the token";
        for key in self.keys().iter().filter(fits) {
            // The key decides which algorithms count, and not the token.
            let mut rules = Validation::new_for_family(key.key.family());
            rules.set_issuer(&[&self.settings.issuer]);
            rules.set_audience(&[&self.settings.audience]);
            rules.set_required_spec_claims(&["exp", "iss", "aud"]);
            (rules.validate_nbf, rules.leeway) = (true, LEEWAY_SECONDS);
            use jsonwebtoken::errors::ErrorKind::*;
            match jsonwebtoken::decode(token, &key.key, &rules).map_err(|error| error.into_kind()) {
                Ok(verified) => return caller(&verified.claims, &self.settings.claims),
                Err(ExpiredSignature | ImmatureSignature) => refusal = "the token has expired, or is not valid yet",
                Err(InvalidIssuer | InvalidAudience) => {
                    refusal = "the token is from another issuer, or for another audience"
                }
                Err(MissingRequiredClaim(_)) => refusal = "the token lacks `exp`, `iss` or `aud`",
                Err(_) => {}
            }
        }
        Err(refusal)
    }

    fn keys(&self) -> Arc<[Key]> {
        self.keys.read().expect("nothing panics while it holds the keys").clone()
    }

    /// If they cannot be read, those in hand stay.
    async fn refresh(&self) {
        let mut asked = self.asked.lock().await;
        if asked.is_some_and(|at| at.elapsed() < REFRESH_AT_MOST_EVERY) {
            return;
        }
        match read(&self.settings.keys, &self.client).await {
            Ok(keys) => *self.keys.write().expect("nothing panics while it holds the keys") = keys,
            Err(cause) => tracing::warn!(cause, "the keys for tokens stay as they were"),
        }
        *asked = Some(Instant::now());
    }
}

async fn read(keys: &Keys, client: &reqwest::Client) -> Result<Arc<[Key]>, String> {
    let (place, set): (String, Result<KeySet, String>) = match keys {
        Keys::File(path) => {
            let bytes = tokio::fs::read(path).await.map_err(|error| error.to_string());
            let parse = |bytes: Vec<u8>| serde_json::from_slice(&bytes).map_err(|_| "it is no JSON Web Key Set".into());
            (path.display().to_string(), bytes.and_then(parse))
        }
        Keys::Url(url) => {
            let response = client.get(url.clone()).timeout(FETCH_TIMEOUT).send().await.map_err(http::describe);
            (
                format!("{}{}", url.host_str().unwrap_or_default(), url.path()),
                async { http::json(response?, KEYS_LIMIT_BYTES).await }.await,
            )
        }
    };
    let failed = |cause: &str| format!("cannot read the keys for tokens from {place}: {cause}");
    // A set may hold keys of other kinds and for other uses. A shared secret that anyone can fetch is none.
    let usable = set.map_err(|cause| failed(&cause))?.keys.into_iter().filter_map(|jwk| {
        let jwk = Jwk::deserialize(jwk)
            .ok()
            .filter(|jwk| jwk.common.public_key_use.as_ref().is_none_or(|it| *it == PublicKeyUse::Signature))?;
        let key = DecodingKey::from_jwk(&jwk)
            .ok()
            .filter(|key| key.family() != AlgorithmFamily::Hmac || matches!(keys, Keys::File(_)))?;
        Some(Key { id: jwk.common.key_id, key })
    });
    Some(usable.collect::<Arc<[Key]>>())
        .filter(|usable| !usable.is_empty())
        .ok_or_else(|| failed("none of them verifies signatures"))
}

/// A claim of the wrong type is refused. Reading it as absent would give another scope than its issuer meant.
fn caller(claims: &Map<String, Value>, names: &Claims) -> Result<Caller, &'static str> {
    fn claim<T: DeserializeOwned + Default>(claims: &Map<String, Value>, name: &str) -> Result<T, &'static str> {
        let value = claims.get(name).filter(|value| !value.is_null());
        value.map_or(Ok(T::default()), |value| {
            T::deserialize(value).map_err(|_| "a claim for the user or the scope has the wrong type")
        })
    }
    let user: Text = claim(claims, &names.user)?;
    if !(1..=USER_LIMIT_BYTES).contains(&user.len()) || user.contains(char::is_control) {
        return Err("the token names no user of 1 to 255 bytes without control characters");
    }
    let scope = Scope {
        tenant: claim(claims, &names.tenant)?,
        region: claim(claims, &names.region)?,
        clearance: claim(claims, &names.clearance)?,
        compartments: claim(claims, &names.compartments)?,
    };
    Ok(Caller { user: user.as_str().into(), scope: Arc::new(scope) })
}
