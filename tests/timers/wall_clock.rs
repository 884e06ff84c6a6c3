//! Waits by the wall clock. Changes of that clock are tested beside the code, which passes time in.

use std::pin::pin;
use std::task::Waker;
use std::time::SystemTime;

use fusee::runtime::Builder;
use fusee::time::{self, Duration, Instant, sleep_until_system, timeout};

use crate::runtimes::*;

fn workers_without_io() -> Builder {
    let mut builder = Builder::new_multi_thread();
    builder.enable_time();
    builder
}

/// About the latest time that the system can represent.
fn end_of_time() -> SystemTime {
    let steps = (0..64).rev().map(|bit| Duration::from_secs(1 << bit));
    steps.fold(SystemTime::UNIX_EPOCH, |time, step| {
        time.checked_add(step).unwrap_or(time)
    })
}

#[test]
fn it_never_ends_early() {
    let no_io = [without_io(), workers_without_io()];
    as_root_and_task(flavours().into_iter().chain(no_io), || async {
        for length in [Duration::from_nanos(1), micros(999), micros(10_100)] {
            let deadline = SystemTime::now() + length;
            sleep_until_system(deadline).await;
            assert!(SystemTime::now() >= deadline);
        }
    });
}

#[test]
fn a_past_time_is_ready_at_once_and_the_last_one_waits() {
    as_task(flavours().into_iter().chain(paused(flavours())), || async {
        for past in [SystemTime::UNIX_EPOCH - HOUR, SystemTime::now()] {
            assert!(poll_once(pin!(sleep_until_system(past))).await.is_ready());
        }
        let endless = sleep_until_system(end_of_time());
        timeout(millis(2), endless).await.unwrap_err();
    });
}

#[test]
fn a_loop_on_a_past_time_yields() {
    as_task(one_worker(), || async {
        let neighbour = fusee::spawn(async {});
        while !neighbour.is_finished() {
            sleep_until_system(SystemTime::UNIX_EPOCH).await;
        }
    });
}

#[test]
fn a_paused_clock_waits_for_what_was_left() {
    let assert_about_an_hour = |length| assert!((HOUR - HANG..=HOUR + HANG).contains(&length));
    as_task(paused(flavours()), || async move {
        let start = Instant::now();
        sleep_until_system(SystemTime::now() + HOUR).await;
        assert_about_an_hour(start.elapsed());
    });
    as_task([current_thread()], || async move {
        let start = Instant::now();
        let mut wait = pin!(sleep_until_system(SystemTime::now() + HOUR));
        assert!(poll_once(wait.as_mut()).await.is_pending());
        time::pause();
        time::advance(HOUR / 2).await;
        wait.await;
        assert_about_an_hour(start.elapsed());
    });
}

#[test]
fn it_panics_where_timers_are_missing_or_gone() {
    let in_an_hour = SystemTime::now() + HOUR;
    assert_panics_here("no fusee runtime", || sleep_until_system(in_an_hour));
    with_each(flavours(), |runtime| {
        let entered = runtime.enter();
        let mut wait = pin!(sleep_until_system(in_an_hour));
        assert!(poll_with(wait.as_mut(), Waker::noop()).is_pending());
        drop(entered);
        drop(runtime);
        let message = panic_message(|| poll_with(wait.as_mut(), Waker::noop()));
        assert!(message.contains("has shut down"), "{message}");
    });
}

#[cfg(all(target_os = "linux", not(fusee_portable)))]
#[test]
fn waits_share_one_descriptor_that_ends_with_the_runtime_and_wake_nobody() {
    crate::support::in_child_process(|| {
        let wall_clock_timers = || {
            let infos = std::fs::read_dir("/proc/self/fdinfo").unwrap();
            let infos = infos.filter_map(|info| std::fs::read_to_string(info.unwrap().path()).ok());
            // The real-time clock, with an absolute time that a change of the clock cancels.
            let is_watch =
                |info: &String| info.contains("clockid: 0") && info.contains("settime flags: 03");
            infos.filter(is_watch).count()
        };
        with_each([workers(2), workers_without_io()], |runtime| {
            let spawn =
                |_| runtime.spawn(async { sleep_until_system(SystemTime::now() + HOUR).await });
            let waits: Vec<_> = (0..1000).map(spawn).collect();
            let metrics = runtime.metrics();
            eventually(|| metrics.timers().live() == 1000);
            assert_eq!(wall_clock_timers(), 1);

            std::thread::sleep(millis(1100));
            assert_eq!(metrics.timers().fired(), 0);

            drop((waits, runtime));
            assert_eq!(wall_clock_timers(), 0);
        });
    });
}
