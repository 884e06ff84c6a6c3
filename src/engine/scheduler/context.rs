//! What this thread knows: the runtime that it has entered, and whether it may block.
//!
//! The thread-local has no destructor, because guards empty it. So it still works while a thread's
//! other locals are being dropped.

use std::cell::{Cell, RefCell};
use std::marker::PhantomData;
use std::mem::ManuallyDrop;
use std::sync::Arc;

use super::handle::SchedulerRef;
use super::paused::Hold;
use super::worker::with_worker;
use crate::engine::reactor::Reactor;
use crate::engine::sys::sync::thread_local;
use crate::engine::task::ThreadKey;
use crate::engine::timer::{Tick, WheelRef};

struct Context {
    current: RefCell<Option<SchedulerRef>>,
    /// The serial number of the guard that made `current` so, and of the last guard made.
    serial: Cell<u64>,
    last_serial: Cell<u64>,
    /// The runtime of the worker that this thread runs, if that can be handed over.
    of_worker: RefCell<Option<SchedulerRef>>,
    mode: Cell<Mode>,
    /// Stands in for a worker that was handed over in the middle of a poll.
    hold: Cell<Option<Hold>>,
}

thread_local! {
    static CONTEXT: ManuallyDrop<Context> = const {
        ManuallyDrop::new(Context {
            current: RefCell::new(None),
            serial: Cell::new(0),
            last_serial: Cell::new(0),
            of_worker: RefCell::new(None),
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
    let wheel = scheduler.config.enable_time.then(|| {
        let own =
            with_worker(|worker| Some(worker.filter(|worker| worker.serves(scheduler))?.index()));
        let worker = own.unwrap_or_else(|| ThreadKey::current().spread(scheduler.peers.len()));
        scheduler.peers[worker].wheel.reference()
    });
    CONTEXT.with(|context| {
        let serial = context.last_serial.get() + 1;
        context.last_serial.set(serial);
        Entered {
            serial,
            outer_serial: context.serial.replace(serial),
            outer: context.current.replace(Some(scheduler.clone())),
            outer_wheel: WheelRef::make_current(wheel),
            is_the_users: false,
            not_send: PhantomData,
        }
    })
}

/// Dropping it puts back what the thread was in before. That ends every later guard too, so one that
/// is forgotten, or dropped late, keeps no thread in a runtime.
pub(crate) struct Entered {
    serial: u64,
    outer_serial: u64,
    outer: Option<SchedulerRef>,
    outer_wheel: Option<WheelRef>,
    is_the_users: bool,
    /// `Sync` and not `Send`.
    not_send: PhantomData<std::sync::MutexGuard<'static, ()>>,
}

impl Entered {
    /// Has the drop panic if it ends a later guard.
    pub(crate) fn for_user(mut self) -> Self {
        self.is_the_users = true;
        self
    }
}

impl Drop for Entered {
    fn drop(&mut self) {
        CONTEXT.with(|context| {
            let innermost = context.serial.get();
            if innermost >= self.serial {
                context.serial.set(self.outer_serial);
                WheelRef::make_current(self.outer_wheel);
                context.current.replace(self.outer.take());
            }
            assert!(
                innermost <= self.serial || !self.is_the_users || std::thread::panicking(),
                "a fusee `EnterGuard` was dropped out of turn; drop guards in the reverse of the order they were made"
            );
        });
    }
}

/// Lends the runtime that this thread has entered. `read` must run no user code.
#[inline]
pub(crate) fn with_current<R>(read: impl FnOnce(&SchedulerRef) -> R) -> Option<R> {
    CONTEXT.with(|context| context.current.borrow().as_ref().map(read))
}

/// The runtime that this thread has entered.
#[inline]
pub(crate) fn try_current() -> Option<SchedulerRef> {
    with_current(SchedulerRef::clone)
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
    let wheel = with_current(|scheduler| scheduler.peers[0].wheel.reference())?;
    wheel.is_virtual().then(|| wheel.now())
}

/// The reactor of this thread's runtime, unless there is none or its I/O is off.
pub(crate) fn try_reactor() -> Option<Arc<Reactor>> {
    with_current(|scheduler| {
        let reactor = scheduler.sleep.driver().reactor();
        reactor.filter(|_| scheduler.config.enable_io).cloned()
    })?
}

/// The reactor of this thread's runtime, which gets one for the purpose if its I/O is off.
#[inline]
pub(crate) fn open_reactor() -> Option<Arc<Reactor>> {
    with_current(|scheduler| scheduler.sleep.open_reactor(&scheduler.config))?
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

/// The runtime whose worker this thread has been given to run, whatever a task has entered since.
pub(super) fn of_worker() -> Option<SchedulerRef> {
    CONTEXT.with(|context| context.of_worker.borrow().clone())
}

pub(super) fn set_of_worker(scheduler: Option<SchedulerRef>) {
    CONTEXT.with(|context| context.of_worker.replace(scheduler));
}

/// Keeps `hold` for a poll that has lost its worker, and returns the one before.
pub(super) fn replace_hold(hold: Option<Hold>) -> Option<Hold> {
    CONTEXT.with(|context| context.hold.replace(hold))
}

/// Whether this poll has outlived its worker and its runtime, so that its task ends when it does.
pub(crate) fn is_last_poll() -> bool {
    let hold = replace_hold(None);
    let has_lost_worker = hold.is_some();
    replace_hold(hold);
    has_lost_worker && with_current(|scheduler| scheduler.time.is_shutdown()) == Some(true)
}
