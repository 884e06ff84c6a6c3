//! The worker that this thread runs, and the loop that polls its tasks.
//!
//! The engine borrows the worker by cloning its `Rc`, and never while a task is polled. So a task can
//! take the worker out to hand it over, and a hook or a waker can set it aside to run another.

use std::cell::Cell;
use std::mem::ManuallyDrop;
use std::rc::Rc;

use super::worker::{Stop, Worker};
use crate::engine::budget;
use crate::engine::queue::Lane;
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

/// Lends the worker that this thread runs.
#[inline(always)]
pub(crate) fn with_worker<R>(act: impl FnOnce(Option<&Worker>) -> R) -> R {
    let worker = replace_installed(None);
    std::mem::forget(replace_installed(worker.clone()));
    act(worker.as_deref())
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
    let mut next = on_worker(Worker::next_task);
    loop {
        let task = match next {
            Ok(task) => task,
            Err(stop) => return stop,
        };
        budget::refill();
        let ran = task.run();
        next = with_worker(|worker| {
            let Some(worker) = worker else {
                return Err(after_hand_over(shared, ran));
            };
            worker.after_poll(ran)?;
            if goes_on() {
                worker.next_task()
            } else {
                Err(Stop::Idle)
            }
        });
    }
}

#[cold]
fn after_hand_over(shared: &Shared, (end, task): Ran<SharedRef>) -> Stop {
    if end == End::Finished {
        shared.outside.finished.add_shared();
    }
    let lane = if end == End::Yielded {
        Lane::Backlog
    } else {
        Lane::Woken
    };
    let _refused = task.map(|task| shared.inject(lane, task));
    Stop::HandedOver
}
