//! A reading of how often something took how long.

use std::time::Duration;

use crate::engine::counter::BUCKETS;

/// Counts of times, in buckets whose bounds double from 1 µs.
///
/// ```
/// # #[fusee::main] async fn main() {
/// let metrics = fusee::runtime::Handle::current().metrics();
/// let earlier = metrics.queue_delay();
/// // Serve for a while.
/// let recent = metrics.queue_delay().since(&earlier);
/// let is_overloaded = recent.quantile(0.9) > std::time::Duration::from_millis(20);
/// # assert!(!is_overloaded);
/// # }
/// ```
#[derive(Clone, Debug, Default, Eq, PartialEq)]
pub struct Histogram([u64; BUCKETS]);

impl Histogram {
    pub(super) fn sum(parts: impl Iterator<Item = [u64; BUCKETS]>) -> Self {
        Self(parts.fold([0; BUCKETS], |sum, part| {
            std::array::from_fn(|bucket| sum[bucket] + part[bucket])
        }))
    }

    /// How many times it has counted.
    pub fn count(&self) -> u64 {
        self.0.iter().sum()
    }

    /// Pairs of an upper bound and the count of times below it, and not below the one before. The
    /// last bound is [`Duration::MAX`].
    pub fn buckets(&self) -> impl Iterator<Item = (Duration, u64)> + '_ {
        (0..BUCKETS).map(upper_bound).zip(self.0)
    }

    /// What has been counted since `earlier` was read.
    pub fn since(&self, earlier: &Self) -> Self {
        Self(std::array::from_fn(|bucket| {
            self.0[bucket].saturating_sub(earlier.0[bucket])
        }))
    }

    /// The least bound that at least this fraction of the times are below, or zero if there are none.
    ///
    /// # Panics
    ///
    /// Unless `fraction` is from 0 to 1.
    #[track_caller]
    pub fn quantile(&self, fraction: f64) -> Duration {
        assert!(
            (0.0..=1.0).contains(&fraction),
            "a quantile is from 0 to 1; write 0.99 for the 99th percentile"
        );
        let (wanted, mut seen) = (self.count() as f64 * fraction, 0);
        let reached = self.buckets().find(|&(_, count)| {
            seen += count;
            count > 0 && seen as f64 >= wanted
        });
        reached.map_or(Duration::ZERO, |(bound, _)| bound)
    }
}

pub(super) fn upper_bound(bucket: usize) -> Duration {
    if bucket < BUCKETS - 1 {
        Duration::from_micros(1 << bucket)
    } else {
        Duration::MAX
    }
}
