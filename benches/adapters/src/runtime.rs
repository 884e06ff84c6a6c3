//! What a workload may ask of a runtime. Each method is one call of the runtime's own API, with
//! its own future type and no boxing.

use std::pin::Pin;
use std::time::{Duration, Instant};

use measure::meter::{Lane, measure};
use measure::{Sample, Setup};

use crate::channel::Channel;

/// A way to put a time limit on a future.
pub trait Timeouts: 'static {
    /// The output is an `Option` or a `Result`, whichever the runtime gives, so that no adapter
    /// future stands between it and the workload.
    fn timeout<F: Future + Send>(
        limit: Duration,
        future: F,
    ) -> impl Future<Output: IntoIterator<Item = F::Output>> + Send;
}

/// Tasks and timers.
pub trait Runtime: Timeouts + Sized {
    type Sleep: Future + Send + 'static;

    /// The bounded channel that serves this runtime best, of those that are cancel safe.
    type Channel: Channel<usize>;

    /// With one worker, this is the runtime's best single-threaded flavour.
    fn start(setup: &Setup) -> Self;

    fn block_on<F: Future>(&mut self, future: F) -> F::Output;

    /// Starts the task at once; the result joins it.
    fn spawn<F>(task: F) -> impl Future<Output = F::Output> + Send + 'static
    where
        F: Future<Output: Send> + Send + 'static;

    fn spawn_detached(task: impl Future<Output = ()> + Send + 'static);

    /// Lets the other runnable tasks go first.
    fn yield_now() -> impl Future + Send;

    fn sleep(length: Duration) -> Self::Sleep;

    fn sleep_until(deadline: Instant) -> Self::Sleep;

    /// Moves the deadline to `length` from now.
    fn reset(sleep: Pin<&mut Self::Sleep>, length: Duration);
}

/// A runtime with a pool for blocking calls.
pub trait Blocking: Runtime {
    fn spawn_blocking(job: fn() -> u64) -> impl Future<Output = u64> + Send;
}

/// A TCP stream with its buffer. They come together because io_uring must own the buffer.
pub trait Connection: Send + 'static {
    /// Takes over a connected, blocking stream.
    fn adopt(stream: std::net::TcpStream, buffer: Vec<u8>) -> Self;

    /// Reads into the buffer and says how much came: zero once the peer has gone.
    fn receive(&mut self) -> impl Future<Output = usize> + Send;

    /// Writes the first `bytes` of the buffer.
    fn send(&mut self, bytes: usize) -> impl Future<Output = ()> + Send;
}

/// Measures `lanes` tasks on a new runtime. `task` makes each one, inside the runtime.
pub fn in_tasks<R: Runtime, F>(
    setup: &Setup,
    lanes: usize,
    task: impl FnMut(usize, Lane) -> F,
) -> Sample
where
    F: Future<Output = ()> + Send + 'static,
{
    in_tasks_of(R::start(setup), setup, lanes, task)
}

/// Like [`in_tasks`], on a runtime that the caller has prepared.
pub fn in_tasks_of<R: Runtime, F>(
    mut runtime: R,
    setup: &Setup,
    lanes: usize,
    mut task: impl FnMut(usize, Lane) -> F,
) -> Sample
where
    F: Future<Output = ()> + Send + 'static,
{
    measure(setup.window, lanes, |lanes| {
        runtime.block_on(async {
            let spawn = |(index, lane)| R::spawn(task(index, lane));
            let tasks: Vec<_> = lanes.into_iter().enumerate().map(spawn).collect();
            for task in tasks {
                task.await;
            }
        });
    })
}
