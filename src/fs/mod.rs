//! Files and directories.
//!
//! Operating systems offer no readiness for files, so each call here runs its counterpart from
//! [`std::fs`] on the blocking pool. That hand-over costs more than a small cached read or write:
//! prefer [`read`] and [`write()`] for whole files, put a `BufReader` or `BufWriter` round a
//! [`File`], and gather a run of small calls into one [`spawn_blocking`].
//!
//! Use this module for ordinary files. Waiting on a pipe or a device takes a pool thread, which
//! `net::unix::pipe` and `io::unix::AsyncFd` do without.
//!
//! ```
//! # let directory = tempfile::tempdir()?;
//! # let path = directory.path().join("motd");
//! # fusee::runtime::Runtime::new()?.block_on(async {
//! fusee::fs::write(&path, "welcome").await?;
//! assert_eq!(fusee::fs::read_to_string(&path).await?, "welcome");
//! # std::io::Result::Ok(()) })?; std::io::Result::Ok(())
//! ```
//!
//! # Errors
//!
//! Each call fails as its counterpart does, and also if the runtime shuts down before it starts, or
//! the system refuses the pool its first thread.
//!
//! # Panics
//!
//! Each call panics if polled outside a runtime.
//!
//! # Cancel safety
//!
//! Once handed to the pool, a call that changes something takes effect even if its future is dropped.
//! One that only reads is taken off the pool's queue, and if it has begun, no shutdown waits for it.
//!
//! [`spawn_blocking`]: crate::task::spawn_blocking

mod builders;
mod device;
mod file;
mod owned;
mod paths;
mod read_dir;

pub use builders::{DirBuilder, FileTimes, OpenOptions};
#[cfg(windows)]
pub(crate) use device::OpenFile;
pub use file::File;
pub use paths::*;
pub use read_dir::{DirEntry, ReadDir, read_dir};
