//! loom models of the state word, through the handles that use it.
//!
//! The scheduler here runs a woken task on the waker's own thread. With no queue in between, only
//! the state word orders one poll after another.

use std::future::poll_fn;
use std::num::NonZeroU64;
use std::panic::Location;
use std::pin::Pin;
use std::sync::{Arc, OnceLock};
use std::task::{Context, Poll, Waker};

use loom::cell::UnsafeCell;
use loom::sync::atomic::AtomicBool;
use loom::sync::atomic::Ordering::Relaxed;
use loom::thread::JoinHandle;

use super::{Failure, Join, LiveTasks, Origin, Runnable, Schedule, Waking};
use crate::engine::modelling::{self, Tally, spawn};

/// Memory whose accesses loom checks for races. They read and write nothing.
struct Tracked(UnsafeCell<()>);

// SAFETY: the cell's pointer is never followed.
#[allow(unsafe_code)]
unsafe impl Sync for Tracked {}

impl Tracked {
    fn new() -> Self {
        Self(UnsafeCell::new(()))
    }

    fn read(&self) {
        self.0.with(|_| ());
    }

    fn write(&self) {
        self.0.with_mut(|_| ());
    }
}

/// The scheduler of one task, and the record of what became of it.
struct Rig {
    live_tasks: LiveTasks,
    claims_at_wake: bool,
    /// Relaxed, so the task sees it only if the wake that follows publishes it.
    may_finish: AtomicBool,
    /// Read by those who hold a reference, and written as the task is freed.
    allocation: Tracked,
    futures_dropped: Tally,
    outputs_made: Tally,
    outputs_dropped: Tally,
    freed: Tally,
}

impl Schedule for Arc<Rig> {
    fn wake(waking: Waking<'_, Self>) {
        let claims = waking.scheduler().claims_at_wake;
        let task = if claims {
            waking.claim()
        } else {
            waking.queue()
        };
        task.into_iter().for_each(run);
    }

    fn live_tasks(&self, _: NonZeroU64) -> &LiveTasks {
        &self.live_tasks
    }

    fn recycle(self, _: Option<super::Block>) {
        self.allocation.write();
        self.freed.add();
    }
}

struct Probe {
    rig: Arc<Rig>,
    yields: usize,
    waker: std::sync::Weak<OnceLock<Waker>>,
}

impl Future for Probe {
    type Output = Output;

    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Output> {
        self.rig.allocation.read();
        if let Some(waker) = self.waker.upgrade() {
            waker.get_or_init(|| cx.waker().clone());
        } else if self.yields > 0 {
            self.yields -= 1;
            cx.waker().wake_by_ref();
        }
        if !self.rig.may_finish.load(Relaxed) {
            return Poll::Pending;
        }
        self.rig.outputs_made.add();
        Poll::Ready(Output(self.rig.clone()))
    }
}

impl Drop for Probe {
    fn drop(&mut self) {
        self.rig.futures_dropped.add();
    }
}

struct Output(Arc<Rig>);

impl Drop for Output {
    fn drop(&mut self) {
        self.0.outputs_dropped.add();
    }
}

type Task = Runnable<Arc<Rig>>;

fn run(mut task: Task) {
    while let (_, Some(again)) = task.run() {
        task = again;
    }
}

std::thread_local! {
    static CLAIMS_AT_WAKE: std::cell::Cell<bool> = const { std::cell::Cell::new(false) };
}

/// Checks `model` with the wakes of a worker, and with those of any other thread.
fn check(model: impl Fn() + Copy + Send + Sync + 'static) {
    for claims in [true, false] {
        modelling::check(4, move || {
            CLAIMS_AT_WAKE.set(claims);
            model();
        });
    }
}

fn new_task(yields: usize, waker: &Arc<OnceLock<Waker>>) -> (Arc<Rig>, Task, Join<Output>) {
    let rig = Rig::new();
    let probe = Probe {
        rig: rig.clone(),
        yields,
        waker: Arc::downgrade(waker),
    };
    let (task, join) = super::new(probe, rig.clone(), Origin::at(Location::caller()));
    (rig, task, join)
}

/// A task that has not been polled.
fn queued(yields: usize) -> (Arc<Rig>, Task, Join<Output>) {
    new_task(yields, &Arc::default())
}

/// A task that has been polled once, and `yields` in its next polls.
fn waiting(yields: usize) -> (Arc<Rig>, Waker, Join<Output>) {
    let waker = Arc::default();
    let (rig, task, join) = new_task(yields, &waker);
    run(task);
    let waker = Arc::into_inner(waker).and_then(OnceLock::into_inner);
    (rig, waker.unwrap(), join)
}

impl Rig {
    fn new() -> Arc<Self> {
        Arc::new(Self {
            live_tasks: LiveTasks::default(),
            claims_at_wake: CLAIMS_AT_WAKE.get(),
            may_finish: AtomicBool::new(false),
            allocation: Tracked::new(),
            futures_dropped: Tally::default(),
            outputs_made: Tally::default(),
            outputs_dropped: Tally::default(),
            freed: Tally::default(),
        })
    }

    /// Lends `waker` to another thread, which clones it, and then gives up both references.
    fn wake_in_parallel(self: &Arc<Self>, waker: Waker) -> JoinHandle<()> {
        let rig = self.clone();
        spawn(move || {
            let clone = waker.clone();
            waker.wake();
            assert_eq!(rig.freed.get(), 0);
            rig.allocation.read();
            drop(clone);
        })
    }

    fn finish_in_parallel(self: &Arc<Self>, waker: Waker) -> JoinHandle<()> {
        let rig = self.clone();
        spawn(move || {
            rig.may_finish.store(true, Relaxed);
            rig.allocation.read();
            waker.wake();
        })
    }

    /// Takes the result of a task that must be complete. Returns false if it was cancelled.
    #[track_caller]
    fn conclude(&self, mut join: Join<Output>) -> bool {
        let has_output = match join.poll(Waker::noop()) {
            Poll::Ready(Some(Ok(_))) => true,
            Poll::Ready(Some(Err(Failure::Cancelled))) => false,
            _ => panic!("the task has no result"),
        };
        drop(join);
        self.assert_gone();
        has_output
    }

    #[track_caller]
    fn assert_gone(&self) {
        assert_eq!(self.futures_dropped.get(), 1);
        assert_eq!(self.outputs_dropped.get(), self.outputs_made.get());
        assert_eq!(self.freed.get(), 1);
    }
}

fn wake_against_a_poll(yields: usize) {
    check(move || {
        let (rig, waker, join) = waiting(yields);
        let finisher = rig.finish_in_parallel(waker.clone());
        waker.wake_by_ref();
        drop(waker);
        finisher.join().unwrap();
        assert!(rig.conclude(join));
    });
}

#[test]
fn a_wake_during_a_poll_is_not_lost() {
    wake_against_a_poll(0);
}

#[test]
fn a_wake_during_a_yield_is_not_lost() {
    wake_against_a_poll(1);
}

#[test]
fn a_wake_of_a_woken_task_still_publishes() {
    check(|| {
        let (rig, waker, join) = waiting(0);
        let other = waker.clone();
        let other = spawn(move || other.wake());
        rig.may_finish.store(true, Relaxed);
        waker.wake_by_ref();
        other.join().unwrap();
        drop(waker);
        assert!(rig.conclude(join));
    });
}

#[test]
fn an_abort_during_a_poll_or_a_yield_cancels() {
    check(|| {
        let (rig, task, join) = queued(1);
        let runner = spawn(|| run(task));
        join.task().abort();
        runner.join().unwrap();
        assert!(!rig.conclude(join));
    });
}

#[test]
fn an_abort_and_a_completion_give_one_result() {
    check(|| {
        let (rig, waker, join) = waiting(0);
        let finisher = rig.finish_in_parallel(waker);
        join.task().abort();
        finisher.join().unwrap();
        assert_eq!(rig.conclude(join), rig.outputs_made.get() == 1);
    });
}

#[test]
fn completion_wakes_the_latest_join_waker() {
    check(|| {
        let (rig, waker, mut join) = waiting(0);
        let finisher = rig.finish_in_parallel(waker);
        let [(old_wakes, old), (new_wakes, new)] = [(); 2].map(|()| Tally::with_waker());
        let polls = [&old, &new, &new].map(|waker| join.poll(waker).is_ready());
        finisher.join().unwrap();
        assert!(polls[2] || new_wakes.get() == 1);
        drop((old, new, join));
        assert_eq!([&old_wakes, &new_wakes].map(Arc::strong_count), [1, 1]);
        rig.assert_gone();
    });
}

#[test]
fn a_join_dropped_during_completion_leaves_no_output_or_waker() {
    for has_waker in [false, true] {
        check(move || {
            let (rig, waker, mut join) = waiting(0);
            let (wakes, join_waker) = Tally::with_waker();
            assert!(!has_waker || join.watch(&join_waker));
            let finisher = rig.finish_in_parallel(waker);
            rig.allocation.read();
            drop((join, join_waker));
            finisher.join().unwrap();
            assert_eq!((rig.outputs_made.get(), Arc::strong_count(&wakes)), (1, 1));
            rig.assert_gone();
        });
    }
}

#[test]
fn the_last_of_three_references_frees_the_task() {
    check(|| {
        let (rig, waker, join) = waiting(0);
        let abort = join.task().clone();
        abort.abort();
        let (waker_rig, abort_rig) = (rig.clone(), rig.clone());
        let threads = [
            spawn(move || {
                waker_rig.allocation.read();
                waker.wake();
            }),
            spawn(move || {
                abort_rig.allocation.read();
                drop(abort);
            }),
        ];
        rig.allocation.read();
        drop(join);
        threads
            .into_iter()
            .for_each(|thread| thread.join().unwrap());
        rig.assert_gone();
    });
}

#[test]
fn a_task_can_be_woken_in_its_first_poll_and_give_its_own_waker_as_output() {
    check(move || {
        let rig = Rig::new();
        let (scheduler, thread) = (rig.clone(), Arc::new(std::sync::Mutex::new(None)));
        let (started, mut kept) = (thread.clone(), Vec::new());
        let future = poll_fn(move |cx| {
            if let Some(waker) = kept.pop() {
                return Poll::Ready(waker);
            }
            kept.extend((0..3).map(|_| cx.waker().clone()));
            let other = scheduler.wake_in_parallel(kept.remove(0));
            *started.lock().unwrap() = Some(other);
            Poll::Pending
        });
        let (task, join) = super::new(future, rig.clone(), Origin::at(Location::caller()));
        run(task);
        rig.allocation.read();
        drop(join);
        let other = thread.lock().unwrap().take();
        other.unwrap().join().unwrap();
        assert_eq!(rig.freed.get(), 1);
    });
}

#[test]
fn reading_the_list_outlasts_a_task_that_leaves_it() {
    check(|| {
        let (rig, waker, join) = waiting(0);
        let neighbours = [(); 2].map(|()| {
            let origin = Origin::at(Location::caller());
            super::new(std::future::pending::<()>(), rig.clone(), origin)
        });
        let [middle, newest] = neighbours.map(|(task, join)| {
            run(task);
            join
        });
        let stayers = [join.task().id(), newest.task().id()];
        let leaver = spawn(move || middle.task().abort());
        let mut records = Vec::new();
        rig.live_tasks.read(&mut records);
        let ids: Vec<_> = records
            .iter()
            .map(|record| record.label.identity.id())
            .collect();
        assert!(stayers.iter().all(|id| ids.contains(id)));
        leaver.join().unwrap();
        rig.live_tasks.close();
        drop((waker, join, newest));
        assert_eq!(rig.freed.get(), 3);
    });
}

#[test]
fn shutdown_cancels_a_task_that_is_entering_the_list() {
    check(|| {
        let (rig, task, join) = queued(1);
        let runner = spawn(|| run(task));
        rig.live_tasks.close();
        runner.join().unwrap();
        assert!(!rig.conclude(join));
    });
}

#[test]
fn shutdown_cancels_a_named_task_that_is_being_spawned() {
    check(|| {
        let rig = Rig::new();
        let probe = Probe {
            rig: rig.clone(),
            yields: 0,
            waker: Default::default(),
        };
        let origin = Origin {
            name: Some(Default::default()),
            ..Origin::at(Location::caller())
        };
        let closing = rig.clone();
        let closer = spawn(move || closing.live_tasks.close());
        let (task, join) = super::new(probe, rig.clone(), origin);
        run(task);
        closer.join().unwrap();
        assert!(!rig.conclude(join));
    });
}

#[test]
fn shutdown_and_a_completion_give_one_result() {
    check(|| {
        let (rig, waker, join) = waiting(0);
        let finisher = rig.finish_in_parallel(waker);
        rig.live_tasks.close();
        finisher.join().unwrap();
        assert_eq!(rig.conclude(join), rig.outputs_made.get() == 1);
    });
}

#[test]
fn shutdown_cancels_a_yielded_task_that_a_closed_queue_drops() {
    check(|| {
        let (rig, task, join) = queued(1);
        let runner = spawn(|| drop(task.run()));
        rig.live_tasks.close();
        runner.join().unwrap();
        assert!(!rig.conclude(join));
    });
}
