//! The part of a timer that a wheel links, and the protocol between its two sides.
//!
//! | phase  | `slot`          | `filing`            | `waker`                            |
//! |--------|-----------------|---------------------|------------------------------------|
//! | idle   | meaningless     | the owner's         | empty                              |
//! | linked | a slot's index  | the wheel's, locked | full; replaced only under the lock |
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

const FIRED: u32 = u32::MAX;

/// What a wheel records in an entry.
// Packed, so that `slot` fills what would be padding.
#[repr(Rust, packed(4))]
struct Filing {
    previous: Option<Linked>,
    next: Option<Linked>,
    /// The deadline that the entry is filed under. The owner may have moved its own later since.
    deadline: Tick,
    /// How long the timer may wait for others.
    slack: u32,
}

#[repr(C)]
pub(super) struct Entry {
    /// Only the owner writes it. Relaxed: see the module's last paragraph.
    deadline: AtomicU64,
    filing: UnsafeCell<Filing>,
    /// Relaxed, except for `FIRED`: the wheel's lock orders the other values.
    slot: AtomicU32,
    waker: WakerSlot,
    _pinned: PhantomPinned,
}

// SAFETY: the table above gives each field to one thread at a time, and a waker is `Send`.
unsafe impl Send for Entry {}
// SAFETY: the safe methods that take `&self` only read, and only atomics or a fired entry.
unsafe impl Sync for Entry {}

impl Entry {
    #[inline]
    pub(super) fn new(deadline: Tick) -> Self {
        Self {
            deadline: AtomicU64::new(deadline),
            filing: UnsafeCell::new(Filing {
                previous: None,
                next: None,
                deadline: 0,
                slack: 0,
            }),
            slot: AtomicU32::new(0),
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
        self.slot.load(Acquire) == FIRED
    }

    /// Whether an entry that was linked has fired for its deadline, not an older one or a shutdown.
    #[inline]
    pub(super) fn has_expired(&self) -> bool {
        // SAFETY: a fired entry's filing is its owner's, who has it written only by linking it
        // again, and does not do that while it is shared.
        let filed = || self.filing.with(|filing| unsafe { (*filing).deadline });
        self.has_fired() && filed() == self.deadline()
    }

    #[inline]
    pub(super) fn waker(&self) -> &WakerSlot {
        &self.waker
    }
}

/// A wheel's pointer to an entry that it links.
///
/// Its methods are safe because of one rule, which `wheel`, `slot` and `list` keep: copies exist
/// only inside the wheel and in calls on it, and none is used after its entry is removed or fired.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Linked(NonNull<Entry>);

// SAFETY: it is used only under its wheel's lock, and `Entry` is `Send` and `Sync`.
unsafe impl Send for Linked {}

impl Linked {
    /// # Safety
    ///
    /// The entry holds a waker, and stays where it is until the wheel that receives this pointer
    /// has refused, removed or fired it. The pointer is used only under that wheel's lock.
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
    fn filing<R>(self, edit: impl FnOnce(&mut Filing) -> R) -> R {
        // SAFETY: a linked entry's filing belongs to whoever has the wheel.
        self.entry()
            .filing
            .with_mut(|filing| edit(unsafe { &mut *filing }))
    }

    #[inline]
    pub(super) fn previous(self) -> Option<Linked> {
        self.filing(|filing| filing.previous)
    }

    #[inline]
    pub(super) fn set_previous(self, previous: Option<Linked>) {
        self.filing(|filing| filing.previous = previous);
    }

    #[inline]
    pub(super) fn next(self) -> Option<Linked> {
        self.filing(|filing| filing.next)
    }

    #[inline]
    pub(super) fn set_next(self, next: Option<Linked>) {
        self.filing(|filing| filing.next = next);
    }

    #[inline]
    pub(super) fn filed_deadline(self) -> Tick {
        self.filing(|filing| filing.deadline)
    }

    #[inline]
    pub(super) fn slack(self) -> u32 {
        self.filing(|filing| filing.slack)
    }

    #[inline]
    pub(super) fn file_under(self, deadline: Tick, slack: u32) {
        self.filing(|filing| (filing.deadline, filing.slack) = (deadline, slack));
    }

    /// The deadline that the owner wants now.
    #[inline]
    pub(super) fn deadline(self) -> Tick {
        self.entry().deadline()
    }

    #[inline]
    pub(super) fn slot(self) -> usize {
        self.entry().slot.load(Relaxed) as usize
    }

    #[inline]
    pub(super) fn set_slot(self, index: usize) {
        self.entry().slot.store(index as u32, Relaxed);
    }

    /// Hands an entry that is in no list any more back to its owner.
    #[inline]
    pub(super) fn fire(self) -> Waker {
        // SAFETY: a linked entry holds a waker, and `FIRED` tells the owner that it is gone.
        let waker = unsafe { self.entry().waker.take() };
        self.entry().slot.store(FIRED, Release);
        waker
    }
}
