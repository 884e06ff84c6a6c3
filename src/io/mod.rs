//! Readiness, and the traits and utilities for asynchronous I/O.
//!
//! The traits and utilities are Tokio's own, re-exported: they need no runtime, and they are what
//! other libraries speak. [`Interest`], [`Ready`] and `unix::AsyncFd` are fusee's.
//!
//! ```
//! use fusee::io::{self, AsyncReadExt, AsyncWriteExt};
//!
//! # #[fusee::main]
//! # async fn main() -> io::Result<()> {
//! let (mut near, mut far) = io::duplex(64);
//! near.write_u32(7).await?;
//! assert_eq!(far.read_u32().await?, 7);
//! # Ok(())
//! # }
//! ```

#[cfg(unix)]
mod at_exit;
pub(crate) mod blocking;
mod interest;
pub(crate) mod os_handle;
mod ready;
mod registered;
mod stdio;
#[cfg(unix)]
pub mod unix;

#[doc(no_inline)]
pub use std::io::{Error, ErrorKind, Result, SeekFrom};

#[allow(deprecated)]
pub use tokio::io::{
    AsyncBufRead, AsyncBufReadExt, AsyncRead, AsyncReadExt, AsyncSeek, AsyncSeekExt, AsyncWrite,
    AsyncWriteExt, BufReader, BufStream, BufWriter, Chain, DuplexStream, Empty, Join, Lines,
    ReadBuf, ReadHalf, Repeat, SimplexStream, Sink, Split, Take, WriteHalf, copy,
    copy_bidirectional, copy_bidirectional_with_sizes, copy_buf, duplex, empty, join, repeat,
    simplex, sink, split,
};

pub use self::interest::Interest;
pub use self::ready::Ready;
pub(crate) use self::registered::Registered;
pub use self::stdio::{Stderr, Stdin, Stdout, stderr, stdin, stdout};
pub(crate) use crate::engine::reactor::Direction;
