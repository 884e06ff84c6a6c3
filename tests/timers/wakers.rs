//! A timer's waker is user code: it runs under no lock, and its panic harms nothing else.

use std::pin::pin;
use std::sync::{Arc, Mutex};
use std::task::Waker;

use fusee::runtime::Handle;
use fusee::time::{Instant, sleep, sleep_until};

use crate::runtimes::*;

/// Arms 100 timers for one deadline, gives the middle one `odd_waker`, and waits for the other 99.
async fn the_others_fire_beside(odd_waker: Waker) {
    let (deadline, fired) = (Instant::now() + millis(1), Count::default());
    let counting = waker_from(fired.adder());
    let mut timers: Vec<_> = (0..100).map(|_| Box::pin(sleep_until(deadline))).collect();
    for (number, timer) in timers.iter_mut().enumerate() {
        let waker = if number == 50 { &odd_waker } else { &counting };
        assert!(poll_with(timer.as_mut(), waker).is_pending());
    }
    drop(odd_waker);
    sleep(millis(2)).await;
    assert_eq!(fired.get(), 99);
    assert!(timers.iter().all(|timer| timer.is_elapsed()));
}

/// Takes every wheel's lock, and arms and cancels a timer.
fn use_the_wheels(runtime: &Handle) {
    let _entered = runtime.enter();
    let _ = runtime.metrics().timers();
    let _ = poll_with(pin!(sleep(HOUR)), Waker::noop());
}

#[test]
fn a_waker_may_panic() {
    as_task(paused(flavours()), || async {
        the_others_fire_beside(waker_from(|| panic_quietly())).await;
        let bomb = OnDrop(|| panic_quietly());
        the_others_fire_beside(waker_from(move || _ = &bomb)).await;
    });
}

#[test]
fn a_waker_may_arm_and_drop_timers() {
    as_task(paused(flavours()), || async {
        let victims = [millis(1), HOUR].map(|length| arm(length, Waker::noop()));
        let (victims, runtime) = (Arc::new(Mutex::new(Some(victims))), Handle::current());
        let shared = victims.clone();
        the_others_fire_beside(waker_from(move || {
            use_the_wheels(&runtime);
            shared.lock().unwrap().take();
        }))
        .await;
        assert!(victims.lock().unwrap().is_none());
        assert_eq!(Handle::current().metrics().timers().live(), 0);
    });
}

#[test]
fn a_waker_may_drop_its_own_timer() {
    as_task(paused(flavours()), || async {
        let place = Arc::new(Mutex::new(Some(Box::pin(sleep(millis(1))))));
        let shared = place.clone();
        let waker = waker_from(move || drop(shared.lock().unwrap().take()));
        let poll = poll_with(place.lock().unwrap().as_mut().unwrap().as_mut(), &waker);
        assert!(poll.is_pending());
        sleep(millis(2)).await;
        assert!(place.lock().unwrap().is_none());
    });
}

#[test]
fn a_waker_is_dropped_outside_the_lock_when_replaced_reset_or_cancelled() {
    as_root_and_task(flavours(), || async {
        let dropped = Count::default();
        let meddling_waker = || {
            let (runtime, add) = (Handle::current(), dropped.adder());
            let on_drop = OnDrop(move || {
                use_the_wheels(&runtime);
                add();
            });
            waker_from(move || _ = &on_drop)
        };
        let mut timer = Box::pin(sleep(HOUR));
        for _ in 0..2 {
            assert!(poll_with(timer.as_mut(), &meddling_waker()).is_pending());
        }
        assert_eq!(dropped.get(), 1);
        timer.as_mut().reset(Instant::now() - millis(1));
        assert_eq!(dropped.get(), 2);
        timer.as_mut().reset(Instant::now() + HOUR);
        assert!(poll_with(timer.as_mut(), &meddling_waker()).is_pending());
        drop(timer);
        assert_eq!(dropped.get(), 3);
    });
}

#[test]
fn shutdown_wakes_every_timer_outside_the_lock_even_if_a_waker_panics() {
    with_each(flavours(), |runtime| {
        let (woken, metrics) = (Count::default(), runtime.metrics());
        let (add, shared) = (woken.adder(), metrics.clone());
        let waker = waker_from(move || {
            let _ = shared.timers();
            add();
            panic_quietly();
        });
        let entered = runtime.enter();
        let _timers: Vec<_> = (0..600).map(|_| arm(HOUR, &waker)).collect();
        drop(entered);
        drop(runtime);
        assert_eq!((woken.get(), metrics.timers().live()), (600, 0));
    });
}

/// A poll that finds its timer overdue looks for I/O, and then fires it. A socket's waker runs
/// between the two, and has the wheel fire it first, as a worker on another thread might.
#[cfg(unix)]
#[test]
fn a_timer_that_a_poll_and_the_wheel_both_find_overdue_wakes_once() {
    use std::io::Write;

    with_each([current_thread()], |runtime| {
        let (runtime, wakes, turns) = (Arc::new(runtime), Count::default(), Count::default());
        let (_entered, (near, mut far)) = (runtime.enter(), socket_pair());
        let (host, count_turn) = (runtime.clone(), turns.adder());
        let turn = waker_from(move || {
            host.turn(millis(0));
            count_turn();
        });
        let mut readable = pin!(near.readable());
        assert!(poll_with(readable.as_mut(), &turn).is_pending());

        let waker = waker_from(wakes.adder());
        let mut timer = arm(millis(5), &waker);
        far.write_all(&[0]).unwrap();
        std::thread::sleep(millis(20));
        while poll_with(timer.as_mut(), &waker).is_pending() {}
        assert_eq!((turns.get(), wakes.get()), (1, 1));
    });
}
