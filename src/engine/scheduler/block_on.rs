//! Runs a future on the caller's thread.
//!
//! A caller sleeps on its own between polls. On a current-thread runtime, one caller at a time
//! instead *drives* the worker, and its future takes turns with the tasks as their [`Root`].
//!
//! `models::callers` races a wake against both, and checks that the worker passes between callers.

use std::cell::{Cell, RefCell};
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, Wake, Waker};
use std::time::Duration;

use super::SchedulerRef;
use super::context::{self, Mode, on_worker, with_worker};
use super::idle::Need;
use super::worker::{Stop, Worker, run_tasks};
use crate::engine::budget;
use crate::engine::sys::Spinner;
use crate::engine::sys::sync::atomic::AtomicBool;
use crate::engine::sys::sync::atomic::Ordering::{AcqRel, Relaxed, Release};
use crate::engine::sys::sync::{Condvar, Mutex, thread_local};

/// A woken root lets this many tasks run first, even ones woken after it. Tests written for Tokio
/// count on one yield to let a short chain of tasks finish.
const ROOT_PATIENCE: usize = 61;

/// A worker that no thread runs, and the callers who would.
#[derive(Default)]
pub(super) struct Vacancy {
    pub(super) worker: Option<Box<Worker>>,
    waiting: Vec<Arc<Caller>>,
}

/// One call of `block_on`, and the waker of its future.
struct Caller {
    /// Only where a wake concerns it: if the caller may drive it, or hold its paused clock.
    scheduler: Option<SchedulerRef>,
    /// Set under the lock, with Release, which pairs with `take_wake`.
    woken: AtomicBool,
    state: Mutex<CallerState>,
    wake: Condvar,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum CallerState {
    /// It holds the paused clock.
    Polling,
    /// Whoever wakes it takes the hold again, so the clock cannot move while it is on its way.
    Asleep,
    Driving,
    Returned,
}

thread_local! {
    /// A caller that names no runtime, kept for this thread's next `block_on`. An old clone of its
    /// waker can cause only a needless poll.
    static SPARE: Cell<Option<(Arc<Caller>, Waker)>> = const { Cell::new(None) };
}

impl Caller {
    fn new(scheduler: Option<SchedulerRef>, state: CallerState) -> (Arc<Self>, Waker) {
        let caller = Arc::new(Self {
            scheduler,
            woken: AtomicBool::new(false),
            state: Mutex::new(state),
            wake: Condvar::default(),
        });
        (caller.clone(), caller.into())
    }

    fn take_wake(&self) -> bool {
        self.woken.load(Relaxed) && self.woken.swap(false, AcqRel)
    }

    fn sleep(&self) {
        thread_local! {
            static SPINNER: Spinner = const { Spinner::new() };
        }
        let is_woken = || self.woken.load(Relaxed);
        SPINNER.with(|spinner| {
            if !is_woken() && spinner.is_worth_trying() {
                spinner.spin(Duration::from_nanos(250), is_woken);
            }
        });
        let mut state = self.state.lock();
        if !self.take_wake() {
            *state = CallerState::Asleep;
            self.scheduler
                .iter()
                .for_each(|scheduler| scheduler.release_clock());
            while *state == CallerState::Asleep {
                state = self.wake.wait(state, None);
            }
            self.take_wake();
        }
    }

    /// Leaves `Polling` for good.
    fn stop_polling(&self, next: CallerState) {
        if let Some(scheduler) = &self.scheduler {
            *self.state.lock() = next;
            scheduler.release_clock();
        }
    }
}

impl Wake for Caller {
    fn wake(self: Arc<Self>) {
        self.wake_by_ref();
    }

    fn wake_by_ref(self: &Arc<Self>) {
        if with_worker(|worker| worker.is_some_and(|worker| worker.wake_root(self))) {
            return;
        }
        let mut state = self.state.lock();
        self.woken.store(true, Release);
        match *state {
            CallerState::Asleep => {
                self.scheduler
                    .iter()
                    .for_each(|scheduler| scheduler.hold_clock());
                *state = CallerState::Polling;
                drop(state);
                self.wake.notify_one();
            }
            CallerState::Driving => {
                drop(state);
                self.scheduler
                    .iter()
                    .for_each(|scheduler| scheduler.notify(Need::Serve));
            }
            CallerState::Polling | CallerState::Returned => {}
        }
    }
}

/// The place of a driving caller's future among its worker's tasks.
pub(super) struct Root {
    caller: RefCell<Option<Arc<Caller>>>,
    /// How many tasks run before it. Counts down from [`Self::NOT_WOKEN`] too, which saves a branch.
    behind: Cell<u64>,
}

impl Root {
    const NOT_WOKEN: u64 = u64::MAX;

    pub(super) fn new() -> Self {
        Self {
            caller: RefCell::new(None),
            behind: Cell::new(Self::NOT_WOKEN),
        }
    }

    #[inline]
    pub(super) fn is_woken(&self) -> bool {
        self.behind.get() < Self::NOT_WOKEN / 2
    }

    #[inline]
    pub(super) fn is_next(&self) -> bool {
        self.behind.get() == 0
    }

    #[inline]
    pub(super) fn count_poll(&self) {
        self.behind.set(self.behind.get() - 1);
    }

    fn wake_behind(&self, tasks: usize) {
        self.behind.set(self.behind.get().min(tasks as u64));
    }

    /// If the root is woken, it runs after at most `tasks` more.
    #[inline]
    pub(super) fn go_by(&self, tasks: usize) {
        if self.is_woken() {
            self.wake_behind(tasks);
        }
    }

    /// Relaxed: a worker that must not miss it has fenced, as `idle` describes.
    pub(super) fn has_remote_wake(&self) -> bool {
        self.caller
            .borrow()
            .as_ref()
            .is_some_and(|caller| caller.woken.load(Relaxed))
    }

    #[inline]
    pub(super) fn notice_remote_wake(&self, queued: impl FnOnce() -> usize) {
        if self
            .caller
            .borrow()
            .as_ref()
            .is_some_and(|caller| caller.take_wake())
        {
            self.wake_behind(queued().max(ROOT_PATIENCE));
        }
    }
}

impl Worker {
    /// Returns false if `caller` is not the one that drives this worker.
    fn wake_root(&self, caller: &Arc<Caller>) -> bool {
        let is_root = self
            .root
            .caller
            .borrow()
            .as_ref()
            .is_some_and(|root| Arc::ptr_eq(root, caller));
        if is_root {
            // Timers fire in order, and the root keeps its place in it.
            let patience = if self.delivering.get() {
                0
            } else {
                ROOT_PATIENCE
            };
            self.root.wake_behind(self.queue.len().max(patience));
        }
        is_root
    }

    fn before_root_poll(&self) {
        self.root.behind.set(Root::NOT_WOKEN);
        self.round.count_poll();
    }

    fn after_root_poll(&self) {
        if self.root.is_woken() {
            self.make_way();
            self.root
                .behind
                .set(self.queue.len().max(ROOT_PATIENCE) as u64);
        }
    }
}

impl SchedulerRef {
    /// Polls `future` until it is ready. If `may_drive`, a current-thread runtime runs meanwhile.
    #[track_caller]
    pub(crate) fn block_on<F: Future>(
        &self,
        mut future: Pin<&mut F>,
        may_drive: bool,
    ) -> F::Output {
        let mut output = None;
        self.block_until(may_drive, &mut |cx| {
            future.as_mut().poll(cx).map(|value| output = Some(value))
        });
        output.expect("the future was ready")
    }

    #[track_caller]
    fn block_until(&self, may_drive: bool, poll: &mut dyn FnMut(&mut Context<'_>) -> Poll<()>) {
        let may_drive = may_drive && self.config.is_current_thread();
        let _mode = self.enter_async("block_on");
        let _entered = context::enter(self);
        let mut worker = may_drive
            .then(|| self.seats[0].vacancy.lock().worker.take())
            .flatten();
        let state = if worker.is_some() {
            CallerState::Driving
        } else {
            CallerState::Polling
        };
        let scheduler = self.config.can_pause().then(|| self.clone());
        let is_reusable = scheduler.is_none();
        let spare = is_reusable
            .then(|| SPARE.try_with(Cell::take).ok()?)
            .flatten();
        let (caller, waker) = spare.unwrap_or_else(|| Caller::new(scheduler, state));
        let mut poll = || {
            budget::refill();
            poll(&mut Context::from_waker(&waker)).is_ready()
        };
        budget::scope(|| {
            if worker.is_none() {
                worker = self.poll_alone(&caller, may_drive, &mut poll);
            }
            if let Some(worker) = worker {
                self.drive(worker, caller.clone(), &mut poll);
            }
        });
        if is_reusable {
            let _ = SPARE.try_with(|spare| spare.set(Some((caller, waker))));
        }
    }

    /// Marks this thread as running futures. Panics if it is already.
    #[track_caller]
    pub(super) fn enter_async(&self, call: &str) -> context::ModeGuard {
        assert!(
            Mode::current() == Mode::Sync,
            "`{call}` was called from async code, where it would stop other tasks; \
             use `.await`, or move the call into `spawn_blocking` or `block_in_place`"
        );
        if self.config.is_current_thread() {
            Mode::AsyncOnly
        } else {
            Mode::Async
        }
        .enter()
    }

    /// Polls until the future is ready, or returns the worker if that comes free first.
    fn poll_alone(
        &self,
        caller: &Arc<Caller>,
        may_drive: bool,
        poll: &mut impl FnMut() -> bool,
    ) -> Option<Box<Worker>> {
        struct Leave<'a>(&'a Arc<Caller>, bool, CallerState);
        impl Drop for Leave<'_> {
            fn drop(&mut self) {
                let Leave(caller, waited, next) = *self;
                if let Some(scheduler) = caller.scheduler.as_ref().filter(|_| waited) {
                    scheduler.seats[0]
                        .vacancy
                        .lock()
                        .waiting
                        .retain(|other| !Arc::ptr_eq(other, caller));
                }
                caller.stop_polling(next);
            }
        }
        self.hold_clock();
        let mut leave = Leave(caller, may_drive, CallerState::Returned);
        if may_drive {
            self.seats[0].vacancy.lock().waiting.push(caller.clone());
        }
        loop {
            if let Some(worker) = may_drive
                .then(|| self.seats[0].vacancy.lock().worker.take())
                .flatten()
            {
                leave.2 = CallerState::Driving;
                return Some(worker);
            }
            if poll() {
                return None;
            }
            caller.sleep();
        }
    }

    fn drive(&self, worker: Box<Worker>, caller: Arc<Caller>, poll: &mut impl FnMut() -> bool) {
        *worker.root.caller.borrow_mut() = Some(caller);
        let _driving = Driving::start(worker);
        loop {
            on_worker(Worker::before_root_poll);
            if poll() {
                return;
            }
            on_worker(Worker::after_root_poll);
            while run_tasks(self, usize::MAX) != Stop::RootsTurn {
                on_worker(|worker| worker.park(None));
            }
        }
    }
}

/// This thread runs a current-thread runtime's worker, until the guard puts it back.
pub(super) struct Driving(());

impl Driving {
    pub(super) fn start(worker: Box<Worker>) -> Self {
        worker.leave_host();
        worker.admit_outsiders();
        context::install_worker(worker);
        Self(())
    }
}

impl Drop for Driving {
    fn drop(&mut self) {
        let Some(worker) = context::remove_worker() else {
            return;
        };
        worker.root.behind.set(Root::NOT_WOKEN);
        let caller = worker.root.caller.take();
        worker.return_to_host();
        match caller.as_ref().and_then(|caller| caller.scheduler.as_ref()) {
            Some(scheduler) => scheduler.vacate(worker),
            None => worker.scheduler.clone().vacate(worker),
        }
    }
}

impl SchedulerRef {
    /// Leaves a worker for another thread to take, and tells the callers that wait for it.
    pub(super) fn vacate(&self, worker: Box<Worker>) {
        let mut vacancy = self.seats[worker.index].vacancy.lock();
        vacancy.worker = Some(worker);
        let waiting = vacancy.waiting.clone();
        drop(vacancy);
        waiting.into_iter().for_each(Wake::wake);
    }
}
