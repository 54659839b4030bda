//! A scenario: a deployment, the world around it, and stories.

use std::{collections::BTreeMap, path::Path, sync::Arc};

use handsim_policy::{Config, Deployment, Invalid, KeyPath, SourceName, Text, UserName};
use schemars::JsonSchema;
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::{Map, Value};

use crate::{
    Always, Chaos, LoadError, Location, REPLAY_VERSION, Replay, Story, Supplier, User, check,
    document::{Document, Files},
};

/// The top-level keys that make up a deployment.
pub const DEPLOYMENT_KEYS: [&str; 7] =
    ["default_agent", "agents", "skills", "experts", "sources", "knowledge", "limits"];
const WORLD_KEYS: [&str; 7] = ["about", "users", "suppliers", "chaos", "always", "stories", "replay"];
/// Where the real things are. The simulator has no use for it.
const SERVE_KEY: &str = "serve";
/// For a file that has no story.
const DEFAULT_GENERATED_STORIES: u32 = 4;

/// A file that has been loaded and checked, with all that it `extends`.
#[derive(Clone, Debug)]
pub struct Scenario {
    /// Its file's stem.
    pub name: String,
    /// Where it was read from.
    pub location: Location,
    /// Its description.
    pub about: Text,
    /// The trusted configuration.
    pub deployment: Arc<Deployment>,
    /// The users, by name.
    pub users: Arc<BTreeMap<UserName, User>>,
    /// How each source really behaves.
    pub suppliers: BTreeMap<SourceName, Supplier>,
    /// What seeds may do.
    pub chaos: Chaos,
    /// Its own invariants.
    pub always: Always,
    /// What users do.
    pub stories: Vec<Story>,
    /// A failure file has one.
    pub replay: Option<Replay>,
    /// The nearest file that has any part of the deployment: this one, or one that it extends.
    pub(crate) deployment_file: Location,
    /// All of it as written, merged.
    pub(crate) source: Arc<toml::Table>,
    /// What one seed added to that.
    pub(crate) generated: Option<Arc<Value>>,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
pub(crate) struct WorldTables {
    /// A description.
    about: Text,
    /// The users, by name.
    users: BTreeMap<UserName, User>,
    /// How each source really behaves.
    suppliers: BTreeMap<SourceName, Supplier>,
    /// What seeds may do.
    chaos: Chaos,
    /// Your own invariants, for every run.
    always: Always,
    /// What users do.
    stories: Vec<Story>,
    /// Makes this a failure file.
    replay: Option<Replay>,
}

/// Read before all else, since a newer format may have keys that this one would call unknown.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Versioned {
    replay: Version,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Version {
    version: u32,
}

impl Scenario {
    /// Reads and checks it. [`Location::find`] turns a path or the name of a built-in into locations.
    pub fn load(location: &Location) -> Result<Self, LoadError> {
        let text = location.read().map_err(|error| LoadError::new(location, error))?;
        Self::from_text(location.clone(), text)
    }

    /// Reads a scenario that is in no file. What it `extends` is relative to the working directory.
    pub fn parse(name: &str, text: &str) -> Result<Self, LoadError> {
        Self::from_text(Location::File(format!("{name}.toml").into()), text.into())
    }

    /// The same deployment and world, with only these of its stories and steps.
    pub fn with_stories(&self, stories: Vec<Story>) -> Self {
        Self { stories, ..self.clone() }
    }

    /// How many stories each seed is to make up.
    pub fn stories_to_generate(&self) -> u32 {
        let default = if self.stories.is_empty() { DEFAULT_GENERATED_STORIES } else { 0 };
        if self.generated.is_some() { 0 } else { self.chaos.generated_stories.unwrap_or(default) }
    }

    /// With further `users`, `suppliers` and `stories`, which are written as a file would have them.
    pub fn with_generated(&self, written: Value) -> Result<Self, serde_json::Error> {
        let WorldTables { users, suppliers, stories, .. } = WorldTables::deserialize(&written)?;
        let mut scenario = Self { generated: Some(Arc::new(written)), ..self.clone() };
        if !users.is_empty() {
            Arc::make_mut(&mut scenario.users).extend(users);
        }
        scenario.suppliers.extend(suppliers);
        scenario.stories.extend(stories);
        number(&mut scenario.stories);
        Ok(scenario)
    }

    pub(crate) fn from_text(location: Location, text: String) -> Result<Self, LoadError> {
        let files = Files::default();
        let document = Document::new(&files, location.clone(), text)?;
        let located = |invalid: Invalid| document.locate(&invalid);
        let known = || DEPLOYMENT_KEYS.into_iter().chain(WORLD_KEYS).chain([SERVE_KEY, "extends"]);
        if let Some(key) = document.keys().find(|key| !known().any(|known| known == *key)) {
            return Err(located(KeyPath::ROOT.key(&key).unknown("key", key, known())));
        }
        let version: Versioned = document.read(|key| key == "replay")?;
        let newer = format!("a newer handsim wrote this file: this one reads versions up to {REPLAY_VERSION}");
        KeyPath::ROOT
            .key(&"replay")
            .key(&"version")
            .require(version.replay.version <= REPLAY_VERSION, newer)
            .map_err(located)?;
        let config: Config = document.read(|key| DEPLOYMENT_KEYS.contains(&key))?;
        let deployment = Arc::new(Deployment::try_from(config).map_err(located)?);
        let WorldTables { about, users, suppliers, chaos, always, mut stories, replay } =
            document.read(|key| WORLD_KEYS.contains(&key))?;
        number(&mut stories);
        let deployment_file = match replay.as_ref().and_then(|replay| replay.deployment.as_ref()) {
            Some(original) => location.join(original),
            None => document.nearest_with(&DEPLOYMENT_KEYS).clone(),
        };
        let (name, source) = (location.name(), Arc::new(document.read(|key| key != SERVE_KEY)?));
        let scenario = Self {
            name,
            location,
            about,
            deployment,
            users: Arc::new(users),
            suppliers,
            chaos,
            always,
            stories,
            replay,
            deployment_file,
            source,
            generated: None,
        };
        check::scenario(&scenario).map_err(located)?;
        Ok(scenario)
    }
}

fn number(stories: &mut [Story]) {
    for (origin, story) in stories.iter_mut().enumerate() {
        story.origin = origin;
        story.steps.iter_mut().enumerate().for_each(|(origin, step)| step.origin = origin);
    }
}

/// The `serve` table of a deployment file, once `check` has found nothing wrong with it. `check` is also told the
/// folder of the file that has the table, which its paths are relative to.
pub fn load_serve<T: DeserializeOwned + Default, U>(
    location: &Location,
    check: impl FnOnce(T, &Path) -> Result<U, Invalid>,
) -> Result<U, LoadError> {
    let files = Files::default();
    let document = Document::open(&files, location)?;
    let mut tables: BTreeMap<String, T> = document.read(|key| key == SERVE_KEY)?;
    let (Location::File(path) | Location::BuiltIn(path)) = document.nearest_with(&[SERVE_KEY]);
    check(tables.remove(SERVE_KEY).unwrap_or_default(), path.parent().unwrap_or(path))
        .map_err(|invalid| document.locate(&invalid))
}

/// The deployment with a `deploy` step's change merged in: tables merge, other values replace.
pub fn redeploy(deployment: &Deployment, change: &Map<String, Value>) -> Result<Deployment, Invalid> {
    let mut config = serde_json::to_value(deployment.config()).expect("every map has text keys");
    merge(&mut config, change);
    let config: Config = serde_json::from_value(config)
        .map_err(|error| KeyPath::ROOT.invalid(crate::document::reword(&error.to_string())))?;
    config.try_into()
}

fn merge(base: &mut Value, change: &Map<String, Value>) {
    for (key, value) in change {
        match (&mut base[key], value) {
            (below @ Value::Object(_), Value::Object(above)) => merge(below, above),
            (below, above) => *below = above.clone(),
        }
    }
}
