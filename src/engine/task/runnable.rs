//! The reference that a queue holds, which is the right to poll a task.

#![allow(unsafe_code)]

use std::marker::PhantomData;
use std::mem::ManuallyDrop;
use std::ptr::NonNull;

use super::header::{End, Header, Name, Prefix, TaskRef};
use super::state::Claim;
use crate::engine::label::{Label, Priority};
use crate::engine::queue::{Item, Thin};

/// The right to poll a task once.
///
/// Dropping it instead leaves the task to be cancelled by its list of live tasks, or cancels it at
/// once if no list can. So a closed queue need only drop what it is given.
pub(crate) struct Runnable<S> {
    /// The low bit is set if the task is still claimed, as it is after a yield.
    tagged: NonNull<Header>,
    scheduler: PhantomData<S>,
}

// SAFETY: the task's `Affinity` makes it safe for any thread to hold, and `S` is `Send` and `Sync`.
unsafe impl<S: Send + Sync> Send for Runnable<S> {}

/// What a poll came to, and the task again if that is [`End::Yielded`] or [`End::Woken`].
pub(crate) type Ran<S> = (End, Option<Runnable<S>>);

impl<S> Runnable<S> {
    /// # Safety
    ///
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

    pub(crate) fn describe(&self) -> (Label, Option<Name>) {
        (self.header().label, self.header().name.clone())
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
            header.state.claim()
        };
        // SAFETY: our reference goes to the one call that the claim allows.
        unsafe {
            match claim {
                Claim::Poll => {
                    let end = (vtable.poll)(task);
                    let still_claimed = || Self::queued(task.map_addr(|address| address | 1));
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
        Self::abandon(ManuallyDrop::new(unsafe { Self::queued(self.tagged) }));
    }
}

impl<S> Runnable<S> {
    #[cold]
    fn abandon(this: ManuallyDrop<Self>) {
        let (task, header) = (this.task(), this.header());
        // A listed task is left to its list, because this may be any thread, inside any waker.
        let cancel =
            this.is_claimed() || (!header.state.is_listed() && header.state.claim_to_cancel());
        // SAFETY: we give up our reference, and the claim if we have it.
        unsafe {
            if cancel {
                (header.vtable.cancel)(task);
            } else {
                drop(TaskRef::adopt(task));
            }
        }
    }
}

impl<S> Item for Runnable<S> {
    #[inline]
    fn priority(&self) -> Priority {
        self.header().label.identity.priority()
    }

    /// A task that is still claimed has been pending, and so is in its list.
    #[inline]
    fn label(&self) -> Option<Label> {
        (!self.is_claimed()).then(|| self.header().label)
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
