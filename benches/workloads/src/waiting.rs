//! Ways to wait that belong to no runtime, so that they cost every contender the same.

use std::future::poll_fn;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed};
use std::task::Poll;
use std::thread;

use atomic_waker::AtomicWaker;
use futures_lite::future::block_on;

/// Where a sender runs.
#[derive(Clone, Copy, PartialEq)]
pub enum Place {
    Task,
    Thread,
}

impl Place {
    /// Runs `future` to its end in the calling task, or on a new plain thread.
    pub async fn run(self, future: impl Future<Output = ()> + Send + 'static) {
        match self {
            Self::Task => future.await,
            Self::Thread => on_thread(|| block_on(future)).await,
        }
    }
}

/// Runs `job` on a new plain thread, and waits for it.
pub async fn on_thread(job: impl FnOnce() + Send + 'static) {
    let finished = Countdown::new();
    finished.expect(1);
    thread::spawn(move || {
        job();
        finished.arrive();
    });
    finished.wait().await;
}

/// Lets one task or thread wait for many.
#[derive(Default)]
pub struct Countdown {
    left: AtomicUsize,
    waiter: AtomicWaker,
}

impl Countdown {
    /// Leaked, so that the tasks being measured share no reference count.
    pub fn new() -> &'static Self {
        Box::leak(Box::default())
    }

    /// Call it before whatever starts the arrivals, which orders it before them.
    pub fn expect(&self, arrivals: usize) {
        self.left.store(arrivals, Relaxed);
    }

    #[inline]
    pub fn arrive(&self) {
        if self.left.fetch_sub(1, AcqRel) == 1 {
            self.waiter.wake();
        }
    }

    pub fn wait(&self) -> impl Future<Output = ()> {
        poll_fn(|cx| {
            self.waiter.register(cx.waker());
            match self.left.load(Acquire) {
                0 => Poll::Ready(()),
                _ => Poll::Pending,
            }
        })
    }
}
