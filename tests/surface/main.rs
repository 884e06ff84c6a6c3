//! The attributes, `JoinSet` and intervals.

#[path = "../support/polling.rs"]
mod polling;
#[path = "../support/mod.rs"]
mod support;

mod interval;
mod join_set;
mod macros;
