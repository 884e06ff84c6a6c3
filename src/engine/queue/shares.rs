//! Shares a worker's time between priorities.
//!
//! The highest priority with work runs, and each lower one earns credit for that time. One with a
//! [`QUANTUM`] of credit takes a turn, at [`PRICE`] times its length. So it gets a tenth of the
//! time, however long its polls are. Credit lapses when the higher priority runs dry, so a high
//! task that has just been woken never waits for it.

use std::cell::Cell;

use crate::engine::label::Priority::{self, High, Low, Normal};

const QUANTUM: i64 = 1_000_000;
const PRICE: i64 = 9;

/// A poll at `priority`, while `top` was the highest that had work.
#[derive(Clone, Copy)]
pub(super) struct Turn {
    pub(super) priority: Priority,
    top: Priority,
}

#[derive(Default)]
pub(super) struct Shares {
    /// By the priority that ran, and then the lower one that waited.
    credit: [[Cell<i64>; 2]; 3],
}

impl Shares {
    /// Calls `take` for each priority, in the order of their claims, until one has work.
    pub(super) fn choose<T>(&self, take: impl Fn(Priority) -> Option<T>) -> Option<(T, Turn)> {
        for top in [High, Normal, Low] {
            for (priority, credit) in self.below(top) {
                if credit.get() > QUANTUM {
                    match take(priority) {
                        Some(item) => return Some((item, Turn { priority, top })),
                        None => credit.set(0),
                    }
                }
            }
            if let Some(item) = take(top) {
                return Some((item, Turn { priority: top, top }));
            }
            self.below(top).for_each(|(_, credit)| credit.set(0));
        }
        None
    }

    pub(super) fn charge(&self, turn: Turn, nanos: u64) {
        for (priority, credit) in self.below(turn.top) {
            if turn.priority == turn.top {
                credit.set(credit.get() + nanos as i64);
            } else if turn.priority == priority {
                credit.set(credit.get() - PRICE * nanos as i64);
            }
        }
    }

    /// Only normal work has run for `nanos`. Credit lapses, and that much debt is paid. To forgive it
    /// all would give a low task a new turn each time that it waits, or runs on another worker.
    pub(super) fn settle(&self, nanos: u64) {
        for credit in self.credit.iter().flatten() {
            credit.set(credit.get().saturating_add_unsigned(nanos).min(0));
        }
    }

    fn below(&self, top: Priority) -> impl Iterator<Item = (Priority, &Cell<i64>)> {
        let lower = [Low, Normal].into_iter().zip(&self.credit[top as usize]);
        lower.take(top as usize)
    }
}

#[cfg(all(test, not(fusee_loom)))]
mod tests {
    use super::*;

    /// The percentage of time that each priority gets, if its polls take so many microseconds.
    fn percentages(polls: [Option<u64>; 3]) -> [u64; 3] {
        let (shares, mut spent) = (Shares::default(), [0; 3]);
        for _ in 0..500_000 {
            let (micros, turn) = shares.choose(|priority| polls[priority as usize]).unwrap();
            shares.charge(turn, micros * 1_000);
            spent[turn.priority as usize] += micros;
        }
        spent.map(|time| (time * 200 / spent.iter().sum::<u64>()).div_ceil(2))
    }

    #[test]
    fn each_lower_priority_gets_about_a_tenth_whatever_the_length_of_its_polls() {
        for low in [5, 50, 20_000] {
            assert_eq!(percentages([Some(low), Some(50), None]), [10, 90, 0]);
            assert_eq!(percentages([Some(low), None, Some(50)]), [10, 0, 90]);
            assert_eq!(percentages([Some(low), Some(3), Some(50)]), [9, 9, 82]);
        }
    }
}
