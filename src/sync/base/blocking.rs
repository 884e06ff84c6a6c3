//! Runs a future on a plain thread, for the `blocking_*` methods.

use std::cell::Cell;
use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::{Acquire, Release};
use std::task::{Context, Poll, Wake, Waker};
use std::thread::{self, Thread};

use crate::engine::budget;
use crate::engine::scheduler::context::Mode;

thread_local! {
    /// Taken while it is in use, so that a call from inside a waker or a destructor gets its own.
    static IDLE: Cell<Option<Box<Sleeper>>> = const { Cell::new(None) };
}

/// Blocks this thread until `future` is ready. Panics in async code.
#[track_caller]
pub(crate) fn block_on<F: Future>(future: F) -> F::Output {
    assert!(
        Mode::current() == Mode::Sync,
        "a `blocking_*` call would stop the other tasks on this thread; await the async form, \
         or make the call inside `spawn_blocking` or `block_in_place`"
    );
    let sleeper = (IDLE.try_with(Cell::take).ok().flatten()).unwrap_or_else(Sleeper::new);
    let mut future = pin!(future);
    let output = budget::unconstrained(|| {
        loop {
            match future
                .as_mut()
                .poll(&mut Context::from_waker(&sleeper.waker))
            {
                Poll::Ready(output) => return output,
                Poll::Pending => sleeper.sleep(),
            }
        }
    });
    // This fails only while the thread is ending.
    _ = IDLE.try_with(|idle| idle.set(Some(sleeper)));
    output
}

struct Sleeper {
    bell: Arc<Bell>,
    waker: Waker,
}

struct Bell {
    has_rung: AtomicBool,
    thread: Thread,
}

impl Sleeper {
    #[cold]
    fn new() -> Box<Self> {
        let bell = Arc::new(Bell {
            has_rung: AtomicBool::new(false),
            thread: thread::current(),
        });
        Box::new(Self {
            waker: bell.clone().into(),
            bell,
        })
    }

    fn sleep(&self) {
        let backoff = crossbeam_utils::Backoff::new();
        // Acquire: pairs with `wake_by_ref`.
        while !self.bell.has_rung.swap(false, Acquire) {
            if backoff.is_completed() {
                thread::park();
            } else {
                backoff.snooze();
            }
        }
    }
}

impl Wake for Bell {
    fn wake(self: Arc<Self>) {
        self.wake_by_ref();
    }

    fn wake_by_ref(self: &Arc<Self>) {
        self.has_rung.store(true, Release);
        self.thread.unpark();
    }
}
