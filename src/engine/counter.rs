//! Statistics that any thread may read. A stale one harms nothing, so every access is relaxed.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

#[derive(Default)]
pub(crate) struct Counter(AtomicU64);

impl Counter {
    #[inline]
    pub(crate) fn get(&self) -> u64 {
        self.0.load(Relaxed)
    }

    /// For a counter that one thread writes at a time, and so needs no atomic instruction.
    #[inline]
    pub(crate) fn add(&self, count: u64) {
        self.0.store(self.get() + count, Relaxed);
    }

    /// For a value that can go down.
    pub(crate) fn set(&self, value: u64) {
        self.0.store(value, Relaxed);
    }

    /// For a counter that any thread writes.
    pub(crate) fn add_shared(&self) {
        self.0.fetch_add(1, Relaxed);
    }
}

/// How many buckets a histogram of times has.
pub(crate) const BUCKETS: usize = 24;

/// Bucket `i` is for times under `2^i` µs that fit no earlier one. The last takes all the rest.
#[inline]
pub(crate) fn bucket_of(nanos: u64) -> usize {
    ((u64::BITS - (nanos / 1_000).leading_zeros()) as usize).min(BUCKETS - 1)
}

/// Times that one thread records at a time.
#[derive(Default)]
pub(crate) struct Histogram([Counter; BUCKETS]);

impl Histogram {
    pub(crate) fn record(&self, nanos: u64) {
        self.0[bucket_of(nanos)].add(1);
    }

    pub(crate) fn counts(&self) -> [u64; BUCKETS] {
        self.0.each_ref().map(Counter::get)
    }
}
