//! The cost of tasks: spawning, joining, yielding, waking, and blocking calls.

use std::hint::black_box;
use std::time::{Duration, Instant};

use adapters::runtime::{Blocking, Runtime, in_tasks};
use measure::meter::{self, Lane};
use measure::{Sample, Setup};

use crate::waiting::Countdown;

async fn bursts<R: Runtime>(mut lane: Lane, burst: usize) {
    let countdown = Countdown::new();
    while lane.begin(burst) {
        countdown.expect(burst);
        for _ in 0..burst {
            R::spawn_detached(async move { countdown.arrive() });
        }
        countdown.wait().await;
    }
}

/// A task spawns a burst of tiny detached tasks and waits until they have run.
pub fn spawn_bursts<R: Runtime>(setup: &Setup) -> Sample {
    let burst = setup.size;
    in_tasks::<R, _>(setup, 1, |_, lane| bursts::<R>(lane, burst))
}

/// The same from a thread that is not a worker.
pub fn spawn_from_outside<R: Runtime>(setup: &Setup) -> Sample {
    let burst = setup.size;
    let mut runtime = R::start(setup);
    meter::on_this_thread(setup, |lane| runtime.block_on(bursts::<R>(lane, burst)))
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
    in_tasks::<R, _>(setup, 1, |_, mut lane| async move {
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
pub fn spawn_and_join<R: Runtime>(setup: &Setup) -> Sample {
    let burst = setup.size;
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
pub fn uneven_work<R: Runtime>(setup: &Setup) -> Sample {
    let tasks = setup.size;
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

/// Keeps the thread for `length`, for workloads that measure waits and not work.
pub fn compute_for(length: Duration) {
    let start = Instant::now();
    while start.elapsed() < length {
        compute(100);
    }
}

/// Tasks that do nothing but yield.
pub fn yields<R: Runtime>(setup: &Setup) -> Sample {
    let tasks = setup.size;
    in_tasks::<R, _>(setup, tasks, |_, mut lane| async move {
        while lane.begin(1) {
            R::yield_now().await;
        }
    })
}

/// Tasks that each send an empty job to the blocking pool and wait for it.
pub fn blocking_calls<R: Blocking>(setup: &Setup) -> Sample {
    let at_once = setup.size;
    in_tasks::<R, _>(setup, at_once, |_, mut lane| async move {
        while lane.begin(1) {
            assert_eq!(R::spawn_blocking(|| 1).await, 1);
        }
    })
}
