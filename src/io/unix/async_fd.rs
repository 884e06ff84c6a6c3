//! A user's descriptor, registered with the runtime.

// The constructors are `unsafe fn`s, and `as_fd` relies on their contract.
#![allow(unsafe_code)]

use std::error::Error;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, RawFd};
use std::task::{Context, Poll, ready};
use std::{fmt, io};

use super::{AsyncFdReadyGuard, AsyncFdReadyMutGuard, Fd};
use crate::io::at_await::at_await;
use crate::io::{Direction, Interest, Registered};

/// Makes anything with a non-blocking, pollable descriptor awaitable.
///
/// The system reports a descriptor only when it *becomes* ready, so it counts as ready until you
/// say that an operation blocked. [`async_io`](Self::async_io) and the guards' `try_io` do that
/// for you. Clearing readiness when nothing blocked can leave a task waiting for ever.
///
/// Any number of tasks can wait through the `async` methods, and cancelling one loses nothing.
/// Of the `poll_*` methods, only the latest call in each direction is woken.
///
/// Dropping it deregisters the descriptor and then drops the inner value. Once the runtime has
/// shut down, every wait fails with an error of kind [`Other`](io::ErrorKind::Other).
///
/// ```
/// use std::io::{Read, Write};
/// use std::os::unix::net::UnixStream;
///
/// use fusee::io::Interest;
/// use fusee::io::unix::AsyncFd;
///
/// # #[fusee::main]
/// # async fn main() -> std::io::Result<()> {
/// let (near, mut far) = UnixStream::pair()?;
/// near.set_nonblocking(true)?;
/// // SAFETY: the stream owns its descriptor and is never replaced.
/// let near = unsafe { AsyncFd::register(near) }?;
///
/// far.write_all(b"hi")?;
/// let mut buf = [0; 8];
/// let len = near.async_io(Interest::READABLE, |mut near| near.read(&mut buf)).await?;
/// assert_eq!(&buf[..len], b"hi");
/// # Ok(())
/// # }
/// ```
pub struct AsyncFd<T: AsRawFd> {
    /// Declared first, so that it is deregistered before `inner` closes the descriptor.
    pub(super) io: Registered<Fd<RawFd>>,
    inner: T,
}

impl<T: AsRawFd> AsyncFd<T> {
    /// Registers `inner` with the current runtime, for reading and writing.
    ///
    /// # Safety
    ///
    /// For as long as the `AsyncFd` owns `inner`, `as_raw_fd` must return one and the same
    /// descriptor, which must stay open and keep referring to the same open file.
    ///
    /// # Errors
    ///
    /// If the descriptor cannot be polled, as a regular file cannot on Linux, or is registered
    /// already. The error gives `inner` back.
    ///
    /// # Panics
    ///
    /// Outside a runtime, or on one built without I/O.
    #[track_caller]
    pub unsafe fn register(inner: T) -> Result<Self, AsyncFdRegisterError<T>> {
        Self::watch(inner, Interest::BOTH_WAYS)
    }

    /// Like [`register`](Self::register), for `interest` only.
    ///
    /// # Safety
    ///
    /// As for [`register`](Self::register).
    #[track_caller]
    pub unsafe fn register_with_interest(
        inner: T,
        interest: Interest,
    ) -> Result<Self, AsyncFdRegisterError<T>> {
        Self::watch(inner, interest)
    }

    /// [`register`](Self::register) with its safety contract unchecked, dropping `inner` on error.
    #[track_caller]
    #[deprecated(note = "nothing keeps the descriptor open; use `AsyncFd::register`")]
    pub fn new(inner: T) -> io::Result<Self> {
        Ok(Self::watch(inner, Interest::BOTH_WAYS)?)
    }

    /// Like [`new`](Self::new), for `interest` only.
    #[track_caller]
    #[deprecated(note = "nothing keeps the descriptor open; use `AsyncFd::register_with_interest`")]
    pub fn with_interest(inner: T, interest: Interest) -> io::Result<Self> {
        Ok(Self::watch(inner, interest)?)
    }

    /// [`register`](Self::register) with its safety contract unchecked.
    #[track_caller]
    #[deprecated(note = "nothing keeps the descriptor open; use `AsyncFd::register`")]
    pub fn try_new(inner: T) -> Result<Self, AsyncFdRegisterError<T>> {
        Self::watch(inner, Interest::BOTH_WAYS)
    }

    /// Like [`try_new`](Self::try_new), for `interest` only.
    #[track_caller]
    #[deprecated(note = "nothing keeps the descriptor open; use `AsyncFd::register_with_interest`")]
    pub fn try_with_interest(
        inner: T,
        interest: Interest,
    ) -> Result<Self, AsyncFdRegisterError<T>> {
        Self::watch(inner, interest)
    }

    #[track_caller]
    fn watch(inner: T, interest: Interest) -> Result<Self, AsyncFdRegisterError<T>> {
        match Registered::new(Fd(inner.as_raw_fd()), interest) {
            Ok(io) => Ok(AsyncFd { io, inner }),
            Err(cause) => Err(AsyncFdRegisterError { inner, cause }),
        }
    }

    /// The inner value.
    pub fn get_ref(&self) -> &T {
        &self.inner
    }

    /// The inner value, which must keep its descriptor.
    pub fn get_mut(&mut self) -> &mut T {
        &mut self.inner
    }

    /// Deregisters the descriptor and returns the inner value.
    pub fn into_inner(self) -> T {
        self.inner
    }

    /// Polls for read readiness.
    #[track_caller]
    pub fn poll_read_ready<'a>(
        &'a self,
        cx: &mut Context<'_>,
    ) -> Poll<io::Result<AsyncFdReadyGuard<'a, T>>> {
        let event = ready!(self.io.poll_ready(cx, Direction::Read))?;
        Poll::Ready(Ok(AsyncFdReadyGuard::new(self, event)))
    }

    /// Polls for read readiness, with a guard that can change the inner value.
    #[track_caller]
    pub fn poll_read_ready_mut<'a>(
        &'a mut self,
        cx: &mut Context<'_>,
    ) -> Poll<io::Result<AsyncFdReadyMutGuard<'a, T>>> {
        let event = ready!(self.io.poll_ready(cx, Direction::Read))?;
        Poll::Ready(Ok(AsyncFdReadyMutGuard::new(self, event)))
    }

    /// Polls for write readiness.
    #[track_caller]
    pub fn poll_write_ready<'a>(
        &'a self,
        cx: &mut Context<'_>,
    ) -> Poll<io::Result<AsyncFdReadyGuard<'a, T>>> {
        let event = ready!(self.io.poll_ready(cx, Direction::Write))?;
        Poll::Ready(Ok(AsyncFdReadyGuard::new(self, event)))
    }

    /// Polls for write readiness, with a guard that can change the inner value.
    #[track_caller]
    pub fn poll_write_ready_mut<'a>(
        &'a mut self,
        cx: &mut Context<'_>,
    ) -> Poll<io::Result<AsyncFdReadyMutGuard<'a, T>>> {
        let event = ready!(self.io.poll_ready(cx, Direction::Write))?;
        Poll::Ready(Ok(AsyncFdReadyMutGuard::new(self, event)))
    }

    /// Waits until the descriptor is ready for any part of `interest`.
    ///
    /// After waiting for several kinds, clear only the one that blocked, with
    /// [`clear_ready_matching`](AsyncFdReadyGuard::clear_ready_matching).
    pub fn ready(
        &self,
        interest: Interest,
    ) -> impl Future<Output = io::Result<AsyncFdReadyGuard<'_, T>>> {
        at_await(async move {
            let event = self.io.ready(interest).await?;
            Ok(AsyncFdReadyGuard::new(self, event))
        })
    }

    /// Like [`ready`](Self::ready), with a guard that can change the inner value.
    pub fn ready_mut(
        &mut self,
        interest: Interest,
    ) -> impl Future<Output = io::Result<AsyncFdReadyMutGuard<'_, T>>> {
        at_await(async move {
            let event = self.io.ready(interest).await?;
            Ok(AsyncFdReadyMutGuard::new(self, event))
        })
    }

    /// Waits until a read may succeed.
    pub fn readable(&self) -> impl Future<Output = io::Result<AsyncFdReadyGuard<'_, T>>> {
        self.ready(Interest::READABLE)
    }

    /// Like [`readable`](Self::readable), with a guard that can change the inner value.
    pub fn readable_mut(
        &mut self,
    ) -> impl Future<Output = io::Result<AsyncFdReadyMutGuard<'_, T>>> {
        self.ready_mut(Interest::READABLE)
    }

    /// Waits until a write may succeed.
    pub fn writable(&self) -> impl Future<Output = io::Result<AsyncFdReadyGuard<'_, T>>> {
        self.ready(Interest::WRITABLE)
    }

    /// Like [`writable`](Self::writable), with a guard that can change the inner value.
    pub fn writable_mut(
        &mut self,
    ) -> impl Future<Output = io::Result<AsyncFdReadyMutGuard<'_, T>>> {
        self.ready_mut(Interest::WRITABLE)
    }

    /// Calls `f` whenever the descriptor is ready for `interest`, until it returns anything but
    /// `WouldBlock`. `f` should make one kind of system call, the kind that `interest` names.
    pub fn async_io<R>(
        &self,
        interest: Interest,
        mut f: impl FnMut(&T) -> io::Result<R>,
    ) -> impl Future<Output = io::Result<R>> {
        self.io.async_user_io(interest, move |_| f(&self.inner))
    }

    /// Like [`async_io`](Self::async_io), with a closure that can change the inner value.
    pub fn async_io_mut<R>(
        &mut self,
        interest: Interest,
        mut f: impl FnMut(&mut T) -> io::Result<R>,
    ) -> impl Future<Output = io::Result<R>> {
        let AsyncFd { io, inner } = self;
        io.async_user_io(interest, move |_| f(inner))
    }

    /// Calls `f` once if the descriptor is ready for `interest`, and otherwise fails with
    /// `WouldBlock`. A `WouldBlock` from `f` clears that readiness.
    pub fn try_io<R>(
        &self,
        interest: Interest,
        f: impl FnOnce(&T) -> io::Result<R>,
    ) -> io::Result<R> {
        self.io.try_user_io(interest, |_| f(&self.inner))
    }

    /// Like [`try_io`](Self::try_io), with a closure that can change the inner value.
    pub fn try_io_mut<R>(
        &mut self,
        interest: Interest,
        f: impl FnOnce(&mut T) -> io::Result<R>,
    ) -> io::Result<R> {
        self.io.try_user_io(interest, |_| f(&mut self.inner))
    }
}

impl<T: AsRawFd> AsRawFd for AsyncFd<T> {
    fn as_raw_fd(&self) -> RawFd {
        self.inner.as_raw_fd()
    }
}

impl<T: AsRawFd> AsFd for AsyncFd<T> {
    fn as_fd(&self) -> BorrowedFd<'_> {
        // SAFETY: by the contract of `register`, the descriptor is open while `self` owns `inner`.
        // The deprecated constructors cannot enforce that contract, which is why they are deprecated.
        unsafe { BorrowedFd::borrow_raw(self.as_raw_fd()) }
    }
}

impl<T: AsRawFd + fmt::Debug> fmt::Debug for AsyncFd<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("AsyncFd").field(&self.inner).finish()
    }
}

/// A failed registration, which still holds the value that was offered.
pub struct AsyncFdRegisterError<T> {
    inner: T,
    cause: io::Error,
}

impl<T> AsyncFdRegisterError<T> {
    /// The value that was offered, and why it was refused.
    pub fn into_parts(self) -> (T, io::Error) {
        (self.inner, self.cause)
    }
}

impl<T> fmt::Debug for AsyncFdRegisterError<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(&self.cause, f)
    }
}

impl<T> fmt::Display for AsyncFdRegisterError<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(&self.cause, f)
    }
}

impl<T> Error for AsyncFdRegisterError<T> {
    fn source(&self) -> Option<&(dyn Error + 'static)> {
        Some(&self.cause)
    }
}

impl<T> From<AsyncFdRegisterError<T>> for io::Error {
    fn from(error: AsyncFdRegisterError<T>) -> io::Error {
        error.cause
    }
}
