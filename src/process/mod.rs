//! Child processes: [`std::process`] with waiting and pipes that do not block.
//!
//! ```
//! use std::process::Stdio;
//!
//! use fusee::io::AsyncWriteExt;
//! use fusee::process::Command;
//!
//! # #[cfg(unix)]
//! # fusee::runtime::Runtime::new()?.block_on(async {
//! let mut sort = Command::new("sort").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
//! sort.stdin.take().unwrap().write_all(b"pear\napple\n").await?;
//! assert_eq!(sort.wait_with_output().await?.stdout, b"apple\npear\n");
//! # std::io::Result::Ok(()) })?; std::io::Result::Ok(())
//! ```
//!
//! # Dropping a child
//!
//! Dropping a [`Child`], or a future that owns one, leaves the process running unless
//! [`Command::kill_on_drop`] was set. It never leaves a zombie, whether or not a runtime is still
//! running: on Unix the first such drop installs a handler for `SIGCHLD`, which reaps these
//! processes and no others. A handler that was there before still runs. If every thread blocks that
//! signal, each such drop reaps the earlier ones.

mod child;
mod command;
mod pipes;
#[cfg(unix)]
mod reaper;
#[cfg_attr(unix, path = "unix.rs")]
#[cfg_attr(windows, path = "windows.rs")]
mod sys;

pub use child::Child;
pub use command::Command;
pub use pipes::{ChildStderr, ChildStdin, ChildStdout};
