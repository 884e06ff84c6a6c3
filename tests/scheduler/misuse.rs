//! Misuse panics at the caller's line, says what to do, and harms nothing.

use fusee::runtime::{Builder, Handle};
use fusee::task::{self, LocalSet};
use fusee::time::Duration;

use crate::runtimes::*;

#[test]
fn no_runtime() {
    assert_panics_here("fusee::main", || fusee::spawn(async {}));
    assert_panics_here("fusee::main", || task::spawn_blocking(|| {}));
    assert_panics_here("fusee::main", || Handle::current());
    assert_panics_here("LocalSet", || task::spawn_local(async {}));
    assert_panics_here("try_id", || task::id());
    assert!(Handle::try_current().unwrap_err().is_missing_context());
}

#[test]
fn settings_that_cannot_work() {
    let mut builder = Builder::new_multi_thread();
    assert_panics_here("at least 1", || _ = builder.worker_threads(0));
    assert_panics_here("at least 1", || _ = builder.max_blocking_threads(0));
    assert_panics_here("at least 1", || _ = builder.event_interval(0));
    assert_panics_here("at least 1", || _ = builder.global_queue_interval(0));
    assert_panics_here("at least 1", || _ = builder.max_io_events_per_tick(0));
    assert_panics_here("give one", || _ = builder.name(" "));
    assert_panics_here("longer", || _ = builder.on_stall(Duration::ZERO, |_| {}));
    assert_panics_here("current_thread", || builder.build_local(Default::default()));
    assert_eq!(run_task(&builder.build().unwrap(), async { 7 }), 7);
}

#[test]
fn blocking_on_a_future_in_async_code() {
    as_root_and_task(flavours(), || async {
        let other = current_thread().build().unwrap();
        assert_panics_here(".await", || Handle::current().block_on(async {}));
        assert_panics_here(".await", || other.block_on(async {}));
        assert_panics_here(".await", || other.turn(Duration::ZERO));
        assert_panics_here(".await", || LocalSet::new().block_on(&other, async {}));
        assert_eq!(fusee::spawn(async { 7 }).await.unwrap(), 7);
    });
}

#[test]
fn block_in_place_where_tasks_cannot_move() {
    let test = || async { assert_panics_here("spawn_blocking", || task::block_in_place(|| {})) };
    as_root_and_task([current_thread()], test);
    with_each([workers(1)], |runtime| {
        LocalSet::new().block_on(&runtime, test())
    });
}

#[test]
fn a_socket_with_io_off() {
    let runtime = Builder::new_current_thread().build().unwrap();
    let _entered = runtime.enter();
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    listener.set_nonblocking(true).unwrap();
    assert_panics_here("enable_io", || fusee::net::TcpListener::from_std(listener));
}

#[test]
fn calls_that_do_not_fit_the_runtime() {
    let runtime = workers(2).build().unwrap();
    assert_panics_here("num_workers", || runtime.metrics().worker_poll_count(2));
    assert_panics_here("num_workers", || runtime.metrics().worker_timers(2));
    assert_panics_here("new_current_thread", || runtime.turn(Duration::ZERO));
    #[cfg(unix)]
    assert_panics_here("new_current_thread", || std::os::fd::AsFd::as_fd(&runtime));
}
