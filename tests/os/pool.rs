//! The blocking pool: slow start hooks, refused threads, and work that nobody waits for.

use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Barrier};

use fusee::runtime::Builder;
use fusee::task::spawn_blocking;

use crate::support::{in_child_process, within};
use crate::{HANG, drain_pool, heap, occupy_pool, poll_once, run};

#[test]
fn the_threads_of_a_burst_start_side_by_side() {
    // Neither a hook nor a job ends until all have begun.
    let [hooks, jobs] = [(); 2].map(|()| Arc::new(Barrier::new(64)));
    let mut builder = Builder::new_current_thread();
    builder.on_thread_start(move || _ = hooks.wait());
    within(HANG, || {
        builder.build().unwrap().block_on(async {
            let start = |jobs: Arc<Barrier>| spawn_blocking(move || jobs.wait());
            for job in Vec::from_iter(std::iter::repeat_n(jobs, 64).map(start)) {
                job.await.unwrap();
            }
        })
    });
}

#[test]
fn no_job_waits_for_a_start_hook_while_a_thread_is_idle() {
    let (threads, release) = (AtomicUsize::new(0), Arc::new(Barrier::new(2)));
    let (mut builder, in_hook) = (Builder::new_current_thread(), release.clone());
    builder.on_thread_start(move || {
        if threads.fetch_add(1, SeqCst) == 1 {
            in_hook.wait();
        }
    });
    within(HANG, || {
        builder
            .max_blocking_threads(2)
            .build()
            .unwrap()
            .block_on(async {
                let busy = occupy_pool();
                let second = spawn_blocking(|| ());
                drop(busy);
                second.await.unwrap();
                for _ in 0..3 {
                    std::thread::sleep(std::time::Duration::from_millis(10));
                    drain_pool().await;
                }
                release.wait();
            })
    });
}

#[cfg(target_os = "linux")]
#[test]
fn beside_block_in_place_jobs_wait_for_a_thread_when_no_more_can_be_had() {
    use fusee::task::block_in_place;
    use rustix::process::{Resource, getrlimit, setrlimit};

    const STACK: u64 = 1 << 30;
    in_child_process(|| {
        within(HANG, || {
            let mut builder = Builder::new_multi_thread();
            builder.worker_threads(1).thread_stack_size(STACK as usize);
            let runtime = builder.build().unwrap();
            let pages = std::fs::read_to_string("/proc/self/statm").unwrap();
            let pages: u64 = pages.split(' ').next().unwrap().parse().unwrap();
            // SAFETY: the call touches no memory.
            let page = unsafe { libc::sysconf(libc::_SC_PAGESIZE) } as u64;
            let mut limit = getrlimit(Resource::As);
            limit.current = Some(pages * page + STACK + STACK / 2);
            setrlimit(Resource::As, limit).unwrap();

            let test = runtime.spawn(async {
                // The pool's one thread takes over the worker, so no job is running.
                let jobs = block_in_place(|| {
                    let worker_has_moved = fusee::spawn(async {});
                    crate::runtimes::eventually(|| worker_has_moved.is_finished());
                    [1, 2, 3].map(|number| spawn_blocking(move || number))
                });
                for (job, number) in jobs.into_iter().zip(1..) {
                    assert_eq!(job.await.unwrap(), number);
                }

                let _busy = occupy_pool();
                let before = heap::bytes_in_use();
                (0..2000).for_each(|_| block_in_place(|| ()));
                assert!(heap::bytes_in_use() < before + 8000);
            });
            runtime.block_on(test).unwrap();
        })
    });
}

#[test]
fn abandoned_look_ups_and_reads_leave_the_queue_and_the_heap() {
    in_child_process(|| {
        run(async {
            let busy = occupy_pool();
            let first = spawn_blocking(|| ());
            let before = heap::bytes_in_use();
            let mut look_ups = Vec::from_iter(
                (0..20_000).map(|_| Box::pin(fusee::net::lookup_host("localhost:80"))),
            );
            assert!(look_ups.iter_mut().all(|it| poll_once(it).is_pending()));
            let last = spawn_blocking(|| ());
            fastrand::Rng::with_seed(1).shuffle(&mut look_ups);
            drop(look_ups);
            for _ in 0..2000 {
                assert!(poll_once(fusee::fs::read("Cargo.toml")).is_pending());
                assert!(poll_once(fusee::fs::File::open("Cargo.toml")).is_pending());
                let mut file = fusee::fs::File::from(std::fs::File::open("Cargo.toml").unwrap());
                assert!(poll_once(fusee::io::AsyncReadExt::read_u8(&mut file)).is_pending());
            }
            assert!(heap::bytes_in_use() < before + 300_000);
            drop(busy);
            first.await.unwrap();
            last.await.unwrap();
        })
    });
}

#[test]
fn an_abandoned_change_still_takes_effect() {
    run(async {
        let folder = tempfile::tempdir().unwrap();
        let [written, created, cut] = ["a", "b", "c"].map(|name| folder.path().join(name));
        let file = fusee::fs::File::create(&cut).await.unwrap();
        let busy = occupy_pool();
        assert!(poll_once(fusee::fs::write(&written, "kept")).is_pending());
        assert!(poll_once(fusee::fs::File::create(&created)).is_pending());
        assert!(poll_once(file.set_len(3)).is_pending());
        drop((file, busy));
        drain_pool().await;
        let contents = [written, created, cut].map(|path| std::fs::read_to_string(path).unwrap());
        assert_eq!(contents, ["kept", "", "\0\0\0"]);
    });
}

#[test]
fn shutdown_runs_the_jobs_within_the_limit_though_their_threads_have_yet_to_come() {
    let (mut builder, release) = (Builder::new_current_thread(), Arc::new(Barrier::new(3)));
    let in_hook = release.clone();
    builder.on_thread_start(move || _ = in_hook.wait());
    let runtime = builder.max_blocking_threads(2).build().unwrap();
    let jobs = [(); 3].map(|()| runtime.spawn_blocking(|| ()));
    runtime.shutdown_background();
    release.wait();
    let have_run = jobs.map(|job| run(job).is_ok());
    assert_eq!(have_run, [true, true, false]);
}
