//! One lane: a ring under a short lock, which only its producer and the receiver ever take.
//!
//! A lane is *listed* while the receiver is sure to visit it. Whoever gives an unlisted lane news, a
//! value or the sender's drop, lists it and queues it. The receiver unlists it in the hold that finds
//! it empty, so no news is missed.

use std::collections::VecDeque;
use std::mem;
use std::sync::Arc;
use std::task::{Poll, Waker};

use crossbeam_utils::CachePadded;

use super::TrySendError;
use crate::engine::contain::contain;
use crate::engine::ready_list::ReadyList;
use crate::engine::sys::{ShortGuard, ShortLock};
use crate::sync::base::parking::{Verdict, lock_or_park};

type Lane<T> = Arc<CachePadded<ShortLock<State<T>>>>;

struct State<T> {
    /// Allocated in full at the start, and never pushed beyond that.
    ring: VecDeque<T>,
    sender: Option<Waker>,
    is_listed: bool,
    is_sender_gone: bool,
    is_receiver_gone: bool,
}

/// The two ends of lane number `index`, which announces itself on `ready`.
pub(super) fn lane<T>(
    index: usize,
    capacity: usize,
    ready: &Arc<ReadyList>,
) -> (Inlet<T>, Outlet<T>) {
    let lane = Arc::new(CachePadded::new(ShortLock::new(State {
        ring: VecDeque::with_capacity(capacity),
        sender: None,
        is_listed: false,
        is_sender_gone: false,
        is_receiver_gone: false,
    })));
    let inlet = Inlet {
        lane: lane.clone(),
        ready: ready.clone(),
        index,
        capacity,
        has_room: true,
    };
    (inlet, Outlet(lane))
}

/// The sender's end.
pub(super) struct Inlet<T> {
    lane: Lane<T>,
    ready: Arc<ReadyList>,
    index: usize,
    capacity: usize,
    /// Whether the last push left room. Only a push takes any, so a true value needs no second look.
    has_room: bool,
}

impl<T> Inlet<T> {
    #[inline]
    pub(super) fn push(&mut self, value: T) -> Result<(), TrySendError<T>> {
        let mut lane = self.lane.lock();
        if lane.is_receiver_gone {
            return Err(TrySendError::Closed(value));
        }
        if lane.ring.len() == self.capacity {
            return Err(TrySendError::Full(value));
        }
        lane.ring.push_back(value);
        self.has_room = lane.ring.len() < self.capacity;
        self.announce(lane);
        Ok(())
    }

    /// Waits until `push` would give anything but `Full`.
    #[inline]
    pub(super) fn poll_ready(&self, waker: &Waker) -> Poll<()> {
        if self.has_room {
            return Poll::Ready(());
        }
        // The receiver empties the ring as it goes.
        lock_or_park(
            waker,
            || self.lane.lock(),
            |lane| Verdict::of(lane.ring.len() < self.capacity, &lane.sender, waker),
            |lane, waker| lane.sender.replace(waker),
        )
        .map(drop)
    }

    pub(super) fn is_closed(&self) -> bool {
        self.lane.lock().is_receiver_gone
    }

    /// Ends the hold, and queues the lane unless it is listed.
    #[inline]
    fn announce(&self, mut lane: ShortGuard<'_, State<T>>) {
        if !mem::replace(&mut lane.is_listed, true) {
            drop(lane);
            self.ready.push(self.index);
        }
    }
}

impl<T> Drop for Inlet<T> {
    fn drop(&mut self) {
        let mut lane = self.lane.lock();
        lane.is_sender_gone = true;
        let _waker = lane.sender.take();
        self.announce(lane);
    }
}

/// The receiver's end.
pub(super) struct Outlet<T>(Lane<T>);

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
    pub(super) fn len(&self) -> usize {
        self.0.lock().ring.len()
    }

    /// Lets `remove` make room in the ring, under the lock, and tells the sender.
    #[inline]
    pub(super) fn take<R>(&self, remove: impl FnOnce(&mut VecDeque<T>) -> R) -> R {
        let mut lane = self.0.lock();
        let (removed, sender) = (remove(&mut lane.ring), lane.sender.take());
        drop(lane);
        if let Some(sender) = sender {
            contain(|| sender.wake());
        }
        removed
    }

    pub(super) fn end_turn(&self) -> AfterTurn {
        let mut lane = self.0.lock();
        lane.is_listed = !lane.ring.is_empty();
        match (lane.is_listed, lane.is_sender_gone) {
            (true, _) => AfterTurn::Requeue,
            (false, false) => AfterTurn::Leave,
            (false, true) => AfterTurn::Retire,
        }
    }

    /// Refuses further values, and gives those that were never received.
    pub(super) fn close(&self) -> VecDeque<T> {
        self.0.lock().is_receiver_gone = true;
        self.take(mem::take)
    }
}
