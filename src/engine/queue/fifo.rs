//! An unbounded first-in, first-out queue, whose memory follows its length.

use std::collections::VecDeque;

use super::lanes::{Item, Stamp, Stamped};
use crate::engine::label::Label;
use crate::engine::random;

/// Room that is kept once a burst has passed.
const KEPT: usize = 1 << 13;
/// How many items the task list reads in one hold of a lock.
const READ_AT_ONCE: usize = 512;

pub(super) struct Fifo<T> {
    items: VecDeque<Stamped<T>>,
    /// How many have left, which gives each item a position that lasts.
    taken: u64,
}

impl<T> Default for Fifo<T> {
    fn default() -> Self {
        Self {
            items: VecDeque::new(),
            taken: 0,
        }
    }
}

impl<T> Fifo<T> {
    pub(super) fn len(&self) -> usize {
        self.items.len()
    }

    pub(super) fn oldest(&self) -> Option<Stamp> {
        self.items.front().map(|entry| entry.stamp)
    }

    pub(super) fn push(&mut self, entry: Stamped<T>) {
        self.items.push_back(entry);
    }

    pub(super) fn pop(&mut self) -> Option<Stamped<T>> {
        let room = self.items.capacity();
        if room > KEPT && self.items.len() < room / 8 {
            self.items.shrink_to(room / 4);
        }
        let entry = self.items.pop_front()?;
        self.taken += 1;
        Some(entry)
    }

    /// Takes any item. The newest fills its place, so no item moves back.
    pub(super) fn pop_any(&mut self) -> Option<Stamped<T>> {
        let count = self.items.len().max(1) as u32;
        self.items.swap_remove_back(random::below(count) as usize)
    }
}

/// Appends the labels of the items that are queued now. `lend` holds the queue's lock for a call.
pub(super) fn read_labels<T: Item>(
    labels: &mut Vec<Label>,
    lend: impl Fn(&mut dyn FnMut(&Fifo<T>)),
) {
    let mut unread = 0..0;
    lend(&mut |fifo| unread = fifo.taken..fifo.taken + fifo.len() as u64);
    while !unread.is_empty() {
        labels.reserve(READ_AT_ONCE);
        lend(&mut |fifo| {
            unread.start = unread.start.max(fifo.taken);
            let rest = fifo.items.iter().skip((unread.start - fifo.taken) as usize);
            labels.extend(
                rest.take(READ_AT_ONCE)
                    .filter_map(|entry| entry.item.label()),
            );
            unread.start += READ_AT_ONCE as u64;
        });
        // A worker that sleeps on the lock would otherwise find it taken again.
        std::thread::yield_now();
    }
}
