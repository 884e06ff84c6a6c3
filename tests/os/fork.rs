//! A forked child beside its parent's live runtime.

use std::io::{Read, Write};
use std::os::unix::net::UnixStream;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::Duration;

use fusee::io::{AsyncReadExt, AsyncWriteExt};
use fusee::runtime::Runtime;
use fusee::signal::unix::{SignalKind, signal};
use rustix::process::{Pid, WaitOptions, waitpid};

use crate::process::{cat, shell};
use crate::runtimes::{eventually, rescuing_workers};
use crate::signal::raise;
use crate::support::{in_child_process, within};
use crate::{HANG, occupy_pool, poll_once, run};

/// Runs `body` in a forked child, which exits as programs do. Returns a check that it succeeded.
fn fork(body: impl FnOnce()) -> Box<dyn FnOnce()> {
    // SAFETY: the child uses only what is under test, and the allocator, which libc keeps sound.
    let Some(child) = Pid::from_raw(unsafe { libc::fork() }) else {
        // SAFETY: neither call touches memory of ours. The alarm ends a child that hangs.
        unsafe {
            libc::alarm(30);
            libc::exit(catch_unwind(AssertUnwindSafe(body)).is_err().into());
        }
    };
    Box::new(move || {
        let wait = || waitpid(Some(child), WaitOptions::empty());
        let (_, status) = rustix::io::retry_on_intr(wait).unwrap().unwrap();
        assert_eq!(status.exit_status(), Some(0), "{status:?}");
    })
}

fn threaded() -> Runtime {
    rescuing_workers(3).build().unwrap()
}

async fn use_everything() {
    let (sender, receiver) = fusee::sync::oneshot::channel();
    fusee::spawn(async {
        fusee::time::sleep(Duration::from_micros(200)).await;
        sender
            .send(fusee::fs::metadata("/").await.unwrap())
            .unwrap();
    });
    assert!(receiver.await.unwrap().is_dir());
    let (mut near, mut far) = fusee::net::UnixStream::pair().unwrap();
    near.write_u8(7).await.unwrap();
    assert_eq!(far.read_u8().await.unwrap(), 7);
}

#[test]
fn a_child_builds_its_own_runtime_beside_a_busy_one() {
    in_child_process(|| {
        let parents = threaded();
        for _ in 0..2 {
            parents.spawn(async {
                loop {
                    use_everything().await;
                }
            });
        }
        parents.block_on(use_everything());
        for _ in 0..30 {
            fork(|| threaded().block_on(use_everything()))();
        }
    });
}

#[test]
fn a_child_that_drops_what_it_inherited_harms_no_parent() {
    in_child_process(|| {
        let place = tempfile::NamedTempFile::new().unwrap();
        for runtime in [threaded(), crate::runtime()] {
            let ((ours, mut peer), (tasks, mut tasks_peer)) =
                (UnixStream::pair().unwrap(), UnixStream::pair().unwrap());
            let (socket, reader, file, child) = runtime.block_on(async {
                let [socket, mut tasks] = [ours, tasks].map(|std| {
                    std.set_nonblocking(true).unwrap();
                    fusee::net::UnixStream::from_std(std).unwrap()
                });
                let reader = fusee::spawn(async move { tasks.read_u8().await });
                let child = shell("exec sleep 600").kill_on_drop(true).spawn().unwrap();
                let mut file = fusee::fs::File::create(&place).await.unwrap();
                file.write_all(b"once").await.unwrap();
                (socket, reader, file, child)
            });
            let mut inherited = Some((runtime, socket, reader, file, child));
            fork(|| drop(inherited.take()))();

            let (runtime, mut socket, reader, mut file, mut child) = inherited.unwrap();
            let check = async {
                assert!(poll_once(socket.read_u8()).is_pending());
                peer.write_all(b"a").unwrap();
                tasks_peer.write_all(b"b").unwrap();
                assert_eq!(socket.read_u8().await.unwrap(), b'a');
                assert_eq!(reader.await.unwrap().unwrap(), b'b');
                file.flush().await.unwrap();
                assert_eq!(child.try_wait().unwrap(), None);
                use_everything().await;
            };
            within(HANG, || runtime.block_on(check));
            assert_eq!(std::fs::read(&place).unwrap(), b"once");
        }
    });
}

#[test]
fn a_child_repeats_no_write_that_its_parent_has_queued() {
    in_child_process(|| {
        let place = tempfile::NamedTempFile::new().unwrap();
        run(async {
            let mut file = fusee::fs::File::create(&place).await.unwrap();
            let _busy = occupy_pool();
            file.write_all(b"once").await.unwrap();
            let mut file = Some(file);
            fork(|| drop(file.take()))();
        });
        assert_eq!(std::fs::read(&place).unwrap(), b"once");
    });
}

#[test]
fn each_process_hears_its_own_signals_only() {
    const OLD: SignalKind = SignalKind::user_defined1();
    const NEW: SignalKind = SignalKind::user_defined2();
    in_child_process(|| {
        let parents = threaded();
        let mut old = parents.block_on(async { signal(OLD).unwrap() });
        let hear_own = |old: &mut fusee::signal::unix::Signal, rounds| {
            run(async {
                let mut new = signal(NEW).unwrap();
                for _ in 0..rounds {
                    assert!(poll_once(old.recv()).is_pending());
                    [OLD, NEW].into_iter().for_each(raise);
                    assert_eq!((old.recv().await, new.recv().await), (Some(()), Some(())));
                }
            })
        };
        let check_child = fork(|| hear_own(&mut old, 1000));
        hear_own(&mut old, 500);
        check_child();
        assert!(poll_once(old.recv()).is_pending());
    });
}

#[test]
fn a_child_reaps_its_own_dropped_children() {
    let drop_and_see_reaped = || {
        let pid = run(async {
            let mut child = cat();
            let (pid, _input) = (crate::reaping::pid_of(&child), child.stdin.take());
            drop(child);
            pid
        });
        eventually(|| crate::reaping::is_reaped(pid));
    };
    in_child_process(|| {
        drop_and_see_reaped();
        fork(drop_and_see_reaped)();
        drop_and_see_reaped();
    });
}

#[test]
fn a_child_has_its_streams_though_the_parents_threads_are_stuck_in_them() {
    /// Puts a new socket in the place of a standard stream, and returns its other end.
    fn redirect(stream: i32) -> UnixStream {
        let (near, far) = UnixStream::pair().unwrap();
        // SAFETY: a standard stream stays open, and `near` is.
        let replaced = unsafe { libc::dup2(std::os::fd::AsRawFd::as_raw_fd(&near), stream) };
        assert_eq!(replaced, stream);
        far
    }

    in_child_process(|| {
        let (_silent, mut stalled) = (redirect(0), redirect(1));
        let (mut input, mut output) = (fusee::io::stdin(), fusee::io::stdout());
        let parents = threaded();
        parents.block_on(async {
            let moment = Duration::from_millis(100);
            fusee::time::timeout(moment, input.read_u8())
                .await
                .unwrap_err();
            output.write_all(&vec![b'x'; 2 << 20]).await.unwrap();
        });
        stalled.read_exact(&mut [0]).unwrap();
        fork(|| {
            let (mut typed, mut shown) = (redirect(0), redirect(1));
            typed.write_all(b"c").unwrap();
            run(async {
                output
                    .write_u8(input.read_u8().await.unwrap())
                    .await
                    .unwrap()
            });
            let mut bytes = [0; 2];
            assert_eq!((shown.read(&mut bytes).unwrap(), bytes[0]), (1, b'c'));
        })();
        // The harness could not print its verdict.
        std::process::exit(0);
    });
}
