//! Seeded choices. Each is keyed by what it is for and not drawn from one long stream,
//! so taking a fault, a step or a story away leaves the others where they were.

use handsim_policy::Period;
use rand_chacha::{
    ChaCha8Rng,
    rand_core::{Rng, SeedableRng},
};

pub struct Dice(ChaCha8Rng);

impl Dice {
    pub fn new(seed: u64, purpose: u64) -> Self {
        let mut key = [0; 32];
        key[..8].copy_from_slice(&seed.to_le_bytes());
        key[8..16].copy_from_slice(&purpose.to_le_bytes());
        Self(ChaCha8Rng::from_seed(key))
    }

    /// In integers only, so that no platform rounds differently.
    pub fn below(&mut self, bound: u64) -> u64 {
        ((u128::from(self.0.next_u64()) * u128::from(bound)) >> 64) as u64
    }

    pub fn one_in(&mut self, odds: u64) -> bool {
        self.below(odds) == 0
    }

    pub fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len() as u64) as usize]
    }

    pub fn between(&mut self, shortest: Period, longest: Period) -> Period {
        Period(shortest.0 + self.below(longest.0 - shortest.0 + 1))
    }

    /// Whole milliseconds, which read well in a failure file.
    pub fn millis_up_to(&mut self, longest: Period) -> Period {
        Period::millis(1 + self.below(longest.0 / 1000))
    }
}
