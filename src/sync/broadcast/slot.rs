//! One value of a broadcast, and the count of receivers that have yet to read it.
//!
//! The value need not be `Sync`, so receivers clone it one at a time, under a lock that guards nothing
//! else. A sender never waits for that lock. A `Clone` that reaches its own value again, through
//! another receiver, is turned away rather than left to deadlock.

use std::ptr;
use std::sync::Arc;

use crate::engine::sys::sync::atomic::AtomicUsize;
use crate::engine::sys::sync::atomic::Ordering::Relaxed;
use crate::engine::sys::sync::{const_unless_modelled, thread_local};
use crate::engine::sys::{ShortGuard, ShortLock};

/// Both atomics are written under `value`'s lock, and are only hints to those who lack it.
pub(super) struct Slot<T> {
    value: ShortLock<Option<T>>,
    unread: AtomicUsize,
    /// The thread that is cloning the value, or zero.
    cloner: AtomicUsize,
}

/// Why a slot gave no value.
pub(super) enum Miss {
    /// A sender has pushed it out.
    Evicted,
    /// This very thread is cloning it.
    Reentered,
}

#[inline]
fn this_thread() -> usize {
    thread_local! {
        static MARK: u8 = const { 0 };
    }
    MARK.with(|mark| ptr::from_ref(mark).addr())
}

impl<T> Slot<T> {
    const_unless_modelled! {
        const fn empty() -> Self {
            Self {
                value: ShortLock::new(None),
                unread: AtomicUsize::new(0),
                cloner: AtomicUsize::new(0),
            }
        }
    }

    pub(super) fn page(len: u64) -> Arc<[Self]> {
        // A constant is written in place, where a value is built and copied ("broadcast alone").
        #[cfg(not(all(test, fusee_loom)))]
        let empty = |_| const { Self::empty() };
        #[cfg(all(test, fusee_loom))]
        let empty = |_| Self::empty();
        (0..len as usize).map(empty).collect()
    }

    /// Once, before any receiver knows of the slot.
    #[inline]
    pub(super) fn fill(&self, value: T, receivers: usize) {
        *self.value.lock() = Some(value);
        self.unread.store(receivers, Relaxed);
    }

    #[inline]
    pub(super) fn is_unread(&self) -> bool {
        self.unread.load(Relaxed) > 0
    }

    /// Takes the value out. One that a receiver is busy with is left, to go with its page.
    #[inline]
    pub(super) fn evict(&self) -> Option<T> {
        let mut value = self.is_unread().then(|| self.value.try_lock())??;
        self.unread.store(0, Relaxed);
        value.take()
    }

    /// Counts one receiver off, and shows it the value. The last one drops the value too.
    #[inline(always)]
    pub(super) fn read<R>(&self, look: impl FnOnce(&T) -> R) -> Result<R, Miss> {
        let mut guard = self.lock().ok_or(Miss::Reentered)?;
        let value = guard.as_ref().ok_or(Miss::Evicted)?;
        let unread = self.unread.load(Relaxed) - 1;
        self.unread.store(unread, Relaxed);
        if unread > 0 {
            self.cloner.store(this_thread(), Relaxed);
            let _cloning = Cloning(&self.cloner);
            return Ok(look(value));
        }
        let value = guard.take();
        drop(guard);
        value.as_ref().map(look).ok_or(Miss::Evicted)
    }

    #[inline]
    fn lock(&self) -> Option<ShortGuard<'_, Option<T>>> {
        let is_ours = || self.cloner.load(Relaxed) == this_thread();
        (self.value.try_lock()).or_else(|| (!is_ours()).then(|| self.value.lock()))
    }
}

struct Cloning<'a>(&'a AtomicUsize);

impl Drop for Cloning<'_> {
    #[inline]
    fn drop(&mut self) {
        self.0.store(0, Relaxed);
    }
}
