//! Timers fire by deadline and then in the order armed, and on one worker their tasks run so.

use std::pin::pin;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use fusee::io::{AsyncReadExt, AsyncWriteExt};
use fusee::task::yield_now;
use fusee::time::{Instant, sleep, sleep_until};

use crate::runtimes::*;

/// Starts a task for each offset, and checks the order in which they run. Returns false, without a
/// check, if the machine was too slow to arm them all before the first deadline.
async fn run_in_order(offsets: Vec<Duration>, lead: Duration, hold_worker: bool) -> bool {
    let start = Instant::now() + lead;
    let ran = Arc::new(Mutex::new(Vec::new()));
    let mut expected: Vec<_> = offsets.into_iter().zip(0..).collect();
    let spawn_one = |&(offset, number)| {
        let ran = ran.clone();
        fusee::spawn(async move {
            sleep_until(start + offset).await;
            ran.lock().unwrap().push((offset, number));
        })
    };
    let tasks: Vec<_> = expected.iter().map(spawn_one).collect();
    yield_now().await;
    let armed_in_time = Instant::now() < start;
    if hold_worker {
        std::thread::sleep(lead + millis(10));
    }
    for task in tasks {
        task.await.unwrap();
    }
    expected.sort();
    assert!(!armed_in_time || *ran.lock().unwrap() == expected);
    armed_in_time
}

fn offsets_with_ties(unit: Duration) -> Vec<Duration> {
    let mut rng = fastrand::Rng::with_seed(7);
    (0..3000).map(|_| unit * rng.u32(..1000)).collect()
}

#[test]
fn tasks_run_by_deadline_and_ties_in_the_order_armed() {
    as_task(one_worker(), || async {
        // Holding the worker makes them all due at once.
        for hold_worker in [false, true] {
            let mut lead = millis(30);
            while !run_in_order(offsets_with_ties(micros(10)), lead, hold_worker).await {
                lead *= 2;
            }
        }
    });
}

#[test]
fn the_paused_clock_keeps_that_order_at_every_scale() {
    as_task(paused(one_worker()), || async {
        for unit in [Duration::from_nanos(1), micros(33), HOUR] {
            assert!(run_in_order(offsets_with_ties(unit), unit, false).await);
        }
    });
}

#[test]
fn yielding_lets_every_runnable_task_go_first() {
    let test = || async {
        for tasks in [1, 61, 62, 257, 5000] {
            let ran = Count::default();
            let spawn_all = || {
                for add in (0..tasks).map(|_| ran.adder()) {
                    fusee::spawn(async move { add() });
                }
            };
            spawn_all();
            yield_now().await;
            assert_eq!(ran.get(), tasks);
            spawn_all();
            sleep(Duration::ZERO).await;
            assert_eq!(ran.get(), 2 * tasks);
        }
    };
    as_root_and_task([current_thread()], test);
    as_task([workers(1)], test);
}

#[test]
fn any_other_past_deadline_is_ready_at_once() {
    let test = || async {
        for ago in [Duration::ZERO, Duration::from_nanos(1), millis(50)] {
            let timer = pin!(sleep_until(Instant::now() - ago));
            assert!(poll_once(timer).await.is_ready());
        }
        assert!(poll_once(pin!(sleep(Duration::ZERO))).await.is_pending());
    };
    as_root_and_task(flavours(), test);
    as_root_and_task(paused(flavours()), test);
}

#[test]
fn a_deadline_that_passes_before_the_first_poll_is_ready_at_once() {
    as_task(one_worker(), || async {
        let timers = [1, 30, 150, 600].map(|length| Box::pin(sleep(millis(length))));
        for mut timer in timers {
            // Blocking keeps the wheel from learning the time.
            std::thread::sleep(timer.deadline() - Instant::now());
            assert!(poll_once(timer.as_mut()).await.is_ready());
        }
    });
}

#[test]
fn a_loop_of_zero_sleeps_never_parks_and_starves_nobody() {
    as_task(one_worker(), || async {
        let (mut near, far) = socket_pair();
        far.set_nonblocking(true).unwrap();
        let mut far = fusee::net::TcpStream::from_std(far).unwrap();
        let echo = fusee::spawn(async move {
            while let Ok(byte) = far.read_u8().await {
                far.write_u8(byte).await.unwrap();
            }
        });
        let client = fusee::spawn(async move {
            for byte in 0..100 {
                near.write_u8(byte).await.unwrap();
                assert_eq!(near.read_u8().await.unwrap(), byte);
            }
        });
        let neighbours = [echo, client, fusee::spawn(sleep(millis(10)))];

        let metrics = fusee::runtime::Handle::current().metrics();
        let parks = metrics.worker_park_count(0);
        while !neighbours.iter().all(|task| task.is_finished()) {
            sleep(Duration::ZERO).await;
        }
        assert_eq!(metrics.worker_park_count(0), parks);
        for task in neighbours {
            task.await.unwrap();
        }
    });
}
