//! A runtime can be dropped anywhere, and what outlives it stays usable.

use std::future::pending;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, mpsc};
use std::thread;

use fusee::runtime::Runtime;
use fusee::sync::{Notify, oneshot};
use fusee::task::{block_in_place, yield_now};
use fusee::time::sleep;

use crate::runtimes::*;

/// Has `dispose` drop a runtime with a waiting task, and checks that the task goes too.
#[track_caller]
fn assert_can_be_dropped<const N: usize>(
    builders: [fusee::runtime::Builder; N],
    dispose: impl Fn(Runtime),
) {
    with_each(builders, |runtime| {
        let dropped = Count::default();
        let on_drop = OnDrop(dropped.adder());
        let sleeper = runtime.spawn(async move { (sleep(HOUR).await, on_drop) });
        run_task(&runtime, yield_now());
        dispose(runtime);
        let outcome = current_thread().build().unwrap().block_on(sleeper);
        assert!(outcome.is_err_and(|error| error.is_cancelled()));
        assert_eq!(dropped.get(), 1);
    });
}

#[test]
fn inside_a_task_of_another_runtime() {
    for mut host in flavours() {
        let host = host.build().unwrap();
        assert_can_be_dropped(flavours(), |runtime| {
            let id = host.handle().id();
            run_task(&host, async move {
                drop(runtime);
                assert_eq!(fusee::runtime::Handle::current().id(), id);
                sleep(micros(10)).await;
            });
        });
    }
}

#[test]
fn inside_its_own_task() {
    assert_can_be_dropped([workers(1), rescuing_workers(4)], |runtime| {
        let ((report, survived), handle) = (mpsc::channel(), runtime.handle().clone());
        handle.spawn(async move {
            drop(runtime);
            report.send(())
        });
        survived.recv().unwrap();
    });
}

#[test]
fn inside_its_own_block_in_place() {
    assert_can_be_dropped([workers(1), rescuing_workers(4)], |runtime| {
        let ((report, survived), handle) = (mpsc::channel(), runtime.handle().clone());
        handle.spawn(async move {
            block_in_place(|| drop(runtime));
            report.send(())
        });
        survived.recv().unwrap();
    });
}

#[test]
fn inside_its_own_blocking_job() {
    assert_can_be_dropped(flavours(), |runtime| {
        let handle = runtime.handle().clone();
        let job = handle.spawn_blocking(move || drop(runtime));
        handle.block_on(job).unwrap();
    });
}

#[test]
fn while_unwinding() {
    assert_can_be_dropped(flavours(), |runtime| {
        let unwind = move || {
            let runtime = runtime;
            runtime.block_on(async { panic_quietly() })
        };
        let payload = catch_unwind(AssertUnwindSafe(unwind)).unwrap_err();
        assert_eq!(payload.downcast_ref(), Some(&"deliberate"));
    });
}

#[test]
fn a_runtime_still_works_after_a_panic_in_block_on() {
    with_each(flavours(), |runtime| {
        let sleeper = runtime.spawn(async { sleep(millis(5)).await });
        panic_message(|| {
            runtime.block_on(async {
                yield_now().await;
                panic_quietly()
            })
        });
        runtime.block_on(sleeper).unwrap();
    });
}

#[test]
fn handles_and_wakers_outlive_their_runtime() {
    with_each(flavours(), |runtime| {
        let (lend, lent) = oneshot::channel();
        let waiting = runtime.spawn(async move {
            let waker = std::future::poll_fn(|cx| cx.waker().clone().into()).await;
            lend.send(waker).unwrap();
            pending::<()>().await;
        });
        let finished = runtime.spawn(async { 7 });
        let waker: std::task::Waker = runtime.block_on(async {
            while !finished.is_finished() {
                yield_now().await;
            }
            lent.await.unwrap()
        });
        let handle = runtime.handle().clone();
        drop(runtime);
        waker.wake();
        waiting.abort();
        assert!(handle.block_on(waiting).unwrap_err().is_cancelled());
        assert_eq!(handle.block_on(finished).unwrap(), 7);
    });
}

#[test]
fn a_drop_waits_for_started_blocking_jobs_and_cancels_the_rest() {
    let builders = configured(flavours(), |builder| builder.max_blocking_threads(1));
    with_each(builders, |runtime| {
        let (steps, (cancelled, is_cancelled)) = (Count::default(), mpsc::channel::<()>());
        let step = steps.adder();
        runtime.spawn_blocking(move || {
            step();
            is_cancelled.recv().unwrap_err();
            thread::sleep(millis(10));
            step();
        });
        runtime.spawn_blocking(move || cancelled.send(()));
        eventually(|| steps.get() == 1);
        drop(runtime);
        assert_eq!(steps.get(), 2);
    });
}

#[test]
fn a_timeout_or_a_background_shutdown_leaves_stuck_threads_and_drops_the_other_tasks() {
    let endings = [Runtime::shutdown_background, |runtime: Runtime| {
        runtime.shutdown_timeout(millis(5))
    }];
    for end in endings {
        with_each([workers(2)], |runtime| {
            let (stuck, released, dropped) = <(Count, Count, Count)>::default();
            let (is_stuck, is_released) = (stuck.clone(), released.clone());
            let block = move || {
                is_stuck.add();
                eventually(|| is_released.get() == 1);
                is_stuck.add();
            };
            let on_drop = OnDrop(dropped.adder());
            runtime.spawn(async move { (sleep(HOUR).await, on_drop) });
            runtime.spawn_blocking(block.clone());
            runtime.spawn(async move { block() });
            eventually(|| stuck.get() == 2);
            end(runtime);
            eventually(|| dropped.get() == 1);
            released.add();
            eventually(|| stuck.get() == 4);
        });
    }
}

/// Keeps a worker inside one poll, where it runs errands, until the last clone is dropped.
#[derive(Clone)]
struct StuckWorker(mpsc::Sender<Box<dyn FnOnce() + Send>>);

impl StuckWorker {
    fn of(runtime: &Runtime) -> Self {
        let (sender, errands) = mpsc::channel();
        let stuck = Self(sender);
        runtime.spawn(async move { errands.into_iter().for_each(|errand| errand()) });
        stuck.run(|| {});
        stuck
    }

    fn run(&self, errand: impl FnOnce() + Send + 'static) {
        let (report, done) = mpsc::channel();
        let errand = move || {
            errand();
            report.send(()).unwrap();
        };
        self.0.send(Box::new(errand)).unwrap();
        done.recv().unwrap();
    }

    /// Spawns a task that owns `guard`, and returns once another worker has polled it.
    fn spawn_waiter(&self, guard: impl Send + 'static, bell: Arc<Notify>) {
        let (report, polled) = mpsc::channel();
        self.run(move || {
            fusee::spawn(async move {
                let _guard = guard;
                report.send(()).unwrap();
                bell.notified().await;
            });
        });
        polled.recv().unwrap();
    }
}

#[test]
fn a_task_that_a_stuck_worker_wakes_during_shutdown_does_not_wait_for_it() {
    with_each([rescuing_workers(3)], |runtime| {
        let (stuck, dropped) = (
            [(); 2].map(|()| StuckWorker::of(&runtime)),
            Count::default(),
        );
        // Either worker's tasks may be dropped first, so each wakes one of the other's.
        for (spawner, waker) in [(&stuck[0], stuck[1].clone()), (&stuck[1], stuck[0].clone())] {
            let bell = Arc::new(Notify::new());
            let rung = bell.clone();
            let ring = OnDrop(move || {
                let rung = rung.clone();
                waker.run(move || rung.notify_one());
            });
            spawner.spawn_waiter(ring, Arc::default());
            spawner.spawn_waiter(OnDrop(dropped.adder()), bell);
        }
        runtime.shutdown_background();
        eventually(|| dropped.get() == 2);
    });
}

#[test]
fn a_wake_that_the_closed_injector_refuses_drops_no_task_inside_the_waker() {
    for is_on_worker in [true, false] {
        with_each([rescuing_workers(2)], |runtime| {
            let (stuck, bell) = (StuckWorker::of(&runtime), Arc::new(Notify::new()));
            let (dropped, polled, dropped_in_waker) = <(Count, Count, Count)>::default();
            let (rung, seen, faults) = (bell.clone(), dropped.clone(), dropped_in_waker.clone());
            let ring = move || {
                rung.notify_one();
                (seen.get() > 0).then(|| faults.add());
            };
            let waker = stuck.clone();
            let ring = OnDrop(move || match is_on_worker {
                true => waker.run(ring.clone()),
                false => ring(),
            });
            stuck.spawn_waiter(ring, Arc::default());
            let (on_drop, note_poll) = (OnDrop(dropped.adder()), polled.adder());
            // A high task always passes through the injector.
            stuck.run(move || {
                let high = fusee::task::Builder::new().priority(fusee::task::Priority::High);
                let task = async move { (note_poll(), bell.notified().await, on_drop) };
                high.spawn(task).unwrap();
            });
            eventually(|| polled.get() == 1);
            runtime.shutdown_background();
            eventually(|| dropped.get() == 1);
            stuck.run(|| {});
            assert_eq!(dropped_in_waker.get(), 0);
        });
    }
}

#[test]
fn tasks_spawned_from_outside_during_shutdown_are_all_dropped() {
    for _ in 0..10 {
        with_each(flavours(), |runtime| {
            let ((spawned, dropped), handle) =
                (<(Count, Count)>::default(), runtime.handle().clone());
            thread::scope(|scope| {
                scope.spawn(|| {
                    for on_drop in (0..500).map(|_| OnDrop(dropped.adder())) {
                        handle.spawn(async move { (pending::<()>().await, on_drop) });
                        spawned.add();
                    }
                });
                eventually(|| spawned.get() > 0);
                drop(runtime);
            });
            assert_eq!(dropped.get(), 500);
        });
    }
}

#[test]
fn a_worker_that_is_handed_over_after_shutdown_starts_no_task() {
    with_each([workers(1)], |runtime| {
        let (started, (report, running)) = (Count::default(), mpsc::channel());
        let ((go_on, told), (alive, cancelled)) = (mpsc::channel(), mpsc::channel::<()>());
        let add = started.adder();
        let blocker = runtime.spawn(async move {
            fusee::spawn(async move { (add(), drop(alive)) });
            report.send(()).unwrap();
            told.recv().unwrap();
            block_in_place(|| cancelled.recv()).unwrap_err();
        });
        running.recv().unwrap();
        runtime.shutdown_background();
        go_on.send(()).unwrap();
        eventually(|| blocker.is_finished());
        assert_eq!(started.get(), 0);
    });
}
