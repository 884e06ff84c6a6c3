//! The hierarchical timing wheel. It is told the time, and says what fired and when to come back.
//!
//! Level `n` is a ring of 64 slots, each `32^n` ns wide, and thirteen levels cover every deadline.
//! An entry goes to the lowest level whose ring reaches it, and keeps its exact deadline. Nothing
//! happens at a slot's edges. When its *earliest deadline* passes, a sorted slot fires from its
//! head. Any other *cascades*: its entries move one level down, where the narrower slots sort them.
//!
//! Of two entries with one deadline, the one armed first is on the higher level, or nearer the head
//! of the same slot. A cascade keeps that so, by moving entries from its tail to the others' heads.
//!
//! A ring spans *two* slots of the level above. So a crowded slot can cascade a whole slot's width
//! before its time, in small batches, and never stands between a timer and its deadline.
//!
//! Most timeouts are cancelled young, so a new entry first joins a short queue of *unfiled* ones.
//! It gets its slot when it is pushed out of there, or the wheel has to know what comes next. That
//! takes finding the slot off the path behind the clock's read, for the rows "create, arm and cancel
//! a `timeout`" and "replace the oldest of 1,000 live sleeps".

use std::task::Waker;

use super::clock::{NEVER, Tick};
use super::entry::Linked;
use super::list::List;
use super::slot::{MOST_SORTED, Slot};
use super::stats::TimerStats;

const LEVELS: usize = 13;
const RING: usize = 64;
/// Each level's slots are `2^STEP` times as wide as those below.
const STEP: usize = 5;
/// The entries moved or fired in one call, and so in one hold of the lock.
pub(super) const BATCH: usize = if cfg!(all(test, fusee_loom)) { 2 } else { 256 };
/// A slot of this many unsorted entries takes long enough to cascade that it starts early.
const CROWD: u32 = 4096;

/// Up to this level, whose slots are 33 µs wide, a short slot is sorted where it is, for the row "CPU
/// for each expiry". A wider one is better split, since a slot has only the least slack of its entries.
const LAST_NARROW_LEVEL: usize = 3;
/// Stands for the index of an entry that has no slot yet.
const UNFILED: usize = LEVELS * RING;
const MOST_UNFILED: u32 = if cfg!(all(test, fusee_loom)) { 2 } else { 2048 };
/// How often a busy wheel files them all, so that it finds them in the processor's cache.
const FILING_PERIOD: u64 = 1_000_000;

/// A timer may wait for others for its length over this.
pub(super) const LENGTH_FOR_SLACK: u64 = 16;

/// Why a wheel did not link an entry.
pub(super) enum Refusal {
    /// The wheel has been told of a time at or after the deadline.
    Passed,
    Closed,
}

pub(super) struct Wheel {
    /// A time that has passed, and that no filed deadline precedes. The rings start here.
    base: Tick,
    /// In the order armed, and all younger than the entries in slots.
    unfiled: List,
    /// No unfiled entry is due before this.
    earliest_unfiled: Tick,
    /// When a busy wheel next files them all.
    files_at: Tick,
    max_slack: u32,
    is_closed: bool,
    /// A bit for each level that has entries.
    levels: u16,
    /// For each level, a bit for each slot that has entries.
    occupied: [u64; LEVELS],
    /// For each level, a bit for each slot that must cascade early.
    crowded: [u64; LEVELS],
    /// Walks a cascading slot from its head, to bring it into the cache while the cascade waits for
    /// its tail. Each entry names the next, so one walk alone misses the cache once at a time. It is
    /// for the row "CPU for each expiry".
    read_ahead: Option<Linked>,
    stats: TimerStats,
    slots: Box<[Slot]>,
}

impl Wheel {
    pub(super) fn new(now: Tick, max_slack: u32) -> Self {
        Self {
            base: now,
            unfiled: List::default(),
            earliest_unfiled: NEVER,
            files_at: now,
            max_slack,
            is_closed: false,
            levels: 0,
            occupied: [0; LEVELS],
            crowded: [0; LEVELS],
            read_ahead: None,
            stats: TimerStats::default(),
            slots: vec![Slot::empty(); LEVELS * RING].into(),
        }
    }

    pub(super) fn stats(&self) -> &TimerStats {
        &self.stats
    }

    #[inline]
    fn slack_for(&self, length: u64) -> u32 {
        (length / LENGTH_FOR_SLACK).min(self.max_slack.into()) as u32
    }

    /// Links a timer of at least `length`, and returns the latest time to call [`Self::expire`] on its
    /// account.
    #[inline]
    pub(super) fn insert(&mut self, entry: Linked, length: u64) -> Result<Tick, Refusal> {
        let deadline = entry.deadline();
        if self.is_closed {
            return Err(Refusal::Closed);
        }
        if deadline <= self.base {
            return Err(Refusal::Passed);
        }
        self.stats.armed += 1;
        entry.file_under(deadline, self.slack_for(length));
        entry.set_slot(UNFILED);
        self.unfiled.push_back(entry);
        self.earliest_unfiled = self.earliest_unfiled.min(deadline);
        if self.unfiled.len() > MOST_UNFILED {
            return Ok(self.file_oldest().map_or(deadline, |at| at.min(deadline)));
        }
        Ok(deadline)
    }

    #[inline(always)]
    pub(super) fn cancel(&mut self, entry: Linked) {
        self.unlink(entry);
        self.stats.cancelled += 1;
    }

    /// Unlinks an entry that is due at `now`, and counts it as fired.
    #[inline]
    pub(super) fn remove_due(&mut self, entry: Linked, now: Tick) {
        self.unlink(entry);
        self.stats
            .record_fired(now.saturating_sub(entry.deadline()));
    }

    /// Does one batch of firing and cascading. Returns the soonest that there can be more to do,
    /// which is no later than `now` if the batch was too short.
    pub(super) fn expire(&mut self, now: Tick, fired: &mut Vec<Waker>) -> Tick {
        if self.files_at.min(self.earliest_unfiled) <= now {
            self.file_all();
            self.files_at = now + FILING_PERIOD;
        }
        let mut steps = BATCH;
        while steps > 0 {
            let (earliest, index, second) = self.first_slot();
            if earliest <= now {
                self.base = earliest;
                let slot = &mut self.slots[index];
                let len = slot.list().len() as usize;
                if slot.is_sorted() {
                    self.fire_run(index, second, now, &mut steps, fired);
                } else if index / RING <= LAST_NARROW_LEVEL && len <= MOST_SORTED {
                    slot.sort();
                } else {
                    self.cascade(index, now, &mut steps);
                }
                continue;
            }
            self.base = self.base.max(now);
            // The lowest level goes first, because its deadlines are nearest.
            let Some((_, index)) = self.cascades().find(|&(start, _)| start <= now) else {
                return self.next_work(earliest);
            };
            self.cascade(index, now, &mut steps);
        }
        now
    }

    /// Whether [`Self::next_wake`] is no later than `time`. It seldom needs to work that out.
    pub(super) fn wakes_by(&mut self, time: Tick) -> bool {
        self.has_work_by(time) && self.next_wake() <= time
    }

    /// False if [`Self::expire`] would do nothing at `time`.
    pub(super) fn has_work_by(&self, time: Tick) -> bool {
        self.next_work(self.first_slot().0) <= time
    }

    /// Nothing is due, or can cascade, before this.
    fn next_work(&self, earliest_filed: Tick) -> Tick {
        earliest_filed
            .min(self.earliest_unfiled)
            .min(self.next_cascade())
    }

    /// No timer is due before this.
    pub(super) fn next_deadline(&mut self) -> Tick {
        self.file_all();
        self.first_slot().0
    }

    /// When to call [`Self::expire`]: the last deadline that falls within everyone's slack.
    pub(super) fn next_wake(&mut self) -> Tick {
        self.file_all();
        let slots = |level| {
            self.ring(level, self.occupied[level])
                .map(|index| &self.slots[index])
        };
        let cascade = self.next_cascade();
        let mut limit = cascade;
        for level in self.levels() {
            for slot in slots(level) {
                if slot.earliest() > limit {
                    break;
                }
                limit = limit.min(slot.can_wait_until());
            }
        }
        let reached = |level| slots(level).take_while(|slot| slot.earliest() <= limit);
        let wakes = self
            .levels()
            .flat_map(reached)
            .map(|slot| slot.gathered_by(limit));
        wakes.max().unwrap_or(cascade)
    }

    /// Refuses new entries, and takes out one batch, due or not. Returns true if there may be more.
    pub(super) fn close(&mut self, evicted: &mut Vec<Waker>) -> bool {
        self.is_closed = true;
        self.file_all();
        for _ in 0..BATCH {
            let Some(entry) = self.slots[self.first_slot().1].list().head() else {
                return false;
            };
            self.cancel(entry);
            // It fires for no deadline, so the owner will try to arm it again.
            entry.file_under(NEVER, 0);
            evicted.push(entry.fire());
        }
        true
    }

    fn file_all(&mut self) {
        while self.file_oldest().is_some() {}
        self.earliest_unfiled = NEVER;
    }

    /// Gives an unfiled entry its slot, and returns when that calls for [`Self::expire`].
    #[inline]
    fn file_oldest(&mut self) -> Option<Tick> {
        let entry = self.unfiled.head()?;
        self.unfiled.remove(entry);
        let level = self.level_for(entry.filed_deadline());
        Some(self.file(entry, level, Slot::push_back))
    }

    /// Fires from the head of the first slot, which is sorted, until an entry elsewhere may come
    /// first. None of those is due before `elsewhere`.
    fn fire_run(
        &mut self,
        index: usize,
        mut elsewhere: Tick,
        now: Tick,
        steps: &mut usize,
        fired: &mut Vec<Waker>,
    ) {
        while *steps > 0 && self.slots[index].is_sorted() {
            let Some(entry) = self.slots[index].list().head() else {
                return;
            };
            let (filed, deadline) = (entry.filed_deadline(), entry.deadline());
            if filed != deadline {
                self.refile(entry, deadline, now);
                elsewhere = elsewhere.min(deadline);
            } else if filed <= now && (filed < elsewhere || filed == self.base) {
                self.remove_due(entry, now);
                fired.push(entry.fire());
            } else {
                return;
            }
            *steps -= 1;
        }
    }

    /// Empties a slot that holds `base` or follows the one that does, so the ring below reaches it.
    fn cascade(&mut self, index: usize, now: Tick, steps: &mut usize) {
        while let Some(entry) = self.slots[index].list().tail().filter(|_| *steps > 0) {
            let head = self.slots[index].list().head();
            self.read_ahead = self.read_ahead.map_or(head, Linked::next);
            let deadline = entry.deadline();
            if deadline == entry.filed_deadline() {
                self.unlink(entry);
                self.file(entry, index / RING - 1, Slot::push_front);
            } else {
                self.refile(entry, deadline, now);
            }
            *steps -= 1;
        }
    }

    /// Moves an entry whose owner has extended it to `deadline`.
    fn refile(&mut self, entry: Linked, deadline: Tick, now: Tick) {
        self.unlink(entry);
        // It was extended before `now`, so it is at least this long.
        entry.file_under(deadline, self.slack_for(deadline.saturating_sub(now)));
        self.file(entry, self.level_for(deadline), Slot::push_back);
    }

    /// The lowest level whose ring reaches `deadline`.
    #[inline]
    fn level_for(&self, deadline: Tick) -> usize {
        let bits = (u64::BITS - (deadline - self.base).leading_zeros()) as usize;
        let level = bits.saturating_sub(2) / STEP;
        let ahead = slot_number(deadline, level) - slot_number(self.base, level);
        level + usize::from(ahead >= RING as u64)
    }

    /// Puts an entry in its slot of `level`, and returns when that calls for [`Self::expire`].
    #[inline]
    fn file(&mut self, entry: Linked, level: usize, push: impl Fn(&mut Slot, Linked)) -> Tick {
        let deadline = entry.filed_deadline();
        let position = slot_number(deadline, level) as usize % RING;
        let index = level * RING + position;
        let slot = &mut self.slots[index];
        if slot.list().len() == 0 {
            self.occupied[level] |= 1 << position;
            self.levels |= 1 << level;
        }
        push(slot, entry);
        entry.set_slot(index);
        if slot.list().len() >= CROWD && !slot.is_sorted() {
            self.crowded[level] |= 1 << position;
            return cascade_start(deadline, level);
        }
        deadline
    }

    #[inline(always)]
    fn unlink(&mut self, entry: Linked) {
        match entry.slot() {
            UNFILED => self.unfiled.remove(entry),
            index => self.unfile(entry, index),
        }
    }

    #[inline]
    fn unfile(&mut self, entry: Linked, index: usize) {
        let slot = &mut self.slots[index];
        slot.remove(entry);
        self.read_ahead.take_if(|ahead| *ahead == entry);
        if slot.list().len() == 0 {
            let (level, others) = (index / RING, !(1 << (index % RING)));
            self.occupied[level] &= others;
            self.crowded[level] &= others;
            self.levels &= !(u16::from(self.occupied[level] == 0) << level);
        }
    }

    /// The earliest deadline, its slot's index, and the earliest deadline of any other level. A tie
    /// goes to the higher level. An empty wheel gives [`NEVER`] and an empty slot.
    #[inline]
    fn first_slot(&self) -> (Tick, usize, Tick) {
        let (mut first, mut first_index, mut second) = (NEVER, 0, NEVER);
        for index in self.soonest(&self.occupied) {
            let earliest = self.slots[index].earliest();
            second = second.min(earliest.max(first));
            if earliest <= first {
                (first, first_index) = (earliest, index);
            }
        }
        (first, first_index, second)
    }

    fn next_cascade(&self) -> Tick {
        let starts = self.cascades().map(|(start, _)| start);
        starts.min().unwrap_or(NEVER)
    }

    /// When the first crowded slot of each level can cascade, and its index, from the lowest level up.
    fn cascades(&self) -> impl Iterator<Item = (Tick, usize)> {
        self.soonest(&self.crowded).map(|index| {
            (
                cascade_start(self.slots[index].earliest(), index / RING),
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
