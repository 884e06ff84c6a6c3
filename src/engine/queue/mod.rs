//! Queues of things to run. This module knows no worker.

mod backlog;
mod run_queue;

pub(crate) use backlog::Backlog;
pub(crate) use run_queue::{Owner, Stealer, Thin, run_queue};
