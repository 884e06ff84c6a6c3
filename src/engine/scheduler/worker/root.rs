//! How the future of a `block_on` that drives a worker, its *root*, takes turns with the tasks.

use std::cell::Cell;

use crate::engine::queue::{Lane, RunQueue, Stamp};
use crate::engine::random;
use crate::engine::scheduler::shared::Task;

/// A woken root lets this many tasks run first, even ones woken after it. Tests written for Tokio
/// count on one yield to let a short chain of tasks finish.
const CHAIN: u32 = 61;

#[derive(Default)]
pub(super) struct Root {
    /// Tells the driving caller's waker from others. Zero if there is no such caller.
    caller: Cell<usize>,
    /// Its place in the queue, if it is woken.
    place: Cell<Option<(Lane, Stamp)>>,
    /// How many more tasks may run first, whatever their place.
    may_overtake: Cell<u32>,
}

impl Root {
    pub(super) fn set_caller(&self, caller: usize) {
        self.caller.set(caller);
        self.place.set(None);
    }

    pub(super) fn is(&self, caller: usize) -> bool {
        self.caller.get() == caller
    }

    #[inline]
    pub(super) fn is_woken(&self) -> bool {
        self.place.get().is_some()
    }

    /// `keeps_place` is for timers and I/O, whose order the root shares with the tasks.
    pub(super) fn wake(&self, queue: &RunQueue<Task>, keeps_place: bool) {
        if self.caller.get() != 0 && !self.is_woken() {
            self.take_place(Lane::Woken, queue);
            self.may_overtake.set(match keeps_place {
                _ if random::is_seeded() => random::below(queue.injector().len() as u32 + 3),
                true => 0,
                false => CHAIN,
            });
        }
    }

    /// Goes behind everything that is runnable now, if it has woken itself.
    pub(super) fn go_last(&self, queue: &RunQueue<Task>) {
        if self.place.take().is_some() {
            self.wake(queue, false);
            self.take_place(Lane::Backlog, queue);
        }
    }

    fn take_place(&self, lane: Lane, queue: &RunQueue<Task>) {
        self.place.set(Some((lane, queue.reserve_place(lane))));
    }

    /// A task has yielded, and must not come back before the root.
    #[inline]
    pub(super) fn hold_place(&self) {
        if self.is_woken() && !random::is_seeded() {
            self.may_overtake.set(0);
        }
    }

    /// Whether the root goes next. If not, it counts the task that does.
    #[inline]
    pub(super) fn is_next(&self, queue: &RunQueue<Task>) -> bool {
        let Some((lane, stamp)) = self.place.get() else {
            return false;
        };
        let may_overtake = self.may_overtake.get();
        self.may_overtake.set(may_overtake.saturating_sub(1));
        (may_overtake == 0 || !queue.may_delay(stamp)) && !queue.has_items_before(lane, stamp)
    }

    pub(super) fn start_poll(&self) {
        self.place.set(None);
    }
}
