//! The safe owners of a task's references.

#![allow(unsafe_code)]

use std::marker::PhantomData;
use std::mem::{ManuallyDrop, MaybeUninit};
use std::num::NonZeroU64;
use std::panic::Location;
use std::ptr::NonNull;
use std::task::{Poll, Waker};

use super::cell::{Failure, Header, Polled, Prefix, Schedule, allocate, release};
use super::current::{next_id, run_as};
use super::state::{Claim, Detach};
use super::thread_bound::ThreadBound;
use crate::engine::contain::contain;
use crate::engine::queue::Thin;

/// Whether a future should be boxed before it is spawned, so that moving it cannot overflow the
/// stack. An unoptimised build copies it at every call.
pub(crate) const fn is_large<F>() -> bool {
    size_of::<F>()
        > if cfg!(debug_assertions) {
            2 << 10
        } else {
            16 << 10
        }
}

/// Makes a task that any thread may run.
#[inline(always)]
pub(crate) fn new<F, S>(
    future: F,
    scheduler: S,
    at: &'static Location<'static>,
) -> (Runnable<S>, Join<F::Output>)
where
    F: Future<Output: Send> + Send + 'static,
    S: Schedule,
{
    // SAFETY: the future and its output may go to any thread.
    unsafe { new_unchecked(future, scheduler, at) }
}

/// Makes a task that only this thread may run or cancel.
#[inline(always)]
pub(crate) fn new_local<F, S>(
    future: F,
    scheduler: S,
    at: &'static Location<'static>,
) -> (Runnable<S>, Join<F::Output>)
where
    F: Future + 'static,
    S: Schedule,
{
    // SAFETY: `ThreadBound` stops any other thread from touching the future. The output is made
    // here, and dropped here or by a `Join`, which is `Send` only if the output is.
    unsafe { new_unchecked(ThreadBound::new(future), scheduler, at) }
}

#[inline(always)]
unsafe fn new_unchecked<F, S>(
    future: F,
    scheduler: S,
    at: &'static Location<'static>,
) -> (Runnable<S>, Join<F::Output>)
where
    F: Future + 'static,
    S: Schedule,
{
    let id = next_id();
    #[cfg(feature = "tracing")]
    let future = tracing::Instrument::instrument(future, task_span(id, at));
    let task = allocate(future, scheduler, id, at);
    let join = Join {
        task: ManuallyDrop::new(Abort(task)),
        output_taken: false,
        output: PhantomData,
    };
    // SAFETY: a new task is queued, and has a reference for this as well as for `join`.
    (unsafe { Runnable::queued(task) }, join)
}

/// A root span: a parent would stay open for as long as any task spawned inside it.
#[cfg(feature = "tracing")]
fn task_span(id: NonZeroU64, spawned_at: &'static Location<'static>) -> tracing::Span {
    tracing::trace_span!(target: "fusee::task", parent: None, "task", id = id.get(), %spawned_at)
}

/// The right to poll a task once.
///
/// Dropping it instead leaves the task to be cancelled by its list of live tasks, or cancels it at
/// once if no list can. So a closed queue need only drop what it is given.
pub(crate) struct Runnable<S> {
    /// The low bit is set if the task is still claimed, as it is after a yield.
    tagged: NonNull<Header>,
    scheduler: PhantomData<S>,
}

// SAFETY: `new` and `new_local` make it safe for any thread to hold the task.
unsafe impl<S: Schedule> Send for Runnable<S> {}

/// What a poll came to.
pub(crate) enum Ran<S> {
    Finished,
    /// The task waits for a wake, or shutdown took it first.
    Waiting,
    /// The task was woken while it ran, and goes to the back of the queue.
    Yielded(Runnable<S>),
}

impl<S> Runnable<S> {
    /// The caller gives up the reference of a queued task whose scheduler is an `S`.
    #[inline]
    pub(super) unsafe fn queued(task: NonNull<Header>) -> Self {
        Self {
            tagged: task,
            scheduler: PhantomData,
        }
    }

    #[inline]
    fn is_claimed(&self) -> bool {
        self.tagged.addr().get() & 1 != 0
    }

    #[inline]
    fn task(&self) -> NonNull<Header> {
        // SAFETY: a header's address is even and not zero.
        unsafe { NonNull::new_unchecked(self.tagged.as_ptr().map_addr(|address| address & !1)) }
    }

    #[inline]
    fn header(&self) -> &Header {
        // SAFETY: we hold a reference.
        unsafe { self.task().as_ref() }
    }

    #[inline]
    pub(crate) fn scheduler(&self) -> &S {
        // SAFETY: we hold a reference to a task that starts with a `Prefix<S>`.
        unsafe { &self.task().cast::<Prefix<S>>().as_ref().scheduler }
    }

    pub(crate) fn id(&self) -> NonZeroU64 {
        self.header().id
    }

    pub(crate) fn spawned_at(&self) -> &'static Location<'static> {
        self.header().spawned_at
    }

    /// Polls the task, or cancels it if it was aborted. It never unwinds.
    #[inline]
    pub(crate) fn run(self) -> Ran<S> {
        let this = ManuallyDrop::new(self);
        let (task, header) = (this.task(), this.header());
        let vtable = header.vtable;
        let claim = if this.is_claimed() {
            header.state.resume()
        } else {
            header.claim()
        };
        // SAFETY: our reference goes to the one call that the claim allows.
        unsafe {
            match claim {
                Claim::Poll => match (vtable.poll)(task) {
                    Polled::Waiting => Ran::Waiting,
                    Polled::Finished => Ran::Finished,
                    Polled::Requeue => {
                        Ran::Yielded(Self::queued(task.map_addr(|address| address | 1)))
                    }
                },
                Claim::Cancel => {
                    (vtable.cancel)(task);
                    Ran::Finished
                }
                Claim::Lost => {
                    release(task);
                    Ran::Waiting
                }
            }
        }
    }
}

impl<S> Drop for Runnable<S> {
    fn drop(&mut self) {
        let (task, header) = (self.task(), self.header());
        // A listed task is left to its list, because this may be any thread, inside any waker.
        let cancel = self.is_claimed() || (!header.state.is_listed() && header.claim_to_cancel());
        // SAFETY: we give up our reference, and the claim if we have it.
        unsafe {
            if cancel {
                (header.vtable.cancel)(task)
            } else {
                release(task)
            }
        }
    }
}

impl<S: Schedule> Thin for Runnable<S> {
    #[inline]
    fn into_raw(self) -> NonNull<()> {
        ManuallyDrop::new(self).tagged.cast()
    }

    #[inline]
    unsafe fn from_raw(raw: NonNull<()>) -> Self {
        Self {
            tagged: raw.cast(),
            scheduler: PhantomData,
        }
    }
}

/// A reference that can cancel a task.
pub(crate) struct Abort(NonNull<Header>);

// SAFETY: `abort` touches only the state word and the scheduler, which is `Sync`. `shut_down`
// drops the future, which `new` and `new_local` make safe on any thread.
unsafe impl Send for Abort {}
// SAFETY: as for `Send`.
unsafe impl Sync for Abort {}

impl Abort {
    /// The caller gives up a reference.
    pub(super) unsafe fn adopt(task: NonNull<Header>) -> Self {
        Self(task)
    }

    #[inline]
    fn header(&self) -> &Header {
        // SAFETY: we hold a reference.
        unsafe { self.0.as_ref() }
    }

    pub(crate) fn id(&self) -> NonZeroU64 {
        self.header().id
    }

    pub(crate) fn is_finished(&self) -> bool {
        self.header().state.is_complete()
    }

    /// Has the task's scheduler cancel it.
    pub(crate) fn abort(&self) {
        if self.header().state.abort() {
            // SAFETY: `State::abort` queued the task and added a reference for that.
            unsafe { (self.header().vtable.schedule)(self.0) }
        }
    }

    /// Cancels the task on this thread, or has its claimant do so.
    pub(super) fn shut_down(self) {
        if self.header().claim_to_cancel() {
            let this = ManuallyDrop::new(self);
            // SAFETY: we have the claim, and give up our reference.
            unsafe { (this.header().vtable.cancel)(this.0) }
        }
    }
}

impl Clone for Abort {
    fn clone(&self) -> Self {
        self.header().state.add_reference();
        Self(self.0)
    }
}

impl Drop for Abort {
    #[inline]
    fn drop(&mut self) {
        // SAFETY: we hold a reference.
        unsafe { release(self.0) }
    }
}

/// The right to a task's output. Dropping it detaches the task.
pub(crate) struct Join<T> {
    task: ManuallyDrop<Abort>,
    output_taken: bool,
    output: PhantomData<T>,
}

// SAFETY: only `&mut self` reaches the output, so sharing a handle shares no `T`.
unsafe impl<T: Send> Sync for Join<T> {}

impl<T> Unpin for Join<T> {}

impl<T> Join<T> {
    #[inline]
    pub(crate) fn task(&self) -> &Abort {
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
            (self.task.header().vtable.take_output)(self.task.0, output.as_mut_ptr().cast());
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
            Detach::DropOutput => drop(run_as(self.task.id(), || {
                contain(|| drop(self.take_output()))
            })),
        }
        // SAFETY: the reference is still ours, and is not used again.
        unsafe { ManuallyDrop::drop(&mut self.task) }
    }
}
