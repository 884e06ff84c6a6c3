//! smol behind the workloads' traits: one `Executor`, run by the caller or by worker threads.

use std::cell::RefCell;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use adapters::runtime::{Blocking, Connection, Runtime, Timeouts};
use measure::Setup;
use smol::io::{AsyncReadExt, AsyncWriteExt};
use smol::{Async, Executor, Timer, channel};

thread_local! {
    static EXECUTOR: RefCell<Option<Arc<Executor<'static>>>> = const { RefCell::new(None) };
}

pub struct Smol {
    executor: Arc<Executor<'static>>,
    /// Closing this ends the workers.
    running: channel::Sender<()>,
    workers: Vec<JoinHandle<()>>,
}

#[inline]
fn spawn<F: Future<Output: Send> + Send + 'static>(task: F) -> smol::Task<F::Output> {
    EXECUTOR.with_borrow(|executor| executor.as_ref().expect("inside a runtime").spawn(task))
}

pin_project_lite::pin_project! {
    /// smol has no timeout, and the `smol-timeout` crate arms its timer even for a ready future.
    /// This one counts from its creation, like Tokio's, and arms only when it has to wait.
    struct Timeout<F> {
        #[pin]
        future: F,
        #[pin]
        timer: Timer,
    }
}

impl<F: Future> Future for Timeout<F> {
    type Output = Option<F::Output>;

    #[inline]
    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Self::Output> {
        let this = self.project();
        match this.future.poll(cx) {
            Poll::Ready(value) => Poll::Ready(Some(value)),
            Poll::Pending => this.timer.poll(cx).map(|_| None),
        }
    }
}

impl Timeouts for Smol {
    #[inline]
    fn timeout<F: Future + Send>(
        limit: Duration,
        future: F,
    ) -> impl Future<Output: IntoIterator<Item = F::Output>> + Send {
        let timer = Timer::after(limit);
        Timeout { future, timer }
    }
}

impl Runtime for Smol {
    type Sleep = Timer;
    type Channel = crate::channels::Tachyonix;

    fn start(setup: &Setup) -> Self {
        let executor = Arc::new(Executor::new());
        let (running, stopped) = channel::bounded(1);
        let start_worker = |_| {
            let (executor, stopped) = (executor.clone(), stopped.clone());
            thread::spawn(move || {
                EXECUTOR.set(Some(executor.clone()));
                let _closed = smol::block_on(executor.run(stopped.recv()));
                EXECUTOR.set(None);
            })
        };
        let threads = if setup.workers == 1 { 0 } else { setup.workers };
        let workers = (0..threads).map(start_worker).collect();
        EXECUTOR.set(Some(executor.clone()));
        Self {
            executor,
            running,
            workers,
        }
    }

    fn block_on<F: Future>(&mut self, future: F) -> F::Output {
        if self.workers.is_empty() {
            smol::block_on(self.executor.run(future))
        } else {
            // Unlike smol's own `block_on`, this does not lend the workers a thread for the reactor.
            smol::future::block_on(future)
        }
    }

    #[inline]
    fn spawn<F>(task: F) -> impl Future<Output = F::Output> + Send + 'static
    where
        F: Future<Output: Send> + Send + 'static,
    {
        spawn(task)
    }

    #[inline]
    fn spawn_detached(task: impl Future<Output = ()> + Send + 'static) {
        spawn(task).detach();
    }

    #[inline]
    fn yield_now() -> impl Future + Send {
        smol::future::yield_now()
    }

    #[inline]
    fn sleep(length: Duration) -> Timer {
        Timer::after(length)
    }

    #[inline]
    fn sleep_until(deadline: Instant) -> Timer {
        Timer::at(deadline)
    }

    #[inline]
    fn reset(mut sleep: Pin<&mut Timer>, length: Duration) {
        sleep.set_after(length);
    }
}

impl Drop for Smol {
    fn drop(&mut self) {
        self.running.close();
        for worker in self.workers.drain(..) {
            worker.join().expect("a worker does not panic");
        }
        EXECUTOR.set(None);
    }
}

impl Blocking for Smol {
    #[inline]
    fn spawn_blocking(job: fn() -> u64) -> impl Future<Output = u64> + Send {
        smol::unblock(job)
    }
}

pub struct Stream {
    socket: Async<std::net::TcpStream>,
    buffer: Vec<u8>,
}

impl Connection for Stream {
    fn adopt(stream: std::net::TcpStream, buffer: Vec<u8>) -> Self {
        let socket = Async::new(stream).expect("register a socket");
        Self { socket, buffer }
    }

    async fn receive(&mut self) -> usize {
        self.socket.read(&mut self.buffer).await.expect("read")
    }

    async fn send(&mut self, bytes: usize) {
        let message = &self.buffer[..bytes];
        self.socket.write_all(message).await.expect("write");
    }
}
