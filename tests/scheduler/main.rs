//! The promises of the scheduler and of shutdown, and the faults that other runtimes have had.

#[path = "../support/heap.rs"]
mod heap;
#[path = "../support/runtimes.rs"]
mod runtimes;
#[path = "../support/mod.rs"]
mod support;

mod backlog;
mod blocking;
mod budget;
mod destructors;
mod embed;
mod fairness;
#[cfg(target_os = "linux")]
mod guest;
mod hooks;
mod local;
mod metrics;
mod misuse;
mod nesting;
mod panics;
mod priorities;
mod rescue;
mod shuffle;
mod shutdown;
mod sizes;
mod stalls;
mod task_list;
#[cfg(feature = "tracing")]
mod traces;
mod wake_ups;
