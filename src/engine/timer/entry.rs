//! The part of a timer that a wheel links, and the protocol between its two sides.
//!
//! | phase  | `place`         | `filing`            | `waker`                            |
//! |--------|-----------------|---------------------|------------------------------------|
//! | idle   | meaningless     | the owner's         | empty                              |
//! | linked | a slot, or due  | the wheel's, locked | full; replaced only under the lock |
//! | fired  | `FIRED`         | the owner's         | gone to the firer                  |
//!
//! Storing `FIRED` is the wheel's last touch, because an owner who sees it frees the entry without
//! taking the lock.
//!
//! The owner moves a linked deadline *later* by a plain store, and the wheel files the entry again
//! when the old one comes up. If the wheel misses that store it fires for the old deadline. That
//! loses nothing: the task is woken, sees in `filing` which deadline fired, and arms again.
//!
//! `models` races firing against a cancel, both kinds of reset, a new waker and a second firer.

#![allow(unsafe_code)]

use std::marker::PhantomPinned;
use std::ptr::NonNull;
use std::task::Waker;

use super::clock::Tick;
use crate::engine::sys::WakerSlot;
use crate::engine::sys::sync::UnsafeCell;
use crate::engine::sys::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use crate::engine::sys::sync::atomic::{AtomicU32, AtomicU64};

const DUE: u32 = 1 << 31;
const FIRED: u32 = u32::MAX;

/// The order of firing: by deadline, then by when the timer was armed.
pub(super) type Key = (Tick, u64);

/// Where a wheel keeps an entry.
#[derive(Clone, Copy)]
pub(super) enum Place {
    Slot(usize),
    Due(usize),
}

/// What a wheel records in an entry.
// Packed, so that `place` fills what would be padding.
#[repr(Rust, packed(4))]
pub(super) struct Filing {
    pub(super) previous: Option<Linked>,
    pub(super) next: Option<Linked>,
    /// The deadline here is the one filed, which the owner may have moved later since.
    pub(super) key: Key,
    /// How long the timer may wait for others.
    pub(super) slack: u32,
}

#[repr(C)]
pub(super) struct Entry {
    /// Only the owner writes it. Relaxed: see the module's last paragraph.
    deadline: AtomicU64,
    pub(super) filing: UnsafeCell<Filing>,
    /// Relaxed, except for `FIRED`: the wheel's lock orders the other values.
    place: AtomicU32,
    pub(super) waker: WakerSlot,
    _pinned: PhantomPinned,
}

// SAFETY: the table above gives each field to one thread at a time, and a waker is `Send`.
unsafe impl Send for Entry {}
// SAFETY: the safe methods that take `&self` touch only the atomics.
unsafe impl Sync for Entry {}

impl Entry {
    #[inline]
    pub(super) fn new(deadline: Tick, slack: u32) -> Self {
        Self {
            deadline: AtomicU64::new(deadline),
            filing: UnsafeCell::new(Filing {
                previous: None,
                next: None,
                key: (0, 0),
                slack,
            }),
            place: AtomicU32::new(0),
            waker: WakerSlot::empty(),
            _pinned: PhantomPinned,
        }
    }

    #[inline]
    pub(super) fn deadline(&self) -> Tick {
        self.deadline.load(Relaxed)
    }

    /// While the entry is linked, the deadline may only move later.
    #[inline]
    pub(super) fn set_deadline(&self, deadline: Tick) {
        self.deadline.store(deadline, Relaxed);
    }

    /// Whether an entry that was linked has fired since.
    #[inline]
    pub(super) fn has_fired(&self) -> bool {
        // Acquire: pairs with `Linked::fire`, and hands the entry back to its owner.
        self.place.load(Acquire) == FIRED
    }
}

/// A wheel's pointer to an entry that it links.
///
/// Its methods are safe because of one rule, which `wheel`, `slot` and `due` keep: copies exist
/// only inside the wheel and in calls on it, and none is used after its entry is removed or fired.
#[derive(Clone, Copy)]
pub(super) struct Linked(NonNull<Entry>);

// SAFETY: it is used only under its wheel's lock, and `Entry` is `Send` and `Sync`.
unsafe impl Send for Linked {}

impl Linked {
    /// # Safety
    ///
    /// The entry holds a waker, and stays where it is until the wheel that receives this pointer
    /// has removed or fired it. The caller has that wheel to itself.
    #[inline]
    pub(super) unsafe fn new(entry: &Entry) -> Self {
        Self(NonNull::from(entry))
    }

    #[inline]
    fn entry(&self) -> &Entry {
        // SAFETY: a linked entry is alive; see `new`.
        unsafe { self.0.as_ref() }
    }

    /// `edit` must not reach this same entry again.
    #[inline]
    pub(super) fn filing<R>(self, edit: impl FnOnce(&mut Filing) -> R) -> R {
        // SAFETY: a linked entry's filing belongs to whoever has the wheel.
        self.entry()
            .filing
            .with_mut(|filing| edit(unsafe { &mut *filing }))
    }

    #[inline]
    pub(super) fn key(self) -> Key {
        self.filing(|filing| filing.key)
    }

    /// The deadline that the owner wants now.
    #[inline]
    pub(super) fn deadline(self) -> Tick {
        self.entry().deadline()
    }

    #[inline]
    pub(super) fn place(self) -> Place {
        match self.entry().place.load(Relaxed) {
            index @ 0..DUE => Place::Slot(index as usize),
            index => Place::Due((index - DUE) as usize),
        }
    }

    #[inline]
    pub(super) fn set_place(self, place: Place) {
        let place = match place {
            Place::Slot(index) => index as u32,
            Place::Due(index) => index as u32 + DUE,
        };
        self.entry().place.store(place, Relaxed);
    }

    /// Hands an entry that is in no list any more back to its owner.
    #[inline]
    pub(super) fn fire(self) -> Waker {
        // SAFETY: a linked entry holds a waker, and `FIRED` tells the owner that it is gone.
        let waker = unsafe { self.entry().waker.take() };
        self.entry().place.store(FIRED, Release);
        waker
    }
}
