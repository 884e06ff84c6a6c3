//! The cost of tasks: spawning, joining, yielding, waking, and blocking calls.

use std::hint::black_box;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use tokio::sync::{Notify, mpsc};

use crate::meter::{self, Lane};
use crate::runtime::{Blocking, Runtime};
use crate::{Sample, Setup};

/// Lets one task wait for many detached ones.
#[derive(Default)]
struct Countdown {
    /// Relaxed, because it guards no data.
    left: AtomicUsize,
    finished: Notify,
}

impl Countdown {
    /// Leaked, so that the tasks being measured share no reference count.
    fn new() -> &'static Self {
        Box::leak(Box::default())
    }

    /// Says whether the caller was the last.
    fn arrive(&self) -> bool {
        let last = self.left.fetch_sub(1, Relaxed) == 1;
        if last {
            self.finished.notify_one();
        }
        last
    }

    /// Until the window closes: calls `start`, and waits for `count` arrivals.
    async fn repeat(&self, mut lane: Lane, count: usize, start: impl Fn()) {
        while lane.begin(count) {
            self.left.store(count, Relaxed);
            start();
            self.finished.notified().await;
        }
    }
}

fn bursts<R: Runtime>(lane: Lane, burst: usize) -> impl Future<Output = ()> + Send {
    let countdown = Countdown::new();
    countdown.repeat(lane, burst, move || {
        for _ in 0..burst {
            R::spawn_detached(async move {
                countdown.arrive();
            });
        }
    })
}

/// A task spawns a burst of tiny detached tasks and waits until they have run.
pub fn spawn_bursts<R: Runtime>(setup: &Setup, burst: usize) -> Sample {
    meter::in_tasks::<R, _>(setup, 1, |_, lane| bursts::<R>(lane, burst))
}

/// The same from a thread that is not a worker.
pub fn spawn_from_outside<R: Runtime>(setup: &Setup, burst: usize) -> Sample {
    let mut runtime = R::start(setup);
    meter::on_this_thread(setup, |lane| runtime.block_on(bursts::<R>(lane, burst)))
}

/// Each task spawns the next.
pub fn spawn_chain<R: Runtime>(setup: &Setup, length: usize) -> Sample {
    fn spawn_link<R: Runtime>(countdown: &'static Countdown) {
        R::spawn_detached(async move {
            if !countdown.arrive() {
                spawn_link::<R>(countdown);
            }
        });
    }
    meter::in_tasks::<R, _>(setup, 1, |_, lane| {
        let countdown = Countdown::new();
        countdown.repeat(lane, length, move || spawn_link::<R>(countdown))
    })
}

/// A task spawns `task(0..burst)` and joins each in turn. One task is one operation.
fn join_bursts<R: Runtime, F>(
    setup: &Setup,
    burst: usize,
    task: impl Fn(usize) -> F + Copy + Send + 'static,
) -> Sample
where
    F: Future<Output = usize> + Send + 'static,
{
    meter::in_tasks::<R, _>(setup, 1, |_, mut lane| async move {
        let mut handles = Vec::with_capacity(burst);
        while lane.begin(burst) {
            handles.extend((0..burst).map(|index| R::spawn(task(index))));
            for (index, handle) in handles.drain(..).enumerate() {
                assert_eq!(handle.await, index);
            }
        }
    })
}

/// Spawns tiny tasks and joins them.
pub fn spawn_and_join<R: Runtime>(setup: &Setup, burst: usize) -> Sample {
    join_bursts::<R, _>(setup, burst, |index| async move { index })
}

/// Spawns and joins futures that each hold `BYTES`.
pub fn spawn_large<R: Runtime, const BYTES: usize>(setup: &Setup) -> Sample {
    join_bursts::<R, _>(setup, 100, |index| {
        let payload = [index as u8; BYTES];
        async move { usize::from(black_box(&payload)[BYTES - 1]) }
    })
}

/// Spawns and joins tasks that compute, two in every sixteen for forty times as long as the rest.
/// The time falls with the workers only if the runtime spreads them.
pub fn uneven_work<R: Runtime>(setup: &Setup, tasks: usize) -> Sample {
    join_bursts::<R, _>(setup, tasks, |index| async move {
        compute(if index % 16 < 2 { 400_000 } else { 10_000 });
        index
    })
}

/// A fixed amount of work, about a nanosecond a step. Waiting on the clock instead would let a
/// thread finish while it had no core.
#[inline(never)]
pub fn compute(steps: u64) {
    let step = |state: u64, _| (state ^ (state >> 29)).wrapping_mul(0x9E37_79B9_7F4A_7C15);
    black_box((0..steps).fold(black_box(1), step));
}

/// Tasks that do nothing but yield.
pub fn yields<R: Runtime>(setup: &Setup, tasks: usize) -> Sample {
    meter::in_tasks::<R, _>(setup, tasks, |_, mut lane| async move {
        while lane.begin(1) {
            R::yield_now().await;
        }
    })
}

/// Round trips between pairs of tasks.
pub fn requests<R: Runtime>(setup: &Setup, pairs: usize) -> Sample {
    meter::in_tasks::<R, _>(setup, pairs, |index, mut lane| {
        let (request, mut requests) = mpsc::channel(1);
        let (reply, mut replies) = mpsc::channel(1);
        R::spawn_detached(async move {
            while let Some(number) = requests.recv().await {
                reply.send(number).await.expect("the client is waiting");
            }
        });
        async move {
            while lane.begin(1) {
                request.send(index).await.expect("the server is waiting");
                assert_eq!(replies.recv().await, Some(index));
            }
        }
    })
}

/// Tasks that each send an empty job to the blocking pool and wait for it.
pub fn blocking_calls<R: Blocking>(setup: &Setup, at_once: usize) -> Sample {
    meter::in_tasks::<R, _>(setup, at_once, |_, mut lane| async move {
        while lane.begin(1) {
            assert_eq!(R::spawn_blocking(|| 1).await, 1);
        }
    })
}
