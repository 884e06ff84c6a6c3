//! loom models of the queues. A lane has two slots here, so it wraps and overflows at once.

#![allow(unsafe_code)]

use std::ptr::NonNull;
use std::sync::Arc;

use loom::cell::Cell;
use loom::thread::JoinHandle;

use super::{Injector, Lane, Place, RunQueue, Stealer, Thin};
use crate::engine::label::{Label, Priority};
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

impl super::Item for Item {
    fn priority(&self) -> Priority {
        Priority::Normal
    }

    fn label(&self) -> Option<Label> {
        None
    }
}

struct Owner {
    queue: RunQueue<Item>,
}

impl Owner {
    fn new(injector: Arc<Injector<Item>>) -> Self {
        Self {
            queue: RunQueue::new(2, true, injector),
        }
    }

    fn with_woken(items: usize) -> Self {
        let owner = Self::new(Arc::new(Injector::new()));
        (0..items).for_each(|number| owner.push(WOKEN, number));
        owner
    }

    fn push(&self, place: Place, number: usize) {
        self.queue.push(place, Item::new(number));
    }

    fn pop(&self) -> Option<usize> {
        self.queue.pop().map(Item::number)
    }

    fn pop_all(&self) -> Vec<usize> {
        std::iter::from_fn(|| self.pop()).collect()
    }

    /// Starts another worker, which returns what `take` gets and then what it has queued.
    fn beside(&self, take: fn(&Owner, &Stealer<Item>) -> Vec<usize>) -> JoinHandle<Vec<usize>> {
        let (stealer, injector) = (self.queue.stealer().clone(), self.queue.injector().clone());
        spawn(move || {
            let other = Owner::new(injector);
            [take(&other, &stealer), other.pop_all()].concat()
        })
    }
}

const WOKEN: Place = Place::In(Lane::Woken);
const BACKLOG: Place = Place::In(Lane::Backlog);

fn steal(thief: &Owner, victim: &Stealer<Item>) -> Vec<usize> {
    thief.queue.steal_from(victim);
    thief.pop_all()
}

fn rescue(rescuer: &Owner, stuck: &Stealer<Item>) -> Vec<usize> {
    let take = |_| rescuer.queue.pop_stuck([stuck].into_iter());
    (0..2).filter_map(take).map(Item::number).collect()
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
    check(3, || {
        let owner = Owner::with_woken(0);
        let thief = owner.beside(steal);
        let mut popped = Vec::new();
        for number in 0..3 {
            owner.push(WOKEN, number);
            popped.extend(owner.pop());
        }
        assert_shared_out(3, &[popped, thief.join().unwrap()]);
    });
}

#[test]
fn two_steals_and_a_pop_take_different_items() {
    check(2, || {
        let owner = Owner::with_woken(2);
        let thieves = [(); 2].map(|()| owner.beside(steal));
        let popped = owner.pop_all();
        let [first, second] = thieves.map(|thief| thief.join().unwrap());
        assert_shared_out(2, &[popped, first, second]);
    });
}

#[test]
fn the_overflow_keeps_its_order_while_it_is_stolen_from() {
    check(2, || {
        let owner = Owner::with_woken(3);
        let thief =
            owner.beside(|thief, victim| (0..2).flat_map(|_| steal(thief, victim)).collect());
        let mut popped = Vec::from_iter(owner.pop());
        owner.push(WOKEN, 3);
        popped.extend(owner.pop_all());
        let mut stolen = thief.join().unwrap();
        // A thief may find the slots empty, and reach the overflow only after a refill.
        stolen.sort_unstable();
        assert_shared_out(4, &[popped, stolen]);
    });
}

#[test]
fn slots_that_a_steal_frees_let_no_push_overtake_the_overflow() {
    check(1, || {
        let owner = Owner::with_woken(3);
        let first = owner.beside(steal).join().unwrap();
        let thief = owner.beside(steal);
        (3..5).for_each(|number| owner.push(WOKEN, number));
        let second = thief.join().unwrap();
        assert_shared_out(5, &[owner.pop_all(), first, second]);
    });
}

#[test]
fn the_next_slot_goes_to_the_owner_or_the_rescuer() {
    check(2, || {
        let owner = Owner::with_woken(0);
        let rescuer = owner.beside(rescue);
        (0..2).for_each(|number| owner.push(Place::Next, number));
        let mut shares = [owner.pop_all(), rescuer.join().unwrap()];
        shares.iter_mut().for_each(|share| share.sort_unstable());
        assert_shared_out(2, &shares);
    });
}

#[test]
fn both_lanes_stay_in_order_while_a_rescuer_serves_them() {
    check(2, || {
        let owner = Owner::with_woken(0);
        (0..)
            .zip([BACKLOG, WOKEN, BACKLOG])
            .for_each(|(number, place)| owner.push(place, number));
        let rescuer = owner.beside(rescue);
        let mut shares = [owner.pop_all(), rescuer.join().unwrap()];
        // Either may read one lane's head and then lose it, and so take the next in that lane.
        for share in &mut shares {
            assert!(share.iter().filter(|&&number| number != 1).is_sorted());
            share.sort_unstable();
        }
        assert_shared_out(3, &shares);
    });
}

#[test]
fn a_backlog_that_spills_into_the_injector_is_admitted_once() {
    check(3, || {
        let owner = Owner::with_woken(0);
        let other = owner.beside(|other, _| {
            other.queue.admit();
            Vec::new()
        });
        (0..4).for_each(|number| owner.push(BACKLOG, number));
        owner.queue.admit();
        assert_shared_out(4, &[owner.pop_all(), other.join().unwrap()]);
    });
}

#[test]
fn a_push_is_refused_or_returned_by_the_close() {
    check(5, || {
        let injector = Arc::new(Injector::new());
        let shared = injector.clone();
        let pusher = spawn(move || shared.push(Lane::Woken, Item::new(0)).is_ok());
        let returned = injector.close().count();
        assert_eq!(returned, usize::from(pusher.join().unwrap()));
        assert!(injector.is_empty());
    });
}
