//! Starts threads and joins them, so that a dropped runtime leaves none.
//!
//! The exception is a thread inside [`unjoined`], whose call may never return.

use std::cell::{Cell, RefCell};
use std::io;
use std::mem::ManuallyDrop;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use slab::Slab;

thread_local! {
    /// Only compared. It has no destructor, so it still answers while the thread's locals are dropped.
    static STARTED_BY: Cell<*const Threads> = const { Cell::new(std::ptr::null()) };
    /// The same, for as long as the thread counts as running.
    static RUNS_IN: ManuallyDrop<RefCell<Option<Arc<Threads>>>> =
        const { ManuallyDrop::new(RefCell::new(None)) };
}

#[derive(Default)]
pub(crate) struct Threads {
    handles: Mutex<Handles>,
    all_ended: Condvar,
}

#[derive(Default)]
struct Handles {
    running: Slab<JoinHandle<()>>,
    /// How many of those are inside [`unjoined`].
    unjoined: usize,
    /// Threads that are on their last steps, or gone.
    ended: Vec<JoinHandle<()>>,
    is_joining: bool,
}

impl Handles {
    fn are_all_ended(&self) -> bool {
        self.running.len() == self.unjoined
    }
}

impl Threads {
    /// Runs `main`, which must not unwind, on a new thread.
    pub(crate) fn spawn(
        self: &Arc<Self>,
        builder: thread::Builder,
        main: impl FnOnce() + Send + 'static,
    ) -> io::Result<()> {
        let mut handles = self.lock();
        let entry = handles.running.vacant_entry();
        let (threads, key) = (self.clone(), entry.key());
        entry.insert(builder.spawn(move || {
            STARTED_BY.set(Arc::as_ptr(&threads));
            RUNS_IN.with(|own| own.replace(Some(threads.clone())));
            main();
            RUNS_IN.with(|own| own.take());
            threads.end(key);
        })?);
        Ok(())
    }

    fn end(&self, key: usize) {
        let mut handles = self.lock();
        // Each thread joins those that are gone, so handles do not pile up as the pool shrinks.
        let (gone, ending) = handles.ended.drain(..).partition(JoinHandle::is_finished);
        handles.ended = ending;
        let own = handles.running.remove(key);
        handles.ended.push(own);
        self.release_joiner(handles);
        join(gone);
    }

    fn release_joiner(&self, handles: MutexGuard<'_, Handles>) {
        if handles.is_joining && handles.are_all_ended() {
            drop(handles);
            self.all_ended.notify_all();
        }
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
        let mut handles = self.lock();
        handles.is_joining = true;
        let (mut handles, _) = self
            .all_ended
            .wait_timeout_while(handles, timeout, |handles| !handles.are_all_ended())
            .unwrap_or_else(PoisonError::into_inner);
        let ended = std::mem::take(&mut handles.ended);
        drop(handles);
        join(ended);
    }

    fn lock(&self) -> MutexGuard<'_, Handles> {
        self.handles.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Makes a call that shutdown does not wait for: one that may wait on a peer for ever, and that
/// loses nothing if the process ends first. Calls must not nest.
pub(crate) fn unjoined<R>(call: impl FnOnce() -> R) -> R {
    struct Rejoin<'a>(&'a Threads);

    impl Drop for Rejoin<'_> {
        fn drop(&mut self) {
            self.0.lock().unjoined -= 1;
        }
    }

    RUNS_IN.with(|own| {
        let threads = own.borrow();
        let _rejoin = threads.as_deref().map(|threads| {
            let mut handles = threads.lock();
            handles.unjoined += 1;
            threads.release_joiner(handles);
            Rejoin(threads)
        });
        call()
    })
}

fn join(threads: Vec<JoinHandle<()>>) {
    for thread in threads {
        // The panic hook has reported a panic already.
        let _ = thread.join();
    }
}
