//! What this thread knows: the runtime it has entered, the worker it runs, and whether it may block.
//!
//! The thread-locals have no destructors, because guards empty them. So they still work while a
//! thread's other locals are being dropped.

use std::cell::{Cell, RefCell};
use std::marker::PhantomData;
use std::mem::ManuallyDrop;
use std::sync::Arc;

use super::SchedulerRef;
use super::auto_advance::Hold;
use super::worker::Worker;
use crate::engine::reactor::Reactor;
use crate::engine::sys::sync::thread_local;
use crate::engine::task::ThreadKey;
use crate::engine::timer::{Tick, WheelRef};

struct Context {
    current: RefCell<Option<SchedulerRef>>,
    /// How many guards are alive, which shows one that is dropped out of turn.
    depth: Cell<usize>,
    /// Borrowed while the engine works, and free while a task is polled.
    worker: RefCell<Option<Box<Worker>>>,
    mode: Cell<Mode>,
    /// Stands in for a worker that was handed over in the middle of a poll.
    hold: Cell<Option<Hold>>,
}

thread_local! {
    static CONTEXT: ManuallyDrop<Context> = const {
        ManuallyDrop::new(Context {
            current: RefCell::new(None),
            depth: Cell::new(0),
            worker: RefCell::new(None),
            mode: Cell::new(Mode::Sync),
            hold: Cell::new(None),
        })
    };
}

/// What kind of code this thread is running.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Mode {
    /// Code that may block, and so may call `block_on`.
    Sync,
    /// Futures, whose neighbours can move to another thread for `block_in_place`.
    Async,
    /// Futures, whose neighbours can run only here.
    AsyncOnly,
}

impl Mode {
    pub(crate) fn current() -> Self {
        CONTEXT.with(|context| context.mode.get())
    }

    pub(crate) fn enter(self) -> ModeGuard {
        ModeGuard(CONTEXT.with(|context| context.mode.replace(self)))
    }
}

pub(crate) struct ModeGuard(Mode);

impl Drop for ModeGuard {
    fn drop(&mut self) {
        CONTEXT.with(|context| context.mode.set(self.0));
    }
}

/// Makes `scheduler` this thread's runtime until the guard is dropped.
pub(crate) fn enter(scheduler: &SchedulerRef) -> Entered {
    let seat = scheduler
        .0
        .seat
        .unwrap_or_else(|| ThreadKey::current().spread(scheduler.seats.len()));
    let wheel = scheduler
        .config
        .enable_time
        .then(|| scheduler.seats[seat].wheel.reference());
    CONTEXT.with(|context| {
        context.depth.set(context.depth.get() + 1);
        Entered {
            outer: context.current.replace(Some(scheduler.clone())),
            outer_wheel: WheelRef::make_current(wheel),
            depth: context.depth.get(),
            borrow: PhantomData,
        }
    })
}

pub(crate) struct Entered {
    outer: Option<SchedulerRef>,
    outer_wheel: Option<WheelRef>,
    depth: usize,
    /// `Sync` and not `Send`.
    borrow: PhantomData<std::sync::MutexGuard<'static, ()>>,
}

impl Drop for Entered {
    fn drop(&mut self) {
        CONTEXT.with(|context| {
            if context.depth.get() != self.depth {
                assert!(
                    std::thread::panicking(),
                    "a fusee `EnterGuard` was dropped out of turn; drop guards in the reverse of the order they were made"
                );
                return;
            }
            context.depth.set(self.depth - 1);
            WheelRef::make_current(self.outer_wheel);
            context.current.replace(self.outer.take());
        });
    }
}

/// The runtime that this thread has entered.
#[inline]
pub(crate) fn try_current() -> Option<SchedulerRef> {
    CONTEXT.with(|context| {
        let current = context.current.borrow();
        let current = current.as_ref()?;
        let spare = context
            .worker
            .borrow()
            .as_ref()
            .and_then(|worker| worker.spare_reference(current));
        Some(spare.unwrap_or_else(|| current.clone()))
    })
}

/// The runtime that this thread has entered. Panics if there is none.
#[inline]
#[track_caller]
pub(crate) fn current() -> SchedulerRef {
    match try_current() {
        Some(scheduler) => scheduler,
        None => panic!("{NO_RUNTIME}"),
    }
}

pub(crate) const NO_RUNTIME: &str = "there is no fusee runtime on this thread; make this call inside \
    `#[fusee::main]`, a task or `block_on(async { .. })`, or hold the guard from `Runtime::enter`";

/// The wheel for a new timer. Panics if there is no runtime, or its timers are off.
#[inline]
#[track_caller]
pub(crate) fn wheel() -> WheelRef {
    match WheelRef::current() {
        Some(wheel) => wheel,
        None => switched_off("timers", "enable_time"),
    }
}

/// The time by this thread's runtime, if its clock has ever been paused.
#[inline]
pub(crate) fn virtual_now() -> Option<Tick> {
    match WheelRef::current() {
        Some(wheel) => wheel.is_virtual().then(|| wheel.now()),
        None => virtual_now_without_timers(),
    }
}

fn virtual_now_without_timers() -> Option<Tick> {
    let wheel = CONTEXT.with(|context| {
        Some(
            context.current.borrow().as_ref()?.seats[0]
                .wheel
                .reference(),
        )
    })?;
    wheel.is_virtual().then(|| wheel.now())
}

/// The reactor of this thread's runtime, unless there is none or its I/O is off.
pub(crate) fn try_reactor() -> Option<Arc<Reactor>> {
    CONTEXT.with(|context| {
        let current = context.current.borrow();
        current
            .as_ref()
            .filter(|scheduler| scheduler.config.enable_io)?
            .driver
            .reactor()
            .cloned()
    })
}

/// The reactor of this thread's runtime. Panics if there is none, or its I/O is off.
#[track_caller]
pub(crate) fn reactor() -> Arc<Reactor> {
    match try_reactor() {
        Some(reactor) => reactor,
        None => switched_off("I/O", "enable_io"),
    }
}

#[cold]
#[track_caller]
fn switched_off(what: &str, method: &str) -> ! {
    current();
    panic!(
        "this fusee runtime was built without {what}; call `{method}` or `enable_all` on its builder"
    )
}

/// The index of the worker that this thread runs.
pub(crate) fn worker_index() -> Option<usize> {
    with_worker(|worker| Some(worker?.index))
}

/// Has tasks whose I/O is ready, too, go before the one that is about to yield.
#[inline]
pub(crate) fn give_way_to_io() {
    with_worker(|worker| {
        worker
            .into_iter()
            .for_each(|worker| worker.gives_way_to_io.set(true))
    });
}

/// Lends the worker that this thread runs.
#[inline]
pub(super) fn with_worker<R>(act: impl FnOnce(Option<&Worker>) -> R) -> R {
    CONTEXT.with(|context| act(context.worker.borrow().as_deref()))
}

/// Lends the worker that this thread is known to run.
#[inline]
pub(super) fn on_worker<R>(act: impl FnOnce(&Worker) -> R) -> R {
    with_worker(|worker| act(worker.expect("this thread runs a worker")))
}

/// Makes this thread the one that runs `worker`.
pub(super) fn install_worker(worker: Box<Worker>) {
    CONTEXT.with(|context| *context.worker.borrow_mut() = Some(worker));
}

/// Keeps `hold`, or with `None` lets go of it.
pub(super) fn hold_until_poll_ends(hold: Option<Hold>) {
    CONTEXT.with(|context| context.hold.set(hold));
}

/// Takes this thread's worker away, unless it has none or the engine is using it.
pub(super) fn remove_worker() -> Option<Box<Worker>> {
    CONTEXT.with(|context| context.worker.try_borrow_mut().ok()?.take())
}
