//! One slot of a wheel: a list of entries, with the bounds that the wheel plans its wakes by.

use super::clock::Tick;
use super::entry::Linked;

#[derive(Clone, Copy, Default)]
pub(super) struct Slot {
    head: Option<Linked>,
    tail: Option<Linked>,
    /// No filed deadline is earlier. Exact while the slot is sorted.
    earliest: Tick,
    /// No filed deadline is later.
    latest: Tick,
    /// No entry has less slack.
    slack: u32,
    /// No entry's slack ends earlier.
    slack_ends: Tick,
    len: u32,
    /// Whether the list is sorted by deadline, as it is when every timer has one length.
    is_sorted: bool,
}

impl Slot {
    #[inline]
    pub(super) fn push_back(&mut self, entry: Linked) {
        entry.set_previous(self.tail);
        entry.set_next(None);
        match self.tail.replace(entry) {
            Some(tail) => {
                tail.set_next(Some(entry));
                self.count(entry, tail.filed_deadline() <= entry.filed_deadline());
            }
            None => *self = Self::of(entry),
        }
    }

    #[inline]
    pub(super) fn push_front(&mut self, entry: Linked) {
        entry.set_previous(None);
        entry.set_next(self.head);
        match self.head.replace(entry) {
            Some(head) => {
                head.set_previous(Some(entry));
                self.count(entry, entry.filed_deadline() <= self.earliest);
            }
            None => *self = Self::of(entry),
        }
    }

    #[inline]
    fn of(entry: Linked) -> Self {
        let (deadline, slack) = (entry.filed_deadline(), entry.slack());
        Self {
            head: Some(entry),
            tail: Some(entry),
            earliest: deadline,
            latest: deadline,
            slack,
            slack_ends: deadline + u64::from(slack),
            len: 1,
            is_sorted: true,
        }
    }

    /// Widens the bounds for an entry that has joined others.
    #[inline]
    fn count(&mut self, entry: Linked, is_in_order: bool) {
        let (deadline, slack) = (entry.filed_deadline(), entry.slack());
        self.earliest = self.earliest.min(deadline);
        self.latest = self.latest.max(deadline);
        self.slack = self.slack.min(slack);
        self.slack_ends = self.slack_ends.min(deadline + u64::from(slack));
        self.len += 1;
        self.is_sorted &= is_in_order;
    }

    #[inline]
    pub(super) fn remove(&mut self, entry: Linked) {
        let (previous, next) = (entry.previous(), entry.next());
        match next {
            Some(next) => next.set_previous(previous),
            None => self.tail = previous,
        }
        match previous {
            Some(previous) => previous.set_next(next),
            None => {
                self.head = next;
                if let Some(head) = next.filter(|_| self.is_sorted) {
                    self.earliest = head.filed_deadline();
                }
            }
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

    #[inline]
    pub(super) fn len(&self) -> u32 {
        self.len
    }

    #[inline]
    pub(super) fn earliest(&self) -> Tick {
        self.earliest
    }

    #[inline]
    pub(super) fn is_sorted(&self) -> bool {
        self.is_sorted
    }

    /// Every entry can wait until this.
    pub(super) fn can_wait_until(&self) -> Tick {
        // The first bound is tighter until entries leave from the head.
        self.slack_ends.max(self.earliest + u64::from(self.slack))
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
