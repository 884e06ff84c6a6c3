//! An async runtime with Tokio's API and cheap, precise timers that keep firing.
//!
//! ```
//! use fusee::time::{Duration, sleep, timeout};
//!
//! #[fusee::main]
//! async fn main() {
//!     let nap = fusee::spawn(sleep(Duration::from_micros(200)));
//!     assert!(timeout(Duration::from_secs(60), nap).await.is_ok());
//! }
//! ```
//!
//! A Tokio program needs no change, only a `[patch]` line: see `docs/migrating.md`, which lists the
//! differences too.
//!
//! | Feature | Adds |
//! |---|---|
//! | `futures-io`, `criterion` | the adapters in [`interop`] |
//! | `tracing` | a span for each task and an event for each stall |

#![deny(unsafe_code)]

mod engine;
pub mod fs;
pub mod interop;
pub mod io;
#[doc(hidden)]
pub mod macros;
pub mod net;
pub mod process;
pub mod runtime;
pub mod signal;
pub mod sync;
pub mod task;
pub mod time;

pub use task::spawn;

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

/// Tests the programs in the manual.
#[cfg(doctest)]
#[doc = include_str!("../README.md")]
#[doc = include_str!("../docs/operating.md")]
struct Manual;
