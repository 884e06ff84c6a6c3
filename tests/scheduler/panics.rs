//! `unhandled_panic` shuts a runtime down.

use std::future::pending;

use fusee::runtime::{Builder, UnhandledPanic};

use crate::runtimes::*;

fn strict() -> [Builder; 3] {
    configured(flavours(), |builder| {
        builder.unhandled_panic(UnhandledPanic::ShutdownRuntime)
    })
}

#[test]
fn every_task_is_cancelled_and_every_caller_panics_then_and_later() {
    with_each(strict(), |runtime| {
        let bystander = runtime.spawn(pending::<()>());
        std::thread::scope(|scope| {
            let other =
                scope.spawn(|| panic_message(|| runtime.handle().block_on(pending::<()>())));
            runtime.spawn(async { panic_quietly() });
            assert_panics_here("unhandled_panic", || runtime.block_on(pending::<()>()));
            assert!(other.join().unwrap().contains("unhandled_panic"));
        });
        eventually(|| bystander.is_finished());
        assert!(runtime.spawn(async {}).is_finished());
        assert_panics_here("unhandled_panic", || runtime.block_on(async {}));
    });
}

#[test]
fn an_abort_or_a_blocking_jobs_panic_is_not_one() {
    as_root_and_task(strict(), || async {
        let task = fusee::spawn(pending::<()>());
        task.abort();
        assert!(task.await.unwrap_err().is_cancelled());
        let job = fusee::task::spawn_blocking(|| panic_quietly());
        assert!(job.await.unwrap_err().is_panic());
        fusee::spawn(async {}).await.unwrap();
    });
}
