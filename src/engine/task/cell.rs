//! The task's allocation, and the operations that need to know the type of its future.
//!
//! Each `SAFETY:` comment leans on the table in `state`, which says who owns what in each phase.

#![allow(unsafe_code)]

use std::any::Any;
use std::mem::ManuallyDrop;
use std::num::NonZeroU64;
use std::panic::{AssertUnwindSafe, Location, catch_unwind};
use std::pin::Pin;
use std::ptr::NonNull;
use std::task::{Context, Poll, RawWaker, RawWakerVTable, Waker};

use super::current::{is_running, run_as, wake_if_running};
use super::handles::{Abort, Runnable};
use super::live::LiveTasks;
use super::state::{Claim, Complete, LOAN, State, Suspend, Wake};
use crate::engine::contain::{contain, contain_while_unwinding};
use crate::engine::sys::WakerSlot;
use crate::engine::sys::sync::UnsafeCell;

/// What a task needs of whatever runs it.
pub(crate) trait Schedule: Sized + Send + Sync + 'static {
    /// Queues a task that was woken.
    fn schedule(task: Runnable<Self>);

    /// Where task `id` waits between polls, so that shutdown can find it.
    fn live_tasks(&self, id: NonZeroU64) -> &LiveTasks;

    /// Takes the scheduler out of a task that is being freed.
    #[inline]
    fn recycle(self) {}
}

/// Why a task has no output.
pub(crate) enum Failure {
    Cancelled,
    Panicked(Box<dyn Any + Send>),
}

pub(super) struct Header {
    pub(super) state: State,
    pub(super) vtable: &'static Vtable,
    pub(super) id: NonZeroU64,
    pub(super) spawned_at: &'static Location<'static>,
    pub(super) join_waker: WakerSlot,
    /// The task's key in its [`LiveTasks`], or [`UNLISTED`]. It belongs to the claimant.
    live_key: UnsafeCell<u32>,
    /// What is left of the claimant's loan, and zero once the task is complete. It belongs to the
    /// claimant, and a thread that is running as the task is the claimant or sees it complete.
    loan: UnsafeCell<u32>,
}

pub(super) const UNLISTED: u32 = u32::MAX;

impl Header {
    /// See [`State::claim`].
    #[inline]
    pub(super) fn claim(&self) -> Claim {
        let claim = self.state.claim();
        self.record_loan(claim != Claim::Lost);
        claim
    }

    /// See [`State::claim_to_cancel`].
    pub(super) fn claim_to_cancel(&self) -> bool {
        let claimed = self.state.claim_to_cancel();
        self.record_loan(claimed);
        claimed
    }

    #[inline]
    fn record_loan(&self, just_claimed: bool) {
        if just_claimed {
            // SAFETY: the loan is the claimant's.
            self.loan.with_mut(|loan| unsafe { *loan = LOAN });
        }
    }

    /// Adds or takes one reference, and returns false if the task is complete and has no loan. The
    /// caller is the claimant, or sees the task complete.
    #[inline]
    unsafe fn change_loan(&self, change: i32) -> bool {
        // SAFETY: a loan that is not zero is the caller's, and a zero one is only read.
        let loan = self.loan.with(|loan| unsafe { *loan });
        if loan != 0 {
            let mut changed = loan.wrapping_add_signed(change);
            if changed == 0 || changed == 2 * LOAN {
                changed = self.state.restore_loan(changed);
            }
            // SAFETY: as above.
            self.loan.with_mut(|slot| unsafe { *slot = changed });
        }
        loan != 0
    }

    /// Like [`Self::change_loan`], if this thread is running as the task.
    #[inline]
    fn try_change_loan(&self, change: i32) -> bool {
        // SAFETY: such a thread is the claimant, or sees the task complete.
        is_running(self.id) && unsafe { self.change_loan(change) }
    }
}

/// The start of every task of one scheduler type.
#[repr(C)]
pub(super) struct Prefix<S> {
    header: Header,
    pub(super) scheduler: S,
}

#[repr(C)]
struct Cell<F: Future, S> {
    prefix: Prefix<S>,
    stage: UnsafeCell<Stage<F>>,
}

/// The future until the task is complete, then the output until it is taken.
#[repr(C)]
union Stage<F: Future> {
    future: ManuallyDrop<F>,
    output: ManuallyDrop<Result<F::Output, Failure>>,
}

/// What became of a claimant's reference after a poll.
pub(super) enum Polled {
    /// It is released.
    Waiting,
    /// It is still the claimant's, as is the claim.
    Requeue,
    /// It is released.
    Finished,
}

pub(super) struct Vtable {
    /// The caller has the claim and a reference.
    pub(super) poll: unsafe fn(NonNull<Header>) -> Polled,
    /// The caller gives up the claim and a reference.
    pub(super) cancel: unsafe fn(NonNull<Header>),
    /// The caller gives up the reference of a task that it has just made queued.
    pub(super) schedule: unsafe fn(NonNull<Header>),
    /// The caller owns the output, which moves to a `Result<Output, Failure>` at the address given.
    pub(super) take_output: unsafe fn(NonNull<Header>, *mut ()),
    /// The caller gives up the last reference to a task whose output is gone.
    pub(super) free: unsafe fn(NonNull<Header>),
}

/// Allocates a queued task with two references: a `Runnable`'s and a join handle's.
#[inline(always)]
pub(super) fn allocate<F: Future + 'static, S: Schedule>(
    future: F,
    scheduler: S,
    id: NonZeroU64,
    spawned_at: &'static Location<'static>,
) -> NonNull<Header> {
    // Allocating first lets the future be written straight into place.
    let room = Box::leak(Box::<Cell<F, S>>::new_uninit());
    let header = Header {
        state: State::new(),
        vtable: &Cell::<F, S>::VTABLE,
        id,
        spawned_at,
        join_waker: WakerSlot::empty(),
        live_key: UnsafeCell::new(UNLISTED),
        loan: UnsafeCell::new(0),
    };
    let stage = UnsafeCell::new(Stage {
        future: ManuallyDrop::new(future),
    });
    NonNull::from(room.write(Cell {
        prefix: Prefix { header, scheduler },
        stage,
    }))
    .cast()
}

impl<F: Future + 'static, S: Schedule> Cell<F, S> {
    const VTABLE: Vtable = Vtable {
        poll: Self::poll,
        cancel: Self::cancel,
        schedule: Self::schedule,
        take_output: Self::take_output,
        free: Self::free,
    };

    /// The caller holds a reference for as long as it uses the result.
    unsafe fn at<'a>(task: NonNull<Header>) -> &'a Self {
        // SAFETY: this vtable is only ever put in a `Self`, which starts with its header.
        unsafe { task.cast().as_ref() }
    }

    unsafe fn poll(task: NonNull<Header>) -> Polled {
        // SAFETY: the caller holds a reference, and `cell` is not used once that is released.
        let cell = unsafe { Self::at(task) };
        let header = &cell.prefix.header;
        // SAFETY: the waker borrows the caller's reference, and is never dropped.
        let waker = ManuallyDrop::new(unsafe { Waker::new(task.as_ptr().cast(), &WAKER) });
        let (polled, woke_itself) = run_as(header.id, || {
            catch_unwind(AssertUnwindSafe(|| {
                cell.stage.with_mut(|stage| {
                    // SAFETY: the claimant owns the future, which never moves out of the task.
                    let future = unsafe { Pin::new_unchecked(&mut *(*stage).future) };
                    future.poll(&mut Context::from_waker(&waker))
                })
            }))
        });
        let output = match polled {
            Ok(Poll::Ready(output)) => Ok(output),
            Err(payload) => Err(Failure::Panicked(payload)),
            Ok(Poll::Pending) => {
                // SAFETY: the caller has the claim and a reference.
                match unsafe {
                    suspend(
                        task,
                        cell.prefix.scheduler.live_tasks(header.id),
                        woke_itself,
                    )
                } {
                    Suspend::Waiting => return Polled::Waiting,
                    Suspend::Requeue => return Polled::Requeue,
                    Suspend::Cancel => Err(Failure::Cancelled),
                }
            }
        };
        // SAFETY: the claim and the reference are still the caller's.
        unsafe { Self::finish(task, output) };
        Polled::Finished
    }

    unsafe fn cancel(task: NonNull<Header>) {
        // SAFETY: passed on to the caller.
        unsafe { Self::finish(task, Err(Failure::Cancelled)) }
    }

    /// Replaces the future by its output, and gives up the claim and a reference.
    unsafe fn finish(task: NonNull<Header>, mut output: Result<F::Output, Failure>) {
        // SAFETY: the caller holds a reference, and `cell` is not used once that is released.
        let cell = unsafe { Self::at(task) };
        let header = &cell.prefix.header;
        run_as(header.id, || {
            let drop_future = || {
                cell.stage
                    // SAFETY: the claimant owns the future, and this is the one place that drops it.
                    .with_mut(|stage| unsafe { ManuallyDrop::drop(&mut (*stage).future) })
            };
            if matches!(output, Err(Failure::Panicked(_))) {
                contain_while_unwinding(drop_future);
            } else if let Err(payload) = catch_unwind(AssertUnwindSafe(drop_future)) {
                let unwanted = std::mem::replace(&mut output, Err(Failure::Panicked(payload)));
                contain(|| drop(unwanted));
            }
        });
        // SAFETY: the claimant owns the stage until it completes the task.
        cell.stage
            .with_mut(|stage| unsafe { (*stage).output = ManuallyDrop::new(output) });

        // SAFETY: the loan is the claimant's.
        let mut references = 1 + header.loan.with_mut(|loan| unsafe { loan.replace(0) }) as usize;
        // SAFETY: so is the key.
        let key = header.live_key.with(|key| unsafe { *key });
        if key != UNLISTED {
            // The list's reference is released together with ours.
            let listed = ManuallyDrop::new(cell.prefix.scheduler.live_tasks(header.id).remove(key));
            references += usize::from(listed.is_some());
        }
        match header.state.complete(references) {
            Complete::Released => return,
            // SAFETY: JOIN_WAKER was set when we set COMPLETE, so the waker is ours.
            Complete::WakeJoiner => contain(|| unsafe { header.join_waker.take() }.wake()),
            Complete::DropOutput => {
                let drop_output = || {
                    cell.stage
                        // SAFETY: there is no join handle, so the output is ours.
                        .with_mut(|stage| unsafe { ManuallyDrop::drop(&mut (*stage).output) })
                };
                run_as(header.id, || contain(drop_output));
            }
        }
        if header.state.release(references) {
            // SAFETY: those were the last references, so the output has been taken or dropped.
            unsafe { Self::free(task) };
        }
    }

    unsafe fn schedule(task: NonNull<Header>) {
        // SAFETY: the caller hands over a queued task's reference, and its scheduler is an `S`.
        S::schedule(unsafe { Runnable::queued(task) });
    }

    unsafe fn take_output(task: NonNull<Header>, to: *mut ()) {
        // SAFETY: the caller owns the output, and `to` has room for its type.
        unsafe {
            let output = Self::at(task)
                .stage
                .with_mut(|stage| ManuallyDrop::take(&mut (*stage).output));
            to.cast::<Result<F::Output, Failure>>().write(output);
        }
    }

    unsafe fn free(task: NonNull<Header>) {
        // SAFETY: `allocate` made this box, and no other reference is left.
        let cell = unsafe { Box::from_raw(task.cast::<Self>().as_ptr()) };
        cell.prefix.scheduler.recycle();
    }
}

/// Ends a pending poll. A task enters the list only now, so one that never waits never does.
///
/// The caller has the claim and a reference.
#[inline]
unsafe fn suspend(
    task: NonNull<Header>,
    live_tasks: *const LiveTasks,
    woke_itself: bool,
) -> Suspend {
    // SAFETY: the caller's reference keeps the task, and so its scheduler's list, alive until
    // `State::suspend` releases it. The key and the loan are the claimant's.
    unsafe {
        let header = task.as_ref();
        if header.live_key.with(|key| *key) == UNLISTED {
            // The list's reference. A claimant always has a loan.
            header.change_loan(-1);
            match (*live_tasks).insert(Abort::adopt(task)) {
                Some(key) => header.live_key.with_mut(|slot| *slot = key),
                None => return Suspend::Cancel,
            }
        }
        header
            .state
            .suspend(woke_itself, 1 + header.loan.with(|loan| *loan) as usize)
    }
}

/// Gives up one reference.
#[inline]
pub(super) unsafe fn release(task: NonNull<Header>) {
    // SAFETY: the caller's reference is good until it is released, and the last one frees.
    unsafe {
        if task.as_ref().state.release(1) {
            (task.as_ref().vtable.free)(task);
        }
    }
}

/// One static for all tasks, so that `Waker::will_wake` recognises a clone.
static WAKER: RawWakerVTable = RawWakerVTable::new(clone_waker, wake, wake_by_ref, drop_waker);

/// Whether `waker` is a task's own, so that cloning it is quick and runs no user code.
#[inline]
pub(crate) fn is_task_waker(waker: &Waker) -> bool {
    std::ptr::eq(waker.vtable(), &WAKER)
}

/// `data` is the pointer of a waker that is alive, as it is in each of the four functions below.
unsafe fn task_of(data: *const ()) -> NonNull<Header> {
    // SAFETY: a waker is made only from a task's pointer.
    unsafe { NonNull::new_unchecked(data.cast_mut().cast()) }
}

unsafe fn clone_waker(data: *const ()) -> RawWaker {
    // SAFETY: the waker holds a reference.
    let header = unsafe { task_of(data).as_ref() };
    if !header.try_change_loan(-1) {
        header.state.add_reference();
    }
    RawWaker::new(data, &WAKER)
}

unsafe fn wake(data: *const ()) {
    // SAFETY: the waker holds a reference, which it gives up as `State::wake` says.
    unsafe {
        let task = task_of(data);
        match task.as_ref().state.wake() {
            Wake::Schedule => (task.as_ref().vtable.schedule)(task),
            Wake::Free => (task.as_ref().vtable.free)(task),
            Wake::Nothing => {}
        }
    }
}

unsafe fn wake_by_ref(data: *const ()) {
    // SAFETY: the waker holds a reference, and `State::wake_by_ref` adds the one that is queued.
    unsafe {
        let task = task_of(data);
        let header = task.as_ref();
        if !wake_if_running(header.id) && header.state.wake_by_ref() {
            (header.vtable.schedule)(task);
        }
    }
}

unsafe fn drop_waker(data: *const ()) {
    // SAFETY: the waker holds a reference, which goes to the loan or is released.
    unsafe {
        let task = task_of(data);
        if !task.as_ref().try_change_loan(1) {
            release(task);
        }
    }
}
