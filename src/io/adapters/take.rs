//! A reader with a limit.

use std::io;
use std::pin::Pin;
use std::task::{Context, Poll};

use pin_project_lite::pin_project;

use crate::io::forward::inner_accessors;
use crate::io::{AsyncBufRead, AsyncRead, ReadBuf};

pin_project! {
    /// A reader that ends after so many bytes, from
    /// [`AsyncReadExt::take`](crate::io::AsyncReadExt::take).
    #[derive(Debug)]
    #[must_use = "it reads nothing until it is read from"]
    pub struct Take<R> {
        #[pin]
        inner: R,
        limit: u64,
    }
}

impl<R: AsyncRead> Take<R> {
    pub(in crate::io) fn new(inner: R, limit: u64) -> Self {
        Take { inner, limit }
    }

    /// How many more bytes it gives at most.
    pub fn limit(&self) -> u64 {
        self.limit
    }

    /// Allows `limit` bytes from here on, however many were read before.
    pub fn set_limit(&mut self, limit: u64) {
        self.limit = limit;
    }

    inner_accessors!(R);
}

#[inline]
fn allowed(limit: u64) -> usize {
    limit.try_into().unwrap_or(usize::MAX)
}

impl<R: AsyncRead> AsyncRead for Take<R> {
    #[inline]
    fn poll_read(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        buf: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        let this = self.project();
        let allowed = allowed(*this.limit);
        if allowed == 0 {
            return Poll::Ready(Ok(()));
        }
        let (poll, filled) = buf.lend(allowed, |buf| this.inner.poll_read(cx, buf));
        *this.limit -= filled as u64;
        poll
    }
}

impl<R: AsyncBufRead> AsyncBufRead for Take<R> {
    #[inline]
    fn poll_fill_buf(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<&[u8]>> {
        let this = self.project();
        let allowed = allowed(*this.limit);
        if allowed == 0 {
            return Poll::Ready(Ok(&[]));
        }
        let buffered = this.inner.poll_fill_buf(cx);
        buffered.map_ok(|bytes| &bytes[..bytes.len().min(allowed)])
    }

    #[inline]
    fn consume(self: Pin<&mut Self>, amt: usize) {
        let this = self.project();
        let amt = amt.min(allowed(*this.limit));
        *this.limit -= amt as u64;
        this.inner.consume(amt);
    }
}
