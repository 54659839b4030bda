//! The `serve` table: where the real things are. None of it is part of a grant, and none of it is stored.

use std::{
    collections::BTreeMap,
    env,
    path::{Path, PathBuf},
};

use handsim_policy::{AgentName, Caller, Deployment, Invalid, KeyPath, Period, SourceName, Text};
use reqwest::Url;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

/// A `serve` table, as it is written.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    model: Option<ModelTable>,
    auth: Option<AuthTable>,
    eligibility: Option<EligibilityTable>,
    sources: BTreeMap<SourceName, SourceTable>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct ModelTable {
    url: String,
    name: String,
    key_env: Option<String>,
    timeout: Option<Period>,
    #[serde(default)]
    options: Map<String, Value>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct AuthTable {
    issuer: String,
    audience: String,
    keys: String,
    #[serde(default)]
    claims: Claims,
}

/// The name of the claim that holds each part of a caller.
#[derive(Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Claims {
    pub user: String,
    pub tenant: String,
    pub region: String,
    pub clearance: String,
    pub compartments: String,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct EligibilityTable {
    url: String,
    key_env: Option<String>,
    timeout: Option<Period>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct SourceTable {
    url: Option<String>,
    key_env: Option<String>,
    command: Option<Vec<String>>,
    #[serde(default)]
    env: Vec<String>,
}

/// A checked `serve` table with its secrets read. It has no `Debug`, so that it cannot reach a log.
pub struct Settings {
    pub(crate) identity: Identity,
    pub(crate) model: ModelSettings,
    pub(crate) eligibility: Option<Endpoint>,
    pub(crate) sources: BTreeMap<SourceName, Transport>,
}

/// How a server tells who is calling.
pub enum Identity {
    Tokens(Box<TokenSettings>),
    /// A token is a fictional user's name, and no token is the first one's. Only for loopback.
    Demo {
        users: Vec<Caller>,
        examples: Vec<Example>,
    },
}

/// A message that the demo's model has a script for.
#[derive(Clone, Serialize, utoipa::ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Example {
    #[schema(value_type = String)]
    pub about: Text,
    #[schema(value_type = String)]
    pub agent_id: AgentName,
    #[schema(value_type = String)]
    pub content: Text,
    #[schema(value_type = Option<String>)]
    pub target: Option<AgentName>,
}

pub struct TokenSettings {
    pub issuer: String,
    pub audience: String,
    pub keys: Keys,
    pub claims: Claims,
}

pub enum Keys {
    File(PathBuf),
    Url(Url),
}

pub struct ModelSettings {
    pub endpoint: Endpoint,
    pub name: String,
    pub options: Map<String, Value>,
}

pub struct Endpoint {
    pub url: Url,
    pub key: Option<String>,
    pub timeout: Period,
}

pub enum Transport {
    Http { url: Url, key: Option<String> },
    Stdio { command: Vec<String>, env: Vec<(String, String)>, folder: PathBuf },
}

const MODEL_TIMEOUT: Period = Period::seconds(120);
const ELIGIBILITY_TIMEOUT: Period = Period::seconds(5);
/// The parts of a request to the model that are not the operator's to set.
const RESERVED_OPTIONS: [&str; 5] = ["model", "messages", "tools", "stream", "n"];

impl Config {
    /// `identity` stands in for `serve.auth`. Paths are relative to `folder`.
    pub fn check(
        self,
        deployment: &Deployment,
        folder: &Path,
        identity: Option<Identity>,
    ) -> Result<Settings, Invalid> {
        let (declared, at) = (deployment.config(), KeyPath::ROOT.key(&"serve"));
        let missing = |key: &str, why: &str| at.key(&key).invalid(format!("there is no [serve.{key}]: {why}"));
        let identity = match (identity, self.auth) {
            (Some(identity), _) => identity,
            (None, Some(auth)) => Identity::Tokens(auth.check(folder, at.key(&"auth"))?.into()),
            (None, None) => return Err(missing("auth", "nobody could be told from anybody else. `--demo` needs none")),
        };
        let model =
            self.model.ok_or_else(|| missing("model", "it takes a `url` and a `name`"))?.check(at.key(&"model"))?;
        if let Some((name, _)) = declared.agents.iter().find(|(_, it)| it.eligibility && self.eligibility.is_none()) {
            return Err(missing("eligibility", &format!("the agent {name} needs it")));
        }
        if let Some(name) = declared.sources.keys().find(|name| !self.sources.contains_key(*name)) {
            return Err(missing(&format!("sources.{name}"), "it takes the `url` or the `command` of an MCP server"));
        }
        let eligibility = self
            .eligibility
            .map(|it| endpoint(&it.url, it.key_env, it.timeout.unwrap_or(ELIGIBILITY_TIMEOUT), at.key(&"eligibility")));
        // One that the deployment no longer has may still be in the grant of a parked Run.
        let sources = self
            .sources
            .into_iter()
            .map(|(name, it)| Ok((name.clone(), it.check(folder, at.key(&"sources").key(&name))?)));
        Ok(Settings {
            identity,
            model,
            eligibility: eligibility.transpose()?,
            sources: sources.collect::<Result<_, _>>()?,
        })
    }
}

impl ModelTable {
    fn check(self, at: KeyPath) -> Result<ModelSettings, Invalid> {
        if let Some(key) = self.options.keys().find(|key| RESERVED_OPTIONS.contains(&key.as_str())) {
            return Err(at.key(&"options").key(key).invalid(format!("handsim sets `{key}` itself")));
        }
        let mut endpoint = endpoint(&self.url, self.key_env, self.timeout.unwrap_or(MODEL_TIMEOUT), at)?;
        let path = format!(
            "{}/chat/completions",
            endpoint.url.path().trim_end_matches('/').trim_end_matches("/chat/completions")
        );
        endpoint.url.set_path(&path);
        Ok(ModelSettings { endpoint, name: self.name, options: self.options })
    }
}

impl AuthTable {
    fn check(self, folder: &Path, at: KeyPath) -> Result<TokenSettings, Invalid> {
        let keys = if self.keys.contains("://") {
            let url = url(&self.keys, at.key(&"keys"))?;
            at.key(&"keys").require(
                url.scheme() == "https" || is_loopback(url.host_str()),
                "keys come over https, or from loopback",
            )?;
            Keys::Url(url)
        } else {
            Keys::File(folder.join(&self.keys))
        };
        Ok(TokenSettings { issuer: self.issuer, audience: self.audience, keys, claims: self.claims })
    }
}

impl SourceTable {
    fn check(self, folder: &Path, at: KeyPath) -> Result<Transport, Invalid> {
        match (self.url, self.command) {
            (Some(text), None) if self.env.is_empty() => {
                let key = self.key_env.map(|name| secret(&name, at.key(&"key_env"))).transpose()?;
                Ok(Transport::Http { url: url(&text, at.key(&"url"))?, key })
            }
            (None, Some(command)) if !command.is_empty() && self.key_env.is_none() => {
                let env = self.env.into_iter().map(|name| Ok((name.clone(), secret(&name, at.key(&"env"))?)));
                Ok(Transport::Stdio {
                    command,
                    env: env.collect::<Result<_, _>>()?,
                    folder: Path::new(".").join(folder),
                })
            }
            _ => Err(at.invalid("a source has either a `url`, with `key_env` if you like, or a `command`, with `env`")),
        }
    }
}

impl Default for Claims {
    fn default() -> Self {
        let [user, tenant, region, clearance, compartments] =
            ["sub", "tenant", "region", "clearance", "compartments"].map(String::from);
        Self { user, tenant, region, clearance, compartments }
    }
}

pub(crate) fn is_loopback(host: Option<&str>) -> bool {
    host.is_some_and(|host| {
        host.eq_ignore_ascii_case("localhost")
            || host.trim_matches(['[', ']']).parse::<std::net::IpAddr>().is_ok_and(|it| it.is_loopback())
    })
}

fn endpoint(text: &str, key_env: Option<String>, timeout: Period, at: KeyPath) -> Result<Endpoint, Invalid> {
    at.key(&"timeout").require(timeout > Period::ZERO, "a timeout is longer than zero")?;
    let key = key_env.map(|name| secret(&name, at.key(&"key_env"))).transpose()?;
    Ok(Endpoint { url: url(text, at.key(&"url"))?, key, timeout })
}

fn url(text: &str, at: KeyPath) -> Result<Url, Invalid> {
    let url = Url::parse(text).ok().filter(|url| ["http", "https"].contains(&url.scheme()));
    let url = url.ok_or_else(|| at.invalid("this is no http:// or https:// URL"))?;
    at.require(url.password().is_none(), "a URL holds no password: name an environment variable in `key_env`")
        .map(|()| url)
}

fn secret(variable: &str, at: KeyPath) -> Result<String, Invalid> {
    let value = env::var(variable).ok().filter(|value| !value.is_empty());
    value.ok_or_else(|| at.invalid(format!("the environment variable {variable} is not set")))
}
