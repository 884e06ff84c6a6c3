//! monoio behind the workloads' traits: one thread, on io_uring where the kernel allows it.

#![allow(unsafe_code)]

use std::mem;
use std::pin::Pin;
use std::task::{Context, Poll};
use std::time::{Duration, Instant};

use adapters::channel::{Channel, Receiver, Sender};
use adapters::runtime::{Connection, Runtime, Timeouts};
use local_sync::mpsc::bounded::{Rx, Tx, channel};
use measure::Setup;
use monoio::buf::IoBuf;
use monoio::io::{AsyncReadRent, AsyncWriteRentExt};
use monoio::time::{self, TimeDriver};
use monoio::{FusionDriver, FusionRuntime, IoUringDriver, LegacyDriver, RuntimeBuilder};

pub struct Monoio(FusionRuntime<TimeDriver<IoUringDriver>, TimeDriver<LegacyDriver>>);

pin_project_lite::pin_project! {
    /// Meets the `Send` bounds that the workloads carry for the other runtimes, at no cost.
    #[derive(Clone)]
    pub struct OneThread<T> {
        #[pin]
        value: T,
    }
}

// SAFETY: workloads hand these values only to tasks, and monoio runs every task on the thread
// that spawned it.
unsafe impl<T> Send for OneThread<T> {}

impl<F: Future> Future for OneThread<F> {
    type Output = F::Output;

    #[inline]
    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<F::Output> {
        self.project().value.poll(cx)
    }
}

#[inline]
fn one_thread<T>(value: T) -> OneThread<T> {
    OneThread { value }
}

impl Timeouts for Monoio {
    #[inline]
    fn timeout<F: Future + Send>(
        limit: Duration,
        future: F,
    ) -> impl Future<Output: IntoIterator<Item = F::Output>> + Send {
        one_thread(time::timeout(limit, future))
    }
}

impl Runtime for Monoio {
    type Sleep = OneThread<time::Sleep>;
    type Channel = LocalSync;

    fn start(setup: &Setup) -> Self {
        assert_eq!(setup.workers, 1, "a monoio runtime has one thread");
        let builder = RuntimeBuilder::<FusionDriver>::new().enable_timer();
        Self(builder.build().expect("build a runtime"))
    }

    fn block_on<F: Future>(&mut self, future: F) -> F::Output {
        self.0.block_on(future)
    }

    #[inline]
    fn spawn<F>(task: F) -> impl Future<Output = F::Output> + Send + 'static
    where
        F: Future<Output: Send> + Send + 'static,
    {
        monoio::spawn(task)
    }

    #[inline]
    fn spawn_detached(task: impl Future<Output = ()> + Send + 'static) {
        monoio::spawn(task);
    }

    /// monoio has no yield, and puts a task that wakes itself at the *front* of its queue.
    /// Joining an empty task is the way to let the others run.
    #[inline]
    fn yield_now() -> impl Future + Send {
        monoio::spawn(async {})
    }

    #[inline]
    fn sleep(length: Duration) -> Self::Sleep {
        one_thread(time::sleep(length))
    }

    #[inline]
    fn sleep_until(deadline: Instant) -> Self::Sleep {
        one_thread(time::sleep_until(deadline.into()))
    }

    #[inline]
    fn reset(sleep: Pin<&mut Self::Sleep>, length: Duration) {
        sleep.project().value.reset(time::Instant::now() + length);
    }
}

/// The channel that monoio's authors wrote for it, which never leaves its thread.
pub struct LocalSync;

impl Channel<usize> for LocalSync {
    type Sender = OneThread<Tx<usize>>;
    type Receiver = OneThread<Rx<usize>>;

    fn bounded(capacity: usize) -> (Self::Sender, Self::Receiver) {
        let (sender, receiver) = channel(capacity);
        (one_thread(sender), one_thread(receiver))
    }
}

impl Sender<usize> for OneThread<Tx<usize>> {
    #[inline]
    fn send(&mut self, message: usize) -> impl Future<Output = Result<(), impl Sized>> + Send {
        one_thread(self.value.send(message))
    }
}

impl Receiver<usize> for OneThread<Rx<usize>> {
    #[inline]
    fn recv(&mut self) -> impl Future<Output: IntoIterator<Item = usize> + Send> + Send {
        one_thread(self.value.recv())
    }
}

pub struct Stream {
    socket: OneThread<monoio::net::TcpStream>,
    buffer: Vec<u8>,
}

impl Connection for Stream {
    fn adopt(stream: std::net::TcpStream, buffer: Vec<u8>) -> Self {
        let on_epoll = !monoio::utils::detect_uring();
        stream.set_nonblocking(on_epoll).expect("set the mode");
        let socket = monoio::net::TcpStream::from_std(stream).expect("register a socket");
        let socket = one_thread(socket);
        Self { socket, buffer }
    }

    fn receive(&mut self) -> impl Future<Output = usize> + Send {
        one_thread(async {
            let (bytes, buffer) = self.socket.value.read(mem::take(&mut self.buffer)).await;
            self.buffer = buffer;
            bytes.expect("read")
        })
    }

    fn send(&mut self, bytes: usize) -> impl Future<Output = ()> + Send {
        one_thread(async move {
            let message = mem::take(&mut self.buffer).slice(..bytes);
            let (written, message) = self.socket.value.write_all(message).await;
            self.buffer = message.into_inner();
            written.expect("write");
        })
    }
}
