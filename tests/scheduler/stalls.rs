//! `on_stall` says who held a worker.

use std::sync::mpsc;
use std::thread;

use fusee::runtime::{Builder, Stall};
use fusee::task::{block_in_place, spawn_blocking, yield_now};
use fusee::time::{Duration, sleep};

use crate::runtimes::*;

fn reporting(limit: Duration) -> ([Builder; 4], mpsc::Receiver<Stall>) {
    let (report, reports) = mpsc::channel();
    let builders = [
        current_thread(),
        workers(1),
        workers(4),
        rescuing_workers(2),
    ];
    let builders = configured(builders, |builder| {
        let report = report.clone();
        builder.on_stall(limit, move |stall| _ = report.send(stall))
    });
    (builders, reports)
}

#[test]
fn it_names_the_task_and_its_line_while_the_task_is_still_stuck() {
    let (builders, reports) = reporting(millis(20));
    let reports = std::sync::Arc::new(std::sync::Mutex::new(reports));
    with_each(builders, |runtime| {
        let reports = reports.clone();
        let stuck = async move { reports.lock().unwrap().recv().unwrap() };
        let (task, line) = (runtime.spawn(stuck), line!());
        let id = task.id();
        let stall = runtime.block_on(task).unwrap();
        assert_eq!(stall.task_id(), id);
        assert!(stall.held_for() > millis(20));
        let place = format!("{}:{line}:", file!());
        assert!(stall.spawned_at().to_string().starts_with(&place));
        assert!(stall.to_string().contains(&place));
    });
}

#[test]
fn each_stall_is_reported_once_however_long_or_short() {
    let (builders, reports) = reporting(millis(2));
    with_each(builders, |runtime| {
        run_task(&runtime, async {
            // Every poll is a stall, so a slow machine can add none.
            for length in [micros(2200), millis(30), micros(2200), millis(3)] {
                thread::sleep(length);
                yield_now().await;
            }
            thread::sleep(millis(3));
        });
        drop(runtime);
        assert_eq!(reports.try_iter().count(), 5);
    });
}

#[test]
fn waiting_and_permitted_blocking_are_not_stalls() {
    let (builders, reports) = reporting(millis(20));
    with_each(builders, |runtime| {
        let can_hand_over = runtime.metrics().num_workers() > 1;
        // A slow machine stalls a poll now and then.
        assert_best_within(0, || {
            runtime.block_on(async { thread::sleep(millis(30)) });
            run_task(&runtime, async move {
                sleep(millis(30)).await;
                spawn_blocking(|| thread::sleep(millis(30))).await.unwrap();
                if can_hand_over {
                    block_in_place(|| thread::sleep(millis(30)));
                }
            });
            reports.try_iter().count()
        });
    });
}

#[test]
fn blocking_after_block_in_place_has_returned_the_worker_is_a_stall() {
    let (report, reports) = mpsc::channel();
    let mut builder = workers(1);
    builder.on_stall(millis(2), move |stall| _ = report.send(stall));
    with_each([builder], |runtime| {
        // A short call usually gets its worker back before another thread takes it.
        eventually(|| {
            run_task(&runtime, async {
                block_in_place(|| {});
                thread::sleep(millis(10));
            });
            reports.try_recv().is_ok()
        });
    });
}

#[test]
fn a_hook_that_panics_stops_neither_reports_nor_rescue() {
    let (reported, mut builder) = (Count::default(), rescuing_workers(2));
    let add = reported.adder();
    builder.on_stall(millis(1), move |_| {
        add();
        panic_quietly();
    });
    with_each([builder], |runtime| {
        for _ in 0..3 {
            let (reported, before) = (reported.clone(), reported.get());
            run_task(&runtime, async move {
                eventually(|| reported.get() > before);
                let fired = Count::default();
                let _timer = arm(millis(2), &waker_from(fired.adder()));
                eventually(|| fired.get() == 1);
            });
        }
    });
}

#[test]
fn it_gives_the_tasks_name_and_still_reports_while_the_runtime_is_dropped() {
    let ((report, stalls), mut builder) = (mpsc::channel(), workers(2));
    builder.on_stall(millis(20), move |stall| _ = report.send(stall));
    let (runtime, (enter, entered)) = (builder.build().unwrap(), mpsc::channel());
    // It ends only if the report comes while the drop waits for it.
    let stuck = async move { (enter.send(()), stalls.recv().unwrap()).1 };
    let task = fusee::task::Builder::new()
        .name("import")
        .spawn_on(stuck, runtime.handle());
    entered.recv().unwrap();
    crate::support::within(HANG, || drop(runtime));
    let stall = current_thread()
        .build()
        .unwrap()
        .block_on(task.unwrap())
        .unwrap();
    assert_eq!(stall.task_name(), Some("import"));
    assert!(stall.to_string().contains(r#" "import", spawned at "#));
}
