//! Where a worker waits while no thread runs it, and how a current-thread runtime's is borrowed.
//!
//! `models::callers` checks that the worker passes between callers.

use std::sync::Arc;
use std::task::Wake;

use super::caller::Caller;
use super::context;
use super::worker::Worker;
use crate::engine::sys::ShortLock;

#[derive(Default)]
pub(super) struct Vacancy(ShortLock<State>);

#[derive(Default)]
struct State {
    worker: Option<Box<Worker>>,
    /// Callers of `block_on` who would drive the worker if it were free.
    waiting: Vec<Arc<Caller>>,
}

impl Vacancy {
    pub(super) fn take(&self) -> Option<Box<Worker>> {
        self.0.lock().worker.take()
    }

    /// Leaves the worker for another thread to take, and tells the callers that wait for it.
    pub(super) fn put(&self, worker: Box<Worker>) {
        let mut state = self.0.lock();
        state.worker = Some(worker);
        let waiting = state.waiting.clone();
        drop(state);
        waiting.into_iter().for_each(Wake::wake);
    }

    pub(super) fn add_waiter(&self, caller: &Arc<Caller>) {
        self.0.lock().waiting.push(caller.clone());
    }

    pub(super) fn remove_waiter(&self, caller: &Arc<Caller>) {
        self.0
            .lock()
            .waiting
            .retain(|other| !Arc::ptr_eq(other, caller));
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
        let caller = worker.root.replace(None);
        worker.return_to_host();
        match caller.as_ref().and_then(|caller| caller.scheduler.as_ref()) {
            Some(scheduler) => scheduler.seats[0].vacancy.put(worker),
            None => worker.scheduler.clone().seats[0].vacancy.put(worker),
        }
    }
}
