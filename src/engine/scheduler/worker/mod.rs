//! The half of a worker that one thread owns, and the loop that polls its tasks.

mod current;
mod events;
mod rescuer;
mod root;
mod round;
mod search;
#[allow(
    clippy::module_inception,
    reason = "the file is named for the type that it holds"
)]
mod worker;

pub(crate) use current::worker_index;
pub(super) use current::{
    Installed, install, on_worker, replace_installed, run_tasks, with_worker,
};
pub(super) use worker::{Stop, Worker};
