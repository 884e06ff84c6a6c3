//! Huge times, misuse, and timers that outlive their runtime.

use std::future::pending;
use std::pin::pin;
use std::task::Waker;

use fusee::runtime::Builder;
use fusee::time::{self, Duration, Instant, MissedTickBehavior};
use fusee::time::{interval, interval_at, sleep, sleep_until, timeout, timeout_at};

use crate::runtimes::*;

const CENTURY: Duration = Duration::from_secs(100 * 365 * 24 * 3600);

/// The last few wrap to something short in 64 bits of nanoseconds or milliseconds.
const HUGE: [Duration; 8] = [
    Duration::MAX,
    CENTURY,
    Duration::from_secs(i64::MAX as u64),
    Duration::from_nanos(i64::MAX as u64),
    Duration::from_nanos(u64::MAX),
    Duration::from_nanos(u64::MAX).saturating_add(Duration::from_nanos(2)),
    Duration::from_millis(u64::MAX),
    Duration::from_secs(1 << 55),
];

/// Within a second of the last instant that the system can represent.
fn end_of_time() -> Instant {
    let steps = (0..64).rev().map(|bit| Duration::from_secs(1 << bit));
    steps.fold(Instant::now(), |at, step| {
        at.checked_add(step).unwrap_or(at)
    })
}

async fn assert_outlasts_a_short_timer(future: impl Future) {
    assert!(timeout(micros(200), future).await.is_err());
}

async fn give_every_call_huge_times() {
    for huge in HUGE {
        assert_outlasts_a_short_timer(sleep(huge)).await;
        assert!(sleep(huge).deadline() > Instant::now() + CENTURY / 2);
        assert_outlasts_a_short_timer(timeout(huge, pending::<()>())).await;
        assert_eq!(timeout(huge, sleep(micros(10))).await, Ok(()));

        use MissedTickBehavior::{Burst, Delay, Skip};
        for behavior in [Burst, Delay, Skip] {
            let mut ticks = interval_at(Instant::now() - millis(50), huge);
            ticks.set_missed_tick_behavior(behavior);
            assert_eq!(ticks.period(), huge);
            ticks.tick().await;
            assert_outlasts_a_short_timer(ticks.tick()).await;
            ticks.reset();
            assert_outlasts_a_short_timer(ticks.tick()).await;
        }
        let mut ticks = interval(millis(1));
        ticks.reset_after(huge);
        assert_outlasts_a_short_timer(ticks.tick()).await;
        assert_outlasts_a_short_timer(time::backoff(huge, huge).tick()).await;
    }

    let end = end_of_time();
    assert_outlasts_a_short_timer(sleep_until(end)).await;
    assert_outlasts_a_short_timer(timeout_at(end, pending::<()>())).await;
    assert_outlasts_a_short_timer(interval_at(end, Duration::MAX).tick()).await;
    let mut timer = pin!(sleep(HOUR));
    assert!(poll_once(timer.as_mut()).await.is_pending());
    timer.as_mut().reset(end);
    assert_outlasts_a_short_timer(timer.as_mut()).await;
    timer.as_mut().reset(Instant::now() + micros(10));
    timer.await;
}

#[test]
fn huge_times_neither_panic_nor_end_early() {
    as_task(flavours(), give_every_call_huge_times);
    as_task(paused(flavours()), give_every_call_huge_times);
}

#[test]
fn the_distant_past_is_ready_at_once() {
    as_task([current_thread()], || async {
        let steps = (0..64).rev().map(|bit| Duration::from_secs(1 << bit));
        let dawn = steps.fold(Instant::now(), |at, step| {
            at.checked_sub(step).unwrap_or(at)
        });
        assert!(poll_once(pin!(sleep_until(dawn))).await.is_ready());
    });
}

#[test]
fn short_timers_work_after_the_paused_clock_has_jumped_for_ever() {
    as_task(paused(flavours()), || async {
        sleep(Duration::MAX).await;
        time::advance(Duration::MAX).await;
        let start = Instant::now();
        sleep(millis(1)).await;
        assert_eq!(start.elapsed(), millis(1));
        time::resume();
        sleep(millis(1)).await;
        assert!(start.elapsed() >= millis(2));
    });
}

#[test]
fn the_runtime_takes_huge_times_too() {
    for huge in HUGE {
        let builders = configured([current_thread(), workers(2)], |builder| {
            builder
                .timer_slack(huge)
                .rescue_after(huge)
                .thread_keep_alive(huge)
                .on_stall(huge, |stall| panic!("{stall}"))
        });
        with_each(builders, |runtime| {
            run_task(&runtime, async {
                fusee::task::spawn_blocking(|| {}).await.unwrap();
                assert_outlasts_a_short_timer(sleep(Duration::MAX)).await;
            });
            runtime.shutdown_timeout(huge);
        });
        with_each([current_thread()], |runtime| {
            let task = runtime.spawn(async { sleep(millis(1)).await });
            while !task.is_finished() {
                runtime.turn(huge);
            }
        });
    }
}

#[test]
fn a_timer_without_a_runtime_or_with_timers_off_panics_at_the_call() {
    let make_each = |remedy| {
        let now = Instant::now();
        assert_panics_here(remedy, || sleep(HOUR));
        assert_panics_here(remedy, || sleep_until(now));
        assert_panics_here(remedy, || timeout(HOUR, async {}));
        assert_panics_here(remedy, || timeout_at(now, async {}));
        assert_panics_here(remedy, || interval(HOUR));
        assert_panics_here(remedy, || interval_at(now, HOUR));
    };
    make_each("fusee::main");
    let without_timers = Builder::new_current_thread().build().unwrap();
    let _entered = without_timers.enter();
    make_each("enable_time");
}

#[test]
fn misuse_of_the_clock_panics_at_the_call() {
    assert_panics_here("fusee::main", || time::pause());
    assert_panics_here("fusee::main", || time::resume());
    assert_panics_here("fusee::main", || time::hold_auto_advance());
    with_each([workers(1)], |runtime| {
        let _entered = runtime.enter();
        assert_panics_here("start_paused", || time::pause());
        assert_panics_here("time::pause", || time::resume());
        // A future has no caller when it is polled, so the message gives the line.
        let message = panic_message(|| runtime.block_on(time::advance(HOUR)));
        assert!(message.contains(file!()) && message.contains("time::pause"));
    });
    with_each(paused([current_thread()]), |runtime| {
        let _entered = runtime.enter();
        assert_panics_here("resume", || time::pause());
    });
}

#[test]
fn a_sleep_can_be_reset_and_dropped_after_its_runtime_and_says_so_if_polled() {
    with_each(
        flavours().into_iter().chain(paused(flavours())),
        |runtime| {
            let entered = runtime.enter();
            let held = time::hold_auto_advance();
            let mut timers = [(); 3].map(|()| Box::pin(sleep(HOUR)));
            for timer in &mut timers[1..] {
                assert!(poll_with(timer.as_mut(), Waker::noop()).is_pending());
            }
            drop(entered);
            drop(runtime);
            drop(held);
            // It takes over the locks of the first runtime's wheels.
            let successor = workers(4).build().unwrap();

            let [never_polled, armed, _only_dropped] = timers;
            for mut timer in [never_polled, armed] {
                assert!(!timer.is_elapsed());
                for deadline in [timer.deadline(), timer.deadline() - HOUR / 2] {
                    timer.as_mut().reset(deadline);
                    let message = panic_message(|| successor.block_on(timer.as_mut()));
                    assert!(message.contains("has shut down"), "{message}");
                }
                timer.as_mut().reset(Instant::now() - millis(1));
                successor.block_on(timer);
            }
            assert_eq!(successor.metrics().timers().armed(), 0);
        },
    );
}
