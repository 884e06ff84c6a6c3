//! A lock for holds that are short, bounded and rarely contended.
//!
//! It keeps no list of waiters, so unlocking is a plain store and a hold costs one atomic
//! instruction where a mutex costs two. Arming and cancelling a timer are one hold each. A waiter
//! spins, then yields, then sleeps for longer each time, so a holder that lost its core gets it back at any priority.
//!
//! `models::each_hold_sees_the_one_before` checks it.

#![allow(unsafe_code)]

use std::cell::Cell;
use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};
use std::sync::atomic::AtomicU32;
use std::time::{Duration, Instant};

use super::sync::atomic::AtomicBool;
use super::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use super::sync::{UnsafeCell, const_unless_modelled, spin_until};

/// How long a holder waits for a waiter, who may have lost its core.
const COURTESY: Duration = Duration::from_micros(10);

/// A thread that has to wait again within this time is in a storm, and stands back for `RESPITE`.
const STORM: Duration = Duration::from_micros(1);
const RESPITE: Duration = Duration::from_micros(5);

thread_local! {
    /// When this thread last got a lock that it had to wait for.
    static LAST_WAIT: Cell<Option<Instant>> = const { Cell::new(None) };
}

/// Threads that take turns at every hold spend their time moving cache lines. If one stands back,
/// the other gets many holds done with the lines in its own cache (the `repartition` example).
fn sit_out_a_storm() {
    let start = Instant::now();
    if LAST_WAIT.get().is_some_and(|last| start - last < STORM) && !cfg!(all(test, fusee_loom)) {
        while start.elapsed() < RESPITE {
            std::hint::spin_loop();
        }
    }
}

pub(crate) struct ShortLock<T> {
    locked: AtomicBool,
    /// Threads in [`Self::wait`]. Relaxed: it only makes a holder more polite.
    waiters: AtomicU32,
    value: UnsafeCell<T>,
}

// SAFETY: `value` is reached only through a guard, and `locked` admits one guard at a time.
unsafe impl<T: Send> Sync for ShortLock<T> {}

impl<T> ShortLock<T> {
    const_unless_modelled! {
        pub(crate) const fn new(value: T) -> Self {
            Self {
                locked: AtomicBool::new(false),
                waiters: AtomicU32::new(0),
                value: UnsafeCell::new(value),
            }
        }
    }

    #[inline]
    pub(crate) fn try_lock(&self) -> Option<ShortGuard<'_, T>> {
        // Acquire: as in `lock`.
        (!self.locked.swap(true, Acquire)).then(|| ShortGuard {
            lock: self,
            borrow: PhantomData,
        })
    }

    #[inline]
    pub(crate) fn lock(&self) -> ShortGuard<'_, T> {
        // Acquire: pairs with the Release in the last guard's drop.
        if self.locked.swap(true, Acquire) {
            self.wait();
        }
        ShortGuard {
            lock: self,
            borrow: PhantomData,
        }
    }

    #[cold]
    fn wait(&self) {
        sit_out_a_storm();
        self.waiters.fetch_add(1, Relaxed);
        // The load is only a hint to try the swap again.
        spin_until(|| !self.locked.load(Relaxed) && !self.locked.swap(true, Acquire));
        self.waiters.fetch_sub(1, Relaxed);
        LAST_WAIT.set(Some(Instant::now()));
    }

    /// Call between holds that follow each other closely, which would otherwise starve a waiter.
    pub(crate) fn let_waiters_in(&self) {
        let has_waiters = || self.waiters.load(Relaxed) > 0 && !cfg!(all(test, fusee_loom));
        if has_waiters() {
            let start = Instant::now();
            while has_waiters() && start.elapsed() < COURTESY {
                std::hint::spin_loop();
            }
        }
    }
}

impl<T: Default> Default for ShortLock<T> {
    fn default() -> Self {
        Self::new(T::default())
    }
}

pub(crate) struct ShortGuard<'a, T> {
    lock: &'a ShortLock<T>,
    /// Makes the guard `Sync` only if `T` is.
    borrow: PhantomData<&'a mut T>,
}

impl<'a, T> ShortGuard<'a, T> {
    /// The lock that `this` holds.
    #[inline]
    #[cfg_attr(all(test, fusee_loom), expect(dead_code))]
    pub(crate) fn source(this: &Self) -> &'a ShortLock<T> {
        this.lock
    }
}

impl<T> Deref for ShortGuard<'_, T> {
    type Target = T;

    #[inline]
    fn deref(&self) -> &T {
        // SAFETY: this is the only guard.
        self.lock.value.with(|value| unsafe { &*value })
    }
}

impl<T> DerefMut for ShortGuard<'_, T> {
    #[inline]
    fn deref_mut(&mut self) -> &mut T {
        // SAFETY: this is the only guard, and it is borrowed mutably.
        self.lock.value.with_mut(|value| unsafe { &mut *value })
    }
}

impl<T> Drop for ShortGuard<'_, T> {
    #[inline]
    fn drop(&mut self) {
        self.lock.locked.store(false, Release);
    }
}

#[cfg(all(test, target_os = "linux", not(fusee_loom)))]
mod tests {
    use std::thread;

    use rustix::thread::{CpuSet, sched_getcpu, sched_setaffinity};
    use rustix::time::{ClockId, clock_gettime};

    use super::*;

    fn cpu_time() -> Duration {
        clock_gettime(ClockId::ThreadCPUTime).try_into().unwrap()
    }

    fn become_real_time() -> bool {
        // SAFETY: zero is valid for each field, and the pointer outlives the call.
        unsafe {
            let mut priority: libc::sched_param = std::mem::zeroed();
            priority.sched_priority = 1;
            libc::pthread_setschedparam(libc::pthread_self(), libc::SCHED_FIFO, &priority) == 0
        }
    }

    /// A waiter that kept the core would spin until the kernel throttled it, for most of a second.
    #[test]
    fn a_real_time_waiter_lets_a_holder_on_its_core_run() {
        let lock = ShortLock::new(());
        let contend = || {
            let mut core = CpuSet::new();
            core.set(sched_getcpu());
            sched_setaffinity(None, &core).unwrap();
            thread::scope(|scope| {
                let guard = lock.lock();
                let waiter =
                    scope.spawn(|| become_real_time().then(|| (lock.lock(), cpu_time()).1));
                while lock.waiters.load(Relaxed) == 0 && !waiter.is_finished() {
                    thread::yield_now();
                }
                let start = cpu_time();
                while cpu_time() - start < Duration::from_millis(20) {}
                drop(guard);
                waiter.join().unwrap()
            })
        };
        match thread::scope(|scope| scope.spawn(contend).join().unwrap()) {
            Some(spent) => assert!(spent < Duration::from_millis(100), "it spun for {spent:?}"),
            None => eprintln!("not checked: this process may not use SCHED_FIFO"),
        }
    }
}
