//! One part of a search, and the file that it leaves for `merge`.

use std::{collections::BTreeMap, fmt, fs, io, ops::Range, path::Path, str::FromStr, time::Duration};

use handsim_scenarios::{Location, Packed, Scenario};
use serde::{Deserialize, Serialize};

use super::{Finding, Search, Strategy, Totals};
use crate::{Bench, Plan, SimError, Stores, hash::digest};

/// What a shard's file is called in its `--out` folder.
pub(super) const FILE: &str = "shard.json";
pub(super) const BUILD: &str = "the build of handsim";
const SHARD_LIMIT: u32 = 100_000;

/// The K-th of N parts, counted from 1 and written `K/N`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Shard {
    pub(super) number: u32,
    pub(super) of: u32,
}

/// All that one shard has to say to `merge`.
#[derive(Serialize, Deserialize)]
pub struct ShardResult {
    /// What every shard of one search has in common, each under a name for the user.
    pub(super) terms: BTreeMap<String, String>,
    pub(super) strategy: Strategy,
    pub(super) store: &'static str,
    pub(super) wall: Duration,
    pub(super) totals: Totals,
    pub(super) findings: Vec<Finding>,
    /// Only the first shard carries them.
    pub(super) scenarios: Vec<Packed>,
}

impl Shard {
    pub(super) const WHOLE: Self = Self { number: 1, of: 1 };

    /// Its seeds lie side by side, so that `--seeds` can name them again.
    pub(super) fn part_of(self, seeds: &Range<u64>) -> Range<u64> {
        let count = u128::from(seeds.end.saturating_sub(seeds.start));
        let border = |parts: u32| seeds.start + (count * u128::from(parts)).div_ceil(self.of.into()) as u64;
        border(self.number - 1)..border(self.number)
    }

    /// The items of a sweep are dealt round, since some stories take far longer than others.
    pub(super) fn takes(self, rank: u64) -> bool {
        rank % u64::from(self.of) + 1 == u64::from(self.number)
    }
}

impl ShardResult {
    /// Of a search that had a [`shard`](Search::shard), and what it came to.
    pub fn new(search: &Search, totals: &Totals, wall: Duration) -> Result<Self, SimError> {
        let mut scenarios: Vec<_> = search.scenarios.iter().map(Packed::new).collect();
        let names: Vec<_> = search.scenarios.iter().map(|it| it.name.as_str()).collect();
        let covers = match &search.strategy {
            Strategy::Seeds { seeds, .. } => format!("run --seeds {seeds:?}"),
            Strategy::Sweep { pairs } => format!("sweep --depth {}", 1 + u8::from(*pairs)),
        };
        let terms = [
            (BUILD, build()?),
            ("the command", covers),
            ("the number of shards", search.shard.unwrap_or(Shard::WHOLE).of.to_string()),
            ("the list of scenarios", names.join(", ")),
            ("--store", search.stores.name().into()),
            ("--flaw", search.flaw.map_or("none".into(), |flaw| flaw.to_string())),
        ];
        let texts = names.iter().zip(&scenarios);
        let texts = texts.map(|(name, it)| (format!("the text of {name}"), format!("{:016x}", digest(0, &it.text))));
        let terms = terms.into_iter().map(|(name, value)| (name.into(), value)).chain(texts).collect();
        scenarios.retain(|_| search.shard.is_none_or(|shard| shard.number == 1));
        let (strategy, findings) = (search.strategy.clone(), totals.findings.values().cloned().collect());
        Ok(Self { terms, strategy, store: search.stores.name(), wall, totals: totals.clone(), findings, scenarios })
    }

    /// Removes the `shard.json` of this folder, if it has one.
    pub fn remove(out: &Path) -> io::Result<()> {
        let path = out.join(FILE);
        let removed = if path.exists() { fs::remove_file(&path) } else { Ok(()) };
        removed.map_err(|error| io::Error::other(format!("cannot remove {}: {error}", path.display())))
    }

    /// Writes `shard.json` into this folder.
    pub fn write(&self, out: &Path) -> io::Result<()> {
        let path = out.join(FILE);
        let written = serde_json::to_vec(self).map_err(io::Error::other).and_then(|json| fs::write(&path, json));
        written.map_err(|error| io::Error::other(format!("cannot write {}: {error}", path.display())))
    }
}

/// The version, and how it plays a few seeds: two builds from git may have one version and differ all the same.
pub(super) fn build() -> Result<String, SimError> {
    let scenario = Scenario::load(&Location::BuiltIn("generated-stories.toml".into())).expect("the suite loads");
    let mut bench = Bench::new(&Stores::Memory)?;
    let sum =
        (0..8).try_fold(0, |sum, seed| bench.play(&scenario, &Plan::seeded(seed)).map(|it| digest(sum, &it.digest)));
    Ok(format!("{} ({:016x})", env!("CARGO_PKG_VERSION"), sum?))
}

impl FromStr for Shard {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let parts = text.split_once('/').and_then(|(number, of)| Some((number.parse().ok()?, of.parse().ok()?)));
        match parts {
            Some((number, of @ ..=SHARD_LIMIT)) if (1..=of).contains(&number) => Ok(Self { number, of }),
            _ => Err(format!("a shard is K/N, such as 2/4, with K from 1 to N and N at most {SHARD_LIMIT}")),
        }
    }
}

impl TryFrom<String> for Shard {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

impl From<Shard> for String {
    fn from(shard: Shard) -> Self {
        shard.to_string()
    }
}

impl fmt::Display for Shard {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.number, self.of)
    }
}
