//! A task's waker, which is a counted reference to it.

#![allow(unsafe_code)]

use std::mem::ManuallyDrop;
use std::ptr::NonNull;
use std::task::{RawWaker, RawWakerVTable, Waker};

use super::current::wake_if_polling;
use super::header::{Header, TaskRef};
use super::state::Cause;

/// One static for all tasks, so that `Waker::will_wake` recognises a clone.
static VTABLE: RawWakerVTable = RawWakerVTable::new(clone, wake, wake_by_ref, release);

/// # Safety
///
/// The caller holds a reference for as long as it uses the result.
#[inline]
pub(super) unsafe fn borrow(task: NonNull<Header>) -> ManuallyDrop<Waker> {
    // SAFETY: the waker borrows the caller's reference, and is never dropped.
    ManuallyDrop::new(unsafe { Waker::new(task.as_ptr().cast(), &VTABLE) })
}

/// Whether `waker` is a task's own, so that cloning it is quick and runs no user code.
#[inline]
pub(crate) fn is_task_waker(waker: &Waker) -> bool {
    std::ptr::eq(waker.vtable(), &VTABLE)
}

/// Does what `wake_by_ref` would if `waker` is that of the task being polled, or else returns false.
#[inline]
pub(crate) fn wake_own_task(waker: &Waker) -> bool {
    is_task_waker(waker) && wake_if_polling(waker.data())
}

/// `data` is the pointer of a waker that is alive, as it is in each of the four functions below.
unsafe fn task_of(data: *const ()) -> NonNull<Header> {
    // SAFETY: a waker is made only from a task's pointer.
    unsafe { NonNull::new_unchecked(data.cast_mut().cast()) }
}

unsafe fn clone(data: *const ()) -> RawWaker {
    // SAFETY: the waker holds a reference.
    unsafe { task_of(data).as_ref() }.state.add_reference();
    RawWaker::new(data, &VTABLE)
}

unsafe fn wake(data: *const ()) {
    // SAFETY: the waker gives up its reference.
    unsafe {
        let task = task_of(data);
        (task.as_ref().vtable.wake)(task, Cause::Wake);
    }
}

unsafe fn wake_by_ref(data: *const ()) {
    if !wake_if_polling(data) {
        // SAFETY: the waker holds a reference.
        unsafe {
            let task = task_of(data);
            (task.as_ref().vtable.wake)(task, Cause::WakeByRef);
        }
    }
}

unsafe fn release(data: *const ()) {
    // SAFETY: the waker holds a reference.
    drop(unsafe { TaskRef::adopt(task_of(data)) });
}
