//! Files and directories.
//!
//! Operating systems offer no readiness for files, so each call here runs its counterpart from
//! [`std::fs`] on the blocking pool. That hand-over costs more than a small cached read or write:
//! prefer [`read`] and [`write()`] for whole files, put a `BufReader` or `BufWriter` round a
//! [`File`], and gather a run of small calls into one [`spawn_blocking`].
//!
//! Use this module for ordinary files. A read of a silent pipe or device holds a pool thread, and
//! with it the runtime's shutdown; `net::unix::pipe` and `io::unix::AsyncFd` wait without one.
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
//! Each call fails as its counterpart does, and also if the runtime shuts down before it starts.
//!
//! # Panics
//!
//! Each call panics if polled outside a runtime.
//!
//! # Cancel safety
//!
//! Dropping a future does not stop a call that was handed to the pool: it may still take effect.
//!
//! [`spawn_blocking`]: crate::task::spawn_blocking

mod builders;
mod file;
mod owned;
mod paths;
mod read_dir;

pub use builders::{DirBuilder, FileTimes, OpenOptions};
pub use file::File;
pub use paths::*;
pub use read_dir::{DirEntry, ReadDir, read_dir};
