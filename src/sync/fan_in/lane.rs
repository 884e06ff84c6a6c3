//! One lane: a single-producer ring, and the protocol by which its two ends wake each other.
//!
//! The ends share a word of flags. While values flow they only read it.
//!
//! | Flag | Means | Set by | Cleared by |
//! |---|---|---|---|
//! | `LISTED` | the receiver will visit this lane | either; whoever sets it queues the lane | the outlet, on finding the ring empty |
//! | `WAITING` | the sender wants to hear of room | the inlet, on finding the ring full | the outlet, which then wakes it |
//! | `SENDER_GONE` | nothing more will be pushed | the inlet's drop | never |
//! | `RECEIVER_GONE` | nothing more will be received | `Outlet::close` | never |
//!
//! Two races would lose a wake-up. In each, both ends write one thing and then read the other:
//!
//! | Race | Inlet | Outlet | Model |
//! |---|---|---|---|
//! | a value | pushes, reads `LISTED` | clears `LISTED`, reads the ring | `no_value_is_stranded` |
//! | room | sets `WAITING`, reads the ring | pops, reads `WAITING` | `no_sender_is_stranded` |
//!
//! If both reads were stale, each end would leave the work to the other. A `SeqCst` fence between
//! the write and the read, on both sides, makes at least one of them see the other's write.

use std::sync::Arc;
use std::task::Waker;

use crossbeam_utils::CachePadded;
#[cfg(not(all(test, fusee_loom)))]
use rtrb as ring;

use super::TrySendError;
#[cfg(all(test, fusee_loom))]
use super::models::ring;
use crate::engine::contain::contain;
use crate::engine::ready_list::ReadyList;
use crate::engine::sys::sync::Mutex;
use crate::engine::sys::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, SeqCst};
use crate::engine::sys::sync::atomic::{AtomicU8, fence};

const LISTED: u8 = 1;
const WAITING: u8 = 2;
const SENDER_GONE: u8 = 4;
const RECEIVER_GONE: u8 = 8;

#[derive(Default)]
struct Signals {
    /// Every change is `AcqRel` and pairs with the other end's: it publishes the last pushes with
    /// `SENDER_GONE`, and the waker with `WAITING`.
    flags: AtomicU8,
    sender: Mutex<Option<Waker>>,
}

impl Signals {
    /// Sets `flags`, and gives those from before.
    fn set(&self, flags: u8) -> u8 {
        self.flags.fetch_or(flags, AcqRel)
    }

    /// Clears `flags`, and gives those from before.
    fn clear(&self, flags: u8) -> u8 {
        self.flags.fetch_and(!flags, AcqRel)
    }

    /// Gives the old waker back, to be woken or dropped outside the lock.
    fn replace_sender(&self, waker: Option<Waker>) -> Option<Waker> {
        std::mem::replace(&mut *self.sender.lock(), waker)
    }

    fn wake_sender(&self) {
        if let Some(sender) = self.replace_sender(None) {
            contain(|| sender.wake());
        }
    }
}

/// The two ends of lane number `index`, which announces itself on `ready`.
pub(super) fn lane<T>(
    index: usize,
    capacity: usize,
    ready: &Arc<ReadyList>,
) -> (Inlet<T>, Outlet<T>) {
    let (producer, consumer) = ring::RingBuffer::new(capacity);
    let signals = Arc::new(CachePadded::<Signals>::default());
    let inlet = Inlet {
        ring: producer.into(),
        signals: signals.clone(),
        ready: ready.clone(),
        index,
    };
    (
        inlet,
        Outlet {
            ring: consumer.into(),
            signals,
        },
    )
}

/// Makes an end of the ring `Sync`. It is reached by `get_mut` alone, and never locked.
type Exclusive<T> = parking_lot::Mutex<T>;

/// The sender's end.
pub(super) struct Inlet<T> {
    ring: Exclusive<ring::Producer<T>>,
    signals: Arc<CachePadded<Signals>>,
    ready: Arc<ReadyList>,
    index: usize,
}

impl<T> Inlet<T> {
    #[inline]
    pub(super) fn push(&mut self, value: T) -> Result<(), TrySendError<T>> {
        if self.is_closed() {
            return Err(TrySendError::Closed(value));
        }
        if let Err(ring::PushError::Full(value)) = self.ring.get_mut().push(value) {
            return Err(TrySendError::Full(value));
        }
        // Pairs with the fence in `Outlet::end_turn`, and orders the load.
        fence(SeqCst);
        if self.signals.flags.load(Relaxed) & LISTED == 0 {
            self.list(0);
        }
        Ok(())
    }

    /// Whether `push` would give anything but `Full`. If not, `sender` is woken when it would.
    #[inline]
    pub(super) fn is_ready_or_wait(&mut self, sender: &Waker) -> bool {
        !self.ring.get_mut().is_full() || self.wait_for_room(sender)
    }

    #[inline]
    pub(super) fn is_closed(&self) -> bool {
        // Pairs with `Outlet::close`.
        self.signals.flags.load(Acquire) & RECEIVER_GONE != 0
    }

    fn wait_for_room(&mut self, sender: &Waker) -> bool {
        drop(self.signals.replace_sender(Some(sender.clone())));
        let flags = self.signals.set(WAITING);
        // Pairs with the fence in `Outlet::announce_room`.
        fence(SeqCst);
        flags & RECEIVER_GONE != 0 || !self.ring.get_mut().is_full()
    }

    /// Sets `LISTED` and `other_flags`, and queues the lane unless it already is.
    fn list(&self, other_flags: u8) {
        if self.signals.set(LISTED | other_flags) & LISTED == 0 {
            self.ready.push(self.index);
        }
    }
}

impl<T> Drop for Inlet<T> {
    fn drop(&mut self) {
        self.list(SENDER_GONE);
        drop(self.signals.replace_sender(None));
    }
}

/// The receiver's end.
pub(super) struct Outlet<T> {
    ring: Exclusive<ring::Consumer<T>>,
    signals: Arc<CachePadded<Signals>>,
}

/// What the receiver does with a lane after its turn.
pub(super) enum AfterTurn {
    /// Queue it again: it has more.
    Requeue,
    /// Leave it: the inlet queues it when it has more.
    Leave,
    /// Count it out: it is empty for good. Given once.
    Retire,
}

impl<T> Outlet<T> {
    pub(super) fn len(&mut self) -> usize {
        self.ring.get_mut().slots()
    }

    /// Takes the oldest value. The caller then calls `announce_room`, once for a run of pops.
    #[inline]
    pub(super) fn pop(&mut self) -> Option<T> {
        self.ring.get_mut().pop().ok()
    }

    #[inline]
    pub(super) fn announce_room(&self) {
        // Pairs with the fence in `Inlet::wait_for_room`, and orders the load.
        fence(SeqCst);
        if self.signals.flags.load(Relaxed) & WAITING != 0 {
            self.signals.clear(WAITING);
            self.signals.wake_sender();
        }
    }

    pub(super) fn end_turn(&mut self) -> AfterTurn {
        if self.len() > 0 {
            return AfterTurn::Requeue;
        }
        let flags = self.signals.clear(LISTED);
        // Pairs with the fence in `Inlet::push`.
        fence(SeqCst);
        match self.len() {
            0 if flags & SENDER_GONE != 0 => AfterTurn::Retire,
            1.. if self.signals.set(LISTED) & LISTED == 0 => AfterTurn::Requeue,
            _ => AfterTurn::Leave,
        }
    }

    /// Refuses further values, and tells a waiting sender so.
    pub(super) fn close(&self) {
        if self.signals.set(RECEIVER_GONE) & WAITING != 0 {
            self.signals.wake_sender();
        }
    }
}
