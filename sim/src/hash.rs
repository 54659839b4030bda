//! One hash for digests and for the keys of draws. It is the same in every build on a 64-bit little-endian machine.

use std::hash::{Hash, Hasher};

use xxhash_rust::xxh3::xxh3_64;

/// Gathers a value's bytes and hashes them in one go, which is much faster than streaming small pieces.
#[derive(Default)]
pub struct Digester {
    bytes: Vec<u8>,
}

impl Digester {
    pub fn digest(&mut self, seed: u64, value: &impl Hash) -> u64 {
        self.bytes.clear();
        (seed, value).hash(self);
        self.finish()
    }
}

impl Hasher for Digester {
    #[inline]
    fn write(&mut self, bytes: &[u8]) {
        self.bytes.extend_from_slice(bytes);
    }

    fn finish(&self) -> u64 {
        xxh3_64(&self.bytes)
    }
}
