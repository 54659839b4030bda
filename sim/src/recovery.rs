//! Recovery time: how long a Run that was taken over went without a stored step.

use std::ops::AddAssign;

use handsim_policy::{CaseId, Period, Time};
use rustc_hash::FxHashMap;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::json;

use crate::ledger::{Author, Ledger, Stored};

/// The upper bound of each bucket but the last. They are closest just past the default lease, where most times fall.
const BOUNDS_SECONDS: [u64; 11] = [1, 5, 15, 30, 35, 45, 60, 90, 120, 300, 600];

/// A histogram. It holds only sums, so the order of adding makes no difference.
#[derive(Clone, Copy, Debug, Default)]
pub struct RecoveryTimes {
    pub total_micros: u64,
    buckets: [u64; BOUNDS_SECONDS.len() + 1],
}

/// Times the recoveries of one run.
#[derive(Default)]
pub struct Stopwatch {
    pub times: RecoveryTimes,
    /// The cases that have been taken over and have stored no step since, with the time of their last one.
    stalled: FxHashMap<CaseId, Time>,
}

impl Stopwatch {
    /// A commit, before the ledger has its rows.
    pub fn commit(&mut self, stored: &Stored, ledger: &Ledger) {
        match stored.author {
            Author::Recovery => {
                // A Run that an answer left without an owner is claimed too, but nothing was lost.
                let lost = ledger.latest(stored.case).filter(|run| run.owner.is_some());
                if let Some(step) = lost.and_then(|run| run.steps.last()) {
                    self.stalled.entry(stored.case).or_insert(step.at);
                }
            }
            Author::Owner if !self.stalled.is_empty() => {
                self.stalled.remove(&stored.case).into_iter().for_each(|since| self.times.record(ledger.now - since));
            }
            Author::Owner | Author::User => {}
        }
    }
}

impl RecoveryTimes {
    /// How many takeovers there were.
    pub fn count(&self) -> u64 {
        self.buckets.iter().sum()
    }

    fn record(&mut self, time: Period) {
        self.buckets[BOUNDS_SECONDS.partition_point(|bound| Period::seconds(*bound) < time)] += 1;
        self.total_micros = self.total_micros.saturating_add(time.0);
    }
}

impl AddAssign<&Self> for RecoveryTimes {
    fn add_assign(&mut self, other: &Self) {
        self.buckets.iter_mut().zip(other.buckets).for_each(|(count, more)| *count += more);
        self.total_micros = self.total_micros.saturating_add(other.total_micros);
    }
}

impl Serialize for RecoveryTimes {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let bucket = |(index, count): (usize, _)| json!({ "up_to_seconds": BOUNDS_SECONDS.get(index), "count": count });
        let buckets: Vec<_> = self.buckets.iter().enumerate().map(bucket).collect();
        json!({ "count": self.count(), "total_micros": self.total_micros, "buckets": buckets }).serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for RecoveryTimes {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        #[derive(Deserialize)]
        struct Written {
            total_micros: u64,
            buckets: [Bucket; BOUNDS_SECONDS.len() + 1],
        }
        #[derive(Deserialize)]
        struct Bucket {
            count: u64,
        }
        let Written { total_micros, buckets } = Written::deserialize(deserializer)?;
        Ok(Self { total_micros, buckets: buckets.map(|bucket| bucket.count) })
    }
}
