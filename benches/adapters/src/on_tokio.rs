//! Tokio's API behind the workloads' traits. Under the patch, this is fusee.

use std::pin::Pin;
use std::time::{Duration, Instant};

use measure::{Contender, Setup};
use tokio::runtime::Builder;

use crate::channel::Mpsc;
use crate::runtime::{Blocking, Runtime, Timeouts};

pub struct Tokio(pub tokio::runtime::Runtime);

fn builder_for(setup: &Setup) -> Builder {
    // The alt timer exists only on the multi-thread flavour.
    let mut builder = match (setup.workers, setup.contender == Contender::TokioAlt) {
        (1, false) => Builder::new_current_thread(),
        _ => Builder::new_multi_thread(),
    };
    builder.worker_threads(setup.workers).enable_all();
    #[cfg(all(tokio_unstable, not(feature = "fusee")))]
    builder.enable_alt_timer();
    #[cfg(feature = "fusee")]
    if setup.contender == Contender::NoRescue {
        builder.rescue_after(Duration::MAX);
    }
    builder
}

async fn joined<T>(task: tokio::task::JoinHandle<T>) -> T {
    task.await.expect("the task runs to its end")
}

impl Timeouts for Tokio {
    #[inline]
    fn timeout<F: Future + Send>(
        limit: Duration,
        future: F,
    ) -> impl Future<Output: IntoIterator<Item = F::Output>> + Send {
        tokio::time::timeout(limit, future)
    }
}

impl Runtime for Tokio {
    type Sleep = tokio::time::Sleep;
    type Channel = Mpsc;

    fn start(setup: &Setup) -> Self {
        Self(builder_for(setup).build().expect("build a runtime"))
    }

    fn block_on<F: Future>(&mut self, future: F) -> F::Output {
        self.0.block_on(future)
    }

    #[inline]
    fn spawn<F>(task: F) -> impl Future<Output = F::Output> + Send + 'static
    where
        F: Future<Output: Send> + Send + 'static,
    {
        joined(tokio::spawn(task))
    }

    #[inline]
    fn spawn_detached(task: impl Future<Output = ()> + Send + 'static) {
        tokio::spawn(task);
    }

    #[inline]
    fn yield_now() -> impl Future + Send {
        tokio::task::yield_now()
    }

    #[inline]
    fn sleep(length: Duration) -> Self::Sleep {
        tokio::time::sleep(length)
    }

    #[inline]
    fn sleep_until(deadline: Instant) -> Self::Sleep {
        tokio::time::sleep_until(deadline.into())
    }

    #[inline]
    fn reset(sleep: Pin<&mut Self::Sleep>, length: Duration) {
        sleep.reset(tokio::time::Instant::now() + length);
    }
}

impl Blocking for Tokio {
    #[inline]
    fn spawn_blocking(job: fn() -> u64) -> impl Future<Output = u64> + Send {
        joined(tokio::task::spawn_blocking(job))
    }
}
