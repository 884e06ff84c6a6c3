//! [`AsyncReadExt`] and its operations.

#![allow(missing_debug_implementations, reason = "only `Call` shows")]

use std::io;
use std::marker::PhantomData;
use std::mem::{self, MaybeUninit};
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use bytes::BufMut;

use super::call::{Call, Operation, call};
use super::text;
use crate::io::read_buf::{Appender, OneVec, lend_chunk};
use crate::io::retry::uninterrupted;
use crate::io::{AsyncRead, Chain, ReadBuf, Take};

macro_rules! read_numbers {
    ($order:literal, $little:literal: $($method:ident $number:ty),*) => {$(
        #[doc = concat!("Reads a ", $order, "`", stringify!($number), "`.")]
        ///
        /// It fails as [`read_exact`](Self::read_exact) does. Cancelling it loses the bytes of a
        /// number that has arrived in part.
        #[inline]
        fn $method(
            &mut self,
        ) -> Call<'_, Self, ReadNumber<$number, { size_of::<$number>() }, $little>>
        where
            Self: Unpin,
        {
            let bytes = [0; size_of::<$number>()];
            call(self, ReadNumber { bytes, filled: 0, number: PhantomData })
        }
    )*};
}

/// The methods of every [`AsyncRead`]. Those that return a `Call` are to be awaited.
///
/// Each small read of a socket or a file is a system call, unless a
/// [`BufReader`](crate::io::BufReader) is in between.
///
/// ```
/// use fusee::io::AsyncReadExt;
///
/// # #[fusee::main] async fn main() -> std::io::Result<()> {
/// let mut frame: &[u8] = b"\x00\x04tick and more";
/// let len = frame.read_u16().await?;
/// let mut body = String::new();
/// frame.take(len.into()).read_to_string(&mut body).await?;
/// assert_eq!(body, "tick");
/// # Ok(()) }
/// ```
pub trait AsyncReadExt: AsyncRead {
    /// Reads some bytes into `buf` and gives their number, which is 0 only at the end of the
    /// stream or if `buf` is empty.
    ///
    /// # Cancel safety
    ///
    /// A cancelled call has read nothing.
    #[inline]
    fn read<'a>(&'a mut self, buf: &'a mut [u8]) -> Call<'a, Self, Read<'a>>
    where
        Self: Unpin,
    {
        call(self, Read(buf))
    }

    /// Like [`read`](Self::read), into the next chunk of `buf`, which it advances.
    ///
    /// # Cancel safety
    ///
    /// A cancelled call has read nothing.
    #[inline]
    fn read_buf<'a, B>(&'a mut self, buf: &'a mut B) -> Call<'a, Self, ReadChunk<'a, B>>
    where
        Self: Unpin,
        B: BufMut + ?Sized,
    {
        call(self, ReadChunk(buf))
    }

    /// Fills all of `buf`, and gives its length.
    ///
    /// # Errors
    ///
    /// `UnexpectedEof` if the stream ends first, and any error of the reader but `Interrupted`.
    ///
    /// # Cancel safety
    ///
    /// A cancelled call may have read some bytes, and does not tell how many.
    #[inline]
    fn read_exact<'a>(&'a mut self, buf: &'a mut [u8]) -> Call<'a, Self, ReadExact<'a>>
    where
        Self: Unpin,
    {
        call(self, ReadExact(ReadBuf::new(buf)))
    }

    read_numbers!("", false: read_u8 u8, read_i8 i8);
    read_numbers!("big-endian ", false:
        read_u16 u16, read_u32 u32, read_u64 u64, read_u128 u128, read_f32 f32,
        read_i16 i16, read_i32 i32, read_i64 i64, read_i128 i128, read_f64 f64);
    read_numbers!("little-endian ", true:
        read_u16_le u16, read_u32_le u32, read_u64_le u64, read_u128_le u128, read_f32_le f32,
        read_i16_le i16, read_i32_le i32, read_i64_le i64, read_i128_le i128, read_f64_le f64);

    /// Appends the rest of the stream to `buf`, and gives its length. A vector that has room for
    /// it all is not reallocated.
    ///
    /// # Errors
    ///
    /// Any error of the reader but `Interrupted`. What was read before it is in `buf`.
    ///
    /// # Cancel safety
    ///
    /// What a cancelled call has read is in `buf`.
    #[inline]
    fn read_to_end<'a>(&'a mut self, buf: &'a mut Vec<u8>) -> Call<'a, Self, ToEnd<&'a mut Vec<u8>>>
    where
        Self: Unpin,
    {
        call(self, ToEnd::new(buf))
    }

    /// Appends the rest of the stream to `dst`, and gives its length in bytes.
    ///
    /// # Errors
    ///
    /// `InvalidData` if it is not UTF-8, and any error of the reader but `Interrupted`. `dst` is
    /// then as it was.
    ///
    /// # Cancel safety
    ///
    /// What a cancelled call has read is lost.
    #[inline]
    fn read_to_string<'a>(&'a mut self, dst: &'a mut String) -> Call<'a, Self, ReadText<'a>>
    where
        Self: Unpin,
    {
        let bytes = ToEnd::new(text::scratch_for(dst));
        call(self, ReadText { string: dst, bytes })
    }

    /// A reader of this stream to its end, and then of `next`.
    fn chain<R>(self, next: R) -> Chain<Self, R>
    where
        Self: Sized,
        R: AsyncRead,
    {
        Chain::new(self, next)
    }

    /// A reader that ends after `limit` bytes of this stream.
    fn take(self, limit: u64) -> Take<Self>
    where
        Self: Sized,
    {
        Take::new(self, limit)
    }
}

impl<R: AsyncRead + ?Sized> AsyncReadExt for R {}

pub struct Read<'a>(&'a mut [u8]);

impl<R: AsyncRead + ?Sized> Operation<R> for Read<'_> {
    type Output = usize;

    #[inline]
    fn poll(&mut self, reader: Pin<&mut R>, cx: &mut Context<'_>) -> Poll<io::Result<usize>> {
        let mut buf = ReadBuf::new(self.0);
        ready!(reader.poll_read(cx, &mut buf))?;
        Poll::Ready(Ok(buf.filled().len()))
    }
}

pub struct ReadChunk<'a, B: ?Sized>(&'a mut B);

impl<R: AsyncRead + ?Sized, B: BufMut + ?Sized> Operation<R> for ReadChunk<'_, B> {
    type Output = usize;

    #[inline]
    fn poll(&mut self, reader: Pin<&mut R>, cx: &mut Context<'_>) -> Poll<io::Result<usize>> {
        if !self.0.has_remaining_mut() {
            return Poll::Ready(Ok(0));
        }
        let (poll, filled) = lend_chunk(self.0, |buf| reader.poll_read(cx, buf));
        poll.map_ok(|()| filled)
    }
}

pub struct ReadExact<'a>(ReadBuf<'a>);

impl<R: AsyncRead + ?Sized> Operation<R> for ReadExact<'_> {
    type Output = usize;

    #[inline]
    fn poll(&mut self, reader: Pin<&mut R>, cx: &mut Context<'_>) -> Poll<io::Result<usize>> {
        let early_end = || io::Error::new(io::ErrorKind::UnexpectedEof, "early eof");
        poll_exact(reader, cx, &mut self.0, early_end).map_ok(|()| self.0.capacity())
    }
}

#[inline]
fn poll_exact<R: AsyncRead + ?Sized>(
    mut reader: Pin<&mut R>,
    cx: &mut Context<'_>,
    buf: &mut ReadBuf<'_>,
    early_end: impl FnOnce() -> io::Error,
) -> Poll<io::Result<()>> {
    while buf.remaining() > 0 {
        let before = buf.remaining();
        ready!(uninterrupted(|| reader.as_mut().poll_read(cx, buf)))?;
        if buf.remaining() == before {
            return Poll::Ready(Err(early_end()));
        }
    }
    Poll::Ready(Ok(()))
}

/// A number of `LEN` bytes.
pub trait Number<const LEN: usize> {
    /// Reads it from its bytes.
    fn decode(bytes: [u8; LEN], little_endian: bool) -> Self;
}

macro_rules! numbers {
    ($($number:ty)*) => {$(
        impl Number<{ size_of::<$number>() }> for $number {
            #[inline]
            fn decode(bytes: [u8; size_of::<$number>()], little_endian: bool) -> Self {
                if little_endian { Self::from_le_bytes(bytes) } else { Self::from_be_bytes(bytes) }
            }
        }
    )*};
}

numbers!(u8 u16 u32 u64 u128 i8 i16 i32 i64 i128 f32 f64);

pub struct ReadNumber<N, const LEN: usize, const LITTLE_ENDIAN: bool> {
    bytes: [u8; LEN],
    filled: u8,
    number: PhantomData<N>,
}

impl<R, N, const LEN: usize, const LITTLE_ENDIAN: bool> Operation<R>
    for ReadNumber<N, LEN, LITTLE_ENDIAN>
where
    R: AsyncRead + ?Sized,
    N: Number<LEN>,
{
    type Output = N;

    #[inline]
    fn poll(&mut self, reader: Pin<&mut R>, cx: &mut Context<'_>) -> Poll<io::Result<N>> {
        let mut buf = ReadBuf::new(&mut self.bytes);
        buf.set_filled(self.filled.into());
        let poll = poll_exact(reader, cx, &mut buf, || io::ErrorKind::UnexpectedEof.into());
        self.filled = buf.filled().len() as u8;
        poll.map_ok(|()| N::decode(self.bytes, LITTLE_ENDIAN))
    }
}

/// A read with less room than this is not worth making.
const LEAST_ROOM: usize = 32;
/// The size of a read onto the stack, which finds out whether the caller's vector must grow.
const PROBE: usize = 1024;

pub struct ToEnd<V> {
    bytes: Appender<V>,
    /// The length and the capacity with which the vector came.
    given: (usize, usize),
}

#[expect(private_bounds, reason = "users cannot name the type either")]
impl<V: OneVec> ToEnd<V> {
    fn new(vec: V) -> Self {
        let mut bytes = Appender::new(vec);
        let given = bytes.size();
        ToEnd { bytes, given }
    }

    /// Reads once, and gives the number of bytes.
    fn poll_more<R: AsyncRead + ?Sized>(
        &mut self,
        reader: Pin<&mut R>,
        cx: &mut Context<'_>,
    ) -> Poll<io::Result<usize>> {
        let (len, capacity) = self.bytes.size();
        if capacity - len < LEAST_ROOM {
            if capacity == self.given.1 {
                let mut probe = [MaybeUninit::uninit(); PROBE];
                let mut probe = ReadBuf::uninit(&mut probe);
                let poll = reader.poll_read(cx, &mut probe);
                self.bytes.vec().extend_from_slice(probe.filled());
                return poll.map_ok(|()| probe.filled().len());
            }
            self.bytes.vec().reserve(LEAST_ROOM);
        }
        let (poll, filled) = self.bytes.lend_spare(|buf| reader.poll_read(cx, buf));
        poll.map_ok(|()| filled)
    }
}

impl<R: AsyncRead + ?Sized, V: OneVec> Operation<R> for ToEnd<V> {
    type Output = usize;

    fn poll(&mut self, mut reader: Pin<&mut R>, cx: &mut Context<'_>) -> Poll<io::Result<usize>> {
        while ready!(uninterrupted(|| self.poll_more(reader.as_mut(), cx)))? > 0 {}
        Poll::Ready(Ok(self.bytes.size().0 - self.given.0))
    }
}

pub struct ReadText<'a> {
    string: &'a mut String,
    bytes: ToEnd<Vec<u8>>,
}

impl<R: AsyncRead + ?Sized> Operation<R> for ReadText<'_> {
    type Output = usize;

    fn poll(&mut self, reader: Pin<&mut R>, cx: &mut Context<'_>) -> Poll<io::Result<usize>> {
        let len = ready!(self.bytes.poll(reader, cx))?;
        text::append(self.string, mem::take(self.bytes.bytes.vec()))?;
        Poll::Ready(Ok(len))
    }
}
