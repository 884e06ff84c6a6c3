//! The queue of blocking jobs, and the threads that wait for them.
//!
//! Waking a thread costs far more than a short job, so at most one thread is *seeking*, that is,
//! on its way to the queue. The rule is: **while a job could start, a thread is seeking.** Whoever
//! makes a job startable, or stops seeking, restores the rule under the lock. A burst of long jobs
//! thus gets a thread each, one waking the next, and a burst of short ones needs few.
//!
//! In a stream of short jobs a second thread would only get in the way. A seeker that arrives in
//! one *stands by*: it looks again every [`STAND_BY`], and counts as seeking for as long
//! as any job is running. So the stream wakes nobody, and a job that blocks delays the next by that much.
//!
//! Idle threads are a stack, so a trickle of jobs keeps one thread and lets the rest retire.
//!
//! `models` checks the rule against the limit, a retiring thread, a refused one, one that stands
//! by, and the close.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use crossbeam_utils::CachePadded;

use crate::engine::sys::Spinner;
use crate::engine::sys::sync::atomic::AtomicBool;
use crate::engine::sys::sync::atomic::Ordering::Relaxed;
use crate::engine::sys::sync::{Condvar, Mutex, MutexGuard};

/// Zero in a model, where no longer wait times out.
const STAND_BY: Duration = Duration::from_micros(if cfg!(all(test, fusee_loom)) { 0 } else { 100 });
/// How many jobs must start in that time to count as a stream.
const STREAM: u64 = if cfg!(all(test, fusee_loom)) { 8 } else { 48 };

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Lane {
    /// Counts towards the limit, and is dropped unstarted once the pool is closed.
    Limited,
    /// Starts at once, even at the limit or after closing.
    Urgent,
}

/// Starts a thread that calls [`Pool::serve`].
pub(crate) trait Recruit {
    fn recruit(&self) -> std::io::Result<()>;
}

pub(crate) struct Pool<J> {
    state: Mutex<State<J>>,
    /// Tells a spinning seeker to look. Relaxed: it takes the lock afterwards in any case.
    nudge: CachePadded<AtomicBool>,
    max_running: usize,
    keep_alive: Duration,
}

type Guard<'a, J> = MutexGuard<'a, State<J>>;

struct State<J> {
    urgent: VecDeque<J>,
    limited: VecDeque<J>,
    /// Limited jobs that are running.
    running: usize,
    /// Limited jobs that have been started, which shows whether a stream is flowing.
    started: u64,
    started_at_wake: u64,
    /// Whether a thread has been woken or started, and has not arrived.
    seeking: bool,
    /// Whether a thread is waiting for a nudge, which is as good as seeking.
    spinning: bool,
    standing_by: bool,
    idle: Vec<Arc<Condvar>>,
    closed: bool,
}

impl<J> Pool<J> {
    pub(crate) fn new(max_running: usize, keep_alive: Duration) -> Self {
        let state = State {
            urgent: VecDeque::new(),
            limited: VecDeque::new(),
            running: 0,
            started: 0,
            started_at_wake: 0,
            seeking: false,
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

    /// Queues a job, or hands it back if the pool is closed.
    ///
    /// Fails, having dropped the limited jobs, if no thread can be started and none will come.
    pub(crate) fn submit(
        &self,
        job: J,
        lane: Lane,
        threads: &impl Recruit,
    ) -> std::io::Result<Option<J>> {
        let mut state = self.state.lock();
        match lane {
            Lane::Urgent => state.urgent.push_back(job),
            Lane::Limited if state.closed => return Ok(Some(job)),
            Lane::Limited => state.limited.push_back(job),
        }
        self.ensure_seeker(state, threads).map(|()| None)
    }

    fn ensure_seeker(
        &self,
        mut state: Guard<'_, J>,
        threads: &impl Recruit,
    ) -> std::io::Result<()> {
        let can_start = !state.urgent.is_empty()
            || (!state.limited.is_empty() && state.running < self.max_running);
        if !can_start || (state.standing_by && state.running > 0 && state.urgent.is_empty()) {
            return Ok(());
        }
        if state.spinning {
            drop(state);
            self.nudge.store(true, Relaxed);
            return Ok(());
        }
        if state.seeking {
            return Ok(());
        }
        (state.seeking, state.started_at_wake) = (true, state.started);
        let idle = state.idle.pop();
        drop(state);
        if let Some(thread) = idle {
            thread.notify_one();
            return Ok(());
        }
        threads.recruit().or_else(|error| {
            let mut state = self.state.lock();
            state.seeking = false;
            if !state.idle.is_empty() {
                return self.ensure_seeker(state, threads);
            }
            if state.running > 0 || state.spinning || state.standing_by {
                // That thread comes back for the rest.
                return Ok(());
            }
            let stranded = std::mem::take(&mut state.limited);
            drop(state);
            drop(stranded);
            Err(error)
        })
    }

    /// Runs jobs until this thread has been idle for too long, or the pool is closed.
    ///
    /// `recruited` says whether [`Recruit::recruit`] started the thread.
    pub(crate) fn serve(&self, recruited: bool, threads: &impl Recruit, run: impl Fn(J)) {
        let (wake, spinner) = (Arc::new(Condvar::default()), Spinner::default());
        let mut state = self.state.lock();
        state.seeking &= !recruited;
        let mut ran_job = false;
        loop {
            if let Some((job, lane)) = self.next_job(&mut state) {
                // If no thread can be had, this one comes back for the rest.
                let _ = self.ensure_seeker(state, threads);
                run(job);
                ran_job = true;
                state = self.state.lock();
                state.running -= usize::from(lane == Lane::Limited);
            } else if state.closed {
                return;
            } else if std::mem::take(&mut ran_job) {
                state = self.spin_for_job(state, &spinner);
            } else {
                state.idle.push(wake.clone());
                state = wake.wait(state, Some(self.keep_alive));
                if let Some(position) = state.idle.iter().rposition(|idle| Arc::ptr_eq(idle, &wake))
                {
                    return drop(state.idle.remove(position));
                }
                state.seeking = false;
                state = self.stand_by(state, &wake);
            }
        }
    }

    /// Waits a moment without sleeping, since one job often brings the next.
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

    /// Stands by for as long as other threads keep up a stream of short jobs.
    fn stand_by<'a>(&'a self, mut state: Guard<'a, J>, wake: &Condvar) -> Guard<'a, J> {
        if !state.standing_by {
            let mut expected = state.started_at_wake + STREAM / 8;
            while state.started >= expected
                && (state.running > 0 || state.spinning)
                && state.urgent.is_empty()
            {
                expected = state.started + STREAM;
                state.standing_by = true;
                state = wake.wait(state, Some(STAND_BY));
                state.standing_by = false;
            }
        }
        state
    }

    fn next_job(&self, state: &mut State<J>) -> Option<(J, Lane)> {
        if let Some(job) = state.urgent.pop_front() {
            return Some((job, Lane::Urgent));
        }
        let job = (state.running < self.max_running).then(|| state.limited.pop_front())??;
        state.running += 1;
        state.started += 1;
        Some((job, Lane::Limited))
    }

    /// Retires the idle threads, and returns the limited jobs that have not started.
    pub(crate) fn close(&self) -> VecDeque<J> {
        let mut state = self.state.lock();
        state.closed = true;
        for thread in state.idle.drain(..) {
            thread.notify_one();
        }
        std::mem::take(&mut state.limited)
    }
}
