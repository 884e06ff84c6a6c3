//! POSIX asynchronous I/O on FreeBSD, which reports its completions to the poller.

use std::ops::{Deref, DerefMut};
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, RawFd};
use std::task::{Context, Poll};
use std::{fmt, io};

use mio::event::Source;
use mio::{Registry, Token};

use super::registered::ReadyEvent;
use super::{Direction, Interest, Registered};

/// An operation that can be told where to report that it is complete.
///
/// Implement [`register_borrowed`](Self::register_borrowed) and [`deregister`](Self::deregister).
pub trait AioSource {
    /// The older form of [`register_borrowed`](Self::register_borrowed), which by default calls it.
    #[deprecated(note = "nothing keeps the descriptor open; implement `register_borrowed`")]
    fn register(&mut self, _kq: RawFd, _token: usize) {
        unimplemented!("an `AioSource` must implement `register_borrowed`")
    }

    /// Sets the operation's `sigevent` to notify the kqueue `kq`, with `token` as its `udata`.
    fn register_borrowed(&mut self, kq: BorrowedFd<'_>, token: usize) {
        #[allow(deprecated)]
        self.register(kq.as_raw_fd(), token);
    }

    /// Sets the operation's `sigevent` to notify nobody.
    fn deregister(&mut self);
}

/// An [`AioSource`] that reports to the current runtime. It dereferences to the source.
pub struct Aio<E> {
    io: Registered<Reporter<E>>,
}

/// What [`Aio::poll_ready`] saw, for [`Aio::clear_ready`].
#[derive(Debug)]
pub struct AioEvent(ReadyEvent);

impl<E: AioSource> Aio<E> {
    /// Registers a single operation, such as that of `aio_read`.
    ///
    /// # Panics
    ///
    /// Outside a runtime, or on one built without I/O.
    #[track_caller]
    pub fn new_for_aio(io: E) -> io::Result<Self> {
        Self::new(io, Interest::AIO)
    }

    /// Like [`new_for_aio`](Self::new_for_aio), for a list that goes to `lio_listio`.
    #[track_caller]
    pub fn new_for_lio(io: E) -> io::Result<Self> {
        Self::new(io, Interest::LIO)
    }

    #[track_caller]
    fn new(source: E, interest: Interest) -> io::Result<Self> {
        let reporter = Reporter {
            source,
            register: E::register_borrowed,
            deregister: E::deregister,
        };
        Registered::new(reporter, interest).map(|io| Aio { io })
    }

    /// Polls for the operation to complete, well or badly. Only the latest caller is woken.
    ///
    /// # Errors
    ///
    /// Only if the runtime has shut down.
    #[track_caller]
    pub fn poll_ready(&self, cx: &mut Context<'_>) -> Poll<io::Result<AioEvent>> {
        self.io.poll_ready(cx, Direction::Read).map_ok(AioEvent)
    }

    /// Forgets `ev`. Call it before submitting the operation again, and at no other time.
    pub fn clear_ready(&self, ev: AioEvent) {
        self.io.clear(ev.0);
    }

    /// Deregisters the source, and gives it back.
    pub fn into_inner(self) -> E {
        let reporter = self.io.into_inner();
        reporter.expect("a reporter never fails").source
    }
}

impl<E: AioSource> Deref for Aio<E> {
    type Target = E;

    fn deref(&self) -> &E {
        &Registered::deref(&self.io).source
    }
}

impl<E: AioSource> DerefMut for Aio<E> {
    fn deref_mut(&mut self) -> &mut E {
        &mut self.io.get_mut().source
    }
}

impl<E: AioSource + fmt::Debug> fmt::Debug for Aio<E> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Aio").field(&**self).finish()
    }
}

/// A source with its two methods, since the type `Aio<E>` does not ask that `E` has them.
struct Reporter<E> {
    source: E,
    register: fn(&mut E, BorrowedFd<'_>, usize),
    deregister: fn(&mut E),
}

impl<E> Source for Reporter<E> {
    fn register(&mut self, registry: &Registry, token: Token, _: mio::Interest) -> io::Result<()> {
        (self.register)(&mut self.source, registry.as_fd(), token.0);
        Ok(())
    }

    fn reregister(&mut self, to: &Registry, token: Token, kinds: mio::Interest) -> io::Result<()> {
        Source::register(self, to, token, kinds)
    }

    fn deregister(&mut self, _: &Registry) -> io::Result<()> {
        (self.deregister)(&mut self.source);
        Ok(())
    }
}
