//! The traits of asynchronous I/O, buffers and adapters over them, and the standard streams.
//!
//! A stream implements [`AsyncRead`], [`AsyncWrite`], [`AsyncBufRead`] or [`AsyncSeek`], and its
//! users await the methods of the matching extension trait, such as [`AsyncReadExt`]. Only the
//! standard streams and `unix::AsyncFd` need a runtime.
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

mod adapters;
pub(crate) mod at_await;
pub(crate) mod blocking;
#[cfg(target_os = "freebsd")]
pub mod bsd;
mod buffered;
mod copy;
mod ext;
pub(crate) mod forward;
mod in_memory;
mod interest;
pub(crate) mod os_handle;
mod overdraft;
mod read_buf;
mod ready;
mod registered;
mod retry;
mod stdio;
pub(crate) mod traits;
mod trivial;
#[cfg(unix)]
pub mod unix;

#[doc(no_inline)]
pub use std::io::{Error, ErrorKind, Result, SeekFrom};

pub use self::adapters::{Chain, Join, Lines, ReadHalf, Split, Take, WriteHalf, join, split};
pub use self::buffered::{BufReader, BufStream, BufWriter};
pub use self::copy::{copy, copy_bidirectional, copy_bidirectional_with_sizes, copy_buf};
pub use self::ext::{AsyncBufReadExt, AsyncReadExt, AsyncSeekExt, AsyncWriteExt};
#[allow(deprecated)]
pub use self::in_memory::{DuplexStream, SimplexStream, duplex, simplex};
pub use self::interest::Interest;
pub use self::read_buf::ReadBuf;
pub use self::ready::Ready;
pub(crate) use self::registered::Registered;
pub use self::stdio::{Stderr, Stdin, Stdout, stderr, stdin, stdout};
pub use self::traits::{AsyncBufRead, AsyncRead, AsyncSeek, AsyncWrite};
pub use self::trivial::{Empty, Repeat, Sink, empty, repeat, sink};
pub(crate) use crate::engine::reactor::Direction;
