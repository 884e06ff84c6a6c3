//! Whether a timer and a socket get their turns while other tasks want every worker.
//!
//! The load ends with the window, so a gap as long as the window means no turn at all.

pub mod urgent;

use std::io::{Read, Write};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::thread;
use std::time::{Duration, Instant};

use adapters::Tokio;
use adapters::runtime::Runtime;
use measure::sample::{ECHO_GAP, TIMER_GAP, WALL};
use measure::{Sample, Setup};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::sync::mpsc;
use tokio::task::yield_now;

use crate::echo::connected_pair;
use crate::os::adopt;
use crate::tasks::compute_for;
use crate::waiting::Place;

const MILLISECOND: Duration = Duration::from_millis(1);
const SHORT_POLL: Duration = Duration::from_micros(50);

/// `size` tasks compute for 50 ms between yields.
pub fn beside_long_polls(setup: &Setup) -> Sample {
    worst_gaps(setup, |end| {
        keep_yielding(setup.size, end, |_| compute_for(50 * MILLISECOND));
    })
}

/// `size` tasks block for 2 to 2.5 ms between yields.
pub fn beside_short_blocks(setup: &Setup) -> Sample {
    worst_gaps(setup, |end| keep_yielding(setup.size, end, block_briefly))
}

/// `size` jobs of 50 µs are spawned at once, from a task or from outside.
pub fn beside_batch(setup: &Setup, place: Place) -> Sample {
    let jobs = setup.size;
    worst_gaps(setup, |end| {
        let spawn_all = move || spawn_jobs(jobs, end, |_| compute_for(SHORT_POLL));
        match place {
            Place::Task => Tokio::spawn_detached(async move { spawn_all() }),
            Place::Thread => spawn_all(),
        }
    })
}

/// The time for each job, while a queue of `size` jobs that block for 2 to 2.5 ms is being served.
pub fn queue_of_blockers(setup: &Setup) -> Sample {
    static FINISHED: AtomicUsize = AtomicUsize::new(0);
    let runtime = Tokio::start(setup).0;
    let _inside = runtime.enter();
    spawn_jobs(
        setup.size,
        Instant::now() + Duration::from_secs(60),
        |index| {
            block_briefly(index);
            FINISHED.fetch_add(1, Relaxed);
        },
    );
    let (start, before) = (Instant::now(), FINISHED.load(Relaxed));
    thread::sleep(setup.window);
    let (elapsed, after) = (start.elapsed(), FINISHED.load(Relaxed));
    assert!(
        after < setup.size,
        "the queue ran out: use a shorter window"
    );
    // The process is about to end, which is quicker than dropping a million jobs.
    std::mem::forget(runtime);
    [(
        WALL.into(),
        elapsed.as_nanos() as f64 / (after - before) as f64,
    )]
    .into()
}

fn block_briefly(index: usize) {
    thread::sleep(Duration::from_micros(2_000 + index as u64 * 97 % 500));
}

fn keep_yielding(tasks: usize, end: Instant, work: fn(usize)) {
    for index in 0..tasks {
        tokio::spawn(async move {
            while Instant::now() < end {
                work(index);
                yield_now().await;
            }
        });
    }
}

fn spawn_jobs(jobs: usize, end: Instant, work: fn(usize)) {
    for index in 0..jobs {
        tokio::spawn(async move {
            if Instant::now() < end {
                work(index);
            }
        });
    }
}

/// The longest time between two calls of [`Gaps::note`].
pub struct Gaps {
    last: Instant,
    pub worst: Duration,
}

impl Gaps {
    pub fn new() -> Self {
        let (last, worst) = (Instant::now(), Duration::ZERO);
        Self { last, worst }
    }

    pub fn note(&mut self) -> Instant {
        let before = std::mem::replace(&mut self.last, Instant::now());
        self.worst = self.worst.max(self.last - before);
        self.last
    }
}

/// A task sleeps for 1 ms at a time and tells another task, which notes the gaps until `end`.
async fn worst_timer_gap(end: Instant) -> Duration {
    let (tick, mut ticks) = mpsc::unbounded_channel();
    tokio::spawn(async move {
        while tick.send(()).is_ok() {
            tokio::time::sleep(MILLISECOND).await;
        }
    });
    let mut gaps = Gaps::new();
    while ticks.recv().await.is_some() && gaps.note() < end {}
    gaps.worst
}

/// Starts a timer and an echo, lets them settle, and calls `start_load` outside any task.
fn worst_gaps(setup: &Setup, start_load: impl FnOnce(Instant)) -> Sample {
    const SETTLE: Duration = Duration::from_millis(10);
    let end = Instant::now() + SETTLE + setup.window;
    let [mut client, server] = connected_pair();
    let echoes = thread::spawn(move || {
        let mut gaps = Gaps::new();
        while gaps.note() < end {
            thread::sleep(MILLISECOND);
            client.write_all(&[7]).unwrap();
            client.read_exact(&mut [0]).unwrap();
        }
        gaps.worst
    });
    let timer_gap = Tokio::start(setup).block_on(async {
        let mut server = adopt(server);
        let echoing = tokio::spawn(async move {
            while let Ok(byte) = server.read_u8().await {
                server.write_u8(byte).await.unwrap();
            }
        });
        let ticking = tokio::spawn(worst_timer_gap(end));
        tokio::time::sleep(SETTLE).await;
        start_load(end);
        echoing.await.unwrap();
        ticking.await.unwrap()
    });
    let gaps = [(TIMER_GAP, timer_gap), (ECHO_GAP, echoes.join().unwrap())];
    gaps.map(|(name, gap)| (name.into(), gap.as_nanos() as f64))
        .into()
}
