//! The two halves of any stream, which share it under a lock.

#![allow(unsafe_code)]

use std::fmt;
use std::pin::Pin;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use crate::io::forward::{forward_read, forward_write};
use crate::io::{AsyncRead, AsyncWrite};

/// Splits a stream, so that one task can read it while another writes.
///
/// Each poll of a half locks the stream, which is dropped with the last half. A socket's own
/// `split` and `into_split` need no lock.
///
/// ```
/// use fusee::io::{self, AsyncReadExt, AsyncWriteExt};
///
/// # #[fusee::main] async fn main() -> io::Result<()> {
/// let (near, mut far) = io::duplex(64);
/// let (mut reader, mut writer) = io::split(near);
/// fusee::spawn(async move { io::copy(&mut reader, &mut writer).await });
/// far.write_u8(7).await?;
/// assert_eq!(far.read_u8().await?, 7);
/// # Ok(()) }
/// ```
pub fn split<T: AsyncRead + AsyncWrite>(stream: T) -> (ReadHalf<T>, WriteHalf<T>) {
    let is_vectored = stream.is_write_vectored();
    let stream = Arc::new(Mutex::new(stream));
    let reader = ReadHalf(Share(stream.clone()));
    let share = Share(stream);
    (reader, WriteHalf { share, is_vectored })
}

/// The reading half of a stream, from [`split`].
pub struct ReadHalf<T>(Share<T>);

/// The writing half of a stream, from [`split`].
pub struct WriteHalf<T> {
    share: Share<T>,
    is_vectored: bool,
}

/// One half's hold on the stream, which stays where it is until it is dropped, unless it is `Unpin`.
struct Share<T>(Arc<Mutex<T>>);

// SAFETY: the lock gives the stream to one thread at a time.
unsafe impl<T: Send> Send for Share<T> {}
// SAFETY: a shared reference reaches neither the stream nor the count of references.
unsafe impl<T: Sync> Sync for Share<T> {}

impl<T> Share<T> {
    #[inline]
    fn lock(&mut self) -> Pin<MutexGuard<'_, T>> {
        // A stream that has panicked is as usable as it would be without the lock.
        let guard = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        // SAFETY: only `unsplit` moves the stream, and only if it is `Unpin`.
        unsafe { Pin::new_unchecked(guard) }
    }
}

impl<T> ReadHalf<T> {
    /// Whether both halves are of one stream.
    pub fn is_pair_of(&self, other: &WriteHalf<T>) -> bool {
        Arc::ptr_eq(&self.0.0, &other.share.0)
    }

    /// Gives the stream back.
    ///
    /// # Panics
    ///
    /// If the halves are of different streams.
    #[track_caller]
    pub fn unsplit(self, wr: WriteHalf<T>) -> T
    where
        T: Unpin,
    {
        assert!(
            self.is_pair_of(&wr),
            "`unsplit` got halves of different streams; check `is_pair_of` first"
        );
        drop(wr);
        let stream = Arc::into_inner(self.0.0).expect("the other half is gone");
        stream.into_inner().unwrap_or_else(PoisonError::into_inner)
    }
}

impl<T> WriteHalf<T> {
    /// Whether both halves are of one stream.
    pub fn is_pair_of(&self, other: &ReadHalf<T>) -> bool {
        other.is_pair_of(self)
    }
}

impl<T: AsyncRead> AsyncRead for ReadHalf<T> {
    forward_read!(this => this.get_mut().0.lock().as_mut());
}

impl<T: AsyncWrite> AsyncWrite for WriteHalf<T> {
    forward_write!(this => this.get_mut().share.lock().as_mut(), this.is_vectored);
}

impl<T: fmt::Debug> fmt::Debug for ReadHalf<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ReadHalf").finish_non_exhaustive()
    }
}

impl<T: fmt::Debug> fmt::Debug for WriteHalf<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("WriteHalf").finish_non_exhaustive()
    }
}
