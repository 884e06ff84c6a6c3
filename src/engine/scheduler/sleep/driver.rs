//! The driver lock. Whichever thread holds it may poll for I/O, and no thread ever sleeps for it.

use std::io;
use std::sync::atomic::AtomicU64;
use std::sync::{Arc, OnceLock};
use std::task::Waker;

use crate::engine::contain::wake_all;
use crate::engine::counter::Counter;
use crate::engine::reactor::{Poller, Reactor};
use crate::engine::scheduler::config::Config;
use crate::engine::sys::PollWaker;
use crate::engine::sys::sync::atomic::AtomicBool;
use crate::engine::sys::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use crate::engine::sys::sync::{Mutex, MutexGuard};
use crate::engine::timer::{Tick, real_now};

/// Catching up stops after this many full buffers, in case events come as fast as it takes them.
const MOST_BUFFERS: usize = 1 << 14;
/// A wait that finds events already there is over within this time.
const BRIEF_WAIT: u64 = 8_000;

/// Empty in a runtime that has no use for a poller.
#[derive(Default)]
pub(crate) struct Driver(OnceLock<Io>);

/// Shutdown empties both options, so that no descriptor outlives the runtime.
struct Io {
    /// The driver lock.
    poller: Mutex<Option<Poller>>,
    waker: Mutex<Option<PollWaker>>,
    reactor: Arc<Reactor>,
    /// Whether a host waits on the poller's descriptor. Relaxed: the worker's slot orders it.
    is_embedded: AtomicBool,
    /// When the holder began the wait that it is in, or zero. Relaxed: only a hint.
    awaited_since: AtomicU64,
    /// Every event from before this has been dispatched. Its Release publishes their readiness.
    looked_at: AtomicU64,
    /// Asks the holder to catch up. Relaxed: the asker tries again.
    is_wanted: AtomicBool,
    events: Counter,
}

impl Driver {
    /// Makes the poller, if there is none yet.
    pub(super) fn open(&self, config: &Config) -> io::Result<()> {
        if self.0.get().is_none() {
            let (poller, waker) = Poller::new(config.io_events, config.busy_io_events)?;
            let _ = self.0.set(Io {
                reactor: Arc::new(Reactor::new(poller.registry().try_clone()?)),
                poller: Mutex::new(Some(poller)),
                waker: Mutex::new(Some(waker)),
                is_embedded: AtomicBool::new(false),
                awaited_since: AtomicU64::new(0),
                looked_at: AtomicU64::new(0),
                is_wanted: AtomicBool::new(false),
                events: Counter::default(),
            });
        }
        Ok(())
    }

    /// Returns a duplicate of the poller's descriptor, for a host to wait on.
    #[inline]
    #[cfg(unix)]
    pub(crate) fn embed(&self, config: &Config) -> io::Result<std::os::fd::OwnedFd> {
        self.open(config)?;
        let io = self.0.get().expect("it is open");
        io.is_embedded.store(true, Relaxed);
        io.reactor.duplicate_descriptor()
    }

    pub(crate) fn is_embedded(&self) -> bool {
        self.0.get().is_some_and(|io| io.is_embedded.load(Relaxed))
    }

    pub(crate) fn reactor(&self) -> Option<&Arc<Reactor>> {
        Some(&self.0.get()?.reactor)
    }

    pub(crate) fn events_dispatched(&self) -> u64 {
        self.0.get().map_or(0, |io| io.events.get())
    }

    #[inline]
    pub(crate) fn has_sources(&self) -> bool {
        self.0.get().is_some_and(|io| io.reactor.has_sources())
    }

    /// Whether there is I/O to wait for, and nobody is waiting for it.
    pub(crate) fn is_unattended(&self) -> bool {
        self.has_sources() && self.awaited_since() == 0
    }

    /// Whether a wait for I/O has only just begun. Under load it ends at once, with events.
    pub(crate) fn may_soon_deliver(&self) -> bool {
        let since = self.awaited_since();
        since != 0 && self.has_sources() && real_now() < since + BRIEF_WAIT
    }

    fn awaited_since(&self) -> Tick {
        (self.0.get()).map_or(0, |io| io.awaited_since.load(Relaxed))
    }

    /// Whether every event from before `time` has been dispatched.
    pub(crate) fn has_looked_since(&self, time: Tick) -> bool {
        !self.has_sources() || (self.0.get()).is_none_or(|io| io.looked_at.load(Acquire) > time)
    }

    /// Dispatches every waiting event. If the lock is held, asks the holder to, and returns false.
    pub(crate) fn catch_up(&self, ready: &mut Vec<Waker>) -> bool {
        let has_looked = self.try_lock().map(|mut driver| driver.catch_up(ready));
        if has_looked.is_none()
            && (self.0.get()).is_some_and(|io| !io.is_wanted.swap(true, Relaxed))
        {
            self.wake();
        }
        has_looked.is_some()
    }

    pub(crate) fn try_lock(&self) -> Option<DriverGuard<'_>> {
        let io = self.0.get()?;
        let poller = io.poller.try_lock().filter(|poller| poller.is_some())?;
        Some(DriverGuard { poller, io })
    }

    /// Ends the current or the next wait in the poller.
    pub(crate) fn wake(&self) {
        if let Some(Some(waker)) = self.0.get().map(|io| io.waker.lock()).as_deref() {
            waker
                .wake()
                .expect("fusee cannot wake its poller; did other code close its descriptor?");
        }
    }

    /// Closes the descriptors and wakes everything that waits for I/O. No worker is left by now.
    pub(crate) fn shutdown(&self) {
        if let Some(io) = self.0.get() {
            let mut wakers = Vec::new();
            io.reactor.shutdown(&mut wakers);
            io.waker.lock().take();
            io.poller.lock().take();
            wake_all(&mut wakers);
        }
    }
}

/// The driver lock, held. Its polls collect wakers, for the caller to wake once it has let go, and
/// return whether they saw every event.
pub(crate) struct DriverGuard<'a> {
    poller: MutexGuard<'a, Option<Poller>>,
    io: &'a Io,
}

impl DriverGuard<'_> {
    fn poller(&mut self) -> &mut Poller {
        self.poller.as_mut().expect("`try_lock` checked")
    }

    pub(super) fn set_timer(&mut self, worker: usize, now: Tick, deadline: Option<Tick>) {
        self.poller().set_timer(worker, now, deadline);
    }

    pub(crate) fn wait(
        &mut self,
        worker: usize,
        deadline: Option<Tick>,
        ready: &mut Vec<Waker>,
    ) -> bool {
        let (io, now) = (self.io, real_now());
        // A poll in between may have used up the wake that came with the request.
        let is_wanted = io.is_wanted.load(Relaxed);
        if is_wanted || (Poller::LAGS && deadline.is_some_and(|deadline| deadline <= now)) {
            return self.catch_up(ready);
        }
        io.awaited_since.store(now, Relaxed);
        let events = (self.poller()).wait(worker, now, deadline, io.reactor.has_sources());
        let saw_all = io.dispatch(events, now, ready);
        io.awaited_since.store(0, Relaxed);
        if io.is_wanted.load(Relaxed) {
            self.catch_up(ready)
        } else {
            saw_all
        }
    }

    /// `now` was read before the call.
    pub(crate) fn poll(&mut self, now: Tick, ready: &mut Vec<Waker>) -> bool {
        if Poller::LAGS {
            let io = self.io;
            io.events
                .add(io.reactor.dispatch(self.poller().poll_now(), ready));
        }
        self.io.dispatch(self.poller().poll_now(), now, ready)
    }

    pub(crate) fn catch_up(&mut self, ready: &mut Vec<Waker>) -> bool {
        self.io.is_wanted.store(false, Relaxed);
        let now = real_now();
        (0..MOST_BUFFERS).any(|_| self.poll(now, ready))
    }
}

impl Io {
    fn dispatch(&self, events: &mio::Events, polled_at: Tick, ready: &mut Vec<Waker>) -> bool {
        self.events.add(self.reactor.dispatch(events, ready));
        let saw_all = events.iter().count() < events.capacity();
        if saw_all {
            self.looked_at.store(polled_at, Release);
        }
        saw_all
    }
}
