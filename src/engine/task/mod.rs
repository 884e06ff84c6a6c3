//! A task: one allocation that holds a future, then its output. This module knows no worker.
//!
//! Four kinds of reference count towards it: a [`Runnable`] while it is queued, a [`Join`], an
//! [`Abort`] (which is also what [`LiveTasks`] holds), and wakers. `state` has the protocol.

mod cell;
mod current;
mod handles;
mod live;
#[cfg(all(test, fusee_loom))]
mod models;
mod state;
mod thread_bound;

pub(crate) use cell::{Failure, Schedule, is_task_waker};
pub(crate) use current::current_id;
pub(crate) use handles::{Abort, Join, Ran, Runnable, is_large, new, new_local};
pub(crate) use live::LiveTasks;
pub(crate) use thread_bound::ThreadKey;
