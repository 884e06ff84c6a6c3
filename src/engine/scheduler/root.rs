//! How the future of a `block_on` that drives a worker takes turns with that worker's tasks.

use std::cell::{Cell, RefCell};
use std::sync::Arc;

use super::caller::Caller;
use super::worker::Worker;

/// A woken root lets this many tasks run first, even ones woken after it. Tests written for Tokio
/// count on one yield to let a short chain of tasks finish.
const ROOT_PATIENCE: usize = 61;

/// The place of a driving caller's future among its worker's tasks.
pub(super) struct Root {
    caller: RefCell<Option<Arc<Caller>>>,
    /// How many tasks run before it. Counts down from [`Self::NOT_WOKEN`] too, which saves a branch.
    behind: Cell<u64>,
}

impl Root {
    const NOT_WOKEN: u64 = u64::MAX;

    pub(super) fn new() -> Self {
        Self {
            caller: RefCell::new(None),
            behind: Cell::new(Self::NOT_WOKEN),
        }
    }

    /// Changes the caller that drives the worker, and returns the one before.
    pub(super) fn replace(&self, caller: Option<Arc<Caller>>) -> Option<Arc<Caller>> {
        self.behind.set(Self::NOT_WOKEN);
        self.caller.replace(caller)
    }

    #[inline]
    pub(super) fn is_woken(&self) -> bool {
        self.behind.get() < Self::NOT_WOKEN / 2
    }

    #[inline]
    pub(super) fn is_next(&self) -> bool {
        self.behind.get() == 0
    }

    #[inline]
    pub(super) fn count_poll(&self) {
        self.behind.set(self.behind.get() - 1);
    }

    fn wake_behind(&self, tasks: usize) {
        self.behind.set(self.behind.get().min(tasks as u64));
    }

    /// If the root is woken, it runs after at most `tasks` more.
    #[inline]
    pub(super) fn go_by(&self, tasks: usize) {
        if self.is_woken() {
            self.wake_behind(tasks);
        }
    }

    pub(super) fn has_remote_wake(&self) -> bool {
        self.caller
            .borrow()
            .as_ref()
            .is_some_and(|caller| caller.is_woken())
    }

    #[inline]
    pub(super) fn notice_remote_wake(&self, queued: impl FnOnce() -> usize) {
        if self
            .caller
            .borrow()
            .as_ref()
            .is_some_and(|caller| caller.take_wake())
        {
            self.wake_behind(queued().max(ROOT_PATIENCE));
        }
    }
}

impl Worker {
    /// Returns false if `caller` is not the one that drives this worker.
    pub(super) fn wake_root(&self, caller: &Arc<Caller>) -> bool {
        let is_root = self
            .root
            .caller
            .borrow()
            .as_ref()
            .is_some_and(|root| Arc::ptr_eq(root, caller));
        if is_root {
            // Timers fire in order, and the root keeps its place in it.
            let patience = if self.delivering.get() {
                0
            } else {
                ROOT_PATIENCE
            };
            self.root.wake_behind(self.queue.len().max(patience));
        }
        is_root
    }

    pub(super) fn before_root_poll(&self) {
        self.root.behind.set(Root::NOT_WOKEN);
        self.round.count_poll();
    }

    pub(super) fn after_root_poll(&self) {
        if self.root.is_woken() {
            self.make_way();
            self.root
                .behind
                .set(self.queue.len().max(ROOT_PATIENCE) as u64);
        }
    }
}
