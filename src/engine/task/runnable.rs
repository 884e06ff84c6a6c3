//! The reference that a queue holds, which is the right to poll a task.

#![allow(unsafe_code)]

use std::marker::PhantomData;
use std::mem::ManuallyDrop;
use std::ptr::NonNull;

use super::header::{End, Header, Name, Prefix, TaskRef};
use super::state::{Cause, Claim, Wake};
use crate::engine::label::{Label, Priority};
use crate::engine::queue::{Item, Thin};

/// The right to poll a task once.
///
/// Dropping it instead cancels the task if it has the claim, and otherwise leaves that to the task's
/// list of live tasks. So a closed queue need only drop what it is given.
pub(crate) struct Runnable<S> {
    /// With [`UNCLAIMED`] or [`UNPOLLED`] in the bits that its alignment leaves free.
    tagged: NonNull<Header>,
    scheduler: PhantomData<S>,
}

const UNCLAIMED: usize = 1;
const UNPOLLED: usize = 2;

// SAFETY: the task's `Affinity` makes it safe for any thread to hold, and `S` is `Send` and `Sync`.
unsafe impl<S: Send + Sync> Send for Runnable<S> {}

/// What a poll came to, and the task again if that is [`End::Yielded`] or [`End::Woken`].
pub(crate) type Ran<S> = (End, Option<Runnable<S>>);

impl<S> Runnable<S> {
    /// # Safety
    ///
    /// The caller gives up the claim and a reference of a new task, whose scheduler is an `S`.
    #[inline]
    pub(super) unsafe fn unpolled(task: NonNull<Header>) -> Self {
        // SAFETY: passed on to the caller.
        unsafe { Self::tagged(task, UNPOLLED) }
    }

    /// The caller gives up a reference of a task whose scheduler is an `S`, and the claim unless `tag`
    /// says otherwise.
    #[inline]
    unsafe fn tagged(task: NonNull<Header>, tag: usize) -> Self {
        Self {
            tagged: task.map_addr(|address| address | tag),
            scheduler: PhantomData,
        }
    }

    #[inline]
    fn is(&self, tag: usize) -> bool {
        self.tagged.addr().get() & tag != 0
    }

    #[inline]
    fn task(&self) -> NonNull<Header> {
        // SAFETY: a header's address is a multiple of four, and not zero.
        unsafe { NonNull::new_unchecked(self.tagged.as_ptr().map_addr(|address| address & !3)) }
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

    pub(crate) fn describe(&self) -> (Label, Option<Name>) {
        (self.header().label, self.header().name.clone())
    }

    /// Polls the task, or cancels it if it was aborted. It never unwinds.
    #[inline]
    pub(crate) fn run(self) -> Ran<S> {
        let this = ManuallyDrop::new(self);
        let (task, header) = (this.task(), this.header());
        let vtable = header.vtable;
        let claim = if this.is(UNCLAIMED) {
            header.state.claim()
        } else {
            header.state.resume()
        };
        // SAFETY: our reference goes to the one call that the claim allows.
        unsafe {
            match claim {
                Claim::Poll => {
                    let end = (vtable.poll)(task);
                    let still_claimed = || Self::tagged(task, 0);
                    (
                        end,
                        matches!(end, End::Yielded | End::Woken).then(still_claimed),
                    )
                }
                Claim::Cancel => {
                    (vtable.cancel)(task);
                    (End::Finished, None)
                }
                Claim::Lost => {
                    drop(TaskRef::adopt(task));
                    (End::Waiting, None)
                }
            }
        }
    }
}

impl<S> Drop for Runnable<S> {
    /// Inlined, so that no caller has to keep the task in memory for it.
    #[inline(always)]
    fn drop(&mut self) {
        // SAFETY: this is the last use of the task, and the copy is never dropped.
        Self::abandon(ManuallyDrop::new(unsafe { Self::tagged(self.tagged, 0) }));
    }
}

impl<S> Runnable<S> {
    #[cold]
    fn abandon(this: ManuallyDrop<Self>) {
        let (task, header) = (this.task(), this.header());
        // SAFETY: we give up our reference, and the claim if we have it.
        unsafe {
            if this.is(UNCLAIMED) {
                drop(TaskRef::adopt(task));
            } else {
                (header.vtable.cancel)(task);
            }
        }
    }
}

/// A wake that has yet to change the task's state. Its scheduler chooses how.
pub(crate) struct Waking<'a, S> {
    task: NonNull<Header>,
    cause: Cause,
    scheduler: PhantomData<&'a S>,
}

impl<S> Waking<'_, S> {
    /// # Safety
    ///
    /// The task's scheduler is an `S`. The caller holds a reference for as long as this lasts, and gives
    /// it up as `cause` says.
    #[inline]
    pub(super) unsafe fn new(task: NonNull<Header>, cause: Cause) -> Self {
        Self {
            task,
            cause,
            scheduler: PhantomData,
        }
    }

    #[inline]
    pub(crate) fn scheduler(&self) -> &S {
        // SAFETY: the waker holds a reference to a task that starts with a `Prefix<S>`.
        unsafe { &self.task.cast::<Prefix<S>>().as_ref().scheduler }
    }

    /// The task, if it was waiting, for a queue that may refuse it.
    #[inline]
    pub(crate) fn queue(self) -> Option<Runnable<S>> {
        self.finish(UNCLAIMED)
    }

    /// The task, if it was waiting, for a queue that takes everything. It then starts for less.
    #[inline]
    pub(crate) fn claim(self) -> Option<Runnable<S>> {
        self.finish(0)
    }

    #[inline(always)]
    fn finish(self, tag: usize) -> Option<Runnable<S>> {
        // SAFETY: the waker holds a reference until `State::wake` says what has become of it.
        unsafe {
            match (self.task.as_ref().state).wake(self.cause, tag != UNCLAIMED) {
                Wake::Schedule => return Some(Runnable::tagged(self.task, tag)),
                Wake::Free => (self.task.as_ref().vtable.free)(self.task),
                Wake::Nothing => {}
            }
        }
        None
    }
}

impl<S> Item for Runnable<S> {
    #[inline]
    fn priority(&self) -> Priority {
        self.header().label.identity.priority()
    }

    /// Any other has been pending, and so is in its list.
    #[inline]
    fn label(&self) -> Option<Label> {
        self.is(UNPOLLED).then(|| self.header().label)
    }
}

impl<S: Send + Sync> Thin for Runnable<S> {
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
