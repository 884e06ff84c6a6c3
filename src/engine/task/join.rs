//! The reference that awaits a task's output.

#![allow(unsafe_code)]

use std::marker::PhantomData;
use std::mem::{ManuallyDrop, MaybeUninit};
use std::task::{Poll, Waker};

use super::current::{Step, run_as};
use super::header::{Failure, Header, TaskRef};
use super::state::Detach;
use crate::engine::contain::contain;

/// The right to a task's output. Dropping it detaches the task.
pub(crate) struct Join<T> {
    task: ManuallyDrop<TaskRef>,
    output_taken: bool,
    output: PhantomData<T>,
}

// SAFETY: only `&mut self` reaches the output, so sharing a handle shares no `T`.
unsafe impl<T: Send> Sync for Join<T> {}

impl<T> Unpin for Join<T> {}

impl<T> Join<T> {
    /// # Safety
    ///
    /// The caller gives up the join handle's reference to a task whose output is a `T`.
    #[inline]
    pub(super) unsafe fn adopt(task: TaskRef) -> Self {
        Self {
            task: ManuallyDrop::new(task),
            output_taken: false,
            output: PhantomData,
        }
    }

    #[inline]
    pub(crate) fn task(&self) -> &TaskRef {
        &self.task
    }

    /// Has `waker` woken when the task completes. Returns false if it is complete already.
    #[inline]
    pub(crate) fn watch(&mut self, waker: &Waker) -> bool {
        store_join_waker(self.task.header(), waker)
    }

    /// Gives `None` if the output has been taken already.
    #[inline]
    pub(crate) fn poll(&mut self, waker: &Waker) -> Poll<Option<Result<T, Failure>>> {
        if self.watch(waker) {
            Poll::Pending
        } else {
            Poll::Ready(self.take_output())
        }
    }

    /// The task must be complete.
    #[inline]
    fn take_output(&mut self) -> Option<Result<T, Failure>> {
        if std::mem::replace(&mut self.output_taken, true) {
            return None;
        }
        let mut output = MaybeUninit::<Result<T, Failure>>::uninit();
        // SAFETY: a complete task's output is its join handle's, is a `T`, and is taken once.
        unsafe {
            (self.task.header().vtable.take_output)(self.task.as_ptr(), output.as_mut_ptr().cast());
            Some(output.assume_init())
        }
    }
}

/// Called by a task's join handle. Returns false if the task is complete.
fn store_join_waker(header: &Header, waker: &Waker) -> bool {
    let Header {
        state,
        join_waker: slot,
        ..
    } = header;
    let Some(stored) = state.has_join_waker() else {
        return false;
    };
    // SAFETY: the slot is read only while JOIN_WAKER says that it is full, and written or emptied
    // only while the bit is clear, when it is the join handle's.
    unsafe {
        if stored {
            if slot.holds(waker) {
                return true;
            }
            if !state.toggle_join_waker() {
                return false;
            }
            drop(slot.take());
        }
        slot.put(waker.clone());
        let handed_over = state.toggle_join_waker();
        if !handed_over {
            drop(slot.take());
        }
        handed_over
    }
}

impl<T> Drop for Join<T> {
    #[inline]
    fn drop(&mut self) {
        match self.task.header().state.detach() {
            Detach::Released => return,
            // SAFETY: clearing JOIN_WAKER gave us back the full slot.
            Detach::DropWaker => contain(|| drop(unsafe { self.task.header().join_waker.take() })),
            Detach::DropOutput if self.output_taken => {}
            Detach::DropOutput => {
                let task = self.task.as_ptr();
                // SAFETY: our reference is not released yet.
                unsafe {
                    run_as(task, Step::Dropping, || {
                        contain(|| drop(self.take_output()))
                    })
                };
            }
        }
        // SAFETY: the reference is still ours, and is not used again.
        unsafe { ManuallyDrop::drop(&mut self.task) }
    }
}
