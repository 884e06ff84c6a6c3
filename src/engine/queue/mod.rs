//! Queues of things to run. This module knows no worker.

mod backlog;
#[cfg(all(test, fusee_loom))]
mod models;
mod run_queue;

pub(crate) use backlog::Backlog;
pub(crate) use run_queue::{Owner, Stealer, Thin, run_queue};
