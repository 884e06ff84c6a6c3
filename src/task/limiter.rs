//! Bounds how many jobs run at once, and measures how well the bound is used.

use std::fmt;
use std::panic::Location;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};

use pin_project_lite::pin_project;

use super::{JoinHandle, spawn_blocking_on, spawn_on};
use crate::engine::scheduler::context;
use crate::engine::sys::sync::Mutex;
use crate::engine::waiting::{self, Wait};
use crate::sync::{Notify, Semaphore};
use crate::time::Instant;

/// Spawns jobs, at most one for each token at a time.
///
/// The caller waits for the token, so a loop that fetches and spawns takes on no more work than it
/// can run. The token comes back when the job finishes, panics or is aborted, before its
/// [`JoinHandle`] reports that. Clones share the tokens, and dropping a limiter stops no job.
///
/// A job that waits for another token of its own limiter deadlocks if every running job does so.
///
/// ```
/// use fusee::task::Limiter;
/// use fusee::time::{Duration, Instant, sleep};
///
/// # #[fusee::main(flavor = "current_thread", start_paused = true)] async fn main() {
/// let start = Instant::now();
/// let limiter = Limiter::new(4);
/// for _ in 0..12 {
///     limiter.spawn(async { sleep(Duration::from_secs(1)).await }).await;
/// }
/// limiter.idle().await;
///
/// assert_eq!(start.elapsed().as_secs(), 3);
/// assert_eq!(limiter.peak(), 4);
/// assert!(limiter.efficiency() > 0.99);
/// # }
/// ```
#[derive(Clone)]
pub struct Limiter {
    pool: Arc<TokenPool>,
}

struct TokenPool {
    tokens: usize,
    free: Semaphore,
    ledger: Mutex<Ledger>,
    became_idle: Notify,
}

#[derive(Default)]
struct Ledger {
    /// Jobs that hold a token or wait for one.
    unfinished: usize,
    /// Jobs that hold a token.
    running: usize,
    peak: usize,
    /// Jobs that hold a token and have begun: the time to schedule a job is not work.
    working: usize,
    /// When a job last began or ended. The two sums reach from the first beginning to here.
    settled: Option<Instant>,
    work_seconds: f64,
    elapsed_seconds: f64,
}

impl Ledger {
    /// Brings the sums up to `now`, which another thread's reading may have overtaken.
    fn settle(&mut self, now: Instant) {
        let settled = self.settled.unwrap_or(now);
        let seconds = now.saturating_duration_since(settled).as_secs_f64();
        self.work_seconds += seconds * self.working as f64;
        self.elapsed_seconds += seconds;
        self.settled = Some(settled.max(now));
    }
}

impl Limiter {
    /// Creates a limiter that runs at most `tokens` jobs at once. It needs no runtime.
    ///
    /// # Panics
    ///
    /// Panics if `tokens` is zero.
    #[track_caller]
    pub fn new(tokens: usize) -> Self {
        assert!(
            tokens > 0,
            "a limiter with no tokens could run no job: give it at least one"
        );
        let pool = TokenPool {
            tokens,
            // No process has room for more jobs than a semaphore can count.
            free: Semaphore::new(tokens.min(Semaphore::MAX_PERMITS)),
            ledger: Mutex::default(),
            became_idle: Notify::new(),
        };
        Self {
            pool: Arc::new(pool),
        }
    }

    /// Waits for a token, first come first served, and spawns `job` with it.
    ///
    /// # Panics
    ///
    /// Panics outside a runtime.
    ///
    /// # Cancel safety
    ///
    /// A cancelled call drops `job` unstarted, takes no token and gives up its place in the queue.
    #[track_caller]
    #[expect(clippy::async_yields_async, reason = "the handle is the result")]
    pub fn spawn<F>(&self, job: F) -> impl Future<Output = JoinHandle<F::Output>> + use<'_, F>
    where
        F: Future + Send + 'static,
        F::Output: Send + 'static,
    {
        // Taken now, so that a panic and a stall report both name the caller's line.
        let (scheduler, at) = (context::current(), Location::caller());
        waiting::on(Wait::Lock, async move {
            let ticket = self.admit().await;
            spawn_on(&scheduler, Limited { job, ticket }, at)
        })
    }

    /// Like [`spawn`](Self::spawn), on the blocking pool. A job that has started keeps its token
    /// until it returns, even if it is aborted.
    #[track_caller]
    #[expect(clippy::async_yields_async, reason = "the handle is the result")]
    pub fn spawn_blocking<F, T>(
        &self,
        job: F,
    ) -> impl Future<Output = JoinHandle<T>> + use<'_, F, T>
    where
        F: FnOnce() -> T + Send + 'static,
        T: Send + 'static,
    {
        let scheduler = context::current();
        waiting::on(Wait::Lock, async move {
            let limited = Limited {
                job,
                ticket: self.admit().await,
            };
            spawn_blocking_on(&scheduler, move || limited.call())
        })
    }

    /// Waits until no job is running or waiting for a token. It holds up no new job meanwhile, and
    /// cancelling it has no effect.
    pub fn idle(&self) -> impl Future<Output = ()> {
        waiting::on(Wait::Task, async {
            loop {
                // Made before the look, so that it hears of a job that ends just after.
                let became_idle = self.pool.became_idle.notified();
                if self.pool.ledger.lock().unfinished == 0 {
                    return;
                }
                became_idle.await;
            }
        })
    }

    /// The most jobs that may run at once.
    pub fn tokens(&self) -> usize {
        self.pool.tokens
    }

    /// The number of jobs that hold a token.
    pub fn running(&self) -> usize {
        self.pool.ledger.lock().running
    }

    /// The most jobs that have held a token at once.
    pub fn peak(&self) -> usize {
        self.pool.ledger.lock().peak
    }

    /// Total work time ÷ (tokens × elapsed time), from 0 to 1.
    ///
    /// A job works from its first poll to its end, waits included. Elapsed time runs from the start
    /// of the first job to the end of the latest, or to now while one is at work. The result is 0
    /// until some time has passed.
    pub fn efficiency(&self) -> f64 {
        let now = Instant::now();
        let mut ledger = self.pool.ledger.lock();
        if ledger.working > 0 {
            ledger.settle(now);
        }
        if ledger.elapsed_seconds == 0.0 {
            return 0.0;
        }
        // The sums are rounded separately, so a full load can come out a hair above 1.
        (ledger.work_seconds / (ledger.elapsed_seconds * self.pool.tokens as f64)).min(1.0)
    }

    async fn admit(&self) -> Ticket {
        let pool = &self.pool;
        pool.ledger.lock().unfinished += 1;
        let mut ticket = Ticket {
            pool: pool.clone(),
            stage: Stage::Waiting,
        };
        // The ticket gives the token back, in step with the ledger.
        pool.free
            .acquire()
            .await
            .expect("nothing closes the semaphore")
            .forget();
        ticket.stage = Stage::Admitted;
        let mut ledger = pool.ledger.lock();
        ledger.running += 1;
        ledger.peak = ledger.peak.max(ledger.running);
        ticket
    }
}

impl fmt::Debug for Limiter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Limiter")
            .field("tokens", &self.tokens())
            .field("running", &self.running())
            .field("peak", &self.peak())
            .finish()
    }
}

/// One job's entries in the ledger, and its token once it has one. Dropping it returns both.
struct Ticket {
    pool: Arc<TokenPool>,
    stage: Stage,
}

#[derive(PartialEq)]
enum Stage {
    Waiting,
    Admitted,
    Working,
}

impl Ticket {
    fn begin_work(&mut self) {
        if self.stage != Stage::Working {
            self.stage = Stage::Working;
            let now = Instant::now();
            let mut ledger = self.pool.ledger.lock();
            ledger.settle(now);
            ledger.working += 1;
        }
    }
}

impl Drop for Ticket {
    fn drop(&mut self) {
        let has_token = self.stage != Stage::Waiting;
        let end_of_work = (self.stage == Stage::Working).then(Instant::now);

        let mut ledger = self.pool.ledger.lock();
        if let Some(now) = end_of_work {
            ledger.settle(now);
            ledger.working -= 1;
        }
        ledger.running -= usize::from(has_token);
        ledger.unfinished -= 1;
        let is_idle = ledger.unfinished == 0;
        drop(ledger);

        // After the ledger, or the next job would be counted beside this one.
        if has_token {
            self.pool.free.add_permits(1);
        }
        if is_idle {
            self.pool.became_idle.notify_waiters();
        }
    }
}

pin_project! {
    /// The job comes first, so that what it owns is gone before its token is back.
    struct Limited<F> {
        #[pin]
        job: F,
        ticket: Ticket,
    }
}

impl<F: Future> Future for Limited<F> {
    type Output = F::Output;

    fn poll(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<F::Output> {
        let this = self.project();
        this.ticket.begin_work();
        this.job.poll(cx)
    }
}

impl<F: FnOnce() -> T, T> Limited<F> {
    fn call(mut self) -> T {
        self.ticket.begin_work();
        (self.job)()
    }
}
