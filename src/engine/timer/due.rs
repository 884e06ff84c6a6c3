//! Entries whose deadline has passed, waiting to fire in order.
//!
//! A wheel does a bounded amount of work in one hold of its lock. What it has taken from the slots
//! and not yet fired stays here, where a drop can still find it.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use slab::Slab;

use super::entry::{Key, Linked, Place};

/// Room that is kept once a burst has passed.
const KEPT: usize = 4096;

#[derive(Default)]
pub(super) struct Due {
    /// Keys, with their index in `entries`.
    order: BinaryHeap<Reverse<(Key, usize)>>,
    /// A removed entry leaves `None` until its key comes up, so the heap never has to search.
    entries: Slab<Option<Linked>>,
}

impl Due {
    pub(super) fn is_empty(&self) -> bool {
        self.order.is_empty()
    }

    pub(super) fn push(&mut self, entry: Linked) {
        let index = self.entries.insert(Some(entry));
        entry.set_place(Place::Due(index));
        self.order.push(Reverse((entry.key(), index)));
    }

    pub(super) fn remove(&mut self, index: usize) {
        self.entries[index] = None;
    }

    /// Takes the first key if it is below `limit`, with its entry unless that was removed.
    pub(super) fn pop_below(&mut self, limit: Key) -> Option<Option<Linked>> {
        let &Reverse((_, index)) = self.order.peek().filter(|first| first.0.0 < limit)?;
        self.order.pop();
        let entry = self.entries.remove(index);
        if self.order.is_empty() && self.order.capacity() > KEPT {
            *self = Self::default();
        }
        Some(entry)
    }
}
