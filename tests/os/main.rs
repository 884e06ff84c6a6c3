//! Files, the standard streams, child processes, signals, the blocking pool and fork.

#[cfg(unix)]
mod devices;
mod file;
#[cfg(unix)]
mod fork;
#[path = "../support/heap.rs"]
mod heap;
mod paths;
#[cfg(unix)]
mod paused_clock;
mod pool;
#[cfg(unix)]
mod process;
#[cfg(unix)]
mod reaping;
#[path = "../support/runtimes.rs"]
mod runtimes;
#[cfg(unix)]
mod signal;
mod stdio;
#[path = "../support/mod.rs"]
mod support;

use std::pin::pin;
use std::sync::mpsc;
use std::task::{Context, Poll, Waker};

use fusee::runtime::Runtime;

use self::runtimes::{HANG, current_thread};

/// One worker and one pool thread, so that a test decides the order of events.
fn runtime() -> Runtime {
    current_thread().max_blocking_threads(1).build().unwrap()
}

fn run<T>(test: impl Future<Output = T>) -> T {
    support::within(HANG, || runtime().block_on(test))
}

/// Holds the pool's only thread until the result is dropped.
fn occupy_pool() -> mpsc::Sender<()> {
    let (release, released) = mpsc::channel();
    let (started, has_started) = mpsc::channel();
    fusee::task::spawn_blocking(move || {
        started.send(()).unwrap();
        let _ = released.recv();
    });
    has_started.recv().unwrap();
    release
}

/// Returns when the pool's only thread has run all earlier jobs.
async fn drain_pool() {
    fusee::task::spawn_blocking(|| ()).await.unwrap();
}

/// Polls `future` once and drops it.
fn poll_once<T>(future: impl Future<Output = T>) -> Poll<T> {
    pin!(future).poll(&mut Context::from_waker(Waker::noop()))
}

#[test]
fn handles_and_futures_can_cross_threads() {
    fn is_plain<T: Send + Sync + Unpin>() {}
    fn is_shareable(_: impl Send + Sync) {}
    fn outlives_its_command(_: impl Send + 'static) {}

    is_plain::<(fusee::fs::File, fusee::fs::ReadDir, fusee::fs::DirEntry)>();
    is_plain::<(fusee::io::Stdin, fusee::io::Stdout, fusee::io::Stderr)>();
    is_plain::<(fusee::process::Command, fusee::process::Child)>();
    is_shareable(fusee::signal::ctrl_c());
    is_shareable(fusee::fs::write("", String::new()));
    is_shareable(fusee::fs::File::from_std(tempfile::tempfile().unwrap()).try_clone());
    run(async { outlives_its_command(fusee::process::Command::new("no such program").output()) });
}
