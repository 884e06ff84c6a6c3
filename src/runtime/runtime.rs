//! The owner of a runtime.

use std::io;
use std::panic::{RefUnwindSafe, UnwindSafe};
use std::pin::pin;
use std::time::Duration;

use super::{Builder, EnterGuard, Handle, RuntimeMetrics};
use crate::engine::reactor::RuntimeGone;
use crate::engine::scheduler::{Config, SchedulerRef};
use crate::task::JoinHandle;

/// A scheduler, with its timers, its I/O poller and its pool of blocking threads.
///
/// Dropping it drops every task, and waits for its threads and for blocking jobs that have
/// started or are within the limit. It may be dropped anywhere, async code included. On one of its own threads the drop
/// does not wait.
///
/// ```
/// let runtime = fusee::runtime::Runtime::new()?;
/// runtime.block_on(async {
///     fusee::time::sleep(std::time::Duration::from_micros(100)).await;
/// });
/// # Ok::<(), std::io::Error>(())
/// ```
#[derive(Debug)]
pub struct Runtime {
    handle: Handle,
    #[cfg(unix)]
    host_descriptor: std::sync::OnceLock<std::os::fd::OwnedFd>,
}

impl Runtime {
    /// A multi-thread runtime with I/O, timers and a worker for each CPU.
    ///
    /// # Errors
    ///
    /// As for [`Builder::build`].
    pub fn new() -> io::Result<Runtime> {
        Builder::new_multi_thread().enable_all().build()
    }

    pub(super) fn start(config: Config) -> io::Result<Runtime> {
        Ok(Runtime {
            handle: Handle {
                scheduler: SchedulerRef::launch(config)?,
            },
            #[cfg(unix)]
            host_descriptor: std::sync::OnceLock::new(),
        })
    }

    /// A handle, which can be cloned and sent to other threads.
    pub fn handle(&self) -> &Handle {
        &self.handle
    }

    /// See [`Handle::spawn`].
    #[track_caller]
    pub fn spawn<F>(&self, future: F) -> JoinHandle<F::Output>
    where
        F: Future + Send + 'static,
        F::Output: Send + 'static,
    {
        self.handle.spawn(future)
    }

    /// See [`Handle::spawn_blocking`].
    #[track_caller]
    pub fn spawn_blocking<F, R>(&self, func: F) -> JoinHandle<R>
    where
        F: FnOnce() -> R + Send + 'static,
        R: Send + 'static,
    {
        self.handle.spawn_blocking(func)
    }

    /// Runs `future` on this thread until it is ready.
    ///
    /// A current-thread runtime runs its tasks, timers and I/O during the call. If several threads
    /// call it, one does that work at a time.
    ///
    /// # Panics
    ///
    /// If it is called from async code, or `future` panics.
    #[track_caller]
    pub fn block_on<F: Future>(&self, future: F) -> F::Output {
        self.handle.scheduler.block_on(pin!(future), true)
    }

    /// Runs a bounded batch of a current-thread runtime's work, for a host with a loop of its own.
    ///
    /// If nothing is ready it waits, for no longer than `max_wait`. A batch ends after about a
    /// millisecond. It returns how soon to call again, or `None` if there is no need until an event
    /// comes. On Unix a host can wait for that event on the runtime's
    /// [descriptor](#impl-AsFd-for-Runtime).
    ///
    /// ```
    /// use std::time::Duration;
    ///
    /// let runtime = fusee::runtime::Builder::new_current_thread().enable_all().build()?;
    /// let task = runtime.spawn(async { fusee::time::sleep(Duration::from_millis(5)).await });
    /// while !task.is_finished() {
    ///     runtime.turn(Duration::from_millis(1));
    ///     // Draw a frame here.
    /// }
    /// # Ok::<(), std::io::Error>(())
    /// ```
    ///
    /// # Panics
    ///
    /// If it is called from async code, or on a multi-thread runtime.
    #[inline]
    #[track_caller]
    pub fn turn(&self, max_wait: Duration) -> Option<Duration> {
        self.embedded().turn(max_wait)
    }

    #[track_caller]
    fn embedded(&self) -> &SchedulerRef {
        assert!(
            self.handle.scheduler.config.is_current_thread(),
            "a multi-thread runtime drives itself; to drive one from a host's loop, use `Builder::new_current_thread`"
        );
        &self.handle.scheduler
    }

    /// See [`Handle::enter`].
    pub fn enter(&self) -> EnterGuard<'_> {
        self.handle.enter()
    }

    /// Shuts down, waiting no longer than `duration`. Threads that are still busy end by themselves.
    pub fn shutdown_timeout(self, duration: Duration) {
        self.handle.scheduler.shutdown(duration);
    }

    /// Shuts down without waiting for any thread.
    pub fn shutdown_background(self) {
        self.shutdown_timeout(Duration::ZERO);
    }

    /// The runtime's counters.
    pub fn metrics(&self) -> RuntimeMetrics {
        self.handle.metrics()
    }
}

impl Drop for Runtime {
    fn drop(&mut self) {
        self.handle.scheduler.shutdown(Duration::MAX);
    }
}

impl UnwindSafe for Runtime {}
impl RefUnwindSafe for Runtime {}

/// A descriptor that is readable when a current-thread runtime needs a [`turn`](Runtime::turn).
///
/// I/O, and a wake or a spawn from another thread, make it readable. On Linux a timer does too;
/// elsewhere, wait no longer than `turn` said. Do not read from it.
///
/// # Panics
///
/// On a multi-thread runtime, or if the first call finds the process out of descriptors.
#[cfg(unix)]
impl std::os::fd::AsFd for Runtime {
    #[inline]
    #[track_caller]
    fn as_fd(&self) -> std::os::fd::BorrowedFd<'_> {
        let scheduler = self.embedded();
        let open = || {
            scheduler
                .host_descriptor()
                .expect("no descriptor is free; raise the process's limit")
        };
        self.host_descriptor.get_or_init(open).as_fd()
    }
}

/// Whether an I/O operation failed because its runtime had shut down.
pub fn is_rt_shutdown_err(err: &io::Error) -> bool {
    err.get_ref().is_some_and(|cause| cause.is::<RuntimeGone>())
}
