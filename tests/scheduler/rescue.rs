//! A stuck worker holds no hostage.
//!
//! In each case a task blocks its worker until the hostage has run, so a missed rescue is a hang.

use std::io::Write;
use std::pin::pin;
use std::sync::mpsc;
use std::time::{Duration, Instant};

use fusee::io::AsyncReadExt;
use fusee::sync::oneshot;
use fusee::task::yield_now;
use fusee::time::sleep;

use crate::runtimes::*;

/// Blocks the thread until the hostage says when it ran, and returns how long after `due` that was.
fn block_until(ran: &mpsc::Receiver<Instant>, due: Instant) -> Duration {
    ran.recv().unwrap() - due
}

/// Starts a task and returns once it waits. The sender wakes it, and it then says when it ran.
async fn waiting_hostage() -> (oneshot::Sender<()>, mpsc::Receiver<Instant>) {
    let ((wake, woken), (report, ran)) = (oneshot::channel(), mpsc::channel());
    let (started, has_started) = oneshot::channel();
    fusee::spawn(async move {
        started.send(()).unwrap();
        woken.await.unwrap();
        report.send(Instant::now())
    });
    has_started.await.unwrap();
    (wake, ran)
}

async fn hold_a_timer() -> Duration {
    let (report, ran) = mpsc::channel();
    let waker = waker_from(move || {
        let report = report.clone();
        fusee::spawn(async move { report.send(Instant::now()) });
    });
    let timer = arm(millis(3), &waker);
    block_until(&ran, timer.deadline().into_std())
}

async fn hold_the_next_slot() -> Duration {
    let (wake, ran) = waiting_hostage().await;
    wake.send(()).unwrap();
    block_until(&ran, Instant::now())
}

async fn hold_a_lone_spawn() -> Duration {
    let (report, ran) = mpsc::channel();
    let due = Instant::now();
    fusee::spawn(async move { report.send(Instant::now()) });
    block_until(&ran, due)
}

async fn hold_a_long_queue() -> Duration {
    let (report, ran) = mpsc::channel();
    for report in vec![report; 600] {
        fusee::spawn(async move { report.send(Instant::now()) });
    }
    let due = Instant::now();
    // All must run. Only the first is timed, since the rest would time an unoptimised build's polls.
    (0..600).map(|_| block_until(&ran, due)).min().unwrap()
}

async fn hold_a_yield() -> Duration {
    let ((report, ran), blocked) = (mpsc::channel(), Count::default());
    let (wake, woken) = oneshot::channel();
    let announce = blocked.adder();
    let blocker = fusee::spawn(async move {
        woken.await.unwrap();
        announce();
        block_until(&ran, Instant::now())
    });
    yield_now().await;
    wake.send(()).unwrap();
    while blocked.get() == 0 {
        yield_now().await;
    }
    report.send(Instant::now()).unwrap();
    blocker.await.unwrap()
}

async fn hold_the_poller() -> Duration {
    let ((mut own, mut own_peer), (mut other, mut other_peer)) = (socket_pair(), socket_pair());
    let (report, ran) = mpsc::channel();
    fusee::spawn(async move {
        other.read_u8().await.unwrap();
        report.send(Instant::now())
    });
    // The worker that an event wakes is the one that had the poller.
    std::thread::spawn(move || {
        std::thread::sleep(millis(1));
        own_peer.write_all(&[0]).unwrap();
    });
    own.read_u8().await.unwrap();
    other_peer.write_all(&[0]).unwrap();
    block_until(&ran, Instant::now())
}

#[track_caller]
fn assert_is_rescued<F>(hold: impl Fn() -> F)
where
    F: Future<Output = Duration> + Send + 'static,
{
    for (count, others_are_busy) in [(2, false), (8, false), (2, true)] {
        with_each([rescuing_workers(count)], |runtime| {
            if others_are_busy {
                (0..4 * count).for_each(|_| _ = runtime.spawn(keep_yielding()));
            }
            for _ in 0..10 {
                run_task(&runtime, hold());
            }
            assert_best_within(millis(5), || run_task(&runtime, hold()));
        });
    }
}

#[test]
fn its_timers_fire() {
    assert_is_rescued(hold_a_timer);
}

#[test]
fn the_task_that_it_woke_last_runs() {
    assert_is_rescued(hold_the_next_slot);
}

#[test]
fn the_only_task_that_it_spawned_runs() {
    assert_is_rescued(hold_a_lone_spawn);
}

#[test]
fn a_lone_spawn_does_not_wait_for_a_rescue_that_is_late_or_off() {
    with_each(
        [HOUR, Duration::MAX].map(|threshold| {
            let mut builder = rescuing_workers(2);
            builder.rescue_after(threshold);
            builder
        }),
        |runtime| {
            await_parked(&runtime);
            run_task(&runtime, hold_a_lone_spawn());
        },
    );
}

#[test]
fn its_whole_queue_runs() {
    assert_is_rescued(hold_a_long_queue);
}

#[test]
fn a_task_that_yielded_to_it_resumes() {
    assert_is_rescued(hold_a_yield);
}

#[test]
fn sockets_are_served() {
    assert_is_rescued(hold_the_poller);
}

#[test]
fn one_free_worker_serves_all_the_stuck_ones() {
    with_each([rescuing_workers(4)], |runtime| {
        let all_stuck = std::sync::Arc::new(std::sync::Barrier::new(3));
        let spawn_one = |_| {
            let all_stuck = all_stuck.clone();
            runtime.spawn(async move {
                all_stuck.wait();
                hold_a_timer().await;
                all_stuck.wait();
            })
        };
        for task in [0; 3].map(spawn_one) {
            runtime.block_on(task).unwrap();
        }
        let metrics = runtime.metrics();
        eventually(|| (0..4).any(|worker| metrics.worker_rescue_count(worker) > 0));
    });
}

#[test]
fn a_timer_that_another_thread_adds_to_its_wheel_later_fires() {
    with_each([rescuing_workers(2)], |runtime| {
        let ((lend, lent), (report, ran)) = (mpsc::channel(), mpsc::channel());
        let stuck = runtime.spawn(async move {
            lend.send(Box::pin(sleep(HOUR))).unwrap();
            ran.recv().unwrap()
        });
        let mut timer = lent.recv().unwrap();
        let waker = waker_from(move || report.send(()).unwrap());
        assert!(poll_with(timer.as_mut(), &waker).is_pending());
        std::thread::sleep(millis(10));
        timer.as_mut().reset((Instant::now() + millis(5)).into());
        runtime.block_on(stuck).unwrap();
    });
}

#[test]
fn a_waker_that_blocks_does_not_keep_the_poller() {
    with_each([rescuing_workers(2)], |runtime| {
        let _entered = runtime.enter();
        let ((first, mut first_peer), (mut second, second_peer)) = (socket_pair(), socket_pair());
        let served = Count::default();
        let (seen, (finish, finished)) = (served.clone(), mpsc::channel());
        let waker = waker_from(move || {
            (&second_peer).write_all(&[0]).unwrap();
            eventually(|| seen.get() == 1);
            finish.send(()).unwrap();
        });
        runtime.spawn(async move { second.read_u8().await.map(|_| served.add()) });
        let mut readable = pin!(first.readable());
        assert!(poll_with(readable.as_mut(), &waker).is_pending());
        first_peer.write_all(&[0]).unwrap();
        finished.recv().unwrap();
    });
}

#[test]
fn rescue_after_sets_how_long_a_hostage_waits() {
    let mut patient = rescuing_workers(2);
    patient.rescue_after(millis(60));
    with_each([patient], |runtime| {
        // The hostage escapes if the worker was taken for stuck before it blocked.
        eventually(|| run_task(&runtime, hold_a_timer()) > millis(40));
    });
}

#[test]
fn a_worker_that_was_busy_before_it_got_stuck_is_found_within_two_thresholds() {
    let mut builder = rescuing_workers(2);
    builder.rescue_after(millis(20));
    with_each([builder], |runtime| {
        for busy_for in (10..60).step_by(7).map(millis) {
            let hold = || async move {
                let start = Instant::now();
                while start.elapsed() < busy_for {
                    yield_now().await;
                }
                hold_the_next_slot().await
            };
            assert_best_within(millis(44), || run_task(&runtime, hold()));
        }
    });
}

#[test]
fn a_worker_that_passes_by_just_before_the_threshold_does_not_put_the_rescue_off() {
    let mut builder = rescuing_workers(3);
    builder.rescue_after(millis(100));
    with_each([builder], |runtime| {
        assert_best_within(millis(230), || {
            // The alarm stops once it rings with every worker parked.
            std::thread::sleep(millis(250));
            let (wake, ran) = run_task(&runtime, waiting_hostage());
            std::thread::sleep(millis(250));
            let stuck = runtime.spawn(async move {
                wake.send(()).unwrap();
                block_until(&ran, Instant::now())
            });
            std::thread::sleep(millis(75));
            run_task(&runtime, async {});
            runtime.block_on(stuck).unwrap()
        });
    });
}

#[test]
fn with_rescue_off_the_hostage_waits() {
    as_task([workers(2)], || async {
        let fired = Count::default();
        let _timer = arm(millis(20), &waker_from(fired.adder()));
        std::thread::sleep(millis(60));
        assert_eq!(fired.get(), 0);
    });
}
