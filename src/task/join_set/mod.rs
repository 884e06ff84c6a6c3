//! A set of tasks that are joined in the order they finish.

// Each task has a slot, and each slot a waker that puts its index on the set's ready list. A slot
// keeps its waker for the next task, so a set of steady size allocates nothing of its own.

mod builder;

use std::collections::VecDeque;
use std::future::poll_fn;
use std::panic::{RefUnwindSafe, UnwindSafe};
use std::sync::Arc;
use std::task::{Context, Poll, Wake, Waker, ready};
use std::{fmt, mem, panic};

use slab::Slab;

use super::{AbortHandle, Id, JoinError, JoinHandle, LocalSet};
use crate::engine::budget;
use crate::engine::ready_list::ReadyList;
use crate::engine::waiting::{self, Wait};
use crate::runtime::Handle;

pub use builder::Builder;

/// Tasks with one output type, joined in the order they finish.
///
/// Dropping the set aborts every task still in it.
///
/// ```
/// use fusee::task::JoinSet;
///
/// # #[fusee::main(flavor = "current_thread")] async fn main() {
/// let mut squares = JoinSet::new();
/// for n in 1..=3 {
///     squares.spawn(async move { n * n });
/// }
///
/// let mut sum = 0;
/// while let Some(square) = squares.join_next().await {
///     sum += square.unwrap();
/// }
/// assert_eq!(sum, 14);
/// # }
/// ```
pub struct JoinSet<T> {
    tasks: Slab<JoinHandle<T>>,
    /// The waker of each slot that `tasks` has ever used.
    wakers: Vec<Waker>,
    ready: Arc<ReadyList>,
    /// Slots taken from `ready` and not yet joined, oldest first.
    finished: VecDeque<usize>,
}

impl<T> UnwindSafe for JoinSet<T> {}
impl<T> RefUnwindSafe for JoinSet<T> {}

struct SlotWaker {
    slot: usize,
    ready: Arc<ReadyList>,
}

impl Wake for SlotWaker {
    fn wake(self: Arc<Self>) {
        self.wake_by_ref();
    }

    fn wake_by_ref(self: &Arc<Self>) {
        self.ready.push(self.slot);
    }
}

impl<T> JoinSet<T> {
    /// Creates an empty set. It needs no runtime.
    pub fn new() -> Self {
        Self {
            tasks: Slab::new(),
            wakers: Vec::new(),
            ready: Arc::default(),
            finished: VecDeque::new(),
        }
    }

    /// The number of tasks not yet joined, finished or not.
    pub fn len(&self) -> usize {
        self.tasks.len()
    }

    /// Whether every task has been joined or detached.
    pub fn is_empty(&self) -> bool {
        self.tasks.is_empty()
    }
}

impl<T: 'static> JoinSet<T> {
    /// Starts `task` on the current runtime, as [`spawn`](crate::spawn) does, and adds it.
    ///
    /// # Panics
    ///
    /// Panics outside a runtime.
    #[track_caller]
    pub fn spawn<F>(&mut self, task: F) -> AbortHandle
    where
        F: Future<Output = T> + Send + 'static,
        T: Send,
    {
        self.add(super::spawn(task))
    }

    /// Starts `task` on the runtime of `handle`, and adds it.
    #[track_caller]
    pub fn spawn_on<F>(&mut self, task: F, handle: &Handle) -> AbortHandle
    where
        F: Future<Output = T> + Send + 'static,
        T: Send,
    {
        self.add(handle.spawn(task))
    }

    /// Starts `task` on this thread, as [`spawn_local`](super::spawn_local) does, and adds it.
    ///
    /// # Panics
    ///
    /// Panics outside a [`LocalSet`] or a [`LocalRuntime`](crate::runtime::LocalRuntime).
    #[track_caller]
    pub fn spawn_local<F>(&mut self, task: F) -> AbortHandle
    where
        F: Future<Output = T> + 'static,
    {
        self.add(super::spawn_local(task))
    }

    /// Gives `task` to `local_set`, and adds it. It runs only while `local_set` does.
    #[track_caller]
    pub fn spawn_local_on<F>(&mut self, task: F, local_set: &LocalSet) -> AbortHandle
    where
        F: Future<Output = T> + 'static,
    {
        self.add(local_set.spawn_local(task))
    }

    /// Runs `job` on the current runtime's blocking pool, and adds it. Once it has started it
    /// cannot be aborted.
    ///
    /// # Panics
    ///
    /// Panics outside a runtime.
    #[track_caller]
    pub fn spawn_blocking<F>(&mut self, job: F) -> AbortHandle
    where
        F: FnOnce() -> T + Send + 'static,
        T: Send,
    {
        self.add(super::spawn_blocking(job))
    }

    /// Like [`spawn_blocking`](Self::spawn_blocking), on the runtime of `handle`.
    #[track_caller]
    pub fn spawn_blocking_on<F>(&mut self, job: F, handle: &Handle) -> AbortHandle
    where
        F: FnOnce() -> T + Send + 'static,
        T: Send,
    {
        self.add(handle.spawn_blocking(job))
    }

    /// Waits for the next task to finish and removes it. Gives `None` if the set is empty.
    ///
    /// # Errors
    ///
    /// Gives a [`JoinError`] for a task that panicked or was cancelled.
    ///
    /// # Cancel safety
    ///
    /// A cancelled call removes no task.
    pub fn join_next(&mut self) -> impl Future<Output = Option<Result<T, JoinError>>> {
        waiting::on(Wait::Task, poll_fn(|cx| self.poll_join_next(cx)))
    }

    /// Like [`join_next`](Self::join_next), with the task's id. An error has it too, in
    /// [`JoinError::id`].
    pub fn join_next_with_id(
        &mut self,
    ) -> impl Future<Output = Option<Result<(Id, T), JoinError>>> {
        waiting::on(Wait::Task, poll_fn(|cx| self.poll_join_next_with_id(cx)))
    }

    /// Removes a task that has finished, or gives `None` if none has.
    pub fn try_join_next(&mut self) -> Option<Result<T, JoinError>> {
        self.try_join_next_with_id().map(without_id)
    }

    /// Like [`try_join_next`](Self::try_join_next), with the task's id.
    pub fn try_join_next_with_id(&mut self) -> Option<Result<(Id, T), JoinError>> {
        if self.finished.is_empty() {
            self.ready.take(&mut self.finished);
        }
        let slot = self.finished.pop_front()?;
        let mut task = self.tasks.remove(slot);
        match task.poll_join(Waker::noop()) {
            Poll::Ready(outcome) => Some(outcome.map(|output| (task.id(), output))),
            Poll::Pending => unreachable!("a task wakes its joiner once, when it has finished"),
        }
    }

    /// Polls [`join_next`](Self::join_next). Only the waker of the latest call is woken.
    #[track_caller]
    pub fn poll_join_next(&mut self, cx: &mut Context<'_>) -> Poll<Option<Result<T, JoinError>>> {
        self.poll_join_next_with_id(cx)
            .map(|next| next.map(without_id))
    }

    /// Polls [`join_next_with_id`](Self::join_next_with_id). Only the waker of the latest call is
    /// woken.
    #[track_caller]
    pub fn poll_join_next_with_id(
        &mut self,
        cx: &mut Context<'_>,
    ) -> Poll<Option<Result<(Id, T), JoinError>>> {
        if self.is_empty() {
            return Poll::Ready(None);
        }
        if self.finished.is_empty() {
            ready!(waiting::noted(
                Wait::Task,
                self.ready.poll_take(&mut self.finished, cx.waker())
            ));
        }
        ready!(budget::poll_proceed(cx)).made_progress();
        Poll::Ready(self.try_join_next_with_id())
    }

    /// Waits for every task, and gives the outputs in the order that the tasks finished.
    ///
    /// # Panics
    ///
    /// Resumes the panic of a task that panicked, and panics if one was cancelled. The other tasks
    /// are then aborted.
    ///
    /// # Cancel safety
    ///
    /// Cancelling drops the outputs so far and aborts the other tasks.
    pub fn join_all(mut self) -> impl Future<Output = Vec<T>> {
        waiting::on(Wait::Task, async move {
            let mut outputs = Vec::with_capacity(self.len());
            while let Some(outcome) = self.join_next().await {
                match outcome.map_err(JoinError::try_into_panic) {
                    Ok(output) => outputs.push(output),
                    Err(Ok(payload)) => panic::resume_unwind(payload),
                    Err(Err(cancelled)) => panic!(
                        "`join_all` lacks an output ({cancelled}): \
                     use `join_next` on a set whose tasks may be aborted"
                    ),
                }
            }
            outputs
        })
    }

    /// Aborts every task and waits until all have stopped, discarding outputs and panics.
    pub fn shutdown(&mut self) -> impl Future<Output = ()> {
        waiting::on(Wait::Task, async move {
            self.abort_all();
            while let Some(outcome) = self.join_next().await {
                drop(outcome);
            }
        })
    }

    /// Aborts every task. They stay in the set until they are joined.
    pub fn abort_all(&mut self) {
        self.tasks.iter().for_each(|(_, task)| task.abort());
    }

    /// Empties the set and leaves its tasks running.
    pub fn detach_all(&mut self) {
        // A task that is finishing may still wake its slot, so the slots are not used again.
        let mut detached = mem::take(self);
        drop(mem::take(&mut detached.tasks));
    }

    fn add(&mut self, mut task: JoinHandle<T>) -> AbortHandle {
        let slot = self.tasks.vacant_key();
        while self.wakers.len() <= slot {
            let waker = SlotWaker {
                slot: self.wakers.len(),
                ready: self.ready.clone(),
            };
            self.wakers.push(Arc::new(waker).into());
        }
        let is_running = task.watch(&self.wakers[slot]);
        let abort_handle = task.abort_handle();
        self.tasks.insert(task);
        if !is_running {
            self.ready.push(slot);
        }
        abort_handle
    }
}

fn without_id<T>(outcome: Result<(Id, T), JoinError>) -> Result<T, JoinError> {
    outcome.map(|(_, output)| output)
}

impl<T> Drop for JoinSet<T> {
    fn drop(&mut self) {
        self.ready.forget_consumer();
        // All are aborted before any output is dropped, in case a destructor panics.
        self.tasks.iter().for_each(|(_, task)| task.abort());
    }
}

impl<T> Default for JoinSet<T> {
    fn default() -> Self {
        Self::new()
    }
}

impl<T> fmt::Debug for JoinSet<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("JoinSet").field("len", &self.len()).finish()
    }
}

/// Spawns each future, as [`JoinSet::spawn`] does.
impl<T, F> Extend<F> for JoinSet<T>
where
    F: Future<Output = T> + Send + 'static,
    T: Send + 'static,
{
    #[track_caller]
    fn extend<I: IntoIterator<Item = F>>(&mut self, tasks: I) {
        for task in tasks {
            self.spawn(task);
        }
    }
}

/// Spawns each future into a new set, as [`JoinSet::spawn`] does.
impl<T, F> FromIterator<F> for JoinSet<T>
where
    F: Future<Output = T> + Send + 'static,
    T: Send + 'static,
{
    #[track_caller]
    fn from_iter<I: IntoIterator<Item = F>>(tasks: I) -> Self {
        let mut set = Self::new();
        set.extend(tasks);
        set
    }
}
