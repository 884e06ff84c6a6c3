//! Readiness for any Unix file descriptor.

mod async_fd;
mod guard;

use std::io;
use std::os::fd::AsRawFd;

use mio::event::Source;
use mio::unix::SourceFd;
use mio::{Interest, Registry, Token};

pub use self::async_fd::{AsyncFd, AsyncFdRegisterError};
pub use self::guard::{AsyncFdReadyGuard, AsyncFdReadyMutGuard, TryIoError};

#[doc(hidden)]
#[deprecated(note = "renamed to `AsyncFdRegisterError`")]
pub type AsyncFdTryNewError<T> = AsyncFdRegisterError<T>;

/// Lets the reactor watch anything that has a descriptor.
#[derive(Debug)]
pub(crate) struct Fd<T: AsRawFd>(pub(crate) T);

impl<T: AsRawFd> Source for Fd<T> {
    fn register(&mut self, registry: &Registry, token: Token, kinds: Interest) -> io::Result<()> {
        SourceFd(&self.0.as_raw_fd()).register(registry, token, kinds)
    }

    fn reregister(&mut self, registry: &Registry, token: Token, kinds: Interest) -> io::Result<()> {
        SourceFd(&self.0.as_raw_fd()).reregister(registry, token, kinds)
    }

    fn deregister(&mut self, registry: &Registry) -> io::Result<()> {
        SourceFd(&self.0.as_raw_fd()).deregister(registry)
    }
}
