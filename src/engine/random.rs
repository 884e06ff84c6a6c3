//! The source of every random choice that a future makes, so that a seeded runtime can replay them.

use std::cell::Cell;
use std::hash::{BuildHasher, RandomState};

thread_local! {
    /// Not `fastrand`'s own, which the program shares.
    static STATE: Cell<Option<u64>> = const { Cell::new(None) };
    static IS_SEEDED: Cell<bool> = const { Cell::new(false) };
}

/// A number in `0..bound`, which is not empty.
#[inline]
pub(crate) fn below(bound: u32) -> u32 {
    let mut generator = fastrand::Rng::with_seed(STATE.get().unwrap_or_else(entropy));
    let choice = generator.u32(..bound);
    STATE.replace(Some(generator.get_seed()));
    choice
}

#[cold]
fn entropy() -> u64 {
    RandomState::new().hash_one(())
}

/// Whether this thread runs a seeded runtime, which leaves more than usual to chance.
#[inline]
pub(crate) fn is_seeded() -> bool {
    IS_SEEDED.get()
}

/// Puts `items` in a random order, if this thread runs a seeded runtime.
#[inline]
pub(crate) fn shuffle_if_seeded<T>(items: &mut [T]) {
    if is_seeded() {
        (1..items.len()).for_each(|end| items.swap(end, below(end as u32 + 1) as usize));
    }
}

/// The random state of a seeded runtime, which takes the place of a thread's while that runs it.
pub(crate) struct Seed {
    state: Option<u64>,
    is_seeded: bool,
}

impl Seed {
    pub(crate) fn new(seed: u64) -> Self {
        Self {
            state: Some(seed),
            is_seeded: true,
        }
    }

    pub(crate) fn swap_with_thread(&mut self) {
        self.state = STATE.replace(self.state);
        self.is_seeded = IS_SEEDED.replace(self.is_seeded);
    }
}
