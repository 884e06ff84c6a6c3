//! The task's allocation, and the operations that need to know the type of its future.

#![allow(unsafe_code)]

use std::mem::ManuallyDrop;
use std::num::NonZeroU64;
use std::panic::{AssertUnwindSafe, Location, catch_unwind};
use std::pin::Pin;
use std::ptr::NonNull;
use std::task::{Context, Poll};

use super::block::Block;
use super::current::{Step, current, next_id, run_as};
use super::header::{End, Failure, Header, Name, Prefix, TaskRef, Vtable};
use super::join::Join;
use super::live::LiveTasks;
use super::runnable::{Runnable, Waking};
use super::state::{Cause, Complete, Suspend};
use super::thread_key::{Affinity, AnyThread, ThreadKey};
use super::waker;
use crate::engine::contain::{contain, contain_while_unwinding};
use crate::engine::label::{Identity, Label, Priority};
use crate::engine::sys::sync::UnsafeCell;
use crate::engine::waiting;

/// What a task needs of whatever runs it.
pub(crate) trait Schedule: Sized + Send + Sync + 'static {
    /// Finishes a wake, and queues the task if that yields one.
    fn wake(waking: Waking<'_, Self>);

    /// Where task `id` waits between polls. It must be the same list each time.
    fn live_tasks(&self, id: NonZeroU64) -> &LiveTasks;

    /// A task has panicked, and its join handle is about to learn of it.
    fn note_panic(&self) {}

    /// Memory for a new task, if some is at hand.
    #[inline]
    fn spare_block(_size: usize) -> Option<Block> {
        None
    }

    /// Takes what is left of a task that is being freed.
    #[inline]
    fn recycle(self, _: Option<Block>) {}
}

/// What a spawner says of a task.
pub(crate) struct Origin {
    pub(crate) spawned_at: &'static Location<'static>,
    pub(crate) name: Option<Name>,
    pub(crate) priority: Priority,
}

impl Origin {
    /// No name, and the priority of the task that this thread is running.
    #[inline]
    pub(crate) fn at(spawned_at: &'static Location<'static>) -> Self {
        Self {
            spawned_at,
            name: None,
            priority: current().map_or(Priority::Normal, Identity::priority),
        }
    }
}

/// Makes a task that any thread may run.
#[inline]
pub(crate) fn new<F, S>(future: F, scheduler: S, origin: Origin) -> (Runnable<S>, Join<F::Output>)
where
    F: Future<Output: Send> + Send + 'static,
    S: Schedule,
{
    let task = Cell::<F, S, _>::allocate(scheduler, AnyThread, origin);
    // SAFETY: the future is written, and it and its output may go to any thread.
    unsafe {
        Cell::future_in(task).write(future);
        Cell::launch(task)
    }
}

/// Makes a task that only this thread may run or cancel.
#[inline]
pub(crate) fn new_local<F, S>(
    future: F,
    scheduler: S,
    origin: Origin,
) -> (Runnable<S>, Join<F::Output>)
where
    F: Future + 'static,
    S: Schedule,
{
    let task = Cell::<F, S, _>::allocate(scheduler, ThreadKey::current(), origin);
    // SAFETY: the future is written, and the key stops any other thread from touching it. The output
    // is made here, and dropped here or by a `Join`, which is `Send` only if the output is.
    unsafe {
        Cell::future_in(task).write(future);
        Cell::launch(task)
    }
}

/// The vtable's `wake`, which is the same for every future.
unsafe fn wake<S: Schedule>(task: NonNull<Header>, cause: Cause) {
    // SAFETY: passed on to the caller.
    S::wake(unsafe { Waking::new(task, cause) });
}

/// A root span: a parent would stay open for as long as any task spawned inside it.
#[cfg(feature = "tracing")]
fn span_of(
    Label {
        identity,
        spawned_at,
    }: Label,
) -> Option<tracing::Span> {
    let id = identity.id().get();
    Some(tracing::trace_span!(target: "fusee::task", parent: None, "task", id, %spawned_at))
}

#[repr(C)]
struct Cell<F: Future, S, A> {
    front: Front<S, A>,
    stage: std::cell::UnsafeCell<Stage<F>>,
}

#[repr(C)]
struct Front<S, A> {
    prefix: Prefix<S>,
    affinity: A,
    /// The claimant's, until it has dropped the future.
    #[cfg(feature = "tracing")]
    span: std::cell::RefCell<Option<tracing::Span>>,
    /// Empty. It shows loom each use of the stage.
    stage_use: UnsafeCell<()>,
}

/// The future until the task is complete, then the output until it is taken.
#[repr(C)]
union Stage<F: Future> {
    future: ManuallyDrop<F>,
    output: ManuallyDrop<Result<F::Output, Failure>>,
}

impl<F: Future + 'static, S: Schedule, A: Affinity> Cell<F, S, A> {
    const VTABLE: Vtable = Vtable {
        poll: Self::poll,
        cancel: Self::cancel,
        enlist: Self::enlist,
        wake: wake::<S>,
        take_output: Self::take_output,
        free: Self::free,
    };

    /// Makes all but the future. The caller writes that itself, because an unoptimised build copies
    /// a value at every call, and a large one would overflow the stack.
    #[inline(always)]
    fn allocate(scheduler: S, affinity: A, origin: Origin) -> NonNull<Self> {
        let label = Label {
            identity: Identity::new(next_id(), origin.priority),
            spawned_at: origin.spawned_at,
        };
        let cell = Block::room_for::<Self>(S::spare_block(size_of::<Self>()));
        let front = Front {
            #[cfg(feature = "tracing")]
            span: span_of(label).into(),
            prefix: Prefix {
                header: Header::new(&Self::VTABLE, label, origin.name),
                scheduler,
            },
            affinity,
            stage_use: UnsafeCell::new(()),
        };
        // SAFETY: the allocation is new, and starts with a `Front`.
        unsafe { cell.cast().write(front) };
        cell
    }

    /// `cell` came from [`Self::allocate`].
    #[inline(always)]
    unsafe fn future_in(cell: NonNull<Self>) -> *mut F {
        // SAFETY: the place lies inside the allocation.
        unsafe { &raw mut (*cell.as_ptr()).stage }.cast()
    }

    /// `cell` came from [`Self::allocate`] and has its future, which `A` keeps from the wrong threads.
    #[inline(always)]
    unsafe fn launch(cell: NonNull<Self>) -> (Runnable<S>, Join<F::Output>) {
        let task = cell.cast::<Header>();
        // SAFETY: a new task is claimed, and counts the two references that are returned.
        unsafe {
            if task.as_ref().name.is_some() {
                // The task list can learn a name only from the task itself.
                Self::enlist(task);
            }
            (Runnable::unpolled(task), Join::adopt(TaskRef::adopt(task)))
        }
    }

    /// The caller holds a reference for as long as it uses the result.
    unsafe fn at<'a>(task: NonNull<Header>) -> &'a Self {
        // SAFETY: this vtable is only ever put in a `Self`, which starts with its header.
        unsafe { task.cast().as_ref() }
    }

    #[inline(always)]
    fn with_stage<R>(&self, act: impl FnOnce(*mut Stage<F>) -> R) -> R {
        self.front.stage_use.with_mut(|_| act(self.stage.get()))
    }

    /// Lends the claimant its future.
    #[inline(always)]
    fn with_future<R>(&self, act: impl FnOnce(*mut F) -> R) -> R {
        self.front.affinity.check();
        #[cfg(feature = "tracing")]
        let span = self.front.span.borrow();
        #[cfg(feature = "tracing")]
        let mut _entered = None;
        // A subscriber's panic must not keep a pinned future from being dropped.
        #[cfg(feature = "tracing")]
        contain(|| _entered = span.as_ref().map(tracing::Span::enter));
        self.with_stage(|stage| act(stage.cast()))
    }

    fn live_tasks(&self) -> &LiveTasks {
        let Prefix { header, scheduler } = &self.front.prefix;
        scheduler.live_tasks(header.label.identity.id())
    }

    /// The caller has the claim and a reference. Returns false if the list has refused the task.
    #[inline]
    unsafe fn enlist(task: NonNull<Header>) -> bool {
        // SAFETY: the flag is the claimant's, and keeps the task from entering twice.
        unsafe {
            let header = task.as_ref();
            if header.has_enlisted.with(|flag| *flag) {
                return true;
            }
            header.state.add_reference();
            let inserted = Self::at(task).live_tasks().insert(TaskRef::adopt(task));
            header
                .has_enlisted
                .with_mut(|flag| *flag = inserted.is_ok());
            inserted.is_ok()
        }
    }

    unsafe fn poll(task: NonNull<Header>) -> End {
        // SAFETY: the caller holds a reference, and neither is used once that is released.
        let (cell, waker) = unsafe { (Self::at(task), waker::borrow(task)) };
        let header = &cell.front.prefix.header;
        header.show_running();
        waiting::forget();
        let poll = || {
            catch_unwind(AssertUnwindSafe(|| {
                cell.with_future(|future| {
                    // SAFETY: the claimant owns the future, which never moves out of the task.
                    let future = unsafe { Pin::new_unchecked(&mut *future) };
                    future.poll(&mut Context::from_waker(&waker))
                })
            }))
        };
        // SAFETY: the caller has the claim and a reference, and the panic is caught.
        let (polled, has_yielded) = unsafe { run_as(task, Step::Polling, poll) };
        let output = match polled {
            Ok(Poll::Ready(output)) => Ok(output),
            Err(payload) => Err(Failure::Panicked(payload)),
            // SAFETY: the caller has the claim and a reference.
            Ok(Poll::Pending) => match unsafe { Self::suspend(task, has_yielded) } {
                Suspend::Waiting => return End::Waiting,
                Suspend::Requeue if has_yielded => return End::Yielded,
                Suspend::Requeue => return End::Woken,
                Suspend::Cancel => Err(Failure::Cancelled),
            },
        };
        // SAFETY: the claim and the reference are still the caller's.
        unsafe { Self::finish(task, output) };
        End::Finished
    }

    /// Ends a pending poll. A task enters the list only now, so one that never waits never does.
    ///
    /// The caller has the claim and a reference.
    #[inline]
    unsafe fn suspend(task: NonNull<Header>, is_yielding: bool) -> Suspend {
        // SAFETY: the caller's reference keeps the task alive until `State::suspend` releases it.
        unsafe {
            let header = task.as_ref();
            header.show_waiting(waiting::last());
            if !Self::enlist(task) {
                return Suspend::Cancel;
            }
            header.state.suspend(is_yielding)
        }
    }

    unsafe fn cancel(task: NonNull<Header>) {
        // SAFETY: passed on to the caller.
        unsafe { Self::finish(task, Err(Failure::Cancelled)) }
    }

    /// Replaces the future by its output, and gives up the claim and a reference.
    unsafe fn finish(task: NonNull<Header>, mut output: Result<F::Output, Failure>) {
        // SAFETY: the caller holds a reference, and `cell` is not used once that is released.
        let cell = unsafe { Self::at(task) };
        let Prefix { header, scheduler } = &cell.front.prefix;
        let clean_up = || {
            // SAFETY: the claimant owns the future, and this is the one place that drops it.
            let drop_future = || cell.with_future(|future| unsafe { future.drop_in_place() });
            if matches!(output, Err(Failure::Panicked(_))) {
                contain_while_unwinding(drop_future);
            } else if let Err(payload) = catch_unwind(AssertUnwindSafe(drop_future)) {
                let unwanted = std::mem::replace(&mut output, Err(Failure::Panicked(payload)));
                contain(|| drop(unwanted));
            }
            #[cfg(feature = "tracing")]
            contain(|| drop(cell.front.span.take()));
        };
        // SAFETY: the caller holds a reference, and each panic is caught.
        unsafe { run_as(task, Step::Dropping, clean_up) };
        if matches!(output, Err(Failure::Panicked(_))) {
            scheduler.note_panic();
        }
        // SAFETY: the claimant owns the stage and the flag until it completes the task.
        let references = unsafe {
            cell.with_stage(|stage| (*stage).output = ManuallyDrop::new(output));
            let has_enlisted = header.has_enlisted.with(|flag| *flag);
            // The list's reference is released together with ours.
            let listed = ManuallyDrop::new(
                has_enlisted
                    .then(|| cell.live_tasks().remove(task))
                    .flatten(),
            );
            1 + usize::from(listed.is_some())
        };
        match header.state.complete(references) {
            Complete::Released => return,
            // SAFETY: JOIN_WAKER was set when we set COMPLETE, so the waker is ours.
            Complete::WakeJoiner => contain(|| unsafe { header.join_waker.take() }.wake()),
            Complete::DropOutput => {
                // SAFETY: there is no join handle, so the output is ours.
                let drop_output =
                    || cell.with_stage(|stage| unsafe { ManuallyDrop::drop(&mut (*stage).output) });
                // SAFETY: our references are not released yet.
                unsafe { run_as(task, Step::Dropping, || contain(drop_output)) };
            }
        }
        if header.state.release(references) {
            // SAFETY: those were the last references, so the output has been taken or dropped.
            unsafe { Self::free(task) };
        }
    }

    unsafe fn take_output(task: NonNull<Header>, to: *mut ()) {
        // SAFETY: the caller owns the output, and `to` has room for its type.
        unsafe {
            let output =
                Self::at(task).with_stage(|stage| ManuallyDrop::take(&mut (*stage).output));
            to.cast::<Result<F::Output, Failure>>().write(output);
        }
    }

    unsafe fn free(task: NonNull<Header>) {
        // SAFETY: `allocate` made the room, no other reference is left, and the stage is empty.
        unsafe {
            let prefix = task.cast::<Prefix<S>>().as_ptr();
            (&raw mut (*prefix).header).drop_in_place();
            let scheduler = (&raw const (*prefix).scheduler).read();
            scheduler.recycle(Block::from_room(task.cast::<Self>()));
        }
    }
}
