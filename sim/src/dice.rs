//! Seeded choices. Each is keyed by what it is for and not drawn from one long stream,
//! so taking a fault, a step or a story away leaves the others where they were.

use std::hash::Hash;

use handsim_policy::Period;
use rand_chacha::{
    ChaCha8Rng,
    rand_core::{Rng, SeedableRng},
};
use xxhash_rust::xxh3::xxh3_64_with_seed;

use crate::hash::digest;

/// What ChaCha makes of a seed's number, so that neighbouring seeds have nothing in common. From it
/// the dice for every purpose are made.
#[derive(Clone, Copy)]
pub struct Seed(u64);

/// A counter under a keyed hash. A generator for each purpose would cost more than the call that it is about.
pub struct Dice {
    key: u64,
    throws: u64,
}

impl Seed {
    pub fn new(seed: u64) -> Self {
        Self(ChaCha8Rng::seed_from_u64(seed).next_u64())
    }

    pub fn dice(self, purpose: &impl Hash) -> Dice {
        Dice { key: digest(self.0, purpose), throws: 0 }
    }
}

impl Dice {
    /// In integers only, so that no platform rounds differently.
    pub fn below(&mut self, bound: u64) -> u64 {
        self.throws += 1;
        let thrown = xxh3_64_with_seed(&self.throws.to_le_bytes(), self.key);
        ((u128::from(thrown) * u128::from(bound)) >> 64) as u64
    }

    pub fn one_in(&mut self, odds: u64) -> bool {
        self.below(odds) == 0
    }

    pub fn percent(&mut self, chance: u64) -> bool {
        self.below(100) < chance
    }

    pub fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len() as u64) as usize]
    }

    /// One of the choices, each as often as its weight says.
    pub fn weigh<T>(&mut self, mut choices: impl Iterator<Item = (u64, T)> + Clone) -> Option<T> {
        let mut roll = self.below(choices.clone().map(|(weight, _)| weight).sum());
        choices
            .find(|(weight, _)| roll.checked_sub(*weight).map(|rest| roll = rest).is_none())
            .map(|(_, choice)| choice)
    }

    pub fn between(&mut self, shortest: Period, longest: Period) -> Period {
        Period(shortest.0 + self.below(longest.0 - shortest.0 + 1))
    }

    /// Whole milliseconds, which read well in a failure file.
    pub fn millis_up_to(&mut self, longest: Period) -> Period {
        Period::millis(1 + self.below(longest.0 / 1000))
    }
}
