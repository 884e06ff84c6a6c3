//! Pipes in memory.
//!
//! A [`Pipe`] is plain state, under one lock where two ends share it. It wakes and drops no waker
//! itself, but hands them to the caller in a [`Released`], so that none runs under that lock.

use std::collections::VecDeque;
use std::io::{self, IoSlice};
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, Waker};

use super::adapters::{ReadHalf, WriteHalf, split};
use super::{AsyncRead, AsyncWrite, ReadBuf};
use crate::engine::budget::poll_step;
use crate::engine::sys::sync::Mutex;
use crate::engine::waiting::Wait;

/// Two streams that are connected like a pair of sockets. Each can write `max_buf_size` bytes
/// before it has to wait for the other to read.
///
/// # Panics
///
/// If `max_buf_size` is 0.
///
/// ```
/// use fusee::io::{self, AsyncReadExt, AsyncWriteExt};
///
/// # #[fusee::main] async fn main() -> io::Result<()> {
/// let (mut near, mut far) = io::duplex(64);
/// near.write_u32(7).await?;
/// assert_eq!(far.read_u32().await?, 7);
/// # Ok(()) }
/// ```
#[track_caller]
pub fn duplex(max_buf_size: usize) -> (DuplexStream, DuplexStream) {
    let pipes = [Pipe::new(max_buf_size), Pipe::new(max_buf_size)];
    let pipes = Arc::new(pipes.map(Mutex::new));
    let end = |pipes, is_second| DuplexStream { pipes, is_second };
    (end(pipes.clone(), false), end(pipes, true))
}

/// The halves of a [`SimplexStream`] that holds `max_buf_size` bytes.
///
/// # Panics
///
/// If `max_buf_size` is 0.
#[deprecated(note = "neither half notices that the other is dropped; use `duplex`")]
#[track_caller]
pub fn simplex(max_buf_size: usize) -> (ReadHalf<SimplexStream>, WriteHalf<SimplexStream>) {
    split(SimplexStream::new_unsplit(max_buf_size))
}

/// One end of a [`duplex`].
///
/// Once it is dropped, the other end reads what was written and then the end of the stream, and
/// its writes fail with `BrokenPipe`.
#[derive(Debug)]
pub struct DuplexStream {
    /// The first end reads the first pipe, and the second the second.
    pipes: Arc<[Mutex<Pipe>; 2]>,
    is_second: bool,
}

/// A pipe in memory that reads back what is written to it.
#[derive(Debug)]
pub struct SimplexStream(Pipe);

impl SimplexStream {
    /// A pipe that takes `max_buf_size` bytes before a write has to wait.
    ///
    /// # Panics
    ///
    /// If `max_buf_size` is 0.
    #[track_caller]
    pub fn new_unsplit(max_buf_size: usize) -> SimplexStream {
        SimplexStream(Pipe::new(max_buf_size))
    }

    #[inline]
    fn with_pipe<T>(&mut self, _: Flow, work: impl FnOnce(&mut Pipe, &mut Released) -> T) -> T {
        work(&mut self.0, &mut Released::default())
    }
}

impl DuplexStream {
    #[inline]
    fn with_pipe<T>(&mut self, flow: Flow, work: impl FnOnce(&mut Pipe, &mut Released) -> T) -> T {
        // Declared before the guard, and so dropped after it.
        let mut released = Released::default();
        let pipe = &self.pipes[usize::from(self.is_second != (flow == Flow::Out))];
        let mut pipe = pipe.lock();
        work(&mut pipe, &mut released)
    }
}

impl Drop for DuplexStream {
    fn drop(&mut self) {
        self.with_pipe(Flow::Out, Pipe::close);
        self.with_pipe(Flow::In, |pipe, released| {
            pipe.bytes = VecDeque::new();
            pipe.close(released);
        });
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Flow {
    In,
    Out,
}

macro_rules! stream_over_pipes {
    ($($stream:ty),*) => {$(
        impl AsyncRead for $stream {
            #[inline]
            #[track_caller]
            fn poll_read(
                mut self: Pin<&mut Self>,
                cx: &mut Context<'_>,
                buf: &mut ReadBuf<'_>,
            ) -> Poll<io::Result<()>> {
                poll_step(Wait::Io, cx, |waker| {
                    self.with_pipe(Flow::In, |pipe, released| pipe.read(buf, waker, released))
                })
            }
        }

        impl AsyncWrite for $stream {
            #[inline]
            #[track_caller]
            fn poll_write(
                self: Pin<&mut Self>,
                cx: &mut Context<'_>,
                buf: &[u8],
            ) -> Poll<io::Result<usize>> {
                self.poll_write_vectored(cx, &[IoSlice::new(&buf[..buf.len().min(LONGEST_SLICE)])])
            }

            #[inline]
            #[track_caller]
            fn poll_write_vectored(
                mut self: Pin<&mut Self>,
                cx: &mut Context<'_>,
                bufs: &[IoSlice<'_>],
            ) -> Poll<io::Result<usize>> {
                poll_step(Wait::Io, cx, |waker| {
                    self.with_pipe(Flow::Out, |pipe, released| pipe.write(bufs, waker, released))
                })
            }

            fn is_write_vectored(&self) -> bool {
                true
            }

            #[inline]
            fn poll_flush(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<io::Result<()>> {
                Poll::Ready(Ok(()))
            }

            #[inline]
            fn poll_shutdown(mut self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<io::Result<()>> {
                self.with_pipe(Flow::Out, Pipe::close);
                Poll::Ready(Ok(()))
            }
        }
    )*};
}

stream_over_pipes!(DuplexStream, SimplexStream);

/// The most that an `IoSlice` holds on Windows.
const LONGEST_SLICE: usize = u32::MAX as usize;

#[derive(Debug)]
struct Pipe {
    bytes: VecDeque<u8>,
    limit: usize,
    is_closed: bool,
    /// The reader if the pipe is empty, and the writer if it is full. It is never both.
    waiter: Option<Waker>,
}

/// A waker that a pipe has let go of. Dropping this wakes it, unless it was only replaced.
#[derive(Default)]
struct Released {
    waker: Option<Waker>,
    was_replaced: bool,
}

impl Drop for Released {
    #[inline]
    fn drop(&mut self) {
        match self.waker.take() {
            Some(waker) if !self.was_replaced => waker.wake(),
            _ => {}
        }
    }
}

impl Pipe {
    #[track_caller]
    fn new(limit: usize) -> Pipe {
        assert!(
            limit > 0,
            "a pipe that holds no bytes could never be written to; give it room for at least one"
        );
        Pipe {
            bytes: VecDeque::new(),
            limit,
            is_closed: false,
            waiter: None,
        }
    }

    #[inline]
    fn read(
        &mut self,
        buf: &mut ReadBuf<'_>,
        waker: &Waker,
        released: &mut Released,
    ) -> Poll<io::Result<()>> {
        if buf.remaining() == 0 {
            return Poll::Ready(Ok(()));
        }
        if self.bytes.is_empty() && !self.is_closed {
            return self.wait(waker, released);
        }
        let (front, back) = self.bytes.as_slices();
        let mut taken = buf.put_prefix(front);
        if !back.is_empty() {
            taken += buf.put_prefix(back);
        }
        if taken == self.bytes.len() {
            self.bytes.clear();
        } else {
            self.bytes.drain(..taken);
        }
        released.waker = self.waiter.take();
        Poll::Ready(Ok(()))
    }

    #[inline]
    fn write(
        &mut self,
        bufs: &[IoSlice<'_>],
        waker: &Waker,
        released: &mut Released,
    ) -> Poll<io::Result<usize>> {
        if self.is_closed {
            return Poll::Ready(Err(io::ErrorKind::BrokenPipe.into()));
        }
        let before = self.bytes.len();
        for buf in bufs {
            let room = self.limit - self.bytes.len();
            self.bytes.extend(&buf[..buf.len().min(room)]);
        }
        let written = self.bytes.len() - before;
        if written > 0 {
            released.waker = self.waiter.take();
        } else if bufs.iter().any(|buf| !buf.is_empty()) {
            return self.wait(waker, released);
        }
        Poll::Ready(Ok(written))
    }

    fn close(&mut self, released: &mut Released) {
        self.is_closed = true;
        released.waker = self.waiter.take();
    }

    #[inline]
    fn wait<T>(&mut self, waker: &Waker, released: &mut Released) -> Poll<T> {
        if !self.waiter.as_ref().is_some_and(|old| old.will_wake(waker)) {
            released.was_replaced = true;
            released.waker = self.waiter.replace(waker.clone());
        }
        Poll::Pending
    }
}
