//! Very many tasks, very large ones, and counts that could wrap.

use std::future::pending;

use fusee::task::{LocalSet, yield_now};

use crate::heap::bytes_in_use;
use crate::runtimes::*;
use crate::support::in_child_process;

#[test]
fn memory_follows_the_live_tasks() {
    in_child_process(|| {
        with_each([current_thread(), workers(2)], |runtime| {
            let before = bytes_in_use();
            let _stayer = run_task(&runtime, async {
                let burst =
                    || (0..repeats(200_000, 4_000_000)).map(|_| fusee::spawn(pending::<()>()));
                let mut tasks: Vec<_> = burst().collect();
                fusee::spawn(yield_now()).await.unwrap();
                let stayer = tasks.pop();
                tasks.iter().for_each(|task| task.abort());
                for task in tasks {
                    task.await.unwrap_err();
                }
                stayer
            });
            eventually(|| bytes_in_use() < before + (8 << 20));
        });
    });
}

#[test]
fn a_future_of_a_fifth_of_the_stack_can_be_spawned_in_any_build() {
    const SIZE: usize = 400 << 10;
    fn large() -> impl Future<Output = u8> {
        let ballast = [7; SIZE];
        std::future::poll_fn(move |_| {
            std::task::Poll::Ready(std::hint::black_box(&ballast)[SIZE - 1])
        })
    }
    // These calling conventions make one more copy of it for each call.
    let copies = if cfg!(any(windows, target_arch = "x86")) {
        8
    } else {
        5
    };
    let small_stack = std::thread::Builder::new().stack_size(SIZE * copies + (64 << 10));
    let spawner = small_stack.spawn(|| {
        let (runtime, set) = (current_thread().build().unwrap(), LocalSet::new());
        let (_entered, _in_set) = (runtime.enter(), set.enter());
        let spawns: [&dyn Fn() -> _; 3] = [
            &|| fusee::spawn(large()),
            &|| runtime.spawn(large()),
            &|| fusee::task::spawn_local(large()),
        ];
        spawns.map(|spawn| set.block_on(&runtime, spawn()).unwrap())
    });
    assert_eq!(spawner.unwrap().join().unwrap(), [7; 3]);
}

#[cfg(all(unix, target_pointer_width = "32"))]
#[test]
fn leaked_wakers_end_in_an_abort_before_their_count_wraps() {
    use std::os::unix::process::ExitStatusExt;

    use crate::support::{current_test_command, is_child_process, wait_or_kill};

    if !is_child_process() {
        let status = wait_or_kill(&mut current_test_command().spawn().unwrap());
        return assert_eq!(status.unwrap().signal(), Some(libc::SIGABRT));
    }
    let mut polls = 0;
    as_task([current_thread()], move || {
        std::future::poll_fn(move |cx| {
            (0..200).for_each(|_| std::mem::forget(cx.waker().clone()));
            let waker = cx.waker().clone();
            fusee::spawn(async { waker.wake() });
            polls += 1;
            if polls * 200 < 1 << 25 {
                std::task::Poll::Pending
            } else {
                std::task::Poll::Ready(())
            }
        })
    });
}
