//! Tells a forked child from the process that it was copied from.
//!
//! A child has one thread, and a copy of every lock as it was, perhaps held for ever. It shares its
//! descriptors with the parent. So it leaves inherited state alone, and makes its own.

#![allow(unsafe_code)]

use std::marker::PhantomData;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed};
use std::sync::atomic::{AtomicPtr, AtomicU32};

/// Relaxed: it changes only while the process has one thread.
static FORKS: AtomicU32 = AtomicU32::new(0);

/// The process in which something was made.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub(crate) struct Process(u32);

impl Process {
    #[inline]
    pub(crate) fn current() -> Self {
        #[cfg(unix)]
        count_forks();
        Self(FORKS.load(Relaxed))
    }

    /// False in a child that inherited this value.
    #[inline]
    pub(crate) fn is_current(self) -> bool {
        self.0 == FORKS.load(Relaxed)
    }
}

#[cfg(unix)]
#[inline]
fn count_forks() {
    // Not a `Once`, which a fork could copy half done. A second handler does no harm.
    static IS_COUNTING: std::sync::atomic::AtomicBool = std::sync::atomic::AtomicBool::new(false);

    extern "C" fn count() {
        FORKS.fetch_add(1, Relaxed);
    }

    // Acquire pairs with the Release below, which follows the installation.
    if !IS_COUNTING.load(Acquire) {
        // SAFETY: `count` touches only an atomic, which a forked child may do.
        let failure = unsafe { libc::pthread_atfork(None, None, Some(count)) };
        IS_COUNTING.store(failure == 0, std::sync::atomic::Ordering::Release);
    }
}

/// A `static` that each process makes afresh on first use. No value is ever dropped.
pub(crate) struct PerProcess<T> {
    latest: AtomicPtr<(Process, T)>,
    shared: PhantomData<T>,
}

impl<T: Default> PerProcess<T> {
    pub(crate) const fn new() -> Self {
        Self {
            latest: AtomicPtr::new(std::ptr::null_mut()),
            shared: PhantomData,
        }
    }

    pub(crate) fn get(&'static self) -> &'static T {
        loop {
            // Acquire pairs with the exchange below.
            let latest = self.latest.load(Acquire);
            // SAFETY: a pointer that was published is to a box that is never freed.
            match unsafe { latest.as_ref() } {
                Some((process, value)) if process.is_current() => return value,
                _ => {}
            }
            let own = Box::into_raw(Box::new((Process::current(), T::default())));
            let published = self.latest.compare_exchange(latest, own, AcqRel, Relaxed);
            if published.is_err() {
                // SAFETY: `own` is the box made above, which no other thread has seen.
                drop(unsafe { Box::from_raw(own) });
            }
        }
    }
}
