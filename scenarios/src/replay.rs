//! The `[replay]` table of a failure file, and how such a file is written.

use std::{
    fs, io,
    path::{Path, PathBuf},
};

use handsim_policy::Text;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use toml_edit::{DocumentMut, Item, Table, ser::to_document};

use crate::{Chaos, DEPLOYMENT_KEYS, Injection, Location, Scenario};

/// The version of the format of failure files.
pub const REPLAY_VERSION: u32 = 1;

/// A story reads best from its name, and a step from its verb. Other keys stay in the order of the alphabet.
const LEADING_KEYS: [&str; 6] = ["name", "say", "reply", "confirm", "cancel", "delete"];

/// The one run that a failure file describes.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Replay {
    /// Of the format.
    pub version: u32,
    /// The timing. Without it, the file's one story plays as scripted.
    pub seed: Option<u64>,
    /// What failed when the file was written.
    pub invariant: Option<Text>,
    /// The known bug that was planted.
    pub flaw: Option<Text>,
    /// Where the deployment came from, relative to this file.
    pub deployment: Option<String>,
    /// The user's own code that the run was played with, such as `supplier tickets`.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub plugins: Vec<Text>,
    /// The only faults, each with its story and step.
    pub faults: Vec<Injection>,
}

/// How a failure file gets its deployment.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Form {
    /// It holds a copy, so it needs no other file.
    SelfContained,
    /// It `extends` the original, so it tests that file as it changes.
    Regression,
}

impl Default for Replay {
    fn default() -> Self {
        Self {
            version: REPLAY_VERSION,
            seed: None,
            invariant: None,
            flaw: None,
            deployment: None,
            plugins: Vec::new(),
            faults: Vec::new(),
        }
    }
}

impl Scenario {
    /// The text of a failure file that is to be saved in `folder`, which must exist.
    /// Unless `expects` is set, the steps lose their `expect` and `inject`.
    pub fn failure_file(&self, replay: &Replay, expects: bool, form: Form, folder: &Path) -> io::Result<String> {
        let mut file = toml::Table::clone(&self.source);
        file.remove("replay");
        let generated = self.generated.as_ref().map(toml::Table::try_from).transpose().map_err(io::Error::other)?;
        for (key, added) in generated.unwrap_or_default() {
            match (file.get_mut(&key), added) {
                (Some(toml::Value::Table(table)), toml::Value::Table(added)) => table.extend(added),
                (Some(toml::Value::Array(list)), toml::Value::Array(added)) => list.extend(added),
                (_, added) => drop(file.insert(key, added)),
            }
        }
        // Shrinking may have left fewer processes than were written.
        let is_written = file.remove("chaos").is_some_and(|chaos| chaos.get("processes").is_some());
        if is_written || self.chaos.processes != Chaos::default().processes {
            let processes = toml::Value::try_from(self.chaos.processes).map_err(io::Error::other)?;
            file.insert("chaos".into(), toml::Table::from_iter([("processes".into(), processes)]).into());
        }
        let stories = self.stories.iter().map(|story| {
            let mut table = file["stories"][story.origin].clone();
            let written = &file["stories"][story.origin]["steps"];
            let mut steps: Vec<_> =
                story.steps.iter().filter_map(|step| written[step.origin].as_table().cloned()).collect();
            steps.iter_mut().for_each(|step| step.retain(|key, _| expects || !["expect", "inject"].contains(&key)));
            table["steps"] = steps.into();
            table
        });
        let stories: Vec<_> = stories.collect();
        file.insert("stories".into(), stories.into());
        let original = self.deployment_file.as_seen_from(folder)?;
        let mut replay = Replay { deployment: Some(original.clone()), ..replay.clone() };
        if form == Form::Regression {
            // One that extended a failure file's own copy would never see the deployment mended.
            let is_a_copy = self.replay.is_some() && self.deployment_file == self.location;
            let found =
                if is_a_copy { Err(io::Error::other("that is only a copy")) } else { self.deployment_file.read() };
            found.map_err(|error| {
                let (original, own) = (&self.deployment_file, &self.location);
                io::Error::other(format!(
                    "cannot find its deployment, {original}: {error}. Name it as `deployment` under [replay] in {own}"
                ))
            })?;
            file.retain(|key, _| !DEPLOYMENT_KEYS.contains(&key));
            file.insert("extends".into(), original.into());
            replay.deployment = None;
        }
        Ok(lay_out(&file, &replay).map_err(io::Error::other)?.to_string())
    }
}

/// What was found comes first, then the stories, then the world and the deployment. Deep tables stay inline.
fn lay_out(file: &toml::Table, replay: &Replay) -> Result<DocumentMut, toml_edit::ser::Error> {
    let (mut rest, mut document) = (to_document(file)?, DocumentMut::new());
    let mut replay = to_document(replay)?.into_table();
    if let Some(faults) = replay["faults"].as_array_mut().filter(|faults| !faults.is_empty()) {
        faults.iter_mut().for_each(|fault| fault.decor_mut().set_prefix("\n  "));
        faults.set_trailing_comma(true);
        faults.set_trailing("\n");
    }
    document.insert("replay", Item::Table(replay));
    let stories = rest.remove_entry("stories").map(|(key, stories)| (key.get().into(), stories));
    for (key, mut item) in stories.into_iter().chain(rest.into_table()) {
        unfold(&mut item, |table| match key.as_str() {
            "stories" => table.get_mut("steps").into_iter().for_each(|steps| unfold(steps, |_| {})),
            "always" => {}
            _ => table.iter_mut().for_each(|(_, named)| unfold(named, |_| {})),
        });
        document.insert(&key, item);
    }
    Ok(document)
}

/// Turns an inline table into a `[table]`, and a list of them into `[[tables]]`.
fn unfold(item: &mut Item, mut each: impl FnMut(&mut Table)) {
    *item = match std::mem::take(item).into_table() {
        Ok(table) => Item::Table(table),
        Err(other) => other.into_array_of_tables().map_or_else(|other| other, Item::ArrayOfTables),
    };
    match item {
        Item::Table(table) => {
            table.set_implicit(!table.is_empty());
            each(table);
        }
        Item::ArrayOfTables(tables) => {
            for table in tables.iter_mut() {
                table
                    .sort_values_by(|a, _, b, _| LEADING_KEYS.contains(&b.get()).cmp(&LEADING_KEYS.contains(&a.get())));
                each(table);
            }
        }
        _ => {}
    }
}

impl Location {
    /// What a file in `folder` writes after `extends` to name this one.
    fn as_seen_from(&self, folder: &Path) -> io::Result<String> {
        let Self::File(path) = self else { return Ok(self.to_string()) };
        // `merge` may run where the file is not.
        let path = fs::canonicalize(path).or_else(|_| std::path::absolute(path))?;
        let relative: PathBuf = pathdiff::diff_paths(&path, fs::canonicalize(folder)?).unwrap_or(path);
        Ok(relative.display().to_string())
    }
}
