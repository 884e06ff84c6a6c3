//! Seeded property tests of the wheel against a sorted list. Time is passed in, so nothing sleeps.

#![allow(unsafe_code)]

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, mpsc};
use std::task::{Wake, Waker};

use fastrand::Rng;

use super::clock::{LAST, NEVER, Tick};
use super::entry::{Entry, Linked};
use super::wheel::{BATCH, Wheel};

const MILLISECOND: u64 = 1_000_000;
const YEAR: u64 = 365 * 24 * 3600 * 1000 * MILLISECOND;

/// Timers are numbered in the order armed.
type Id = usize;

struct Reports(Id, mpsc::Sender<Id>);

impl Wake for Reports {
    fn wake(self: Arc<Self>) {
        self.1.send(self.0).unwrap();
    }
}

struct Armed {
    /// Shared, because moving a `Box` would invalidate the wheel's pointer.
    entry: Arc<Entry>,
    /// The end of its slack.
    due_by: Tick,
    was_extended: bool,
}

/// A wheel beside its model. Every operation checks one against the other.
struct Checked {
    wheel: Wheel,
    max_slack: u32,
    now: Tick,
    /// Ahead of `now` once the clock has stepped back.
    latest_now: Tick,
    armed: BTreeMap<Id, Armed>,
    by_deadline: BTreeSet<(Tick, Id)>,
    by_end_of_slack: BTreeSet<(Tick, Id)>,
    next_id: Id,
    reports: (mpsc::Sender<Id>, mpsc::Receiver<Id>),
}

impl Checked {
    fn new(now: Tick, max_slack: u64) -> Self {
        Self {
            wheel: Wheel::new(now, max_slack as u32),
            max_slack: max_slack as u32,
            now,
            latest_now: now,
            armed: BTreeMap::new(),
            by_deadline: BTreeSet::new(),
            by_end_of_slack: BTreeSet::new(),
            next_id: 0,
            reports: mpsc::channel(),
        }
    }

    fn end_of_slack(&self, deadline: Tick, from: Tick) -> Tick {
        deadline + (deadline.saturating_sub(from) / 16).min(self.max_slack.into())
    }

    fn record(&mut self, id: Id, armed: Armed) {
        self.by_deadline.insert((armed.entry.deadline(), id));
        self.by_end_of_slack.insert((armed.due_by, id));
        self.armed.insert(id, armed);
    }

    fn forget(&mut self, id: Id) -> Armed {
        let armed = self.armed.remove(&id).expect("a timer fires once");
        self.by_deadline.remove(&(armed.entry.deadline(), id));
        self.by_end_of_slack.remove(&(armed.due_by, id));
        armed
    }

    fn arm(&mut self, deadline: Tick) -> Id {
        let id = self.next_id;
        let length = deadline.saturating_sub(self.now);
        let entry = Arc::new(Entry::new(deadline));
        let waker = Waker::from(Arc::new(Reports(id, self.reports.0.clone())));
        // SAFETY: the entry is new, and `armed` keeps it until the wheel has removed or fired it.
        let linked = unsafe {
            entry.waker().put(waker);
            Linked::new(&entry)
        };
        let inserted = self.wheel.insert(linked, length);
        let Ok(wake_by) = inserted else {
            assert!(deadline <= self.latest_now, "refused a future deadline");
            // SAFETY: the wheel did not take the entry.
            drop(unsafe { entry.waker().take() });
            return id;
        };
        self.next_id += 1;
        assert!(wake_by <= deadline, "a parked owner would oversleep");
        let armed = Armed {
            entry,
            due_by: self.end_of_slack(deadline, self.now),
            was_extended: false,
        };
        self.record(id, armed);
        id
    }

    fn cancel(&mut self, id: Id) {
        let Armed { entry, .. } = self.forget(id);
        assert!(!entry.has_fired());
        // SAFETY: the entry is linked in this wheel, and so holds a waker.
        unsafe {
            self.wheel.cancel(Linked::new(&entry));
            drop(entry.waker().take());
        }
    }

    fn extend(&mut self, id: Id, by: u64) {
        let mut armed = self.forget(id);
        let deadline = (armed.entry.deadline().saturating_add(by)).min(LAST);
        armed.entry.set_deadline(deadline);
        // The wheel learns of it only when the old deadline comes up, within the old slack.
        armed.due_by = armed.due_by.max(self.end_of_slack(deadline, self.now));
        armed.was_extended = true;
        self.record(id, armed);
    }

    fn any_armed(&self, rng: &mut Rng) -> Option<Id> {
        let from = self.armed.range(rng.usize(..=self.next_id)..);
        from.chain(&self.armed).next().map(|(&id, _)| id)
    }

    fn set_clock(&mut self, now: Tick) {
        self.now = now;
        self.latest_now = self.latest_now.max(now);
    }

    /// One hold of the lock. Returns true if there is more to do.
    fn expire_batch(&mut self) -> bool {
        let mut fired = Vec::new();
        let more_at = self.wheel.expire(self.now, &mut fired);
        let unfinished = more_at <= self.now;
        assert!(fired.len() <= BATCH);
        for waker in fired {
            waker.wake();
            let id = self.reports.1.recv().unwrap();
            self.check_turn(id);
        }
        if !unfinished {
            assert!(self.first_deadline() >= more_at, "a due timer was left");
            assert!(self.wheel.next_wake() > self.now, "the owner would spin");
        }
        self.check_plans();
        unfinished
    }

    fn check_turn(&mut self, id: Id) {
        let armed = self.forget(id);
        let deadline = armed.entry.deadline();
        assert!(armed.entry.has_fired());
        assert!(deadline <= self.latest_now, "fired early");
        assert!(deadline <= self.first_deadline(), "overtook a deadline");
        let mut ties = self.by_deadline.range(..(deadline, id));
        assert!(
            armed.was_extended || ties.all(|(_, tie)| self.armed[tie].was_extended),
            "overtook an equal deadline that was armed first"
        );
    }

    fn first_deadline(&self) -> Tick {
        self.by_deadline.first().map_or(NEVER, |first| first.0)
    }

    fn check_plans(&mut self) {
        let due_by = self.by_end_of_slack.first().map_or(NEVER, |first| first.0);
        let (wake, deadline) = (self.wheel.next_wake(), self.wheel.next_deadline());
        assert!(
            wake <= due_by.max(self.latest_now),
            "planned beyond a slack"
        );
        assert!(deadline <= self.first_deadline().max(self.latest_now));
        assert_eq!(self.wheel.stats().live(), self.armed.len() as u64);
    }

    fn advance_to(&mut self, now: Tick) {
        self.set_clock(now);
        while self.expire_batch() {}
    }

    fn advance_to_next_wake(&mut self) {
        let next_wake = self.wheel.next_wake();
        self.advance_to(next_wake.max(self.now));
    }

    /// Wakes only when the wheel asks, as a parked worker does, and returns those times.
    fn run_out(&mut self) -> Vec<Tick> {
        let mut wakes = Vec::new();
        while !self.armed.is_empty() {
            self.advance_to_next_wake();
            wakes.push(self.now);
        }
        assert_eq!(self.wheel.next_wake(), NEVER);
        wakes
    }
}

/// Runs `case` for each seed, and names the one that fails.
fn for_seeds(count: u64, case: impl Fn(&mut Rng)) {
    for seed in 0..count {
        let run = std::panic::AssertUnwindSafe(|| case(&mut Rng::with_seed(seed)));
        assert!(std::panic::catch_unwind(run).is_ok(), "seed {seed} failed");
    }
}

/// Evenly spread over the powers of two, up to `2^bits`.
fn any_length(rng: &mut Rng, bits: u32) -> u64 {
    let bits = rng.u32(..=bits);
    rng.u64(1..=1 << bits)
}

/// A time just before, on or after the edge of a slot or a ring.
fn near_an_edge(rng: &mut Rng, after: Tick, bits: u32) -> Tick {
    let shift = rng.u32(..=bits.saturating_sub(6) / 5) * 5;
    let slots = rng.choice([1, 2, 31, 32, 33, 63, 64, 65]).unwrap();
    ((((after >> shift) + slots) << shift) + rng.u64(..3) - 1).max(after + 1)
}

fn any_wheel(rng: &mut Rng) -> Checked {
    let start = match rng.u8(..3) {
        0 => 0,
        1 => near_an_edge(rng, 0, 61),
        _ => rng.u64(..1 << 61),
    };
    Checked::new(start, rng.choice([0, 1000, MILLISECOND]).unwrap())
}

/// Arms, cancels or extends a timer.
fn meddle(checked: &mut Checked, rng: &mut Rng, bits: u32) {
    match (rng.u8(..8), checked.any_armed(rng)) {
        (0, Some(id)) => checked.cancel(id),
        (1, Some(id)) => checked.extend(id, any_length(rng, bits) - 1),
        (2, Some(id)) => _ = checked.arm(checked.armed[&id].entry.deadline()),
        (3 | 4, _) => _ = checked.arm(near_an_edge(rng, checked.now, bits)),
        _ => _ = checked.arm(checked.now + any_length(rng, bits)),
    }
    // Not always, since a plan files every entry.
    if rng.bool() {
        checked.check_plans();
    }
}

#[test]
fn random_operations_agree_with_a_sorted_list() {
    for_seeds(150, |rng| {
        let mut checked = any_wheel(rng);
        let bits = rng.choice([7, 12, 22, 32, 52]).unwrap();
        checked.arm(checked.now + 100 * YEAR);
        for _ in 0..600 {
            match rng.u8(..12) {
                0 => checked.advance_to(checked.now + any_length(rng, bits)),
                1 => checked.advance_to(near_an_edge(rng, checked.now, bits)),
                2 if checked.first_deadline() < checked.now + YEAR => {
                    checked.advance_to_next_wake();
                }
                3 => checked.set_clock(checked.now + any_length(rng, bits)),
                _ => meddle(&mut checked, rng, bits),
            }
        }
        checked.run_out();
    });
}

#[test]
fn a_lone_timer_gets_one_exact_wake_at_every_level_boundary() {
    for start in [0, 1, 31, (1 << 35) - 1, 1 << 59, (1 << 60) - 1] {
        for length in (0..=62).flat_map(|bits| [(1 << bits) - 1, 1 << bits, (1 << bits) + 1]) {
            let deadline = start + length.max(1);
            let mut checked = Checked::new(start, MILLISECOND);
            checked.arm(deadline);
            assert_eq!(checked.wheel.next_wake(), deadline);
            checked.advance_to(deadline - 1);
            assert_eq!(checked.run_out(), [deadline]);
        }
    }
}

#[test]
fn the_last_deadline_is_reached_from_the_first_tick() {
    let mut checked = Checked::new(0, MILLISECOND);
    checked.arm(LAST);
    checked.arm(1);
    assert_eq!(checked.run_out(), [1, LAST]);
}

#[test]
fn a_timer_left_alone_does_not_wait_for_cancelled_ones() {
    for_seeds(200, |rng| {
        let mut checked = any_wheel(rng);
        let first = checked.now + 20 * MILLISECOND;
        let mut ids: Vec<_> = (0..rng.u8(2..6))
            .map(|_| checked.arm(first + rng.u64(..MILLISECOND)))
            .collect();
        rng.shuffle(&mut ids);
        ids.drain(1..).for_each(|id| checked.cancel(id));
        let deadline = checked.first_deadline();
        assert_eq!(checked.run_out().last(), Some(&deadline));
    });
}

#[test]
fn slack_gathers_a_crowd_into_few_wakes_and_zero_turns_it_off() {
    let wakes_with = |max_slack| {
        let mut checked = Checked::new(1 << 59, max_slack);
        for step in 0..1000 {
            checked.arm(checked.now + 100 * MILLISECOND + step * 10_000);
        }
        checked.run_out().len()
    };
    assert!(wakes_with(MILLISECOND) <= 12);
    assert_eq!(wakes_with(0), 1000);
}

#[test]
fn equal_deadlines_fire_in_the_order_armed_whichever_level_they_were_filed_at() {
    for_seeds(10, |rng| {
        let mut checked = any_wheel(rng);
        let deadline = checked.now + (1 << 40);
        for bits in (0..40).rev() {
            for _ in 0..rng.u8(..40) {
                checked.arm(deadline + rng.u64(..2));
            }
            checked.advance_to(deadline - (1 << bits));
        }
        checked.run_out();
    });
}

#[test]
fn a_dense_crowd_of_ties_fires_in_order_however_it_was_armed_and_cascaded() {
    for_seeds(6, |rng| {
        let mut checked = any_wheel(rng);
        let first = near_an_edge(rng, checked.now + (1 << 32), 32);
        let deadlines: Vec<_> = (0..40).map(|_| first + any_length(rng, 26)).collect();
        // Arming goes on between the batches of each early cascade.
        for bits in (20..32).rev() {
            checked.set_clock(first - (1 << bits));
            for _ in 0..10 {
                for _ in 0..100 {
                    checked.arm(*rng.choice(&deadlines).unwrap());
                }
                checked.expire_batch();
            }
        }
        checked.run_out();
    });
}

#[test]
fn timers_can_be_armed_cancelled_and_extended_between_batches() {
    for_seeds(8, |rng| {
        let mut checked = any_wheel(rng);
        let bits = rng.choice([4, 12, 24]).unwrap();
        let first = checked.now + (4 << bits);
        for _ in 0..5000 {
            checked.arm(first + rng.u64(..1 << bits));
        }
        let mut pauses = 0;
        for half in 0..3 {
            checked.set_clock(first + (half << (bits - 1)));
            while checked.expire_batch() {
                pauses += 1;
                (0..rng.u8(..20)).for_each(|_| meddle(&mut checked, rng, bits));
            }
        }
        assert!(pauses >= 5000 / BATCH / 2, "the work was not in batches");
        checked.run_out();
    });
}

#[test]
fn a_crowded_slot_cascades_before_its_first_deadline() {
    const CROWD: usize = 40_000;
    let mut rng = Rng::with_seed(1);
    let mut checked = Checked::new(1 << 59, 0);
    // They share one slot, a second wide.
    let first = checked.now + (20 << 30);
    for _ in 0..CROWD {
        checked.arm(first + rng.u64(..1 << 30));
    }
    let deadline = checked.first_deadline();
    while checked.wheel.next_wake() < deadline {
        checked.advance_to_next_wake();
    }
    checked.set_clock(deadline);
    let batches = (1..).find(|_| !checked.expire_batch()).unwrap();
    assert!(checked.armed.len() < CROWD);
    assert!(batches <= 16, "{batches} batches stood before a deadline");
    checked.advance_to(first + (1 << 30));
}

#[test]
fn a_near_crowd_cascades_ahead_of_a_larger_one_that_could_start_sooner() {
    let mut rng = Rng::with_seed(3);
    let start = 1 << 59;
    let mut checked = Checked::new(start, 0);
    // One slot a second wide, and one of 33 ms that is due a second before it.
    let (far, near) = (start + (3 << 30), start + (2 << 30) + (2 << 25));
    for _ in 0..50_000 {
        checked.arm(far + rng.u64(..1 << 30));
    }
    checked.advance_to(start + (1 << 30));
    for _ in 0..10_000 {
        checked.arm(near + rng.u64(..1 << 25));
    }
    // Both can cascade now, but there is time for only the smaller.
    checked.set_clock(near - 1);
    for _ in 0..=10_000 / BATCH {
        assert!(checked.expire_batch());
    }
    checked.set_clock(checked.first_deadline());
    let batches = (1..).find(|_| {
        checked.expire_batch();
        checked.armed.len() < 60_000
    });
    assert!(
        batches <= Some(4),
        "{batches:?} batches stood before a deadline"
    );
}

#[test]
fn a_short_timer_overtakes_a_cascade() {
    let mut rng = Rng::with_seed(2);
    let mut checked = Checked::new(1 << 59, 0);
    for _ in 0..10_000 {
        checked.arm(checked.now + (20 << 30) + rng.u64(..1 << 30));
    }
    let cascade_start = checked.wheel.next_wake();
    checked.set_clock(cascade_start);
    assert!(checked.expire_batch());
    let short = checked.arm(checked.now + 1000);
    checked.set_clock(checked.now + 1000);
    assert!(checked.expire_batch(), "the cascade is still going");
    assert!(!checked.armed.contains_key(&short));
    checked.advance_to(checked.now + YEAR);
}

#[test]
fn a_clock_that_steps_back_loses_no_timer_and_causes_no_spin() {
    for_seeds(60, |rng| {
        let mut checked = Checked::new(1 << 59, 0);
        for _ in 0..400 {
            match rng.u8(..10) {
                0 => checked.advance_to(checked.now - 20 * MILLISECOND),
                1 | 2 => checked.advance_to(checked.now + rng.u64(..25 * MILLISECOND)),
                _ => meddle(&mut checked, rng, 26),
            }
        }
        checked.run_out();
    });
}

#[test]
fn eviction_hands_back_every_waker_even_in_the_middle_of_firing() {
    for_seeds(10, |rng| {
        let mut checked = any_wheel(rng);
        for _ in 0..2000 {
            checked.arm(checked.now + any_length(rng, 40));
        }
        checked.set_clock(checked.now + (1 << 20));
        assert!(checked.expire_batch());
        let mut evicted = Vec::new();
        while checked.wheel.close(&mut evicted) {}
        evicted.into_iter().for_each(Waker::wake);
        while let Ok(id) = checked.reports.1.try_recv() {
            assert!(checked.forget(id).entry.has_fired());
        }
        assert!(checked.armed.is_empty());
        checked.check_plans();
    });
}
