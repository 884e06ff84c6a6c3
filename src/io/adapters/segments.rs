//! Cutting a stream at a delimiter.

use std::pin::Pin;
use std::task::{Context, Poll, ready};
use std::{io, mem};

use pin_project_lite::pin_project;

use crate::io::AsyncBufRead;
use crate::io::at_await::polling;
use crate::io::retry::is_interruption;

/// Consumes up to and including `delimiter`, or to the end of the stream. `append` gets each piece,
/// and whether it is the last.
#[inline]
pub(in crate::io) fn poll_until<R: AsyncBufRead + ?Sized>(
    mut reader: Pin<&mut R>,
    cx: &mut Context<'_>,
    delimiter: u8,
    mut append: impl FnMut(&[u8], bool),
) -> Poll<io::Result<()>> {
    loop {
        let buffered = match ready!(reader.as_mut().poll_fill_buf(cx)) {
            Err(error) if is_interruption(&error) => continue,
            result => result?,
        };
        let (len, is_last) = match memchr::memchr(delimiter, buffered) {
            Some(index) => (index + 1, true),
            None => (buffered.len(), buffered.is_empty()),
        };
        append(&buffered[..len], is_last);
        reader.as_mut().consume(len);
        if is_last {
            return Poll::Ready(Ok(()));
        }
    }
}

pin_project! {
    /// The parts of a stream between delimiters, from
    /// [`AsyncBufReadExt::split`](crate::io::AsyncBufReadExt::split).
    #[derive(Debug)]
    #[must_use = "it reads nothing until it is asked for a segment"]
    pub struct Split<R> {
        #[pin]
        reader: R,
        delimiter: u8,
        // What has come of the next segment. It outlasts errors and cancelled calls.
        partial: Vec<u8>,
    }
}

impl<R> Split<R> {
    pub(in crate::io) fn new(reader: R, delimiter: u8) -> Self {
        Split {
            reader,
            delimiter,
            partial: Vec::new(),
        }
    }
}

impl<R: AsyncBufRead + Unpin> Split<R> {
    /// The next segment without its delimiter, or `None` at the end of the stream.
    ///
    /// # Cancel safety
    ///
    /// Another call carries on where a cancelled or failed one stopped.
    pub fn next_segment(&mut self) -> impl Future<Output = io::Result<Option<Vec<u8>>>> {
        polling(move |cx| Pin::new(&mut *self).poll_next_segment(cx))
    }
}

impl<R: AsyncBufRead> Split<R> {
    /// [`next_segment`](Self::next_segment) as a poll. Only the latest caller is woken.
    pub fn poll_next_segment(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
    ) -> Poll<io::Result<Option<Vec<u8>>>> {
        let ending = [self.delimiter];
        self.poll_trimmed(cx, |segment| segment.strip_suffix(&ending))
    }

    /// The next segment, cut down to the prefix that `trim` picks, if it picks one.
    #[inline]
    fn poll_trimmed(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        trim: impl FnOnce(&[u8]) -> Option<&[u8]>,
    ) -> Poll<io::Result<Option<Vec<u8>>>> {
        let this = self.project();
        ready!(poll_until(this.reader, cx, *this.delimiter, |piece, _| {
            if this.partial.is_empty() {
                *this.partial = piece.to_vec();
            } else {
                this.partial.extend_from_slice(piece);
            }
        }))?;
        let mut segment = mem::take(this.partial);
        if segment.is_empty() {
            return Poll::Ready(Ok(None));
        }
        segment.truncate(trim(&segment).unwrap_or(&segment).len());
        Poll::Ready(Ok(Some(segment)))
    }
}

pin_project! {
    /// The lines of a stream, from [`AsyncBufReadExt::lines`](crate::io::AsyncBufReadExt::lines).
    #[derive(Debug)]
    #[must_use = "it reads nothing until it is asked for a line"]
    pub struct Lines<R> {
        #[pin]
        segments: Split<R>,
    }
}

impl<R> Lines<R> {
    pub(in crate::io) fn new(reader: R) -> Self {
        let segments = Split::new(reader, b'\n');
        Lines { segments }
    }
}

impl<R: AsyncBufRead + Unpin> Lines<R> {
    /// The next line without its `\n` or `\r\n`, or `None` at the end of the stream.
    ///
    /// # Errors
    ///
    /// A line that is not UTF-8 gives `InvalidData`, round a `FromUtf8Error` that holds its bytes.
    /// The next call gives the line after it.
    ///
    /// # Cancel safety
    ///
    /// Another call carries on where a cancelled one stopped, or one whose reader failed.
    pub fn next_line(&mut self) -> impl Future<Output = io::Result<Option<String>>> {
        polling(move |cx| Pin::new(&mut *self).poll_next_line(cx))
    }

    /// The reader.
    pub fn get_ref(&mut self) -> &R {
        &self.segments.reader
    }

    /// The reader.
    pub fn get_mut(&mut self) -> &mut R {
        &mut self.segments.reader
    }

    /// Gives the reader back. A line that was read in part is lost.
    pub fn into_inner(self) -> R {
        self.segments.reader
    }
}

impl<R: AsyncBufRead> Lines<R> {
    /// [`next_line`](Self::next_line) as a poll. Only the latest caller is woken.
    #[inline]
    pub fn poll_next_line(
        self: Pin<&mut Self>,
        cx: &mut Context<'_>,
    ) -> Poll<io::Result<Option<String>>> {
        let line = ready!(self.project().segments.poll_trimmed(cx, |line| {
            let line = line.strip_suffix(b"\n")?;
            line.strip_suffix(b"\r").or(Some(line))
        }))?;
        let text = line.map(String::from_utf8).transpose();
        Poll::Ready(text.map_err(|error| io::Error::new(io::ErrorKind::InvalidData, error)))
    }
}
