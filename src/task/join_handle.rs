//! The handles that await and abort a task.

use std::fmt;
use std::panic::{RefUnwindSafe, UnwindSafe};
use std::pin::Pin;
use std::task::{Context, Poll, Waker, ready};

use super::{Id, JoinError};
use crate::engine::budget::poll_step;
use crate::engine::task::{Join, TaskRef};
use crate::engine::waiting::Wait;

/// Awaits a task's output. Dropping it detaches the task, which carries on.
///
/// By the time it is ready, the task's future has been dropped.
///
/// ```
/// # #[fusee::main] async fn main() {
/// let task = fusee::spawn(std::future::pending::<()>());
/// task.abort();
/// assert!(task.await.unwrap_err().is_cancelled());
/// # }
/// ```
///
/// # Cancel safety
///
/// Awaiting `&mut JoinHandle` is cancel-safe: the output stays until it is returned.
///
/// # Panics
///
/// If it is polled again after it was ready.
pub struct JoinHandle<T>(pub(crate) Join<T>);

impl<T> JoinHandle<T> {
    /// Cancels the task, whose future is dropped instead of its next poll.
    ///
    /// A task that finishes first, or a blocking job that has started, still gives its output.
    pub fn abort(&self) {
        self.0.task().abort();
    }

    /// Whether the task has finished, panicked or been dropped.
    pub fn is_finished(&self) -> bool {
        self.0.task().is_finished()
    }

    /// A handle that can abort the task, but not await it.
    #[must_use = "an abort handle does nothing until `abort` is called"]
    pub fn abort_handle(&self) -> AbortHandle {
        AbortHandle(self.0.task().clone())
    }

    /// The task's id.
    pub fn id(&self) -> Id {
        Id(self.0.task().id())
    }

    /// Has `waker` woken when the task finishes. Returns false if it has finished already.
    pub(crate) fn watch(&mut self, waker: &Waker) -> bool {
        self.0.watch(waker)
    }

    /// Polls without spending budget.
    #[inline]
    pub(crate) fn poll_join(&mut self, waker: &Waker) -> Poll<Result<T, JoinError>> {
        let output = ready!(self.0.poll(waker))
            .expect("a `JoinHandle` was polled after it gave its output; await it only once");
        Poll::Ready(output.map_err(|failure| JoinError::new(self.id(), failure)))
    }
}

impl<T> Future for JoinHandle<T> {
    type Output = Result<T, JoinError>;

    #[inline]
    #[track_caller]
    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        poll_step(Wait::Task, cx, |waker| self.poll_join(waker))
    }
}

impl<T> UnwindSafe for JoinHandle<T> {}
impl<T> RefUnwindSafe for JoinHandle<T> {}

impl<T> fmt::Debug for JoinHandle<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("JoinHandle")
            .field("id", &self.id())
            .finish()
    }
}

/// Aborts a task without awaiting it. Dropping it does nothing to the task.
#[derive(Clone)]
pub struct AbortHandle(TaskRef);

impl AbortHandle {
    /// See [`JoinHandle::abort`].
    pub fn abort(&self) {
        self.0.abort();
    }

    /// See [`JoinHandle::is_finished`].
    pub fn is_finished(&self) -> bool {
        self.0.is_finished()
    }

    /// The task's id.
    pub fn id(&self) -> Id {
        Id(self.0.id())
    }
}

impl UnwindSafe for AbortHandle {}
impl RefUnwindSafe for AbortHandle {}

impl fmt::Debug for AbortHandle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("AbortHandle")
            .field("id", &self.id())
            .finish()
    }
}
