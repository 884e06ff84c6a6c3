//! What the ends of a broadcast share: the values, numbered from zero, in pages of slots.
//!
//! A sender fills the next slot under the list's lock, and publishes the new `end`. A receiver keeps
//! its page at hand, so it takes that lock only to turn the page or to wait, and receivers at different
//! values share no lock. A waiter's ticket is the number of the value that it wants.
//!
//! Only the last `capacity` values can be read. Pages are added as they are needed and dropped once
//! they are read or out of date, so memory follows the values and not the capacity.

use std::collections::VecDeque;
use std::mem;
use std::sync::Arc;
use std::task::{Poll, Waker, ready};

use super::error::RecvError;
use super::slot::{Miss, Slot};
use crate::engine::contain::contain;
use crate::engine::sys::sync::atomic::AtomicU64;
use crate::engine::sys::sync::atomic::Ordering::{Acquire, Release};
use crate::sync::base::senders::{HasSenders, SenderCounts};
use crate::sync::base::wait_list::{Hold, Host, Outcome, Place, WaitList};
use crate::sync::notify::Notify;

type Page<T> = Arc<[Slot<T>]>;

pub(super) struct Log<T> {
    list: WaitList<Index<T>>,
    /// The number of the next value. Written under the lock.
    end: AtomicU64,
    capacity: u64,
    pub(super) senders: SenderCounts,
    /// Tells of the last receiver's drop.
    pub(super) deserted: Notify,
}

pub(super) struct Index<T> {
    pages: VecDeque<Page<T>>,
    /// The number of the first value in `pages`.
    start: u64,
    receivers: usize,
}

/// Where a receiver stands.
pub(super) struct Cursor<T> {
    next: u64,
    /// The page of `next`, if it has been looked up.
    page: Option<Page<T>>,
}

impl<T> Index<T> {
    /// The slots in a page.
    const PAGE: u64 = match size_of::<T>() {
        _ if cfg!(all(test, fusee_loom)) => 2,
        0..=256 => 32,
        257..=2048 => 4,
        _ => 1,
    };

    #[inline]
    fn page(&self, number: u64) -> Option<&Page<T>> {
        let page = number.checked_sub(self.start)? / Self::PAGE;
        self.pages.get(page as usize)
    }

    #[inline]
    fn slot(&self, number: u64) -> Option<&Slot<T>> {
        Some(&self.page(number)?[(number % Self::PAGE) as usize])
    }
}

impl<T> Log<T> {
    pub(super) fn new(capacity: usize) -> Self {
        Self {
            list: WaitList::new(Index {
                pages: VecDeque::new(),
                start: 0,
                receivers: 0,
            }),
            end: AtomicU64::new(0),
            capacity: capacity as u64,
            senders: SenderCounts::new(),
            deserted: Notify::new(),
        }
    }

    #[inline]
    fn end(&self) -> u64 {
        // Acquire: pairs with `send`.
        self.end.load(Acquire)
    }

    pub(super) fn receivers(&self) -> usize {
        self.list.lock().receivers
    }

    /// Gives the number of receivers, or `value` back if there are none.
    #[inline]
    pub(super) fn send(&self, value: T) -> Result<usize, T> {
        loop {
            let hold = self.list.lock();
            let (number, receivers) = (self.end(), hold.receivers);
            if receivers == 0 {
                return Err(value);
            }
            let Some(slot) = hold.slot(number) else {
                self.add_page(hold);
                continue;
            };
            slot.fill(value, receivers);
            // Before the eviction, so that a receiver who finds its slot empty sees why.
            self.end.store(number + 1, Release);
            let outdated = number.checked_sub(self.capacity);
            let _evicted = outdated.and_then(|outdated| hold.slot(outdated)?.evict());
            hold.release_while(Outcome::Roused, |_, wanted| wanted <= number);
            return Ok(receivers);
        }
    }

    /// Tries to add a page for the next value. Another sender may get there first.
    #[cold]
    fn add_page(&self, hold: Hold<'_, Index<T>>) {
        self.tidy(hold);
        let mut page = Some(Slot::page(Index::<T>::PAGE));
        let mut hold = self.list.lock();
        if hold.page(self.end()).is_none() && hold.pages.len() < hold.pages.capacity() {
            hold.pages.extend(page.take());
        }
    }

    /// Ends the hold, having dropped pages that nobody will read, and left the index with room for
    /// one more. Each page passes here at least twice, so a few at a time keep up.
    fn tidy(&self, mut hold: Hold<'_, Index<T>>) {
        let end = self.end();
        let _spent = [(); 2].map(|()| {
            let last = hold.start + Index::<T>::PAGE - 1;
            let is_spent =
                last < end && (end - last > self.capacity || !hold.slot(last)?.is_unread());
            is_spent.then(|| {
                hold.start = last + 1;
                hold.pages.pop_front()
            })
        });
        let (len, room) = (hold.pages.len(), hold.pages.capacity());
        drop(hold);
        if len == room || room > 8 * len.max(4) {
            let mut pages = VecDeque::with_capacity(2 * len.max(2));
            let mut hold = self.list.lock();
            if hold.pages.len() < pages.capacity() {
                pages.append(&mut hold.pages);
                mem::swap(&mut hold.pages, &mut pages);
            }
        }
    }

    /// The number of values that some receiver can still read.
    pub(super) fn len(&self) -> usize {
        let hold = self.list.lock();
        let end = self.end();
        // Each receiver reads in order, so the unread values are the last ones.
        let (mut low, mut high) = (hold.start.max(end.saturating_sub(self.capacity)), end);
        while low < high {
            let middle = low + (high - low) / 2;
            match hold.slot(middle).is_some_and(Slot::is_unread) {
                true => high = middle,
                false => low = middle + 1,
            }
        }
        (end - low) as usize
    }

    pub(super) fn subscribe(&self) -> Cursor<T> {
        let mut hold = self.list.lock();
        hold.receivers += 1;
        Cursor {
            next: self.end(),
            page: None,
        }
    }

    /// Counts the receiver off every value that it has not read.
    pub(super) fn unsubscribe(&self, cursor: &mut Cursor<T>) {
        let mut hold = self.list.lock();
        hold.receivers -= 1;
        let (end, was_last) = (self.end(), hold.receivers == 0);
        drop(hold);
        loop {
            self.skip_outdated(cursor, self.end());
            if cursor.next >= end {
                break;
            }
            // A destructor that panics must not leave the other values behind.
            contain(|| drop(self.step(cursor, |_| ())));
        }
        if was_last {
            self.deserted.notify_waiters();
        }
    }

    /// The number of values that have been sent and that `cursor` has not passed.
    pub(super) fn backlog(&self, cursor: &Cursor<T>) -> u64 {
        self.end() - cursor.next
    }

    /// Moves `cursor` to the oldest value that can be read, and returns how far that was.
    #[inline]
    fn skip_outdated(&self, cursor: &mut Cursor<T>, end: u64) -> u64 {
        let missed = (end - cursor.next).saturating_sub(self.capacity);
        if missed > 0 {
            cursor.next += missed;
            cursor.page = None;
        }
        missed
    }

    /// Moves `cursor` past its next value, which has been sent, and shows that to `look`.
    #[inline(always)]
    fn step<R>(&self, cursor: &mut Cursor<T>, look: impl FnOnce(&T) -> R) -> Result<R, Miss> {
        let (number, offset) = (cursor.next, cursor.next % Index::<T>::PAGE);
        // First, so that a panic in `look` does not leave the value to be counted off twice.
        cursor.next += 1;
        if offset == 0 || cursor.page.is_none() {
            cursor.page = self.turn_page(number);
        }
        cursor.page.as_ref().ok_or(Miss::Evicted)?[offset as usize].read(look)
    }

    #[cold]
    fn turn_page(&self, number: u64) -> Option<Page<T>> {
        let hold = self.list.lock();
        let page = hold.page(number).cloned();
        self.tidy(hold);
        page
    }
}

impl<T: Clone> Log<T> {
    /// `None` if there is nothing to read yet.
    #[inline(always)]
    pub(super) fn try_recv(&self, cursor: &mut Cursor<T>) -> Option<Result<T, RecvError>> {
        loop {
            // Read first, or the last value could be sent between the two.
            let is_closed = self.senders.strong() == 0;
            let end = self.end();
            if cursor.next == end {
                return is_closed.then_some(Err(RecvError::Closed));
            }
            if let missed @ 1.. = self.skip_outdated(cursor, end) {
                return Some(Err(RecvError::Lagged(missed)));
            }
            let miss = match self.step(cursor, T::clone) {
                Ok(value) => return Some(Ok(value)),
                Err(miss) => miss,
            };
            cursor.next -= 1;
            if let Miss::Reentered = miss {
                return None;
            }
        }
    }

    #[inline(always)]
    pub(super) fn poll_recv(
        mut place: Place<'_, Self>,
        cursor: &mut Cursor<T>,
        waker: &Waker,
    ) -> Poll<Result<T, RecvError>> {
        let log = place.host;
        ready!(place.poll_outcome(waker));
        if let Some(result) = log.try_recv(cursor) {
            return Poll::Ready(result);
        }
        let next = cursor.next;
        let must_wait = move |_: &_| log.end() == next && log.senders.strong() > 0;
        ready!(place.lock_or_join(waker, next, must_wait));
        log.poll_after_race(cursor, waker)
    }

    /// Follows a send or a close that came just as the receiver was about to wait.
    #[cold]
    fn poll_after_race(&self, cursor: &mut Cursor<T>, waker: &Waker) -> Poll<Result<T, RecvError>> {
        // Only a value that this thread is already cloning can still be out of reach.
        self.try_recv(cursor).map(Poll::Ready).unwrap_or_else(|| {
            waker.wake_by_ref();
            Poll::Pending
        })
    }
}

impl<T> Host for Log<T> {
    type State = Index<T>;

    #[inline]
    fn list(&self) -> &WaitList<Index<T>> {
        &self.list
    }
}

impl<T> HasSenders for Log<T> {
    fn senders(&self) -> &SenderCounts {
        &self.senders
    }

    fn last_sender_left(&self) {
        self.list.lock().release_while(Outcome::Roused, |_, _| true);
    }
}
