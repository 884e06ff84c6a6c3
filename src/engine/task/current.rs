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
    Polling = 0,
    /// Polling, and the task has called `wake_by_ref` on itself.
    Yielding = 1,
    /// Dropping its future or its output.
    Dropping = 2,
}

/// The address of a task, or null, with a [`Step`] in the bits that its alignment leaves free.
#[derive(Clone, Copy)]
struct Running(*const Header);

impl Running {
    #[inline]
    fn task(self) -> Option<NonNull<Header>> {
        NonNull::new(self.0.map_addr(|address| address & !3).cast_mut())
    }

    #[inline]
    fn is(self, step: Step) -> bool {
        self.0.addr() & step as usize != 0
    }

    #[inline]
    fn with(self, step: Step) -> Self {
        Self(self.0.map_addr(|address| address | step as usize))
    }
}

thread_local! {
    /// It names a task only within [`run_as`], so that task is alive.
    static RUNNING: Cell<Running> = const { Cell::new(Running(std::ptr::null())) };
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
    (RUNNING.with(Cell::get).task()).map(|task| unsafe { task.as_ref() }.label.identity)
}

pub(crate) fn current_id() -> Option<NonZeroU64> {
    current().map(Identity::id)
}

/// Whether this thread is in a destructor of a task's future or output.
pub(crate) fn is_dropping() -> bool {
    RUNNING.with(Cell::get).is(Step::Dropping)
}

/// Puts the task that this thread is polling in its list of live tasks, ahead of its first wait.
pub(crate) fn enlist_current() {
    if let Some(task) = RUNNING.with(Cell::get).task().filter(|_| !is_dropping()) {
        // SAFETY: the poll beneath this call has the claim and a reference.
        unsafe { (task.as_ref().vtable.enlist)(task) };
    }
}

/// Runs `work` as `task`. Also returns whether the task has woken itself.
///
/// # Safety
///
/// `work` does not unwind. The caller holds a reference throughout, and the claim if it polls.
#[inline(always)]
pub(super) unsafe fn run_as<R>(
    task: NonNull<Header>,
    step: Step,
    work: impl FnOnce() -> R,
) -> (R, bool) {
    let outer = RUNNING.with(|running| running.replace(Running(task.as_ptr()).with(step)));
    let result = work();
    let inner = RUNNING.with(|running| running.replace(outer));
    (result, inner.is(Step::Yielding))
}

/// Records a wake of `task` if this thread is polling it, which needs no atomic instruction.
#[inline]
pub(super) fn wake_if_polling(task: *const ()) -> bool {
    RUNNING.with(|running| {
        let yielding = running.get().with(Step::Yielding);
        let is_polling = yielding.0 == Running(task.cast()).with(Step::Yielding).0;
        if is_polling {
            running.set(yielding);
        }
        is_polling
    })
}
