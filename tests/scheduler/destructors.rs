//! Destructors of futures, outputs and panic payloads run once, see their runtime, and may do
//! anything.

use std::cell::RefCell;
use std::future::{pending, poll_fn};
use std::panic::resume_unwind;
use std::sync::{Mutex, mpsc};
use std::task::{Poll, Waker};
use std::thread;

use fusee::runtime::{Handle, Runtime};
use fusee::sync::oneshot;
use fusee::task::{JoinHandle, yield_now};
use fusee::time::sleep;

use crate::runtimes::*;

/// A value whose destructor wakes a task, spawns one, arms a timer and perhaps panics.
struct Meddler {
    wake: Option<oneshot::Sender<()>>,
    panics: bool,
    /// Gets a message from each drop that reaches its end inside a runtime.
    report: mpsc::Sender<fusee::runtime::Id>,
}

impl Drop for Meddler {
    fn drop(&mut self) {
        let _ = self.wake.take().unwrap().send(());
        fusee::spawn(async {});
        drop(sleep(HOUR));
        self.report.send(Handle::current().id()).unwrap();
        if self.panics {
            panic_quietly();
        }
    }
}

/// Has `dispose` get a meddler dropped, and checks the drop and the workers. `dispose` returns the
/// runtime unless it shut that down.
#[track_caller]
fn assert_dropped_once(dispose: impl Fn(Runtime, Meddler) -> Option<Runtime>) {
    for panics in [false, true] {
        with_each(flavours(), |runtime| {
            let ((wake, woken), (report, reports)) = (oneshot::channel(), mpsc::channel());
            let (id, waiter) = (runtime.handle().id(), runtime.spawn(woken));
            let meddler = Meddler {
                wake: Some(wake),
                panics,
                report,
            };
            if let Some(runtime) = dispose(runtime, meddler) {
                runtime.block_on(waiter).unwrap().unwrap();
                assert_every_worker_runs(&runtime);
            }
            assert_eq!(reports.iter().collect::<Vec<_>>(), [id]);
        });
    }
}

/// Spawns a task that keeps `value` for ever, and returns once it waits.
fn spawn_keeping<T: Send + 'static>(runtime: &Runtime, value: T) -> JoinHandle<()> {
    let (started, has_started) = oneshot::channel();
    let task = runtime.spawn(async move {
        let _value = value;
        started.send(()).unwrap();
        pending().await
    });
    runtime.block_on(has_started).unwrap();
    task
}

/// Spawns a task that ends by calling `end`, and only after its handle has been dropped.
fn spawn_detached<T: Send + 'static>(runtime: &Runtime, end: impl FnOnce() -> T + Send + 'static) {
    let (detached, is_detached) = oneshot::channel();
    drop(runtime.spawn(async move {
        is_detached.await.unwrap();
        end()
    }));
    detached.send(()).unwrap();
}

#[test]
fn a_future_on_completion() {
    assert_dropped_once(|runtime, meddler| {
        let panics = meddler.panics;
        let task = runtime.spawn(poll_fn(move |_| {
            let _kept = &meddler;
            Poll::Ready(())
        }));
        assert_eq!(runtime.block_on(task).is_err(), panics);
        Some(runtime)
    });
}

#[test]
fn a_future_on_abort() {
    assert_dropped_once(|runtime, meddler| {
        let (panics, task) = (meddler.panics, spawn_keeping(&runtime, meddler));
        task.abort();
        assert_eq!(runtime.block_on(task).unwrap_err().is_panic(), panics);
        Some(runtime)
    });
}

#[test]
fn a_future_aborted_before_its_first_poll() {
    assert_dropped_once(|runtime, meddler| {
        let task = runtime.spawn(async move {
            let _kept = meddler;
            pending::<()>().await;
        });
        task.abort();
        runtime.block_on(task).unwrap_err();
        Some(runtime)
    });
}

#[test]
fn a_future_that_nothing_can_wake_on_shutdown() {
    assert_dropped_once(|runtime, meddler| {
        spawn_keeping(&runtime, meddler);
        None
    });
}

#[test]
fn a_future_that_is_queued_on_shutdown() {
    assert_dropped_once(|runtime, meddler| {
        runtime.spawn(async move {
            let _kept = meddler;
            keep_yielding().await;
        });
        None
    });
}

#[test]
fn a_future_spawned_after_shutdown() {
    assert_dropped_once(|runtime, meddler| {
        let handle = runtime.handle().clone();
        drop(runtime);
        assert!(handle.spawn(async move { drop(meddler) }).is_finished());
        None
    });
}

#[test]
fn a_blocking_job_spawned_after_shutdown() {
    assert_dropped_once(|runtime, meddler| {
        let handle = runtime.handle().clone();
        drop(runtime);
        assert!(handle.spawn_blocking(move || drop(meddler)).is_finished());
        None
    });
}

#[test]
fn an_output_that_nobody_takes() {
    assert_dropped_once(|runtime, meddler| {
        spawn_detached(&runtime, move || meddler);
        Some(runtime)
    });
}

#[test]
fn the_output_of_a_blocking_job_that_nobody_takes() {
    assert_dropped_once(|runtime, meddler| {
        let (detached, is_detached) = mpsc::channel::<()>();
        drop(runtime.spawn_blocking(move || (is_detached.recv(), meddler)));
        drop(detached);
        Some(runtime)
    });
}

#[test]
fn a_panic_payload_that_nobody_takes() {
    assert_dropped_once(|runtime, meddler| {
        spawn_detached::<()>(&runtime, move || resume_unwind(Box::new(meddler)));
        Some(runtime)
    });
}

#[test]
fn a_join_waker_that_panics_costs_neither_the_output_nor_a_worker() {
    with_each(flavours(), |runtime| {
        let (go, may_go) = oneshot::channel();
        let mut task = std::pin::pin!(runtime.spawn(may_go));
        let (woken, is_woken) = mpsc::channel();
        let waker = waker_from(move || {
            woken.send(()).unwrap();
            panic_quietly()
        });
        assert!(poll_with(task.as_mut(), &waker).is_pending());
        go.send(7).unwrap();
        runtime.block_on(async {
            while is_woken.try_recv().is_err() {
                yield_now().await;
            }
        });
        assert_every_worker_runs(&runtime);
        assert_eq!(runtime.block_on(task).unwrap(), Ok(7));
    });
}

#[test]
fn a_long_chain_of_tasks_that_wake_each_other_as_they_are_dropped_does_not_overflow_the_stack() {
    with_each(flavours(), |runtime| {
        let (dropped, (_first, mut previous)) = (Count::default(), oneshot::channel::<()>());
        for _ in 0..20_000 {
            let (sender, receiver) = oneshot::channel();
            let awaited = std::mem::replace(&mut previous, receiver);
            let kept = (sender, OnDrop(dropped.adder()));
            runtime.spawn(async move { (awaited.await, pending::<()>().await, kept) });
        }
        run_task(&runtime, yield_now());
        drop(runtime);
        assert_eq!(dropped.get(), 20_000);
    });
}

#[test]
fn a_thread_local_destructor_can_wake_spawn_and_cancel() {
    type LastWords = OnDrop<Box<dyn Fn()>>;
    thread_local! {
        static LAST_WORDS: RefCell<Option<LastWords>> = const { RefCell::new(None) };
    }
    with_each(flavours(), |runtime| {
        let ((wake, woken), spawned) = (oneshot::channel(), Count::default());
        let (waiter, handle) = (runtime.spawn(woken), runtime.handle().clone());
        let spawned_here = spawned.clone();
        let thread = thread::spawn(move || {
            let timer = {
                let _entered = handle.enter();
                arm(HOUR, Waker::noop())
            };
            let (kept, inner) = (Mutex::new(Some((wake, timer))), handle.clone());
            LAST_WORDS.set(Some(OnDrop(Box::new(move || {
                let (wake, _) = kept.lock().unwrap().take().unwrap();
                let add = spawned_here.adder();
                let _entered = inner.enter();
                fusee::spawn(async move { add() });
                wake.send(()).unwrap();
            }))));
            // The runtime's own thread-locals come later, and so are torn down first.
            handle.block_on(async {});
        });
        runtime.block_on(async {
            waiter.await.unwrap().unwrap();
            while spawned.get() == 0 {
                yield_now().await;
            }
        });
        thread.join().unwrap();
        assert_eq!(runtime.metrics().timers().live(), 0);
    });
}
