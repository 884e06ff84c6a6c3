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
mod local;
mod metrics;
#[allow(
    clippy::module_inception,
    reason = "the file is named for the type that it holds"
)]
mod runtime;
mod stall;

pub use builder::Builder;
pub use handle::{EnterGuard, Handle, Id, RuntimeFlavor, TryCurrentError};
pub use local::{LocalOptions, LocalRuntime};
pub use metrics::{RuntimeMetrics, TimerMetrics};
pub use runtime::{Runtime, is_rt_shutdown_err};
pub use stall::Stall;
