//! The merge: gives each lane that has values a turn, in the order that they became ready.

use std::collections::VecDeque;
use std::fmt;
use std::future::poll_fn;
use std::sync::Arc;
use std::task::{Context, Poll, ready};

use super::TryRecvError;
use super::lane::{AfterTurn, Outlet};
use crate::engine::budget;
use crate::engine::ready_list::ReadyList;
use crate::engine::waiting::{self, Wait};
use crate::sync::mpsc::queue::move_oldest;

/// The most values that a lane gives in a row while others wait. Taking several lets its sender
/// refill in one wake-up.
const LONGEST_TURN: usize = 64;

/// Receives from every lane of a [`fan_in`](super::fan_in()).
///
/// A lane's turn covers the values that it held when the turn began, 64 at most. So a lane that
/// becomes ready waits for at most one turn of each other lane.
///
/// Dropping the receiver drops the values not yet received, and hands waiting senders theirs back.
///
/// ```
/// # #[fusee::main(flavor = "current_thread")] async fn main() {
/// let (mut senders, mut receiver) = fusee::sync::fan_in(3, 8);
/// senders[2].send('a').await.unwrap();
/// senders[0].send('b').await.unwrap();
/// drop(senders);
///
/// let mut batch = Vec::new();
/// assert_eq!(receiver.recv_many(&mut batch, 100).await, 2);
/// assert_eq!(batch, ['a', 'b']);
/// assert_eq!(receiver.recv().await, None);
/// # }
/// ```
pub struct Receiver<T> {
    outlets: Vec<Outlet<T>>,
    ready: Arc<ReadyList>,
    /// Lanes taken from `ready` that wait for a turn.
    queued: VecDeque<usize>,
    /// The lane that has the turn, while `turn_left` is not zero.
    current: usize,
    /// How many more values `current` gives in this turn. Its ring has at least that many.
    turn_left: usize,
    /// Lanes not yet seen to be both drained and without a sender.
    open_lanes: usize,
    total_capacity: usize,
}

impl<T> Receiver<T> {
    pub(super) fn new(outlets: Vec<Outlet<T>>, capacity: usize, ready: Arc<ReadyList>) -> Self {
        Self {
            open_lanes: outlets.len(),
            total_capacity: capacity.saturating_mul(outlets.len()),
            outlets,
            ready,
            queued: VecDeque::new(),
            current: 0,
            turn_left: 0,
        }
    }

    /// Waits for a value. Gives `None` once every sender is gone and every lane is drained.
    ///
    /// # Cancel safety
    ///
    /// A cancelled call has taken no value.
    pub fn recv(&mut self) -> impl Future<Output = Option<T>> {
        waiting::on(Wait::Channel, poll_fn(|cx| self.poll_recv(cx)))
    }

    /// Polls [`recv`](Self::recv). Only the waker of the latest call is woken.
    #[inline]
    #[track_caller]
    pub fn poll_recv(&mut self, cx: &mut Context<'_>) -> Poll<Option<T>> {
        ready!(waiting::noted(Wait::Channel, self.poll_turn_or_end(cx)));
        Poll::Ready(self.try_recv().ok())
    }

    /// Takes a value if there is one. It needs no runtime.
    ///
    /// # Errors
    ///
    /// `Disconnected` once every sender is gone and every lane is drained, and otherwise `Empty`.
    #[inline]
    pub fn try_recv(&mut self) -> Result<T, TryRecvError> {
        if !self.has_turn() {
            return Err(match self.open_lanes {
                0 => TryRecvError::Disconnected,
                _ => TryRecvError::Empty,
            });
        }
        let value = self.outlets[self.current].take(VecDeque::pop_front);
        self.took(1);
        Ok(value.expect("a turn covers only values that are in the ring"))
    }

    /// Waits for a value, and appends up to `limit` of those at hand, from any lanes, to `buffer`.
    /// Gives their number, which is zero only once every sender is gone and every lane is drained.
    ///
    /// # Panics
    ///
    /// Panics if `limit` is zero, since the result would look like the end.
    ///
    /// # Cancel safety
    ///
    /// A cancelled call has taken no value.
    #[track_caller]
    pub fn recv_many(&mut self, buffer: &mut Vec<T>, limit: usize) -> impl Future<Output = usize> {
        assert!(
            limit > 0,
            "`recv_many` has a limit of zero: ask for at least one value"
        );
        waiting::on(
            Wait::Channel,
            poll_fn(move |cx| {
                self.poll_turn_or_end(cx)
                    .map(|()| self.take_many(buffer, limit))
            }),
        )
    }

    fn take_many(&mut self, buffer: &mut Vec<T>, limit: usize) -> usize {
        // Senders on other threads refill meanwhile, so a huge limit alone would not end the call.
        let limit = limit.min(self.total_capacity);
        let mut taken = 0;
        while taken < limit && self.has_turn() {
            let count = self.turn_left.min(limit - taken);
            buffer.reserve(count);
            self.outlets[self.current].take(|ring| move_oldest(ring, buffer, count));
            self.took(count);
            taken += count;
        }
        taken
    }

    /// Waits until a lane has the turn or none is open, and spends a unit of the task's budget.
    #[inline]
    fn poll_turn_or_end(&mut self, cx: &mut Context<'_>) -> Poll<()> {
        while !self.has_turn() && self.open_lanes > 0 {
            ready!(self.ready.poll_take(&mut self.queued, cx.waker()));
        }
        ready!(budget::poll_proceed(cx)).made_progress();
        Poll::Ready(())
    }

    #[inline]
    fn has_turn(&mut self) -> bool {
        self.turn_left > 0 || self.begin_turn()
    }

    /// Gives the turn to the first queued lane that has values, if there is one.
    fn begin_turn(&mut self) -> bool {
        loop {
            match self.queued.pop_front() {
                Some(lane) => self.current = lane,
                None if self.ready.take(&mut self.queued) => continue,
                None => return false,
            }
            self.turn_left = self.outlets[self.current].len().min(LONGEST_TURN);
            if self.turn_left > 0 {
                return true;
            }
            self.end_turn();
        }
    }

    #[inline]
    fn took(&mut self, count: usize) {
        self.turn_left -= count;
        if self.turn_left == 0 {
            self.end_turn();
        }
    }

    fn end_turn(&mut self) {
        match self.outlets[self.current].end_turn() {
            AfterTurn::Requeue => {
                // Behind the lanes that became ready during its turn.
                self.ready.take(&mut self.queued);
                self.queued.push_back(self.current);
            }
            AfterTurn::Leave => {}
            AfterTurn::Retire => self.open_lanes -= 1,
        }
    }
}

impl<T> Drop for Receiver<T> {
    fn drop(&mut self) {
        // Every sender hears before any value's destructor runs, in case one panics.
        let _unreceived: Vec<_> = self.outlets.iter().map(Outlet::close).collect();
        self.ready.forget_consumer();
    }
}

impl<T> fmt::Debug for Receiver<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Receiver")
            .field("lanes", &self.outlets.len())
            .finish_non_exhaustive()
    }
}
