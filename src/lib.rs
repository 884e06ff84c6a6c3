//! An async runtime with Tokio's API and cheap, precise timers that keep firing.

#![deny(unsafe_code)]

mod engine;
#[cfg(feature = "tokio")]
pub mod fs;
pub mod interop;
pub mod io;
pub mod net;
#[cfg(feature = "tokio")]
pub mod process;
pub mod runtime;
#[cfg(feature = "tokio")]
pub mod signal;
#[cfg(feature = "tokio")]
pub mod sync;
pub mod task;
pub mod time;

pub use task::spawn;
#[cfg(feature = "tokio")]
pub use tokio::{join, pin, select, task_local, try_join};

/// Runs an `async fn` on a new runtime.
///
/// ```
/// #[fusee::main(worker_threads = 2)]
/// async fn main() {
///     assert_eq!(fusee::spawn(async { 6 * 7 }).await.unwrap(), 42);
/// }
/// ```
///
pub use fusee_macros::main;
/// Runs an `async fn` as a test.
///
/// ```no_run
/// use std::time::Duration;
///
/// #[fusee::test(start_paused = true)]
/// async fn an_hour_passes_at_once() {
///     fusee::time::sleep(Duration::from_secs(3600)).await;
/// }
/// ```
///
pub use fusee_macros::test;
