//! A runtime's threads, and the pool that hands them blocking jobs.

#[cfg(all(test, fusee_loom))]
mod models;
mod pool;
mod queue;
mod threads;

pub(crate) use pool::{Pool, Recruit};
pub(crate) use queue::{Lane, Ticket};
pub(crate) use threads::{Threads, unjoined};
