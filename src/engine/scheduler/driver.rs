//! The driver lock. Whichever thread holds it may poll for I/O, and no thread ever waits for it.

use std::io;
use std::sync::{Arc, OnceLock};
use std::task::Waker;

use super::config::Config;
use crate::engine::contain::wake_all;
use crate::engine::reactor::{Poller, Reactor};
use crate::engine::sys::PollWaker;
use crate::engine::sys::sync::atomic::AtomicBool;
use crate::engine::sys::sync::atomic::Ordering::Relaxed;
use crate::engine::sys::sync::{Mutex, MutexGuard};
use crate::engine::timer::Tick;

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

    pub(super) fn try_lock(&self) -> Option<DriverGuard<'_>> {
        let io = self.0.get()?;
        let poller = io.poller.try_lock().filter(|poller| poller.is_some())?;
        Some(DriverGuard {
            poller,
            reactor: &io.reactor,
        })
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
    reactor: &'a Reactor,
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
        self.reactor
            .dispatch(self.poller().wait(worker, now, deadline), ready);
    }

    pub(super) fn poll_now(&mut self, ready: &mut Vec<Waker>) {
        self.reactor.dispatch(self.poller().poll_now(), ready);
    }
}
