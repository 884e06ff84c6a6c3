//! How late timers fire: alone, under load, behind a stuck worker and beside millions of others.
//!
//! Lateness runs from the deadline to the moment the sleeping task is running again.

use std::future::poll_fn;
use std::task::{Context, Poll};
use std::time::{Duration, Instant, SystemTime};

use adapters::Tokio;
use adapters::runtime::Runtime;
use measure::sample::{BYTES, percentiles};
use measure::{Sample, Setup};

use crate::memory::resident_bytes;
use crate::slots::Slots;
use crate::tasks::compute;
use crate::timers::{BATCH, TASKS_PER_WORKER, arm, in_batches, sleep_until_system};

/// How long a task blocks its worker.
const BLOCK: Duration = Duration::from_millis(150);

pub fn nanos_since(deadline: Instant) -> f64 {
    let late = Instant::now().checked_duration_since(deadline);
    late.expect("a timer fired early").as_nanos() as f64
}

/// Sleeps for each of `lengths` until `end`, and returns how late each sleep was.
pub async fn sleep_repeatedly<R: Runtime>(
    end: Instant,
    mut length: impl FnMut() -> Duration,
) -> Vec<f64> {
    let mut lateness = Vec::new();
    while Instant::now() < end {
        let length = length();
        let deadline = Instant::now() + length;
        R::sleep(length).await;
        lateness.push(nanos_since(deadline));
    }
    lateness
}

/// Spawns the sleepers, and collects what they all saw.
async fn gather<R: Runtime, F>(sleepers: impl IntoIterator<Item = F>) -> Vec<f64>
where
    F: Future<Output = Vec<f64>> + Send + 'static,
{
    let tasks: Vec<_> = sleepers.into_iter().map(R::spawn).collect();
    let mut lateness = Vec::new();
    for task in tasks {
        lateness.extend(task.await);
    }
    lateness
}

/// Fills every worker until `end` with tasks that compute for some 10 µs between yields.
fn keep_workers_busy<R: Runtime>(setup: &Setup, end: Instant) {
    for _ in 0..setup.workers * TASKS_PER_WORKER {
        R::spawn_detached(async move {
            while Instant::now() < end {
                compute(10_000);
                R::yield_now().await;
            }
        });
    }
}

/// One task sleeps for `size` microseconds again and again, on a runtime with nothing else to do.
pub fn lone_sleep<R: Runtime>(setup: &Setup) -> Sample {
    let length = Duration::from_micros(setup.size as u64);
    let mut runtime = R::start(setup);
    let end = Instant::now() + setup.window;
    let sleeper = sleep_repeatedly::<R>(end, move || length);
    percentiles(runtime.block_on(gather::<R, _>([sleeper])))
}

/// Like [`lone_sleep`], until a time of the wall clock.
pub fn lone_sleep_by_wall_clock(setup: &Setup) -> Sample {
    let length = Duration::from_micros(setup.size as u64);
    let end = Instant::now() + setup.window;
    let sleeper = async move {
        let mut lateness = Vec::new();
        while Instant::now() < end {
            let deadline = SystemTime::now() + length;
            sleep_until_system(deadline).await;
            lateness.push(deadline.elapsed().expect("a timer fired early").as_nanos() as f64);
        }
        lateness
    };
    percentiles(Tokio::start(setup).block_on(gather::<Tokio, _>([sleeper])))
}

/// A hundred tasks sleep for 1 to 10 ms at a time while every worker is busy.
pub fn under_load<R: Runtime>(setup: &Setup) -> Sample {
    R::start(setup).block_on(async {
        let end = Instant::now() + setup.window;
        keep_workers_busy::<R>(setup, end);
        let sleeper = |seed| {
            let mut rng = fastrand::Rng::with_seed(seed);
            sleep_repeatedly::<R>(end, move || Duration::from_micros(rng.u64(1_000..10_000)))
        };
        percentiles(gather::<R, _>((0..100).map(sleeper)).await)
    })
}

/// Eight tasks sleep for 20 ms at a time, out of step, while another wakes from a sleep of its
/// own and blocks its worker for 150 ms.
///
/// It happens three times, with the first sleeper due at different gaps after the block begins. A
/// short gap shows how long a runtime takes to notice, and a long one keeps the sleeper from firing
/// together with the blocker, which would wake a second worker.
pub fn behind_block_when_parked<R: Runtime>(setup: &Setup) -> Sample {
    const SLEEP: Duration = Duration::from_millis(20);
    let trial = |gap| async move {
        let block_at = Instant::now() + SLEEP + Duration::from_millis(5);
        let end = block_at + BLOCK;
        R::spawn_detached(async move {
            // A short last sleep has little slack, so it does not wait for the first sleeper.
            R::sleep_until(block_at - Duration::from_millis(2)).await;
            R::sleep_until(block_at).await;
            std::thread::sleep(BLOCK);
        });
        let sleeper = |index| async move {
            R::sleep_until(block_at + gap + SLEEP * index / 10 - SLEEP).await;
            sleep_repeatedly::<R>(end, || SLEEP).await
        };
        gather::<R, _>((0..8).map(sleeper)).await
    };
    let gaps = [200, 1_200, 2_200].map(Duration::from_micros);
    percentiles(
        gaps.map(|gap| R::start(setup).block_on(trial(gap)))
            .concat(),
    )
}

/// While every worker is busy, a task arms eight timers that are to wake eight other tasks, and
/// then blocks. So those timers are on the stuck worker's own wheel, wherever their tasks last ran.
pub fn behind_block_when_busy<R: Runtime>(setup: &Setup) -> Sample {
    R::start(setup).block_on(async {
        let block_at = Instant::now() + Duration::from_millis(20);
        keep_workers_busy::<R>(setup, block_at + BLOCK);
        let due = move |index| block_at + Duration::from_micros(2_200 + 5_300 * index);
        let (lend, wakers) = std::sync::mpsc::channel();
        R::spawn_detached(async move {
            R::sleep_until(block_at).await;
            let arm_for = |(index, waker)| {
                let mut timer = Box::pin(R::sleep_until(due(index)));
                if timer
                    .as_mut()
                    .poll(&mut Context::from_waker(&waker))
                    .is_ready()
                {
                    waker.wake();
                }
                timer
            };
            let _timers: Vec<_> = wakers.iter().map(arm_for).collect();
            std::thread::sleep(BLOCK);
            // A timer that nobody has fired yet must live until this worker has.
            R::sleep(Duration::from_millis(5)).await;
        });
        let lenders: Vec<_> = std::iter::repeat_n(Some(lend), 8).collect();
        let sleeper = |(index, mut lend): (u64, Option<std::sync::mpsc::Sender<_>>)| {
            poll_fn(move |cx| match lend.take() {
                Some(lend) => {
                    lend.send((index, cx.waker().clone())).unwrap();
                    Poll::Pending
                }
                None => Poll::Ready(vec![nanos_since(due(index))]),
            })
        };
        percentiles(gather::<R, _>((0..).zip(lenders).map(sleeper)).await)
    })
}

/// Ticks on a 1 ms grid until `end`. A stall counts once: the ticks that it swallowed are skipped.
async fn tick(end: Instant) -> Vec<f64> {
    let mut lateness = Vec::new();
    let mut deadline = Instant::now();
    while deadline < end {
        let now = Instant::now();
        while deadline <= now {
            deadline += Duration::from_millis(1);
        }
        Tokio::sleep_until(deadline).await;
        lateness.push(nanos_since(deadline));
    }
    lateness
}

/// `size` timers fall due over ten seconds, and are watched through the first half second of that.
pub fn beside_spread_crowd(setup: &Setup) -> Sample {
    beside_crowd(setup, Duration::from_secs(10))
}

/// `size` timers fall due together.
pub fn beside_one_deadline(setup: &Setup) -> Sample {
    beside_crowd(setup, Duration::ZERO)
}

/// One task arms the crowd, in random order, within the window. Another ticks every millisecond
/// while the crowd cascades and fires.
fn beside_crowd(setup: &Setup, spread: Duration) -> Sample {
    let (count, window) = (setup.size, setup.window);
    let watch = async move {
        let before = resident_bytes();
        // Touch the memory first, so that page faults do not use up the time allowed for arming.
        let mut timers = Slots::new(count, || Tokio::sleep(window));
        let first_deadline = Instant::now() + window;
        let mut rng = fastrand::Rng::with_seed(1);
        in_batches::<Tokio>(count, BATCH, |index, cx| {
            let offset = Duration::from_nanos(rng.u64(..=spread.as_nanos() as u64));
            let mut timer = timers.get(index);
            timer.set(Tokio::sleep_until(first_deadline + offset));
            arm(timer, cx);
        })
        .await;
        let bytes = (resident_bytes() - before) / count as f64;
        let ticking = tick(first_deadline + Duration::from_millis(500));
        let mut sample = percentiles(Tokio::spawn(ticking).await);
        sample.insert(BYTES.into(), bytes);
        sample
    };
    Tokio::start(setup).block_on(async { Tokio::spawn(watch).await })
}
