//! tokio-metrics, whose figures must match work of a known size.

use std::future::pending;
use std::sync::{Arc, Barrier};
use std::thread;
use std::time::Duration;

use tokio::runtime::{Builder, Handle};
use tokio::sync::mpsc;
use tokio::task::{spawn_blocking, yield_now};
use tokio::time::sleep;
use tokio_metrics::{RuntimeMetrics, RuntimeMonitor, TaskMonitor};

use crate::harness::*;

const MILLISECOND: Duration = Duration::from_millis(1);

/// Gives the figures since it was last called. It waits first, because a worker publishes its
/// counters now and then, and always before it parks.
fn monitor() -> impl AsyncFnMut() -> RuntimeMetrics {
    let mut intervals = RuntimeMonitor::new(&Handle::current()).intervals();
    async move || {
        sleep(20 * MILLISECOND).await;
        intervals.next().unwrap()
    }
}

#[tokio::test]
async fn tasks_polls_and_wakes_are_counted() {
    let mut figures = monitor();
    for _ in 0..10 {
        tokio::spawn(async {
            for _ in 0..4 {
                yield_now().await;
            }
            pending::<()>().await;
        });
    }
    let handle = Handle::current();
    let outsider = thread::spawn(move || (0..7).for_each(|_| drop(handle.spawn(async {}))));
    outsider.join().unwrap();
    let now = Handle::current().metrics();
    assert_eq!(
        (now.worker_local_queue_depth(0), now.global_queue_depth()),
        (10, 7)
    );
    tokio::spawn(async {
        for _ in 0..10 {
            yield_now().await;
        }
    })
    .await
    .unwrap();

    let seen = figures().await;
    assert_eq!((seen.workers_count, seen.live_tasks_count), (1, 10));
    assert_eq!(
        (seen.total_local_queue_depth, seen.global_queue_depth),
        (0, 0)
    );
    assert_eq!(seen.num_remote_schedules, 7);
    // The test's own future is polled a few times too.
    let polls = 10 * 5 + 7 + 11;
    assert!(
        (polls..polls + 5).contains(&seen.total_polls_count),
        "{seen:?}"
    );
    assert!(
        (polls - 7..polls).contains(&seen.total_local_schedule_count),
        "{seen:?}"
    );
    assert_eq!(
        (seen.total_steal_count, seen.budget_forced_yield_count),
        (0, 0)
    );
    assert!(seen.total_park_count >= 1);
}

#[tokio::test]
async fn spent_budgets_and_socket_events_are_counted() {
    let mut figures = monitor();
    let (sender, mut receiver) = mpsc::unbounded_channel();
    (0..1_000).for_each(|n| sender.send(n).unwrap());
    drop(sender);
    tokio::spawn(async move { while receiver.recv().await.is_some() {} })
        .await
        .unwrap();
    let seen = figures().await;
    assert_eq!(seen.budget_forced_yield_count, 1_000 / 128);
    assert_eq!(seen.io_driver_ready_count, 0);

    assert_eq!(
        text(fetch(false, start(hello()).await, "/").await).await,
        "hello"
    );
    assert!(
        figures().await.io_driver_ready_count >= 3,
        "a connection, a request and a response"
    );
}

#[test]
fn a_long_poll_shows_as_busy_time_and_in_the_histogram() {
    let mut builder = Builder::new_current_thread();
    let runtime = builder
        .enable_all()
        .enable_metrics_poll_time_histogram()
        .build();
    runtime.unwrap().block_on(async {
        let mut figures = monitor();
        let length = 30 * MILLISECOND;
        tokio::spawn(async move { thread::sleep(length) })
            .await
            .unwrap();

        let seen = figures().await;
        assert!(seen.total_busy_duration >= length, "{seen:?}");
        assert!(seen.total_busy_duration < seen.elapsed, "{seen:?}");
        let buckets = seen.poll_time_histogram.buckets().iter();
        let long = buckets.filter(|bucket| bucket.range_end() > length);
        assert!(
            long.map(|bucket| bucket.count()).sum::<u64>() >= 1,
            "{seen:?}"
        );
        let counted: u64 = seen.poll_time_histogram.as_counts().iter().sum();
        assert!(counted <= seen.total_polls_count, "{seen:?}");
    });
}

#[test]
fn the_blocking_pool_is_counted_apart_from_the_workers() {
    let mut builder = Builder::new_multi_thread();
    let runtime = builder
        .worker_threads(2)
        .max_blocking_threads(3)
        .enable_all()
        .build();
    runtime.unwrap().block_on(async {
        let mut figures = monitor();
        let mut until = async |wanted| loop {
            let seen = figures().await;
            assert_eq!(seen.workers_count, 2);
            let threads = (
                seen.blocking_threads_count,
                seen.idle_blocking_threads_count,
            );
            if (threads, seen.blocking_queue_depth) == wanted {
                break;
            }
        };
        until(((0, 0), 0)).await;
        let gate = Arc::new(Barrier::new(4));
        for gate in [gate.clone(), gate.clone(), gate.clone()] {
            spawn_blocking(move || gate.wait());
        }
        until(((3, 0), 0)).await;
        spawn_blocking(|| ());
        spawn_blocking(|| ());
        until(((3, 0), 2)).await;
        gate.wait();
        until(((3, 3), 0)).await;
    });
}

#[tokio::test(start_paused = true)]
async fn a_task_monitor_follows_the_paused_clock() {
    let monitor = TaskMonitor::new();
    let twice_idle = async {
        sleep(HOUR).await;
        sleep(HOUR).await;
    };
    tokio::spawn(monitor.instrument(twice_idle)).await.unwrap();

    let seen = monitor.cumulative();
    assert_eq!((seen.total_poll_count, seen.total_idled_count), (3, 2));
    assert_eq!(seen.total_idle_duration, 2 * HOUR);
}
