//! The driver lock. Whichever thread holds it may poll for I/O, and no thread ever sleeps for it.

use std::io;
use std::sync::atomic::AtomicU64;
use std::sync::{Arc, OnceLock};
use std::task::Waker;

use super::config::Config;
use crate::engine::contain::wake_all;
use crate::engine::reactor::{Poller, Reactor};
use crate::engine::sys::PollWaker;
use crate::engine::sys::sync::atomic::AtomicBool;
use crate::engine::sys::sync::atomic::Ordering::Relaxed;
use crate::engine::sys::sync::{Mutex, MutexGuard};
use crate::engine::timer::{NEVER, Tick, real_now};

/// About the longest that a poll takes when it finds events waiting.
const BRIEF_POLL: u64 = 5_000;

/// Empty in a runtime that has no use for a poller.
#[derive(Default)]
pub(super) struct Driver(OnceLock<Io>);

/// Shutdown empties both options, so that no descriptor outlives the runtime.
struct Io {
    /// The driver lock.
    poller: Mutex<Option<Poller>>,
    waker: Mutex<Option<PollWaker>>,
    reactor: Arc<Reactor>,
    /// Whether a host waits on the poller's descriptor. Relaxed: the vacancy's lock orders it.
    is_embedded: AtomicBool,
    /// When the holder began its wait, if it is in one. Relaxed: only a hint.
    waiting_since: AtomicU64,
}

impl Driver {
    /// Makes the poller, if there is none yet.
    pub(super) fn open(&self, config: &Config) -> io::Result<()> {
        if self.0.get().is_none() {
            let (poller, waker) = Poller::new(config.io_events, config.busy_io_events)?;
            let reactor = Arc::new(Reactor::new(poller.registry().try_clone()?));
            let (poller, waker) = (Mutex::new(Some(poller)), Mutex::new(Some(waker)));
            let _ = self.0.set(Io {
                poller,
                waker,
                reactor,
                is_embedded: AtomicBool::new(false),
                waiting_since: AtomicU64::new(NEVER),
            });
        }
        Ok(())
    }

    /// Returns a duplicate of the poller's descriptor, for a host to wait on.
    #[cfg(unix)]
    pub(super) fn embed(&self, config: &Config) -> io::Result<std::os::fd::OwnedFd> {
        self.open(config)?;
        let io = self.0.get().expect("it is open");
        io.is_embedded.store(true, Relaxed);
        io.reactor.duplicate_descriptor()
    }

    pub(super) fn is_embedded(&self) -> bool {
        self.0.get().is_some_and(|io| io.is_embedded.load(Relaxed))
    }

    pub(super) fn reactor(&self) -> Option<&Arc<Reactor>> {
        Some(&self.0.get()?.reactor)
    }

    #[inline]
    pub(super) fn has_sources(&self) -> bool {
        self.0.get().is_some_and(|io| io.reactor.has_sources())
    }

    /// Whether there is I/O to wait for, and nobody is polling.
    pub(super) fn is_unattended(&self) -> bool {
        self.has_sources() && self.try_lock().is_some()
    }

    pub(super) fn try_lock(&self) -> Option<DriverGuard<'_>> {
        let io = self.0.get()?;
        let poller = io.poller.try_lock().filter(|poller| poller.is_some())?;
        Some(DriverGuard { poller, io })
    }

    /// Like [`Self::try_lock`], but outlasts a poll that returns at once. A worker that lost the lock
    /// to one would sleep on its own, and leave the poller empty just when I/O is busy.
    pub(super) fn race_for_lock(&self) -> Option<DriverGuard<'_>> {
        let mut give_up_at = None;
        loop {
            let guard = self.try_lock();
            if guard.is_some() || !self.has_sources() || cfg!(all(test, fusee_loom)) {
                return guard;
            }
            let (now, waiting_since) = (real_now(), self.0.get()?.waiting_since.load(Relaxed));
            if now > *give_up_at.get_or_insert(now.min(waiting_since) + BRIEF_POLL) {
                return None;
            }
        }
    }

    /// Ends the current or the next wait in the poller.
    pub(super) fn wake(&self) {
        if let Some(Some(waker)) = self.0.get().map(|io| io.waker.lock()).as_deref() {
            waker
                .wake()
                .expect("fusee cannot wake its poller; did other code close its descriptor?");
        }
    }

    /// Closes the descriptors and wakes everything that waits for I/O. No worker is left by now.
    pub(super) fn shutdown(&self) {
        if let Some(io) = self.0.get() {
            let mut wakers = Vec::new();
            io.reactor.shutdown(&mut wakers);
            io.waker.lock().take();
            io.poller.lock().take();
            wake_all(&mut wakers);
        }
    }
}

/// The driver lock, held. Its polls collect wakers, for the caller to wake once it has let go.
pub(super) struct DriverGuard<'a> {
    poller: MutexGuard<'a, Option<Poller>>,
    io: &'a Io,
}

impl DriverGuard<'_> {
    pub(super) fn poller(&mut self) -> &mut Poller {
        self.poller.as_mut().expect("`try_lock` checked")
    }

    pub(super) fn wait(
        &mut self,
        worker: usize,
        now: Tick,
        deadline: Option<Tick>,
        ready: &mut Vec<Waker>,
    ) {
        let io = self.io;
        io.waiting_since.store(now, Relaxed);
        let events = self.poller().wait(worker, now, deadline);
        io.waiting_since.store(NEVER, Relaxed);
        io.reactor.dispatch(events, ready);
    }

    pub(super) fn poll_now(&mut self, ready: &mut Vec<Waker>) {
        self.io.reactor.dispatch(self.poller().poll_now(), ready);
    }
}
