//! A value on the heap that exactly two owners share, under a lock that also counts them.
//!
//! | Word | Means |
//! |---|---|
//! | `BOTH` | unlocked, and both halves are alive |
//! | `LOCKED` | a half holds the lock, and will store one of the other two |
//! | `ALONE` | unlocked, and one half has left |
//!
//! The first half to leave does its last work under the lock, and unlocks with `ALONE`. The other
//! then owns the value outright. So a reply costs one atomic instruction to send and none to take,
//! where an `Arc` round a lock costs four (the "actors" row). The oneshot models check it.

#![allow(unsafe_code)]

use std::marker::PhantomData;
use std::mem::ManuallyDrop;
use std::ops::{Deref, DerefMut};
use std::panic::{RefUnwindSafe, UnwindSafe};
use std::ptr::NonNull;

use crate::engine::sys::sync::atomic::AtomicU8;
use crate::engine::sys::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use crate::engine::sys::sync::{UnsafeCell, spin_until};

const BOTH: u8 = 0;
const LOCKED: u8 = 1;
const ALONE: u8 = 2;

struct Block<S> {
    /// Every read that finds it unlocked is `Acquire`, and pairs with the store that unlocked it.
    word: AtomicU8,
    value: UnsafeCell<S>,
}

/// One owner. Its holder must call [`Self::leave`], or the value is leaked.
pub(crate) struct Half<S>(NonNull<Block<S>>);

// SAFETY: the value is reached under the lock, or by its only owner, as a mutex's is.
unsafe impl<S: Send> Send for Half<S> {}
// SAFETY: as above.
unsafe impl<S: Send> Sync for Half<S> {}

// No user code runs under the lock, so a panic never leaves the value half changed.
impl<S> UnwindSafe for Half<S> {}
impl<S> RefUnwindSafe for Half<S> {}

#[inline]
pub(crate) fn pair<S>(value: S) -> (Half<S>, Half<S>) {
    let block = NonNull::from(Box::leak(Box::new(Block {
        word: AtomicU8::new(BOTH),
        value: UnsafeCell::new(value),
    })));
    (Half(block), Half(block))
}

impl<S> Half<S> {
    #[inline]
    fn block(&self) -> &Block<S> {
        // SAFETY: the block is freed only by the second half to leave.
        unsafe { self.0.as_ref() }
    }

    /// Whether the other half has left. False may be out of date.
    #[inline]
    pub(crate) fn is_alone(&self) -> bool {
        self.block().word.load(Acquire) == ALONE
    }

    #[inline]
    pub(crate) fn lock(&self) -> HalfGuard<'_, S> {
        let word = &self.block().word;
        let unlocked = match word.compare_exchange(BOTH, LOCKED, Acquire, Relaxed) {
            Ok(_) => BOTH,
            Err(_) => wait_for(word),
        };
        HalfGuard {
            half: self,
            unlocked,
            borrow: PhantomData,
        }
    }

    /// Runs `last_work`, which may be under the lock, and gives up this half. The second to leave
    /// drops the value, with no lock held. `last_work` is told whether this is the second.
    #[inline]
    pub(crate) fn leave<R>(self, last_work: impl FnOnce(&mut S, bool) -> R) -> R {
        if !self.is_alone() {
            let mut guard = ManuallyDrop::new(self.lock());
            if !guard.is_alone() {
                let result = last_work(&mut guard, false);
                // The other half may free the block at once, so nothing here touches it again.
                self.block().word.store(ALONE, Release);
                return result;
            }
        }
        // SAFETY: the block came from a box, the other half has left, and this one is consumed.
        let block = unsafe { Box::from_raw(self.0.as_ptr()) };
        // SAFETY: nobody else can reach the value.
        (block.value).with_mut(|value| last_work(unsafe { &mut *value }, true))
    }
}

/// Takes the lock, and returns the word from before.
#[cold]
fn wait_for(word: &AtomicU8) -> u8 {
    loop {
        let lock = |old| (old != LOCKED).then_some(LOCKED);
        match word.fetch_update(Acquire, Relaxed, lock) {
            Ok(unlocked) => return unlocked,
            Err(_) => spin_until(|| word.load(Relaxed) != LOCKED),
        }
    }
}

pub(crate) struct HalfGuard<'a, S> {
    half: &'a Half<S>,
    unlocked: u8,
    /// Makes the guard `Sync` only if `S` is.
    borrow: PhantomData<&'a mut S>,
}

impl<S> HalfGuard<'_, S> {
    #[inline]
    pub(crate) fn is_alone(&self) -> bool {
        self.unlocked == ALONE
    }
}

impl<S> Deref for HalfGuard<'_, S> {
    type Target = S;

    #[inline]
    fn deref(&self) -> &S {
        // SAFETY: this is the only guard.
        self.half.block().value.with(|value| unsafe { &*value })
    }
}

impl<S> DerefMut for HalfGuard<'_, S> {
    #[inline]
    fn deref_mut(&mut self) -> &mut S {
        // SAFETY: this is the only guard, and it is borrowed mutably.
        (self.half.block().value).with_mut(|value| unsafe { &mut *value })
    }
}

impl<S> Drop for HalfGuard<'_, S> {
    #[inline]
    fn drop(&mut self) {
        self.half.block().word.store(self.unlocked, Release);
    }
}
