//! The source of every random choice that a future makes, so that a seeded runtime can replay them.

use std::cell::Cell;
use std::hash::{BuildHasher, RandomState};

thread_local! {
    /// Not `fastrand`'s own, which the program shares.
    static STATE: Cell<Option<u64>> = const { Cell::new(None) };
}

/// A number in `0..bound`, which is not empty.
#[inline]
pub(crate) fn below(bound: u32) -> u32 {
    let mut generator = fastrand::Rng::with_seed(STATE.get().unwrap_or_else(entropy));
    let choice = generator.u32(..bound);
    STATE.set(Some(generator.get_seed()));
    choice
}

#[cold]
fn entropy() -> u64 {
    RandomState::new().hash_one(())
}
