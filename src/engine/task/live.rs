//! The unfinished tasks that have waited, blocked in place or been named: shutdown drops them, and
//! the task list reads them. They are linked through their headers, so the list allocates nothing.
//!
//! `models` races closing and reading the list against a task that enters or leaves it.

#![allow(unsafe_code)]

use std::ptr::NonNull;

use super::header::{Header, Links, Record, TaskRef};
use crate::engine::sys::ShortLock;
use crate::engine::sys::sync::Mutex;

/// How many tasks are read in one hold of the lock.
const READ_AT_ONCE: usize = if cfg!(all(test, fusee_loom)) { 1 } else { 128 };

#[derive(Default)]
pub(crate) struct LiveTasks {
    list: ShortLock<List>,
    /// Held by the one reader that the cursor serves.
    reader: Mutex<()>,
}

/// It holds a reference to each task in it.
#[derive(Default)]
struct List {
    /// The newest task as `older`, and the oldest as `newer`, as if the ends met here.
    ends: Links,
    /// The next task to read. Removing that task moves it on.
    cursor: Option<NonNull<Header>>,
    is_closed: bool,
}

// SAFETY: the pointers stand for `TaskRef`s, which are `Send`.
unsafe impl Send for List {}

impl List {
    /// # Safety
    ///
    /// `task` is alive and in no other list. `None` stands for the ends.
    #[inline]
    unsafe fn edit<R>(
        &mut self,
        task: Option<NonNull<Header>>,
        edit: impl FnOnce(&mut Links) -> R,
    ) -> R {
        match task {
            // SAFETY: the list's lock, which `&mut self` shows is held, guards the links.
            Some(task) => unsafe { task.as_ref().links.with_mut(|links| edit(&mut *links)) },
            None => edit(&mut self.ends),
        }
    }

    /// # Safety
    ///
    /// As for [`Self::edit`].
    #[inline]
    unsafe fn unlink(&mut self, task: NonNull<Header>) -> Option<TaskRef> {
        // SAFETY: the task's neighbours are in this list, and the list's reference goes with it.
        unsafe {
            let Links { older, newer } = self.edit(Some(task), std::mem::take);
            if older.is_none() && self.ends.newer != Some(task) {
                return None;
            }
            self.edit(older, |links| links.newer = newer);
            self.edit(newer, |links| links.older = older);
            if self.cursor == Some(task) {
                self.cursor = older;
            }
            Some(TaskRef::adopt(task))
        }
    }
}

impl LiveTasks {
    /// Hands the task back if the list is closed.
    ///
    /// # Safety
    ///
    /// The task has never been in a list.
    #[inline]
    pub(super) unsafe fn insert(&self, task: TaskRef) -> Result<(), TaskRef> {
        let mut list = self.list.lock();
        if list.is_closed {
            return Err(task);
        }
        let new = Some(std::mem::ManuallyDrop::new(task).as_ptr());
        let older = std::mem::replace(&mut list.ends.older, new);
        // SAFETY: both tasks are now in this list.
        unsafe {
            list.edit(new, |links| links.older = older);
            list.edit(older, |links| links.newer = new);
        }
        Ok(())
    }

    /// Gives `None` if closing has taken the task out already, or kept it out.
    ///
    /// # Safety
    ///
    /// The caller holds a reference to `task`, which is in no other list.
    #[inline]
    pub(super) unsafe fn remove(&self, task: NonNull<Header>) -> Option<TaskRef> {
        // SAFETY: passed on to the caller.
        unsafe { self.list.lock().unlink(task) }
    }

    /// Cancels every task in the list, oldest first, and any that would enter it later.
    pub(crate) fn close(&self) {
        let take_oldest = || {
            let mut list = self.list.lock();
            list.is_closed = true;
            let oldest = list.ends.newer?;
            // SAFETY: it is in this list.
            unsafe { list.unlink(oldest) }
        };
        std::iter::from_fn(take_oldest).for_each(TaskRef::shut_down);
    }

    /// Appends a record of each task that stays in the list throughout, and perhaps of others.
    #[inline]
    pub(crate) fn read(&self, records: &mut Vec<Record>) {
        let _reader = self.reader.lock();
        let mut is_first = true;
        loop {
            // On the stack, so that nothing allocates under the lock.
            let mut batch = [const { None }; READ_AT_ONCE];
            let mut list = self.list.lock();
            if std::mem::take(&mut is_first) {
                list.cursor = list.ends.older;
            }
            for record in &mut batch {
                let Some(task) = list.cursor else { break };
                // SAFETY: the cursor's task is in this list, which keeps it alive.
                unsafe {
                    *record = Some(task.as_ref().record());
                    list.cursor = list.edit(Some(task), |links| links.older);
                }
            }
            let is_done = list.cursor.is_none();
            drop(list);
            records.extend(batch.into_iter().flatten());
            if is_done {
                return;
            }
            self.list.let_waiters_in();
        }
    }
}
