//! The hierarchical timing wheel. It is told the time, and says what fired and when to come back.
//!
//! Level `n` is a ring of 64 slots, each `32^n` ns wide, and thirteen levels cover every deadline.
//! An entry goes to the lowest level whose ring reaches it, and keeps its exact deadline. Nothing
//! happens at a slot's edges: when its *earliest deadline* passes, what is due moves to [`Due`] to
//! be sorted, and the rest is filed again, lower down.
//!
//! A ring spans *two* slots of the level above. So a crowded slot can cascade a whole slot's width
//! before its time, in small batches, and never stands between a timer and its deadline.

use std::task::Waker;

use super::clock::{NEVER, Tick};
use super::due::Due;
use super::entry::{Key, Linked, Place};
use super::slot::Slot;
use super::stats::TimerStats;
use crate::engine::sys::prefetch;

const LEVELS: usize = 13;
const RING: usize = 64;
/// Each level's slots are `2^STEP` times as wide as those below.
const STEP: usize = 5;
/// The entries moved or fired in one call, and so in one hold of the lock.
const BATCH: usize = if cfg!(all(test, fusee_loom)) { 2 } else { 256 };
/// A slot of this many unsorted entries takes long enough to cascade that it starts early.
const CROWD: u32 = 4096;

/// A timer may wait for others for this fraction of its length.
#[inline]
pub(super) fn slack_for(length: u64) -> u32 {
    (length / 16).min(u32::MAX.into()) as u32
}

pub(super) struct Wheel {
    /// A time that has passed, and that no filed deadline precedes. The rings start here.
    base: Tick,
    max_slack: u32,
    /// A bit for each level that has entries.
    levels: u16,
    /// For each level, a bit for each slot that has entries.
    occupied: [u64; LEVELS],
    /// For each level, a bit for each slot that must cascade early.
    crowded: [u64; LEVELS],
    pub(super) stats: TimerStats,
    due: Due,
    slots: Box<[Slot]>,
}

impl Wheel {
    pub(super) fn new(now: Tick, max_slack: u32) -> Self {
        Self {
            base: now,
            max_slack,
            levels: 0,
            occupied: [0; LEVELS],
            crowded: [0; LEVELS],
            stats: TimerStats::default(),
            due: Due::default(),
            slots: vec![Slot::default(); LEVELS * RING].into(),
        }
    }

    /// Whether the wheel has seen `deadline` pass. Only later deadlines can be inserted.
    #[inline]
    pub(super) fn has_passed(&self, deadline: Tick) -> bool {
        deadline <= self.base
    }

    /// Links an entry, and returns the latest time to call [`Self::expire`] on its account.
    #[inline]
    pub(super) fn insert(&mut self, entry: Linked) -> Tick {
        self.stats.armed += 1;
        let deadline = entry.deadline();
        entry.filing(|filing| {
            filing.key = (deadline, self.stats.armed);
            filing.slack = filing.slack.min(self.max_slack);
        });
        self.file(entry, deadline)
    }

    /// Unlinks an entry, whose owner counts it as cancelled or fired.
    #[inline]
    pub(super) fn remove(&mut self, entry: Linked) {
        match entry.place() {
            Place::Slot(index) => self.unlink(index, entry),
            Place::Due(index) => self.due.remove(index),
        }
    }

    /// Does one batch of firing and cascading. Returns true if more can be done at `now`.
    pub(super) fn expire(&mut self, now: Tick, fired: &mut Vec<Waker>) -> bool {
        let mut steps = BATCH;
        while steps > 0 {
            let first = self.first_slot();
            self.fire_below(
                first.map_or((NEVER, 0), |first| first.0),
                now,
                &mut steps,
                fired,
            );
            match first {
                _ if steps == 0 => {}
                // Firing can file extended entries again, but only for after `now`.
                Some(((earliest, _), index)) if earliest <= now => {
                    self.base = earliest;
                    self.drain(index, now, &mut steps);
                }
                _ => {
                    self.base = self.base.max(now);
                    // The lowest level goes first, because its deadlines are nearest.
                    let Some((_, index)) = self.cascades().find(|&(start, _)| start <= now) else {
                        return false;
                    };
                    self.cascade(index, now, &mut steps);
                }
            }
        }
        true
    }

    /// Tells a wheel that nobody has maintained lately the time, so that it files finely.
    pub(super) fn catch_up(&mut self, now: Tick) {
        self.base = self.base.max(now.min(self.next_deadline()));
    }

    /// No timer is due before this.
    pub(super) fn next_deadline(&self) -> Tick {
        if !self.due.is_empty() {
            return self.base;
        }
        self.soonest(&self.occupied)
            .map(|index| self.slots[index].earliest)
            .min()
            .unwrap_or(NEVER)
    }

    /// When to call [`Self::expire`]: the last deadline that falls within everyone's slack.
    pub(super) fn next_wake(&self) -> Tick {
        if !self.due.is_empty() {
            return self.base;
        }
        let slots = |level| {
            self.ring(level, self.occupied[level])
                .map(|index| &self.slots[index])
        };
        let cascade = self
            .cascades()
            .map(|(start, _)| start)
            .min()
            .unwrap_or(NEVER);
        let mut limit = cascade;
        for level in self.levels() {
            for slot in slots(level) {
                if slot.earliest > limit {
                    break;
                }
                limit = limit.min(slot.can_wait_until());
            }
        }
        let reached = |level| slots(level).take_while(|slot| slot.earliest <= limit);
        let wakes = self
            .levels()
            .flat_map(reached)
            .map(|slot| slot.gathered_by(limit));
        wakes.max().unwrap_or(cascade)
    }

    /// Takes out one batch of entries, due or not. Returns true if there may be more.
    pub(super) fn evict(&mut self, evicted: &mut Vec<Waker>) -> bool {
        for _ in 0..BATCH {
            let entry = match self.due.pop_below((NEVER, 0)) {
                Some(entry) => entry,
                None => {
                    let Some((_, index)) = self.first_slot() else {
                        return false;
                    };
                    self.slots[index]
                        .head()
                        .inspect(|&entry| self.unlink(index, entry))
                }
            };
            let Some(entry) = entry else { continue };
            // It fires for no deadline, so the owner will try to arm it again.
            entry.filing(|filing| filing.key.0 = NEVER);
            self.stats.cancelled += 1;
            evicted.push(entry.fire());
        }
        true
    }

    /// Fires due entries that no entry still in a slot can precede.
    fn fire_below(&mut self, limit: Key, now: Tick, steps: &mut usize, fired: &mut Vec<Waker>) {
        while *steps > 0 {
            let Some(entry) = self.due.pop_below(limit) else {
                return;
            };
            *steps -= 1;
            let Some(entry) = entry else { continue };
            let (deadline, _) = entry.key();
            if deadline == entry.deadline() {
                self.stats.record_fired(now.saturating_sub(deadline));
                let waker = entry.fire();
                // Waking starts with the task's header, which is as cold as the entry was.
                prefetch(waker.data());
                fired.push(waker);
            } else {
                self.refile(entry, now);
            }
        }
    }

    /// Moves on the entries of a slot whose earliest deadline has passed.
    fn drain(&mut self, index: usize, now: Tick, steps: &mut usize) {
        if !self.slots[index].in_order {
            return self.cascade(index, now, steps);
        }
        // Half the batch, so that the other half can fire what is taken.
        for _ in 0..steps.div_ceil(2) {
            let Some(entry) = self.slots[index].head() else {
                return;
            };
            let (filed, _) = entry.key();
            if filed > now && filed == entry.deadline() {
                return;
            }
            self.unlink(index, entry);
            self.refile(entry, now);
            *steps -= 1;
        }
    }

    /// Empties a slot that holds `base` or follows the one that does. No entry comes back to it.
    fn cascade(&mut self, index: usize, now: Tick, steps: &mut usize) {
        while *steps > 0 {
            // Each entry is a cache miss that names the next. Working from both ends overlaps two.
            let end = if *steps % 2 == 0 {
                Slot::head
            } else {
                Slot::tail
            };
            let Some(entry) = end(&self.slots[index]) else {
                return;
            };
            self.unlink(index, entry);
            self.refile(entry, now);
            *steps -= 1;
        }
    }

    /// Places an unlinked entry by the deadline that its owner wants now.
    #[inline]
    fn refile(&mut self, entry: Linked, now: Tick) {
        let deadline = entry.deadline();
        entry.filing(|filing| {
            if { filing.key }.0 != deadline {
                // It was extended before `now`, so it is at least this long.
                filing.slack = slack_for(deadline.saturating_sub(now)).min(self.max_slack);
                filing.key.0 = deadline;
            }
        });
        if deadline <= now.max(self.base) {
            self.due.push(entry);
        } else {
            self.file(entry, deadline);
        }
    }

    /// Puts an entry in its slot, and returns when that calls for the next [`Self::expire`].
    #[inline]
    fn file(&mut self, entry: Linked, deadline: Tick) -> Tick {
        let bits = (u64::BITS - (deadline - self.base).leading_zeros()) as usize;
        let mut level = bits.saturating_sub(2) / STEP;
        if slot_number(deadline, level) - slot_number(self.base, level) >= RING as u64 {
            level += 1;
        }
        let position = slot_number(deadline, level) as usize % RING;
        let index = level * RING + position;
        let slot = &mut self.slots[index];
        slot.push(index, entry);
        self.occupied[level] |= 1 << position;
        self.levels |= 1 << level;
        if slot.len >= CROWD && !slot.in_order && level > 0 {
            self.crowded[level] |= 1 << position;
            return cascade_start(deadline, level);
        }
        deadline
    }

    #[inline]
    fn unlink(&mut self, index: usize, entry: Linked) {
        let slot = &mut self.slots[index];
        slot.remove(entry);
        if slot.len == 0 {
            let (level, others) = (index / RING, !(1 << (index % RING)));
            self.occupied[level] &= others;
            self.crowded[level] &= others;
            self.levels &= !(u16::from(self.occupied[level] == 0) << level);
        }
    }

    /// The slot with the smallest floor.
    fn first_slot(&self) -> Option<(Key, usize)> {
        self.soonest(&self.occupied)
            .map(|index| (self.slots[index].floor(), index))
            .min()
    }

    /// When the first crowded slot of each level can cascade, and its index, from the lowest level up.
    fn cascades(&self) -> impl Iterator<Item = (Tick, usize)> {
        self.soonest(&self.crowded).map(|index| {
            (
                cascade_start(self.slots[index].earliest, index / RING),
                index,
            )
        })
    }

    /// The index of the soonest slot that `masks` names in each level, from the lowest level up.
    fn soonest(&self, masks: &[u64; LEVELS]) -> impl Iterator<Item = usize> {
        self.levels()
            .filter_map(|level| self.ring(level, masks[level]).next())
    }

    fn levels(&self) -> impl Iterator<Item = usize> + use<> {
        set_bits(self.levels.into())
    }

    /// The indices of the slots of `level` that `mask` names, soonest first.
    fn ring(&self, level: usize, mask: u64) -> impl Iterator<Item = usize> + use<> {
        let start = slot_number(self.base, level) as usize % RING;
        set_bits(mask.rotate_right(start as u32))
            .map(move |ahead| level * RING + (start + ahead) % RING)
    }
}

#[inline]
fn slot_number(tick: Tick, level: usize) -> u64 {
    tick >> (level * STEP)
}

/// When the ring below first reaches all of the slot that holds `deadline`.
fn cascade_start(deadline: Tick, level: usize) -> Tick {
    slot_number(deadline, level).saturating_sub(1) << (level * STEP)
}

fn set_bits(mut mask: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let bit = (mask != 0).then(|| mask.trailing_zeros() as usize);
        mask &= mask.wrapping_sub(1);
        bit
    })
}
