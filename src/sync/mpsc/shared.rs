//! What the ends of a channel share: a pool whose permits are the free slots, with the queue under
//! its lock. So a send is one hold, and a receive is one hold.
//!
//! A sender that had to wait is given a slot and then pushes its own value, so that a cancelled send
//! has sent nothing. It looks again, under the lock, whether the channel has closed meanwhile. Only a
//! `Permit` may push after that, so a closed channel ends once every slot is free.

use std::mem;
use std::task::{Poll, Waker, ready};

use crossbeam_utils::CachePadded;

use super::error::{TryRecvError, TrySendError};
use super::queue::Queue;
use crate::engine::contain::contain;
use crate::engine::waiting::Wait;
use crate::sync::base::parking::{Verdict, lock_or_park, wake};
use crate::sync::base::pool::{Lender, Pool, PoolHold, Refusal};
use crate::sync::base::senders::{HasSenders, SenderCounts};
use crate::sync::base::wait_list::{FINISHED, Place};
use crate::sync::notify::Notify;

pub(super) struct Channel<T> {
    /// Its neighbours in memory may be busy on another worker (the `scattered-ping-pong` row).
    room: CachePadded<Pool<Mailbox<T>>>,
    pub(super) senders: SenderCounts,
    pub(super) capacity: usize,
    closing: Notify,
}

pub(super) struct Mailbox<T> {
    queue: Queue<T>,
    receiver: Option<Waker>,
    is_receiver_gone: bool,
}

type Hold<'a, T> = PoolHold<'a, Mailbox<T>>;

impl<T> Lender for Channel<T> {
    type Extra = Mailbox<T>;

    const WAIT: Wait = Wait::Channel;

    #[inline]
    fn pool(&self) -> &Pool<Mailbox<T>> {
        &self.room
    }

    /// Frees slots that were never filled, which may be what a closed channel was waiting for.
    fn give_back(&self, mut hold: Hold<'_, T>, count: usize) {
        let has_ended = self.is_closed() && hold.available() + count == self.capacity;
        let receiver = hold.extra.receiver.take_if(|_| has_ended);
        hold.give(count);
        wake(receiver);
    }
}

impl<T> HasSenders for Channel<T> {
    #[inline]
    fn senders(&self) -> &SenderCounts {
        &self.senders
    }

    fn last_sender_left(&self) {
        self.wake_receiver();
    }
}

impl<T> Channel<T> {
    pub(super) fn new(capacity: usize) -> Self {
        let mailbox = Mailbox {
            queue: Queue::default(),
            receiver: None,
            is_receiver_gone: false,
        };
        Self {
            room: Pool::new(capacity, mailbox).into(),
            senders: SenderCounts::new(),
            capacity,
            closing: Notify::new(),
        }
    }

    pub(super) fn len(&self) -> usize {
        self.room.lock().extra.queue.len()
    }

    pub(super) fn free_slots(&self) -> usize {
        self.room.lock().available()
    }

    /// Whether the receiver has been closed or dropped.
    #[inline]
    pub(super) fn is_closed(&self) -> bool {
        self.room.is_closed()
    }

    pub(super) fn closed(&self) -> impl Future<Output = ()> {
        (self.closing).until(Wait::Channel, || self.is_closed().then_some(()))
    }

    fn wake_receiver(&self) {
        let receiver = self.room.lock().extra.receiver.take();
        wake(receiver);
    }
}

/// The senders' side.
impl<T> Channel<T> {
    #[inline]
    pub(super) fn try_send(&self, value: T) -> Result<(), TrySendError<T>> {
        match self.room.try_take(1) {
            Ok(hold) => self.fill_slot(hold, value).map_err(TrySendError::Closed),
            Err(refusal) => Err(refused(refusal, value)),
        }
    }

    /// Sends the value, which is taken out of `unsent` once there is a result.
    #[inline(always)]
    pub(super) fn poll_send(
        place: Place<'_, Self>,
        unsent: &mut Option<T>,
        waker: &Waker,
    ) -> Poll<Result<(), T>> {
        assert!(unsent.is_some(), "{FINISHED}");
        let channel = place.host;
        let slot = ready!(place.poll_take(1, waker));
        let value = unsent.take().expect(FINISHED);
        Poll::Ready(match slot {
            Ok(hold) => channel.fill_slot(hold.unwrap_or_else(|| channel.room.lock()), value),
            Err(_) => Err(value),
        })
    }

    /// Puts `value` in a slot that the caller has taken, unless the channel has closed since.
    #[inline(always)]
    fn fill_slot(&self, hold: Hold<'_, T>, value: T) -> Result<(), T> {
        let hold = self.with_ring(hold);
        if self.is_closed() {
            self.give_back(hold, 1);
            return Err(value);
        }
        deliver(hold, value);
        Ok(())
    }

    /// Puts `value` in a reserved slot, or drops it if the receiver is gone.
    #[inline]
    pub(super) fn fill_reserved(&self, value: T) {
        let hold = self.with_ring(self.room.lock());
        match hold.extra.is_receiver_gone {
            true => hold.give(1),
            false => deliver(hold, value),
        }
    }

    pub(super) fn unreserve(&self) {
        self.give_back(self.room.lock(), 1);
    }

    /// Makes sure that a push needs no allocation. It may let go of the lock meanwhile.
    #[inline(always)]
    fn with_ring<'a>(&'a self, hold: Hold<'a, T>) -> Hold<'a, T> {
        match hold.extra.queue.needs_ring() {
            true => self.grow(hold),
            false => hold,
        }
    }

    #[cold]
    fn grow<'a>(&'a self, mut hold: Hold<'a, T>) -> Hold<'a, T> {
        while hold.extra.queue.needs_ring() {
            let len = hold.extra.queue.len();
            drop(hold);
            let mut ring = Queue::new_ring(len, self.capacity);
            self.room.lock().extra.queue.add_ring(&mut ring);
            drop(ring);
            hold = self.room.lock();
        }
        hold
    }
}

#[inline(always)]
fn deliver<T>(mut hold: Hold<'_, T>, value: T) {
    hold.extra.queue.push(value);
    let receiver = hold.extra.receiver.take();
    drop(hold);
    wake(receiver);
}

pub(super) fn refused<V>(refusal: Refusal, value: V) -> TrySendError<V> {
    match refusal {
        Refusal::Closed => TrySendError::Closed(value),
        Refusal::Exhausted => TrySendError::Full(value),
    }
}

/// The receiver's side.
impl<T> Channel<T> {
    #[inline]
    pub(super) fn try_recv(&self) -> Result<T, TryRecvError> {
        let hold = self.room.lock();
        if !self.is_ready(&hold) {
            return Err(TryRecvError::Empty);
        }
        self.take(hold).ok_or(TryRecvError::Disconnected)
    }

    #[inline(always)]
    pub(super) fn poll_recv(&self, waker: &Waker) -> Poll<Option<T>> {
        Poll::Ready(self.take(ready!(self.poll_ready(waker))))
    }

    pub(super) fn poll_recv_many(
        &self,
        waker: &Waker,
        buffer: &mut Vec<T>,
        limit: usize,
    ) -> Poll<usize> {
        if limit == 0 {
            return Poll::Ready(0);
        }
        let mut hold = ready!(self.poll_ready(waker));
        // Fixed now, since senders on other threads could keep a huge limit from ever being reached.
        let total = hold.extra.queue.len().min(limit);
        let mut left = total;
        loop {
            let count = hold.extra.queue.pop_into(buffer, left);
            let spent = hold.extra.queue.take_spent_ring();
            hold.give(count);
            drop(spent);
            left -= count;
            if left == 0 {
                return Poll::Ready(total);
            }
            buffer.reserve(left);
            hold = self.room.lock();
        }
    }

    /// Whether there is a value, or never will be.
    #[inline(always)]
    fn is_ready(&self, hold: &Hold<'_, T>) -> bool {
        // If the count is stale, the last sender has yet to take the lock and wake the receiver.
        hold.extra.queue.len() > 0
            || self.senders.strong() == 0
            || (self.is_closed() && hold.available() == self.capacity)
    }

    #[inline(always)]
    fn poll_ready(&self, waker: &Waker) -> Poll<Hold<'_, T>> {
        lock_or_park(
            waker,
            || self.room.lock(),
            |hold| Verdict::of(self.is_ready(hold), &hold.extra.receiver, waker),
            |hold, waker| hold.extra.receiver.replace(waker),
        )
    }

    /// Takes the oldest value, if there is one, and frees its slot.
    #[inline(always)]
    fn take(&self, mut hold: Hold<'_, T>) -> Option<T> {
        let Some(value) = hold.extra.queue.pop() else {
            return Self::take_from_next_ring(hold);
        };
        hold.give(1);
        Some(value)
    }

    #[cold]
    fn take_from_next_ring(mut hold: Hold<'_, T>) -> Option<T> {
        let _spent = hold.extra.queue.take_spent_ring();
        let value = hold.extra.queue.pop();
        hold.give(value.is_some().into());
        value
    }

    pub(super) fn close(&self) {
        // A waker's panic must not leave the closing half done.
        contain(|| self.room.close());
        contain(|| self.closing.notify_waiters());
    }

    /// Closes the channel and drops what is in it.
    pub(super) fn receiver_left(&self) {
        self.close();
        let mut hold = self.room.lock();
        hold.extra.is_receiver_gone = true;
        let (queue, _waker) = (mem::take(&mut hold.extra.queue), hold.extra.receiver.take());
        hold.give(queue.len());
    }
}
