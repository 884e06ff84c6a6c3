//! [`AsyncSeekExt`] and its operation.

use std::io::{self, SeekFrom};
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use super::call::{Call, Operation, call};
use crate::io::AsyncSeek;

/// The methods of every [`AsyncSeek`]. Each is to be awaited, and gives the new distance from the
/// start. After one fails or is cancelled, the position may or may not have moved.
///
/// ```
/// use fusee::io::{AsyncReadExt, AsyncSeekExt, SeekFrom};
///
/// # #[fusee::main] async fn main() -> std::io::Result<()> {
/// let mut stream = std::io::Cursor::new([1, 2, 3]);
/// assert_eq!(stream.seek(SeekFrom::End(-1)).await?, 2);
/// assert_eq!(stream.read_u8().await?, 3);
/// # Ok(()) }
/// ```
pub trait AsyncSeekExt: AsyncSeek {
    /// Moves to `pos`, once any earlier operation has finished.
    fn seek(&mut self, pos: SeekFrom) -> Call<'_, Self, Seek>
    where
        Self: Unpin,
    {
        call(self, Seek(Some(pos)))
    }

    /// Moves to the start.
    fn rewind(&mut self) -> Call<'_, Self, Seek>
    where
        Self: Unpin,
    {
        self.seek(SeekFrom::Start(0))
    }

    /// Seeks by nothing, to learn the position.
    fn stream_position(&mut self) -> Call<'_, Self, Seek>
    where
        Self: Unpin,
    {
        self.seek(SeekFrom::Current(0))
    }
}

impl<S: AsyncSeek + ?Sized> AsyncSeekExt for S {}

/// Holds the position until the seek has begun.
#[derive(Debug)]
pub struct Seek(Option<SeekFrom>);

impl<S: AsyncSeek + ?Sized> Operation<S> for Seek {
    type Output = u64;

    fn poll(&mut self, mut stream: Pin<&mut S>, cx: &mut Context<'_>) -> Poll<io::Result<u64>> {
        loop {
            let reached = ready!(stream.as_mut().poll_complete(cx))?;
            match self.0.take() {
                Some(position) => stream.as_mut().start_seek(position)?,
                None => return Poll::Ready(Ok(reached)),
            }
        }
    }
}
