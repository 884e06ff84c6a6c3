//! What the tests share: runtimes, wakers and ways to wait.
//!
//! Tests prove by the order of events. Where only a length of time can show something, one try in
//! many has to meet a loose limit, so a loaded machine slows a test and does not fail it.

#![allow(dead_code)]

use std::cell::Cell;
use std::future::poll_fn;
use std::panic::{self, AssertUnwindSafe, Location};
use std::pin::Pin;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Barrier, Once};
use std::task::{Context, Poll, Wake, Waker};
use std::thread;
use std::time::{Duration, Instant};

use fusee::runtime::{Builder, Runtime};
use fusee::sync::mpsc;
use fusee::task::yield_now;
use fusee::time::{Sleep, sleep};

use crate::support::within;

/// Only a hang takes this long.
pub const HANG: Duration = Duration::from_secs(90);
/// Longer than any test.
pub const HOUR: Duration = Duration::from_secs(3600);

pub const fn millis(count: u64) -> Duration {
    Duration::from_millis(count)
}

pub const fn micros(count: u64) -> Duration {
    Duration::from_micros(count)
}

/// The number of times to repeat something: `release`, or `debug` in a build without optimisation.
pub const fn repeats(debug: usize, release: usize) -> usize {
    if cfg!(debug_assertions) {
        debug
    } else {
        release
    }
}

pub fn current_thread() -> Builder {
    let mut builder = Builder::new_current_thread();
    builder.enable_all();
    builder
}

/// Rescue is off, because it would hide a lost wake-up.
pub fn workers(count: usize) -> Builder {
    let mut builder = rescuing_workers(count);
    builder.rescue_after(Duration::MAX);
    builder
}

pub fn rescuing_workers(count: usize) -> Builder {
    let mut builder = Builder::new_multi_thread();
    builder.worker_threads(count).enable_all();
    builder
}

pub fn flavours() -> [Builder; 3] {
    [current_thread(), workers(1), workers(4)]
}

/// The flavours whose tasks run strictly in order.
pub fn one_worker() -> [Builder; 2] {
    [current_thread(), workers(1)]
}

pub fn without_io() -> Builder {
    let mut builder = Builder::new_current_thread();
    builder.enable_time();
    builder
}

/// Gives each builder the same setting.
pub fn configured<const N: usize>(
    mut builders: [Builder; N],
    set: impl Fn(&mut Builder) -> &mut Builder,
) -> [Builder; N] {
    builders.iter_mut().for_each(|builder| _ = set(builder));
    builders
}

pub fn paused<const N: usize>(builders: [Builder; N]) -> [Builder; N] {
    configured(builders, |builder| builder.start_paused(true))
}

/// Gives `test` each runtime in turn, under a watchdog.
#[track_caller]
pub fn with_each(builders: impl IntoIterator<Item = Builder>, mut test: impl FnMut(Runtime)) {
    within(HANG, || {
        for mut builder in builders {
            println!("on {builder:?}");
            test(builder.build().unwrap());
        }
    });
}

/// Runs `test` as a task on each runtime.
#[track_caller]
pub fn as_task<F>(builders: impl IntoIterator<Item = Builder>, test: impl Fn() -> F)
where
    F: Future<Output = ()> + Send + 'static,
{
    with_each(builders, |runtime| run_task(&runtime, test()));
}

/// Runs `test` on each runtime, first in `block_on` and then as a task.
#[track_caller]
pub fn as_root_and_task<F>(builders: impl IntoIterator<Item = Builder>, test: impl Fn() -> F)
where
    F: Future<Output = ()> + Send + 'static,
{
    with_each(builders, |runtime| {
        runtime.block_on(test());
        run_task(&runtime, test());
    });
}

pub fn run_task<F>(runtime: &Runtime, future: F) -> F::Output
where
    F: Future<Output: Send> + Send + 'static,
{
    runtime.block_on(runtime.spawn(future)).unwrap()
}

/// Waits for another thread to make `condition` true.
#[track_caller]
pub fn eventually(mut condition: impl FnMut() -> bool) {
    let start = Instant::now();
    while !condition() {
        assert!(start.elapsed() < HANG / 2, "it never happened");
        thread::sleep(micros(200));
    }
}

/// Waits until every worker of a multi-thread runtime is parked.
#[track_caller]
pub fn await_parked(runtime: &Runtime) {
    let metrics = runtime.metrics();
    let is_parked = |worker| metrics.worker_park_unpark_count(worker) % 2 == 1;
    eventually(|| (0..metrics.num_workers()).all(is_parked));
}

/// Runs as many tasks as there are workers, which can only finish together.
pub fn assert_every_worker_runs(runtime: &Runtime) {
    let count = runtime.metrics().num_workers();
    let meet = |barrier: Arc<Barrier>| runtime.spawn(async move { _ = barrier.wait() });
    let barriers = std::iter::repeat_n(Arc::new(Barrier::new(count)), count);
    for task in barriers.map(meet).collect::<Vec<_>>() {
        runtime.block_on(task).unwrap();
    }
}

/// Repeats `measure` until it gives no more than `limit`.
#[track_caller]
pub fn assert_best_within<T>(limit: T, mut measure: impl FnMut() -> T)
where
    T: Ord + std::fmt::Debug,
{
    let start = Instant::now();
    let mut best = measure();
    while best > limit {
        assert!(
            start.elapsed() < HANG / 3,
            "{best:?} at best, over {limit:?}"
        );
        best = best.min(measure());
    }
}

/// Delays that sweep across the time that a worker takes to park.
pub fn delays() -> impl Iterator<Item = Duration> {
    (0..500).map(|step| Duration::from_nanos(step % 200 * 500))
}

pub async fn keep_yielding() {
    loop {
        yield_now().await;
    }
}

/// Starts pairs of tasks that wake each other for ever, and count each turn in `turns`.
pub fn keep_waking(runtime: &Runtime, pairs: usize, turns: &Count) {
    for _ in 0..pairs {
        let (ping, pinged) = mpsc::unbounded_channel();
        let (pong, ponged) = mpsc::unbounded_channel();
        ping.send(()).unwrap();
        for (sender, mut receiver) in [(pong, pinged), (ping, ponged)] {
            let add = turns.adder();
            runtime.spawn(async move {
                while receiver.recv().await.is_some() && sender.send(()).is_ok() {
                    add();
                }
            });
        }
    }
}

/// Holds the thread without parking it.
pub fn compute_for(length: Duration) {
    let start = Instant::now();
    while start.elapsed() < length {
        std::hint::spin_loop();
    }
}

pub fn waker_from(on_wake: impl Fn() + Send + Sync + 'static) -> Waker {
    struct Calls<F>(F);
    impl<F: Fn()> Wake for Calls<F> {
        fn wake(self: Arc<Self>) {
            self.0();
        }
    }
    Arc::new(Calls(on_wake)).into()
}

pub fn poll_with<F: Future>(future: Pin<&mut F>, waker: &Waker) -> Poll<F::Output> {
    future.poll(&mut Context::from_waker(waker))
}

/// Polls with a waker that counts its wake-ups.
#[derive(Default)]
pub struct Probe(Arc<WakeCount>);

#[derive(Default)]
struct WakeCount(AtomicUsize);

impl Wake for WakeCount {
    fn wake(self: Arc<Self>) {
        self.0.fetch_add(1, SeqCst);
    }
}

impl Probe {
    pub fn with<T>(&self, poll: impl FnOnce(&mut Context<'_>) -> T) -> T {
        poll(&mut Context::from_waker(&Waker::from(self.0.clone())))
    }

    pub fn poll<F: Future>(&self, future: Pin<&mut F>) -> Poll<F::Output> {
        self.with(|cx| future.poll(cx))
    }

    pub fn wakes(&self) -> usize {
        self.0.0.load(SeqCst)
    }

    /// Whether anything still holds the waker.
    pub fn is_held(&self) -> bool {
        Arc::strong_count(&self.0) > 1
    }
}

/// Arms a sleep with `waker`, and starts again if the machine was too slow to beat its deadline.
pub fn arm(length: Duration, waker: &Waker) -> Pin<Box<Sleep>> {
    loop {
        let mut timer = Box::pin(sleep(length));
        if poll_with(timer.as_mut(), waker).is_pending() {
            return timer;
        }
    }
}

/// Polls once with the task's own waker.
pub async fn poll_once<F: Future>(mut future: Pin<&mut F>) -> Poll<F::Output> {
    poll_fn(|cx| Poll::Ready(future.as_mut().poll(cx))).await
}

/// A number that threads share.
#[derive(Clone, Default)]
pub struct Count(Arc<AtomicUsize>);

impl Count {
    pub fn get(&self) -> usize {
        self.0.load(SeqCst)
    }

    pub fn add(&self) {
        self.0.fetch_add(1, SeqCst);
    }

    /// A function that adds one.
    pub fn adder(&self) -> impl Fn() + Send + Sync + use<> {
        let count = self.clone();
        move || count.add()
    }
}

/// Calls a function when it is dropped.
pub struct OnDrop<F: Fn()>(pub F);

impl<F: Fn()> Drop for OnDrop<F> {
    fn drop(&mut self) {
        self.0();
    }
}

/// A connected pair on loopback: one end for the current runtime, and a blocking one.
pub fn socket_pair() -> (fusee::net::TcpStream, std::net::TcpStream) {
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let far = std::net::TcpStream::connect(listener.local_addr().unwrap()).unwrap();
    let (near, _) = listener.accept().unwrap();
    near.set_nonblocking(true).unwrap();
    near.set_nodelay(true).unwrap();
    far.set_nodelay(true).unwrap();
    (fusee::net::TcpStream::from_std(near).unwrap(), far)
}

/// Bytes in which a lost, repeated or reordered stretch shows.
pub fn pattern(len: usize) -> Vec<u8> {
    (0..251).collect::<Vec<u8>>().repeat(len / 251 + 1)[..len].to_vec()
}

/// On Linux, how many entries `/proc/self/{kind}` has: `fd` for descriptors, `task` for threads.
pub fn count_own(kind: &str) -> usize {
    std::fs::read_dir(format!("/proc/self/{kind}"))
        .unwrap()
        .count()
}

#[track_caller]
pub fn kind_of<T: std::fmt::Debug>(result: std::io::Result<T>) -> std::io::ErrorKind {
    result.unwrap_err().kind()
}

/// Panics without the noise and the cost of the panic hook.
pub fn panic_quietly() -> ! {
    panic::resume_unwind(Box::new("deliberate"))
}

pub fn panic_message<T>(misuse: impl FnOnce() -> T) -> String {
    let outcome = panic::catch_unwind(AssertUnwindSafe(misuse));
    let payload = outcome.err().expect("it did not panic");
    match payload.downcast::<String>() {
        Ok(message) => *message,
        Err(payload) => payload.downcast::<&str>().unwrap().to_string(),
    }
}

/// Checks that `misuse` panics at a line of this call, with `remedy` in the message.
#[track_caller]
pub fn assert_panics_here<T>(remedy: &str, misuse: impl FnOnce() -> T) {
    thread_local! {
        static PLACE: Cell<Option<(String, u32)>> = const { Cell::new(None) };
    }
    static HOOK: Once = Once::new();
    HOOK.call_once(|| {
        let report = panic::take_hook();
        panic::set_hook(Box::new(move |info| {
            let place = info.location().map(|at| (at.file().into(), at.line()));
            let _ = PLACE.try_with(|last| last.set(place));
            report(info);
        }));
    });
    let (message, here) = (panic_message(misuse), Location::caller());
    assert!(message.contains(remedy), "no {remedy:?} in {message:?}");
    let (file, line) = PLACE.take().unwrap();
    let is_here = file == here.file() && (here.line()..here.line() + 3).contains(&line);
    assert!(is_here, "it panicked at {file}:{line}");
}
