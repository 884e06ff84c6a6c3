//! A current-thread runtime that stays on its thread.

use std::io;
use std::marker::PhantomData;
use std::panic::Location;
use std::time::Duration;

use super::{Builder, EnterGuard, Handle, Runtime, RuntimeMetrics};
use crate::engine::task::{self, Origin};
use crate::task::JoinHandle;

/// A runtime whose tasks need not be `Send`, because it never leaves the thread that built it.
///
/// [`spawn_local`](crate::task::spawn_local) works anywhere in it, with no `LocalSet`.
///
/// ```
/// let runtime = fusee::runtime::LocalRuntime::new()?;
/// let shared = std::rc::Rc::new(5);
/// let task = runtime.spawn_local(async move { *shared + 1 });
/// assert_eq!(runtime.block_on(task)?, 6);
/// # Ok::<(), std::io::Error>(())
/// ```
#[derive(Debug)]
pub struct LocalRuntime {
    runtime: Runtime,
    one_thread: PhantomData<*mut ()>,
}

/// Settings for [`Builder::build_local`]. There are none yet.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct LocalOptions {
    one_thread: PhantomData<*mut ()>,
}

impl LocalRuntime {
    /// A local runtime with I/O and timers.
    ///
    /// # Errors
    ///
    /// If the system refuses a descriptor.
    pub fn new() -> io::Result<LocalRuntime> {
        Builder::new_current_thread()
            .enable_all()
            .build_local(LocalOptions::default())
    }

    pub(super) fn from_runtime(runtime: Runtime) -> Self {
        Self {
            runtime,
            one_thread: PhantomData,
        }
    }

    /// A handle, through which other threads can spawn tasks that are `Send`.
    pub fn handle(&self) -> &Handle {
        self.runtime.handle()
    }

    /// Like [`spawn_local`](crate::task::spawn_local), on this runtime.
    #[track_caller]
    pub fn spawn_local<F>(&self, future: F) -> JoinHandle<F::Output>
    where
        F: Future + 'static,
        F::Output: 'static,
    {
        let scheduler = &self.handle().scheduler;
        let (task, join) = task::new_local(
            future,
            scheduler.task_home(),
            Origin::at(Location::caller()),
        );
        scheduler.start(task);
        JoinHandle(join)
    }

    /// See [`Handle::spawn_blocking`].
    #[track_caller]
    pub fn spawn_blocking<F, R>(&self, func: F) -> JoinHandle<R>
    where
        F: FnOnce() -> R + Send + 'static,
        R: Send + 'static,
    {
        self.runtime.spawn_blocking(func)
    }

    /// See [`Runtime::block_on`].
    #[track_caller]
    pub fn block_on<F: Future>(&self, future: F) -> F::Output {
        self.runtime.block_on(future)
    }

    /// See [`Runtime::turn`].
    #[inline]
    #[track_caller]
    pub fn turn(&self, max_wait: Duration) -> Option<Duration> {
        self.runtime.turn(max_wait)
    }

    /// See [`Handle::enter`].
    pub fn enter(&self) -> EnterGuard<'_> {
        self.runtime.enter()
    }

    /// See [`Runtime::shutdown_timeout`].
    pub fn shutdown_timeout(self, duration: Duration) {
        self.runtime.shutdown_timeout(duration);
    }

    /// See [`Runtime::shutdown_background`].
    pub fn shutdown_background(self) {
        self.runtime.shutdown_background();
    }

    /// The runtime's counters.
    pub fn metrics(&self) -> RuntimeMetrics {
        self.runtime.metrics()
    }
}

/// As for [`Runtime`].
#[cfg(unix)]
impl std::os::fd::AsFd for LocalRuntime {
    fn as_fd(&self) -> std::os::fd::BorrowedFd<'_> {
        self.runtime.as_fd()
    }
}
