//! Programs that compile on Tokio for reasons that no signature shows. The compiler is the check.
//!
//! These are the kinds that programs meet. `.ci/upstream api` asks the same of every public item,
//! and compiles this file on Tokio too.

#![deny(warnings)]

use std::cell::Cell;
use std::marker::PhantomPinned;
use std::panic::{RefUnwindSafe, UnwindSafe};
use std::rc::Rc;
use std::time::Duration;

use fusee::io::{AsyncReadExt, AsyncWriteExt};
use fusee::runtime::Builder;
use fusee::sync::{MappedMutexGuard, Mutex, RwLockReadGuard, RwLockWriteGuard, mpsc};
use fusee::task::{JoinHandle, JoinSet, LocalSet};

#[test]
fn a_runtime_may_end_before_its_guard() {
    let runtime = Builder::new_current_thread().build().unwrap();
    let _guard = runtime.enter();
    runtime.shutdown_timeout(Duration::ZERO);
}

#[test]
fn a_read_or_a_write_borrows_only_until_its_last_use() {
    let (mut stream, mut buffer) = (std::io::Cursor::new(Vec::new()), [0; 4]);
    let _read = stream.read(&mut buffer);
    let _write = stream.write_all(&buffer);
    let _exact = stream.read_exact(&mut buffer);
}

#[test]
fn a_future_captures_no_more_than_it_needs() {
    fn is_static(_: impl Future + 'static) {}
    is_static(std::sync::Arc::new(Mutex::new(())).lock_owned());
    is_static(mpsc::channel::<()>(1).0.reserve_owned());
    is_static(fusee::fs::read(String::new()));
    is_static(fusee::net::TcpStream::connect(String::new()));
    is_static(fusee::signal::ctrl_c());
}

#[allow(dead_code)]
mod lifetimes {
    use super::*;

    fn a_handle_is_covariant<'a>(handle: JoinHandle<&'static str>) -> JoinHandle<&'a str> {
        handle
    }

    fn a_guard_implies_that_its_value_outlives_it<'a, T, U>(
        _: RwLockReadGuard<'a, T>,
        _: MappedMutexGuard<'a, U>,
    ) {
        let _: Option<(&'a T, &'a U)> = None;
    }
}

#[test]
fn auto_traits_do_not_depend_on_more_than_they_must() {
    fn is_shared<T: Send + Sync>() {}
    fn is_unpin<T: Unpin>() {}
    is_shared::<Mutex<Cell<u8>>>();
    is_shared::<mpsc::Receiver<Cell<u8>>>();
    is_shared::<JoinHandle<Cell<u8>>>();
    is_shared::<fusee::task::JoinError>();
    is_shared::<fusee::task::LocalKey<Rc<u8>>>();
    is_unpin::<JoinHandle<PhantomPinned>>();
    is_unpin::<mpsc::Receiver<PhantomPinned>>();
}

#[test]
fn what_may_cross_catch_unwind() {
    fn by_value<T: UnwindSafe>() {}
    fn by_reference<T: RefUnwindSafe>() {}
    fn either_way<T: UnwindSafe + RefUnwindSafe>() {}
    either_way::<JoinSet<&Cell<u8>>>();
    by_value::<fusee::fs::File>();
    by_reference::<RwLockWriteGuard<'_, u8>>();
    fn future_too(_: impl Future + UnwindSafe + RefUnwindSafe) {}
    future_too(fusee::fs::read(""));
    either_way::<fusee::io::Stdin>();
    either_way::<fusee::io::Stdout>();
    either_way::<fusee::io::Stderr>();
}

#[test]
fn no_result_must_be_used_that_tokio_lets_go() {
    LocalSet::new().enter();
    mpsc::channel::<()>(1).0.downgrade().upgrade();
}
