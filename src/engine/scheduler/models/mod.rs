//! loom models of the whole scheduler: real workers, on loom's threads.

mod callers;
mod hand_over;
mod parking;
#[cfg(unix)]
mod polling;
mod rescue;
mod shutdown;
mod virtual_time;

use std::future::poll_fn;
use std::panic::Location;
use std::pin::pin;
use std::sync::Arc;
use std::task::{Poll, Waker};
use std::time::Duration;

use loom::sync::atomic::AtomicBool;
use loom::sync::atomic::Ordering::Relaxed;
use loom::thread::JoinHandle;

use super::handle::Job;
use super::{Config, Peer, SchedulerRef, context};
use crate::engine::label::Priority;
use crate::engine::modelling::{Gate, spawn};
use crate::engine::task::{self, Join, Origin};
use crate::engine::timer::Timer;

const HOUR: Duration = Duration::from_secs(3600);

/// No rescue, since it would hide a lost wake-up.
fn config(worker_threads: Option<usize>) -> Config {
    Config {
        worker_threads,
        enable_time: true,
        rescue_after: None,
        stall_reporting: None,
        io_events: 4,
        ..Config::default()
    }
}

fn paused(workers: usize) -> Config {
    Config {
        start_paused: true,
        ..config(Some(workers))
    }
}

/// A runtime with no lookout thread.
struct Rig {
    scheduler: SchedulerRef,
    workers: Vec<JoinHandle<()>>,
}

impl Rig {
    /// The workers are on their way to their first park.
    fn starting(config: Config) -> Self {
        Self::start(SchedulerRef::assemble(config).unwrap())
    }

    fn start(scheduler: SchedulerRef) -> Self {
        let start = |worker| {
            let scheduler = scheduler.clone();
            spawn(move || scheduler.run_job(Job::Worker(worker)))
        };
        Self {
            workers: (0..scheduler.config.worker_threads.unwrap_or(0))
                .map(start)
                .collect(),
            scheduler,
        }
    }

    /// The workers have parked.
    fn parked(config: Config) -> Self {
        set_up(|| {
            let rig = Self::starting(config);
            rig.wait_for_parked(rig.workers.len());
            rig
        })
    }

    fn wait_for_parked(&self, workers: usize) {
        let is_parked = |peer: &Peer| peer.stats.parks_and_unparks.get() % 2 == 1;
        let peers = &self.scheduler.peers;
        // A worker that has been woken still looks parked until it has had a turn.
        loop {
            (0..peers.len()).for_each(|_| loom::thread::yield_now());
            if peers.iter().filter(|peer| is_parked(peer)).count() == workers {
                // Or loom would still count this thread as yielding, and put it last from now on.
                return loom::thread::current().unpark();
            }
        }
    }

    /// Spawns a task from outside, and returns a gate that opens when it has finished.
    fn run(&self, future: impl Future<Output = ()> + Send + 'static) -> Arc<Gate> {
        let (done, gate) = Gate::pair();
        let task = async move {
            future.await;
            done.open();
        };
        spawn_on(&self.scheduler, Priority::Normal, task);
        gate
    }

    /// Blocks a worker in a task. The gate lets it go on to `rest`.
    fn block_worker(&self, rest: impl Future<Output = ()> + Send + 'static) -> Arc<Gate> {
        let ((entry, entered), (release, blocked)) = (Gate::pair(), Gate::pair());
        self.run(async move {
            entry.open();
            blocked.wait();
            rest.await;
        });
        entered.wait();
        release
    }

    fn finish(self) {
        race_is_over();
        self.shut_down();
    }

    fn shut_down(self) {
        self.scheduler.shutdown(Duration::MAX);
        for worker in self.workers {
            worker.join().unwrap();
        }
    }
}

/// Runs `steps` in one order only.
fn set_up<T>(steps: impl FnOnce() -> T) -> T {
    loom::stop_exploring();
    let outcome = steps();
    loom::explore();
    outcome
}

/// Runs the rest of the model in one order only.
fn race_is_over() {
    loom::skip_branch();
}

fn spawn_here(future: impl Future<Output = ()> + Send + 'static) -> Join<()> {
    spawn_on(&context::current(), Priority::Normal, future)
}

fn spawn_on(
    scheduler: &SchedulerRef,
    priority: Priority,
    future: impl Future<Output = ()> + Send + 'static,
) -> Join<()> {
    let origin = Origin {
        priority,
        ..Origin::at(Location::caller())
    };
    let (task, join) = task::new(future, scheduler.task_home(), origin);
    scheduler.start(task);
    join
}

async fn sleep(length: Duration) {
    let mut timer = pin!(Timer::after(context::wheel(), length));
    let fired = poll_fn(|cx| timer.as_mut().poll(cx.waker())).await;
    fired.unwrap();
}

/// Something to await, which relies on the wake alone to publish that it has happened.
struct Event {
    has_happened: AtomicBool,
    waker: std::sync::Mutex<Option<Waker>>,
    is_awaited: Gate,
}

impl Event {
    fn pair() -> (Arc<Self>, Arc<Self>) {
        let event = Arc::new(Self {
            has_happened: AtomicBool::new(false),
            waker: std::sync::Mutex::default(),
            is_awaited: Gate::default(),
        });
        (event.clone(), event)
    }

    /// Blocks until a future has left its waker, and then wakes it.
    fn happen(&self) {
        self.is_awaited.wait();
        self.has_happened.store(true, Relaxed);
        let waker = self.waker.lock().unwrap().take();
        waker.unwrap().wake();
    }

    async fn wait(self: Arc<Self>) {
        let mut is_first = true;
        let poll = poll_fn(|cx| {
            if std::mem::take(&mut is_first) {
                let waker = cx.waker().clone();
                *self.waker.lock().unwrap() = Some(waker);
                self.is_awaited.open();
            } else if self.has_happened.load(Relaxed) {
                return Poll::Ready(());
            }
            Poll::Pending
        });
        poll.await;
    }
}
