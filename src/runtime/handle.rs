//! A cheap reference to a runtime.

use std::marker::PhantomData;
use std::num::NonZeroU64;
use std::panic::{Location, RefUnwindSafe, UnwindSafe};
use std::pin::pin;
use std::{error, fmt};

use super::{RuntimeMetrics, TaskList};
use crate::engine::scheduler::SchedulerRef;
use crate::engine::scheduler::context::{self, Entered};
use crate::task::{self, JoinHandle};

/// A reference to a runtime, for use from any thread.
///
/// It does not keep the runtime running. Once that has shut down, whatever is spawned through the
/// handle is cancelled at once.
///
/// ```
/// # #[fusee::main] async fn main() {
/// let handle = fusee::runtime::Handle::current();
/// let thread = std::thread::spawn(move || handle.block_on(handle.spawn(async { 7 })));
/// assert_eq!(thread.join().unwrap().unwrap(), 7);
/// # }
/// ```
#[derive(Clone)]
pub struct Handle {
    pub(crate) scheduler: SchedulerRef,
}

impl Handle {
    /// The runtime that this thread is in.
    ///
    /// # Panics
    ///
    /// If there is none.
    #[track_caller]
    pub fn current() -> Self {
        Self {
            scheduler: context::current(),
        }
    }

    /// The runtime that this thread is in.
    ///
    /// # Errors
    ///
    /// If there is none.
    pub fn try_current() -> Result<Self, TryCurrentError> {
        context::try_current()
            .map(|scheduler| Self { scheduler })
            .ok_or(TryCurrentError(()))
    }

    /// Puts this thread in the runtime until the guard is dropped, so that it can spawn tasks and
    /// make timers and sockets.
    ///
    /// # Panics
    ///
    /// Guards panic unless they are dropped in the reverse of the order they were made.
    pub fn enter(&self) -> EnterGuard<'_> {
        EnterGuard {
            _entered: context::enter(&self.scheduler).for_user(),
            borrow: PhantomData,
        }
    }

    /// Like [`spawn`](crate::spawn), on this runtime.
    #[track_caller]
    pub fn spawn<F>(&self, future: F) -> JoinHandle<F::Output>
    where
        F: Future + Send + 'static,
        F::Output: Send + 'static,
    {
        task::spawn_on(&self.scheduler, future, Location::caller())
    }

    /// Like [`spawn_blocking`](task::spawn_blocking), on this runtime.
    ///
    /// # Panics
    ///
    /// If the system refuses a thread and the pool has none.
    #[track_caller]
    pub fn spawn_blocking<F, R>(&self, func: F) -> JoinHandle<R>
    where
        F: FnOnce() -> R + Send + 'static,
        R: Send + 'static,
    {
        task::spawn_blocking_on(&self.scheduler, func)
    }

    /// Runs `future` on this thread until it is ready.
    ///
    /// Unlike [`Runtime::block_on`](super::Runtime::block_on), it does not drive a current-thread
    /// runtime: tasks, timers and I/O there move only while another thread does.
    ///
    /// # Panics
    ///
    /// If it is called from async code, or `future` panics.
    #[track_caller]
    pub fn block_on<F: Future>(&self, future: F) -> F::Output {
        self.scheduler.block_on(pin!(future), false)
    }

    /// Which kind of runtime this is.
    pub fn runtime_flavor(&self) -> RuntimeFlavor {
        if self.scheduler.config.is_current_thread() {
            RuntimeFlavor::CurrentThread
        } else {
            RuntimeFlavor::MultiThread
        }
    }

    /// The runtime's id.
    pub fn id(&self) -> Id {
        Id(self.scheduler.id)
    }

    /// The name given to [`Builder::name`](super::Builder::name).
    pub fn name(&self) -> Option<&str> {
        self.scheduler.config.name.as_deref()
    }

    /// Lists every task, with what it is waiting for and where.
    ///
    /// It polls no task and stops no worker, so it works while they are all stuck. Call it from a
    /// thread of its own if there may be very many tasks: it takes time for each.
    ///
    /// ```
    /// # #[fusee::main(flavor = "current_thread")] async fn main() {
    /// fusee::spawn(async { fusee::time::sleep(std::time::Duration::from_secs(60)).await });
    /// fusee::task::yield_now().await;
    /// let tasks = fusee::runtime::Handle::current().tasks();
    /// assert!(tasks.to_string().contains("waiting on a timer"));
    /// # }
    /// ```
    #[inline]
    pub fn tasks(&self) -> TaskList {
        TaskList::new(self.scheduler.tasks())
    }

    /// The runtime's counters.
    pub fn metrics(&self) -> RuntimeMetrics {
        RuntimeMetrics {
            handle: self.clone(),
        }
    }
}

impl UnwindSafe for Handle {}
impl RefUnwindSafe for Handle {}

impl fmt::Debug for Handle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Handle")
            .field("id", &self.id())
            .field("flavor", &self.runtime_flavor())
            .finish()
    }
}

/// Keeps a thread in a runtime. See [`Handle::enter`].
#[must_use = "the thread leaves the runtime when the guard is dropped"]
pub struct EnterGuard<'a> {
    _entered: Entered,
    /// Outside the field with a destructor, so that the borrow may end before the guard does.
    borrow: PhantomData<&'a Handle>,
}

impl UnwindSafe for EnterGuard<'_> {}
impl RefUnwindSafe for EnterGuard<'_> {}

impl fmt::Debug for EnterGuard<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("EnterGuard").finish_non_exhaustive()
    }
}

/// The kind of a runtime.
#[derive(Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum RuntimeFlavor {
    /// Tasks run on the thread that calls `block_on`.
    CurrentThread,
    /// Tasks run on worker threads.
    MultiThread,
}

/// Tells a runtime or a [`LocalSet`](task::LocalSet) from every other in the process.
#[derive(Clone, Copy, Debug, Hash, PartialEq, Eq)]
pub struct Id(pub(crate) NonZeroU64);

impl fmt::Display for Id {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// The thread is in no runtime. See [`Handle::try_current`].
pub struct TryCurrentError(());

impl TryCurrentError {
    /// Whether the thread is in no runtime, which is the only cause.
    pub fn is_missing_context(&self) -> bool {
        true
    }

    /// Never: fusee's record of the runtime lasts as long as the thread.
    pub fn is_thread_local_destroyed(&self) -> bool {
        false
    }
}

impl fmt::Display for TryCurrentError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(
            "there is no reactor running, must be called from the context of a Tokio 1.x runtime",
        )
    }
}

impl fmt::Debug for TryCurrentError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("TryCurrentError { kind: NoContext }")
    }
}

impl error::Error for TryCurrentError {}
