//! The two lanes that each priority has, and the rule that merges them.
//!
//! Every item is stamped with the time, so the lanes together are one first-in, first-out queue.
//! There is one exception. Once polls from the backlog have used up an [`ALLOWANCE`], woken items
//! overtake it, until the first that was woken an allowance later. So:
//!
//! - a woken item waits for at most two allowances of the backlog, or one poll;
//! - the backlog gets an allowance for each pass through the woken lane, and never starves;
//! - the backlog never overtakes, so a yield lets everything that was runnable go first.

use std::cell::Cell;
use std::ops::Range;

use crate::engine::label::{Label, Priority};
use crate::engine::timer::{Tick, real_now_or_later};

const ALLOWANCE: u64 = 500_000;
/// One wake in this many has its wait measured. A prime, so that it follows no cycle of tasks.
const SAMPLED_ONE_IN: u8 = 61;

/// What a queue needs to know of the things in it.
pub(crate) trait Item {
    fn priority(&self) -> Priority;

    /// For the task list, if the item may be found nowhere else.
    fn label(&self) -> Option<Label>;
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Lane {
    /// Tasks that a timer, a socket or a message has woken.
    Woken,
    /// Tasks that were spawned, or have yielded.
    Backlog,
}

/// When an item was queued: a recent reading of the clock. An odd one is fresh, and is a sample.
pub(crate) type Stamp = Tick;

pub(super) struct Stamped<T> {
    pub(super) item: T,
    pub(super) stamp: Stamp,
}

/// Makes stamps that increase, mostly without reading the clock.
#[derive(Default)]
pub(super) struct Stamper {
    last: Cell<Stamp>,
    until_sample: Cell<u8>,
}

impl Stamper {
    #[inline]
    pub(super) fn last(&self) -> Stamp {
        self.last.get()
    }

    #[inline]
    pub(super) fn advance_to(&self, time: Tick) {
        self.last.set(self.last.get().max(time));
    }

    #[inline]
    pub(super) fn next(&self, lane: Lane) -> Stamp {
        if lane == Lane::Woken {
            let Some(left) = self.until_sample.get().checked_sub(1) else {
                return self.next_sample();
            };
            self.until_sample.set(left);
        }
        self.last.set((self.last.get() | 1) + 1);
        self.last.get()
    }

    #[cold]
    fn next_sample(&self) -> Stamp {
        self.until_sample.set(SAMPLED_ONE_IN - 1);
        self.advance_to(real_now_or_later());
        self.next(Lane::Backlog) | 1
    }
}

/// Decides which lane goes next.
#[derive(Default)]
pub(super) struct Turns {
    used: Cell<u64>,
    /// When the last poll that used the allowance ended.
    used_at: Cell<Tick>,
}

impl Turns {
    /// Takes the stamp at the head of each lane.
    #[inline]
    pub(super) fn choose(
        &self,
        woken: Option<Stamp>,
        backlog: impl FnOnce() -> Option<Stamp>,
    ) -> Lane {
        let overtakes = |woken| {
            backlog().is_none_or(|backlog| woken <= backlog) || !self.backlog_may_delay(woken)
        };
        if woken.is_some_and(overtakes) {
            Lane::Woken
        } else {
            Lane::Backlog
        }
    }

    #[inline]
    pub(super) fn backlog_may_delay(&self, woken: Stamp) -> bool {
        if woken > self.used_at.get() + ALLOWANCE {
            self.used.set(0);
        }
        self.used.get() < ALLOWANCE
    }

    /// Counts the time of a poll of an item that joined the backlog at `stamp`.
    #[inline]
    pub(super) fn charge(&self, stamp: Stamp, &Range { start, end }: &Range<Tick>) {
        // A lane that moves this fast is no backlog, however long it keeps moving.
        let moves_fast = start < stamp + ALLOWANCE / 2;
        let earlier = if moves_fast { 0 } else { self.used.get() };
        self.used.set(earlier + (end - start));
        self.used_at.set(end);
    }
}
