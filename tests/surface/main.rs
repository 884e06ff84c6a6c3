//! The macros, seeded tests, task-locals, `JoinSet`, errors and what the compiler allows.

#[path = "../support/runtimes.rs"]
mod runtimes;
#[path = "../support/mod.rs"]
mod support;

mod errors;
mod join_set;
mod macros;
mod seeds;
mod select;
mod task_local;
mod types;
