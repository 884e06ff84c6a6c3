//! The guards through which a user reports whether an `AsyncFd` is still ready.

use std::io;
use std::os::fd::AsRawFd;

use super::AsyncFd;
use crate::io::Ready;
use crate::io::registered::ReadyEvent;

/// Readiness that an [`AsyncFd`] reported. Dropping the guard leaves the descriptor ready.
///
/// ```
/// use std::io::{self, Read};
/// use std::os::unix::net::UnixStream;
///
/// use fusee::io::unix::AsyncFd;
///
/// async fn read(stream: &AsyncFd<UnixStream>, buf: &mut [u8]) -> io::Result<usize> {
///     loop {
///         let mut guard = stream.readable().await?;
///         if let Ok(result) = guard.try_io(|stream| stream.get_ref().read(buf)) {
///             return result;
///         }
///     }
/// }
/// ```
#[derive(Debug)]
#[must_use = "call `try_io`, `clear_ready` or `retain_ready`, or the next wait ends at once"]
pub struct AsyncFdReadyGuard<'a, T: AsRawFd> {
    fd: &'a AsyncFd<T>,
    event: ReadyEvent,
}

/// Like [`AsyncFdReadyGuard`], with mutable access to the inner value.
#[derive(Debug)]
#[must_use = "call `try_io`, `clear_ready` or `retain_ready`, or the next wait ends at once"]
pub struct AsyncFdReadyMutGuard<'a, T: AsRawFd> {
    fd: &'a mut AsyncFd<T>,
    event: ReadyEvent,
}

/// The operation given to a guard's `try_io` would have blocked, and readiness is now cleared.
#[derive(Debug)]
pub struct TryIoError(());

macro_rules! guard_methods {
    (held as $held:ty, lent as $lent:ty) => {
        pub(super) fn new(fd: $held, event: ReadyEvent) -> Self {
            Self { fd, event }
        }

        /// What the descriptor was ready for, less what this guard has cleared.
        pub fn ready(&self) -> Ready {
            self.event.ready
        }

        /// Says that every kind of operation this guard is ready for has blocked, so the next
        /// wait needs a new event. One that came after the guard was made still counts, and a
        /// closed side stays closed.
        pub fn clear_ready(&mut self) {
            self.clear_ready_matching(self.event.ready);
        }

        /// Like [`clear_ready`](Self::clear_ready), for the kinds in `ready` only.
        pub fn clear_ready_matching(&mut self, ready: Ready) {
            let mut spent = self.event;
            spent.ready = spent.ready & ready;
            self.fd.io.clear(spent);
            self.event.ready = self.event.ready - ready;
        }

        /// Does nothing, and so says in the code that the descriptor is still ready.
        pub fn retain_ready(&mut self) {}

        /// Calls `f` and returns its result, unless that is `WouldBlock`.
        ///
        /// # Errors
        ///
        /// [`TryIoError`] if `f` would have blocked. The guard's readiness is then cleared.
        pub fn try_io<R>(
            &mut self,
            f: impl FnOnce($lent) -> io::Result<R>,
        ) -> Result<io::Result<R>, TryIoError> {
            let result = f(self.fd);
            if matches!(&result, Err(error) if error.kind() == io::ErrorKind::WouldBlock) {
                self.clear_ready();
                return Err(TryIoError(()));
            }
            Ok(result)
        }
    };
}

impl<'a, T: AsRawFd> AsyncFdReadyGuard<'a, T> {
    guard_methods!(held as &'a AsyncFd<T>, lent as &'a AsyncFd<T>);

    /// The `AsyncFd` that made this guard.
    pub fn get_ref(&self) -> &'a AsyncFd<T> {
        self.fd
    }

    /// The value inside the `AsyncFd`.
    pub fn get_inner(&self) -> &'a T {
        self.fd.get_ref()
    }
}

impl<'a, T: AsRawFd> AsyncFdReadyMutGuard<'a, T> {
    guard_methods!(held as &'a mut AsyncFd<T>, lent as &mut AsyncFd<T>);

    /// The `AsyncFd` that made this guard.
    pub fn get_ref(&self) -> &AsyncFd<T> {
        self.fd
    }

    /// The `AsyncFd` that made this guard, mutably.
    pub fn get_mut(&mut self) -> &mut AsyncFd<T> {
        self.fd
    }

    /// The value inside the `AsyncFd`.
    pub fn get_inner(&self) -> &T {
        self.fd.get_ref()
    }

    /// The value inside the `AsyncFd`, mutably.
    pub fn get_inner_mut(&mut self) -> &mut T {
        self.fd.get_mut()
    }
}
