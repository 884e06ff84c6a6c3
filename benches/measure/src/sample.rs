//! The result of running a workload once.

use std::collections::BTreeMap;

/// Named readings. A row of a table shows one of them.
pub type Sample = BTreeMap<String, f64>;

/// Nanoseconds of wall time for each operation, over all workers together.
pub const WALL: &str = "wall";
/// Nanoseconds of the process's CPU time for each operation.
pub const CPU: &str = "cpu";
/// Nanoseconds of the process's CPU time in each second.
pub const LOAD: &str = "load";
/// Bytes for each item.
pub const BYTES: &str = "bytes";
/// Nanoseconds that one long operation took.
pub const TOOK: &str = "took";
/// The most nanoseconds between two turns of a 1 ms timer.
pub const TIMER_GAP: &str = "timer";
/// The most nanoseconds between two echoes, which are asked for 1 ms apart.
pub const ECHO_GAP: &str = "echo";

/// The percentiles that a sample of lateness holds, in nanoseconds, under [`percentile_name`].
pub const PERCENTILES: [f64; 12] = [
    10.0, 25.0, 50.0, 75.0, 90.0, 95.0, 98.0, 99.0, 99.5, 99.8, 99.9, 100.0,
];
pub const MEDIAN: &str = "p50";
pub const P99: &str = "p99";
pub const P99_9: &str = "p99.9";
pub const WORST: &str = "p100";

pub fn percentile_name(percent: f64) -> String {
    format!("p{percent}")
}

/// Summarises `values` by nearest rank.
pub fn percentiles(mut values: Vec<f64>) -> Sample {
    assert!(!values.is_empty(), "the window held no observation");
    values.sort_by(f64::total_cmp);
    let at = |percent: f64| {
        let rank = (percent * values.len() as f64 / 100.0).ceil() as usize;
        values[rank.clamp(1, values.len()) - 1]
    };
    PERCENTILES
        .map(|percent| (percentile_name(percent), at(percent)))
        .into()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn percentiles_are_nearest_ranks() {
        let sample = percentiles((1..=2000).rev().map(f64::from).collect());
        let readings = [MEDIAN, P99, P99_9, WORST].map(|name| sample[name]);
        assert_eq!(readings, [1000.0, 1980.0, 1998.0, 2000.0]);
    }
}
