//! The macros, seeded tests, task-locals, `JoinSet`, intervals and what the compiler allows.

#[path = "../support/runtimes.rs"]
mod runtimes;
#[path = "../support/mod.rs"]
mod support;

mod errors;
mod interval;
mod join_set;
mod macros;
mod seeds;
mod select;
mod shuffled_sync;
mod task_local;
mod types;
