//! A meeting point for a fixed number of tasks. A waiter's ticket is the round that it arrived in.

use std::fmt;
use std::task::{Poll, ready};

use super::base::wait::wait;
use super::base::wait_list::{Host, Outcome, WaitList, Waiter};
use crate::engine::waiting::Wait;

/// Holds tasks back until a given number of them have arrived. It can then be used again.
///
/// ```
/// use fusee::sync::Barrier;
///
/// # #[fusee::main(flavor = "current_thread")] async fn main() {
/// let barrier = Barrier::new(2);
/// let (first, second) = fusee::join!(barrier.wait(), barrier.wait());
/// assert_ne!(first.is_leader(), second.is_leader());
/// # }
/// ```
pub struct Barrier {
    list: WaitList<Attendance>,
    parties: usize,
}

#[derive(Default)]
pub(crate) struct Attendance {
    arrived: usize,
    round: u64,
}

/// What [`Barrier::wait`] gives.
#[derive(Clone, Debug)]
pub struct BarrierWaitResult(bool);

impl BarrierWaitResult {
    /// True for exactly one task in each round.
    pub fn is_leader(&self) -> bool {
        self.0
    }
}

impl Barrier {
    /// Creates a barrier for `n` tasks. Zero acts as one.
    pub fn new(n: usize) -> Self {
        Self {
            list: WaitList::new(Attendance::default()),
            parties: n,
        }
    }

    /// Waits until `n` tasks have arrived.
    ///
    /// # Cancel safety
    ///
    /// It is not cancel safe: a call that has been polled counts as an arrival, even if it is dropped.
    pub fn wait(&self) -> impl Future<Output = BarrierWaitResult> {
        let mut arrived_in = None;
        wait(Wait::Lock, Waiter::new(self), move |waiter, waker| {
            let mut place = waiter.place();
            let Some(round) = arrived_in.or_else(|| self.arrive()) else {
                return Poll::Ready(BarrierWaitResult(true));
            };
            arrived_in = Some(round);
            if ready!(place.poll_outcome(waker)).is_none() {
                ready!(place.lock_or_join(waker, round, |hold| hold.round == round));
            }
            Poll::Ready(BarrierWaitResult(false))
        })
    }

    /// Gives the round to wait for the end of, unless this arrival ends it.
    fn arrive(&self) -> Option<u64> {
        let mut hold = self.list.lock();
        let round = hold.round;
        hold.arrived += 1;
        if hold.arrived < self.parties {
            return Some(round);
        }
        (hold.arrived, hold.round) = (0, round + 1);
        hold.release_while(Outcome::Roused, |_, ticket| ticket <= round);
        None
    }
}

impl Host for Barrier {
    type State = Attendance;

    fn list(&self) -> &WaitList<Attendance> {
        &self.list
    }
}

impl fmt::Debug for Barrier {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Barrier")
            .field("n", &self.parties)
            .finish_non_exhaustive()
    }
}
