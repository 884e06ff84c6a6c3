//! Timers are never early, and are late only by a wake-up or their slack.

use std::future::pending;
use std::pin::pin;
use std::task::Waker;
use std::time::{Duration, Instant};

use fusee::task::coop::unconstrained;
use fusee::time::{sleep, sleep_until, timeout, timeout_at};

use crate::runtimes::*;

const AWKWARD: [Duration; 3] = [Duration::from_nanos(1), micros(999), micros(10_100)];

async fn assert_no_call_ends_early(length: Duration) {
    let start = Instant::now();
    sleep(length).await;
    assert!(start.elapsed() >= length);

    let start = Instant::now();
    timeout(length, pending::<()>()).await.unwrap_err();
    assert!(start.elapsed() >= length);

    let deadline = Instant::now() + length;
    sleep_until(deadline.into()).await;
    assert!(Instant::now() >= deadline);

    let deadline = Instant::now() + length;
    let never = timeout_at(deadline.into(), pending::<()>());
    never.await.unwrap_err();
    assert!(Instant::now() >= deadline);
}

#[test]
fn no_timer_ends_early() {
    as_root_and_task(flavours(), || async {
        for length in AWKWARD {
            assert_no_call_ends_early(length).await;
        }
    });
}

#[test]
fn no_timer_ends_early_after_a_long_computation() {
    as_task([current_thread(), workers(2)], || async {
        for length in AWKWARD {
            compute_for(millis(50));
            assert_no_call_ends_early(length).await;
        }
    });
}

/// A worker that never parks leaves no wake-up time to hide an early firing.
#[test]
fn a_busy_worker_fires_no_timer_early() {
    as_task(one_worker(), || async {
        for length in (0..200).map(|step| micros(100 + step)) {
            let (report, fired) = std::sync::mpsc::channel();
            let waker = waker_from(move || _ = report.send(Instant::now()));
            let timer = arm(length, &waker);
            while !timer.is_elapsed() {
                fusee::task::yield_now().await;
            }
            assert!(fired.recv().unwrap() >= timer.deadline().into_std());
        }
    });
}

/// Polling in a loop leaves no wake-up time to hide a deadline that is a little short.
#[test]
fn a_timeout_that_counts_from_an_estimate_is_not_early() {
    as_task([current_thread()], || async {
        for gap in (0..60).map(|step| micros(step * 3)) {
            drop(timeout(HOUR, async {}));
            compute_for(gap);
            let start = Instant::now();
            let never = unconstrained(timeout(millis(5), pending::<()>()));
            let mut never = pin!(never);
            while poll_with(never.as_mut(), Waker::noop()).is_pending() {}
            assert!(start.elapsed() >= millis(5));
        }
    });
}

#[test]
fn timers_count_from_the_call_and_not_from_the_first_poll() {
    as_task(flavours(), || async {
        let timer = pin!(sleep(millis(5)));
        let limited = pin!(timeout(millis(5), pending::<()>()));
        std::thread::sleep(millis(6));
        assert!(poll_once(timer).await.is_ready());
        assert!(poll_once(limited).await.is_ready());
    });
}

#[test]
fn a_sleep_polled_in_a_loop_that_never_yields_becomes_ready() {
    as_root_and_task(flavours(), || async {
        assert_best_within(millis(1), || {
            let timer = sleep(millis(2));
            let deadline = timer.deadline().into_std();
            // Repeated tries must not use up the task's budget.
            let mut timer = pin!(unconstrained(timer));
            while poll_with(timer.as_mut(), Waker::noop()).is_pending() {}
            Instant::now().checked_duration_since(deadline).unwrap()
        });
    });
}

#[cfg(all(target_os = "linux", not(fusee_portable)))]
#[test]
fn a_lone_timer_is_not_rounded_to_a_millisecond_or_given_slack() {
    with_each(flavours().into_iter().chain([without_io()]), |runtime| {
        for length in [micros(100), micros(20_100)] {
            assert_best_within(micros(500), || {
                run_task(&runtime, async move {
                    let start = Instant::now();
                    sleep(length).await;
                    start.elapsed() - length
                })
            });
        }
    });
}

/// How late a timer of 160 ms is, when another is due `gap` after it.
fn lateness_before_a_neighbour(runtime: &fusee::runtime::Runtime, gap: Duration) -> Duration {
    runtime.block_on(async {
        let first = sleep(millis(160));
        let deadline = first.deadline();
        let _second = fusee::spawn(sleep_until(deadline + gap));
        first.await;
        deadline.elapsed()
    })
}

#[test]
fn a_timer_waits_for_a_neighbour_only_within_its_slack() {
    let with_cap = |cap| {
        let mut builder = current_thread();
        builder.timer_slack(cap);
        builder
    };
    with_each([with_cap(HOUR)], |runtime| {
        eventually(|| lateness_before_a_neighbour(&runtime, millis(8)) >= millis(8));
        // Beyond a sixteenth of its length.
        assert_best_within(millis(7), || {
            lateness_before_a_neighbour(&runtime, millis(12))
        });
    });
    with_each([current_thread(), with_cap(Duration::ZERO)], |runtime| {
        assert_best_within(millis(7), || {
            lateness_before_a_neighbour(&runtime, millis(8))
        });
    });
}

#[cfg(target_os = "linux")]
#[test]
fn signals_that_interrupt_the_wait_lose_no_timer_and_cause_no_spin() {
    extern "C" fn ignore(_: libc::c_int) {}

    crate::support::in_child_process(|| {
        // SAFETY: the handler does nothing.
        unsafe { libc::signal(libc::SIGUSR1, ignore as *const () as libc::sighandler_t) };
        with_each([current_thread(), workers(1), without_io()], |runtime| {
            // SAFETY: it has no preconditions.
            let worker = run_task(&runtime, async { unsafe { libc::pthread_self() } });
            let (slept, mut signals) = (Count::default(), 0);
            std::thread::scope(|scope| {
                scope.spawn(|| {
                    while slept.get() == 0 {
                        // SAFETY: the worker's thread lives as long as the runtime.
                        assert_eq!(unsafe { libc::pthread_kill(worker, libc::SIGUSR1) }, 0);
                        signals += 1;
                        std::thread::sleep(micros(300));
                    }
                });
                let _stop = OnDrop(slept.adder());
                run_task(&runtime, assert_no_call_ends_early(millis(25)));
            });
            assert!(runtime.metrics().worker_park_count(0) <= signals + 20);
        });
    });
}

#[test]
fn a_sleep_counts_from_exactly_its_call_however_many_are_made() {
    as_task([current_thread()], || async {
        for _ in 0..10_000 {
            let (before, timer, after) = (Instant::now(), sleep(HOUR), Instant::now());
            assert!((before..=after).contains(&(timer.deadline() - HOUR).into_std()));
        }
    });
}

#[test]
fn the_sleepers_of_a_light_load_gather_in_one_wheel() {
    const WORKERS: usize = 4;
    with_each([workers(WORKERS)], |runtime| {
        let on_every_worker = std::sync::Arc::new(std::sync::Barrier::new(WORKERS));
        for length in (0..WORKERS as u64).map(|sleeper| millis(7 + 2 * sleeper)) {
            let on_every_worker = on_every_worker.clone();
            runtime.spawn(async move {
                on_every_worker.wait();
                loop {
                    sleep(length).await;
                }
            });
        }
        let metrics = runtime.metrics();
        let holds_all = |worker| metrics.worker_timers(worker).live() == WORKERS as u64;
        eventually(|| (0..WORKERS).any(holds_all));
    });
}
