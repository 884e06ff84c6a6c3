//! A seeded mix of everything that a program does to a runtime, shutdown included.
//!
//! Each *round* builds a runtime with random settings, runs random scripts on it and ends it in a
//! random way. No timer may be early, lost or fired twice, and every future and output must be
//! dropped exactly once. Some rounds also bound how long a runnable task waits. Most rounds are
//! tiny, since a later wake-up would hide a lost one.
//!
//! `FUSEE_STRESS_SECONDS` sets the length of the run and `FUSEE_STRESS_SEED` its first round. A
//! seed fixes the settings and the scripts, but not how threads interleave.

mod ledger;
mod script;
mod starvation;
mod verdict;

use std::sync::Arc;
use std::time::{Duration, Instant};
use std::{env, thread};

use fastrand::Rng;
use fusee::runtime::{Builder, Runtime};

use ledger::Ledger;
use script::{Outsiders, Stage};

#[test]
fn nothing_is_early_lost_or_dropped_twice() {
    let first_seed = setting("FUSEE_STRESS_SEED").unwrap_or_else(|| fastrand::u32(..).into());
    let length = Duration::from_secs(setting("FUSEE_STRESS_SECONDS").unwrap_or(4));
    verdict::report(format_args!("FUSEE_STRESS_SEED={first_seed}"));
    let watchdog = verdict::start();
    let resources = threads_and_descriptors();

    let (start, mut rounds, mut total) = (Instant::now(), 0, Tally::default());
    while rounds == 0 || start.elapsed() < length {
        let seed = first_seed.wrapping_add(rounds);
        let mut rng = Rng::with_seed(seed);
        let mut plan = Plan::random(&mut rng);
        // So that the shortest run has some.
        plan.checks_starvation |= rounds < 8;
        watchdog.begin_round(format!("FUSEE_STRESS_SEED={seed} {plan:?}"));
        let tally = play(&plan, rng);
        total.values += tally.values;
        total.timers += tally.timers;
        rounds += 1;
    }

    verdict::wait_until("threads and descriptors to be given back", || {
        threads_and_descriptors() == resources
    });
    verdict::report(format_args!(
        "{rounds} runtimes, {} futures and outputs, {} timers in {:.0?}",
        total.values,
        total.timers,
        start.elapsed()
    ));
}

fn setting(name: &str) -> Option<u64> {
    let value = env::var(name).ok()?.parse();
    Some(value.unwrap_or_else(|_| panic!("{name} must be a whole number")))
}

/// Both are `None` except on Linux. Wine has a `/proc` too, but that counts Wine's own.
fn threads_and_descriptors() -> [Option<usize>; 2] {
    ["/proc/self/task", "/proc/self/fd"].map(|path| {
        cfg!(target_os = "linux").then(|| Some(std::fs::read_dir(path).ok()?.count()))?
    })
}

#[derive(Default)]
struct Tally {
    values: usize,
    timers: u64,
}

#[derive(Debug)]
struct Plan {
    /// `None` is the current-thread flavour.
    workers: Option<usize>,
    tasks: usize,
    rescue: bool,
    slack: bool,
    paused: bool,
    reports_stalls: bool,
    /// For the current-thread flavour.
    shuffle: Option<u64>,
    checks_starvation: bool,
    /// How long the scripts run before shutdown. `None` is to their end, which finds lost wake-ups.
    cut_after: Option<Duration>,
    ending: Ending,
}

#[derive(Debug, Clone, Copy, PartialEq)]
enum Ending {
    Drop,
    Background,
    Timeout,
    DropInOwnTask,
    DropInOwnBlockingJob,
}

impl Plan {
    fn random(rng: &mut Rng) -> Self {
        use Ending::*;
        let workers = [None, Some(1), Some(2), Some(2), Some(8), Some(32)];
        let workers = rng.choice(workers).unwrap();
        let in_task = workers.map_or(Drop, |_| DropInOwnTask);
        let endings = [Drop, Background, Timeout, in_task, DropInOwnBlockingJob];
        Self {
            workers,
            tasks: rng.choice([1, 1, 2, 2, 3, 5, 20, 100]).unwrap(),
            rescue: rng.bool(),
            slack: rng.u8(..4) > 0,
            paused: rng.u8(..6) == 0,
            reports_stalls: rng.u8(..6) == 0,
            shuffle: (workers.is_none() && rng.bool()).then(|| rng.u64(..)),
            checks_starvation: rng.u8(..100) == 0,
            cut_after: (rng.u8(..3) == 0).then(|| Duration::from_micros(rng.u64(..4000))),
            ending: rng.choice(endings).unwrap(),
        }
    }

    fn build(&self) -> Runtime {
        let mut builder = Builder::new_current_thread();
        if let Some(workers) = self.workers {
            builder = Builder::new_multi_thread();
            builder.worker_threads(workers);
        }
        if let Some(seed) = self.shuffle {
            builder.shuffle(seed);
        }
        if !self.rescue {
            builder.rescue_after(Duration::MAX);
        }
        if !self.slack {
            builder.timer_slack(Duration::ZERO);
        }
        if self.reports_stalls {
            let limit = Duration::from_micros(500);
            builder.on_stall(limit, move |stall| assert!(stall.held_for() > limit));
        }
        builder
            .enable_all()
            .start_paused(self.paused)
            .max_blocking_threads(4)
            .thread_keep_alive(Duration::from_micros(300))
            .build()
            .unwrap()
    }
}

fn play(plan: &Plan, mut rng: Rng) -> Tally {
    let runtime = plan.build();
    if plan.checks_starvation && !plan.paused && plan.shuffle.is_none() {
        verdict::waiting_for("long polls and a batch to finish: a task starved");
        starvation::assert_none(&runtime, &mut rng);
    }
    let metrics = runtime.metrics();
    let outsiders = Outsiders::start();
    let ledger = Arc::new(Ledger::new());
    let stage = Arc::new(Stage {
        ledger: ledger.clone(),
        errands: outsiders.errands(),
        runtime: runtime.handle().clone(),
        paused: plan.paused,
    });
    let tasks: Vec<_> = (0..plan.tasks)
        .map(|_| runtime.spawn(stage.script(rng.fork(), 0)))
        .collect();
    drop(stage);

    let outsiders = match plan.cut_after {
        Some(length) => {
            let (cut, is_cut) = fusee::sync::oneshot::channel();
            thread::scope(|scope| {
                scope.spawn(move || {
                    thread::sleep(length);
                    cut.send(())
                });
                runtime.block_on(is_cut).unwrap();
            });
            drop(tasks);
            Some(outsiders)
        }
        None => {
            verdict::waiting_for("the scripts to finish: a timer or a wake-up was lost");
            runtime.block_on(async {
                for task in tasks {
                    task.await.unwrap();
                }
                ledger.settled().await;
            });
            outsiders.stop();
            assert_eq!(metrics.timers().live(), 0, "a dropped timer is still armed");
            None
        }
    };

    verdict::begin_shutdown();
    match plan.ending {
        Ending::Drop => drop(runtime),
        Ending::Background => runtime.shutdown_background(),
        Ending::Timeout => runtime.shutdown_timeout(Duration::from_micros(rng.u64(..500))),
        Ending::DropInOwnTask => {
            let token = ledger.token();
            let handle = runtime.handle().clone();
            handle.spawn(async move { drop((runtime, token)) });
        }
        Ending::DropInOwnBlockingJob => {
            let token = ledger.token();
            let handle = runtime.handle().clone();
            handle.spawn_blocking(move || drop((runtime, token)));
        }
    }
    outsiders.into_iter().for_each(Outsiders::stop);
    if plan.ending == Ending::Drop {
        assert_eq!(ledger.outstanding(), 0, "a future outlived its runtime");
    }
    verdict::wait_until("every future to be dropped", || ledger.outstanding() == 0);
    verdict::wait_until("the wheels to empty", || metrics.timers().live() == 0);
    Tally {
        values: ledger.issued(),
        timers: metrics.timers().armed(),
    }
}
