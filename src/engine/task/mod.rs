//! A task: one allocation that holds a future, then its output. This module knows no worker.
//!
//! Four kinds of reference count towards it: a [`Runnable`] while it is queued, a [`Join`], a
//! [`TaskRef`] (which aborts it, and is what [`LiveTasks`] holds), and wakers. `state` has the
//! protocol.

mod block;
mod cell;
mod current;
mod header;
mod join;
mod live;
#[cfg(all(test, fusee_loom))]
mod models;
mod runnable;
mod state;
mod thread_key;
mod waker;

pub(crate) use block::{Block, BlockCache};
pub(crate) use cell::{Origin, Schedule, new, new_local};
pub(crate) use current::{current_id, enlist_current, is_dropping};
pub(crate) use header::{End, Failure, Name, Record, Status, TaskRef};
pub(crate) use join::Join;
pub(crate) use live::LiveTasks;
pub(crate) use runnable::{Ran, Runnable, Waking};
pub(crate) use thread_key::ThreadKey;
pub(crate) use waker::{is_task_waker, wake_own_task};
