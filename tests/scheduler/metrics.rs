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
        assert!((parks + 1..=parks + 2).contains(&metrics.worker_park_count(0)));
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
