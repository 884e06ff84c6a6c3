//! Moving a deadline, and arming one, from wherever the worker is not.

use std::future::poll_fn;
use std::pin::{Pin, pin};
use std::sync::{Arc, Mutex, mpsc};
use std::thread;
use std::time::Duration;

use fusee::task::yield_now;
use fusee::time::{Instant, Sleep, sleep, sleep_until};

use crate::runtimes::*;

type Shared = Arc<Mutex<Pin<Box<Sleep>>>>;

/// Has a task wait on a sleep, and returns once it does. The task gives the time that it woke.
async fn waiting_task(length: Duration) -> (Shared, fusee::task::JoinHandle<Instant>) {
    let timer: Shared = Arc::new(Mutex::new(Box::pin(sleep(length))));
    let (shared, polls) = (timer.clone(), Count::default());
    let count_poll = polls.adder();
    let task = fusee::spawn(poll_fn(move |cx| {
        let poll = shared.lock().unwrap().as_mut().poll(cx);
        count_poll();
        poll.map(|()| Instant::now())
    }));
    while polls.get() == 0 {
        yield_now().await;
    }
    (timer, task)
}

#[test]
fn a_task_wakes_at_exactly_the_deadline_that_another_gave_its_sleep() {
    as_root_and_task(paused(flavours()), || async {
        for new_length in [millis(1), millis(99), millis(100), millis(101), HOUR] {
            let (timer, task) = waiting_task(millis(100)).await;
            let deadline = Instant::now() + new_length;
            timer.lock().unwrap().as_mut().reset(deadline);
            assert_eq!(task.await.unwrap(), deadline);
        }
        let (timer, task) = waiting_task(HOUR).await;
        let now = Instant::now();
        timer.lock().unwrap().as_mut().reset(now - millis(1));
        assert_eq!(task.await.unwrap(), now);
    });
}

#[test]
fn a_thread_can_move_a_deadline_earlier_later_or_into_the_past() {
    as_root_and_task(flavours(), || async {
        let soon = || Instant::now() + millis(3);
        let past = || Instant::now() - millis(3);
        let far = || Instant::now() + HOUR * 2;
        let cases: [&[fn() -> Instant]; 4] = [&[soon], &[past], &[far, soon], &[far, past]];
        for deadlines in cases {
            let (timer, task) = waiting_task(HOUR).await;
            let deadlines = deadlines.to_vec();
            let mover = thread::spawn(move || {
                thread::sleep(millis(1));
                let mut timer = timer.lock().unwrap();
                deadlines.iter().for_each(|at| timer.as_mut().reset(at()));
                timer.deadline()
            });
            let woke_at = task.await.unwrap();
            assert!(woke_at >= mover.join().unwrap());
        }
    });
}

#[test]
fn a_sleep_that_has_fired_waits_again_after_a_reset() {
    as_task(paused(flavours()), || async {
        let mut timer = pin!(sleep(millis(1)));
        assert!(poll_once(timer.as_mut()).await.is_pending());
        // It fires, and nobody polls it.
        sleep(millis(2)).await;
        for _ in 0..2 {
            assert!(timer.is_elapsed());
            let deadline = Instant::now() + millis(5);
            timer.as_mut().reset(deadline);
            assert!(!timer.is_elapsed());
            timer.as_mut().await;
            assert_eq!(Instant::now(), deadline);
        }
    });
}

#[test]
fn a_keep_alive_that_is_always_extended_never_wakes_its_task() {
    as_task(paused(one_worker()), || async {
        let wakes = Count::default();
        let mut idle = arm(millis(10), &waker_from(wakes.adder()));
        for _ in 0..100 {
            sleep(millis(9)).await;
            idle.as_mut().reset(Instant::now() + millis(10));
        }
        assert_eq!(wakes.get(), 0);
        sleep(millis(11)).await;
        assert_eq!(wakes.get(), 1);
    });
}

#[test]
fn only_the_latest_waker_is_woken() {
    as_task(paused(flavours()), || async {
        let (old, new) = (Count::default(), Count::default());
        let mut timer = pin!(sleep(millis(1)));
        for count in [&old, &new] {
            assert!(poll_with(timer.as_mut(), &waker_from(count.adder())).is_pending());
        }
        sleep(millis(2)).await;
        assert_eq!((old.get(), new.get()), (0, 1));
    });
}

#[test]
fn a_sleep_stays_with_its_runtime_when_another_awaits_it() {
    with_each([workers(2)], |home| {
        let away = current_thread().build().unwrap();
        let timer = {
            let _entered = home.enter();
            sleep(millis(20))
        };
        let deadline = timer.deadline();
        away.block_on(timer);
        assert!(Instant::now() >= deadline);
        assert_eq!(away.metrics().timers().armed(), 0);
    });
}

#[test]
fn a_timer_armed_by_a_worker_as_the_others_park_fires() {
    as_task(flavours(), || async {
        for delay in delays() {
            fusee::spawn(async {});
            compute_for(delay);
            sleep(micros(50)).await;
        }
    });
}

#[test]
fn a_timer_armed_in_block_on_as_the_last_worker_parks_fires() {
    as_root_and_task(flavours(), || async {
        let _distant = fusee::spawn(sleep(HOUR));
        for delay in delays() {
            fusee::spawn(async {}).await.unwrap();
            compute_for(delay);
            sleep(micros(50)).await;
        }
    });
}

#[test]
fn a_timer_armed_by_a_plain_thread_as_the_last_worker_parks_fires() {
    with_each(flavours(), |runtime| {
        let handle = runtime.handle().clone();
        let (finished, is_finished) = fusee::sync::oneshot::channel::<()>();
        let outsider = thread::spawn(move || {
            let (_entered, _finished) = (handle.enter(), finished);
            let (wake, woken) = mpsc::channel();
            let waker = waker_from(move || _ = wake.send(()));
            for delay in delays() {
                compute_for(delay);
                let _timer = arm(micros(50), &waker);
                woken.recv().unwrap();
            }
        });
        let _ = runtime.block_on(is_finished);
        outsider.join().unwrap();
    });
}

#[test]
fn a_sleep_that_was_reset_shows_as_elapsed_without_a_poll() {
    as_task(flavours().into_iter().chain(paused(flavours())), || async {
        let (mut finished, mut fresh) = (pin!(sleep(micros(1))), pin!(sleep(HOUR)));
        finished.as_mut().await;
        let mut fired_unseen = pin!(sleep(HOUR));
        assert!(poll_once(fired_unseen.as_mut()).await.is_pending());
        fired_unseen.as_mut().reset(Instant::now() + micros(200));
        sleep(millis(2)).await;
        for timer in [&mut finished, &mut fresh, &mut fired_unseen] {
            timer.as_mut().reset(Instant::now() + HOUR);
            assert!(!timer.is_elapsed());
            timer.as_mut().reset(Instant::now() + millis(1));
            sleep_until(timer.deadline()).await;
            assert!(timer.is_elapsed());
        }
    });
}
