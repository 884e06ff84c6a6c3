//! The counters count what happened.

use std::pin::pin;

use fusee::runtime::Handle;
use fusee::sync::oneshot;
use fusee::task::yield_now;
use fusee::time::{self, Duration, sleep, timeout};

use crate::runtimes::*;

#[test]
fn timers_are_counted_as_armed_cancelled_fired_and_live() {
    as_task(paused(flavours()), || async {
        let metrics = Handle::current().metrics();
        let counts = || {
            let timers = metrics.timers();
            [
                timers.armed(),
                timers.cancelled(),
                timers.fired(),
                timers.live(),
            ]
        };
        timeout(HOUR, async {}).await.unwrap();
        assert_eq!(counts(), [0, 0, 0, 0]);
        timeout(HOUR, sleep(millis(1))).await.unwrap();
        assert_eq!(counts(), [2, 1, 1, 0]);

        let mut timer = pin!(sleep(HOUR));
        let deadline = timer.deadline();
        assert!(poll_once(timer.as_mut()).await.is_pending());
        timer.as_mut().reset(deadline + HOUR);
        assert_eq!(counts(), [3, 1, 1, 1]);
        timer.as_mut().reset(deadline);
        assert_eq!(counts(), [4, 2, 1, 1]);
        let by_worker = (0..metrics.num_workers()).map(|at| metrics.worker_timers(at).armed());
        assert_eq!(by_worker.sum::<u64>(), 4);
    });
}

#[test]
fn lateness_falls_in_the_bucket_above_it() {
    as_task(paused(flavours()), || async {
        for late in [Duration::ZERO, micros(1), micros(1023), micros(1024), HOUR] {
            let mut timer = pin!(sleep(millis(1)));
            assert!(poll_once(timer.as_mut()).await.is_pending());
            time::advance(millis(1) + late).await;
        }
        let timers = Handle::current().metrics().timers();
        let filled: Vec<_> = timers.lateness().filter(|bucket| bucket.1 > 0).collect();
        let bounds = [
            micros(1),
            micros(2),
            micros(1024),
            micros(2048),
            Duration::MAX,
        ];
        assert_eq!(filled, bounds.map(|bound| (bound, 1)));
    });
}

#[test]
fn tasks_are_alive_from_spawn_to_their_end_however_it_comes() {
    with_each(flavours(), |runtime| {
        let metrics = runtime.metrics();
        let (finish, finished) = oneshot::channel::<()>();
        let [aborted, _shut_down] = [(); 2].map(|()| runtime.spawn(std::future::pending::<()>()));
        let finishing = runtime.spawn(finished);
        assert_eq!(metrics.num_alive_tasks(), 3);
        aborted.abort();
        drop(finish);
        let _ = runtime.block_on(async { (aborted.await, finishing.await) });
        eventually(|| metrics.num_alive_tasks() == 1);
        drop(runtime);
        assert_eq!(metrics.num_alive_tasks(), 0);
    });
}

#[test]
fn the_global_queue_holds_what_no_worker_has_taken() {
    with_each([current_thread()], |runtime| {
        (0..5).for_each(|_| _ = runtime.spawn(async {}));
        assert_eq!(runtime.metrics().global_queue_depth(), 5);
        runtime.block_on(yield_now());
        assert_eq!(runtime.metrics().global_queue_depth(), 0);
    });
}

#[test]
fn polls_parks_and_busy_time_follow_the_work() {
    with_each([workers(1)], |runtime| {
        let metrics = runtime.metrics();
        await_parked(&runtime);
        let (start, parks) = (std::time::Instant::now(), metrics.worker_park_count(0));
        let busy_before = metrics.worker_total_busy_duration(0);
        std::thread::sleep(millis(30));
        run_task(&runtime, async {
            for _ in 0..99 {
                yield_now().await;
            }
            compute_for(millis(10));
        });
        await_parked(&runtime);
        assert_eq!(metrics.worker_poll_count(0), 100);
        assert!((parks + 1..parks + 10).contains(&metrics.worker_park_count(0)));
        let busy = metrics.worker_total_busy_duration(0) - busy_before;
        assert!((millis(10)..start.elapsed() - millis(25)).contains(&busy));
        assert_eq!(
            (
                metrics.worker_steal_count(0),
                metrics.worker_rescue_count(0)
            ),
            (0, 0)
        );
    });
}

#[test]
fn a_steal_is_counted_and_is_no_rescue() {
    with_each([workers(2)], |runtime| {
        run_task(&runtime, async {
            let stolen = fusee::spawn(async {});
            eventually(|| stolen.is_finished());
        });
        let metrics = runtime.metrics();
        assert!(metrics.worker_steal_count(0) + metrics.worker_steal_count(1) >= 1);
        assert_eq!(
            metrics.worker_rescue_count(0) + metrics.worker_rescue_count(1),
            0
        );
    });
}

#[test]
fn the_queue_delay_shows_woken_tasks_waiting_behind_a_slow_one() {
    as_task(one_worker(), || async {
        let metrics = Handle::current().metrics();
        let wake_many = |hold_for| async move {
            let (wake, woken) = fusee::sync::watch::channel(());
            let wait =
                |mut woken: fusee::sync::watch::Receiver<()>| async move { woken.changed().await };
            let tasks = fusee::task::JoinSet::from_iter(vec![woken; 610].into_iter().map(wait));
            yield_now().await;
            // Time before the wake is no delay.
            std::thread::sleep(millis(70));
            wake.send(()).unwrap();
            std::thread::sleep(hold_for);
            tasks.join_all().await;
        };
        let start = metrics.queue_delay();
        wake_many(millis(70)).await;
        let slow = metrics.queue_delay().since(&start);
        assert!((10..=21).contains(&slow.count()), "{slow:?}");
        assert!(slow.quantile(0.7) > millis(70), "{slow:?}");
        // A slow machine holds a wake up now and then, but not for ever.
        loop {
            let start = metrics.queue_delay();
            wake_many(millis(0)).await;
            if metrics.queue_delay().since(&start).quantile(1.0) < millis(70) {
                break;
            }
        }
    });
}

#[test]
fn schedules_forced_yields_events_and_poll_times_are_counted_exactly() {
    let mut builder = current_thread();
    builder.enable_metrics_poll_time_histogram();
    with_each([builder], |runtime| {
        let metrics = runtime.metrics();
        let task = runtime.spawn(async {
            for _ in 0..300 {
                fusee::task::coop::consume_budget().await;
            }
            fusee::spawn(async { std::thread::sleep(millis(10)) }).await
        });
        runtime.block_on(task).unwrap().unwrap();
        assert_eq!(metrics.remote_schedule_count(), 1);
        assert_eq!(metrics.budget_forced_yield_count(), 2);
        assert_eq!(metrics.worker_local_schedule_count(0), 4);
        assert!(metrics.worker_mean_poll_time(0) > millis(1));

        let buckets = || 0..metrics.poll_time_histogram_num_buckets();
        let count = |bucket| metrics.poll_time_histogram_bucket_count(0, bucket);
        let is_long =
            |&bucket: &usize| metrics.poll_time_histogram_bucket_range(bucket).end > millis(10);
        assert_eq!(buckets().map(count).sum::<u64>(), 5);
        assert!(buckets().filter(is_long).map(count).sum::<u64>() >= 1);

        assert_eq!(metrics.io_driver_ready_count(), 0);
        runtime.block_on(async {
            let (near, mut far) = socket_pair();
            std::io::Write::write_all(&mut far, &[1]).unwrap();
            near.readable().await.unwrap();
            fusee::spawn(async {});
            assert_eq!(metrics.worker_local_queue_depth(0), 1);
        });
        assert!((1..=2).contains(&metrics.io_driver_ready_count()));
    });
}

#[test]
fn a_workers_time_in_shutdown_counts_as_busy() {
    let mut builder = fusee::runtime::Builder::new_multi_thread();
    let metrics = builder.worker_threads(8).build().unwrap().metrics();
    assert!((0..8).all(|worker| !metrics.worker_total_busy_duration(worker).is_zero()));
}
