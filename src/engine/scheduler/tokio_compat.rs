//! The Tokio runtime that runs beside a scheduler, for libraries that call Tokio directly.
//!
//! A thread that enters the scheduler enters Tokio too, and Tokio's threads enter the scheduler.
//! A *keeper* thread owns the Tokio runtime, which would panic if dropped in async code.
//!
//! Shutdown goes in an order in which no task finds either runtime's timers or sockets gone:
//!
//! 1. The scheduler's workers drop its tasks, and the last to retire tells the keeper.
//! 2. The keeper drops the Tokio runtime, whose one worker stops polling and drops its tasks.
//! 3. One of those tasks closes the scheduler's drivers as it is dropped. Waiting for step 4 would
//!    deadlock with a blocking job that awaits a fusee timer.
//! 4. The keeper waits for the threads of both runtimes.

use std::cell::RefCell;
use std::num::NonZeroU64;
use std::sync::{Arc, mpsc};
use std::time::Duration;
use std::{io, thread};

use tokio::runtime::{Builder, EnterGuard, Handle, Runtime};

use super::SchedulerRef;
use super::context::{self, Entered};
use crate::engine::blocking::Threads;
use crate::engine::contain::contain;

thread_local! {
    /// Set on Tokio's threads: the id of the scheduler they entered, and the guard.
    static GUEST_OF: RefCell<Option<(NonZeroU64, Entered<'static>)>> = const { RefCell::new(None) };
}

pub(super) struct TokioCompat {
    handle: Handle,
    stop: mpsc::Sender<()>,
    keeper: Arc<Threads>,
}

impl TokioCompat {
    /// Starts Tokio and its keeper. On failure nothing is left behind.
    pub(super) fn start(scheduler: &SchedulerRef) -> io::Result<Self> {
        let (report, built) = mpsc::channel();
        let (stop, stopped) = mpsc::channel();
        let keeper = Arc::new(Threads::default());
        let scheduler = scheduler.branch(None);
        let keep = move || {
            let _entered = context::enter_without_tokio(&scheduler);
            match build(&scheduler) {
                Ok(runtime) => {
                    let _ = report.send(Ok(runtime.handle().clone()));
                    let _ = stopped.recv();
                    let closer = CloseDrivers(scheduler.clone());
                    runtime.spawn(async move {
                        let _closer = closer;
                        std::future::pending::<()>().await;
                    });
                    drop(runtime);
                    scheduler.threads.join_all(Duration::MAX);
                }
                Err(error) => drop(report.send(Err(error))),
            }
        };
        let thread = thread::Builder::new().name("fusee-keeper".into());
        keeper.spawn(thread, || contain(keep))?;

        // Tokio panics if it is refused a thread.
        let refused = |_| Err(io::Error::other("Tokio could not start its worker thread"));
        let handle = built.recv().unwrap_or_else(refused);
        let handle = handle.inspect_err(|_| keeper.join_all(Duration::MAX))?;
        Ok(Self {
            handle,
            stop,
            keeper,
        })
    }

    /// `None` only while this thread is ending, when Tokio cannot be entered any more.
    pub(super) fn enter(&self) -> Option<EnterGuard<'_>> {
        let too_late = Handle::try_current().is_err_and(|error| error.is_thread_local_destroyed());
        (!too_late).then(|| self.handle.enter())
    }

    /// Shuts Tokio down, and after it the scheduler's drivers.
    pub(super) fn stop(&self) {
        let _ = self.stop.send(());
    }

    /// Waits up to `timeout` for the threads of both runtimes, unless this is one of them.
    pub(super) fn join(&self, scheduler: &SchedulerRef, timeout: Duration) {
        let host = GUEST_OF.try_with(|guest| guest.borrow().as_ref().map(|(id, _)| *id));
        if host != Ok(Some(scheduler.id)) && !scheduler.threads.includes_current() {
            self.keeper.join_all(timeout);
        }
    }
}

struct CloseDrivers(SchedulerRef);

impl Drop for CloseDrivers {
    fn drop(&mut self) {
        self.0.close_drivers();
    }
}

fn build(scheduler: &SchedulerRef) -> io::Result<Runtime> {
    // Weak, because the scheduler owns the handle that owns this hook.
    let host = Arc::downgrade(&scheduler.0);
    // Not current-thread, on which a library's `block_in_place` would panic.
    let mut builder = Builder::new_multi_thread();
    if let Some(size) = scheduler.config.thread_stack_size {
        builder.thread_stack_size(size);
    }
    builder
        .worker_threads(1)
        .thread_name("fusee-tokio")
        .enable_all()
        .on_thread_start(move || {
            let host = host.upgrade().map(SchedulerRef);
            GUEST_OF.set(host.map(|host| (host.id, context::enter_without_tokio(&host))));
        })
        .on_thread_stop(|| drop(GUEST_OF.take()))
        .build()
}
