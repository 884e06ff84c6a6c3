//! [`BufReader`].

use std::io::{self, SeekFrom};
use std::ops::Range;
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use pin_project_lite::pin_project;

use super::{DEFAULT_CAPACITY, ReadAhead};
use crate::io::forward::{forward_write, inner_accessors};
use crate::io::{AsyncBufRead, AsyncRead, AsyncSeek, AsyncWrite, ReadBuf};

pin_project! {
    /// Reads ahead into a buffer, and serves small reads from it. Writes pass straight through.
    ///
    /// Dropping it loses the bytes that it has read ahead.
    ///
    /// ```
    /// use fusee::io::{AsyncReadExt, BufReader};
    ///
    /// # #[fusee::main] async fn main() -> std::io::Result<()> {
    /// let mut reader = BufReader::new(&[1, 2, 3][..]);
    /// assert_eq!(reader.read_u8().await?, 1);
    /// assert_eq!(reader.buffer(), [2, 3]);
    /// # Ok(()) }
    /// ```
    #[derive(Debug)]
    pub struct BufReader<R> {
        #[pin]
        inner: R,
        buffer: ReadAhead,
        seek: Option<Seek>,
    }
}

/// A seek of the inner reader that has begun. A read abandons it.
#[derive(Debug)]
struct Seek {
    /// What the buffer held, to be put back if the seek fails.
    discarded: Range<usize>,
    /// An offset that is too far back to be combined with the rewinding of the buffer.
    then: Option<i64>,
}

impl<R: AsyncRead> BufReader<R> {
    /// Gives `inner` a buffer of 8 KiB.
    pub fn new(inner: R) -> Self {
        Self::with_capacity(DEFAULT_CAPACITY, inner)
    }

    /// Gives `inner` a buffer of `capacity` bytes.
    ///
    /// # Panics
    ///
    /// If `capacity` is 0.
    #[track_caller]
    pub fn with_capacity(capacity: usize, inner: R) -> Self {
        BufReader {
            inner,
            buffer: ReadAhead::new(capacity),
            seek: None,
        }
    }

    inner_accessors!(R);

    /// The bytes that it has read ahead.
    pub fn buffer(&self) -> &[u8] {
        self.buffer.unread()
    }
}

impl<R> BufReader<R> {
    /// The same buffer over what `change` makes of the inner reader.
    pub(super) fn map<T>(self, change: impl FnOnce(R) -> T) -> BufReader<T> {
        BufReader {
            inner: change(self.inner),
            buffer: self.buffer,
            seek: self.seek,
        }
    }
}

impl<R: AsyncRead> AsyncRead for BufReader<R> {
    #[inline]
    fn poll_read(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        buf: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        let this = self.project();
        if this.buffer.is_empty() {
            *this.seek = None;
            if buf.remaining() >= this.buffer.capacity() {
                return this.inner.poll_read(cx, buf);
            }
            ready!(this.buffer.poll_append(this.inner, cx))?;
        }
        let taken = buf.put_prefix(this.buffer.unread());
        this.buffer.consume(taken);
        Poll::Ready(Ok(()))
    }
}

impl<R: AsyncRead> AsyncBufRead for BufReader<R> {
    #[inline]
    fn poll_fill_buf(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<&[u8]>> {
        let this = self.project();
        if this.buffer.is_empty() {
            *this.seek = None;
            ready!(this.buffer.poll_append(this.inner, cx))?;
        }
        Poll::Ready(Ok(this.buffer.unread()))
    }

    #[inline]
    fn consume(self: Pin<&mut Self>, amt: usize) {
        self.project().buffer.consume(amt);
    }
}

/// Seeks as if nothing had been read ahead. A seek that succeeds empties the buffer, so the inner
/// reader is then at the same position.
impl<R: AsyncRead + AsyncSeek> AsyncSeek for BufReader<R> {
    fn start_seek(self: Pin<&mut Self>, position: SeekFrom) -> io::Result<()> {
        let this = self.project();
        let ahead = this.buffer.unread().len() as i64;
        let (first, then) = match position {
            SeekFrom::Current(offset) => match offset.checked_sub(ahead) {
                Some(combined) => (SeekFrom::Current(combined), None),
                None => (SeekFrom::Current(-ahead), Some(offset)),
            },
            absolute => (absolute, None),
        };
        this.inner.start_seek(first)?;
        // Now, so that a read after a cancelled seek is not served from the old position.
        let discarded = this.buffer.discard();
        *this.seek = Some(Seek { discarded, then });
        Ok(())
    }

    fn poll_complete(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<u64>> {
        let mut this = self.project();
        let result = ready!(this.inner.as_mut().poll_complete(cx));
        match this.seek.take() {
            Some(seek) if result.is_err() => this.buffer.restore(seek.discarded),
            Some(Seek {
                then: Some(offset), ..
            }) => {
                this.inner.as_mut().start_seek(SeekFrom::Current(offset))?;
                return this.inner.poll_complete(cx);
            }
            _ => {}
        }
        Poll::Ready(result)
    }
}

impl<R: AsyncRead + AsyncWrite> AsyncWrite for BufReader<R> {
    forward_write!(this => this.project().inner, this.inner.is_write_vectored());
}
