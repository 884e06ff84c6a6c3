//! The pool of blocking threads, and `block_in_place`.

use std::sync::{Arc, Barrier, mpsc};
use std::thread;

use fusee::runtime::{Builder, Handle, Runtime};
use fusee::task::{self, block_in_place, spawn_blocking, yield_now};
use fusee::time::{Duration, sleep};

use crate::runtimes::*;

/// Runs jobs that can only finish together.
fn meet(runtime: &Runtime, count: usize) {
    let submit = |barrier: Arc<Barrier>| runtime.spawn_blocking(move || _ = barrier.wait());
    let barriers = std::iter::repeat_n(Arc::new(Barrier::new(count)), count);
    for job in barriers.map(submit).collect::<Vec<_>>() {
        runtime.block_on(job).unwrap();
    }
}

/// A runtime whose only threads are its pool's, and a count of those.
fn counted_pool(cap: usize, keep_alive: Duration) -> (Builder, impl Fn() -> usize) {
    let (mut builder, (started, stopped)) = (current_thread(), <(Count, Count)>::default());
    builder
        .max_blocking_threads(cap)
        .thread_keep_alive(keep_alive)
        .on_thread_start(started.adder())
        .on_thread_stop(stopped.adder());
    let threads = move || {
        let stopped = stopped.get();
        started.get() - stopped
    };
    (builder, threads)
}

#[test]
fn jobs_submitted_as_idle_threads_retire_all_get_a_thread() {
    let (builder, _) = counted_pool(3, micros(200));
    with_each([builder], |runtime| {
        for step in 0..200 {
            meet(&runtime, 3);
            compute_for(micros(step * 2));
        }
    });
}

#[test]
fn the_pool_grows_to_its_cap_and_no_further() {
    let (builder, threads) = counted_pool(4, HOUR);
    with_each([builder], |runtime| {
        let (started, released) = <(Count, Count)>::default();
        let jobs = [(); 12].map(|()| {
            let (started, released) = (started.clone(), released.clone());
            runtime.spawn_blocking(move || {
                started.add();
                eventually(|| released.get() == 1);
            })
        });
        eventually(|| started.get() >= 4);
        thread::sleep(millis(20));
        assert_eq!((started.get(), threads()), (4, 4));
        released.add();
        for job in jobs {
            runtime.block_on(job).unwrap();
        }
        assert_eq!(threads(), 4);
    });
}

#[test]
fn after_a_burst_a_trickle_lets_the_pool_shrink() {
    let (builder, threads) = counted_pool(16, millis(100));
    with_each([builder], |runtime| {
        meet(&runtime, 16);
        eventually(|| {
            meet(&runtime, 1);
            threads() <= 2
        });
        eventually(|| threads() == 0);
        meet(&runtime, 16);
    });
}

#[test]
fn a_job_that_panics_or_is_aborted_costs_no_thread() {
    let (builder, threads) = counted_pool(1, HOUR);
    with_each([builder], |runtime| {
        let (release, released) = mpsc::channel::<()>();
        let panicking = runtime.spawn_blocking(move || {
            released.recv().unwrap_err();
            panic_quietly()
        });
        let queued = runtime.spawn_blocking(|| {});
        queued.abort();
        drop(release);
        assert!(runtime.block_on(panicking).unwrap_err().is_panic());
        assert!(runtime.block_on(queued).unwrap_err().is_cancelled());
        meet(&runtime, 1);
        assert_eq!(threads(), 1);
    });
}

#[test]
fn a_job_can_spawn_sleep_and_block_on() {
    as_task(flavours(), || async {
        let job = spawn_blocking(|| {
            Handle::current().block_on(async {
                sleep(micros(100)).await;
                fusee::spawn(async { 7 }).await.unwrap()
            })
        });
        assert_eq!(job.await.unwrap(), 7);
    });
}

#[test]
fn the_only_workers_tasks_timers_and_sockets_carry_on_during_block_in_place() {
    as_task([workers(1)], || async {
        let ((near, mut far), (report, ran)) = (socket_pair(), mpsc::channel());
        fusee::spawn(async move {
            sleep(millis(2)).await;
            report.send(()).unwrap();
            near.readable().await.unwrap();
            report.send(()).unwrap();
        });
        yield_now().await;
        block_in_place(|| {
            ran.recv().unwrap();
            std::io::Write::write_all(&mut far, &[0]).unwrap();
            ran.recv().unwrap();
        });
    });
}

#[test]
fn more_tasks_than_workers_or_the_cap_can_block_in_place_at_once() {
    let builders = configured([workers(1), workers(2)], |builder| {
        builder.max_blocking_threads(1)
    });
    with_each(builders, |runtime| {
        let barrier = Arc::new(Barrier::new(10));
        let tasks = [(); 10].map(|()| {
            let barrier = barrier.clone();
            runtime.spawn(async move {
                for _ in 0..20 {
                    block_in_place(|| barrier.wait());
                    sleep(micros(10)).await;
                }
            })
        });
        for task in tasks {
            runtime.block_on(task).unwrap();
        }
        assert_every_worker_runs(&runtime);
    });
}

#[test]
fn block_in_place_nests_and_keeps_the_tasks_id() {
    as_root_and_task([workers(1), workers(2)], || async {
        let id = task::try_id();
        let inner = block_in_place(|| {
            assert_eq!(block_in_place(task::try_id), id);
            Handle::current().block_on(async {
                sleep(micros(100)).await;
                block_in_place(|| 7)
            })
        });
        assert_eq!((inner, task::try_id()), (7, id));
    });
    assert_eq!(
        block_in_place(|| "outside any runtime"),
        "outside any runtime"
    );
}

#[test]
fn a_panic_in_block_in_place_loses_no_worker() {
    with_each([workers(1), workers(2)], |runtime| {
        for pause in [Duration::ZERO, millis(5)] {
            let task = runtime.spawn(async move {
                block_in_place(|| {
                    thread::sleep(pause);
                    panic_quietly()
                });
            });
            assert!(runtime.block_on(task).unwrap_err().is_panic());
            assert_every_worker_runs(&runtime);
        }
    });
}
