//! [`AsyncWriteExt`] and its operations.

#![allow(missing_debug_implementations, reason = "only `Call` shows")]

use std::io::{self, IoSlice};
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use bytes::Buf;

use super::call::{Call, Operation, call};
use crate::io::AsyncWrite;
use crate::io::retry::uninterrupted;

/// The most chunks of a `Buf` that one write offers.
const MOST_CHUNKS: usize = 64;

macro_rules! write_numbers {
    ($order:literal, $encode:ident: $($method:ident $number:ty),*) => {$(
        #[doc = concat!("Writes a ", $order, "`", stringify!($number), "`,")]
        /// as [`write_all`](Self::write_all) would write its bytes.
        #[inline]
        fn $method(&mut self, n: $number) -> Call<'_, Self, WriteAll<[u8; size_of::<$number>()]>>
        where
            Self: Unpin,
        {
            call(self, WriteAll { bytes: n.$encode(), written: 0 })
        }
    )*};
}

/// The methods of every [`AsyncWrite`], which are all to be awaited.
///
/// Each small write to a socket is a system call, unless a [`BufWriter`](crate::io::BufWriter) is
/// in between.
///
/// ```
/// use fusee::io::AsyncWriteExt;
///
/// # #[fusee::main] async fn main() -> std::io::Result<()> {
/// let mut frame = Vec::new();
/// frame.write_u16(4).await?;
/// frame.write_all(b"tick").await?;
/// assert_eq!(frame, b"\x00\x04tick");
/// # Ok(()) }
/// ```
pub trait AsyncWriteExt: AsyncWrite {
    /// Writes a prefix of `src`, and gives its length.
    ///
    /// # Cancel safety
    ///
    /// A cancelled call has written nothing.
    #[inline]
    fn write<'a>(&'a mut self, src: &'a [u8]) -> Call<'a, Self, Write<'a>>
    where
        Self: Unpin,
    {
        call(self, Write(src))
    }

    /// Like [`write`](Self::write) of all the slices joined together.
    ///
    /// # Cancel safety
    ///
    /// A cancelled call has written nothing.
    #[inline]
    fn write_vectored<'a, 'b>(
        &'a mut self,
        bufs: &'a [IoSlice<'b>],
    ) -> Call<'a, Self, WriteSlices<'a, 'b>>
    where
        Self: Unpin,
    {
        call(self, WriteSlices(bufs))
    }

    /// Like [`write`](Self::write), and advances `src` past what was written.
    ///
    /// # Cancel safety
    ///
    /// A cancelled call has written nothing.
    #[inline]
    fn write_buf<'a, B>(&'a mut self, src: &'a mut B) -> Call<'a, Self, WriteChunks<'a, B>>
    where
        Self: Sized + Unpin,
        B: Buf,
    {
        call(self, WriteChunks(src))
    }

    /// Writes all of `src`, advancing it on the way.
    ///
    /// # Errors
    ///
    /// As for [`write_all`](Self::write_all). `src` then holds what was not written.
    ///
    /// # Cancel safety
    ///
    /// After a cancelled call, `src` holds what was not written, so another call carries on.
    #[inline]
    fn write_all_buf<'a, B>(&'a mut self, src: &'a mut B) -> Call<'a, Self, WriteAllChunks<'a, B>>
    where
        Self: Sized + Unpin,
        B: Buf,
    {
        call(self, WriteAllChunks(WriteChunks(src)))
    }

    /// Writes all of `src`.
    ///
    /// # Errors
    ///
    /// `WriteZero` if the writer takes no more, and any error of the writer but `Interrupted`.
    ///
    /// # Cancel safety
    ///
    /// A cancelled call may have written some bytes, and does not tell how many.
    /// [`write_all_buf`](Self::write_all_buf) does.
    #[inline]
    fn write_all<'a>(&'a mut self, src: &'a [u8]) -> Call<'a, Self, WriteAll<&'a [u8]>>
    where
        Self: Unpin,
    {
        let (bytes, written) = (src, 0);
        call(self, WriteAll { bytes, written })
    }

    write_numbers!("", to_be_bytes: write_u8 u8, write_i8 i8);
    write_numbers!("big-endian ", to_be_bytes:
        write_u16 u16, write_u32 u32, write_u64 u64, write_u128 u128, write_f32 f32,
        write_i16 i16, write_i32 i32, write_i64 i64, write_i128 i128, write_f64 f64);
    write_numbers!("little-endian ", to_le_bytes:
        write_u16_le u16, write_u32_le u32, write_u64_le u64, write_u128_le u128, write_f32_le f32,
        write_i16_le i16, write_i32_le i32, write_i64_le i64, write_i128_le i128, write_f64_le f64);

    /// Sends every byte that was written on to its destination.
    ///
    /// # Cancel safety
    ///
    /// Another call carries on where a cancelled one stopped.
    #[inline]
    fn flush(&mut self) -> Call<'_, Self, Flush>
    where
        Self: Unpin,
    {
        call(self, Flush)
    }

    /// Flushes, and then ends the stream, so that its reader sees the end.
    #[inline]
    fn shutdown(&mut self) -> Call<'_, Self, Shutdown>
    where
        Self: Unpin,
    {
        call(self, Shutdown)
    }
}

impl<W: AsyncWrite + ?Sized> AsyncWriteExt for W {}

pub struct Write<'a>(&'a [u8]);

impl<W: AsyncWrite + ?Sized> Operation<W> for Write<'_> {
    type Output = usize;

    #[inline]
    fn poll(&mut self, writer: Pin<&mut W>, cx: &mut Context<'_>) -> Poll<io::Result<usize>> {
        writer.poll_write(cx, self.0)
    }
}

pub struct WriteSlices<'a, 'b>(&'a [IoSlice<'b>]);

impl<W: AsyncWrite + ?Sized> Operation<W> for WriteSlices<'_, '_> {
    type Output = usize;

    #[inline]
    fn poll(&mut self, writer: Pin<&mut W>, cx: &mut Context<'_>) -> Poll<io::Result<usize>> {
        writer.poll_write_vectored(cx, self.0)
    }
}

pub struct WriteChunks<'a, B>(&'a mut B);

impl<W: AsyncWrite + ?Sized, B: Buf> Operation<W> for WriteChunks<'_, B> {
    type Output = usize;

    #[inline]
    fn poll(&mut self, writer: Pin<&mut W>, cx: &mut Context<'_>) -> Poll<io::Result<usize>> {
        if !self.0.has_remaining() {
            return Poll::Ready(Ok(0));
        }
        let written = ready!(if writer.is_write_vectored() {
            let mut chunks = [IoSlice::new(&[]); MOST_CHUNKS];
            let count = self.0.chunks_vectored(&mut chunks);
            writer.poll_write_vectored(cx, &chunks[..count])
        } else {
            writer.poll_write(cx, self.0.chunk())
        })?;
        self.0.advance(written);
        Poll::Ready(Ok(written))
    }
}

pub struct WriteAllChunks<'a, B>(WriteChunks<'a, B>);

impl<W: AsyncWrite + ?Sized, B: Buf> Operation<W> for WriteAllChunks<'_, B> {
    type Output = ();

    #[inline]
    fn poll(&mut self, mut writer: Pin<&mut W>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        let chunks = &mut self.0;
        while chunks.0.has_remaining() {
            ready!(poll_progress(|| chunks.poll(writer.as_mut(), cx)))?;
        }
        Poll::Ready(Ok(()))
    }
}

pub struct WriteAll<B> {
    bytes: B,
    written: usize,
}

impl<W: AsyncWrite + ?Sized, B: AsRef<[u8]>> Operation<W> for WriteAll<B> {
    type Output = ();

    #[inline]
    fn poll(&mut self, mut writer: Pin<&mut W>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        let bytes = self.bytes.as_ref();
        while self.written != bytes.len() {
            let rest = &bytes[self.written..];
            self.written += ready!(poll_progress(|| writer.as_mut().poll_write(cx, rest)))?;
        }
        Poll::Ready(Ok(()))
    }
}

/// A write that must take at least one byte.
#[inline]
fn poll_progress(write: impl FnMut() -> Poll<io::Result<usize>>) -> Poll<io::Result<usize>> {
    Poll::Ready(match ready!(uninterrupted(write))? {
        0 => Err(io::ErrorKind::WriteZero.into()),
        written => Ok(written),
    })
}

pub struct Flush;

impl<W: AsyncWrite + ?Sized> Operation<W> for Flush {
    type Output = ();

    #[inline]
    fn poll(&mut self, writer: Pin<&mut W>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        writer.poll_flush(cx)
    }
}

pub struct Shutdown;

impl<W: AsyncWrite + ?Sized> Operation<W> for Shutdown {
    type Output = ();

    #[inline]
    fn poll(&mut self, writer: Pin<&mut W>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        writer.poll_shutdown(cx)
    }
}
