//! A host's own loop drives a current-thread runtime.

use std::thread;

use fusee::task::yield_now;
use fusee::time::{Duration, Instant, sleep};

use crate::runtimes::*;

#[test]
fn a_turn_says_how_soon_to_come_back() {
    with_each([current_thread()], |runtime| {
        assert_eq!(runtime.turn(Duration::ZERO), None);
        let sleeper = runtime.spawn(async { sleep(HOUR).await });
        let next = runtime.turn(Duration::ZERO).unwrap();
        assert!((HOUR - HANG..=HOUR).contains(&next));
        sleeper.abort();
        assert_eq!(runtime.turn(Duration::ZERO), None);
    });
}

#[test]
fn a_turn_is_bounded_however_much_work_there_is() {
    for (length, most_polls) in [(Duration::ZERO, 100_000), (millis(1), 4)] {
        with_each([current_thread()], |runtime| {
            let polls = Count::default();
            let add = polls.adder();
            runtime.spawn(async move {
                loop {
                    add();
                    compute_for(length);
                    yield_now().await;
                }
            });
            for _ in 0..20 {
                let before = polls.get();
                assert_eq!(runtime.turn(Duration::MAX), Some(Duration::ZERO));
                assert!((1..=most_polls).contains(&(polls.get() - before)));
            }
        });
    }
}

#[test]
fn a_turn_waits_for_work_but_no_longer_than_it_may() {
    with_each([current_thread()], |runtime| {
        runtime.spawn(async { sleep(HOUR).await });
        runtime.turn(Duration::ZERO);
        let start = Instant::now();
        let turns =
            (1..).find(|_| runtime.turn(millis(10)).is_none() || start.elapsed() > millis(30));
        assert!(turns.unwrap() <= 5, "it did not wait");

        let ran = Count::default();
        thread::scope(|scope| {
            scope.spawn(|| {
                thread::sleep(millis(5));
                let add = ran.adder();
                runtime.spawn(async move { add() });
            });
            while ran.get() == 0 {
                runtime.turn(Duration::MAX);
            }
        });
    });
}

#[test]
fn turns_drive_a_paused_clock() {
    with_each(paused([current_thread()]), |runtime| {
        let task = runtime.spawn(async { sleep(HOUR).await });
        while let Some(next) = runtime.turn(Duration::ZERO) {
            assert_eq!(next, Duration::ZERO);
        }
        assert!(task.is_finished());
    });
}

/// A host that blocks in `poll(2)` with no timeout, so only the descriptor can wake it.
#[cfg(all(target_os = "linux", not(fusee_portable)))]
mod descriptor {
    use std::io::Write;

    use fusee::io::AsyncReadExt;
    use fusee::runtime::{Builder, Runtime};
    use fusee::task::JoinHandle;
    use rustix::event::{PollFd, PollFlags, Timespec, poll};

    use super::*;

    fn is_readable(runtime: &Runtime, timeout: Option<&Timespec>) -> bool {
        poll(&mut [PollFd::new(runtime, PollFlags::IN)], timeout).unwrap() == 1
    }

    /// Returns the number of turns.
    fn host_until(runtime: &Runtime, is_done: impl Fn() -> bool) -> usize {
        let turn_is_last = |_: &usize| {
            assert!(is_readable(runtime, None));
            runtime.turn(Duration::ZERO);
            is_done()
        };
        (1..).find(turn_is_last).unwrap()
    }

    #[track_caller]
    fn assert_finishes_in_few_turns<T>(runtime: &Runtime, task: JoinHandle<T>) {
        assert!(host_until(runtime, || task.is_finished()) <= 5);
        assert!(runtime.block_on(task).is_ok());
        runtime.turn(Duration::ZERO);
        assert!(!is_readable(runtime, Some(&Timespec::default())));
    }

    fn with_and_without_io() -> [Builder; 2] {
        [current_thread(), without_io()]
    }

    #[test]
    fn a_timer_wakes_the_host() {
        with_each(with_and_without_io(), |runtime| {
            for length in [micros(100), millis(20), millis(20)] {
                let start = Instant::now();
                assert_finishes_in_few_turns(
                    &runtime,
                    runtime.spawn(async move { sleep(length).await }),
                );
                assert!(start.elapsed() >= length);
            }
        });
    }

    #[test]
    fn a_socket_wakes_the_host() {
        with_each([current_thread()], |runtime| {
            let (mut near, mut far) = runtime.block_on(async { socket_pair() });
            let task = runtime.spawn(async move { assert_eq!(near.read_u8().await.unwrap(), 7) });
            runtime.turn(Duration::ZERO);
            thread::spawn(move || {
                thread::sleep(millis(10));
                far.write_all(&[7])
            });
            assert_finishes_in_few_turns(&runtime, task);
        });
    }

    #[test]
    fn a_spawn_from_another_thread_wakes_the_host_whenever_it_comes() {
        with_each(with_and_without_io(), |runtime| {
            let ran = Count::default();
            thread::scope(|scope| {
                scope.spawn(|| {
                    for spawned in 1..=300 {
                        compute_for(micros(spawned as u64 % 50));
                        let add = ran.adder();
                        runtime.spawn(async move { add() });
                        while ran.get() < spawned {
                            thread::yield_now();
                        }
                    }
                });
                host_until(&runtime, || ran.get() == 300);
            });
        });
    }

    #[test]
    fn a_blocking_job_wakes_the_host() {
        with_each(with_and_without_io(), |runtime| {
            let job = runtime.spawn_blocking(|| thread::sleep(millis(10)));
            assert_finishes_in_few_turns(&runtime, runtime.spawn(job));
        });
    }

    #[test]
    fn a_timer_that_the_host_arms_between_turns_wakes_it() {
        with_each(with_and_without_io(), |runtime| {
            // The first call makes the descriptor.
            std::os::fd::AsFd::as_fd(&runtime);
            runtime.turn(Duration::ZERO);
            let (_entered, fired) = (runtime.enter(), Count::default());
            let _timer = arm(millis(20), &waker_from(fired.adder()));
            assert!(host_until(&runtime, || fired.get() == 1) <= 3);
        });
    }

    #[test]
    fn work_left_over_from_a_turn_keeps_it_readable() {
        with_each(with_and_without_io(), |runtime| {
            let task = runtime.spawn(async {
                for _ in 0..5000 {
                    yield_now().await;
                }
            });
            assert!(host_until(&runtime, || task.is_finished()) > 1);
        });
    }

    #[test]
    fn more_socket_events_than_one_look_takes_keep_it_readable() {
        let mut builder = current_thread();
        builder.max_io_events_per_tick(1);
        with_each([builder], |runtime| {
            let (near, far): (Vec<_>, Vec<_>) =
                runtime.block_on(async { (0..20).map(|_| socket_pair()).unzip() });
            let read = |mut near: fusee::net::TcpStream| {
                runtime.spawn(async move { near.read_u8().await })
            };
            let tasks: Vec<_> = near.into_iter().map(read).collect();
            runtime.turn(Duration::ZERO);
            far.iter().for_each(|mut far| far.write_all(&[0]).unwrap());
            host_until(&runtime, || tasks.iter().all(JoinHandle::is_finished));
        });
    }

    #[test]
    fn a_paused_clock_wakes_the_host_at_once() {
        with_each(paused(with_and_without_io()), |runtime| {
            assert_finishes_in_few_turns(&runtime, runtime.spawn(async { sleep(HOUR).await }));
        });
    }
}
