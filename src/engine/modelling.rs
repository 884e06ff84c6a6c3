//! What the loom models share.
//!
//! A model proves that no wake-up is lost by waiting for its effect with nothing else running:
//! time stands still and no wait times out, so loom reports a lost one as a deadlock.

use std::cell::Cell;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Once};
use std::task::{Wake, Waker};

use loom::thread::JoinHandle;

use super::sys::sync::{Condvar, Mutex, switch_at_every_lock};

/// Runs `model` in every interleaving that has at most `preemptions`.
///
/// `LOOM_MAX_PREEMPTIONS` replaces the bound, for a deeper run.
pub(crate) fn check(preemptions: usize, model: impl Fn() + Send + Sync + 'static) {
    thread_local! {
        static PANICKED: Cell<bool> = const { Cell::new(false) };
    }
    // The engine contains panics in tasks and wakers, and would hide loom's findings there.
    static HOOK: Once = Once::new();
    HOOK.call_once(|| {
        let report = std::panic::take_hook();
        std::panic::set_hook(Box::new(move |panic| {
            PANICKED.set(true);
            report(panic);
        }));
    });
    let mut builder = loom::model::Builder::new();
    builder.preemption_bound.get_or_insert(preemptions);
    builder.max_branches = 10_000;
    builder.check(move || {
        model();
        switch_at_every_lock(false);
        assert!(!PANICKED.take(), "a panic was contained");
    });
}

/// Like [`check`], with more interleavings tried: see [`switch_at_every_lock`].
pub(crate) fn check_closely(preemptions: usize, model: impl Fn() + Send + Sync + 'static) {
    check(preemptions, move || {
        switch_at_every_lock(true);
        model();
    });
}

/// Starts a thread with room on its stack for the scheduler, and for reporting a failure.
pub(crate) fn spawn<T: Send + 'static>(main: impl FnOnce() -> T + Send + 'static) -> JoinHandle<T> {
    let builder = loom::thread::Builder::new().stack_size(1 << 14);
    builder.spawn(main).unwrap()
}

/// Counts events, or wakes, unseen by loom. So it orders nothing, and hides no race.
#[derive(Default)]
pub(crate) struct Tally(AtomicUsize);

impl Tally {
    pub(crate) fn with_waker() -> (Arc<Self>, Waker) {
        let wakes = Arc::new(Self::default());
        (wakes.clone(), wakes.into())
    }

    pub(crate) fn add(&self) {
        self.0.fetch_add(1, Relaxed);
    }

    pub(crate) fn get(&self) -> usize {
        self.0.load(Relaxed)
    }
}

impl Wake for Tally {
    fn wake(self: Arc<Self>) {
        self.add();
    }
}

/// Blocks one thread until it is opened, or woken.
#[derive(Default)]
pub(crate) struct Gate {
    is_open: Mutex<bool>,
    opened: Condvar,
}

impl Gate {
    /// Two references to one gate.
    pub(crate) fn pair() -> (Arc<Self>, Arc<Self>) {
        let gate = Arc::new(Self::default());
        (gate.clone(), gate)
    }

    pub(crate) fn open(&self) {
        *self.is_open.lock() = true;
        self.opened.notify_one();
    }

    pub(crate) fn wait(&self) {
        let mut is_open = self.is_open.lock();
        while !*is_open {
            is_open = self.opened.wait(is_open, None);
        }
    }
}

impl Wake for Gate {
    fn wake(self: Arc<Self>) {
        self.open();
    }
}
