//! Intervals keep their schedule, or leave it as their policy for missed ticks says.

use fusee::time::MissedTickBehavior::{self, Burst, Delay, Skip};
use fusee::time::{Duration, Instant, advance, interval, interval_at, sleep, timeout};

use crate::runtimes::{Probe, assert_panics_here};

const SECOND: Duration = Duration::from_secs(1);

/// When three ticks come, in microseconds, to a caller that is away from the first until `stall`.
async fn ticks_after_stall(behavior: MissedTickBehavior, period: u64, stall: u64) -> [u128; 3] {
    let mut ticks = interval(Duration::from_micros(period));
    ticks.set_missed_tick_behavior(behavior);
    let start = ticks.tick().await;
    advance(Duration::from_micros(stall)).await;
    let mut times = [0; 3];
    for time in &mut times {
        ticks.tick().await;
        *time = start.elapsed().as_micros();
    }
    times
}

#[fusee::test(start_paused = true)]
async fn each_behavior_applies_to_a_stall_at_any_period() {
    for period in [1_000, 1_000_000] {
        for (behavior, half_periods) in [(Burst, [5, 5, 6]), (Delay, [5, 7, 9]), (Skip, [5, 6, 8])]
        {
            assert_eq!(
                ticks_after_stall(behavior, period, period * 5 / 2).await,
                half_periods.map(|halves| u128::from(halves * period / 2)),
                "{behavior:?} with a period of {period} µs"
            );
        }
    }
}

#[fusee::test(start_paused = true)]
async fn a_tick_is_missed_only_beyond_its_period_or_5_ms() {
    for (period, allowed) in [(1_000, 1_000), (1_000_000, 5_000)] {
        let [_, on_schedule, _] = ticks_after_stall(Delay, period, period + allowed).await;
        assert_eq!(on_schedule, u128::from(2 * period));
        let [late, delayed, _] = ticks_after_stall(Delay, period, period + allowed + 1).await;
        assert_eq!(delayed, late + u128::from(period));
    }
}

#[fusee::test]
async fn a_fixed_schedule_never_drifts_or_ticks_early_on_the_real_clock() {
    let period = Duration::from_micros(333);
    for behavior in [Burst, Skip] {
        let mut ticks = interval(period);
        ticks.set_missed_tick_behavior(behavior);
        let start = ticks.tick().await;
        for count in 1..=60 {
            if count % 20 == 1 {
                std::thread::sleep(period * 3);
            }
            let due = ticks.tick().await;
            assert!(Instant::now() >= due);
            assert_eq!((due - start).as_nanos() % period.as_nanos(), 0);
            assert!(behavior == Skip || due == start + period * count);
        }
    }
}

#[fusee::test(start_paused = true)]
async fn each_reset_moves_the_schedule() {
    let start = Instant::now();
    let mut ticks = interval(SECOND * 10);
    ticks.tick().await;
    assert_eq!(ticks.deadline(), start + SECOND * 10);

    sleep(SECOND).await;
    ticks.reset();
    assert_eq!(ticks.tick().await, start + SECOND * 11);
    ticks.reset_after(SECOND * 2);
    assert_eq!(ticks.tick().await, start + SECOND * 13);
    ticks.reset_immediately();
    assert_eq!(ticks.tick().await, start + SECOND * 13);
    ticks.reset_at(start + SECOND * 50);
    assert_eq!(ticks.deadline(), start + SECOND * 50);
    assert_eq!(ticks.tick().await, start + SECOND * 50);
    assert_eq!(ticks.tick().await, start + SECOND * 60);
    assert_eq!(start.elapsed(), SECOND * 60);
}

#[fusee::test(start_paused = true)]
async fn a_reset_wakes_the_waiter_at_the_new_deadline() {
    let (mut ticks, probe) = (interval(SECOND * 10), Probe::default());
    ticks.tick().await;
    assert!(probe.with(|cx| ticks.poll_tick(cx)).is_pending());
    ticks.reset_after(SECOND);
    sleep(SECOND * 2).await;
    assert_eq!(probe.wakes(), 1);
}

#[fusee::test(start_paused = true)]
async fn an_interval_that_nobody_awaits_wakes_nobody() {
    let (mut ticks, probe) = (
        interval_at(Instant::now() + SECOND, SECOND),
        Probe::default(),
    );
    assert!(probe.with(|cx| ticks.poll_tick(cx)).is_pending());
    sleep(SECOND * 3 / 2).await;
    assert!(probe.with(|cx| ticks.poll_tick(cx)).is_ready());
    sleep(SECOND * 5).await;
    assert_eq!(probe.wakes(), 1);
}

#[fusee::test(start_paused = true)]
async fn a_cancelled_tick_is_not_lost() {
    let mut ticks = interval(SECOND * 10);
    let start = ticks.tick().await;
    assert!(timeout(SECOND, ticks.tick()).await.is_err());
    assert_eq!(ticks.tick().await, start + SECOND * 10);
}

#[fusee::test(start_paused = true)]
async fn catching_up_lets_other_tasks_run() {
    let mut ticks = interval(Duration::from_nanos(1));
    advance(SECOND).await;
    let neighbour = fusee::spawn(async {});
    for _ in 0..1000 {
        ticks.tick().await;
    }
    assert!(neighbour.is_finished());
}

#[fusee::test]
async fn a_zero_period_is_refused() {
    assert_panics_here("period is zero", || interval(Duration::ZERO));
    assert_panics_here("period is zero", || {
        interval_at(Instant::now(), Duration::ZERO)
    });
}
