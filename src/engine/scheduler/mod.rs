//! The one scheduler. It is safe Rust over the leaves beside it.
//!
//! Each worker has two halves. Its `Peer` is what other threads may touch: the stealing end of its
//! queue, its wheel, its heartbeat. Its `Worker` is the rest, and belongs to one thread at a time.
//! The current-thread flavour is one worker, run by a caller of `block_on`.
//!
//! Each line knows only the ones below it:
//!
//! | | |
//! |---|---|
//! | `launch` | building a runtime, and its threads |
//! | `host`, `shutdown`, `spawn`, `task_list` | what a runtime can be asked to do |
//! | `context`, `handle` | a whole runtime, and the one that this thread is in |
//! | `worker` | the loop that polls tasks |
//! | `shared`, `paused` | what the workers have in common |
//! | `rescue`, `sleep` | who is stuck, and who is parked |
//! | `config`, `stats` | settings and counters |

mod config;
pub(crate) mod context;
mod handle;
mod host;
mod launch;
#[cfg(all(test, fusee_loom))]
mod models;
mod paused;
mod rescue;
mod shared;
mod shutdown;
mod sleep;
mod spawn;
mod stats;
mod task_list;
mod worker;

pub(crate) use self::config::{Config, Hook, StallReporting, Stalled};
pub(crate) use self::handle::SchedulerRef;
pub(crate) use self::host::block_in_place;
pub(crate) use self::launch::next_runtime_id;
pub(crate) use self::paused::Hold;
pub(crate) use self::shared::Peer;
pub(crate) use self::spawn::{start_here, task_home};
pub(crate) use self::stats::WorkerStats;
pub(crate) use self::worker::worker_index;
