//! Task ids, and the task that this thread is running.

use std::cell::Cell;
use std::num::NonZeroU64;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use crate::engine::sys::sync::thread_local;

/// Ids go to threads in blocks of this many, so that spawning writes no shared line.
const BLOCK: u64 = 1 << 10;

thread_local! {
    /// The id of the running task, or zero, plus [`WOKE_ITSELF`].
    static RUNNING: Cell<u64> = const { Cell::new(0) };
}

const WOKE_ITSELF: u64 = 1 << 63;

#[inline]
pub(super) fn next_id() -> NonZeroU64 {
    static BLOCKS: AtomicU64 = AtomicU64::new(0);
    std::thread_local! {
        static LAST: Cell<u64> = const { Cell::new(0) };
    }
    let mut last = LAST.get();
    if last % BLOCK == 0 {
        // Relaxed: any unique block will do.
        last = BLOCKS.fetch_add(BLOCK, Relaxed);
    }
    LAST.set(last + 1);
    NonZeroU64::MIN.saturating_add(last)
}

/// The id of the task whose future or destructor this thread is running.
#[inline]
pub(crate) fn current_id() -> Option<NonZeroU64> {
    NonZeroU64::new(RUNNING.with(Cell::get) & !WOKE_ITSELF)
}

/// Runs `work`, which must not unwind, as task `id`. Also returns whether the task woke itself.
#[inline(always)]
pub(super) fn run_as<R>(id: NonZeroU64, work: impl FnOnce() -> R) -> (R, bool) {
    let outer = RUNNING.with(|running| running.replace(id.get()));
    let result = work();
    (
        result,
        RUNNING.with(|running| running.replace(outer)) & WOKE_ITSELF != 0,
    )
}

/// Whether this thread is running as task `id`.
#[inline]
pub(super) fn is_running(id: NonZeroU64) -> bool {
    current_id() == Some(id)
}

/// Records a wake of task `id` if this thread is running it, which needs no atomic instruction.
#[inline]
pub(super) fn wake_if_running(id: NonZeroU64) -> bool {
    let woke_itself = is_running(id);
    if woke_itself {
        RUNNING.with(|running| running.set(id.get() | WOKE_ITSELF));
    }
    woke_itself
}
