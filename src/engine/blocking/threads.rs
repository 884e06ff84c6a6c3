//! Starts threads and joins them, so that a dropped runtime leaves none.

use std::cell::Cell;
use std::io;
use std::sync::Arc;
use std::thread::{self, JoinHandle};
use std::time::Duration;

use parking_lot::{Condvar, Mutex};
use slab::Slab;

thread_local! {
    /// Only compared. It has no destructor, so it still answers while the thread's locals are dropped.
    static STARTED_BY: Cell<*const Threads> = const { Cell::new(std::ptr::null()) };
}

#[derive(Default)]
pub(crate) struct Threads {
    handles: Mutex<Handles>,
    all_ended: Condvar,
}

#[derive(Default)]
struct Handles {
    running: Slab<JoinHandle<()>>,
    /// Threads that are on their last steps, or gone.
    ended: Vec<JoinHandle<()>>,
}

impl Threads {
    /// Runs `main`, which must not unwind, on a new thread.
    pub(crate) fn spawn(
        self: &Arc<Self>,
        builder: thread::Builder,
        main: impl FnOnce() + Send + 'static,
    ) -> io::Result<()> {
        let mut handles = self.handles.lock();
        let entry = handles.running.vacant_entry();
        let (threads, key) = (self.clone(), entry.key());
        entry.insert(builder.spawn(move || {
            STARTED_BY.set(Arc::as_ptr(&threads));
            main();
            threads.end(key);
        })?);
        Ok(())
    }

    fn end(&self, key: usize) {
        let mut handles = self.handles.lock();
        // Each thread joins those that are gone, so handles do not pile up as the pool shrinks.
        let (gone, ending) = handles.ended.drain(..).partition(JoinHandle::is_finished);
        handles.ended = ending;
        let own = handles.running.remove(key);
        handles.ended.push(own);
        if handles.running.is_empty() {
            self.all_ended.notify_all();
        }
        drop(handles);
        join(gone);
    }

    /// Whether the caller is one of these threads.
    pub(crate) fn includes_current(&self) -> bool {
        std::ptr::eq(STARTED_BY.get(), self)
    }

    /// Waits for every thread to end, or for `timeout`. One of the threads itself waits for none:
    /// the others may be waiting for it.
    pub(crate) fn join_all(&self, timeout: Duration) {
        if timeout.is_zero() || self.includes_current() {
            return;
        }
        let mut handles = self.handles.lock();
        self.all_ended
            .wait_while_for(&mut handles, |handles| !handles.running.is_empty(), timeout);
        let ended = std::mem::take(&mut handles.ended);
        drop(handles);
        join(ended);
    }
}

fn join(threads: Vec<JoinHandle<()>>) {
    for thread in threads {
        // The panic hook has reported a panic already.
        let _ = thread.join();
    }
}
