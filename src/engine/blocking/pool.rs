//! The queue of blocking jobs, and the threads that wait for them.
//!
//! Waking a thread costs far more than a short job, so at most one thread is *seeking*, that is,
//! on its way to the queue. The rule is: **while a job could start, a thread is seeking.** Whoever
//! makes a job startable, or stops seeking, restores the rule under the lock. A burst of long jobs
//! thus gets a thread each, one waking the next, and a burst of short ones needs few.
//!
//! Idle threads are a stack, so a trickle of jobs keeps one thread and lets the rest retire.

use std::collections::VecDeque;
use std::sync::Arc;
use std::time::Duration;

use crate::engine::sys::sync::{Condvar, Mutex, MutexGuard};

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
    max_running: usize,
    keep_alive: Duration,
}

struct State<J> {
    urgent: VecDeque<J>,
    limited: VecDeque<J>,
    /// Limited jobs that are running.
    running: usize,
    seeking: bool,
    idle: Vec<Arc<Condvar>>,
    closed: bool,
}

impl<J> Pool<J> {
    pub(crate) fn new(max_running: usize, keep_alive: Duration) -> Self {
        let state = State {
            urgent: VecDeque::new(),
            limited: VecDeque::new(),
            running: 0,
            seeking: false,
            idle: Vec::new(),
            closed: false,
        };
        Self {
            state: Mutex::new(state),
            max_running,
            keep_alive,
        }
    }

    /// Queues a job, or drops it if the pool is closed.
    ///
    /// Fails, having dropped the limited jobs, if no thread can be started and none will come.
    pub(crate) fn submit(&self, job: J, lane: Lane, threads: &impl Recruit) -> std::io::Result<()> {
        let mut state = self.state.lock();
        match lane {
            Lane::Urgent => state.urgent.push_back(job),
            Lane::Limited if state.closed => return Ok(drop(state)),
            Lane::Limited => state.limited.push_back(job),
        }
        self.ensure_seeker(state, threads)
    }

    fn ensure_seeker(
        &self,
        mut state: MutexGuard<'_, State<J>>,
        threads: &impl Recruit,
    ) -> std::io::Result<()> {
        let can_start = !state.urgent.is_empty()
            || (!state.limited.is_empty() && state.running < self.max_running);
        if state.seeking || !can_start {
            return Ok(());
        }
        state.seeking = true;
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
            if state.running > 0 {
                // A running job's thread comes back for the rest.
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
        let wake = Arc::new(Condvar::default());
        let mut state = self.state.lock();
        state.seeking &= !recruited;
        loop {
            if let Some((job, lane)) = self.next_job(&mut state) {
                // If no thread can be had, this one comes back for the rest.
                let _ = self.ensure_seeker(state, threads);
                run(job);
                state = self.state.lock();
                state.running -= usize::from(lane == Lane::Limited);
                continue;
            }
            if state.closed {
                return;
            }
            state.idle.push(wake.clone());
            state = wake.wait(state, Some(self.keep_alive));
            match state.idle.iter().rposition(|idle| Arc::ptr_eq(idle, &wake)) {
                Some(position) => return drop(state.idle.remove(position)),
                None => state.seeking = false,
            }
        }
    }

    fn next_job(&self, state: &mut State<J>) -> Option<(J, Lane)> {
        if let Some(job) = state.urgent.pop_front() {
            return Some((job, Lane::Urgent));
        }
        let job = (state.running < self.max_running).then(|| state.limited.pop_front())??;
        state.running += 1;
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
