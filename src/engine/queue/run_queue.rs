//! A worker's queue: one [`Owner`] pushes and pops, and any number of [`Stealer`]s take.
//!
//! ```text
//! next (one slot)     ring: head ..... tail     overflow: oldest ..... newest
//! ```
//!
//! The overflow continues the ring, so order holds at any length. Only the owner writes `tail`
//! and the slots. Whoever takes from the ring *reads* the slots first and then moves `head` past
//! them by a compare-and-swap. If that succeeds, `head` had not moved, so the owner cannot have
//! reused the slots; if it fails, what was read is forgotten. Positions never wrap.
//!
//! `models` races steals against the reuse of a slot, each other, the overflow and the `next` slot.

#![allow(unsafe_code)]

use std::cell::Cell;
use std::marker::PhantomData;
use std::ptr::{NonNull, null_mut};
use std::sync::Arc;

use crossbeam_utils::CachePadded;

use super::backlog::Backlog;
use crate::engine::sys::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};
use crate::engine::sys::sync::atomic::{AtomicPtr, AtomicU64};

const CAPACITY: usize = if cfg!(all(test, fusee_loom)) { 2 } else { 1024 };
/// The most that one steal takes.
const MOST_STOLEN: usize = 128;

/// An owner that is one pointer.
pub(crate) trait Thin: Send {
    fn into_raw(self) -> NonNull<()>;

    /// # Safety
    ///
    /// `raw` came from [`Self::into_raw`], and is used once.
    unsafe fn from_raw(raw: NonNull<()>) -> Self;
}

struct Queue<T> {
    head: AtomicU64,
    tail: AtomicU64,
    next: AtomicPtr<()>,
    /// With no stealers, the owner moves `head` by a plain store.
    is_stealable: bool,
    overflow: Backlog<T>,
    slots: Box<[AtomicPtr<()>; CAPACITY]>,
}

impl<T: Thin> Queue<T> {
    #[inline]
    fn slot(&self, position: u64) -> &AtomicPtr<()> {
        &self.slots[position as usize % CAPACITY]
    }

    #[inline]
    fn len(&self) -> usize {
        // Relaxed: a reader who must not miss an item fences first.
        let head = self.head.load(Relaxed);
        self.tail.load(Relaxed).saturating_sub(head) as usize + self.overflow.len()
    }

    #[inline]
    fn take_next(&self) -> Option<T> {
        if self.next.load(Relaxed).is_null() {
            return None;
        }
        // SAFETY: the swap took the pointer out of the queue. Acquire: pairs with `put_next`.
        unsafe { claim(self.next.swap(null_mut(), Acquire)) }
    }
}

/// The caller has taken `raw`, if it is not null, out of a queue of `T`.
#[inline]
unsafe fn claim<T: Thin>(raw: *mut ()) -> Option<T> {
    // SAFETY: every pointer in a queue came from `into_raw`.
    NonNull::new(raw).map(|raw| unsafe { T::from_raw(raw) })
}

/// Makes a queue. The stealer of one that is not `stealable` can only ask its length.
pub(crate) fn run_queue<T: Thin>(stealable: bool) -> (Owner<T>, Stealer<T>) {
    let queue = Arc::new(CachePadded::new(Queue {
        head: AtomicU64::new(0),
        tail: AtomicU64::new(0),
        next: AtomicPtr::new(null_mut()),
        is_stealable: stealable,
        overflow: Backlog::new(),
        slots: Box::new(std::array::from_fn(|_| AtomicPtr::new(null_mut()))),
    }));
    (
        Owner {
            queue: queue.clone(),
            one_thread: PhantomData,
        },
        Stealer(queue),
    )
}

/// The pushing side. Dropping it drops what is queued.
pub(crate) struct Owner<T: Thin> {
    queue: Arc<CachePadded<Queue<T>>>,
    one_thread: PhantomData<Cell<()>>,
}

impl<T: Thin> Owner<T> {
    /// How many items wait behind the `next` slot.
    #[inline]
    pub(crate) fn len(&self) -> usize {
        self.queue.len()
    }

    /// Whether the `next` slot is empty too.
    pub(crate) fn is_bare(&self) -> bool {
        self.len() == 0 && self.queue.next.load(Relaxed).is_null()
    }

    #[inline]
    pub(crate) fn push(&self, item: T) {
        if self.queue.overflow.is_empty() && self.room() > 0 {
            self.push_to_ring(item);
        } else {
            // The overflow is never closed.
            let _ = self.queue.overflow.push(item);
        }
    }

    #[inline]
    fn room(&self) -> usize {
        // Acquire: pairs with a stealer's swap, after which it reads the slots no more.
        CAPACITY - (self.queue.tail.load(Relaxed) - self.queue.head.load(Acquire)) as usize
    }

    #[inline]
    fn push_to_ring(&self, item: T) {
        let tail = self.queue.tail.load(Relaxed);
        self.queue
            .slot(tail)
            .store(item.into_raw().as_ptr(), Relaxed);
        // Release: pairs with the stealer's load of `tail`, and publishes the slot and the item.
        self.queue.tail.store(tail + 1, Release);
    }

    #[inline]
    pub(crate) fn pop(&self) -> Option<T> {
        let queue = &self.queue;
        loop {
            // Relaxed: the owner wrote the slots itself, and the swap checks `head`.
            let head = queue.head.load(Relaxed);
            if head == queue.tail.load(Relaxed) {
                if queue.overflow.is_empty() {
                    return None;
                }
                self.refill();
                continue;
            }
            let raw = queue.slot(head).load(Relaxed);
            if !queue.is_stealable {
                queue.head.store(head + 1, Relaxed);
            } else if queue
                .head
                .compare_exchange(head, head + 1, AcqRel, Relaxed)
                .is_err()
            {
                continue;
            }
            // SAFETY: moving `head` past the slot took it out of the queue.
            return unsafe { claim(raw) };
        }
    }

    #[cold]
    fn refill(&self) {
        self.queue
            .overflow
            .take(self.room(), |item| self.push_to_ring(item));
    }

    /// Puts `item` in the `next` slot, and returns what was there.
    #[inline]
    pub(crate) fn put_next(&self, item: T) -> Option<T> {
        let displaced = self.queue.take_next();
        // Only the owner fills the slot, so it is empty now. Release: pairs with `take_next`.
        self.queue.next.store(item.into_raw().as_ptr(), Release);
        displaced
    }

    #[inline]
    pub(crate) fn take_next(&self) -> Option<T> {
        self.queue.take_next()
    }
}

impl<T: Thin> Drop for Owner<T> {
    fn drop(&mut self) {
        while self.take_next().or_else(|| self.pop()).is_some() {}
    }
}

pub(crate) struct Stealer<T>(Arc<CachePadded<Queue<T>>>);

impl<T: Thin> Stealer<T> {
    /// How many items wait behind the `next` slot.
    pub(crate) fn len(&self) -> usize {
        self.0.len()
    }

    /// Whether the `next` slot is empty too.
    pub(crate) fn is_bare(&self) -> bool {
        self.len() == 0 && self.0.next.load(Relaxed).is_null()
    }

    /// Marks the present end of the queue.
    pub(crate) fn mark(&self) -> u64 {
        // Relaxed: marks only steer the choice of a victim.
        self.0.tail.load(Relaxed) + self.0.overflow.len() as u64
    }

    /// Whether an item that was queued when `mark` was made seems to be there still.
    pub(crate) fn lags(&self, mark: u64) -> bool {
        self.0.head.load(Relaxed) < mark
    }

    /// Appends the older half of the queue, up to a limit, to `loot`. It leaves the `next` slot.
    pub(crate) fn steal_half(&self, loot: &mut Vec<T>) {
        let queue = &self.0;
        if !queue.is_stealable {
            return;
        }
        let mut raws = [null_mut(); MOST_STOLEN];
        loop {
            // Acquire: pairs with the swap that moved `head`, so that `tail` is not behind it.
            let head = queue.head.load(Acquire);
            let count = ((queue.tail.load(Acquire) - head) as usize)
                .div_ceil(2)
                .min(MOST_STOLEN);
            if count == 0 {
                let half = queue.overflow.len().div_ceil(2).min(MOST_STOLEN);
                return queue.overflow.take(half, |item| loot.push(item));
            }
            for (position, raw) in (head..).zip(&mut raws[..count]) {
                *raw = queue.slot(position).load(Relaxed);
            }
            if queue
                .head
                .compare_exchange(head, head + count as u64, AcqRel, Relaxed)
                .is_ok()
            {
                // SAFETY: moving `head` past the slots took them out of the queue.
                return loot.extend(
                    raws[..count]
                        .iter()
                        .filter_map(|&raw| unsafe { claim(raw) }),
                );
            }
        }
    }

    /// Appends what is queued now, the `next` slot included, to `loot`.
    pub(crate) fn steal_all(&self, loot: &mut Vec<T>) {
        if self.0.is_stealable {
            loot.extend(self.0.take_next());
            // Counted, because an owner who has come back may push as fast as we take.
            let goal = loot.len() + self.len();
            while loot.len() < goal && self.len() > 0 {
                self.steal_half(loot);
            }
        }
    }
}
