//! Which waits for readiness may go ahead although the task's budget is empty.
//!
//! `readable` and its kin spend budget, or a loop of them and `try_read` could hold its worker for
//! ever. But programs also poll one with a throw-away waker, just to ask whether the socket is ready,
//! and to them a refusal is a wrong answer. A loop gives itself away by bringing the same waker again.

use std::mem;
use std::task::Waker;

use crate::engine::sys::sync::Mutex;

/// Bounds a loop that makes a new waker each time. Filling a socket's buffers takes fewer writes.
const MOST_IN_A_ROW: u32 = 1 << 13;

/// The waker that last found the budget empty at one source, and how many have since a refusal.
/// Holding that waker keeps a new one from getting its address.
#[derive(Default)]
pub(super) struct Overdraft(Mutex<(Option<Waker>, u32)>);

impl Overdraft {
    #[cold]
    pub(super) fn allows(&self, waker: &Waker) -> bool {
        // Declared before the guard, so the waker that ends up here is dropped after the unlock.
        let mut other = Some(waker.clone());
        let mut guard = self.0.lock();
        let (last, count) = &mut *guard;
        mem::swap(last, &mut other);
        let is_new = !other.as_ref().is_some_and(|other| other.will_wake(waker));
        let is_allowed = is_new && *count < MOST_IN_A_ROW;
        *count = if is_allowed { *count + 1 } else { 0 };
        is_allowed
    }
}
