//! The shards of one search, put together again.

use std::{
    collections::BTreeMap,
    fs,
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

use handsim_scenarios::{Packed, Scenario};

use super::{
    Search, Shard, ShardResult, Totals,
    shard::{BUILD, FILE, build},
};

/// How many missing shards are named.
const MISSING_SHOWN: usize = 20;

/// What one unsharded search would have come to, ready for [`Report::new`](crate::Report::new).
pub struct Whole {
    /// As the first shard had them.
    pub scenarios: Arc<[Scenario]>,
    /// The sum of all shards.
    pub totals: Totals,
    /// The name of the stores that they played on.
    pub store: &'static str,
    /// Of the slowest shard.
    pub wall: Duration,
}

impl Whole {
    /// Reads the `--out` folders of the shards, in any order. The error says which is missing, repeated or mismatched.
    pub fn merge(folders: &[PathBuf]) -> Result<Self, String> {
        let mut shards: BTreeMap<u32, (&Path, ShardResult)> = BTreeMap::new();
        let mut of = 1;
        for folder in folders {
            let (shard, result) = read(folder)?;
            shards.values().take(1).try_for_each(|other| compare((other.0, &other.1), (folder, &result)))?;
            if let Some((other, _)) = shards.insert(shard.number, (folder, result)) {
                return Err(format!(
                    "shard {shard} is repeated: it is in {} and in {}",
                    other.display(),
                    folder.display()
                ));
            }
            of = shard.of;
        }
        let missing = (1..=of).filter(|number| !shards.contains_key(number));
        let missing: Vec<_> = missing.take(MISSING_SHOWN).map(|number| Shard { number, of }.to_string()).collect();
        if !missing.is_empty() {
            return Err(format!("{} of {of} shards are here. Missing: {}", shards.len(), missing.join(", ")));
        }
        Self::add_up(shards.into_values().map(|(_, result)| result))
    }

    fn add_up(mut shards: impl Iterator<Item = ShardResult>) -> Result<Self, String> {
        let ShardResult { terms, strategy, store, mut wall, mut totals, mut findings, scenarios } =
            shards.next().expect("no shard is missing");
        for shard in shards {
            (totals.seeds.end, totals.complete) = (shard.totals.seeds.end, totals.complete && shard.totals.complete);
            (totals, wall) = (totals.merge(shard.totals), wall.max(shard.wall));
            findings.extend(shard.findings);
        }
        // Failures are played again to be shrunk.
        let this = build().map_err(|error| error.to_string())?;
        if terms.get(BUILD) != Some(&this) {
            return Err(format!("the shards were played by another build of handsim than this one, {this}"));
        }
        let scenarios: Result<Vec<_>, _> = scenarios.into_iter().map(Packed::unpack).collect();
        let scenarios = Search::new(scenarios.map_err(|error| error.to_string())?, strategy).scenarios;
        findings.into_iter().for_each(|finding| totals.find(finding));
        if totals.scenarios.keys().any(|index| *index >= scenarios.len()) {
            return Err(format!("a {FILE} is damaged: it counts runs of a scenario that the search does not have"));
        }
        Ok(Self { scenarios, totals: Totals { shard: None, ..totals }, store, wall })
    }
}

fn read(folder: &Path) -> Result<(Shard, ShardResult), String> {
    let (path, name) = (folder.join(FILE), folder.display());
    let text = fs::read_to_string(&path).map_err(|error| {
        format!("cannot read {}: {error}. `run` and `sweep` write it at their end, with --shard", path.display())
    })?;
    // Totals count by names that live as long as the program, and these borrow theirs from the text.
    let result: ShardResult = serde_json::from_str(text.leak())
        .map_err(|error| format!("{} is damaged, or from another version of handsim: {error}", path.display()))?;
    match result.totals.shard {
        // A run that hangs ends its search, and would do so again.
        Some(shard) if result.totals.complete || result.findings.iter().any(|it| it.hung) => Ok((shard, result)),
        Some(shard) => {
            Err(format!("shard {shard} in {name} was cut short, so play it again. Its own report has what it found"))
        }
        None => Err(format!("{name} holds a whole search, and no shard")),
    }
}

fn compare((folder, one): (&Path, &ShardResult), (other_folder, other): (&Path, &ShardResult)) -> Result<(), String> {
    let mut terms = one.terms.iter().filter_map(|(name, value)| Some((name, value, other.terms.get(name)?)));
    terms.find(|(_, one, other)| one != other).map_or(Ok(()), |(name, one, other)| {
        let (folder, other_folder) = (folder.display(), other_folder.display());
        Err(format!("the shards are mismatched: {name} is `{one}` in {folder}, and `{other}` in {other_folder}"))
    })
}
