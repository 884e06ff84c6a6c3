//! Copying one stream into another.

use std::io;
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use super::at_await::polling;
use super::buffered::{DEFAULT_CAPACITY, ReadAhead};
use super::retry::{is_interruption, uninterrupted};
use super::{AsyncBufRead, AsyncRead, AsyncWrite};
use crate::engine::budget;

/// Writes all of `reader` to `writer`, through a buffer of 8 KiB, and gives the number of bytes.
///
/// It flushes whenever the reader has nothing more for now, and at the end. It does not shut the
/// writer down.
///
/// # Errors
///
/// The first error of either, unless it is a read or a write that was `Interrupted`.
///
/// # Cancel safety
///
/// Cancelling loses what is in the buffer. [`copy_buf`] loses nothing.
///
/// ```
/// # #[fusee::main] async fn main() -> std::io::Result<()> {
/// let mut copy = Vec::new();
/// assert_eq!(fusee::io::copy(&mut &b"tick"[..], &mut copy).await?, 4);
/// # Ok(()) }
/// ```
pub fn copy<'a, R, W>(reader: &'a mut R, writer: &'a mut W) -> impl Future<Output = io::Result<u64>>
where
    R: AsyncRead + Unpin + ?Sized,
    W: AsyncWrite + Unpin + ?Sized,
{
    let mut relay = Relay::new(DEFAULT_CAPACITY);
    polling(move |cx| relay.poll(reader, writer, cx))
}

/// Like [`copy`], straight from the reader's own buffer.
///
/// # Cancel safety
///
/// What a cancelled call has not written is still in the reader.
pub fn copy_buf<'a, R, W>(
    reader: &'a mut R,
    writer: &'a mut W,
) -> impl Future<Output = io::Result<u64>>
where
    R: AsyncBufRead + Unpin + ?Sized,
    W: AsyncWrite + Unpin + ?Sized,
{
    let mut progress = Progress::default();
    let zero = || io::ErrorKind::WriteZero.into();
    polling(move |cx| progress.poll(&mut Buffered(&mut *reader), writer, cx, zero))
}

/// [Copies](copy) `a` to `b` and `b` to `a` at once. When one stream ends, the other is shut down
/// for writing, and the opposite direction goes on. It gives the bytes from `a` and those from `b`.
///
/// # Errors
///
/// The first error in either direction ends both, and what is in the buffers is lost.
pub fn copy_bidirectional<A, B>(
    a: &mut A,
    b: &mut B,
) -> impl Future<Output = io::Result<(u64, u64)>>
where
    A: AsyncRead + AsyncWrite + Unpin + ?Sized,
    B: AsyncRead + AsyncWrite + Unpin + ?Sized,
{
    copy_bidirectional_with_sizes(a, b, DEFAULT_CAPACITY, DEFAULT_CAPACITY)
}

/// [`copy_bidirectional`] through buffers of these sizes.
///
/// # Panics
///
/// If either size is 0.
#[track_caller]
pub fn copy_bidirectional_with_sizes<A, B>(
    a: &mut A,
    b: &mut B,
    a_to_b_buf_size: usize,
    b_to_a_buf_size: usize,
) -> impl Future<Output = io::Result<(u64, u64)>>
where
    A: AsyncRead + AsyncWrite + Unpin + ?Sized,
    B: AsyncRead + AsyncWrite + Unpin + ?Sized,
{
    let mut from_a = Direction::Copying(Relay::new(a_to_b_buf_size));
    let mut from_b = Direction::Copying(Relay::new(b_to_a_buf_size));
    let mut a_goes_first = false;
    polling(move |cx| {
        // They take turns, or a direction that is always ready would leave the other no budget.
        a_goes_first = !a_goes_first;
        let (a_copied, b_copied) = if a_goes_first {
            (from_a.poll(a, b, cx)?, from_b.poll(b, a, cx)?)
        } else {
            let b_copied = from_b.poll(b, a, cx)?;
            (from_a.poll(a, b, cx)?, b_copied)
        };
        Poll::Ready(Ok((ready!(a_copied), ready!(b_copied))))
    })
}

/// Half of a bidirectional copy.
enum Direction {
    Copying(Relay),
    Closing { copied: u64 },
    Closed { copied: u64 },
}

impl Direction {
    fn poll<R, W>(
        &mut self,
        reader: &mut R,
        writer: &mut W,
        cx: &mut Context<'_>,
    ) -> Poll<io::Result<u64>>
    where
        R: AsyncRead + Unpin + ?Sized,
        W: AsyncWrite + Unpin + ?Sized,
    {
        loop {
            *self = match *self {
                Direction::Copying(ref mut relay) => Direction::Closing {
                    copied: ready!(relay.poll(reader, writer, cx))?,
                },
                Direction::Closing { copied } => {
                    ready!(Pin::new(&mut *writer).poll_shutdown(cx))?;
                    Direction::Closed { copied }
                }
                Direction::Closed { copied } => return Poll::Ready(Ok(copied)),
            }
        }
    }
}

/// Where a copy gets its bytes.
trait Source {
    /// The next bytes, or none at the end.
    fn poll_bytes(&mut self, cx: &mut Context<'_>) -> Poll<io::Result<&[u8]>>;

    fn consume(&mut self, len: usize);

    /// Uses the time for which the writer is not ready.
    fn read_ahead(&mut self, _: &mut Context<'_>) -> io::Result<()> {
        Ok(())
    }
}

/// A reader that has a buffer of its own.
struct Buffered<'a, R: ?Sized>(&'a mut R);

impl<R: AsyncBufRead + Unpin + ?Sized> Source for Buffered<'_, R> {
    fn poll_bytes(&mut self, cx: &mut Context<'_>) -> Poll<io::Result<&[u8]>> {
        Pin::new(&mut *self.0).poll_fill_buf(cx)
    }

    fn consume(&mut self, len: usize) {
        Pin::new(&mut *self.0).consume(len);
    }
}

/// A reader with a [`Relay`]'s buffer.
struct Relayed<'a, R: ?Sized> {
    reader: &'a mut R,
    buffer: &'a mut ReadAhead,
    reader_ended: &'a mut bool,
}

impl<R: AsyncRead + Unpin + ?Sized> Relayed<'_, R> {
    fn poll_read(&mut self, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        let reader = Pin::new(&mut *self.reader);
        *self.reader_ended = ready!(self.buffer.poll_append(reader, cx))? == 0;
        Poll::Ready(Ok(()))
    }
}

impl<R: AsyncRead + Unpin + ?Sized> Source for Relayed<'_, R> {
    fn poll_bytes(&mut self, cx: &mut Context<'_>) -> Poll<io::Result<&[u8]>> {
        if self.buffer.is_empty() && !*self.reader_ended {
            ready!(self.poll_read(cx))?;
        }
        Poll::Ready(Ok(self.buffer.unread()))
    }

    fn consume(&mut self, len: usize) {
        self.buffer.consume(len);
    }

    /// Fills the buffer, so that a slow writer gets few large writes.
    fn read_ahead(&mut self, cx: &mut Context<'_>) -> io::Result<()> {
        while self.buffer.has_room() && !*self.reader_ended {
            if uninterrupted(|| self.poll_read(cx))?.is_pending() {
                break;
            }
        }
        Ok(())
    }
}

/// A copy that brings its own buffer.
struct Relay {
    buffer: ReadAhead,
    reader_ended: bool,
    progress: Progress,
}

impl Relay {
    #[track_caller]
    fn new(capacity: usize) -> Relay {
        Relay {
            buffer: ReadAhead::new(capacity),
            reader_ended: false,
            progress: Progress::default(),
        }
    }

    fn poll<R, W>(
        &mut self,
        reader: &mut R,
        writer: &mut W,
        cx: &mut Context<'_>,
    ) -> Poll<io::Result<u64>>
    where
        R: AsyncRead + Unpin + ?Sized,
        W: AsyncWrite + Unpin + ?Sized,
    {
        let mut source = Relayed {
            reader,
            buffer: &mut self.buffer,
            reader_ended: &mut self.reader_ended,
        };
        let zero = || io::Error::new(io::ErrorKind::WriteZero, "write zero byte into writer");
        self.progress.poll(&mut source, writer, cx, zero)
    }
}

#[derive(Default)]
struct Progress {
    copied: u64,
    unflushed: bool,
    source_ended: bool,
}

impl Progress {
    /// Copies until the end. `zero` is the error for a writer that takes nothing.
    fn poll<W: AsyncWrite + Unpin + ?Sized>(
        &mut self,
        source: &mut impl Source,
        writer: &mut W,
        cx: &mut Context<'_>,
        zero: fn() -> io::Error,
    ) -> Poll<io::Result<u64>> {
        let mut writer = Pin::new(writer);
        while !self.source_ended {
            // Streams in memory spend no budget themselves, and may be endless.
            let unit = ready!(budget::poll_proceed(cx));
            let written = match source.poll_bytes(cx) {
                Poll::Ready(Ok([])) => {
                    self.source_ended = true;
                    Ok(0)
                }
                Poll::Ready(Ok(bytes)) => match writer.as_mut().poll_write(cx, bytes) {
                    Poll::Ready(Ok(0)) => Err(zero()),
                    Poll::Ready(written) => written,
                    Poll::Pending => {
                        unit.made_progress();
                        source.read_ahead(cx)?;
                        return Poll::Pending;
                    }
                },
                Poll::Ready(Err(error)) => Err(error),
                Poll::Pending => {
                    // The peer may send no more until it has what was written.
                    if self.unflushed {
                        ready!(writer.poll_flush(cx))?;
                        self.unflushed = false;
                    }
                    return Poll::Pending;
                }
            };
            unit.made_progress();
            match written {
                Ok(0) => {}
                Ok(len) => {
                    source.consume(len);
                    self.copied += len as u64;
                    self.unflushed = true;
                }
                Err(error) if is_interruption(&error) => {}
                Err(error) => return Poll::Ready(Err(error)),
            }
        }
        writer.poll_flush(cx).map_ok(|()| self.copied)
    }
}
