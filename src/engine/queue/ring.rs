//! One lane of a run queue: a [`Producer`] pushes and pops, and any thread takes from its [`Ring`].
//!
//! ```text
//! slots: head ..... tail     overflow: oldest ..... newest
//! ```
//!
//! The overflow continues the slots, so order holds at any length. Only the producer writes `tail`
//! and the slots. Whoever takes from them *reads* the slots first and then moves `head` past them
//! by a compare-and-swap. If that succeeds, `head` had not moved, so the producer cannot have
//! reused the slots; if it fails, what was read is forgotten. Positions never wrap.
//!
//! `models` races steals against the reuse of a slot, each other, the overflow and the next slot.

#![allow(unsafe_code)]

use std::cell::Cell;
use std::marker::PhantomData;
use std::ops::Deref;
use std::ptr::{NonNull, null_mut};
use std::sync::Arc;

use crossbeam_utils::CachePadded;

use super::fifo::{Fifo, read_labels};
use super::lanes::{Item, Lane, Stamp, Stamped};
use crate::engine::label::{Label, LabelCell};
use crate::engine::sys::sync::Mutex;
use crate::engine::sys::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};
use crate::engine::sys::sync::atomic::{AtomicPtr, AtomicU64, AtomicUsize};

/// The most that one steal takes.
pub(super) const BATCH: usize = 128;

/// An item that is one owning pointer.
pub(crate) trait Thin: Item + Send {
    fn into_raw(self) -> NonNull<()>;

    /// # Safety
    ///
    /// `raw` came from [`Self::into_raw`], and is used once.
    unsafe fn from_raw(raw: NonNull<()>) -> Self;
}

/// Room for one item, which one thread fills and any may empty.
pub(super) struct Slot<T> {
    item: AtomicPtr<()>,
    /// Published with the item. Read alone, it only steers a choice.
    stamp: std::sync::atomic::AtomicU64,
    owns: PhantomData<std::sync::Mutex<T>>,
}

impl<T: Thin> Slot<T> {
    pub(super) fn new() -> Self {
        Self {
            item: AtomicPtr::new(null_mut()),
            stamp: 0.into(),
            owns: PhantomData,
        }
    }

    /// The slot is empty, or its item has been claimed.
    #[inline]
    pub(super) fn put(&self, entry: Stamped<T>) {
        self.stamp.store(entry.stamp, Relaxed);
        // Release: pairs with `take`.
        self.item.store(entry.item.into_raw().as_ptr(), Release);
    }

    #[inline]
    pub(super) fn oldest(&self) -> Option<Stamp> {
        (!self.item.load(Relaxed).is_null()).then(|| self.stamp.load(Relaxed))
    }

    #[inline]
    pub(super) fn take(&self) -> Option<Stamped<T>> {
        let stamp = self.oldest()?;
        // SAFETY: the swap took the pointer out of the slot.
        unsafe { claim((self.item.swap(null_mut(), Acquire), stamp)) }
    }

    #[inline]
    fn read(&self) -> (*mut (), Stamp) {
        (self.item.load(Relaxed), self.stamp.load(Relaxed))
    }
}

/// The caller has taken `raw`, if it is not null, out of a queue of `T`.
#[inline]
unsafe fn claim<T: Thin>((raw, stamp): (*mut (), Stamp)) -> Option<Stamped<T>> {
    // SAFETY: every pointer in a queue came from `into_raw`.
    let item = unsafe { T::from_raw(NonNull::new(raw)?) };
    Some(Stamped { item, stamp })
}

pub(super) struct Ring<T> {
    head: AtomicU64,
    tail: AtomicU64,
    /// Written under the overflow's lock.
    overflowed: AtomicUsize,
    /// With no stealers, the producer moves `head` by a plain store.
    is_stealable: bool,
    /// A power of two of them.
    slots: Box<[Slot<T>]>,
    /// Their number, less one.
    mask: usize,
    /// A backlog has one beside each slot, since only a slot's claimant may follow its pointer.
    labels: Box<[LabelCell]>,
    overflow: Mutex<Fifo<T>>,
}

impl<T: Thin> Ring<T> {
    #[inline]
    fn slot(&self, position: u64) -> &Slot<T> {
        // SAFETY: the mask is less than the number of slots.
        unsafe { self.slots.get_unchecked(position as usize & self.mask) }
    }

    #[inline]
    fn label(&self, position: u64) -> Option<&LabelCell> {
        self.labels.get(position as usize & self.mask)
    }

    /// Relaxed, as is [`Self::oldest`]: a reader who must not miss an item fences first.
    #[inline]
    pub(super) fn len(&self) -> usize {
        let head = self.head.load(Relaxed);
        self.tail.load(Relaxed).saturating_sub(head) as usize + self.overflowed.load(Relaxed)
    }

    #[inline]
    pub(super) fn is_empty(&self) -> bool {
        self.head.load(Relaxed) >= self.tail.load(Relaxed) && self.overflowed.load(Relaxed) == 0
    }

    #[inline]
    pub(super) fn oldest(&self) -> Option<Stamp> {
        let head = self.head.load(Relaxed);
        if head < self.tail.load(Relaxed) {
            Some(self.slot(head).stamp.load(Relaxed))
        } else if self.overflowed.load(Relaxed) > 0 {
            self.with_overflow(|overflow| overflow.oldest())
        } else {
            None
        }
    }

    #[inline(never)]
    fn with_overflow<R>(&self, act: impl FnOnce(&mut Fifo<T>) -> R) -> R {
        let mut overflow = self.overflow.lock();
        let outcome = act(&mut overflow);
        self.overflowed.store(overflow.len(), Relaxed);
        outcome
    }

    /// Passes the older half to `receive`, but no more than `most` or a [`BATCH`].
    pub(super) fn steal(&self, most: usize, receive: impl FnMut(Stamped<T>)) {
        let share = |len: usize| len.div_ceil(2).min(most).min(BATCH);
        let mut raws = [(null_mut(), 0); BATCH];
        while self.is_stealable && !self.is_empty() {
            // Acquire: pairs with the swap that moved `head`, so that `tail` is not behind it.
            let head = self.head.load(Acquire);
            let count = share((self.tail.load(Acquire) - head) as usize);
            if count == 0 {
                return self.with_overflow(|overflow| {
                    let count = share(overflow.len());
                    (0..count).map_while(|_| overflow.pop()).for_each(receive);
                });
            }
            for (position, raw) in (head..).zip(&mut raws[..count]) {
                *raw = self.slot(position).read();
            }
            let end = head + count as u64;
            if (self.head.compare_exchange(head, end, AcqRel, Relaxed)).is_ok() {
                // SAFETY: moving `head` past the slots took them out of the queue.
                let claimed = raws[..count].iter().map(|&raw| unsafe { claim(raw) });
                return claimed.flatten().for_each(receive);
            }
        }
    }

    pub(super) fn read_labels(&self, labels: &mut Vec<Label>) {
        read_labels(labels, |read| read(&self.overflow.lock()));
        let queued = self.head.load(Acquire)..self.tail.load(Acquire);
        let cells = queued.filter_map(|position| self.label(position));
        labels.extend(cells.take(self.labels.len()).filter_map(LabelCell::get));
    }
}

/// The pushing side. Dropping it drops what is queued.
pub(super) struct Producer<T: Thin> {
    ring: Arc<CachePadded<Ring<T>>>,
    /// `tail` can go this far with no look at `head` or the overflow.
    room_ends: Cell<u64>,
}

impl<T: Thin> Producer<T> {
    pub(super) fn new(lane: Lane, capacity: usize, is_stealable: bool) -> Self {
        let labels = if lane == Lane::Backlog { capacity } else { 0 };
        assert!(capacity.is_power_of_two());
        Self {
            ring: Arc::new(CachePadded::new(Ring {
                head: AtomicU64::new(0),
                tail: AtomicU64::new(0),
                overflowed: AtomicUsize::new(0),
                is_stealable,
                slots: (0..capacity).map(|_| Slot::new()).collect(),
                mask: capacity - 1,
                labels: (0..labels).map(|_| LabelCell::default()).collect(),
                overflow: Mutex::default(),
            })),
            room_ends: Cell::new(0),
        }
    }

    pub(super) fn share(&self) -> Arc<CachePadded<Ring<T>>> {
        self.ring.clone()
    }

    /// How many items can be pushed before one goes to the overflow.
    #[inline]
    pub(super) fn room(&self) -> usize {
        match self.overflowed.load(Relaxed) {
            0 => self.free_slots(),
            _ => 0,
        }
    }

    /// Whether there are as many items as slots. One in the overflow leaves no room, however few.
    #[inline]
    pub(super) fn is_full(&self) -> bool {
        !self.has_known_room() && self.room() == 0 && self.len() >= self.slots.len()
    }

    #[inline]
    fn free_slots(&self) -> usize {
        // Acquire: pairs with a stealer's swap, after which it reads the slots no more.
        self.slots.len() - (self.tail.load(Relaxed) - self.head.load(Acquire)) as usize
    }

    #[inline(always)]
    fn has_known_room(&self) -> bool {
        self.tail.load(Relaxed) < self.room_ends.get()
    }

    #[inline(always)]
    pub(super) fn push(&self, entry: Stamped<T>) {
        if self.has_known_room() {
            self.fill_slot(entry);
        } else {
            self.find_room(entry);
        }
    }

    #[inline(never)]
    fn find_room(&self, entry: Stamped<T>) {
        let room = self.room();
        self.room_ends.set(self.tail.load(Relaxed) + room as u64);
        if room > 0 {
            self.fill_slot(entry);
        } else {
            self.with_overflow(|overflow| overflow.push(entry));
        }
    }

    #[inline(always)]
    fn fill_slot(&self, entry: Stamped<T>) {
        let ring: &Ring<T> = self;
        let tail = ring.tail.load(Relaxed);
        if let Some(label) = ring.label(tail) {
            label.set(entry.item.label());
        }
        ring.slot(tail).put(entry);
        // Release: pairs with the stealer's load of `tail`, and publishes the slot and the item.
        ring.tail.store(tail + 1, Release);
    }

    #[inline(always)]
    pub(super) fn pop(&self) -> Option<Stamped<T>> {
        let ring: &Ring<T> = self;
        loop {
            // Relaxed: the producer wrote the slots itself, and the swap checks `head`.
            let head = ring.head.load(Relaxed);
            if head == ring.tail.load(Relaxed) {
                if ring.overflowed.load(Relaxed) == 0 {
                    return None;
                }
                self.refill();
                continue;
            }
            let (raw, stamp) = ring.slot(head).read();
            if !ring.is_stealable {
                ring.head.store(head + 1, Relaxed);
            } else if (ring.head.compare_exchange(head, head + 1, AcqRel, Relaxed)).is_err() {
                continue;
            }
            // SAFETY: the slot was filled, and moving `head` past it took it out of the queue.
            let item = unsafe { T::from_raw(NonNull::new_unchecked(raw)) };
            return Some(Stamped { item, stamp });
        }
    }

    #[inline(never)]
    fn refill(&self) {
        self.with_overflow(|overflow| {
            let entries = (0..self.free_slots()).map_while(|_| overflow.pop());
            entries.for_each(|entry| self.fill_slot(entry));
        });
    }
}

impl<T: Thin> Deref for Producer<T> {
    type Target = Ring<T>;

    #[inline]
    fn deref(&self) -> &Ring<T> {
        &self.ring
    }
}

impl<T: Thin> Drop for Producer<T> {
    fn drop(&mut self) {
        while self.pop().is_some() {}
    }
}
