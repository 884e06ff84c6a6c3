//! The part of a task that is the same for every future, and a counted reference to it.
//!
//! Each `SAFETY:` comment in this module leans on the table in `state`, which says who owns what.

#![allow(unsafe_code)]

use std::any::Any;
use std::mem::ManuallyDrop;
use std::num::NonZeroU64;
use std::ptr::NonNull;
use std::sync::Arc;
use std::sync::atomic::AtomicU8;
use std::sync::atomic::Ordering::Relaxed;

use super::state::{Cause, State};
use crate::engine::label::{Label, LineCell};
use crate::engine::queue::Lane;
use crate::engine::sys::WakerSlot;
use crate::engine::sys::sync::UnsafeCell;
use crate::engine::waiting::{Note, Wait};

/// One pointer wide, since every task has room for one.
pub(crate) type Name = Arc<String>;

/// Why a task has no output.
pub(crate) enum Failure {
    Cancelled,
    Panicked(Box<dyn Any + Send>),
}

/// What the task list says of a task.
pub(crate) struct Record {
    pub(crate) label: Label,
    pub(crate) name: Option<Name>,
    pub(crate) status: Status,
}

#[derive(Clone, Copy)]
pub(crate) enum Status {
    Running,
    Queued,
    Waiting(Note),
}

/// Neighbours in a list of live tasks, whose lock guards them.
#[derive(Clone, Copy, Default)]
pub(super) struct Links {
    pub(super) older: Option<NonNull<Header>>,
    pub(super) newer: Option<NonNull<Header>>,
}

/// What each poll touches comes last, beside the future.
#[repr(C)]
pub(super) struct Header {
    pub(super) name: Option<Name>,
    pub(super) links: UnsafeCell<Links>,
    pub(super) join_waker: WakerSlot,
    pub(super) label: Label,
    pub(super) state: State,
    pub(super) vtable: &'static Vtable,
    waits_at: LineCell,
    /// A [`Wait`], or [`RUNNING`]. Relaxed: it is only shown.
    waits_on: AtomicU8,
    /// Whether its list of live tasks has accepted the task. It belongs to the claimant.
    pub(super) has_enlisted: UnsafeCell<bool>,
}

// `runnable` and `current` keep two bits beside its address.
const _: () = assert!(align_of::<Header>() >= 4);

const RUNNING: u8 = u8::MAX;

/// The start of every task of one scheduler type.
#[repr(C)]
pub(super) struct Prefix<S> {
    pub(super) header: Header,
    pub(super) scheduler: S,
}

/// How a poll ended.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum End {
    Finished,
    /// The task waits for a wake, or shutdown took it first.
    Waiting,
    /// The task woke itself, to let others run.
    Yielded,
    /// Something else woke the task while it ran.
    Woken,
}

impl End {
    /// Where a task goes that is to be polled again.
    #[inline]
    pub(crate) fn lane(self) -> Lane {
        match self {
            Self::Yielded => Lane::Backlog,
            _ => Lane::Woken,
        }
    }
}

pub(super) struct Vtable {
    /// The caller has the claim and a reference, and keeps both only if the task yields or is woken.
    pub(super) poll: unsafe fn(NonNull<Header>) -> End,
    /// The caller gives up the claim and a reference.
    pub(super) cancel: unsafe fn(NonNull<Header>),
    /// The caller has the claim and a reference, and keeps both.
    pub(super) enlist: unsafe fn(NonNull<Header>) -> bool,
    /// The caller holds a reference, which it gives up for [`Cause::Wake`].
    pub(super) wake: unsafe fn(NonNull<Header>, Cause),
    /// The caller owns the output, which moves to a `Result<Output, Failure>` at the address given.
    pub(super) take_output: unsafe fn(NonNull<Header>, *mut ()),
    /// The caller gives up the last reference to a task whose output is gone.
    pub(super) free: unsafe fn(NonNull<Header>),
}

impl Header {
    #[inline(always)]
    pub(super) fn new(vtable: &'static Vtable, label: Label, name: Option<Name>) -> Self {
        Self {
            name,
            links: UnsafeCell::new(Links::default()),
            join_waker: WakerSlot::empty(),
            label,
            state: State::new(),
            vtable,
            waits_at: LineCell::default(),
            waits_on: AtomicU8::new(0),
            has_enlisted: UnsafeCell::new(false),
        }
    }

    #[inline]
    pub(super) fn show_running(&self) {
        self.waits_on.store(RUNNING, Relaxed);
    }

    #[inline]
    pub(super) fn show_waiting(&self, note: Note) {
        self.waits_at.set(note.line);
        self.waits_on.store(note.wait as u8, Relaxed);
    }

    pub(super) fn record(&self) -> Record {
        let status = match Wait::ALL.get(usize::from(self.waits_on.load(Relaxed))) {
            None => Status::Running,
            Some(_) if !self.state.is_waiting() => Status::Queued,
            Some(&wait) => Status::Waiting(Note {
                wait,
                line: self.waits_at.get(),
            }),
        };
        Record {
            label: self.label,
            name: self.name.clone(),
            status,
        }
    }
}

/// A counted reference to a task.
pub(crate) struct TaskRef(NonNull<Header>);

// SAFETY: `abort` touches only the state word and the scheduler, which is `Sync`. `shut_down`
// drops the future, which the task's `Affinity` makes safe on any thread.
unsafe impl Send for TaskRef {}
// SAFETY: as for `Send`.
unsafe impl Sync for TaskRef {}

impl TaskRef {
    /// # Safety
    ///
    /// The caller gives up a reference.
    #[inline]
    pub(super) unsafe fn adopt(task: NonNull<Header>) -> Self {
        Self(task)
    }

    #[inline]
    pub(super) fn as_ptr(&self) -> NonNull<Header> {
        self.0
    }

    #[inline]
    pub(super) fn header(&self) -> &Header {
        // SAFETY: we hold a reference.
        unsafe { self.0.as_ref() }
    }

    pub(crate) fn id(&self) -> NonZeroU64 {
        self.header().label.identity.id()
    }

    pub(crate) fn is_finished(&self) -> bool {
        self.header().state.is_complete()
    }

    /// Has the task's scheduler cancel it.
    pub(crate) fn abort(&self) {
        // SAFETY: we hold a reference.
        unsafe { (self.header().vtable.wake)(self.0, Cause::Abort) }
    }

    /// Cancels the task on this thread, or has its claimant do so.
    pub(super) fn shut_down(self) {
        if self.header().state.claim_to_cancel() {
            let this = ManuallyDrop::new(self);
            // SAFETY: we have the claim, and give up our reference.
            unsafe { (this.header().vtable.cancel)(this.0) }
        }
    }
}

impl Clone for TaskRef {
    fn clone(&self) -> Self {
        self.header().state.add_reference();
        Self(self.0)
    }
}

impl Drop for TaskRef {
    #[inline]
    fn drop(&mut self) {
        if self.header().state.release(1) {
            // SAFETY: that was the last reference.
            unsafe { (self.header().vtable.free)(self.0) }
        }
    }
}
