//! A signal that carries no data.
//!
//! `notify_waiters` starts a new *round*. A waiter's ticket is the round in which it was made, and
//! one with an older ticket counts as notified, even while it is still in the list waiting for its
//! batch. So the call takes effect at one moment, however many holds its wake-ups need.

use std::fmt;
use std::ops::Deref;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, Waker, ready};

use pin_project_lite::pin_project;

use super::base::parking::wake;
use super::base::wait::wait;
use super::base::wait_list::{End, Hold, Host, Outcome, Place, WaitList, Waiter};
use crate::engine::contain::contain;
use crate::engine::sys::sync::atomic::AtomicU64;
use crate::engine::sys::sync::atomic::Ordering::{Acquire, Release};
use crate::engine::sys::sync::const_unless_modelled;
use crate::engine::waiting::{self, Wait};

/// Wakes one waiting task, or all of them.
///
/// If nobody is waiting, [`notify_one`](Self::notify_one) stores a permit, one at most, which ends
/// the next wait at once. So a lone consumer that checks its condition and then waits misses nothing.
///
/// ```
/// use std::sync::Arc;
/// use fusee::sync::Notify;
///
/// # #[fusee::main(flavor = "current_thread")] async fn main() {
/// let stop = Arc::new(Notify::new());
/// let worker = fusee::spawn(stop.clone().notified_owned());
/// stop.notify_one();
/// worker.await.unwrap();
/// # }
/// ```
pub struct Notify {
    list: WaitList<State>,
    /// Changed under the lock.
    round: AtomicU64,
}

pub(crate) struct State {
    has_permit: bool,
    /// Where the latest single notification went. One whose waiter is dropped goes there too.
    end: End,
}

impl Notify {
    /// Creates one with no permit.
    pub fn new() -> Self {
        Self::const_new()
    }

    const_unless_modelled! {
        /// Like [`new`](Self::new), for a `static`.
        pub const fn const_new() -> Self {
            Self {
                list: WaitList::new(State { has_permit: false, end: End::Oldest }),
                round: AtomicU64::new(0),
            }
        }
    }

    /// Waits for a notification.
    ///
    /// The future hears [`notify_waiters`](Self::notify_waiters) from this call on. It joins the
    /// queue for [`notify_one`](Self::notify_one) when it is first polled or
    /// [enabled](Notified::enable).
    ///
    /// # Cancel safety
    ///
    /// A cancelled call gives up its place, and passes on a notification that was meant for it alone.
    #[inline]
    pub fn notified(&self) -> Notified<'_> {
        let listener = Listener::new(self);
        Notified { listener }
    }

    /// Like [`notified`](Self::notified), with a future that borrows nothing.
    pub fn notified_owned(self: Arc<Self>) -> OwnedNotified {
        let listener = Listener::new(self);
        OwnedNotified { listener }
    }

    /// Wakes the task that has waited longest, or else stores the permit.
    #[inline]
    pub fn notify_one(&self) {
        self.choose(self.list.lock(), End::Oldest);
    }

    /// Wakes the task that began to wait last, or else stores the permit.
    pub fn notify_last(&self) {
        self.choose(self.list.lock(), End::Newest);
    }

    /// Completes every [`Notified`] that exists now. It stores no permit.
    #[inline]
    pub fn notify_waiters(&self) {
        let hold = self.list.lock();
        let round = self.round() + 1;
        self.round.store(round, Release);
        hold.release_while(Outcome::Roused, |_, ticket| ticket < round);
    }

    #[inline]
    fn choose(&self, mut hold: Hold<'_, State>, end: End) {
        hold.end = end;
        match hold.ticket(end) {
            None => hold.has_permit = true,
            Some(ticket) if ticket == self.round() => {
                let waker = hold.release(end, Outcome::Chosen);
                drop(hold);
                wake(waker);
            }
            Some(_) => self.choose_after_round(hold, end),
        }
    }

    /// Helps `notify_waiters` to clear the list, since its waiters need no second notification.
    #[cold]
    fn choose_after_round<'a>(&'a self, mut hold: Hold<'a, State>, end: End) {
        while hold.ticket(end).is_some_and(|ticket| ticket < self.round()) {
            contain(|| hold.release_while(Outcome::Roused, |_, ticket| ticket < self.round()));
            hold = self.list.lock();
        }
        self.choose(hold, end);
    }

    #[inline]
    fn round(&self) -> u64 {
        // Acquire: pairs with `notify_waiters`.
        self.round.load(Acquire)
    }

    /// Waits until `check` gives a value. Whoever may have made it do so calls `notify_waiters`.
    #[inline]
    pub(super) fn until<R>(
        &self,
        kind: Wait,
        mut check: impl FnMut() -> Option<R>,
    ) -> impl Future<Output = R> {
        wait(kind, Waiter::new(self), move |waiter, waker| {
            waiter.place().poll_until(waker, &mut check)
        })
    }
}

impl Place<'_, Notify> {
    /// Polls [`Notify::until`].
    #[inline]
    pub(super) fn poll_until<R>(
        mut self,
        waker: &Waker,
        mut check: impl FnMut() -> Option<R>,
    ) -> Poll<R> {
        let notify = self.host;
        ready!(self.poll_outcome(waker));
        loop {
            // Read first, so that a change that the check misses ends this round.
            let round = notify.round();
            if let Some(result) = check() {
                return Poll::Ready(result);
            }
            ready!(self.lock_or_join(waker, round, |_| notify.round() == round));
        }
    }
}

impl Host for Notify {
    type State = State;

    #[inline]
    fn list(&self) -> &WaitList<State> {
        &self.list
    }

    fn waiter_left(&self, hold: Hold<'_, State>, _round: u64, outcome: Option<Outcome>) {
        if outcome == Some(Outcome::Chosen) {
            let end = hold.end;
            self.choose(hold, end);
        }
    }
}

impl Default for Notify {
    fn default() -> Self {
        Self::new()
    }
}

impl fmt::Debug for Notify {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Notify").finish_non_exhaustive()
    }
}

/// A round that never comes, and so always counts as over.
const NOTIFIED: u64 = u64::MAX;

pin_project! {
    struct Listener<H>
    where
        H: Deref<Target = Notify>,
    {
        #[pin]
        waiter: Waiter<H>,
        // The round that it was made in, or `NOTIFIED`.
        round: u64,
    }
}

impl<H: Deref<Target = Notify>> Listener<H> {
    #[inline]
    fn new(notify: H) -> Self {
        Self {
            round: notify.round(),
            waiter: Waiter::new(notify),
        }
    }

    /// Whether it has been notified. If not it is in the list, with `waker` if there is one.
    #[inline(always)]
    fn listen(self: Pin<&mut Self>, waker: Option<&Waker>) -> bool {
        let this = self.project();
        let mut place = this.waiter.place();
        let (notify, round) = (place.host, *this.round);
        // Read before the outcome: a waiter that was chosen in its own round must use that up.
        let is_round_over = notify.round() != round;
        let is_notified = if place.has_joined() {
            let is_released = match waker {
                Some(waker) => place.poll_outcome(waker).is_ready(),
                None => place.take_outcome().is_some(),
            };
            is_released || is_round_over
        } else {
            let must_wait =
                move |hold: &Hold<'_, State>| !hold.has_permit && notify.round() == round;
            let waker = waker.unwrap_or(Waker::noop());
            let use_permit = |mut hold: Hold<'_, State>| hold.has_permit &= notify.round() != round;
            is_round_over
                || (place.lock_or_join(waker, round, must_wait).map(use_permit)).is_ready()
        };
        if is_notified {
            *this.round = NOTIFIED;
        }
        is_notified
    }
}

macro_rules! notified {
    ($(#[$doc:meta])* $name:ident $(<$borrow:lifetime>)?, $notify:ty) => {
        pin_project! {
            $(#[$doc])*
            ///
            /// Once it is ready, it stays ready.
            #[must_use = "a future does nothing until it is awaited"]
            pub struct $name $(<$borrow>)? {
                #[pin]
                listener: Listener<$notify>,
            }
        }

        impl $(<$borrow>)? $name $(<$borrow>)? {
            /// Joins the queue for [`Notify::notify_one`] without waiting, and returns whether
            /// the future is ready.
            ///
            /// Where several consumers check a condition and then wait, each calls this before its
            /// check. Otherwise two notifications in between would leave only one permit.
            pub fn enable(self: Pin<&mut Self>) -> bool {
                self.project().listener.listen(None)
            }
        }

        impl $(<$borrow>)? Future for $name $(<$borrow>)? {
            type Output = ();

            #[inline(always)]
            #[track_caller]
            fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<()> {
                if self.project().listener.listen(Some(cx.waker())) {
                    return Poll::Ready(());
                }
                waiting::note(Wait::Channel);
                Poll::Pending
            }
        }

        impl $(<$borrow>)? fmt::Debug for $name $(<$borrow>)? {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.debug_struct(stringify!($name)).finish_non_exhaustive()
            }
        }
    };
}

notified! {
    /// The future of [`Notify::notified`].
    Notified<'a>, &'a Notify
}

notified! {
    /// The future of [`Notify::notified_owned`].
    OwnedNotified, Arc<Notify>
}
