//! loom models of the pool's rule: while a job could start, a thread is on its way.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use loom::thread::JoinHandle;

use super::{Lane, Pool, Recruit};
use crate::engine::modelling::{Gate, Tally, check_closely, spawn};

type Job = Box<dyn FnOnce() + Send>;

/// A wait for this long never ends by itself.
const FOR_EVER: Duration = Duration::from_secs(1);

struct Rig {
    pool: Pool<Job>,
    threads: std::sync::Mutex<Vec<JoinHandle<()>>>,
    started: Tally,
    /// The system refuses any more threads than this.
    most_threads: usize,
}

impl Recruit for Arc<Rig> {
    fn recruit(&self) -> io::Result<()> {
        if self.started.get() == self.most_threads {
            return Err(io::ErrorKind::WouldBlock.into());
        }
        self.started.add();
        let rig = self.clone();
        let thread = spawn(move || rig.pool.serve(true, &rig, |job| job()));
        self.threads.lock().unwrap().push(thread);
        Ok(())
    }
}

impl Rig {
    fn new(max_running: usize, keep_alive: Duration, most_threads: usize) -> Arc<Self> {
        Arc::new(Self {
            pool: Pool::new(max_running, keep_alive),
            threads: std::sync::Mutex::default(),
            started: Tally::default(),
            most_threads,
        })
    }

    /// Returns a gate that opens when the job has run.
    fn submit(self: &Arc<Self>, lane: Lane, job: impl FnOnce() + Send + 'static) -> Arc<Gate> {
        let (done, gate) = Gate::pair();
        let job = move || {
            job();
            done.open();
        };
        drop(self.pool.submit(Box::new(job), lane, self).unwrap());
        gate
    }

    fn finish(self: &Arc<Self>) {
        drop(self.pool.close(self));
        self.join_threads();
    }

    fn join_threads(&self) {
        let next_thread = || self.threads.lock().unwrap().pop();
        std::iter::from_fn(next_thread).for_each(|thread| thread.join().unwrap());
    }
}

fn a_job_waits_for_the_next(max_running: usize, lane: Lane) {
    check_closely(3, move || {
        let rig = Rig::new(max_running, FOR_EVER, 3);
        let (arrival, meeting) = Gate::pair();
        let first = rig.submit(Lane::Limited, move || meeting.wait());
        rig.submit(lane, move || arrival.open());
        first.wait();
        loom::skip_branch();
        rig.finish();
    });
}

#[test]
fn jobs_that_meet_get_a_thread_each() {
    a_job_waits_for_the_next(2, Lane::Limited);
}

#[test]
fn an_urgent_job_starts_at_the_limit() {
    a_job_waits_for_the_next(1, Lane::Urgent);
}

fn one_job_follows_another(max_running: usize, keep_alive: Duration, most_threads: usize) {
    check_closely(3, move || {
        let rig = Rig::new(max_running, keep_alive, most_threads);
        rig.submit(Lane::Limited, || {}).wait();
        rig.submit(Lane::Limited, || {}).wait();
        rig.finish();
    });
}

#[test]
fn a_job_at_the_limit_runs_when_the_one_before_ends() {
    one_job_follows_another(1, FOR_EVER, 3);
}

#[test]
fn a_job_submitted_as_a_thread_retires_runs() {
    one_job_follows_another(2, Duration::ZERO, 3);
}

#[test]
fn a_job_that_is_refused_a_thread_runs_on_an_existing_one() {
    one_job_follows_another(2, FOR_EVER, 1);
}

#[test]
fn a_thread_that_stands_by_comes_for_the_job_behind_a_blocked_one() {
    check_closely(2, || {
        let rig = Rig::new(2, FOR_EVER, 2);
        let (arrival, meeting) = Gate::pair();
        rig.submit(Lane::Limited, || {});
        rig.submit(Lane::Limited, || {}).wait();
        let blocked = rig.submit(Lane::Limited, move || meeting.wait());
        rig.submit(Lane::Limited, move || arrival.open());
        blocked.wait();
        loom::skip_branch();
        rig.finish();
    });
}

#[test]
fn a_job_submitted_during_the_close_is_run_or_dropped() {
    check_closely(3, || {
        let rig = Rig::new(1, FOR_EVER, 3);
        let closing = rig.clone();
        let closer = spawn(move || drop(closing.pool.close(&closing)));
        let done = rig.submit(Lane::Limited, || {});
        closer.join().unwrap();
        rig.join_threads();
        assert_eq!(Arc::strong_count(&done), 1);
    });
}

#[test]
fn an_owed_job_behind_a_blocked_one_runs_at_the_close() {
    check_closely(3, || {
        let rig = Rig::new(1, FOR_EVER, 3);
        let ((entry, entered), (arrival, meeting)) = (Gate::pair(), Gate::pair());
        rig.submit(Lane::Limited, move || {
            entry.open();
            meeting.wait();
        });
        entered.wait();
        rig.submit(Lane::Owed, move || arrival.open());
        rig.finish();
    });
}

#[test]
fn a_job_is_run_or_withdrawn_and_the_next_is_run() {
    check_closely(3, || {
        let (rig, runs) = (Rig::new(1, FOR_EVER, 3), Arc::new(Tally::default()));
        let counted = runs.clone();
        let job = Box::new(move || counted.add());
        let ticket = rig.pool.submit(job, Lane::Limited, &rig).unwrap().ok();
        let next = rig.submit(Lane::Limited, || {});
        let is_withdrawn = rig.pool.withdraw(ticket.unwrap()).is_some();
        next.wait();
        rig.finish();
        assert_eq!(runs.get(), usize::from(!is_withdrawn));
    });
}

/// Two submitters find the pool empty. Says how many are refused, once the others' jobs have run.
fn refusals_of_two_first_jobs(max_running: usize, most_threads: usize) -> usize {
    let rig = Rig::new(max_running, FOR_EVER, most_threads);
    let is_refused = |rig: &Arc<Rig>| {
        let (done, gate) = Gate::pair();
        let queued = rig
            .pool
            .submit(Box::new(move || done.open()), Lane::Limited, rig);
        usize::from(queued.map(|_| gate.wait()).is_err())
    };
    let shared = rig.clone();
    let other = spawn(move || is_refused(&shared));
    let refusals = is_refused(&rig) + other.join().unwrap();
    loom::skip_branch();
    rig.finish();
    refusals
}

#[test]
fn with_no_thread_to_be_had_each_submitter_hears_so() {
    check_closely(3, || assert_eq!(refusals_of_two_first_jobs(1, 0), 2));
}

#[test]
fn with_one_thread_to_be_had_no_submitter_is_refused() {
    check_closely(2, || assert_eq!(refusals_of_two_first_jobs(2, 1), 0));
}
