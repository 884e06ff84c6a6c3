//! What a wheel counts, under the lock that it holds anyway.

use crate::engine::counter::{BUCKETS, bucket_of};

#[derive(Clone, Debug, Default)]
pub(crate) struct TimerStats {
    pub(crate) armed: u64,
    pub(crate) cancelled: u64,
    pub(crate) fired: u64,
    pub(crate) lateness: [u64; BUCKETS],
}

impl TimerStats {
    pub(crate) fn live(&self) -> u64 {
        self.armed - self.cancelled - self.fired
    }

    pub(crate) fn merge(self, other: Self) -> Self {
        Self {
            armed: self.armed + other.armed,
            cancelled: self.cancelled + other.cancelled,
            fired: self.fired + other.fired,
            lateness: std::array::from_fn(|bucket| self.lateness[bucket] + other.lateness[bucket]),
        }
    }

    pub(super) fn record_fired(&mut self, nanos_late: u64) {
        self.lateness[bucket_of(nanos_late)] += 1;
        self.fired += 1;
    }
}
