//! What a wheel counts, under the lock that it holds anyway.

#[derive(Clone, Debug, Default)]
pub(crate) struct TimerStats {
    pub(crate) armed: u64,
    pub(crate) cancelled: u64,
    pub(crate) fired: u64,
    /// Bucket `i` counts timers that fired less than `2^i` µs late and fit no earlier bucket. The
    /// last takes all the rest.
    pub(crate) lateness: [u64; 24],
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
        let bucket = (u64::BITS - (nanos_late / 1_000).leading_zeros()) as usize;
        self.lateness[bucket.min(self.lateness.len() - 1)] += 1;
        self.fired += 1;
    }
}
