//! The one place where readiness, retries and the budget meet, for every socket, pipe and
//! descriptor: wait until ready, try the operation, and on `WouldBlock` clear and wait again.

use std::ops::Deref;
use std::panic::{RefUnwindSafe, UnwindSafe};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::task::{Context, Poll, Waker, ready};
use std::{fmt, io};

use mio::event::Source;

use super::at_await::polling;
use super::overdraft::Overdraft;
use super::{Interest, Ready};
use crate::engine::budget;
use crate::engine::reactor::{Direction, Flags, Reactor, Readiness, Snapshot, flag, runtime_gone};
use crate::engine::scheduler::context;
use crate::engine::waiting::{Wait, noted};

/// A source that a reactor watches until it is dropped or taken back.
pub(crate) struct Registered<S: Source> {
    /// `None` only while `into_inner` or `drop` runs.
    source: Option<S>,
    readiness: Arc<Readiness>,
    reactor: Arc<Reactor>,
    token: mio::Token,
    overdraft: Overdraft,
    /// Whether other code may have the descriptor. Relaxed: the system calls that follow order it.
    is_lent: AtomicBool,
}

/// What a wait found, with the moment at which it looked.
#[derive(Clone, Copy, Debug)]
pub(crate) struct ReadyEvent {
    pub(crate) ready: Ready,
    seen: Snapshot,
}

impl ReadyEvent {
    #[inline]
    fn new(seen: Snapshot, wanted: Flags) -> ReadyEvent {
        let ready = Ready(seen.flags() & wanted);
        ReadyEvent { ready, seen }
    }
}

impl<S: Source> Registered<S> {
    /// Registers `source` with the current runtime, and panics if there is none with I/O enabled.
    #[track_caller]
    pub(crate) fn new(source: S, interest: Interest) -> io::Result<Self> {
        Self::assuming(source, interest, Ready::EMPTY)
    }

    /// Like `new`, but the first operations of the `assumed` kinds do not wait for the poller.
    #[track_caller]
    pub(crate) fn assuming(source: S, interest: Interest, assumed: Ready) -> io::Result<Self> {
        Self::with_reactor(context::reactor(), source, interest, assumed).map_err(|(_, why)| why)
    }

    pub(crate) fn with_reactor(
        reactor: Arc<Reactor>,
        mut source: S,
        interest: Interest,
        assumed: Ready,
    ) -> Result<Self, (S, io::Error)> {
        match reactor.register(&mut source, interest.to_mio(), assumed.0) {
            Ok((token, readiness)) => Ok(Registered {
                source: Some(source),
                readiness,
                reactor,
                token,
                overdraft: Overdraft::default(),
                is_lent: AtomicBool::new(false),
            }),
            Err(error) => Err((source, error)),
        }
    }

    pub(crate) fn into_inner(mut self) -> io::Result<S> {
        let mut source = self.source.take().expect("the source is taken only once");
        self.reactor.deregister(&mut source, self.token)?;
        Ok(source)
    }

    #[cfg(target_os = "freebsd")]
    pub(super) fn get_mut(&mut self) -> &mut S {
        self.source.as_mut().expect("the source is taken last")
    }

    /// The source, for code that may make system calls of its own on it from now on.
    pub(crate) fn lend(&self) -> &S {
        self.is_lent.store(true, Ordering::Relaxed);
        self
    }

    /// If so, a short read proves nothing: whoever takes a stream's urgent byte before the poller
    /// looks keeps it from raising a priority event.
    #[inline]
    pub(crate) fn is_lent(&self) -> bool {
        self.is_lent.load(Ordering::Relaxed)
    }

    /// Waits in `direction`. Only the latest caller of a `poll_*` method in it is woken.
    #[inline]
    #[track_caller]
    pub(crate) fn poll_ready(
        &self,
        cx: &mut Context<'_>,
        direction: Direction,
    ) -> Poll<io::Result<ReadyEvent>> {
        let wait = |waker: &_| self.readiness.poll(direction, waker);
        noted(Wait::Io, poll_event(cx, direction.flags(), wait))
    }

    /// Waits for `interest`, beside any number of other tasks.
    pub(crate) fn ready(&self, interest: Interest) -> impl Future<Output = io::Result<ReadyEvent>> {
        let mut waiter = self.readiness.waiter(interest.flags());
        polling(move |cx| {
            let is_free = !budget::has_budget_remaining() && self.overdraft.allows(cx.waker());
            let mut poll = || poll_event(cx, interest.flags(), |waker| waiter.poll(waker));
            if is_free {
                budget::unconstrained(poll)
            } else {
                poll()
            }
        })
    }

    /// Forgets `event` on a user's word, unless a newer one has come. A closed side stays closed:
    /// programs clear readiness by hand in order to wait for exactly that.
    pub(crate) fn clear(&self, event: ReadyEvent) {
        self.readiness
            .clear(event.seen, (event.ready - Ready::CLOSED).0);
    }

    /// Forgets `event` after a system call blocked, which also disproves "closed". Otherwise the
    /// wait would spin once a FIFO has a new writer, or a UDP socket has had an error.
    #[inline]
    fn clear_disproved(&self, event: ReadyEvent) {
        self.readiness.clear(event.seen, event.ready.0);
    }

    /// Runs the non-blocking system call `op` until it does not block.
    #[inline]
    #[track_caller]
    pub(crate) fn poll_io<R>(
        &self,
        cx: &mut Context<'_>,
        direction: Direction,
        mut op: impl FnMut(&S) -> io::Result<R>,
    ) -> Poll<io::Result<R>> {
        self.poll_transfer(cx, direction, |source| Ok((op(source)?, false)))
    }

    /// Like `poll_io`, for a read or write on a byte stream that also says whether it stopped
    /// short for lack of data or room. That saves the call which would only report `WouldBlock`.
    ///
    /// A read also stops short at urgent data, an error or the end of the stream. Each of those
    /// raises a flag, provided that the source is registered for priority events. If the flag was
    /// up before the read, readiness is kept; if it came later, its event sets readiness again.
    #[inline]
    #[track_caller]
    pub(crate) fn poll_transfer<R>(
        &self,
        cx: &mut Context<'_>,
        direction: Direction,
        mut op: impl FnMut(&S) -> io::Result<(R, bool)>,
    ) -> Poll<io::Result<R>> {
        const DOUBTS: Flags = flag::SAW_PRIORITY | flag::ERROR | Ready::CLOSED.0;
        loop {
            let event = ready!(self.poll_ready(cx, direction))?;
            match op(self) {
                Ok((output, stopped_short)) => {
                    if stopped_short && event.seen.flags() & DOUBTS == 0 {
                        self.clear_disproved(event);
                    }
                    return Poll::Ready(Ok(output));
                }
                Err(error) if would_block(&error) => self.clear_disproved(event),
                Err(error) => return Poll::Ready(Err(error)),
            }
        }
    }

    /// `poll_io` as a future, so that any number of tasks can wait.
    pub(crate) fn async_io<R>(
        &self,
        interest: Interest,
        op: impl FnMut(&S) -> io::Result<R>,
    ) -> impl Future<Output = io::Result<R>> {
        self.retry(interest, op, Self::clear_disproved)
    }

    /// `async_io` for a user's closure, whose `WouldBlock` need not come from the system.
    pub(crate) fn async_user_io<R>(
        &self,
        interest: Interest,
        op: impl FnMut(&S) -> io::Result<R>,
    ) -> impl Future<Output = io::Result<R>> {
        self.retry(interest, op, Self::clear)
    }

    /// Runs `op` once if the source may be ready, and otherwise reports `WouldBlock`.
    #[inline]
    pub(crate) fn try_io<R>(
        &self,
        interest: Interest,
        op: impl FnOnce(&S) -> io::Result<R>,
    ) -> io::Result<R> {
        self.attempt(interest, op, Self::clear_disproved)
    }

    /// `try_io` for a user's closure, whose `WouldBlock` need not come from the system.
    #[inline]
    pub(crate) fn try_user_io<R>(
        &self,
        interest: Interest,
        op: impl FnOnce(&S) -> io::Result<R>,
    ) -> io::Result<R> {
        self.attempt(interest, op, Self::clear)
    }

    #[inline]
    fn retry<R>(
        &self,
        interest: Interest,
        mut op: impl FnMut(&S) -> io::Result<R>,
        clear: impl Fn(&Self, ReadyEvent),
    ) -> impl Future<Output = io::Result<R>> {
        let mut waiter = self.readiness.waiter(interest.flags());
        polling(move |cx| {
            loop {
                let event = ready!(poll_event(cx, interest.flags(), |waker| waiter.poll(waker)))?;
                match op(self) {
                    Err(error) if would_block(&error) => clear(self, event),
                    result => return Poll::Ready(result),
                }
            }
        })
    }

    #[inline]
    fn attempt<R>(
        &self,
        interest: Interest,
        op: impl FnOnce(&S) -> io::Result<R>,
        clear: impl FnOnce(&Self, ReadyEvent),
    ) -> io::Result<R> {
        // After shutdown this lets every attempt through, so a destructor can still flush.
        let seen = self.readiness.snapshot();
        if !seen.satisfies(interest.flags()) {
            return Err(io::ErrorKind::WouldBlock.into());
        }
        op(self).inspect_err(|error| {
            if would_block(error) {
                clear(self, ReadyEvent::new(seen, interest.flags()));
            }
        })
    }
}

/// Spends a unit of budget on each wait that ends, so that an always-ready source still yields.
#[inline]
fn poll_event(
    cx: &mut Context<'_>,
    wanted: Flags,
    wait: impl FnOnce(&Waker) -> Poll<Snapshot>,
) -> Poll<io::Result<ReadyEvent>> {
    let unit = ready!(budget::poll_proceed(cx));
    let seen = ready!(wait(cx.waker()));
    unit.made_progress();
    Poll::Ready(if seen.flags() & flag::SHUTDOWN == 0 {
        Ok(ReadyEvent::new(seen, wanted))
    } else {
        Err(runtime_gone())
    })
}

#[inline]
fn would_block(error: &io::Error) -> bool {
    error.kind() == io::ErrorKind::WouldBlock
}

impl<S: Source> Deref for Registered<S> {
    type Target = S;

    #[inline]
    fn deref(&self) -> &S {
        self.source.as_ref().expect("the source is taken last")
    }
}

impl<S: Source> Drop for Registered<S> {
    fn drop(&mut self) {
        if let Some(mut source) = self.source.take() {
            // It fails only if the descriptor was closed behind our back, which ends the watch too.
            let _ = self.reactor.deregister(&mut source, self.token);
        }
    }
}

impl<S: Source + fmt::Debug> fmt::Debug for Registered<S> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        S::fmt(self, f)
    }
}

// No user code runs under the reactor's locks, so a panic cannot leave it half changed.
impl<S: Source + UnwindSafe> UnwindSafe for Registered<S> {}
impl<S: Source + RefUnwindSafe> RefUnwindSafe for Registered<S> {}
