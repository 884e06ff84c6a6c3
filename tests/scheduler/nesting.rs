//! Guards, executors and runtimes inside each other.

use std::future::pending;
use std::pin::pin;
use std::rc::Rc;
use std::sync::{Arc, mpsc};
use std::task::Poll;

use fusee::runtime::Handle;
use fusee::sync::oneshot;
use fusee::task::{LocalSet, block_in_place, coop, spawn_local, yield_now};
use fusee::time::sleep;
use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;

use crate::runtimes::*;

#[test]
fn a_guard_that_is_forgotten_in_a_job_or_a_hook_holds_no_thread() {
    let other = current_thread().build().unwrap();
    let (handle, mut builder) = (other.handle().clone(), workers(1));
    builder
        .max_blocking_threads(1)
        .on_thread_start(move || std::mem::forget(handle.enter()));
    with_each([builder], |runtime| {
        let handle = other.handle().clone();
        runtime.spawn_blocking(move || std::mem::forget(handle.enter()));
        let job = runtime.spawn_blocking(|| Handle::current().id());
        assert_eq!(runtime.block_on(job).unwrap(), runtime.handle().id());
        assert_eq!(
            run_task(&runtime, async { Handle::current().id() }),
            runtime.handle().id()
        );
    });
}

#[test]
fn guards_that_are_dropped_out_of_turn_panic_and_leave_the_thread_as_it_was() {
    with_each([workers(1)], |runtime| {
        let other = current_thread().build().unwrap();
        let misuse = |handle: Handle| {
            let (first, _second) = (handle.enter(), handle.enter());
            drop(first);
        };
        assert!(panic_message(|| misuse(other.handle().clone())).contains("out of turn"));
        assert!(Handle::try_current().is_err());
        let handle = other.handle().clone();
        let job = runtime.spawn_blocking(move || misuse(handle));
        assert!(runtime.block_on(job).unwrap_err().is_panic());
    });
}

#[test]
fn a_hook_or_a_waker_can_block_on_another_runtime() {
    let (inner, runs) = (
        Arc::new(current_thread().build().unwrap()),
        Count::default(),
    );
    let visit = {
        let (inner, add) = (inner.clone(), runs.adder());
        Arc::new(move || {
            block_in_place(|| inner.block_on(inner.spawn(yield_now()))).unwrap();
            add();
        })
    };
    let (mut hooked, hook) = (workers(1), visit.clone());
    hooked.on_thread_park(move || hook());
    with_each([hooked], |_runtime| eventually(|| runs.get() > 0));

    with_each([workers(1)], |runtime| {
        let (_entered, before, visit) = (runtime.enter(), runs.get(), visit.clone());
        let _timer = arm(millis(20), &waker_from(move || visit()));
        eventually(|| runs.get() > before);
        run_task(&runtime, yield_now());
        run_task(&inner, yield_now());
    });
}

#[test]
fn block_in_place_runs_in_a_block_on_that_drives_no_worker() {
    with_each([current_thread()], |runtime| {
        assert_eq!(runtime.handle().block_on(async { block_in_place(|| 7) }), 7);
    });
}

#[test]
fn a_destructor_at_shutdown_can_block_on_a_sleep() {
    let finished = Count::default();
    let builders = [workers(1), workers(2)]
        .into_iter()
        .chain(paused([workers(1)]));
    with_each(builders.chain([current_thread()]), |runtime| {
        let (before, add) = (finished.get(), finished.adder());
        let on_drop = OnDrop(move || {
            block_in_place(|| Handle::current().block_on(async { sleep(millis(5)).await }));
            add();
        });
        runtime.spawn(async move { (pending::<()>().await, on_drop) });
        run_task(&runtime, yield_now());
        drop(runtime);
        assert_eq!(finished.get(), before + 1);
    });
}

#[test]
fn a_task_that_comes_back_from_block_in_place_after_shutdown_is_cancelled_at_its_sleep() {
    with_each([workers(1)], |runtime| {
        let ((release, released), (enter, entered)) = (mpsc::channel::<()>(), mpsc::channel());
        let task = runtime.spawn(async move {
            block_in_place(|| (enter.send(()), released.recv()).0).unwrap();
            sleep(HOUR).await;
        });
        entered.recv().unwrap();
        let fired = Count::default();
        let _timer = {
            let _entered = runtime.enter();
            arm(HOUR, &waker_from(fired.adder()))
        };
        runtime.shutdown_background();
        // Closing the wheels wakes it.
        eventually(|| fired.get() == 1);
        drop(release);
        let outcome = current_thread().build().unwrap().block_on(task);
        assert!(outcome.unwrap_err().is_cancelled());
    });
}

#[test]
fn run_until_inside_tasks_of_the_same_set_finishes() {
    with_each(flavours(), |runtime| {
        let set = Rc::new(LocalSet::new());
        let nest = |set: Rc<LocalSet>| async move {
            set.run_until(async { spawn_local(sleep(millis(1))).await })
                .await
                .unwrap();
            spawn_local(sleep(millis(1))).await.unwrap();
        };
        let tasks: Vec<_> = (0..3000)
            .map(|_| set.spawn_local(nest(set.clone())))
            .collect();
        tasks
            .into_iter()
            .for_each(|task| set.block_on(&runtime, task).unwrap());
    });
}

#[test]
fn a_set_goes_on_when_one_of_two_futures_that_poll_it_finishes() {
    with_each([current_thread()], |runtime| {
        let set = LocalSet::new();
        let await_local =
            |length| set.run_until(async move { spawn_local(sleep(length)).await.unwrap() });
        let both = FuturesUnordered::from_iter([await_local(millis(20)), await_local(millis(1))]);
        assert_eq!(runtime.block_on(both.count()), 2);
    });
}

/// An executor that knows nothing of the budget.
fn foreign_block_on<F: Future>(future: F) -> F::Output {
    let (mut future, thread) = (pin!(future), std::thread::current());
    let waker = waker_from(move || thread.unpark());
    loop {
        match poll_with(future.as_mut(), &waker) {
            Poll::Ready(output) => return output,
            Poll::Pending => std::thread::park(),
        }
    }
}

#[test]
fn a_foreign_executor_in_a_task_outlasts_the_budget() {
    as_root_and_task(flavours(), || async {
        for number in 0..1000 {
            let (sender, receiver) = oneshot::channel();
            sender.send(number).unwrap();
            assert_eq!(foreign_block_on(receiver), Ok(number));
            foreign_block_on(coop::consume_budget());
        }
    });
}

#[test]
fn a_task_with_very_many_ready_futures_still_yields() {
    as_task(one_worker(), || async {
        let ran = fusee::spawn(async {});
        let hog = std::future::poll_fn(|cx| {
            while (0..20_000)
                .filter(|_| pin!(coop::consume_budget()).poll(cx).is_ready())
                .count()
                > 0
            {}
            if ran.is_finished() {
                Poll::Ready(())
            } else {
                Poll::Pending
            }
        });
        hog.await;
    });
}
