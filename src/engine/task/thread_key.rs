//! Keeps a future that is not `Send` on its thread, whatever its scheduler does.

use std::cell::Cell;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

/// Tells threads apart. Unlike std's id, it is cheap to read, even as a thread ends.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct ThreadKey(u64);

impl ThreadKey {
    #[inline]
    pub(crate) fn current() -> Self {
        static THREADS: AtomicU64 = AtomicU64::new(1);
        thread_local! {
            static KEY: Cell<u64> = const { Cell::new(0) };
        }
        if KEY.get() == 0 {
            // Relaxed: any unique number will do.
            KEY.set(THREADS.fetch_add(1, Relaxed));
        }
        Self(KEY.get())
    }

    /// A number below `count` that differs between threads as far as it can.
    pub(crate) fn spread(self, count: usize) -> usize {
        // A model must repeat exactly, and keys differ between its runs.
        if cfg!(all(test, fusee_loom)) {
            0
        } else {
            self.0 as usize % count
        }
    }
}

/// The threads that may touch a future.
pub(super) trait Affinity: 'static {
    /// Called before each poll, and before the drop.
    fn check(&self);
}

pub(super) struct AnyThread;

impl Affinity for AnyThread {
    #[inline]
    fn check(&self) {}
}

impl Affinity for ThreadKey {
    /// Unwinding would drop the future, so the only safe way out is to abort.
    #[inline]
    fn check(&self) {
        if *self != Self::current() {
            eprintln!("fusee touched a local task on another thread; please report this bug");
            std::process::abort();
        }
    }
}
