//! How late timers fire: alone, under load, behind a stuck worker and beside millions of others.
//!
//! Lateness runs from the deadline to the moment the sleeping task is running again.

use std::time::{Duration, Instant};

use crate::memory::resident_bytes;
use crate::runtime::Runtime;
use crate::sample::{BYTES, percentiles};
use crate::slots::Slots;
use crate::tasks::compute;
use crate::timers::{TASKS_PER_WORKER, arm, in_batches};
use crate::{Sample, Setup};

/// What the workers that are not stuck are doing.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Company {
    Parked,
    Busy,
}

/// A great many timers, held by one task. Times count from the start of arming.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Crowd {
    pub timers: usize,
    pub first_deadline: Duration,
    /// The deadlines fall at random over this long.
    pub spread: Duration,
    pub watched_until: Duration,
}

fn nanos_since(deadline: Instant) -> f64 {
    let late = Instant::now().checked_duration_since(deadline);
    late.expect("a timer fired early").as_nanos() as f64
}

/// Sleeps for each of `lengths` until `end`, and returns how late each sleep was.
async fn sleep_repeatedly<R: Runtime>(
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

/// One task sleeps again and again on a runtime with nothing else to do.
pub fn lone_sleep<R: Runtime>(setup: &Setup, length: Duration) -> Sample {
    let mut runtime = R::start(setup);
    let end = Instant::now() + setup.window;
    let sleeper = sleep_repeatedly::<R>(end, move || length);
    percentiles(runtime.block_on(gather::<R, _>([sleeper])))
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
pub fn behind_block<R: Runtime>(setup: &Setup, company: Company) -> Sample {
    const SLEEP: Duration = Duration::from_millis(20);
    const BLOCK: Duration = Duration::from_millis(150);
    let trial = |gap| async move {
        let block_at = Instant::now() + SLEEP + Duration::from_millis(5);
        let end = block_at + BLOCK;
        if company == Company::Busy {
            keep_workers_busy::<R>(setup, end);
        }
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

/// Ticks on a 1 ms grid until `end`. A stall counts once: the ticks that it swallowed are skipped.
async fn tick<R: Runtime>(end: Instant) -> Vec<f64> {
    let mut lateness = Vec::new();
    let mut deadline = Instant::now();
    while deadline < end {
        let now = Instant::now();
        while deadline <= now {
            deadline += Duration::from_millis(1);
        }
        R::sleep_until(deadline).await;
        lateness.push(nanos_since(deadline));
    }
    lateness
}

/// Arms the crowd, notes its memory, and ticks every millisecond while it cascades and fires.
///
/// `on_armed` is called inside the runtime, with the time at which the watch will end.
pub fn beside_crowd<R: Runtime>(
    setup: &Setup,
    crowd: Crowd,
    on_armed: impl FnOnce(Instant) + Send + 'static,
) -> Sample {
    let watch = async move {
        let before = resident_bytes();
        // Touch the memory first, so that page faults do not use up the time allowed for arming.
        let mut timers = Slots::new(crowd.timers, || R::sleep(crowd.first_deadline));
        let start = Instant::now();
        let mut rng = fastrand::Rng::with_seed(1);
        in_batches::<R>(crowd.timers, |index, cx| {
            let offset = Duration::from_nanos(rng.u64(..=crowd.spread.as_nanos() as u64));
            let mut timer = timers.get(index);
            timer.set(R::sleep_until(start + crowd.first_deadline + offset));
            arm(timer, cx);
        })
        .await;
        let bytes = (resident_bytes() - before) / crowd.timers as f64;
        on_armed(start + crowd.watched_until);
        let mut sample = percentiles(R::spawn(tick::<R>(start + crowd.watched_until)).await);
        sample.insert(BYTES.into(), bytes);
        sample
    };
    R::start(setup).block_on(async { R::spawn(watch).await })
}
