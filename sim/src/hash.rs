//! One hash for digests and for the keys of draws. It is the same in every build on a little-endian machine.

use std::hash::{Hash, Hasher};

use xxhash_rust::xxh3::xxh3_64;

/// The first 64 bits of the fractions of the golden ratio and of pi.
const MULTIPLIER: u64 = 0x9e37_79b9_7f4a_7c15;
const OFFSET: u64 = 0x243f_6a88_85a3_08d3;

/// Continues the hash `so_far` with a value.
pub fn digest(so_far: u64, value: &impl Hash) -> u64 {
    let mut hasher = Folder(so_far);
    value.hash(&mut hasher);
    hasher.finish()
}

/// An event is mostly small numbers, and one multiplication each is much cheaper than gathering them for xxh3,
/// which takes the texts.
struct Folder(u64);

impl Hasher for Folder {
    fn write_u64(&mut self, number: u64) {
        let product = u128::from(self.0 ^ number ^ OFFSET) * u128::from(MULTIPLIER);
        self.0 = product as u64 ^ (product >> 64) as u64;
    }

    fn write_u8(&mut self, number: u8) {
        self.write_u64(number.into());
    }

    fn write_u32(&mut self, number: u32) {
        self.write_u64(number.into());
    }

    /// An id, from its first byte on.
    fn write_u128(&mut self, number: u128) {
        let number = number.swap_bytes();
        self.write_u64(number as u64);
        self.write_u64((number >> 64) as u64);
    }

    fn write_usize(&mut self, number: usize) {
        self.write_u64(number as u64);
    }

    #[inline(never)]
    fn write(&mut self, bytes: &[u8]) {
        self.write_u64(xxh3_64(bytes));
    }

    fn finish(&self) -> u64 {
        self.0
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn order_and_every_small_difference_count() {
        let triples = (0..40u32).flat_map(|a| (0..40u64).flat_map(move |b| ["", "a", "b"].map(|text| (a, b, text))));
        let digests: std::collections::BTreeSet<u64> = triples.map(|triple| digest(0, &triple)).collect();
        assert_eq!(digests.len(), 40 * 40 * 3);
    }

    #[test]
    fn ids_from_a_counter_spread_over_a_table() {
        use std::hash::BuildHasher;

        let ids = (0..1024).map(|count| handsim_policy::CommitId(uuid::Uuid::from_u64_pair(1, count)));
        let slots: std::collections::BTreeSet<u64> =
            ids.map(|id| rustc_hash::FxBuildHasher.hash_one(id) % 1024).collect();
        assert!(slots.len() > 256, "{}", slots.len());
    }
}
