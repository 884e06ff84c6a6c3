//! The wait list: some state, and the futures that wait for it to change, oldest first.
//!
//! One short lock guards both, so a future joins the list in the hold that finds it must wait, and
//! no change can slip in between. Each entry lives inside its future, so waiting allocates nothing.
//! It carries a *ticket*, a number that means what the list's owner likes: permits wanted, a round.
//!
//! | Stage | The entry is | The list may | Its future may |
//! |---|---|---|---|
//! | idle | unknown to the list | nothing | anything |
//! | `LISTED` | linked, with a waker | use it all, under the lock | read the stage and compare the waker; the rest under the lock |
//! | an [`Outcome`] | unlinked, its waker taken | nothing | anything |
//!
//! Storing the outcome is the list's last touch of an entry. So a woken future learns its outcome
//! with one load and no lock, and may be freed at once. One that is dropped while it is listed takes
//! the lock and unlinks itself. One that is leaked stays pinned, and so stays valid.
//!
//! The models of the primitives, in `sync/models.rs`, check this.

#![allow(unsafe_code)]

use std::cell::{self, Cell};
use std::marker::PhantomPinned;
use std::mem::MaybeUninit;
use std::ops::{Deref, DerefMut};
use std::panic::{RefUnwindSafe, UnwindSafe};
use std::pin::Pin;
use std::ptr::{self, NonNull};
use std::task::{Poll, Waker, ready};

use super::parking::{FirstPanic, Verdict, keep_or_park};
use crate::engine::sys::WakerSlot;
use crate::engine::sys::sync::atomic::AtomicU8;
use crate::engine::sys::sync::atomic::Ordering::{Acquire, Release};
use crate::engine::sys::sync::{UnsafeCell, const_unless_modelled};
// The short lock has a model of its own. Its spinning would multiply these by hundreds.
#[cfg(all(test, fusee_loom))]
use crate::engine::sys::sync::{Mutex as ShortLock, MutexGuard as ShortGuard};
#[cfg(not(all(test, fusee_loom)))]
use crate::engine::sys::{ShortGuard, ShortLock};

/// The most waiters that one hold releases.
const BATCH: usize = if cfg!(all(test, fusee_loom)) { 2 } else { 16 };

const LISTED: u8 = 0;

/// Why a waiter was taken off the list.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Outcome {
    /// It was given something, which it must pass on if it is dropped.
    Chosen = 1,
    /// It was only told to look again.
    Roused = 2,
}

/// An end of the list.
#[derive(Clone, Copy)]
pub(crate) enum End {
    Oldest,
    Newest,
}

type Link = Option<NonNull<Entry>>;

struct Entry {
    stage: AtomicU8,
    links: UnsafeCell<Links>,
    waker: WakerSlot,
}

#[derive(Clone, Copy)]
struct Links {
    older: Link,
    newer: Link,
    ticket: u64,
}

impl Entry {
    #[inline(always)]
    fn new(stage: u8, older: Link, ticket: u64) -> Self {
        Self {
            stage: AtomicU8::new(stage),
            links: UnsafeCell::new(Links {
                older,
                newer: None,
                ticket,
            }),
            waker: WakerSlot::empty(),
        }
    }

    #[inline]
    fn outcome(&self) -> Option<Outcome> {
        // Acquire: pairs with the store in `Hold::release`.
        match self.stage.load(Acquire) {
            LISTED => None,
            stage if stage == Outcome::Chosen as u8 => Some(Outcome::Chosen),
            _ => Some(Outcome::Roused),
        }
    }
}

/// # Safety
///
/// The caller holds the lock of the list that `entry` is in, or `entry` is the caller's and in none.
#[inline]
unsafe fn with_links<R>(entry: NonNull<Entry>, act: impl FnOnce(&mut Links) -> R) -> R {
    // SAFETY: the entry is alive, since it leaves its list only under that lock.
    unsafe { (*entry.as_ptr()).links.with_mut(|links| act(&mut *links)) }
}

pub(crate) struct WaitList<S>(ShortLock<Guarded<S>>);

struct Guarded<S> {
    oldest: Link,
    newest: Link,
    state: S,
}

// SAFETY: the links point to entries, which any thread may use under the lock.
unsafe impl<S: Send> Send for Guarded<S> {}

// No user code runs under the lock, so a panic never leaves the state half changed.
impl<S> UnwindSafe for WaitList<S> {}
impl<S> RefUnwindSafe for WaitList<S> {}

impl<S> WaitList<S> {
    const_unless_modelled! {
        pub(crate) const fn new(state: S) -> Self {
            Self(ShortLock::new(Guarded { oldest: None, newest: None, state }))
        }
    }

    #[inline]
    pub(crate) fn lock(&self) -> Hold<'_, S> {
        let guard = self.0.lock();
        Hold { guard }
    }
}

/// The locked list. It dereferences to the state.
pub(crate) struct Hold<'a, S> {
    guard: ShortGuard<'a, Guarded<S>>,
}

impl<S> Hold<'_, S> {
    #[inline]
    pub(crate) fn has_waiters(&self) -> bool {
        self.guard.oldest.is_some()
    }

    /// The ticket of the waiter at `end`.
    #[inline]
    pub(crate) fn ticket(&self, end: End) -> Option<u64> {
        // SAFETY: the entry is in this list.
        Some(unsafe { with_links(self.entry(end)?, |links| links.ticket) })
    }

    /// Changes the ticket of the oldest waiter, if there is one.
    pub(crate) fn rewrite_oldest(&mut self, ticket: u64) {
        if let Some(entry) = self.guard.oldest {
            // SAFETY: the entry is in this list.
            unsafe { with_links(entry, |links| links.ticket = ticket) }
        }
    }

    /// Takes the waiter at `end` off the list. The caller wakes it once the hold is over.
    #[inline]
    pub(crate) fn release(&mut self, end: End, outcome: Outcome) -> Option<Waker> {
        let entry = self.entry(end)?;
        // SAFETY: the entry is in this list, and stays alive until its future sees the store.
        unsafe {
            let waker = self.unlink(entry);
            (*entry.as_ptr()).stage.store(outcome as u8, Release);
            Some(waker)
        }
    }

    /// Ends the hold, having released and woken the oldest waiters for as long as `is_due` accepts
    /// their tickets. It lets go of the lock between batches.
    ///
    /// The panic of a `Roused` waker goes on once all are woken. That of a `Chosen` one stops here,
    /// since whoever gives permits back may have a message in hand, which unwinding would lose.
    #[inline]
    pub(crate) fn release_while(self, outcome: Outcome, is_due: impl FnMut(&mut S, u64) -> bool) {
        if self.has_waiters() {
            self.release_batches(outcome, is_due);
        }
    }

    #[inline(never)]
    fn release_batches(mut self, outcome: Outcome, mut is_due: impl FnMut(&mut S, u64) -> bool) {
        let mut next = |hold: &mut Self| {
            let ticket = hold.ticket(End::Oldest)?;
            is_due(hold, ticket).then(|| hold.release(End::Oldest, outcome))?
        };
        let (lock, mut panic) = (ShortGuard::source(&self.guard), FirstPanic::default());
        loop {
            let first = next(&mut self);
            let Some(second) = first.as_ref().and_then(|_| next(&mut self)) else {
                drop(self);
                break panic.wake(first);
            };
            let mut batch = [const { None }; BATCH];
            (batch[0], batch[1]) = (first, Some(second));
            let mut count = 2;
            while let Some(waker) = (count < BATCH).then(|| next(&mut self)).flatten() {
                batch[count] = Some(waker);
                count += 1;
            }
            drop(self);
            for waker in &mut batch[..count] {
                panic.wake(waker.take());
            }
            if count < BATCH {
                break;
            }
            self = Hold { guard: lock.lock() };
        }
        if outcome == Outcome::Roused {
            panic.resume();
        }
    }

    #[inline]
    fn entry(&self, end: End) -> Link {
        match end {
            End::Oldest => self.guard.oldest,
            End::Newest => self.guard.newest,
        }
    }

    /// # Safety
    ///
    /// `room` is the caller's, pinned and in no list, and leaves this one before it is freed.
    #[inline]
    unsafe fn link(&mut self, room: NonNull<Entry>, ticket: u64, waker: Waker) {
        let older = self.guard.newest.replace(room);
        // SAFETY: nobody else knows `room` yet, and `older` is in this list.
        unsafe {
            room.write(Entry::new(LISTED, older, ticket));
            room.as_ref().waker.put(waker);
            match older {
                Some(older) => with_links(older, |links| links.newer = Some(room)),
                None => self.guard.oldest = Some(room),
            }
        }
    }

    /// # Safety
    ///
    /// `entry` is in this list.
    #[inline]
    unsafe fn unlink(&mut self, entry: NonNull<Entry>) -> Waker {
        // SAFETY: its neighbours are in the list too, and a listed entry has a waker.
        unsafe {
            let Links { older, newer, .. } = with_links(entry, |links| *links);
            match older {
                Some(older) => with_links(older, |links| links.newer = newer),
                None => self.guard.oldest = newer,
            }
            match newer {
                Some(newer) => with_links(newer, |links| links.older = older),
                None => self.guard.newest = older,
            }
            (*entry.as_ptr()).waker.take()
        }
    }
}

impl<S> Deref for Hold<'_, S> {
    type Target = S;

    #[inline]
    fn deref(&self) -> &S {
        &self.guard.state
    }
}

impl<S> DerefMut for Hold<'_, S> {
    #[inline]
    fn deref_mut(&mut self) -> &mut S {
        &mut self.guard.state
    }
}

/// The owner of a wait list.
pub(crate) trait Host {
    type State;

    fn list(&self) -> &WaitList<Self::State>;

    /// Follows the drop of a waiter, which had joined and had not seen its outcome, if it has one.
    fn waiter_left(&self, _hold: Hold<'_, Self::State>, _ticket: u64, _outcome: Option<Outcome>) {}
}

/// The part of a future that waits in the list of a [`Host`], which `H` borrows or shares.
pub(crate) struct Waiter<H: Deref<Target: Host>> {
    host: Option<H>,
    seat: Seat,
}

struct Seat {
    /// The address of the list, from joining it until the outcome is seen. Otherwise zero.
    list: Cell<usize>,
    /// Written on joining, so that a future that never waits does not pay for it (the "alone" rows).
    entry: cell::UnsafeCell<MaybeUninit<Entry>>,
    _pinned: PhantomPinned,
}

// SAFETY: the table above gives each part of the entry one writer at a time, and wakers are `Send`.
unsafe impl Send for Seat {}
// SAFETY: a shared `Waiter` has no method that reaches its seat.
unsafe impl Sync for Seat {}

impl Seat {
    #[inline]
    fn room(&self) -> NonNull<Entry> {
        NonNull::from(&self.entry).cast()
    }

    /// The entry, if the waiter has joined.
    #[inline]
    fn entry(&self) -> Option<&Entry> {
        // SAFETY: joining wrote it.
        (self.list.get() != 0).then(|| unsafe { self.room().as_ref() })
    }
}

impl<H: Deref<Target: Host>> Waiter<H> {
    #[inline(always)]
    pub(crate) fn new(host: H) -> Self {
        Self {
            host: Some(host),
            seat: Seat {
                list: Cell::new(0),
                entry: MaybeUninit::uninit().into(),
                _pinned: PhantomPinned,
            },
        }
    }

    #[inline(always)]
    pub(crate) fn place(self: Pin<&mut Self>) -> Place<'_, H::Target> {
        let Self { host, seat } = self.into_ref().get_ref();
        let host = host.as_deref().expect(FINISHED);
        Place { host, seat }
    }

    /// Gives the host back, once the wait is over.
    #[inline(always)]
    pub(crate) fn finish(self: Pin<&mut Self>) -> H {
        assert!(
            self.seat.entry().is_none(),
            "only an idle waiter can finish"
        );
        // SAFETY: only the seat is pinned.
        let this = unsafe { self.get_unchecked_mut() };
        this.host.take().expect(FINISHED)
    }
}

pub(crate) const FINISHED: &str = "this future has already completed; do not poll it again";

impl<H: Deref<Target: Host>> Drop for Waiter<H> {
    #[inline(always)]
    fn drop(&mut self) {
        if self.seat.entry().is_some() {
            // SAFETY: only a pinned waiter can have joined.
            unsafe { Pin::new_unchecked(self) }.place().leave();
        }
    }
}

/// A pinned [`Waiter`], for the length of a poll.
pub(crate) struct Place<'a, O: ?Sized> {
    pub(crate) host: &'a O,
    seat: &'a Seat,
}

impl<'a, O: Host + ?Sized> Place<'a, O> {
    #[inline]
    pub(crate) fn has_joined(&self) -> bool {
        self.seat.entry().is_some()
    }

    /// Takes the outcome and the ticket, if the waiter has been released. It is then idle again.
    #[inline]
    pub(crate) fn take_outcome(&mut self) -> Option<(Outcome, u64)> {
        let outcome = self.seat.entry()?.outcome()?;
        self.seat.list.set(0);
        // SAFETY: the entry is this waiter's, and in no list.
        Some((outcome, unsafe {
            with_links(self.seat.room(), |links| links.ticket)
        }))
    }

    /// Pending while the waiter is listed, and `waker` is then the one to be woken.
    #[inline(always)]
    pub(crate) fn poll_unlisted(&self, waker: &Waker) -> Poll<()> {
        match self.seat.entry() {
            Some(entry) if entry.outcome().is_none() && self.stays_listed(entry, waker) => {
                Poll::Pending
            }
            _ => Poll::Ready(()),
        }
    }

    /// Waits until the waiter is not listed, and [takes its outcome](Self::take_outcome).
    #[inline(always)]
    pub(crate) fn poll_outcome(&mut self, waker: &Waker) -> Poll<Option<(Outcome, u64)>> {
        ready!(self.poll_unlisted(waker));
        Poll::Ready(self.take_outcome())
    }

    /// Makes `waker` the one to be woken, unless the waiter has been released meanwhile.
    #[inline(never)]
    fn stays_listed(&self, entry: &Entry, waker: &Waker) -> bool {
        // SAFETY: joining put a waker there, and only this waiter puts one.
        if unsafe { entry.waker.holds(waker) } {
            return true;
        }
        let waker = waker.clone();
        let hold = self.lock_joined();
        if entry.outcome().is_some() {
            return false;
        }
        // SAFETY: the entry is listed, so it has a waker, and the lock keeps the list away.
        let stale = unsafe {
            let stale = entry.waker.take();
            entry.waker.put(waker);
            stale
        };
        drop(hold);
        drop(stale);
        true
    }

    #[inline(always)]
    pub(crate) fn reborrow(&mut self) -> Self {
        Self { ..*self }
    }

    /// Locks the list, and joins it with `ticket` if `must_wait`. The waiter must be idle.
    #[inline(always)]
    pub(crate) fn lock_or_join(
        &mut self,
        waker: &Waker,
        ticket: u64,
        must_wait: impl Fn(&Hold<'a, O::State>) -> bool,
    ) -> Poll<Hold<'a, O::State>> {
        self.reborrow()
            .join_if(self.host.list().lock(), waker, ticket, must_wait)
    }

    /// Like [`Self::lock_or_join`], given the locked list.
    #[inline(always)]
    pub(crate) fn join_if(
        self,
        hold: Hold<'a, O::State>,
        waker: &Waker,
        ticket: u64,
        must_wait: impl Fn(&Hold<'a, O::State>) -> bool,
    ) -> Poll<Hold<'a, O::State>> {
        assert!(!self.has_joined(), "only an idle waiter can join");
        let (list, seat) = (self.host.list(), self.seat);
        assert!(ptr::eq(ShortGuard::source(&hold.guard), &list.0));
        let judge = move |hold: &_| match must_wait(hold) {
            true => Verdict::Park,
            false => Verdict::Proceed,
        };
        let join = move |hold: &mut Hold<'a, O::State>, waker| {
            seat.list.set(ptr::from_ref(list).addr());
            // SAFETY: the waiter is pinned and was idle, and its drop leaves the list.
            unsafe { hold.link(seat.room(), ticket, waker) };
            None
        };
        keep_or_park(hold, waker, move || list.lock(), judge, join)
    }

    /// Leaves an idle waiter as if it had joined with `ticket` and been chosen at once.
    pub(crate) fn choose_itself(&mut self, ticket: u64) {
        assert!(!self.has_joined(), "only an idle waiter can join");
        let entry = Entry::new(Outcome::Chosen as u8, None, ticket);
        // SAFETY: no list knows an idle waiter's entry, and one with an outcome needs no waker.
        unsafe { self.seat.room().write(entry) };
        self.seat.list.set(ptr::from_ref(self.host.list()).addr());
    }

    /// Locks the list that the waiter has joined.
    fn lock_joined(&self) -> Hold<'a, O::State> {
        let list = self.host.list();
        if self.seat.list.get() != ptr::from_ref(list).addr() {
            // A host must keep to one list. Unwinding would free an entry that is still linked.
            std::process::abort();
        }
        list.lock()
    }

    #[inline(never)]
    fn leave(self) {
        let (mut hold, entry) = (self.lock_joined(), self.seat.room());
        // SAFETY: the waiter joined this list, and without an outcome it is still in it.
        let (outcome, ticket, waker) = unsafe {
            let outcome = entry.as_ref().outcome();
            let waker = outcome.is_none().then(|| hold.unlink(entry));
            (outcome, with_links(entry, |links| links.ticket), waker)
        };
        self.host.waiter_left(hold, ticket, outcome);
        drop(waker);
    }
}
