//! The cost of sleeps: arming, replacing, resetting, expiring and cancelling them.

use std::future::{pending, poll_fn};
use std::pin::{Pin, pin};
use std::sync::{LazyLock, mpsc};
use std::task::{Context, Poll};
use std::time::{Duration, SystemTime};

use adapters::Tokio;
use adapters::runtime::{Runtime, in_tasks};
use measure::meter::{self, Lane};
use measure::{Sample, Setup};

use crate::slots::Slots;

pub const TASKS_PER_WORKER: usize = 4;

/// Operations between yields. It is under the 128 of a cooperative budget, so that no poll can be
/// turned away before it has armed its timer.
pub const BATCH: usize = 100;

/// Varied lengths, drawn beforehand so that making one costs a load.
pub struct Lengths {
    table: &'static [Duration; 1024],
    next: usize,
}

impl Lengths {
    /// From 1 to 30 s.
    pub fn of_timeouts(lane: usize) -> Self {
        static TABLE: LazyLock<[Duration; 1024]> = LazyLock::new(|| draw(1, 30));
        Self::new(&TABLE, lane)
    }

    /// From 60 to 90 s: none expires while ten million are being armed.
    pub fn of_keep_alives(lane: usize) -> Self {
        static TABLE: LazyLock<[Duration; 1024]> = LazyLock::new(|| draw(60, 90));
        Self::new(&TABLE, lane)
    }

    fn new(table: &'static [Duration; 1024], lane: usize) -> Self {
        let next = lane * 97;
        Self { table, next }
    }

    #[inline]
    pub fn take(&mut self) -> Duration {
        self.next += 1;
        self.table[self.next % self.table.len()]
    }
}

fn draw(shortest_secs: u64, longest_secs: u64) -> [Duration; 1024] {
    let mut rng = fastrand::Rng::with_seed(1);
    let micros = shortest_secs * 1_000_000..longest_secs * 1_000_000;
    std::array::from_fn(|_| Duration::from_micros(rng.u64(micros.clone())))
}

/// Polls a timer that is not due, which makes the runtime file it with the task's waker.
#[inline]
pub fn arm(timer: Pin<&mut impl Future>, cx: &mut Context<'_>) {
    assert!(timer.poll(cx).is_pending(), "a timer was due when armed");
}

/// Calls `operation` on `0..count` with the task's own context, yielding after each `batch`.
pub async fn in_batches<R: Runtime>(
    count: usize,
    batch: usize,
    mut operation: impl FnMut(usize, &mut Context<'_>),
) {
    for first in (0..count).step_by(batch) {
        poll_fn(|cx| {
            for index in first..count.min(first.saturating_add(batch)) {
                operation(index, cx);
            }
            Poll::Ready(())
        })
        .await;
        R::yield_now().await;
    }
}

/// Repeats `operation` in batches until the window closes.
pub async fn repeat<R: Runtime>(mut lane: Lane, mut operation: impl FnMut(&mut Context<'_>)) {
    while lane.begin(BATCH) {
        in_batches::<R>(BATCH, BATCH, |_, cx| operation(cx)).await;
    }
}

async fn armed_sleeps<R: Runtime>(
    count: usize,
    batch: usize,
    lengths: &mut Lengths,
) -> Slots<R::Sleep> {
    let mut sleeps = Slots::new(count, || R::sleep(lengths.take()));
    in_batches::<R>(count, batch, |index, cx| arm(sleeps.get(index), cx)).await;
    sleeps
}

/// Cancels the oldest of `size` sleeps and arms a new one in its place.
///
/// Tasks that first arm all their sleeps in one long poll are moved between workers meanwhile, and
/// so start out apart from their timers.
pub fn replace_oldest<R: Runtime>(setup: &Setup, armed_in_a_poll: usize) -> Sample {
    let live = setup.size;
    let lanes = setup.workers * TASKS_PER_WORKER;
    in_tasks::<R, _>(setup, lanes, |index, lane| async move {
        let share = (live + index) / lanes;
        let mut lengths = Lengths::of_keep_alives(index);
        let mut sleeps = armed_sleeps::<R>(share, armed_in_a_poll, &mut lengths).await;
        let mut oldest = 0;
        repeat::<R>(lane, |cx| {
            let mut sleep = sleeps.get(oldest);
            sleep.set(R::sleep(lengths.take()));
            arm(sleep, cx);
            oldest = if oldest + 1 == share { 0 } else { oldest + 1 };
        })
        .await;
    })
}

/// Moves a keep-alive to its full length from now and polls it, as each message would.
pub fn reset_later<R: Runtime>(setup: &Setup) -> Sample {
    let lanes = setup.workers * TASKS_PER_WORKER;
    in_tasks::<R, _>(setup, lanes, |index, lane| async move {
        let length = Lengths::of_keep_alives(index).take();
        let mut keep_alive = pin!(R::sleep(length));
        repeat::<R>(lane, |cx| {
            R::reset(keep_alive.as_mut(), length);
            arm(keep_alive.as_mut(), cx);
        })
        .await;
    })
}

/// Tasks that sleep for 1 to 100 ms in a loop.
pub fn expiry<R: Runtime>(setup: &Setup) -> Sample {
    let tasks = setup.size;
    in_tasks::<R, _>(setup, tasks, |index, mut lane| async move {
        let mut rng = fastrand::Rng::with_seed(index as u64);
        while lane.begin(1) {
            R::sleep(Duration::from_micros(rng.u64(1_000..100_000))).await;
        }
    })
}

/// Tasks that each time out every 250 ms, spread evenly over that period as held polls would be.
pub fn idle_polls<R: Runtime>(setup: &Setup) -> Sample {
    let tasks = setup.size;
    const PERIOD: Duration = Duration::from_millis(250);
    in_tasks::<R, _>(setup, tasks, |index, mut lane| async move {
        let mut limit = PERIOD * (index as u32 + 1) / tasks as u32;
        while lane.begin(1) {
            R::timeout(limit, pending::<()>()).await;
            limit = PERIOD;
        }
    })
}

/// Arms and cancels sleeps in the future given to `block_on`, while the workers are parked.
pub fn arm_from_block_on(setup: &Setup) -> Sample {
    let mut runtime = Tokio::start(setup);
    let mut lengths = Lengths::of_timeouts(0);
    meter::on_this_thread(setup, |lane| {
        runtime.block_on(repeat::<Tokio>(lane, |cx| {
            arm(pin!(Tokio::sleep(lengths.take())), cx);
        }));
    })
}

/// One task arms sleeps and another drops them. Neither ever waits, so each keeps a worker.
pub fn cancel_elsewhere(setup: &Setup) -> Sample {
    let batch = setup.size;
    in_tasks::<Tokio, _>(setup, 1, |_, mut lane| {
        // Deep enough that the two still get on when the kernel gives them one core.
        let (to_canceller, armed) = mpsc::sync_channel(20_000 / batch);
        Tokio::spawn_detached(async move {
            while armed.try_recv().err() != Some(mpsc::TryRecvError::Disconnected) {
                Tokio::yield_now().await;
            }
        });
        async move {
            let mut lengths = Lengths::of_keep_alives(0);
            while lane.begin(batch) {
                let mut sleeps = armed_sleeps::<Tokio>(batch, BATCH, &mut lengths).await;
                while let Err(mpsc::TrySendError::Full(unsent)) = to_canceller.try_send(sleeps) {
                    sleeps = unsent;
                    Tokio::yield_now().await;
                }
            }
        }
    })
}

/// `size` tasks that each tick every 5 ms, spread evenly over that period.
pub fn intervals(setup: &Setup) -> Sample {
    const PERIOD: Duration = Duration::from_millis(5);
    let tasks = setup.size;
    in_tasks::<Tokio, _>(setup, tasks, |index, mut lane| async move {
        let first = tokio::time::Instant::now() + PERIOD * index as u32 / tasks as u32;
        let mut interval = tokio::time::interval_at(first, PERIOD);
        while lane.begin(1) {
            interval.tick().await;
        }
    })
}

/// Creates a sleep until a time of the wall clock, polls it once and drops it, beside `size` others.
pub fn arm_by_wall_clock(setup: &Setup) -> Sample {
    let (lanes, live) = (setup.workers * TASKS_PER_WORKER, setup.size);
    in_tasks::<Tokio, _>(setup, lanes, |index, lane| async move {
        let (start, mut lengths) = (SystemTime::now(), Lengths::of_keep_alives(index));
        let mut sleep = move || sleep_until_system(start + lengths.take());
        let mut others = Slots::new(live / lanes, &mut sleep);
        in_batches::<Tokio>(live / lanes, BATCH, |index, cx| arm(others.get(index), cx)).await;
        repeat::<Tokio>(lane, |cx| arm(pin!(sleep()), cx)).await;
    })
}

#[cfg(feature = "fusee")]
pub use tokio::time::sleep_until_system;

/// The nearest that Tokio has. It misses a change of the clock, and time spent suspended.
#[cfg(not(feature = "fusee"))]
pub fn sleep_until_system(deadline: SystemTime) -> tokio::time::Sleep {
    let left = deadline.duration_since(SystemTime::now());
    tokio::time::sleep(left.unwrap_or_default())
}
