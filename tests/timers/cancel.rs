//! Cancelling frees at once, on any thread, and no operation on a timer allocates.

use std::future::pending;
use std::pin::pin;
use std::sync::{Barrier, mpsc};
use std::task::Waker;
use std::thread;

use fusee::time::{Instant, sleep, sleep_until, timeout};

use crate::heap;
use crate::runtimes::*;
use crate::support::in_child_process;

#[test]
fn a_drop_on_any_thread_frees_the_entry_and_the_waker_at_once() {
    with_each(flavours(), |runtime| {
        let freed = Count::default();
        let on_free = OnDrop(freed.adder());
        let timer = run_task(&runtime, async move {
            Some(arm(HOUR, &waker_from(move || _ = &on_free)))
        });
        assert_eq!((runtime.metrics().timers().live(), freed.get()), (1, 0));
        thread::spawn(move || drop(timer)).join().unwrap();
        assert_eq!((runtime.metrics().timers().live(), freed.get()), (0, 1));
    });
}

#[test]
fn arming_resetting_and_cancelling_allocate_nothing() {
    let test = || async {
        let other_waker = waker_from(|| {});
        let before = heap::allocations_by_this_thread();
        for length in (0..1000).map(|step| HOUR * (1 + step)) {
            let mut timer = pin!(sleep(length));
            assert!(poll_once(timer.as_mut()).await.is_pending());
            for deadline in [timer.deadline() + HOUR, timer.deadline() - HOUR / 2] {
                timer.as_mut().reset(deadline);
                assert!(poll_with(timer.as_mut(), &other_waker).is_pending());
            }
            let limited = pin!(timeout(length, pending::<()>()));
            assert!(poll_once(limited).await.is_pending());
        }
        assert_eq!(heap::allocations_by_this_thread(), before);
        // The count does see an allocation.
        drop(std::hint::black_box(Box::new(0)));
        assert!(heap::allocations_by_this_thread() > before);
    };
    as_root_and_task(flavours(), test);
    as_task(paused(one_worker()), test);
}

#[test]
fn memory_follows_the_live_timers_whatever_the_owner_does() {
    const TIMEOUTS: u64 = repeats(200_000, 10_000_000) as u64;
    in_child_process(|| {
        for owner in ["parked", "busy", "stuck"] {
            let runtime = workers(1).build().unwrap();
            let (_release, released) = mpsc::channel::<()>();
            let started = Count::default();
            let start = started.adder();
            runtime.spawn(async move {
                start();
                match owner {
                    "busy" => keep_yielding().await,
                    "stuck" => _ = released.recv(),
                    _ => {}
                }
            });
            eventually(|| started.get() == 1);

            let (_entered, before) = (runtime.enter(), heap::bytes_in_use());
            for _ in 0..TIMEOUTS {
                let limited = pin!(timeout(HOUR * 24, pending::<()>()));
                assert!(poll_with(limited, Waker::noop()).is_pending());
            }
            assert!(heap::bytes_in_use() < before + 16_384, "owner {owner}");
            let timers = runtime.metrics().timers();
            assert_eq!((timers.cancelled(), timers.live()), (TIMEOUTS, 0));
        }
    });
}

#[test]
fn survivors_fire_once_when_threads_drop_and_extend_timers_as_they_fall_due() {
    const THREADS: usize = 3;
    with_each([workers(1), rescuing_workers(4)], |runtime| {
        for _ in 0..3 {
            let (deadline, armed) = (Instant::now() + millis(40), Barrier::new(THREADS));
            let meddle = || {
                let _entered = runtime.enter();
                let arm_one = |_| {
                    let (mut timer, wakes) = (Box::pin(sleep_until(deadline)), Count::default());
                    let waker = waker_from(wakes.adder());
                    let poll = poll_with(timer.as_mut(), &waker);
                    poll.is_pending().then_some((timer, waker, wakes))
                };
                let timers: Vec<_> = (0..2000).filter_map(arm_one).collect();
                armed.wait();
                thread::sleep(deadline - micros(200) - Instant::now());

                let (mut kept, mut extended) = (Vec::new(), Vec::new());
                for (number, (mut timer, waker, wakes)) in timers.into_iter().enumerate() {
                    match number % 3 {
                        0 => kept.push((timer, wakes)),
                        1 => {
                            timer.as_mut().reset(deadline + millis(10));
                            extended.push((timer, waker, wakes));
                        }
                        _ => drop(timer),
                    }
                }
                for (timer, waker, wakes) in &mut extended {
                    // It may have fired for the old deadline first, and then has to be polled.
                    eventually(|| wakes.get() > 0);
                    if poll_with(timer.as_mut(), waker).is_pending() {
                        eventually(|| wakes.get() == 2);
                    }
                    assert!(timer.is_elapsed() && Instant::now() >= deadline + millis(10));
                }
                eventually(|| kept.iter().all(|(_, wakes)| wakes.get() > 0));
                assert!(kept.iter().all(|(_, wakes)| wakes.get() == 1));
            };
            thread::scope(|scope| (0..THREADS).for_each(|_| _ = scope.spawn(meddle)));
            assert_eq!(runtime.metrics().timers().live(), 0);
        }
    });
}
