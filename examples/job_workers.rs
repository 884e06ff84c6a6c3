//! Four ways for a worker with ten slots to run a thousand jobs, and how well each uses the slots.
//!
//!     cargo run --release --example job_workers
//!
//! Efficiency is total work time ÷ (tokens × elapsed time). Under 100% slots stood empty. Over 100%
//! the worker ran more jobs than it has room for.

use std::sync::{Arc, Mutex};
use std::thread;

use fusee::task::{JoinSet, Limiter, spawn_blocking};
use fusee::time::{Duration, Instant, sleep};

pub(crate) const TOKENS: usize = 10;
const JOBS: usize = 1000;
/// How long the broker takes to answer acknowledgements with more jobs.
const ROUND_TRIP: Duration = Duration::from_millis(1);

/// What the jobs themselves record, so that every strategy is measured alike.
#[derive(Default)]
struct Tally {
    running: usize,
    peak: usize,
    finished: usize,
    work: Duration,
}

struct Job {
    length: Duration,
    tally: Arc<Mutex<Tally>>,
}

impl Job {
    async fn run(self) {
        let began = self.begin();
        sleep(self.length).await;
        self.end(began);
    }

    fn run_blocking(self) {
        let began = self.begin();
        thread::sleep(self.length);
        self.end(began);
    }

    fn begin(&self) -> Instant {
        let mut tally = self.tally.lock().unwrap();
        tally.running += 1;
        tally.peak = tally.peak.max(tally.running);
        Instant::now()
    }

    fn end(&self, began: Instant) {
        let work = began.elapsed();
        let mut tally = self.tally.lock().unwrap();
        tally.running -= 1;
        tally.finished += 1;
        tally.work += work;
    }
}

#[derive(Clone, Copy)]
pub(crate) enum Strategy {
    /// Fetches ten jobs, and the next ten when all of those are done.
    WaitForBatch,
    /// Starts a thread for every job, at once.
    ThreadForEach,
    /// Trusts the broker's limit of ten unacknowledged jobs, but acknowledges each on arrival.
    AcknowledgeFirst,
    /// Takes a token for each job.
    Limiter,
}

impl Strategy {
    async fn work_through(self, jobs: Vec<Job>) {
        let mut jobs = jobs.into_iter();
        match self {
            Self::WaitForBatch => {
                while jobs.len() > 0 {
                    let batch = JoinSet::from_iter(jobs.by_ref().take(TOKENS).map(Job::run));
                    batch.join_all().await;
                }
            }
            Self::ThreadForEach => {
                let run_all = move || {
                    thread::scope(|scope| {
                        for job in jobs {
                            scope.spawn(|| job.run_blocking());
                        }
                    })
                };
                spawn_blocking(run_all).await.unwrap();
            }
            Self::AcknowledgeFirst => {
                let mut running = JoinSet::new();
                while jobs.len() > 0 {
                    running.extend(jobs.by_ref().take(TOKENS).map(Job::run));
                    sleep(ROUND_TRIP).await;
                }
                running.join_all().await;
            }
            Self::Limiter => {
                let limiter = Limiter::new(TOKENS);
                for job in jobs {
                    limiter.spawn(job.run()).await;
                }
                limiter.idle().await;
            }
        }
    }
}

pub(crate) struct Outcome {
    pub(crate) elapsed: Duration,
    pub(crate) peak: usize,
    pub(crate) efficiency: f64,
}

pub(crate) async fn measure(strategy: Strategy, lengths: &[Duration]) -> Outcome {
    let tally = Arc::<Mutex<Tally>>::default();
    let job = |&length| Job {
        length,
        tally: tally.clone(),
    };
    let jobs: Vec<Job> = lengths.iter().map(job).collect();

    let start = Instant::now();
    // As a task, so that the worker which ends one job starts the next without waking a thread.
    fusee::spawn(strategy.work_through(jobs)).await.unwrap();
    let elapsed = start.elapsed();

    let tally = tally.lock().unwrap();
    assert_eq!(tally.finished, lengths.len(), "every job runs once");
    let efficiency = tally.work.div_duration_f64(elapsed * TOKENS as u32);
    Outcome {
        elapsed,
        peak: tally.peak,
        efficiency,
    }
}

/// The efficiency if each job began the moment a token was free. The last jobs leave some unused.
pub(crate) fn best_efficiency(lengths: &[Duration]) -> f64 {
    let mut busy_until = [Duration::ZERO; TOKENS];
    for &length in lengths {
        *busy_until.iter_mut().min().unwrap() += length;
    }
    let work: Duration = lengths.iter().sum();
    work.div_duration_f64(*busy_until.iter().max().unwrap() * TOKENS as u32)
}

/// Every whole number of milliseconds from 10 to 40 equally often, long and short mixed.
pub(crate) fn varied_lengths() -> Vec<Duration> {
    let length = |job| Duration::from_millis(10 + job as u64 * 19 % 31);
    (0..JOBS).map(length).collect()
}

#[fusee::main]
async fn main() {
    println!("{JOBS} jobs, {TOKENS} tokens");
    let equal_lengths = vec![Duration::from_millis(25); JOBS];
    for (jobs, lengths) in [
        ("25 ms each", equal_lengths),
        ("10 to 40 ms", varied_lengths()),
    ] {
        println!("\n{jobs:<24}seconds  peak  efficiency");
        for (name, strategy) in [
            ("wait for each batch", Strategy::WaitForBatch),
            ("a thread for each job", Strategy::ThreadForEach),
            ("acknowledge first", Strategy::AcknowledgeFirst),
            ("limiter", Strategy::Limiter),
        ] {
            let outcome = measure(strategy, &lengths).await;
            let (seconds, peak) = (outcome.elapsed.as_secs_f64(), outcome.peak);
            let percent = 100.0 * outcome.efficiency;
            println!("{name:<24}{seconds:>7.3}{peak:>6}{percent:>11.2}%");
        }
        let (name, percent) = ("best possible, in order", 100.0 * best_efficiency(&lengths));
        println!("{name:<37}{percent:>11.2}%");
    }
}
