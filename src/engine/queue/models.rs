//! loom models of the queues. The ring has two slots here, so it wraps and overflows at once.

#![allow(unsafe_code)]

use std::ptr::NonNull;
use std::sync::Arc;

use loom::cell::Cell;
use loom::thread::JoinHandle;

use super::{Backlog, Owner, Stealer, Thin, run_queue};
use crate::engine::modelling::{check, spawn};

/// Reading its number fails unless the queue has published the item.
struct Item(&'static Cell<usize>);

// SAFETY: an item is its cell's only user.
unsafe impl Send for Item {}

impl Item {
    /// It is never freed, so one that is taken twice fails an assertion and corrupts nothing.
    fn new(number: usize) -> Self {
        let cell = Box::leak(Box::new(Cell::new(0)));
        cell.set(number);
        Self(cell)
    }

    fn number(self) -> usize {
        self.0.get()
    }
}

impl Thin for Item {
    fn into_raw(self) -> NonNull<()> {
        NonNull::from(self.0).cast()
    }

    unsafe fn from_raw(raw: NonNull<()>) -> Self {
        // SAFETY: `into_raw` made it from a reference that lasts for ever.
        Self(unsafe { raw.cast().as_ref() })
    }
}

fn queue_of(items: usize) -> (Owner<Item>, Arc<Stealer<Item>>) {
    let (owner, stealer) = run_queue(true);
    (0..items).for_each(|number| owner.push(Item::new(number)));
    (owner, Arc::new(stealer))
}

fn steal(
    stealer: &Arc<Stealer<Item>>,
    how: fn(&Stealer<Item>, &mut Vec<Item>),
) -> JoinHandle<Vec<usize>> {
    let stealer = stealer.clone();
    spawn(move || {
        let mut loot = Vec::new();
        how(&stealer, &mut loot);
        loot.into_iter().map(Item::number).collect()
    })
}

fn pop_all(owner: &Owner<Item>) -> impl Iterator<Item = usize> {
    std::iter::from_fn(|| owner.pop()).map(Item::number)
}

/// Each of the `items` went to one thread, and each thread got its own in order.
#[track_caller]
fn assert_shared_out(items: usize, shares: &[Vec<usize>]) {
    assert!(shares.iter().all(|share| share.is_sorted()), "{shares:?}");
    let mut all = shares.concat();
    all.sort_unstable();
    assert_eq!(all, Vec::from_iter(0..items));
}

#[test]
fn a_steal_races_with_pushes_and_pops_that_reuse_its_slot() {
    check(4, || {
        let (owner, stealer) = queue_of(0);
        let thief = steal(&stealer, Stealer::steal_half);
        let mut popped = Vec::new();
        for number in 0..3 {
            owner.push(Item::new(number));
            popped.extend(owner.pop().map(Item::number));
        }
        assert_shared_out(3, &[popped, thief.join().unwrap()]);
    });
}

#[test]
fn two_steals_and_a_pop_take_different_items() {
    check(3, || {
        let (owner, stealer) = queue_of(2);
        let thieves = [(); 2].map(|()| steal(&stealer, Stealer::steal_half));
        let popped = pop_all(&owner).collect();
        let [first, second] = thieves.map(|thief| thief.join().unwrap());
        assert_shared_out(2, &[popped, first, second]);
    });
}

#[test]
fn the_overflow_keeps_its_order_while_it_is_stolen_from() {
    check(2, || {
        let (owner, stealer) = queue_of(3);
        let thief = steal(&stealer, |stealer, loot| {
            (0..3).for_each(|_| stealer.steal_half(loot));
        });
        let mut popped = Vec::from_iter(owner.pop().map(Item::number));
        owner.push(Item::new(3));
        popped.extend(pop_all(&owner));
        let mut stolen = thief.join().unwrap();
        // A thief may find the ring empty, and reach the overflow only after a refill.
        stolen.sort_unstable();
        assert_shared_out(4, &[popped, stolen]);
    });
}

#[test]
fn the_next_slot_goes_to_the_owner_or_the_rescuer() {
    check(5, || {
        let (owner, stealer) = queue_of(0);
        let rescuer = steal(&stealer, Stealer::steal_all);
        let taken = [
            owner.put_next(Item::new(0)),
            owner.put_next(Item::new(1)),
            owner.take_next(),
        ];
        let taken = taken.into_iter().flatten().map(Item::number).collect();
        assert_shared_out(2, &[taken, rescuer.join().unwrap()]);
    });
}

#[test]
fn a_push_is_refused_or_returned_by_the_close() {
    check(5, || {
        let backlog = Arc::new(Backlog::new());
        let shared = backlog.clone();
        let pusher = spawn(move || shared.push(Item::new(0)).err().map(Item::number));
        let closed = backlog.close().into_iter().map(Item::number).collect();
        assert_shared_out(1, &[closed, Vec::from_iter(pusher.join().unwrap())]);
        assert!(backlog.is_empty());
    });
}
