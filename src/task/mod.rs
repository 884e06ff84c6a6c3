//! Tasks: futures that the runtime polls for you.
//!
//! A task should give its worker back within tens of microseconds, by awaiting something. Move
//! longer work to [`spawn_blocking`] or [`block_in_place`].

mod builder;
pub mod coop;
mod id;
mod join_error;
mod join_handle;
pub mod join_set;
mod limiter;
mod local_set;
mod spawn;
pub(crate) mod task_local;
mod yield_now;

pub use crate::engine::label::Priority;
pub use builder::Builder;
#[doc(hidden)]
pub use coop::{Unconstrained, consume_budget, unconstrained};
pub use id::{Id, id, try_id};
pub use join_error::JoinError;
pub use join_handle::{AbortHandle, JoinHandle};
pub use join_set::JoinSet;
pub use limiter::Limiter;
pub use local_set::{LocalEnterGuard, LocalSet, spawn_local};
pub use spawn::{block_in_place, spawn, spawn_blocking};
pub(crate) use spawn::{spawn_blocking_on, spawn_on};
pub use task_local::{LocalKey, futures};
pub use yield_now::yield_now;
