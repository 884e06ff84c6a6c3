//! Tasks that are not `Send`.

use std::cell::Cell;
use std::fmt;
use std::future::poll_fn;
use std::num::NonZeroU64;
use std::panic::Location;
use std::pin::{Pin, pin};
use std::rc::Rc;
use std::task::{Context, Poll};

use super::JoinHandle;
use crate::engine::local_set::{LocalEntered, LocalTasks};
use crate::engine::scheduler::context::{self, Mode, ModeGuard};
use crate::engine::scheduler::{self, next_runtime_id};
use crate::engine::task::{self, Origin, ThreadKey};
use crate::runtime::{self, Runtime};

/// A set of tasks that all run on one thread, and so need not be `Send`.
///
/// They run only while the set is awaited, or while [`run_until`](Self::run_until) is. Awaiting the
/// set itself finishes when they all have. Dropping it drops the ones that are left.
///
/// ```
/// # #[fusee::main] async fn main() {
/// let shared = std::rc::Rc::new(5);
/// let set = fusee::task::LocalSet::new();
/// let sum = set.run_until(async { fusee::task::spawn_local(async move { *shared + 1 }).await });
/// assert_eq!(sum.await.unwrap(), 6);
/// # }
/// ```
pub struct LocalSet {
    id: NonZeroU64,
    tasks: Rc<LocalTasks>,
    /// The last runtime that was told to list the set's tasks.
    listed_by: Cell<Option<NonZeroU64>>,
}

impl LocalSet {
    /// An empty set.
    #[inline]
    pub fn new() -> LocalSet {
        LocalSet {
            id: next_runtime_id(),
            tasks: LocalTasks::new(),
            listed_by: Cell::new(None),
        }
    }

    /// Makes [`spawn_local`] on this thread add to the set, until the guard is dropped.
    pub fn enter(&self) -> LocalEnterGuard {
        LocalEnterGuard {
            _entered: self.tasks.enter(),
        }
    }

    /// Adds a task to the set, which need not be running.
    #[track_caller]
    pub fn spawn_local<F>(&self, future: F) -> JoinHandle<F::Output>
    where
        F: Future + 'static,
        F::Output: 'static,
    {
        let _entered = self.tasks.enter();
        spawn_local(future)
    }

    /// Runs [`Self::run_until`] in [`Runtime::block_on`].
    ///
    /// # Panics
    ///
    /// If it is called from async code, or `future` panics.
    #[track_caller]
    pub fn block_on<F>(&self, rt: &Runtime, future: F) -> F::Output
    where
        F: Future,
    {
        rt.block_on(self.run_until(future))
    }

    /// Runs the set's tasks beside `future` until that is ready. Unfinished tasks stay in the set.
    ///
    /// # Cancel safety
    ///
    /// It is as cancel-safe as `future`.
    pub async fn run_until<F>(&self, future: F) -> F::Output
    where
        F: Future,
    {
        let mut future = pin!(future);
        let mut beside = self.tasks.beside();
        poll_fn(|cx| {
            let _mode = self.start_poll();
            beside.poll(cx, future.as_mut())
        })
        .await
    }

    /// The set's id.
    pub fn id(&self) -> runtime::Id {
        runtime::Id(self.id)
    }

    #[inline]
    fn start_poll(&self) -> Option<ModeGuard> {
        context::with_current(|scheduler| {
            if self.listed_by.replace(Some(scheduler.id)) != Some(scheduler.id) {
                scheduler.list_local_set(self.tasks.inbox());
            }
        });
        forbid_hand_over()
    }
}

fn forbid_hand_over() -> Option<ModeGuard> {
    (Mode::current() == Mode::Async).then(|| Mode::AsyncOnly.enter())
}

impl Future for LocalSet {
    type Output = ();

    #[inline]
    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<()> {
        let _mode = self.start_poll();
        self.tasks.poll_all(cx)
    }
}

impl Default for LocalSet {
    #[inline]
    fn default() -> LocalSet {
        LocalSet::new()
    }
}

impl Drop for LocalSet {
    #[inline]
    fn drop(&mut self) {
        let _mode = forbid_hand_over();
        self.tasks.close();
    }
}

impl fmt::Debug for LocalSet {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("LocalSet").field("id", &self.id()).finish()
    }
}

/// Keeps a thread in a [`LocalSet`]. See [`LocalSet::enter`].
pub struct LocalEnterGuard {
    _entered: LocalEntered,
}

impl fmt::Debug for LocalEnterGuard {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("LocalEnterGuard").finish_non_exhaustive()
    }
}

/// Starts a task that is not `Send`, in the current [`LocalSet`] or
/// [`LocalRuntime`](runtime::LocalRuntime). See either for an example.
///
/// # Panics
///
/// If this thread is in neither.
#[track_caller]
pub fn spawn_local<F>(future: F) -> JoinHandle<F::Output>
where
    F: Future + 'static,
    F::Output: 'static,
{
    spawn_local_from(future, Origin::at(Location::caller()))
}

#[inline(always)]
#[track_caller]
pub(super) fn spawn_local_from<F: Future + 'static>(
    future: F,
    origin: Origin,
) -> JoinHandle<F::Output> {
    if let Some(tasks) = LocalTasks::current() {
        let (task, join) = task::new_local(future, tasks.task_home(), origin);
        tasks.start(task);
        return JoinHandle(join);
    }
    let local_to = context::with_current(|scheduler| scheduler.config.local_to);
    assert!(
        local_to == Some(Some(ThreadKey::current())),
        "`spawn_local` has no `LocalSet` or `LocalRuntime` on this thread; \
         call it inside `LocalSet::run_until`, or use `spawn` for a future that is `Send`",
    );
    let (task, join) = task::new_local(future, scheduler::task_home(), origin);
    scheduler::start_here(task);
    JoinHandle(join)
}
