//! Streams that are always ready. Each operation spends budget, so a loop over one still yields.

use std::io::{self, IoSlice, SeekFrom};
use std::pin::Pin;
use std::task::{Context, Poll};

use bytes::BufMut;

use super::traits::total_len;
use super::{AsyncBufRead, AsyncRead, AsyncSeek, AsyncWrite, ReadBuf};
use crate::engine::budget;

/// A stream that has ended, discards what is written to it, and is always at position 0.
pub fn empty() -> Empty {
    Empty
}

/// A reader of `byte`, without end.
///
/// ```
/// use fusee::io::{self, AsyncReadExt};
///
/// # #[fusee::main] async fn main() -> io::Result<()> {
/// assert_eq!(io::copy(&mut io::repeat(0).take(1000), &mut io::sink()).await?, 1000);
/// # Ok(()) }
/// ```
pub fn repeat(byte: u8) -> Repeat {
    Repeat { byte }
}

/// A writer that discards everything.
pub fn sink() -> Sink {
    Sink
}

/// The stream of [`empty`].
#[derive(Debug)]
#[non_exhaustive]
pub struct Empty;

/// The reader of [`repeat`].
#[derive(Debug)]
pub struct Repeat {
    byte: u8,
}

/// The writer of [`sink`].
#[derive(Debug)]
#[non_exhaustive]
pub struct Sink;

/// Gives `output` for one unit of budget.
#[inline]
fn spend<T>(cx: &mut Context<'_>, output: T) -> Poll<io::Result<T>> {
    budget::poll_proceed(cx).map(|unit| {
        unit.made_progress();
        Ok(output)
    })
}

impl AsyncRead for Repeat {
    #[inline]
    fn poll_read(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        buf: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        spend(cx, ()).map_ok(|()| buf.put_bytes(self.byte, buf.remaining()))
    }
}

impl AsyncRead for Empty {
    #[inline]
    fn poll_read(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        _: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        spend(cx, ())
    }
}

impl AsyncBufRead for Empty {
    #[inline]
    fn poll_fill_buf(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<&[u8]>> {
        spend(cx, &[])
    }

    #[inline]
    fn consume(self: Pin<&mut Self>, _: usize) {}
}

impl AsyncSeek for Empty {
    fn start_seek(self: Pin<&mut Self>, _: SeekFrom) -> io::Result<()> {
        Ok(())
    }

    fn poll_complete(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<u64>> {
        spend(cx, 0)
    }
}

macro_rules! discard_writes {
    ($($writer:ty),*) => {$(
        impl AsyncWrite for $writer {
            #[inline]
            fn poll_write(
                self: Pin<&mut Self>,
                cx: &mut Context<'_>,
                buf: &[u8],
            ) -> Poll<io::Result<usize>> {
                spend(cx, buf.len())
            }

            #[inline]
            fn poll_write_vectored(
                self: Pin<&mut Self>,
                cx: &mut Context<'_>,
                bufs: &[IoSlice<'_>],
            ) -> Poll<io::Result<usize>> {
                spend(cx, total_len(bufs))
            }

            #[inline]
            fn is_write_vectored(&self) -> bool {
                true
            }

            #[inline]
            fn poll_flush(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
                spend(cx, ())
            }

            #[inline]
            fn poll_shutdown(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
                spend(cx, ())
            }
        }
    )*};
}

discard_writes!(Empty, Sink);
