//! Keeps a future that is not `Send` on its thread, whatever its scheduler does.

use std::cell::Cell;
use std::pin::Pin;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::task::{Context, Poll};

use pin_project_lite::pin_project;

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
        self.0 as usize % count
    }

    /// Unwinding would drop the future, so the only safe way out is to abort.
    #[inline]
    fn abort_unless_current(self) {
        if self != Self::current() {
            eprintln!("fusee touched a local task on another thread; please report this bug");
            std::process::abort();
        }
    }
}

pin_project! {
    pub(super) struct ThreadBound<F> {
        thread: ThreadKey,
        #[pin]
        future: F,
    }

    impl<F> PinnedDrop for ThreadBound<F> {
        fn drop(this: Pin<&mut Self>) {
            this.thread.abort_unless_current();
        }
    }
}

impl<F> ThreadBound<F> {
    #[inline(always)]
    pub(super) fn new(future: F) -> Self {
        Self {
            thread: ThreadKey::current(),
            future,
        }
    }
}

impl<F: Future> Future for ThreadBound<F> {
    type Output = F::Output;

    #[inline]
    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<F::Output> {
        self.thread.abort_unless_current();
        self.project().future.poll(cx)
    }
}
