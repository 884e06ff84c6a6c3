//! [`AsyncBufReadExt`] and its operations.

#![allow(missing_debug_implementations, reason = "only `Call` shows")]

use std::pin::Pin;
use std::task::{Context, Poll, ready};
use std::{io, mem, str};

use super::call::{Call, Operation, call};
use super::fill_buf::FillBuf;
use super::text;
use crate::io::adapters::poll_until;
use crate::io::{AsyncBufRead, Lines, Split};

/// The methods of every [`AsyncBufRead`]. Those that return a `Call` are to be awaited.
///
/// Nothing limits the length of a line. Put [`take`](crate::io::AsyncReadExt::take) in front of a
/// peer that you do not trust.
///
/// ```
/// use fusee::io::AsyncBufReadExt;
///
/// # #[fusee::main] async fn main() -> std::io::Result<()> {
/// let mut request: &[u8] = b"GET / HTTP/1.1\r\nHost: localhost\r\n";
/// let mut method = Vec::new();
/// request.read_until(b' ', &mut method).await?;
/// assert_eq!(method, b"GET ");
/// assert_eq!(request.lines().next_line().await?.unwrap(), "/ HTTP/1.1");
/// # Ok(()) }
/// ```
pub trait AsyncBufReadExt: AsyncBufRead {
    /// Appends to `buf` up to and including the next `byte`, or else to the end of the stream. It
    /// gives the number of bytes that this call appended, which is 0 only at the end.
    ///
    /// # Errors
    ///
    /// Any error of the reader but `Interrupted`. What was read before it is in `buf`.
    ///
    /// # Cancel safety
    ///
    /// What a cancelled call has read is in `buf`, so another call carries on.
    #[inline]
    fn read_until<'a>(&'a mut self, byte: u8, buf: &'a mut Vec<u8>) -> Call<'a, Self, Until<'a>>
    where
        Self: Unpin,
    {
        let start = buf.len();
        call(self, Until { byte, buf, start })
    }

    /// Like [`read_until`](Self::read_until) a line feed, for text.
    ///
    /// # Errors
    ///
    /// `InvalidData` if the line is not UTF-8, and `buf` is then as it was. After an error of the
    /// reader, `buf` has what was read before it, if that is UTF-8.
    ///
    /// # Cancel safety
    ///
    /// What a cancelled call has read is lost. [`lines`](Self::lines) loses nothing.
    #[inline]
    fn read_line<'a>(&'a mut self, buf: &'a mut String) -> Call<'a, Self, Line<'a>>
    where
        Self: Unpin,
    {
        let line = Line {
            start: buf.len(),
            string: buf,
            pieces: Vec::new(),
        };
        call(self, line)
    }

    /// Waits until the reader's buffer holds bytes, and gives them. They stay there until
    /// [`consume`](Self::consume) removes them. An empty slice is the end of the stream.
    ///
    /// # Cancel safety
    ///
    /// A cancelled call has consumed nothing.
    #[inline]
    fn fill_buf(&mut self) -> FillBuf<'_, Self>
    where
        Self: Unpin,
    {
        FillBuf::new(self)
    }

    /// Removes the first `amt` of the bytes that [`fill_buf`](Self::fill_buf) gave.
    #[inline]
    fn consume(&mut self, amt: usize)
    where
        Self: Unpin,
    {
        AsyncBufRead::consume(Pin::new(self), amt);
    }

    /// The parts of the stream between each `byte` and the next.
    fn split(self, byte: u8) -> Split<Self>
    where
        Self: Sized + Unpin,
    {
        Split::new(self, byte)
    }

    /// The lines of the stream, without their `\n` or `\r\n`.
    fn lines(self) -> Lines<Self>
    where
        Self: Sized,
    {
        Lines::new(self)
    }
}

impl<R: AsyncBufRead + ?Sized> AsyncBufReadExt for R {}

pub struct Until<'a> {
    byte: u8,
    buf: &'a mut Vec<u8>,
    start: usize,
}

impl<R: AsyncBufRead + ?Sized> Operation<R> for Until<'_> {
    type Output = usize;

    #[inline]
    fn poll(&mut self, reader: Pin<&mut R>, cx: &mut Context<'_>) -> Poll<io::Result<usize>> {
        let append = |piece: &[u8], _| self.buf.extend_from_slice(piece);
        poll_until(reader, cx, self.byte, append).map_ok(|()| self.buf.len() - self.start)
    }
}

pub struct Line<'a> {
    string: &'a mut String,
    start: usize,
    /// The line so far, unless it came in one piece. A piece may end within a character.
    pieces: Vec<u8>,
}

impl Line<'_> {
    #[inline]
    fn append(&mut self, piece: &[u8], is_last: bool) {
        if self.pieces.is_empty() {
            if let Some(Ok(whole)) = is_last.then(|| str::from_utf8(piece)) {
                return self.string.push_str(whole);
            }
            self.pieces = text::scratch_for(self.string);
        }
        self.pieces.extend_from_slice(piece);
    }
}

impl<R: AsyncBufRead + ?Sized> Operation<R> for Line<'_> {
    type Output = usize;

    #[inline]
    fn poll(&mut self, reader: Pin<&mut R>, cx: &mut Context<'_>) -> Poll<io::Result<usize>> {
        let append = |piece: &[u8], is_last| self.append(piece, is_last);
        let mut result = ready!(poll_until(reader, cx, b'\n', append));
        if !self.pieces.is_empty() {
            result = result.and(text::append(self.string, mem::take(&mut self.pieces)));
        }
        Poll::Ready(result.map(|()| self.string.len() - self.start))
    }
}
