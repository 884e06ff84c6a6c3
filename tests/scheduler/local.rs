//! Tasks that are not `Send` are polled and dropped on their own thread alone.

use std::cell::{Cell, RefCell};
use std::future::pending;
use std::rc::Rc;
use std::thread;

use fusee::runtime::LocalRuntime;
use fusee::sync::oneshot;
use fusee::task::{LocalSet, spawn_local, yield_now};
use fusee::time::{Duration, Instant, sleep};

use crate::runtimes::*;
use crate::support::within;

/// Counts its drop, if that happens on the thread that made it.
fn homebody(dropped_at_home: &Count) -> impl Sized + use<> {
    let (home, add, not_send) = (thread::current().id(), dropped_at_home.adder(), Rc::new(()));
    OnDrop(move || {
        let _ = &not_send;
        if thread::current().id() == home {
            add();
        }
    })
}

async fn local_tasks_sleep_spawn_and_are_woken_from_outside() {
    let (total, home) = (Rc::new(Cell::new(0)), thread::current().id());
    let tasks = [1, 2, 3].map(|number| {
        let total = total.clone();
        spawn_local(async move {
            sleep(micros(100)).await;
            let (send, sent) = oneshot::channel();
            thread::spawn(move || send.send(number));
            let number = spawn_local(sent).await.unwrap().unwrap();
            let number = fusee::spawn(async move { number }).await.unwrap();
            assert_eq!(thread::current().id(), home);
            total.set(total.get() + number);
        })
    });
    for task in tasks {
        task.await.unwrap();
    }
    assert_eq!(total.get(), 6);
}

async fn an_abort_from_another_thread_drops_the_task_at_home() {
    let dropped = Count::default();
    let kept = homebody(&dropped);
    let task = spawn_local(async move { (pending::<()>().await, kept) });
    yield_now().await;
    let abort = task.abort_handle();
    thread::spawn(move || abort.abort()).join().unwrap();
    assert!(task.await.is_err_and(|error| error.is_cancelled()));
    assert_eq!(dropped.get(), 1);
}

#[test]
fn a_set_runs_local_tasks() {
    with_each(flavours(), |runtime| {
        let set = LocalSet::new();
        set.block_on(
            &runtime,
            local_tasks_sleep_spawn_and_are_woken_from_outside(),
        );
        set.block_on(
            &runtime,
            an_abort_from_another_thread_drops_the_task_at_home(),
        );
    });
}

#[test]
fn a_local_runtime_runs_local_tasks() {
    within(HANG, || {
        let runtime = LocalRuntime::new().unwrap();
        runtime.block_on(local_tasks_sleep_spawn_and_are_woken_from_outside());
        runtime.block_on(an_abort_from_another_thread_drops_the_task_at_home());
        let turned = runtime.spawn_local(local_tasks_sleep_spawn_and_are_woken_from_outside());
        while !turned.is_finished() {
            runtime.turn(Duration::MAX);
        }
        runtime.block_on(turned).unwrap();
    });
}

#[test]
fn awaiting_a_set_waits_for_its_tasks_and_theirs() {
    with_each(flavours(), |runtime| {
        let (set, order) = (LocalSet::new(), Rc::new(RefCell::new(Vec::new())));
        for number in 0..200 {
            let order = order.clone();
            set.spawn_local(async move {
                order.borrow_mut().push(number);
                spawn_local(async move { order.borrow_mut().push(200 + number) });
            });
        }
        runtime.block_on(set);
        assert!(order.take().into_iter().eq(0..400));
    });
}

#[test]
fn a_local_task_that_always_yields_starves_no_timer_or_task() {
    with_each(flavours(), |runtime| {
        let set = LocalSet::new();
        set.spawn_local(keep_yielding());
        let work = async { fusee::spawn(sleep(millis(1))).await };
        set.block_on(&runtime, work).unwrap();
    });
}

#[test]
fn a_local_task_sees_exact_paused_time() {
    with_each(paused(flavours()), |runtime| {
        let slept = LocalSet::new().block_on(&runtime, async {
            let start = Instant::now();
            spawn_local(sleep(HOUR * 2));
            spawn_local(sleep(HOUR)).await.unwrap();
            start.elapsed()
        });
        assert_eq!(slept, HOUR);
    });
}

/// Spawns a task that lends its waker to a thread, which wakes it all through the drop.
fn assert_dropped_at_home_despite_wakes(
    spawn_and_drop: impl Fn(std::pin::Pin<Box<dyn Future<Output = ()>>>),
) {
    for _ in 0..50 {
        let (dropped, (lend, lent)) = (Count::default(), std::sync::mpsc::channel());
        let kept = homebody(&dropped);
        let stop = Count::default();
        thread::scope(|scope| {
            let (stop, _stop) = (&stop, OnDrop(stop.adder()));
            scope.spawn(move || {
                let waker: std::task::Waker = lent.recv().unwrap();
                while stop.get() == 0 {
                    waker.wake_by_ref();
                    thread::yield_now();
                }
            });
            spawn_and_drop(Box::pin(std::future::poll_fn(move |cx| {
                let _ = (&kept, lend.send(cx.waker().clone()));
                std::task::Poll::Pending
            })));
            assert_eq!(dropped.get(), 1);
        });
    }
}

#[test]
fn dropping_a_set_drops_its_tasks_at_home() {
    with_each([current_thread()], |runtime| {
        assert_dropped_at_home_despite_wakes(|future| {
            let set = LocalSet::new();
            set.spawn_local(future);
            set.block_on(&runtime, async { spawn_local(sleep(micros(200))).await })
                .unwrap();
        });
    });
}

#[test]
fn dropping_a_local_runtime_drops_its_tasks_at_home() {
    within(HANG, || {
        assert_dropped_at_home_despite_wakes(|future| {
            let runtime = LocalRuntime::new().unwrap();
            runtime.spawn_local(future);
            runtime
                .block_on(async { spawn_local(sleep(micros(200))).await })
                .unwrap();
        });
    });
}

#[test]
fn another_thread_cannot_spawn_on_a_local_runtime() {
    let runtime = LocalRuntime::new().unwrap();
    let handle = runtime.handle().clone();
    let outsider = thread::spawn(move || {
        let _entered = handle.enter();
        assert_panics_here("LocalSet", || spawn_local(async {}));
    });
    outsider.join().unwrap();
}

#[test]
fn a_run_until_that_ends_leaves_the_others_running() {
    with_each([current_thread(), workers(1)], |runtime| {
        let set = LocalSet::new();
        let nap = || async { spawn_local(sleep(millis(2))).await.unwrap() };
        set.block_on(&runtime, async {
            set.run_until(async {}).await;
            nap().await;
        });
        runtime.block_on(async {
            fusee::join!(biased; set.run_until(nap()), set.run_until(async {}))
        });
    });
}

#[test]
fn a_run_until_that_is_dropped_leaves_no_waker_behind() {
    let (set, token) = (LocalSet::new(), std::sync::Arc::new(()));
    let kept = token.clone();
    let waker = waker_from(move || _ = kept.clone());
    assert!(poll_with(std::pin::pin!(set.run_until(pending::<()>())), &waker).is_pending());
    drop(waker);
    assert_eq!(std::sync::Arc::strong_count(&token), 1);
}
