//! A queue that never allocates, frees or copies in bulk, so that it can live under a short lock.
//!
//! It is a chain of rings. Its user adds a ring when the last is full, and takes the first away
//! when that is spent. Rings grow with the backlog, so a steady load soon fits in one.

use std::collections::{LinkedList, VecDeque};
use std::mem;

/// The size of the largest ring, which is also the most that an empty queue keeps.
const RING_BYTES: usize = 16 << 10;

const SMALLEST_RING: usize = if cfg!(all(test, fusee_loom)) { 1 } else { 4 };

/// One ring, in the allocation that links it into the chain.
pub(super) type Ring<T> = LinkedList<VecDeque<T>>;

pub(super) struct Queue<T> {
    first: VecDeque<T>,
    /// Only the last of these can be empty.
    later: LinkedList<VecDeque<T>>,
    len: usize,
}

impl<T> Default for Queue<T> {
    fn default() -> Self {
        Self {
            first: VecDeque::new(),
            later: LinkedList::new(),
            len: 0,
        }
    }
}

impl<T> Queue<T> {
    /// Allocates the next ring for a queue of `len` values that may hold `limit`.
    pub(super) fn new_ring(len: usize, limit: usize) -> Ring<T> {
        let largest = RING_BYTES / size_of::<T>().max(1);
        let slots = len.saturating_mul(2).max(SMALLEST_RING);
        Ring::from([VecDeque::with_capacity(
            slots.min(largest).min(limit).max(1),
        )])
    }

    #[inline]
    pub(super) fn len(&self) -> usize {
        self.len
    }

    #[inline]
    pub(super) fn needs_ring(&self) -> bool {
        let last = self.later.back().unwrap_or(&self.first);
        last.len() == last.capacity()
    }

    /// Moves `ring` into the chain if it is still needed. The caller frees what is left in it.
    pub(super) fn add_ring(&mut self, ring: &mut Ring<T>) {
        match ring.front_mut() {
            Some(new) if self.first.capacity() == 0 => mem::swap(&mut self.first, new),
            _ if self.needs_ring() => self.later.append(ring),
            _ => {}
        }
    }

    /// Only if it does not [need a ring](Self::needs_ring).
    #[inline]
    pub(super) fn push(&mut self, value: T) {
        let last = self.later.back_mut().unwrap_or(&mut self.first);
        last.push_back(value);
        self.len += 1;
    }

    /// Takes the oldest value. With `None` and a length above zero, the first ring is spent.
    #[inline]
    pub(super) fn pop(&mut self) -> Option<T> {
        let value = self.first.pop_front()?;
        self.len -= 1;
        Some(value)
    }

    /// Moves up to `most` values from the first ring to the spare capacity of `buffer`.
    pub(super) fn pop_into(&mut self, buffer: &mut Vec<T>, most: usize) -> usize {
        let count = (self.first.len().min(most)).min(buffer.capacity() - buffer.len());
        move_oldest(&mut self.first, buffer, count);
        self.len -= count;
        count
    }

    /// Takes out the first ring, for the caller to free, if it is empty and another follows.
    pub(super) fn take_spent_ring(&mut self) -> Option<Ring<T>> {
        let next = self.later.front_mut().filter(|_| self.first.is_empty())?;
        mem::swap(&mut self.first, next);
        let rest = self.later.split_off(1);
        Some(mem::replace(&mut self.later, rest))
    }
}

/// Moves `count` values. `Vec` extends from a counted range faster than from a ring's `drain`.
#[inline]
pub(in crate::sync) fn move_oldest<T>(ring: &mut VecDeque<T>, buffer: &mut Vec<T>, count: usize) {
    buffer.extend((0..count).map(|_| ring.pop_front().expect("the caller counted them")));
}

#[cfg(all(test, not(fusee_loom)))]
mod tests {
    use super::*;

    /// An empty ring in the middle of the chain would look like the end of the channel.
    #[test]
    fn of_two_senders_that_both_bring_a_ring_one_keeps_it() {
        let mut queue = Queue::default();
        for value in 0..3 {
            assert!(queue.needs_ring());
            (0..2).for_each(|_| queue.add_ring(&mut Queue::new_ring(0, 1)));
            queue.push(value);
        }
        for value in 0..3 {
            queue.take_spent_ring();
            assert_eq!(queue.pop(), Some(value));
        }
    }
}
