//! Which workers are stuck, and in which task. This module knows no `Worker`.

mod patrol;
mod stall;

pub(super) use patrol::{Heartbeat, Patrol};
pub(super) use stall::{Stopwatch, TimedPoll};
