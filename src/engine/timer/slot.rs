//! One slot of a wheel: a list of entries, with the bounds that the wheel plans its wakes by.

use super::clock::Tick;
use super::entry::{Key, Linked, Place};

#[derive(Clone, Copy, Default)]
pub(super) struct Slot {
    head: Option<Linked>,
    tail: Option<Linked>,
    /// No filed deadline is earlier. Exact while the slot is in order.
    pub(super) earliest: Tick,
    /// No filed deadline is later.
    pub(super) latest: Tick,
    /// No entry has less slack.
    slack: u32,
    /// No entry's slack ends earlier.
    slack_ends: Tick,
    pub(super) len: u32,
    /// Whether the list is sorted by key, as it is when every timer has one length. Such a slot
    /// fires from its head, and never needs to cascade.
    pub(super) in_order: bool,
}

impl Slot {
    /// Appends `entry` to this slot, which is number `index` of its wheel.
    #[inline]
    pub(super) fn push(&mut self, index: usize, entry: Linked) {
        let (key, slack) = entry.filing(|filing| {
            (filing.previous, filing.next) = (self.tail, None);
            (filing.key, filing.slack)
        });
        entry.set_place(Place::Slot(index));
        let deadline = key.0;
        let Some(tail) = self.tail.replace(entry) else {
            self.head = Some(entry);
            (self.earliest, self.latest) = (deadline, deadline);
            (self.slack, self.slack_ends) = (slack, deadline + u64::from(slack));
            (self.len, self.in_order) = (1, true);
            return;
        };
        tail.filing(|filing| filing.next = Some(entry));
        if self.in_order {
            self.in_order = tail.key() < key;
        }
        self.earliest = self.earliest.min(deadline);
        self.latest = self.latest.max(deadline);
        self.slack = self.slack.min(slack);
        self.slack_ends = self.slack_ends.min(deadline + u64::from(slack));
        self.len += 1;
    }

    #[inline]
    pub(super) fn remove(&mut self, entry: Linked) {
        let (previous, next) = entry.filing(|filing| (filing.previous, filing.next));
        match previous {
            Some(previous) => previous.filing(|filing| filing.next = next),
            None => self.head = next,
        }
        match next {
            Some(next) => next.filing(|filing| {
                filing.previous = previous;
                if self.in_order && previous.is_none() {
                    self.earliest = filing.key.0;
                }
            }),
            None => self.tail = previous,
        }
        self.len -= 1;
    }

    #[inline]
    pub(super) fn head(&self) -> Option<Linked> {
        self.head
    }

    #[inline]
    pub(super) fn tail(&self) -> Option<Linked> {
        self.tail
    }

    /// Every entry can wait until this.
    pub(super) fn can_wait_until(&self) -> Tick {
        // The first bound is tighter until entries leave from the head.
        self.slack_ends.max(self.earliest + u64::from(self.slack))
    }

    /// No entry has a smaller key.
    pub(super) fn floor(&self) -> Key {
        match self.head {
            Some(head) if self.in_order => head.key(),
            _ => (self.earliest, 0),
        }
    }

    /// The best time, up to `limit`, to wake for this slot. Waiting pays only if it gathers more.
    pub(super) fn gathered_by(&self, limit: Tick) -> Tick {
        // Alone, `latest` can only be the deadline of a timer that has left.
        if self.latest <= limit && self.len > 1 {
            self.latest
        } else if self.len > 2 {
            limit
        } else {
            self.earliest
        }
    }
}
