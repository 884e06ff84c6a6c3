//! `Builder::enable_tokio_compat`: each runtime is reachable from the other, and they end together.

use std::future::pending;
use std::sync::{Arc, mpsc};
use std::thread;
use std::time::Duration;

use fusee::runtime::{Builder, Handle, Runtime};
use fusee::sync::oneshot;
use futures_util::FutureExt;

use crate::harness::*;
use crate::support::{in_child_process, within};

const MOMENT: Duration = Duration::from_millis(1);

fn both_flavours(test: impl Fn(Runtime)) {
    for mut builder in [Builder::new_current_thread(), two_workers()] {
        within(HANG, || {
            test(builder.enable_all().enable_tokio_compat().build().unwrap())
        });
    }
}

/// Uses Tokio's tasks, timers and sockets.
async fn use_tokio() {
    tokio::spawn(tokio::time::sleep(MOMENT)).await.unwrap();
    let socket = tokio::net::UdpSocket::bind("127.0.0.1:0").await.unwrap();
    socket
        .send_to(b"ping", socket.local_addr().unwrap())
        .await
        .unwrap();
    assert_eq!(socket.recv(&mut [0; 8]).await.unwrap(), 4);
}

/// Uses fusee's tasks, timers and sockets.
async fn use_fusee() {
    fusee::spawn(fusee::time::sleep(MOMENT)).await.unwrap();
    fusee::time::sleep(MOMENT).await;
    let (listener, address) = listen().await;
    let _client = send(address, "ping").await;
    read_past(&mut listener.accept().await.unwrap().0, "ping").await;
}

/// When dropped, reports whether it could reach both runtimes.
struct Probe(mpsc::Sender<bool>);

impl Drop for Probe {
    fn drop(&mut self) {
        let reachable =
            Handle::try_current().is_ok() && tokio::runtime::Handle::try_current().is_ok();
        if reachable {
            tokio::spawn(async {});
            fusee::spawn(async {});
        }
        self.0.send(reachable).unwrap();
    }
}

async fn hold<T>(value: T) {
    let _held = value;
    pending::<()>().await;
}

#[test]
fn tokio_is_off_unless_asked_for() {
    native(async { assert!(tokio::runtime::Handle::try_current().is_err()) });
}

#[fusee::test(tokio_compat = true)]
async fn the_attribute_turns_it_on() {
    use_tokio().await;
}

#[test]
fn tokio_works_wherever_fusee_runs_code() {
    both_flavours(|runtime| {
        runtime.block_on(async {
            use_tokio().await;
            fusee::spawn(use_tokio()).await.unwrap();
            let job = fusee::task::spawn_blocking(|| tokio::spawn(use_tokio()));
            job.await.unwrap().await.unwrap();
            let local = fusee::task::LocalSet::new();
            local
                .run_until(async { fusee::task::spawn_local(use_tokio()).await.unwrap() })
                .await;
        });
        thread::scope(|scope| {
            scope.spawn(|| runtime.handle().block_on(use_tokio()));
        });

        let entered = runtime.enter();
        let task = tokio::spawn(use_tokio());
        drop(entered);
        assert!(tokio::runtime::Handle::try_current().is_err());
        runtime.block_on(task).unwrap();
    });
}

#[test]
fn tokio_works_in_and_after_block_in_place() {
    compat(async {
        fusee::task::block_in_place(|| Handle::current().block_on(use_tokio()));
        use_tokio().await;
    });
}

#[test]
fn fusee_works_in_tokios_tasks_and_blocking_jobs() {
    both_flavours(|runtime| {
        runtime.block_on(async {
            tokio::spawn(use_fusee()).await.unwrap();
            let job = tokio::task::spawn_blocking(|| fusee::spawn(use_fusee()));
            job.await.unwrap().await.unwrap();
        });
    });
}

#[test]
fn an_always_ready_channel_still_yields() {
    both_flavours(|runtime| {
        runtime.block_on(async {
            let spinners = [(); 2].map(|()| {
                fusee::spawn(async {
                    let (sender, mut receiver) = fusee::sync::mpsc::unbounded_channel();
                    loop {
                        sender.send(()).unwrap();
                        receiver.recv().await;
                    }
                })
            });
            fusee::spawn(fusee::time::sleep(10 * MOMENT)).await.unwrap();
            for spinner in spinners {
                spinner.abort();
                assert!(spinner.await.unwrap_err().is_cancelled());
            }
        });
    });
}

#[test]
fn destructors_reach_both_runtimes_on_abort_and_at_shutdown() {
    both_flavours(|runtime| {
        let (probe, reports) = mpsc::channel();
        runtime.block_on(async {
            fusee::spawn(hold(Probe(probe.clone()))).abort();
            fusee::spawn(hold(Probe(probe.clone())));
            tokio::spawn(hold(Probe(probe.clone())));
            fusee::time::sleep(MOMENT).await;
        });
        runtime.spawn(hold(Probe(probe)));
        drop(runtime);
        assert_eq!(reports.try_iter().collect::<Vec<_>>(), [true; 4]);
    });
}

#[test]
fn shutdown_cancels_tasks_before_the_other_runtimes_timers_can_fail_them() {
    const HOUR: Duration = Duration::from_secs(3600);
    for _ in 0..20 {
        both_flavours(|runtime| {
            let (on_tokio, on_fusee) = runtime.block_on(async {
                let on_tokio = tokio::spawn(fusee::time::sleep(HOUR));
                let on_fusee = fusee::spawn(tokio::time::sleep(HOUR));
                use_tokio().await;
                (on_tokio, on_fusee)
            });
            drop(runtime);
            assert!(on_tokio.now_or_never().unwrap().unwrap_err().is_cancelled());
            assert!(on_fusee.now_or_never().unwrap().unwrap_err().is_cancelled());
        });
    }
}

#[test]
fn shutdown_frees_and_awaits_blocking_jobs_that_wait_for_the_other_runtime() {
    both_flavours(|runtime| {
        let (progress, steps) = mpsc::channel();
        let entered = runtime.enter();

        let (alive, dropped) = oneshot::channel::<()>();
        tokio::spawn(hold(alive));
        let report = progress.clone();
        fusee::task::spawn_blocking(move || {
            report.send("started").unwrap();
            dropped.blocking_recv().unwrap_err();
            report.send("finished").unwrap();
        });

        let (listener, _) = runtime.block_on(listen());
        tokio::task::spawn_blocking(move || {
            progress.send("started").unwrap();
            Handle::current().block_on(listener.accept()).unwrap_err();
            progress.send("finished").unwrap();
        });

        drop(entered);
        assert!(steps.iter().take(2).eq(["started"; 2]));
        drop(runtime);
        assert!(steps.try_iter().eq(["finished"; 2]));
    });
}

#[test]
fn the_runtime_can_be_dropped_from_either_kind_of_task() {
    type Job = Box<dyn FnOnce() + Send>;
    let places: [fn(Job); 4] = [
        |job| drop(tokio::spawn(async { job() })),
        |job| drop(tokio::task::spawn_blocking(job)),
        |job| drop(fusee::spawn(async { job() })),
        |job| drop(fusee::task::spawn_blocking(job)),
    ];
    for place in places {
        let runtime = two_workers().enable_tokio_compat().build().unwrap();
        let handle = runtime.handle().clone();
        let _entered = handle.enter();
        let (report, reports) = mpsc::channel();
        tokio::spawn(hold(Probe(report.clone())));
        place(Box::new(move || {
            drop(runtime);
            report.send(true).unwrap();
        }));
        for _ in 0..2 {
            assert_eq!(reports.recv_timeout(HANG), Ok(true));
        }
    }
}

#[test]
fn the_runtime_can_be_dropped_inside_another_tokio_runtime() {
    both_flavours(|runtime| {
        let (probe, reports) = mpsc::channel();
        runtime.block_on(async { drop(tokio::spawn(hold(Probe(probe)))) });
        let outer = tokio::runtime::Builder::new_current_thread()
            .build()
            .unwrap();
        outer.block_on(async { drop(runtime) });
        assert_eq!(reports.try_recv(), Ok(true));
    });
}

#[test]
fn a_shutdown_timeout_covers_tokios_blocking_jobs() {
    both_flavours(|runtime| {
        let (started, has_started) = mpsc::channel();
        let (_release, released) = mpsc::channel::<()>();
        let entered = runtime.enter();
        tokio::task::spawn_blocking(move || (started.send(()), released.recv()));
        drop(entered);
        has_started.recv().unwrap();
        runtime.shutdown_timeout(10 * MOMENT);
    });
}

#[test]
fn no_thread_descriptor_or_memory_outlives_the_runtime() {
    let cycle = || {
        let token = Arc::new(());
        let held = Arc::clone(&token);
        let mut builder = two_workers();
        builder.on_thread_start(move || drop(Arc::clone(&held)));
        let runtime = builder.enable_tokio_compat().build().unwrap();
        runtime.block_on(async {
            use_tokio().await;
            tokio::task::spawn_blocking(|| ()).await.unwrap();
            tokio::spawn(hold(Handle::current()));
            fusee::spawn(hold(tokio::runtime::Handle::current()));
        });
        drop((runtime, builder));
        assert_eq!(
            Arc::strong_count(&token),
            1,
            "the runtime's settings leaked"
        );
    };
    in_child_process(|| {
        let threads = count_own("task");
        // Tokio opens one pair of sockets for signals, once, for the whole process.
        cycle();
        let descriptors = count_own("fd");
        for _ in 0..50 {
            cycle();
            assert_eq!(count_own("fd"), descriptors);
        }
        // A joined thread can stay in the kernel's list for a moment.
        while count_own("task") > threads {
            thread::sleep(MOMENT);
        }
    });
}
