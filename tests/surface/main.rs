//! The attributes, `JoinSet`, intervals and unwind safety.

#[path = "../support/polling.rs"]
mod polling;
#[path = "../support/mod.rs"]
mod support;

mod interval;
mod join_set;
mod macros;
mod select;
mod task_local;
mod unwind_safety;
