//! Starting tasks and blocking work on the current runtime.

use std::panic::Location;

use super::JoinHandle;
use crate::engine::scheduler::{self, SchedulerRef, context};
use crate::engine::task::{self, Origin};

/// Starts a task, which runs whether or not its handle is awaited.
///
/// It has its spawner's [priority](super::Builder::priority). The future is not polled during the call.
/// It is dropped unfinished if the runtime shuts down.
///
/// ```
/// # #[fusee::main] async fn main() {
/// let task = fusee::spawn(async { 6 * 7 });
/// assert_eq!(task.await.unwrap(), 42);
/// # }
/// ```
///
/// # Panics
///
/// If this thread is in no runtime.
#[track_caller]
pub fn spawn<F>(future: F) -> JoinHandle<F::Output>
where
    F: Future + Send + 'static,
    F::Output: Send + 'static,
{
    let (task, join) = task::new(
        future,
        scheduler::task_home(),
        Origin::at(Location::caller()),
    );
    scheduler::start_here(task);
    JoinHandle(join)
}

#[inline(always)]
pub(crate) fn spawn_on<F>(
    scheduler: &SchedulerRef,
    future: F,
    at: &'static Location<'static>,
) -> JoinHandle<F::Output>
where
    F: Future<Output: Send> + Send + 'static,
{
    let (task, join) = task::new(future, scheduler.task_home(), Origin::at(at));
    scheduler.start(task);
    JoinHandle(join)
}

/// Runs `f` on a thread where it may block.
///
/// Once it has started it cannot be aborted, and dropping the runtime waits for it. A paused clock
/// does not advance by itself until it has returned.
///
/// ```
/// # #[fusee::main] async fn main() {
/// let sum = fusee::task::spawn_blocking(|| (1..=100).sum::<u32>());
/// assert_eq!(sum.await.unwrap(), 5050);
/// # }
/// ```
///
/// # Panics
///
/// If this thread is in no runtime, or the system refuses a thread and the pool has none.
#[track_caller]
pub fn spawn_blocking<F, R>(f: F) -> JoinHandle<R>
where
    F: FnOnce() -> R + Send + 'static,
    R: Send + 'static,
{
    spawn_blocking_on(&context::current(), f)
}

#[track_caller]
pub(crate) fn spawn_blocking_on<F, R>(scheduler: &SchedulerRef, f: F) -> JoinHandle<R>
where
    F: FnOnce() -> R + Send + 'static,
    R: Send + 'static,
{
    let spawned = scheduler.spawn_blocking(f, Origin::at(Location::caller()));
    JoinHandle(spawned.expect("the system refused a thread for a blocking job; raise the process's thread or memory limit"))
}

/// Runs `f` here, where it may block, while another thread takes over this worker.
///
/// The worker's other tasks and its timers carry on. Futures in the *same* task do not.
///
/// ```
/// # #[fusee::main] async fn main() {
/// let mut numbers = vec![3, 1, 2];
/// fusee::task::block_in_place(|| numbers.sort());
/// assert_eq!(numbers, [1, 2, 3]);
/// # }
/// ```
///
/// # Panics
///
/// In async code on a current-thread runtime or in a [`LocalSet`](super::LocalSet).
#[track_caller]
pub fn block_in_place<F, R>(f: F) -> R
where
    F: FnOnce() -> R,
{
    scheduler::block_in_place(f)
}
