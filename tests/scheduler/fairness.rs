//! A busy runtime still serves outside work and timers.

use std::sync::mpsc;

use fusee::runtime::Runtime;
use fusee::task::yield_now;
use fusee::time::{Instant, interval};

use crate::runtimes::*;

/// Runs `load`, whose every step adds to the count, and checks how many steps go before a task from
/// outside and before a tick of a 5 ms interval. Steps do not pass while the machine is elsewhere.
#[track_caller]
fn assert_delays_are_bounded(most_steps: usize, load: impl Fn(&Runtime, &Count)) {
    with_each([current_thread(), workers(1), workers(2)], |runtime| {
        let steps = Count::default();
        load(&runtime, &steps);
        let (stop, stopped) = fusee::sync::oneshot::channel::<()>();
        std::thread::scope(|scope| {
            let _stop = stop;
            scope.spawn(|| runtime.block_on(stopped));
            eventually(|| steps.get() > 20);

            let probe = || {
                let ((report, ran), seen) = (mpsc::channel(), steps.clone());
                runtime.spawn(async move { report.send(seen.get()) });
                let before = steps.get();
                ran.recv().unwrap().saturating_sub(before)
            };
            // With two workers, one may run on while the machine has paused the other.
            assert_best_within(most_steps, || (0..5).map(|_| probe()).max().unwrap());

            let ticks = || async {
                let (mut ticks, mut worst) = (interval(millis(5)), millis(0));
                for _ in 0..3 {
                    let due = ticks.tick().await;
                    worst = worst.max(Instant::now() - due);
                }
                worst
            };
            assert_best_within(millis(100), || run_task(&runtime, ticks()));
        });
    });
}

#[test]
fn beside_ping_pong_pairs() {
    assert_delays_are_bounded(2000, |runtime, steps| keep_waking(runtime, 4, steps));
}

#[test]
fn beside_polls_of_two_milliseconds() {
    assert_delays_are_bounded(12, |runtime, steps| {
        for step in (0..4).map(|_| steps.adder()) {
            runtime.spawn(async move {
                loop {
                    std::thread::sleep(millis(2));
                    step();
                    yield_now().await;
                }
            });
        }
    });
}

#[test]
fn beside_a_spawner_that_overflows_the_queue() {
    assert_delays_are_bounded(5000, |runtime, steps| {
        for steps in vec![steps.clone(); 2] {
            runtime.spawn(async move {
                loop {
                    for step in (0..1000).map(|_| steps.adder()) {
                        fusee::spawn(async move { step() });
                    }
                    yield_now().await;
                }
            });
        }
    });
}

#[test]
fn a_child_has_always_run_when_its_parent_resumes_from_a_yield() {
    as_task(one_worker(), || async {
        let ran = Count::default();
        for spawned in 1..=repeats(50_000, 1_000_000) {
            let add = ran.adder();
            fusee::spawn(async move { add() });
            yield_now().await;
            assert_eq!(ran.get(), spawned);
        }
    });
}

#[test]
fn a_root_future_and_a_task_that_both_yield_take_turns() {
    with_each([current_thread()], |runtime| {
        let turns = Count::default();
        let take_turn = turns.adder();
        runtime.spawn(async move {
            loop {
                take_turn();
                yield_now().await;
            }
        });
        runtime.block_on(async {
            for _ in 0..200 {
                let before = turns.get();
                yield_now().await;
                assert!((1..1000).contains(&(turns.get() - before)));
            }
        });
    });
}

#[test]
fn work_that_starts_on_one_worker_spreads_to_all() {
    with_each([workers(4)], |runtime| {
        runtime.spawn(async {
            for _ in 0..16 {
                fusee::spawn(async {
                    loop {
                        std::thread::sleep(micros(200));
                        yield_now().await;
                    }
                });
            }
        });
        let metrics = runtime.metrics();
        eventually(|| (0..4).all(|worker| metrics.worker_poll_count(worker) > 10));
    });
}
