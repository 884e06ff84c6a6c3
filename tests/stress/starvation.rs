//! Counts how many other polls a runnable task waits for, under long polls, a batch and rescue.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::thread;
use std::time::Duration;

use fastrand::Rng;
use fusee::runtime::Runtime;
use fusee::sync::mpsc;
use fusee::task::{JoinSet, yield_now};

use crate::script::spin;

const JOB: Duration = Duration::from_micros(20);
/// The jobs in the millisecond of a backlog that a woken task may wait for on each worker.
const JOBS_A_WAKE: usize = 50;
const LAPS: usize = 12;

#[derive(Default)]
struct Watch {
    polls: AtomicUsize,
    worst_after_yield: AtomicUsize,
    worst_after_wake: AtomicUsize,
    is_over: AtomicBool,
}

impl Watch {
    fn now(&self) -> usize {
        self.polls.load(Relaxed)
    }

    /// Counts a poll of a task that yielded when the count was `since`.
    fn poll(&self, since: usize) {
        self.worst_after_yield
            .fetch_max(self.polls.fetch_add(1, Relaxed) - since, Relaxed);
    }
}

/// The system can hold any thread up for any time, but not in every try. Starvation repeats.
pub fn assert_none(runtime: &Runtime, rng: &mut Rng) {
    let workers = runtime.metrics().num_workers();
    let (long_tasks, jobs) = (
        rng.usize(..=2 * workers.min(8) + 2),
        rng.choice([0, 300, 3000]).unwrap(),
    );
    let (batch_from_task, long_poll) = (rng.bool(), Duration::from_micros(rng.u64(700..2500)));
    // Any worker may have all the long tasks, while each of the others polls as often as it does.
    let lap = 2 * workers * (long_tasks + 2);
    let limits = [jobs + 4 * lap, 2 * workers * JOBS_A_WAKE + lap];
    let mut waits = Vec::new();
    for _ in 0..10 {
        let worst = runtime.block_on(worst_waits(long_tasks, long_poll, jobs, batch_from_task));
        if worst[0] <= limits[0] && worst[1] <= limits[1] {
            return;
        }
        waits.push(worst);
    }
    panic!(
        "beside {long_tasks} long tasks and {jobs} jobs, a yield and a wake waited for {waits:?} polls, over {limits:?}"
    );
}

async fn worst_waits(
    long_tasks: usize,
    long_poll: Duration,
    jobs: usize,
    batch_from_task: bool,
) -> [usize; 2] {
    let (watch, mut tasks) = (Arc::new(Watch::default()), JoinSet::new());
    let (wake, mut woken) = mpsc::unbounded_channel();
    let (acknowledge, acknowledged) = std::sync::mpsc::channel();
    let listener = watch.clone();
    let listener = fusee::spawn(async move {
        // The first says that it has started.
        while acknowledge.send(()).is_ok() {
            let Some(since) = woken.recv().await else {
                return;
            };
            // Its own polls are not counted, since their number depends on the time.
            (listener.worst_after_wake).fetch_max(listener.now() - since, Relaxed);
        }
    });
    // A thread of its own, since a starved task could not tell.
    let (prober, (start, started)) = (watch.clone(), fusee::sync::oneshot::channel());
    let prober = thread::spawn(move || {
        acknowledged.recv().unwrap();
        start.send(()).unwrap();
        while !prober.is_over.load(Relaxed) {
            thread::sleep(long_poll);
            wake.send(prober.now()).unwrap();
            acknowledged.recv().unwrap();
        }
    });
    started.await.unwrap();

    for watch in vec![watch.clone(); long_tasks] {
        let mut since = watch.now();
        tasks.spawn(async move {
            for _ in 0..LAPS {
                watch.poll(since);
                thread::sleep(long_poll);
                since = watch.now();
                yield_now().await;
            }
        });
    }
    let counted = watch.clone();
    let batch = async move {
        let job = |watch: Arc<Watch>| async move {
            watch.polls.fetch_add(1, Relaxed);
            spin(JOB);
        };
        JoinSet::from_iter(vec![counted; jobs].into_iter().map(job))
            .join_all()
            .await;
    };
    if batch_from_task {
        tasks.spawn(batch);
    } else {
        batch.await;
    }
    tasks.join_all().await;
    watch.is_over.store(true, Relaxed);
    listener.await.unwrap();
    prober.join().unwrap();
    [&watch.worst_after_yield, &watch.worst_after_wake].map(|worst| worst.load(Relaxed))
}
