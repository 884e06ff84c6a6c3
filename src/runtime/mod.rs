//! Building and driving a runtime.
//!
//! | Flavour | Made by | Tasks run on |
//! |---|---|---|
//! | multi-thread | [`Runtime::new`], [`Builder::new_multi_thread`] | worker threads, which steal from each other |
//! | current-thread | [`Builder::new_current_thread`] | the thread in [`Runtime::block_on`] or [`Runtime::turn`] |
//! | local | [`LocalRuntime::new`] | the thread that built it; tasks need not be `Send` |
//!
//! ```
//! let runtime = fusee::runtime::Runtime::new()?;
//! let task = runtime.spawn(async { 6 * 7 });
//! assert_eq!(runtime.block_on(task)?, 42);
//! # Ok::<(), std::io::Error>(())
//! ```

mod builder;
mod handle;
mod histogram;
mod local;
mod metrics;
#[allow(
    clippy::module_inception,
    reason = "the file is named for the type that it holds"
)]
mod runtime;
mod stall;
mod task_list;

pub use crate::engine::waiting::Wait;
pub use builder::{Builder, UnhandledPanic};
pub use handle::{EnterGuard, Handle, Id, RuntimeFlavor, TryCurrentError};
pub use histogram::Histogram;
pub use local::{LocalOptions, LocalRuntime};
pub use metrics::{RuntimeMetrics, TimerMetrics};
pub use runtime::{Runtime, is_rt_shutdown_err};
pub use stall::Stall;
pub use task_list::{TaskInfo, TaskList, TaskState};

/// The index of the worker that this thread runs, as [`RuntimeMetrics`] counts them.
///
/// It is `None` on other threads, which include a blocking job's and that of a multi-thread
/// runtime's `block_on`. A task can move to another worker at any `.await`.
///
/// ```
/// # #[fusee::main(worker_threads = 2)] async fn main() {
/// let index = fusee::spawn(async { fusee::runtime::worker_index() }).await.unwrap();
/// assert!(matches!(index, Some(0 | 1)));
/// assert_eq!(fusee::runtime::worker_index(), None);
/// # }
/// ```
pub fn worker_index() -> Option<usize> {
    crate::engine::scheduler::worker_index()
}
