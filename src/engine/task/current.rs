//! Task ids, and the task that this thread is running.

#![allow(unsafe_code)]

use std::cell::Cell;
use std::num::NonZeroU64;
use std::ptr::NonNull;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use super::header::Header;
use crate::engine::label::Identity;
use crate::engine::sys::sync::thread_local;

/// Ids go to threads in blocks of this many, so that spawning writes no shared line.
const BLOCK: u64 = 1 << 10;

/// What this thread is doing with the task that it runs.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Step {
    Polling,
    /// Polling, and the task has called `wake_by_ref` on itself.
    Yielding,
    /// Dropping its future or its output.
    Dropping,
}

thread_local! {
    /// It names a task only within [`run_as`], so that task is alive.
    static RUNNING: Cell<(Option<NonNull<Header>>, Step)> = const { Cell::new((None, Step::Polling)) };
}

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
    LAST.replace(last + 1);
    NonZeroU64::MIN.saturating_add(last)
}

/// The task whose future or destructor this thread is running.
#[inline]
pub(super) fn current() -> Option<Identity> {
    // SAFETY: the task is alive.
    (RUNNING.with(Cell::get).0).map(|task| unsafe { task.as_ref() }.label.identity)
}

pub(crate) fn current_id() -> Option<NonZeroU64> {
    current().map(Identity::id)
}

/// Whether this thread is in a destructor of a task's future or output.
pub(crate) fn is_dropping() -> bool {
    RUNNING.with(Cell::get).1 == Step::Dropping
}

/// Puts the task that this thread is polling in its list of live tasks, ahead of its first wait.
pub(crate) fn enlist_current() {
    if let (Some(task), Step::Polling | Step::Yielding) = RUNNING.with(Cell::get) {
        // SAFETY: the poll beneath this call has the claim and a reference.
        unsafe { (task.as_ref().vtable.enlist)(task) };
    }
}

/// Runs `work` as `task`. Also returns the step that it ended in.
///
/// # Safety
///
/// `work` does not unwind. The caller holds a reference throughout, and the claim if it polls.
#[inline(always)]
pub(super) unsafe fn run_as<R>(
    task: NonNull<Header>,
    step: Step,
    work: impl FnOnce() -> R,
) -> (R, Step) {
    let outer = RUNNING.with(|running| running.replace((Some(task), step)));
    let result = work();
    (result, RUNNING.with(|running| running.replace(outer)).1)
}

/// Records a wake of `task` if this thread is polling it, which needs no atomic instruction.
#[inline]
pub(super) fn wake_if_polling(task: NonNull<Header>) -> bool {
    RUNNING.with(|running| {
        let is_polling = running.get().0 == Some(task) && running.get().1 != Step::Dropping;
        if is_polling {
            running.set((Some(task), Step::Yielding));
        }
        is_polling
    })
}
