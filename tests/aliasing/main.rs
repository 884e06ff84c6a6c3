//! Short runs through the unsafe code, for `.ci/miri` to check. Without Miri they check only results.

#[path = "../support/runtimes.rs"]
mod runtimes;
#[path = "../support/mod.rs"]
mod support;

mod threads;
mod wrappers;
