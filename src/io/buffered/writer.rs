//! [`BufWriter`].

use std::fmt;
use std::io::{self, IoSlice, SeekFrom};
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use pin_project_lite::pin_project;

use super::DEFAULT_CAPACITY;
use crate::io::forward::{forward_buf_read, forward_read, inner_accessors};
use crate::io::retry::uninterrupted;
use crate::io::traits::{first_bytes, total_len};
use crate::io::{AsyncBufRead, AsyncRead, AsyncSeek, AsyncWrite};

pin_project! {
    /// Collects small writes in a buffer, and passes them on together. Reads pass straight through.
    ///
    /// Dropping it loses the bytes in the buffer, so `flush` or `shutdown` first.
    ///
    /// ```
    /// use fusee::io::{AsyncWriteExt, BufWriter};
    ///
    /// # #[fusee::main] async fn main() -> std::io::Result<()> {
    /// let mut writer = BufWriter::new(Vec::new());
    /// writer.write_all(b"tick").await?;
    /// assert!(writer.get_ref().is_empty());
    /// writer.flush().await?;
    /// assert_eq!(writer.get_ref(), b"tick");
    /// # Ok(()) }
    /// ```
    pub struct BufWriter<W> {
        #[pin]
        inner: W,
        // It never grows.
        buffer: Vec<u8>,
        // How much of the buffer the inner writer has taken.
        passed_on: usize,
        // A seek that waits for the buffer to be passed on.
        seek: Option<SeekFrom>,
    }
}

impl<W: AsyncWrite> BufWriter<W> {
    /// Gives `inner` a buffer of 8 KiB.
    pub fn new(inner: W) -> Self {
        Self::with_capacity(DEFAULT_CAPACITY, inner)
    }

    /// Gives `inner` a buffer of `cap` bytes.
    pub fn with_capacity(cap: usize, inner: W) -> Self {
        BufWriter {
            inner,
            buffer: Vec::with_capacity(cap),
            passed_on: 0,
            seek: None,
        }
    }

    inner_accessors!(W);

    /// The bytes that it has yet to pass on.
    pub fn buffer(&self) -> &[u8] {
        &self.buffer[self.passed_on..]
    }

    #[inline]
    fn room(self: Pin<&mut Self>) -> usize {
        self.project().buffer.spare_capacity_mut().len()
    }

    /// Passes the whole buffer on.
    fn poll_drain(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        let mut this = self.project();
        while *this.passed_on < this.buffer.len() {
            let rest = &this.buffer[*this.passed_on..];
            let taken = ready!(uninterrupted(|| this.inner.as_mut().poll_write(cx, rest)))?;
            if taken == 0 {
                let why = "failed to write the buffered data";
                return Poll::Ready(Err(io::Error::new(io::ErrorKind::WriteZero, why)));
            }
            *this.passed_on += taken;
        }
        this.buffer.clear();
        *this.passed_on = 0;
        Poll::Ready(Ok(()))
    }

    /// Makes way for `len` bytes, and gives whether they belong in the buffer. If they do not, it
    /// is empty.
    #[inline]
    fn poll_make_way(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        len: usize,
    ) -> Poll<io::Result<bool>> {
        let room = self.as_mut().room();
        if len < room {
            return Poll::Ready(Ok(true));
        }
        if len > room {
            ready!(self.as_mut().poll_drain(cx))?;
        }
        Poll::Ready(Ok(len < self.project().buffer.capacity()))
    }
}

impl<W> BufWriter<W> {
    /// Takes the inner writer out, and gives with it a way to put another under the same buffer.
    pub(super) fn unwrap<T>(self) -> (W, impl FnOnce(T) -> BufWriter<T>) {
        let BufWriter {
            inner,
            buffer,
            passed_on,
            seek,
        } = self;
        (inner, move |inner| BufWriter {
            inner,
            buffer,
            passed_on,
            seek,
        })
    }
}

impl<W: AsyncWrite> AsyncWrite for BufWriter<W> {
    #[inline]
    fn poll_write(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        buf: &[u8],
    ) -> Poll<io::Result<usize>> {
        if !ready!(self.as_mut().poll_make_way(cx, buf.len()))? {
            return self.project().inner.poll_write(cx, buf);
        }
        self.project().buffer.extend_from_slice(buf);
        Poll::Ready(Ok(buf.len()))
    }

    fn poll_write_vectored(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        bufs: &[IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        if self.inner.is_write_vectored() {
            if !ready!(self.as_mut().poll_make_way(cx, total_len(bufs)))? {
                return self.project().inner.poll_write_vectored(cx, bufs);
            }
        } else {
            let first = first_bytes(bufs);
            if !ready!(self.as_mut().poll_make_way(cx, first.len()))? {
                return self.project().inner.poll_write(cx, first);
            }
        }
        let before = self.as_mut().room();
        for buf in bufs {
            if buf.len() > self.as_mut().room() {
                break;
            }
            self.as_mut().project().buffer.extend_from_slice(buf);
        }
        Poll::Ready(Ok(before - self.room()))
    }

    fn is_write_vectored(&self) -> bool {
        true
    }

    fn poll_flush(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        ready!(self.as_mut().poll_drain(cx))?;
        self.project().inner.poll_flush(cx)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        ready!(self.as_mut().poll_drain(cx))?;
        self.project().inner.poll_shutdown(cx)
    }
}

/// Passes the buffer on before it seeks.
impl<W: AsyncWrite + AsyncSeek> AsyncSeek for BufWriter<W> {
    fn start_seek(self: Pin<&mut Self>, position: SeekFrom) -> io::Result<()> {
        *self.project().seek = Some(position);
        Ok(())
    }

    fn poll_complete(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<u64>> {
        let drained = ready!(self.as_mut().poll_drain(cx));
        let mut this = self.project();
        let settled = match drained {
            Ok(()) => ready!(this.inner.as_mut().poll_complete(cx)),
            Err(error) => Err(error),
        };
        // Taken even after an error, or it would be carried out by the next seek.
        match (this.seek.take(), settled) {
            (Some(position), Ok(_)) => {
                this.inner.as_mut().start_seek(position)?;
                this.inner.poll_complete(cx)
            }
            (_, result) => Poll::Ready(result),
        }
    }
}

impl<W: AsyncWrite + AsyncRead> AsyncRead for BufWriter<W> {
    forward_read!(this => this.project().inner);
}

impl<W: AsyncWrite + AsyncBufRead> AsyncBufRead for BufWriter<W> {
    forward_buf_read!(this => this.project().inner);
}

impl<W: fmt::Debug> fmt::Debug for BufWriter<W> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (len, capacity) = (self.buffer.len() - self.passed_on, self.buffer.capacity());
        f.debug_struct("BufWriter")
            .field("inner", &self.inner)
            .field("buffer", &format_args!("{len}/{capacity}"))
            .finish()
    }
}
