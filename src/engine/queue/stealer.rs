//! The side of a run queue that other threads see.

use std::sync::Arc;

use crossbeam_utils::CachePadded;

use super::lanes::{Lane, Stamp, Stamped};
use super::ring::{Ring, Slot, Thin};
use crate::engine::counter::{Counter, Histogram};
use crate::engine::label::{Label, LabelCell};

pub(crate) struct Stealer<T> {
    pub(super) rings: [Arc<CachePadded<Ring<T>>>; 2],
    /// A woken item that runs ahead of the lanes. It is taken only from an owner who is stuck.
    pub(super) next: CachePadded<Slot<T>>,
    /// The item that the owner is polling, if the task list may find it nowhere else.
    pub(super) running: LabelCell,
    /// How long sampled items waited between their wake and the owner's poll.
    pub(super) delays: Histogram,
    /// Items that went to the injector because the backlog had no slot.
    pub(super) overflows: Counter,
}

impl<T: Thin> Stealer<T> {
    /// How many items wait in the lanes.
    #[inline]
    pub(crate) fn len(&self) -> usize {
        self.rings[0].len() + self.rings[1].len()
    }

    /// Whether the lanes have any.
    #[inline]
    pub(crate) fn has_surplus(&self) -> bool {
        !self.rings.iter().all(|ring| ring.is_empty())
    }

    /// Whether the next slot is empty too.
    #[inline]
    pub(crate) fn is_empty(&self) -> bool {
        !self.has_surplus() && self.next.oldest().is_none()
    }

    /// Whether an item in the lanes was queued before `time`.
    pub(crate) fn has_waited_since(&self, time: Stamp) -> bool {
        let mut oldest = self.rings.iter().filter_map(|ring| ring.oldest());
        oldest.any(|stamp| stamp < time)
    }

    /// The oldest stamp in `lane`. The next slot counts as woken.
    pub(super) fn oldest(&self, lane: Lane) -> Option<Stamp> {
        let next = self.next.oldest().filter(|_| lane == Lane::Woken);
        self.rings[lane as usize]
            .oldest()
            .into_iter()
            .chain(next)
            .min()
    }

    pub(super) fn take_oldest(&self, lane: Lane) -> Option<Stamped<T>> {
        if lane == Lane::Woken && self.next.oldest() == self.oldest(lane) {
            return self.next.take();
        }
        let mut taken = None;
        self.rings[lane as usize].steal(1, |entry| taken = Some(entry));
        taken
    }

    /// Drops what is queued, if the queue can be stolen from.
    pub(crate) fn clear(&self) {
        for lane in [Lane::Woken, Lane::Backlog] {
            // Counted, because the owner may push as fast as this takes.
            (0..=self.len())
                .map_while(|_| self.take_oldest(lane))
                .for_each(drop);
        }
    }

    pub(crate) fn delays(&self) -> &Histogram {
        &self.delays
    }

    pub(crate) fn overflows(&self) -> u64 {
        self.overflows.get()
    }

    /// Appends the labels of the backlog, and returns that of the item being polled.
    pub(crate) fn read_labels(&self, labels: &mut Vec<Label>) -> Option<Label> {
        self.rings[Lane::Backlog as usize].read_labels(labels);
        self.running.get()
    }
}
