//! `Mutex`, `RwLock` and `Semaphore`: alone, among tasks, and among tasks and plain threads.
//! Taking the lock and giving it back is one operation.

use std::hint::black_box;
use std::sync::Arc;

use adapters::Tokio;
use adapters::runtime::in_tasks;
use crossbeam_utils::CachePadded;
use futures_lite::future::yield_now;
use measure::{Sample, Setup};
use tokio::sync::{Mutex, RwLock, Semaphore};

use crate::waiting::Place;

pub fn run(setup: &Setup) -> Option<Sample> {
    let (lock, company) = setup.workload.split_once('-')?;
    match lock {
        "mutex" => among(setup, company, || Mutex::new(0)),
        "rwlock" => among(setup, company, || RwLock::new(0)),
        "semaphore" => among(setup, company, || Semaphore::new(2)),
        _ => None,
    }
}

trait Lock: Send + Sync + 'static {
    /// `turn` counts the caller's operations. The guard gives the lock back.
    fn take(&self, turn: usize) -> impl Future<Output: Send> + Send;
}

impl Lock for Mutex<usize> {
    fn take(&self, _: usize) -> impl Future<Output: Send> + Send {
        self.lock()
    }
}

impl Lock for RwLock<usize> {
    /// One turn in ten writes.
    fn take(&self, turn: usize) -> impl Future<Output: Send> + Send {
        async move {
            match turn % 10 {
                0 => Err(self.write().await),
                _ => Ok(self.read().await),
            }
        }
    }
}

impl Lock for Semaphore {
    fn take(&self, _: usize) -> impl Future<Output: Send> + Send {
        self.acquire()
    }
}

fn among<L: Lock>(setup: &Setup, company: &str, new: fn() -> L) -> Option<Sample> {
    Some(match company {
        "alone" => alone(setup, new),
        "contended" => contended(setup, new(), 0),
        "threads" => contended(setup, new(), setup.size / 2),
        _ => return None,
    })
}

/// A task for each worker, each with a lock of its own.
fn alone<L: Lock>(setup: &Setup, new: fn() -> L) -> Sample {
    in_tasks::<Tokio, _>(setup, setup.workers, |mut turn, mut lane| async move {
        let lock = CachePadded::new(new());
        while lane.begin(1) {
            black_box(&lock.take(turn).await);
            turn += 1;
        }
    })
}

/// `size` users of one lock, `threads` of them plain threads. Each holds it across a yield on one
/// turn in eight, or on one worker nobody would ever wait.
fn contended(setup: &Setup, lock: impl Lock, threads: usize) -> Sample {
    let lock = Arc::new(lock);
    in_tasks::<Tokio, _>(setup, setup.size, |mut turn, mut lane| {
        let lock = lock.clone();
        let place = if turn < threads {
            Place::Thread
        } else {
            Place::Task
        };
        place.run(async move {
            while lane.begin(1) {
                let _guard = lock.take(turn).await;
                turn += 1;
                if turn % 8 == 0 {
                    yield_now().await;
                }
            }
        })
    })
}
