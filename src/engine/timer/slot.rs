//! One slot of a wheel: a list of entries, with the bounds that the wheel plans its wakes by.

use super::clock::{NEVER, Tick};
use super::entry::Linked;
use super::list::List;

/// The most entries that a slot can sort by itself.
pub(super) const MOST_SORTED: usize = 64;

#[derive(Clone, Copy)]
pub(super) struct Slot {
    list: List,
    /// No filed deadline is earlier. Exact while the slot is sorted.
    earliest: Tick,
    /// No filed deadline is later.
    latest: Tick,
    /// No entry has less slack.
    slack: u32,
    /// No entry's slack ends earlier.
    slack_ends: Tick,
    /// Whether the list is sorted by deadline, as it is when every timer has one length.
    is_sorted: bool,
}

impl Slot {
    pub(super) fn empty() -> Self {
        Self {
            list: List::default(),
            earliest: NEVER,
            latest: 0,
            slack: u32::MAX,
            slack_ends: NEVER,
            is_sorted: true,
        }
    }

    #[inline]
    pub(super) fn push_back(&mut self, entry: Linked) {
        self.is_sorted &= self.latest <= entry.filed_deadline();
        self.widen_bounds(entry);
        self.list.push_back(entry);
    }

    #[inline]
    pub(super) fn push_front(&mut self, entry: Linked) {
        self.is_sorted &= entry.filed_deadline() <= self.earliest;
        self.widen_bounds(entry);
        self.list.push_front(entry);
    }

    #[inline]
    fn widen_bounds(&mut self, entry: Linked) {
        let (deadline, slack) = (entry.filed_deadline(), entry.slack());
        self.earliest = self.earliest.min(deadline);
        self.latest = self.latest.max(deadline);
        self.slack = self.slack.min(slack);
        self.slack_ends = self.slack_ends.min(deadline + u64::from(slack));
    }

    #[inline]
    pub(super) fn remove(&mut self, entry: Linked) {
        let was_head = self.list.head() == Some(entry);
        self.list.remove(entry);
        match self.list.head() {
            None => *self = Self::empty(),
            Some(head) if self.is_sorted && was_head => self.earliest = head.filed_deadline(),
            Some(_) => {}
        }
    }

    /// Sorts a narrow slot of at most [`MOST_SORTED`] entries. Equal deadlines keep their order.
    pub(super) fn sort(&mut self) {
        let (mut entries, mut keys) = ([None; MOST_SORTED], [0; MOST_SORTED]);
        let listed = std::iter::successors(self.list.head(), |entry| entry.next());
        for (place, entry) in listed.enumerate() {
            entries[place] = Some(entry);
            keys[place] = (entry.filed_deadline() - self.earliest) as usize * MOST_SORTED + place;
        }
        let keys = &mut keys[..self.list.len() as usize];
        keys.sort_unstable();
        *self = Self::empty();
        for entry in keys.iter().filter_map(|key| entries[key % MOST_SORTED]) {
            self.push_back(entry);
        }
    }

    #[inline]
    pub(super) fn list(&self) -> &List {
        &self.list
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
        if self.latest <= limit && self.list.len() > 1 {
            self.latest
        } else if self.list.len() > 2 {
            limit
        } else {
            self.earliest
        }
    }
}
