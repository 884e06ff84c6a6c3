//! What one source is ready for, and who waits for it.
//!
//! ```text
//!  63                      8   7          6              5 .. 0
//! | tick: events so far      | SHUTDOWN | SAW_PRIORITY | readiness |
//! ```
//!
//! The poller reports each edge once, so a flag stays set until an operation finds it spent.
//! Three races could lose a wake-up, and `models` checks each:
//!
//! - **An event against a clear.** A read fails, data arrives, and the reader clears the flag that
//!   the new event has just set. So every event advances the tick, and a clear applies only to the
//!   tick that its [`Snapshot`] saw *before* the operation. At ten million events a second on one
//!   source, the tick lasts two centuries.
//! - **An event against a new waiter.** The event sets flags and then locks the waiters; a waiter
//!   locks, looks at the flags again, and only then stores its waker. Whichever locks second sees
//!   what the other did.
//! - **Shutdown against a wait.** Shutdown is an event whose flag satisfies every wait and is
//!   never cleared.
//!
//! Wakers are only moved under the lock. They are cloned before it, and dropped or woken after.

#[cfg(all(test, fusee_loom))]
mod models;

use std::task::{Poll, Waker};

use slab::Slab;

use crate::engine::sys::sync::Mutex;
use crate::engine::sys::sync::atomic::{AtomicU64, Ordering};

/// A set of [`flag`]s.
pub(crate) type Flags = u8;

pub(crate) mod flag {
    use super::Flags;

    pub(crate) const READABLE: Flags = 1;
    pub(crate) const WRITABLE: Flags = 1 << 1;
    pub(crate) const READ_CLOSED: Flags = 1 << 2;
    pub(crate) const WRITE_CLOSED: Flags = 1 << 3;
    pub(crate) const PRIORITY: Flags = 1 << 4;
    pub(crate) const ERROR: Flags = 1 << 5;
    /// `PRIORITY` has been set at some time. Never cleared.
    pub(crate) const SAW_PRIORITY: Flags = 1 << 6;
    /// The runtime is gone and no more events will come. Never cleared.
    pub(crate) const SHUTDOWN: Flags = 1 << 7;
}

const ONE_TICK: u64 = 1 << Flags::BITS;

/// The room for waiters that a source keeps after a crowd of them has left.
const IDLE_WAITER_CAPACITY: usize = 16;

/// One of the two places where a `poll_*` method, which has no future to own a [`Waiter`], leaves
/// its waker. Only the latest caller in each direction is woken.
#[derive(Clone, Copy)]
pub(crate) enum Direction {
    Read,
    Write,
}

impl Direction {
    /// The flags that end a wait in this direction.
    #[inline]
    pub(crate) const fn flags(self) -> Flags {
        match self {
            Direction::Read => flag::READABLE | flag::READ_CLOSED,
            Direction::Write => flag::WRITABLE | flag::WRITE_CLOSED,
        }
    }
}

/// The flags and the tick at one moment.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Snapshot(u64);

impl Snapshot {
    #[inline]
    pub(crate) fn flags(self) -> Flags {
        self.0 as Flags
    }

    /// Whether a wait for any of `wanted` is over.
    #[inline]
    pub(crate) fn satisfies(self, wanted: Flags) -> bool {
        satisfies(self.flags(), wanted)
    }

    #[inline]
    fn tick(self) -> u64 {
        self.0 / ONE_TICK
    }
}

#[inline]
fn satisfies(flags: Flags, wanted: Flags) -> bool {
    flags & (wanted | flag::SHUTDOWN) != 0
}

pub(crate) struct Readiness {
    state: AtomicU64,
    waiters: Mutex<Waiters>,
}

#[derive(Default)]
struct Waiters {
    /// Indexed by [`Direction`].
    polled: [Option<Waker>; 2],
    /// What each [`Waiter`] wants. An event takes the waker; only the owner removes the entry.
    futures: Slab<(Flags, Option<Waker>)>,
}

impl Readiness {
    pub(super) fn new(assumed: Flags) -> Readiness {
        Readiness {
            state: AtomicU64::new(assumed.into()),
            waiters: Mutex::new(Waiters::default()),
        }
    }

    #[inline]
    pub(crate) fn snapshot(&self) -> Snapshot {
        // Acquire pairs with the release in `record`: the operation follows the event it acts on.
        Snapshot(self.state.load(Ordering::Acquire))
    }

    /// Records an event and moves the wakers that it satisfies into `wakers`.
    pub(super) fn record(&self, flags: Flags, wakers: &mut Vec<Waker>) {
        // Release pairs with the acquire in `snapshot`. Relaxed: the old value is only added to.
        let _ = self
            .state
            .fetch_update(Ordering::Release, Ordering::Relaxed, |state| {
                Some(state.wrapping_add(ONE_TICK) | u64::from(flags))
            });

        let mut waiters = self.waiters.lock();
        for direction in [Direction::Read, Direction::Write] {
            if satisfies(flags, direction.flags()) {
                wakers.extend(waiters.polled[direction as usize].take());
            }
        }
        for (_key, (wanted, waker)) in &mut waiters.futures {
            if satisfies(flags, *wanted) {
                wakers.extend(waker.take());
            }
        }
    }

    /// Forgets `spent`, unless an event has come since `seen`.
    #[inline]
    pub(crate) fn clear(&self, seen: Snapshot, spent: Flags) {
        debug_assert_eq!(spent & (flag::SAW_PRIORITY | flag::SHUTDOWN), 0);
        // Relaxed: a clear publishes nothing, and the exchange fails on a stale tick.
        let _ = self
            .state
            .fetch_update(Ordering::Relaxed, Ordering::Relaxed, |state| {
                (Snapshot(state).tick() == seen.tick()).then_some(state & !u64::from(spent))
            });
    }

    /// Waits in `direction`, in place of whoever last did so through this method.
    #[inline]
    pub(crate) fn poll(&self, direction: Direction, waker: &Waker) -> Poll<Snapshot> {
        self.poll_or_store(direction.flags(), waker, |waiters| {
            &mut waiters.polled[direction as usize]
        })
    }

    /// Starts a wait for any of `wanted`, beside any number of others.
    #[inline]
    pub(crate) fn waiter(&self, wanted: Flags) -> Waiter<'_> {
        Waiter {
            readiness: self,
            wanted,
            key: None,
        }
    }

    #[inline]
    fn poll_or_store(
        &self,
        wanted: Flags,
        waker: &Waker,
        place: impl FnOnce(&mut Waiters) -> &mut Option<Waker>,
    ) -> Poll<Snapshot> {
        let now = self.snapshot();
        if now.satisfies(wanted) {
            return Poll::Ready(now);
        }
        // Declared before the guard, so whichever waker ends up here is dropped after the unlock.
        let mut spare = Some(waker.clone());
        let mut waiters = self.waiters.lock();
        let now = self.snapshot();
        if now.satisfies(wanted) {
            return Poll::Ready(now);
        }
        std::mem::swap(place(&mut waiters), &mut spare);
        Poll::Pending
    }
}

/// One future's place among a source's waiters. Dropping it gives the place and the waker up.
pub(crate) struct Waiter<'a> {
    readiness: &'a Readiness,
    wanted: Flags,
    /// Taken at the first poll that has to wait.
    key: Option<usize>,
}

impl Waiter<'_> {
    /// May be polled again after it was ready, to wait for the next event.
    #[inline]
    pub(crate) fn poll(&mut self, waker: &Waker) -> Poll<Snapshot> {
        let Waiter { wanted, key, .. } = self;
        self.readiness.poll_or_store(*wanted, waker, |waiters| {
            let key = *key.get_or_insert_with(|| waiters.futures.insert((*wanted, None)));
            &mut waiters.futures[key].1
        })
    }
}

impl Drop for Waiter<'_> {
    #[inline]
    fn drop(&mut self) {
        let Some(key) = self.key else { return };
        let mut waiters = self.readiness.waiters.lock();
        let entry = waiters.futures.remove(key);
        // Every event walks the slab, vacant entries included.
        if waiters.futures.is_empty() && waiters.futures.capacity() > IDLE_WAITER_CAPACITY {
            waiters.futures = Slab::new();
        }
        drop(waiters);
        drop(entry);
    }
}
