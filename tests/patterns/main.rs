//! Back-off, fan-in and the limiter, and the examples that are built on them.

#[path = "../support/runtimes.rs"]
mod runtimes;
#[path = "../support/mod.rs"]
mod support;

#[allow(dead_code)]
#[path = "../../examples/job_workers.rs"]
mod job_workers;
#[allow(dead_code)]
#[path = "../../examples/long_poll.rs"]
mod long_poll;
#[allow(dead_code)]
#[path = "../../examples/repartition.rs"]
mod repartition;

mod backoff;
mod fan_in;
mod held_polls;
mod limiter;
