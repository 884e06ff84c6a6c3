//! Permits, handed out first come, first served: the semaphore, both locks, and a channel's room.
//!
//! A waiter's ticket is the number that it wants. Whoever gives permits back takes that many out of
//! the pool for the oldest waiter and releases it as `Chosen`, so nobody can get in before it runs.
//! While anyone waits, what is free is being saved up for the oldest, and is not available.
//! A waiter that finds the pool closed gives back what it was given or had saved up.

use std::mem;
use std::ops::Deref;
use std::pin::Pin;
use std::task::{Context, Poll, Waker, ready};

use pin_project_lite::pin_project;

use super::wait_list::{Hold, Host, Outcome, Place, WaitList, Waiter};
use crate::engine::budget::{self, poll_step};
use crate::engine::sys::sync::atomic::AtomicBool;
use crate::engine::sys::sync::atomic::Ordering::{Acquire, Release};
use crate::engine::sys::sync::const_unless_modelled;
use crate::engine::waiting::{self, Wait};

/// The permits, and an `X` that shares their lock.
pub(crate) struct Pool<X = ()> {
    list: WaitList<Stock<X>>,
    /// Set under the lock.
    is_closed: AtomicBool,
}

pub(crate) struct Stock<X> {
    free: usize,
    pub(crate) extra: X,
}

pub(crate) type PoolHold<'a, X> = Hold<'a, Stock<X>>;

/// Why there are no permits to be had.
#[derive(PartialEq)]
pub(crate) enum Refusal {
    Closed,
    Exhausted,
}

impl<X> Pool<X> {
    const_unless_modelled! {
        pub(crate) const fn new(free: usize, extra: X) -> Self {
            Self {
                list: WaitList::new(Stock { free, extra }),
                is_closed: AtomicBool::new(false),
            }
        }
    }

    #[inline]
    pub(crate) fn lock(&self) -> PoolHold<'_, X> {
        self.list.lock()
    }

    #[inline]
    pub(crate) fn is_closed(&self) -> bool {
        // Acquire: pairs with `close`.
        self.is_closed.load(Acquire)
    }

    /// Refuses every waiter, now and from now on.
    pub(crate) fn close(&self) {
        let mut hold = self.lock();
        self.is_closed.store(true, Release);
        if hold.has_waiters() {
            // What was saved up is the oldest waiter's until it learns of the refusal.
            let saved = hold.free as u64;
            hold.rewrite_oldest(saved);
            hold.give(0);
            self.lock().release_while(Outcome::Roused, |_, _| true);
        }
    }

    /// Takes `count` permits, and leaves the pool locked.
    #[inline]
    pub(crate) fn try_take(&self, count: usize) -> Result<PoolHold<'_, X>, Refusal> {
        self.take_from(self.lock(), count)
    }

    #[inline]
    fn take_from<'a>(
        &self,
        mut hold: PoolHold<'a, X>,
        count: usize,
    ) -> Result<PoolHold<'a, X>, Refusal> {
        if self.is_closed() {
            return Err(Refusal::Closed);
        }
        if hold.available() < count {
            return Err(Refusal::Exhausted);
        }
        hold.free -= count;
        Ok(hold)
    }
}

impl<X> PoolHold<'_, X> {
    #[inline]
    pub(crate) fn available(&self) -> usize {
        if self.has_waiters() { 0 } else { self.free }
    }

    /// Takes as many as are available, up to `most`.
    pub(crate) fn take_up_to(&mut self, most: usize) -> usize {
        let count = self.available().min(most);
        self.free -= count;
        count
    }

    /// Ends the hold, having added `count` permits and served the waiters that they satisfy.
    #[inline]
    pub(crate) fn give(mut self, count: usize) {
        self.free = self.free.saturating_add(count);
        self.release_while(Outcome::Chosen, |stock, wanted| {
            let left = stock.free.checked_sub(wanted as usize);
            left.map(|left| stock.free = left).is_some()
        });
    }
}

/// The owner of a pool.
pub(crate) trait Lender {
    type Extra;

    const WAIT: Wait = Wait::Lock;

    fn pool(&self) -> &Pool<Self::Extra>;

    /// Ends the hold, having put back `count` permits that were taken.
    #[inline]
    fn give_back(&self, hold: PoolHold<'_, Self::Extra>, count: usize) {
        hold.give(count);
    }
}

impl<X> Lender for Pool<X> {
    type Extra = X;

    #[inline]
    fn pool(&self) -> &Self {
        self
    }
}

impl<L: Lender + ?Sized> Host for L {
    type State = Stock<L::Extra>;

    #[inline]
    fn list(&self) -> &WaitList<Self::State> {
        &self.pool().list
    }

    fn waiter_left(&self, hold: Hold<'_, Self::State>, wanted: u64, outcome: Option<Outcome>) {
        // Even none may serve a small waiter that stood behind this one.
        let was_chosen = outcome == Some(Outcome::Chosen);
        self.give_back(hold, if was_chosen { wanted as usize } else { 0 });
    }
}

impl<'a, L: Lender + ?Sized> Place<'a, L> {
    /// Waits for `count` permits, and fails only if the pool is closed. If there was no need to wait,
    /// the pool is still locked.
    #[inline(always)]
    pub(crate) fn poll_take(
        mut self,
        count: usize,
        waker: &Waker,
    ) -> Poll<Result<Option<PoolHold<'a, L::Extra>>, Refusal>> {
        let pool = self.host.pool();
        Poll::Ready(match ready!(self.poll_outcome(waker)) {
            None => {
                let mut hold = pool.lock();
                if hold.available() < count || pool.is_closed() {
                    hold = ready!(self.queue_if_short(hold, count, waker));
                    return Poll::Ready(pool.take_from(hold, count).map(Some));
                }
                hold.free -= count;
                Ok(Some(hold))
            }
            Some((Outcome::Chosen, _)) if !pool.is_closed() => Ok(None),
            Some((outcome, ticket)) => {
                refuse(self.host, ticket, outcome);
                Err(Refusal::Closed)
            }
        })
    }

    /// Joins the pool's queue if it is open and has fewer than `count` permits, or else keeps it locked.
    #[inline(never)]
    fn queue_if_short(
        self,
        hold: PoolHold<'a, L::Extra>,
        count: usize,
        waker: &Waker,
    ) -> Poll<PoolHold<'a, L::Extra>> {
        let pool = self.host.pool();
        let must_wait = move |hold: &PoolHold<'_, _>| hold.available() < count && !pool.is_closed();
        self.join_if(hold, waker, count as u64, must_wait)
    }

    /// Takes the permits or joins the queue in a poll that has no budget, so that the yield costs no
    /// place in it. Pending if it has to wait in any case.
    #[cold]
    fn keep_place(mut self, count: usize, waker: &Waker) -> Poll<()> {
        let pool = self.host.pool();
        if count > 0 && !self.has_joined() {
            // Joining while permits are free would hide them all from other threads.
            let hold = ready!(self.reborrow().queue_if_short(pool.lock(), count, waker));
            if pool.take_from(hold, count).is_ok() {
                self.choose_itself(count as u64);
            }
        }
        self.poll_unlisted(waker)
    }
}

/// Gives back what a waiter of a closed pool was left with.
#[cold]
fn refuse(lender: &(impl Lender + ?Sized), ticket: u64, outcome: Outcome) {
    lender.waiter_left(lender.pool().lock(), ticket, Some(outcome));
}

/// A future that wants `count` permits. `step` polls for them with [`Place::poll_take`].
#[inline(always)]
pub(crate) fn request<H, F, R>(lender: H, count: usize, step: F) -> Request<H, F>
where
    H: Deref<Target: Lender>,
    F: FnMut(Pin<&mut Waiter<H>>, usize, &Waker) -> Poll<R>,
{
    let waiter = Waiter::new(lender);
    Request {
        waiter,
        count,
        step,
    }
}

pin_project! {
    pub(crate) struct Request<H, F>
    where
        H: Deref,
        H::Target: Lender,
    {
        #[pin]
        waiter: Waiter<H>,
        count: usize,
        step: F,
    }
}

impl<H, F, R> Future for Request<H, F>
where
    H: Deref<Target: Lender>,
    F: FnMut(Pin<&mut Waiter<H>>, usize, &Waker) -> Poll<R>,
{
    type Output = R;

    #[inline(always)]
    #[track_caller]
    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<R> {
        let mut this = self.project();
        if !budget::has_budget_remaining() {
            let place = this.waiter.as_mut().place();
            ready!(waiting::noted(
                H::Target::WAIT,
                place.keep_place(*this.count, cx.waker())
            ));
        }
        poll_step(
            H::Target::WAIT,
            cx,
            #[inline(always)]
            |waker| (this.step)(this.waiter, *this.count, waker),
        )
    }
}

/// Waits for `count` permits, and tells `finish` whether it has them to give back.
#[inline]
pub(crate) fn take<H: Deref<Target: Lender>, R>(
    lender: H,
    count: usize,
    finish: impl Fn(H, Result<usize, Refusal>) -> R,
) -> impl Future<Output = R> {
    request(
        lender,
        count,
        #[inline(always)]
        move |mut waiter, count, waker| {
            let taken = ready!(waiter.as_mut().place().poll_take(count, waker)).map(|_hold| count);
            Poll::Ready(finish(waiter.finish(), taken))
        },
    )
}

/// Permits taken from the pool behind `H`. Dropping it gives them back.
pub(crate) struct Claim<H: Deref<Target: Lender>> {
    lender: H,
    count: usize,
}

impl<H: Deref<Target: Lender>> Claim<H> {
    #[inline]
    pub(crate) fn try_take(lender: H, count: usize) -> Result<Self, Refusal> {
        drop(lender.pool().try_take(count)?);
        Ok(Self { lender, count })
    }

    /// Waits for `count` permits, and passes them through `finish`.
    #[inline]
    pub(crate) fn take<R>(
        lender: H,
        count: usize,
        finish: impl Fn(Result<Self, Refusal>) -> R,
    ) -> impl Future<Output = R> {
        take(lender, count, move |lender, taken| {
            finish(taken.map(|count| Self { lender, count }))
        })
    }

    #[inline]
    pub(crate) fn lender(&self) -> &H {
        &self.lender
    }

    pub(crate) fn count(&self) -> usize {
        self.count
    }

    /// Lets go of the permits without giving them back, and returns their number.
    pub(crate) fn forget(mut self) -> usize {
        mem::take(&mut self.count)
    }

    /// Gives back all but one.
    pub(crate) fn keep_one(&mut self) {
        let surplus = mem::replace(&mut self.count, 1) - 1;
        self.lender.pool().lock().give(surplus);
    }

    #[track_caller]
    pub(crate) fn merge(&mut self, other: Self) {
        assert!(
            std::ptr::eq(self.lender.pool(), other.lender.pool()),
            "these permits are from different semaphores; merge only those of one"
        );
        self.count += other.forget();
    }

    pub(crate) fn split(&mut self, count: usize) -> Option<Self>
    where
        H: Clone,
    {
        self.count = self.count.checked_sub(count)?;
        let lender = self.lender.clone();
        Some(Self { lender, count })
    }
}

impl<'a, L: Lender<Extra = ()> + ?Sized> Claim<&'a L> {
    /// The same claim, with the lender's type forgotten.
    #[inline]
    pub(crate) fn erase(self) -> Claim<&'a Pool> {
        Claim {
            lender: self.lender.pool(),
            count: self.forget(),
        }
    }
}

impl<H: Deref<Target: Lender>> Drop for Claim<H> {
    #[inline]
    fn drop(&mut self) {
        if self.count > 0 {
            self.lender.give_back(self.lender.pool().lock(), self.count);
        }
    }
}
