//! A runtime's threads, and the pool that hands them blocking jobs.

#[cfg(all(test, fusee_loom))]
mod models;
mod pool;
mod threads;

pub(crate) use pool::{Lane, Pool, Recruit};
pub(crate) use threads::Threads;
