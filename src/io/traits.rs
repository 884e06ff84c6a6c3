//! The four I/O traits, and their implementations for pointers and for bytes in memory.

use std::io::{self, Cursor, IoSlice, SeekFrom};
use std::ops::DerefMut;
use std::pin::Pin;
use std::task::{Context, Poll};

use super::ReadBuf;
use super::forward::{forward_buf_read, forward_read, forward_seek, forward_write};

/// A source of bytes that waits by returning `Pending`, and never by blocking.
///
/// Implement this trait, and call the methods of [`AsyncReadExt`](super::AsyncReadExt).
pub trait AsyncRead {
    /// Appends to the filled part of `buf`.
    ///
    /// To succeed without adding a byte, although `buf` has room, reports the end of the stream.
    /// `Pending` and errors add nothing. After `Pending`, the waker in `cx` is woken when another
    /// try is worthwhile.
    fn poll_read(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        buf: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>>;
}

/// A reader that lets callers look into its own buffer.
///
/// [`BufReader`](super::BufReader) makes one of any reader. Call the methods of
/// [`AsyncBufReadExt`](super::AsyncBufReadExt).
pub trait AsyncBufRead: AsyncRead {
    /// The buffered bytes, after reading more if there were none. They stay in the buffer until
    /// [`consume`](Self::consume) removes them. An empty slice is the end of the stream.
    fn poll_fill_buf(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<&[u8]>>;

    /// Removes the first `amt` of the bytes that [`poll_fill_buf`](Self::poll_fill_buf) showed.
    fn consume(self: Pin<&mut Self>, amt: usize);
}

/// A destination for bytes that waits by returning `Pending`, and never by blocking.
///
/// Implement this trait, and call the methods of [`AsyncWriteExt`](super::AsyncWriteExt). A method
/// that returns `Pending` wakes the waker in `cx` when another try is worthwhile.
pub trait AsyncWrite {
    /// Accepts a prefix of `buf` and returns its length.
    ///
    /// `Pending` and errors accept nothing. Zero, unless `buf` is empty, means that the writer
    /// takes no more.
    fn poll_write(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        buf: &[u8],
    ) -> Poll<io::Result<usize>>;

    /// Sends every accepted byte on to its destination.
    fn poll_flush(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>>;

    /// Flushes, and then ends the stream as its protocol requires. A wrapper shuts down what it
    /// wraps. Nothing should be written afterwards.
    fn poll_shutdown(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>>;

    /// Like [`poll_write`](Self::poll_write) of all the slices joined together. By default it
    /// offers only the first one that is not empty.
    fn poll_write_vectored(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        bufs: &[IoSlice<'_>],
    ) -> Poll<io::Result<usize>> {
        self.poll_write(cx, first_bytes(bufs))
    }

    /// Whether [`poll_write_vectored`](Self::poll_write_vectored) takes many slices at a time. If
    /// it does not, a caller does better to join them first.
    fn is_write_vectored(&self) -> bool {
        false
    }
}

/// A stream whose position can be moved without blocking.
///
/// Implement this trait, and call the methods of [`AsyncSeekExt`](super::AsyncSeekExt).
pub trait AsyncSeek {
    /// Begins a seek, which [`poll_complete`](Self::poll_complete) finishes.
    ///
    /// # Errors
    ///
    /// It may fail while an earlier operation is unfinished, so poll that to completion first.
    fn start_seek(self: Pin<&mut Self>, position: SeekFrom) -> io::Result<()>;

    /// Waits for the seek, and returns the new distance from the start. The number means nothing
    /// unless [`start_seek`](Self::start_seek) was the last operation.
    ///
    /// # Errors
    ///
    /// A position before the start is one.
    fn poll_complete(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<u64>>;
}

/// The first slice that is not empty, or else an empty one.
pub(crate) fn first_bytes<'a>(bufs: &'a [IoSlice<'_>]) -> &'a [u8] {
    let first = bufs.iter().find(|buf| !buf.is_empty());
    first.map_or(&[], |buf| buf)
}

/// The length of all the slices. They may overlap, so it saturates.
pub(crate) fn total_len(bufs: &[IoSlice<'_>]) -> usize {
    let lengths = bufs.iter().map(|buf| buf.len());
    lengths.fold(0, usize::saturating_add)
}

macro_rules! through_pointer {
    ($pointer:ty) => {
        impl<T: ?Sized + AsyncRead + Unpin> AsyncRead for $pointer {
            forward_read!(this => Pin::new(&mut **this.get_mut()));
        }

        impl<T: ?Sized + AsyncBufRead + Unpin> AsyncBufRead for $pointer {
            forward_buf_read!(this => Pin::new(&mut **this.get_mut()));
        }

        impl<T: ?Sized + AsyncWrite + Unpin> AsyncWrite for $pointer {
            forward_write!(this => Pin::new(&mut **this.get_mut()), T::is_write_vectored(this));
        }

        impl<T: ?Sized + AsyncSeek + Unpin> AsyncSeek for $pointer {
            forward_seek!(this => Pin::new(&mut **this.get_mut()));
        }
    };
}

through_pointer!(Box<T>);
through_pointer!(&mut T);

impl<P: DerefMut<Target: AsyncRead>> AsyncRead for Pin<P> {
    forward_read!(this => this.as_deref_mut());
}

impl<P: DerefMut<Target: AsyncBufRead>> AsyncBufRead for Pin<P> {
    forward_buf_read!(this => this.as_deref_mut());
}

impl<P: DerefMut<Target: AsyncWrite>> AsyncWrite for Pin<P> {
    forward_write!(this => this.as_deref_mut(), (**this).is_write_vectored());
}

impl<P: DerefMut<Target: AsyncSeek>> AsyncSeek for Pin<P> {
    forward_seek!(this => this.as_deref_mut());
}

/// Reads through std's `BufRead`, which does not block in memory.
macro_rules! read_from_memory {
    ([$($generics:tt)*] $memory:ty) => {
        impl<$($generics)*> AsyncRead for $memory {
            #[inline]
            fn poll_read(
                self: Pin<&mut Self>,
                _: &mut Context<'_>,
                buf: &mut ReadBuf<'_>,
            ) -> Poll<io::Result<()>> {
                let memory = self.get_mut();
                let taken = buf.put_prefix(io::BufRead::fill_buf(memory)?);
                io::BufRead::consume(memory, taken);
                Poll::Ready(Ok(()))
            }
        }

        impl<$($generics)*> AsyncBufRead for $memory {
            #[inline]
            fn poll_fill_buf(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<io::Result<&[u8]>> {
                Poll::Ready(io::BufRead::fill_buf(self.get_mut()))
            }

            #[inline]
            fn consume(self: Pin<&mut Self>, amt: usize) {
                io::BufRead::consume(self.get_mut(), amt);
            }
        }
    };
}

read_from_memory!([] & [u8]);
read_from_memory!([T: AsRef<[u8]> + Unpin] Cursor<T>);

/// Writes through std's `Write`, which does not block in memory.
macro_rules! write_to_memory {
    ($($memory:ty),*) => {$(
        impl AsyncWrite for $memory {
            #[inline]
            fn poll_write(
                self: Pin<&mut Self>,
                _: &mut Context<'_>,
                buf: &[u8],
            ) -> Poll<io::Result<usize>> {
                Poll::Ready(io::Write::write(self.get_mut(), buf))
            }

            #[inline]
            fn poll_write_vectored(
                self: Pin<&mut Self>,
                _: &mut Context<'_>,
                bufs: &[IoSlice<'_>],
            ) -> Poll<io::Result<usize>> {
                Poll::Ready(io::Write::write_vectored(self.get_mut(), bufs))
            }

            #[inline]
            fn is_write_vectored(&self) -> bool {
                true
            }

            #[inline]
            fn poll_flush(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<io::Result<()>> {
                Poll::Ready(Ok(()))
            }

            #[inline]
            fn poll_shutdown(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<io::Result<()>> {
                Poll::Ready(Ok(()))
            }
        }
    )*};
}

write_to_memory!(
    Vec<u8>,
    Cursor<Vec<u8>>,
    Cursor<&mut Vec<u8>>,
    Cursor<Box<[u8]>>,
    Cursor<&mut [u8]>
);

impl<T: AsRef<[u8]> + Unpin> AsyncSeek for Cursor<T> {
    fn start_seek(self: Pin<&mut Self>, position: SeekFrom) -> io::Result<()> {
        io::Seek::seek(self.get_mut(), position).map(drop)
    }

    fn poll_complete(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<io::Result<u64>> {
        Poll::Ready(Ok(self.position()))
    }
}
