//! The worker that this thread runs, and the loop that polls its tasks.
//!
//! The engine borrows the worker by cloning its `Rc`, and never while a task is polled. So a task can
//! take the worker out to hand it over, and a hook or a waker can set it aside to run another.

use std::cell::Cell;
use std::mem::ManuallyDrop;
use std::rc::Rc;

use super::worker::{Stop, Worker};
use crate::engine::budget;
use crate::engine::scheduler::shared::{Shared, SharedRef};
use crate::engine::sys::sync::thread_local;
use crate::engine::task::{End, Ran};

pub(crate) type Installed = Rc<Worker>;

thread_local! {
    /// It has no destructor, so it still works while a thread's other locals are being dropped.
    static WORKER: ManuallyDrop<Cell<Option<Installed>>> = const { ManuallyDrop::new(Cell::new(None)) };
}

/// Changes the worker that this thread runs, and returns the one before.
#[inline]
pub(crate) fn replace_installed(worker: Option<Installed>) -> Option<Installed> {
    WORKER.with(|installed| installed.replace(worker))
}

/// This thread runs no worker.
pub(crate) fn install(worker: Worker) {
    replace_installed(Some(Rc::new(worker)));
}

#[inline(always)]
fn installed() -> Option<Installed> {
    let worker = replace_installed(None);
    std::mem::forget(replace_installed(worker.clone()));
    worker
}

/// Lends the worker that this thread runs.
#[inline(always)]
pub(crate) fn with_worker<R>(act: impl FnOnce(Option<&Worker>) -> R) -> R {
    act(installed().as_deref())
}

/// Lends the worker that this thread is known to run.
#[inline]
pub(crate) fn on_worker<R>(act: impl FnOnce(&Worker) -> R) -> R {
    with_worker(|worker| act(worker.expect("this thread runs a worker")))
}

pub(crate) fn worker_index() -> Option<usize> {
    with_worker(|worker| worker.map(Worker::index))
}

/// Polls the tasks of this thread's worker until there is something else to do, or `goes_on` says no.
///
/// The caller is in a budget scope.
pub(crate) fn run_tasks(shared: &Shared, mut goes_on: impl FnMut() -> bool) -> Stop {
    loop {
        let mut task = match on_worker(Worker::next_task) {
            Ok(task) => task,
            Err(stop) => return stop,
        };
        loop {
            budget::refill();
            let ran = task.run();
            let Some(worker) = installed() else {
                return after_hand_over(shared, ran);
            };
            match worker.after_poll(ran) {
                Ok(()) if goes_on() => {}
                stopped => return stopped.err().unwrap_or(Stop::Idle),
            }
            let Some(next) = worker.next_in_line() else {
                break;
            };
            task = next;
        }
    }
}

#[cold]
fn after_hand_over(shared: &Shared, (end, task): Ran<SharedRef>) -> Stop {
    if end == End::Finished {
        shared.outside.finished.add_shared();
    }
    let _refused = task.map(|task| shared.inject(end.lane(), task));
    Stop::HandedOver
}
