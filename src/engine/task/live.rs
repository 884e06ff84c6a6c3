//! The tasks that have waited and not finished, so that shutdown can drop them.

use slab::Slab;

use super::cell::UNLISTED;
use super::handles::Abort;
use crate::engine::sys::ShortLock;

/// Room that is kept once a burst of tasks has finished.
const KEPT: usize = 1 << 14;

pub(crate) struct LiveTasks {
    /// `None` once closed.
    tasks: ShortLock<Option<Slab<Abort>>>,
}

impl LiveTasks {
    pub(crate) fn new() -> Self {
        Self {
            tasks: ShortLock::new(Some(Slab::new())),
        }
    }

    /// Gives `None` if the list is closed, and the caller must cancel the task itself.
    pub(super) fn insert(&self, task: Abort) -> Option<u32> {
        let key = self.tasks.lock().as_mut()?.insert(task);
        // So many tasks would need 300 GB. The caller cannot unwind, or cancel a listed task.
        if key >= UNLISTED as usize {
            std::process::abort();
        }
        Some(key as u32)
    }

    /// Gives `None` if the list is closed.
    pub(super) fn remove(&self, key: u32) -> Option<Abort> {
        let mut guard = self.tasks.lock();
        let tasks = guard.as_mut()?;
        let task = tasks.remove(key as usize);
        if tasks.is_empty() && tasks.capacity() > KEPT {
            let _room = std::mem::take(tasks);
            drop(guard);
        }
        Some(task)
    }

    /// Cancels every task in the list, and any that would enter it later.
    pub(crate) fn close(&self) {
        let tasks = self.tasks.lock().take();
        for (_, task) in tasks.into_iter().flatten() {
            task.shut_down();
        }
    }
}
