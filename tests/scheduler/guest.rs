//! A runtime costs its host nothing while idle, and leaves nothing behind.
//!
//! Each test counts something of the whole process's, so it runs in a child.

use std::fs;
use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use fusee::runtime::Runtime;
use fusee::task::{JoinSet, spawn_blocking, yield_now};
use fusee::time::{interval, sleep};
use rustix::process::{Resource, getrlimit, setrlimit};
use rustix::thread::current_timer_slack;

use crate::heap;
use crate::runtimes::*;
use crate::support::in_child_process;

fn entries(folder: &str) -> Vec<std::path::PathBuf> {
    let entries = fs::read_dir(folder).unwrap();
    entries.map(|entry| entry.unwrap().path()).collect()
}

fn threads_and_descriptors() -> [usize; 2] {
    ["task", "fd"].map(count_own)
}

fn number_after(label: &str, text: &str) -> u64 {
    let line = text.lines().find_map(|line| line.strip_prefix(label));
    let number = line.unwrap().split_whitespace().next();
    number.unwrap().parse().unwrap()
}

/// How many times the runtime's threads go to sleep during `work`.
fn sleeps_during(work: impl FnOnce()) -> u64 {
    let total = || -> u64 {
        let statuses = entries("/proc/self/task").into_iter();
        let statuses = statuses.filter_map(|thread| fs::read_to_string(thread.join("status")).ok());
        let ours = statuses.filter(|status| status.starts_with("Name:\tfusee-"));
        ours.map(|status| number_after("voluntary_ctxt_switches:", &status))
            .sum()
    };
    // A thread has its name only once it has started.
    eventually(|| total() > 0);
    let before = total();
    work();
    total().saturating_sub(before)
}

#[track_caller]
fn assert_falls_silent(runtime: &Runtime) {
    await_parked(runtime);
    let metrics = runtime.metrics();
    let parks = || (0..metrics.num_workers()).map(|worker| metrics.worker_park_count(worker));
    // The first tries may see a trailing wake.
    assert_best_within(0, || {
        let before: u64 = parks().sum();
        let sleeps = sleeps_during(|| thread::sleep(millis(300)));
        sleeps + parks().sum::<u64>() - before
    });
}

#[test]
fn an_idle_runtime_never_wakes() {
    in_child_process(|| {
        with_each([1, 4, 32].map(rescuing_workers), |runtime| {
            assert_falls_silent(&runtime);
            let _pair = runtime.block_on(async { socket_pair() });
            runtime.spawn(async { sleep(HOUR).await });
            run_task(&runtime, async {
                for _ in 0..100 {
                    sleep(micros(50)).await;
                }
            });
            assert_falls_silent(&runtime);
        });
    });
}

#[test]
fn a_stall_hook_does_not_wake_an_idle_runtime() {
    in_child_process(|| {
        let builders = configured([current_thread(), rescuing_workers(2)], |builder| {
            builder.on_stall(millis(1), |_| {})
        });
        with_each(builders, |runtime| {
            run_task(&runtime, async { sleep(millis(1)).await });
            let idle = || thread::sleep(millis(100));
            assert_best_within(0, || sleeps_during(idle));
        });
    });
}

#[test]
fn the_cost_of_a_tick_does_not_grow_with_the_workers() {
    const TICKS: u64 = 10;
    // On the portable back end, starting the lookout's alarm wakes its thread, which then sleeps twice.
    const A_TICK: u64 = if cfg!(fusee_portable) { 4 } else { 2 };
    in_child_process(|| {
        with_each([1, 4, 32].map(rescuing_workers), |runtime| {
            let tick = || async {
                let mut ticks = interval(millis(10));
                for _ in 0..=TICKS {
                    ticks.tick().await;
                }
            };
            let ticking = || run_task(&runtime, tick());
            assert_best_within(A_TICK * TICKS, || sleeps_during(ticking));
        });
    });
}

/// Checks how often the workers park for each tick of a task that joins `children`, and then computes.
#[track_caller]
fn assert_parks_a_tick(ticks: u64, children: usize, computing: Duration, most: u64) {
    with_each([rescuing_workers(2)], |runtime| {
        let metrics = runtime.metrics();
        let parks = || metrics.worker_park_count(0) + metrics.worker_park_count(1);
        assert_best_within(most * ticks + 4, || {
            let before = parks();
            run_task(&runtime, async move {
                for _ in 0..ticks {
                    sleep(millis(5)).await;
                    let tasks: JoinSet<_> = (0..children).map(|_| async {}).collect();
                    tasks.join_all().await;
                    compute_for(computing);
                }
            });
            parks() - before
        });
    });
}

#[test]
fn a_lone_spawn_wakes_no_other_worker() {
    assert_parks_a_tick(8, 1, Duration::ZERO, 1);
}

#[test]
fn a_few_spawns_after_a_lull_wake_another_worker_only_once() {
    // It finds the spawner still awake, which is when it would nap.
    assert_parks_a_tick(20, 2, micros(200), 2);
}

#[test]
fn a_cancelled_deadline_costs_at_most_one_wake() {
    with_each([current_thread()], |runtime| {
        runtime.block_on(async {
            for length in (0..100).map(|step| millis(20 + step)) {
                let _ = poll_once(std::pin::pin!(sleep(length))).await;
            }
            sleep(millis(150)).await;
        });
        assert!(runtime.metrics().worker_park_count(0) <= 2);
    });
}

#[test]
fn many_runtimes_leave_no_task_thread_descriptor_or_memory() {
    in_child_process(|| {
        let (dropped, before) = (Count::default(), threads_and_descriptors());
        let churn = |rounds| {
            for mut builder in (0..rounds).flat_map(|_| [current_thread(), rescuing_workers(2)]) {
                let runtime = builder.build().unwrap();
                let [waits, sleeps] = [(); 2].map(|()| OnDrop(dropped.adder()));
                runtime.spawn(async { (std::future::pending::<()>().await, waits) });
                runtime.spawn(async { (sleep(HOUR).await, sleeps) });
                runtime.spawn_blocking(|| {});
                runtime.block_on(yield_now());
            }
        };
        churn(50);
        let bytes = heap::bytes_in_use();
        let rounds = repeats(300, 2000);
        churn(rounds);
        assert_eq!(dropped.get(), 4 * (50 + rounds));
        // Less than the smallest allocation for each runtime.
        assert!(heap::bytes_in_use() < bytes + 8 * rounds);
        eventually(|| threads_and_descriptors() == before);
    });
}

#[test]
fn a_handle_that_outlives_its_runtime_keeps_no_thread_or_descriptor() {
    in_child_process(|| {
        for mut builder in [current_thread(), rescuing_workers(2)] {
            let before = threads_and_descriptors();
            let runtime = builder.build().unwrap();
            let _kept = (runtime.handle().clone(), runtime.spawn(async {}));
            runtime.block_on(async { sleep(micros(100)).await });
            drop(runtime);
            assert_eq!(threads_and_descriptors()[1], before[1]);
            eventually(|| threads_and_descriptors() == before);
        }
    });
}

#[test]
fn no_descriptor_reaches_a_child_process() {
    in_child_process(|| {
        let inherited = || {
            let infos = entries("/proc/self/fdinfo").into_iter();
            let infos = infos.filter_map(|path| fs::read_to_string(path).ok());
            let octal =
                |info: String| i32::from_str_radix(&number_after("flags:", &info).to_string(), 8);
            infos
                .map(octal)
                .filter(|flags| flags.as_ref().unwrap() & libc::O_CLOEXEC == 0)
                .count()
        };
        let before = inherited();
        let [embedded, threaded] =
            [current_thread(), rescuing_workers(2)].map(|mut builder| builder.build().unwrap());
        std::os::fd::AsFd::as_fd(&embedded);
        for runtime in [&embedded, &threaded] {
            run_task(runtime, async { sleep(micros(100)).await });
        }
        assert_eq!(inherited(), before);
    });
}

#[test]
fn user_code_never_sees_a_changed_timer_slack() {
    let slack = || current_timer_slack().unwrap();
    let hosts = slack();
    let builders = flavours().into_iter().chain([without_io()]);
    as_root_and_task(builders, || async move {
        let sleep_and_look = || async move {
            sleep(micros(300)).await;
            assert_eq!(slack(), hosts);
            assert_eq!(spawn_blocking(slack).await.unwrap(), hosts);
        };
        for task in [(); 20].map(|()| fusee::spawn(sleep_and_look())) {
            task.await.unwrap();
        }
        sleep_and_look().await;
    });
    assert_eq!(slack(), hosts);
}

const HUGE_STACK: u64 = 1 << 30;

/// Leaves the process address space for this many huge stacks, and no more.
fn allow_huge_stacks(count: u64) {
    let status = fs::read_to_string("/proc/self/status").unwrap();
    let mut limit = getrlimit(Resource::As);
    limit.current =
        Some(number_after("VmSize:", &status) * 1024 + count * HUGE_STACK + HUGE_STACK / 2);
    setrlimit(Resource::As, limit).unwrap();
}

#[test]
fn a_thread_refused_in_build_is_an_error_that_leaves_nothing_behind() {
    in_child_process(|| {
        let (before, (started, stopped)) = (threads_and_descriptors(), <(Count, Count)>::default());
        allow_huge_stacks(2);
        let built = rescuing_workers(8)
            .thread_stack_size(HUGE_STACK as usize)
            .on_thread_start(started.adder())
            .on_thread_stop(stopped.adder())
            .build();
        assert!(built.is_err());
        assert_eq!((started.get(), stopped.get()), (2, 2));
        eventually(|| threads_and_descriptors() == before);
    });
}

#[test]
fn a_descriptor_refused_in_build_is_an_error_that_leaves_nothing_behind() {
    in_child_process(|| {
        let (before, usual) = (threads_and_descriptors(), getrlimit(Resource::Nofile));
        let refusals = (0..32).take_while(|&descriptors| {
            let mut limit = usual;
            limit.current = Some(descriptors);
            setrlimit(Resource::Nofile, limit).unwrap();
            let built = rescuing_workers(2).build().map(|runtime| {
                run_task(&runtime, async { sleep(micros(100)).await });
            });
            setrlimit(Resource::Nofile, usual).unwrap();
            eventually(|| threads_and_descriptors() == before);
            built.is_err()
        });
        assert!((4..32).contains(&refusals.count()));
    });
}

#[test]
fn a_job_that_is_refused_a_thread_runs_on_an_existing_one() {
    in_child_process(|| {
        let mut builder = current_thread();
        builder.thread_stack_size(HUGE_STACK as usize);
        with_each([builder], |runtime| {
            allow_huge_stacks(0);
            let dropped = Count::default();
            let on_drop = OnDrop(dropped.adder());
            assert_panics_here("limit", || runtime.spawn_blocking(move || drop(on_drop)));
            assert_eq!(dropped.get(), 1);

            allow_huge_stacks(1);
            let (release, released) = mpsc::channel::<()>();
            let first = runtime.spawn_blocking(move || (released.recv(), thread::current().id()).1);
            let others = [(); 5].map(|()| runtime.spawn_blocking(|| thread::current().id()));
            drop(release);
            let only_thread = runtime.block_on(first).unwrap();
            for job in others {
                assert_eq!(runtime.block_on(job).unwrap(), only_thread);
            }
        });
    });
}

#[test]
fn block_in_place_that_is_refused_a_thread_still_runs() {
    in_child_process(|| {
        let mut builder = rescuing_workers(2);
        builder.thread_stack_size(HUGE_STACK as usize);
        with_each([builder], |runtime| {
            await_parked(&runtime);
            allow_huge_stacks(0);
            run_task(&runtime, async {
                let fired = Count::default();
                let _timer = arm(millis(5), &waker_from(fired.adder()));
                fusee::task::block_in_place(|| eventually(|| fired.get() == 1));
            });
            assert_every_worker_runs(&runtime);
        });
    });
}
