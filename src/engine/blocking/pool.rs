//! The threads that wait for blocking jobs, and the choice of when to wake or start one.
//!
//! The rule is: **while a job could start, a thread is on its way to the queue.** Whoever makes a
//! job startable, or takes one, restores the rule in [`Pool::muster`].
//!
//! - Waking a thread costs far more than a short job, so idle threads are woken one by the other.
//!   Each job that starts with none ending doubles how many may be woken at once, so a burst of
//!   long jobs does not wait for a chain of wakes.
//! - A new thread may be long in coming, because of its start hook. So it is never waited for while
//!   another is idle, and each job that has no idle thread gets a new one of its own.
//! - Idle threads are a stack, so a trickle of jobs keeps one thread and lets the rest retire.
//! - If the system refuses a thread, jobs wait for one that the pool has. Only if it has none is a
//!   job refused, and then to its own submitter.
//!
//! `models` checks the rule against the limit, a retiring thread, a refused one, one that stands
//! by, a withdrawal and the close.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use crossbeam_utils::CachePadded;

use super::queue::{Lane, Queue, Ticket};
use crate::engine::sys::Spinner;
use crate::engine::sys::sync::atomic::AtomicBool;
use crate::engine::sys::sync::atomic::Ordering::Relaxed;
use crate::engine::sys::sync::{Condvar, Mutex, MutexGuard, spin_until};

/// Zero in a model, where no longer wait times out.
const STAND_BY: Duration = Duration::from_micros(if cfg!(all(test, fusee_loom)) { 0 } else { 100 });
/// How many jobs must start in that time to count as a stream.
const STREAM: u64 = if cfg!(all(test, fusee_loom)) { 8 } else { 48 };

/// Starts a thread that calls [`Pool::serve`].
pub(crate) trait Recruit {
    fn recruit(&self) -> io::Result<()>;
}

pub(crate) struct Pool<J> {
    state: Mutex<State<J>>,
    /// Tells a spinning thread to look. Relaxed: it takes the lock afterwards in any case.
    nudge: CachePadded<AtomicBool>,
    max_running: usize,
    keep_alive: Duration,
}

type Guard<'a, J> = MutexGuard<'a, State<J>>;

struct State<J> {
    urgent: Queue<J>,
    limited: Queue<J>,
    submitted: u64,
    /// Limited jobs that are running.
    running: usize,
    /// Limited jobs that have been started, which shows whether a stream is flowing.
    started: u64,
    started_at_wake: u64,
    started_at_last_end: u64,
    /// Threads that were granted, less those that have left. A thread that takes over a worker
    /// still counts, because the one that gave the worker up will serve in its place.
    threads: isize,
    /// Calls of `recruit` that have not returned.
    asking: usize,
    /// Threads that were asked for, and have not arrived.
    starting: usize,
    /// Idle threads that were woken, and have not arrived.
    woken: usize,
    /// Whether a thread is waiting for a nudge.
    spinning: bool,
    standing_by: bool,
    idle: Vec<Arc<Condvar>>,
    closed: bool,
}

impl<J> Pool<J> {
    pub(crate) fn new(max_running: usize, keep_alive: Duration) -> Self {
        let state = State {
            urgent: Queue::new(),
            limited: Queue::new(),
            submitted: 0,
            running: 0,
            started: 0,
            started_at_wake: 0,
            started_at_last_end: 0,
            threads: 0,
            asking: 0,
            starting: 0,
            woken: 0,
            spinning: false,
            standing_by: false,
            idle: Vec::new(),
            closed: false,
        };
        Self {
            state: Mutex::new(state),
            nudge: CachePadded::new(AtomicBool::new(false)),
            max_running,
            keep_alive,
        }
    }

    /// Queues a job, or hands a limited one back if the pool is closed.
    ///
    /// Fails, having dropped the job, if the pool has no thread and the system refuses one.
    pub(crate) fn submit(
        &self,
        job: J,
        lane: Lane,
        threads: &impl Recruit,
    ) -> io::Result<Result<Ticket, J>> {
        let mut state = self.state.lock();
        state.submitted += 1;
        let ticket = Ticket(state.submitted);
        match (lane, state.closed) {
            (Lane::Limited, true) => return Ok(Err(job)),
            (Lane::Urgent, _) | (Lane::Owed, true) => state.urgent.push(ticket, lane, job),
            (_, false) => state.limited.push(ticket, lane, job),
        }
        if state.threads > 0 {
            let _ = self.muster(state, threads);
        } else if let Err(refusal) = self.find_first_thread(state, threads) {
            if self.withdraw(ticket).is_some() {
                return Err(refusal);
            }
        }
        Ok(Ok(ticket))
    }

    /// Takes a job back, unless it has started.
    pub(crate) fn withdraw(&self, ticket: Ticket) -> Option<J> {
        let mut state = self.state.lock();
        let limited = state.limited.withdraw(ticket);
        limited.or_else(|| state.urgent.withdraw(ticket))
    }

    /// Like `muster`, but counts on no other submitter's thread until the system has granted it.
    #[cold]
    fn find_first_thread<'a>(
        &'a self,
        mut state: Guard<'a, J>,
        threads: &impl Recruit,
    ) -> io::Result<()> {
        loop {
            let is_only_asker = state.asking == 0;
            let outcome = self.muster(state, threads);
            spin_until(|| {
                let state = self.state.lock();
                state.threads > 0 || state.asking == 0
            });
            state = self.state.lock();
            if state.threads > 0 {
                return Ok(());
            }
            if state.asking == 0 && (is_only_asker || outcome.is_err()) {
                return outcome;
            }
        }
    }

    /// Restores the rule, as far as the system grants threads.
    fn muster<'a>(&'a self, mut state: Guard<'a, J>, threads: &impl Recruit) -> io::Result<()> {
        loop {
            let urgent = state.urgent.len();
            let startable = urgent + state.limited.len().min(self.max_running - state.running);
            let doublings = (state.started - state.started_at_last_end).clamp(1, 16) - 1;
            let to_wake = startable.min(urgent + (1 << doublings));
            if state.woken >= to_wake || (state.standing_by && state.running > 0 && urgent == 0) {
                return Ok(());
            }
            if state.spinning {
                drop(state);
                self.nudge.store(true, Relaxed);
                return Ok(());
            }
            if let Some(thread) = state.idle.pop() {
                state.woken += 1;
                state.started_at_wake = state.started;
                let is_enough = state.woken == to_wake;
                drop(state);
                thread.notify_one();
                if is_enough {
                    return Ok(());
                }
                state = self.state.lock();
            } else if state.woken == 0 && state.starting < startable {
                state = self.start_thread(state, threads)?;
            } else {
                return Ok(());
            }
        }
    }

    fn start_thread<'a>(
        &'a self,
        mut state: Guard<'a, J>,
        threads: &impl Recruit,
    ) -> io::Result<Guard<'a, J>> {
        state.asking += 1;
        state.starting += 1;
        drop(state);
        let granted = threads.recruit();
        state = self.state.lock();
        state.asking -= 1;
        match granted {
            Ok(()) => state.threads += 1,
            Err(_) => state.starting -= 1,
        }
        granted.map(|()| state)
    }

    /// Runs jobs until this thread has been idle for too long, or the pool is closed.
    ///
    /// `recruited` says whether [`Recruit::recruit`] started the thread.
    pub(crate) fn serve(&self, recruited: bool, threads: &impl Recruit, run: impl Fn(J)) {
        let (wake, spinner) = (Arc::new(Condvar::default()), Spinner::default());
        let mut state = self.state.lock();
        state.starting -= usize::from(recruited);
        let mut ran_job = false;
        loop {
            if let Some((job, is_limited)) = self.next_job(&mut state) {
                // If no thread can be had, this one comes back for the rest.
                let _ = self.muster(state, threads);
                run(job);
                ran_job = true;
                state = self.state.lock();
                state.running -= usize::from(is_limited);
                state.started_at_last_end = state.started;
            } else if state.closed {
                break;
            } else if std::mem::take(&mut ran_job) {
                state = self.spin_for_job(state, &spinner);
            } else {
                state.idle.push(wake.clone());
                state = wake.wait(state, Some(self.keep_alive));
                if let Some(unwoken) = state.idle.iter().rposition(|it| Arc::ptr_eq(it, &wake)) {
                    state.idle.remove(unwoken);
                    break;
                }
                state.woken -= 1;
                state = self.stand_by(state, &wake);
            }
        }
        state.threads -= 1;
    }

    /// Waits a moment without sleeping, since one job often brings the next. It is for the row
    /// "`spawn_blocking` round trip, 1 at a time".
    fn spin_for_job<'a>(&'a self, mut state: Guard<'a, J>, spinner: &Spinner) -> Guard<'a, J> {
        if !state.spinning && spinner.is_worth_trying() {
            state.spinning = true;
            self.nudge.store(false, Relaxed);
            drop(state);
            spinner.spin(Duration::from_nanos(500), || self.nudge.load(Relaxed));
            state = self.state.lock();
            state.spinning = false;
        }
        state
    }

    /// Keeps out of the way while other threads keep up a stream of short jobs. This thread looks
    /// again every [`STAND_BY`], so it counts as on its way, and the stream wakes nobody. It is
    /// for the row "`spawn_blocking` round trip, 16 at a time".
    fn stand_by<'a>(&'a self, mut state: Guard<'a, J>, wake: &Condvar) -> Guard<'a, J> {
        if !state.standing_by {
            let mut expected = state.started_at_wake + STREAM / 8;
            while state.started >= expected
                && (state.running > 0 || state.spinning)
                && state.urgent.len() == 0
            {
                expected = state.started + STREAM;
                state.standing_by = true;
                state = wake.wait(state, Some(STAND_BY));
                state.standing_by = false;
            }
        }
        state
    }

    /// The job to start, and whether it counts towards the limit.
    fn next_job(&self, state: &mut State<J>) -> Option<(J, bool)> {
        if let Some(job) = state.urgent.pop() {
            return Some((job, false));
        }
        let job = (state.running < self.max_running).then(|| state.limited.pop())??;
        state.running += 1;
        state.started += 1;
        Some((job, true))
    }

    /// Retires the idle threads, and returns the limited jobs that the limit holds back. The others
    /// still run, so that a job's fate does not hang on how soon its thread arrives.
    pub(crate) fn close(&self, threads: &impl Recruit) -> Vec<J> {
        let mut guard = self.state.lock();
        let state = &mut *guard;
        state.closed = true;
        let room = self.max_running - state.running;
        let unstarted = state.limited.close(&mut state.urgent, room);
        let idle = std::mem::take(&mut state.idle);
        state.woken += idle.len();
        let _ = self.muster(guard, threads);
        idle.iter().for_each(|thread| thread.notify_one());
        unstarted
    }

    /// How many jobs wait, how many threads the pool has, and how many of those have no job.
    pub(crate) fn census(&self) -> (usize, usize, usize) {
        let state = self.state.lock();
        let awake = usize::from(state.spinning) + usize::from(state.standing_by);
        let threads = state.threads.max(0).unsigned_abs();
        (state.limited.len(), threads, state.idle.len() + awake)
    }
}
