//! The runtime behind the workloads' traits.

use std::pin::Pin;
use std::time::{Duration, Instant};

use workloads::Setup;
use workloads::runtime::{Blocking, Runtime, Timeouts};

use crate::rt;

pub struct Rt(pub rt::runtime::Runtime);

fn flavour_for(workers: usize) -> rt::runtime::Builder {
    if workers == 1 {
        return rt::runtime::Builder::new_current_thread();
    }
    let mut builder = rt::runtime::Builder::new_multi_thread();
    builder.worker_threads(workers);
    builder
}

async fn joined<T>(task: rt::task::JoinHandle<T>) -> T {
    task.await.expect("the task runs to its end")
}

impl Timeouts for Rt {
    #[inline]
    fn timeout<F: Future + Send>(
        limit: Duration,
        future: F,
    ) -> impl Future<Output: IntoIterator<Item = F::Output>> + Send {
        rt::time::timeout(limit, future)
    }
}

impl Runtime for Rt {
    type Sleep = rt::time::Sleep;

    fn start(setup: &Setup) -> Self {
        let mut builder = crate::configure(flavour_for(setup.workers), setup);
        Self(builder.enable_all().build().expect("build a runtime"))
    }

    fn block_on<F: Future>(&mut self, future: F) -> F::Output {
        self.0.block_on(future)
    }

    #[inline]
    fn spawn<F>(task: F) -> impl Future<Output = F::Output> + Send + 'static
    where
        F: Future<Output: Send> + Send + 'static,
    {
        joined(rt::spawn(task))
    }

    #[inline]
    fn spawn_detached(task: impl Future<Output = ()> + Send + 'static) {
        rt::spawn(task);
    }

    #[inline]
    fn yield_now() -> impl Future + Send {
        rt::task::yield_now()
    }

    #[inline]
    fn sleep(length: Duration) -> Self::Sleep {
        rt::time::sleep(length)
    }

    #[inline]
    fn sleep_until(deadline: Instant) -> Self::Sleep {
        rt::time::sleep_until(deadline.into())
    }

    #[inline]
    fn reset(sleep: Pin<&mut Self::Sleep>, length: Duration) {
        sleep.reset(rt::time::Instant::now() + length);
    }
}

impl Blocking for Rt {
    #[inline]
    fn spawn_blocking(job: fn() -> u64) -> impl Future<Output = u64> + Send {
        joined(rt::task::spawn_blocking(job))
    }
}
