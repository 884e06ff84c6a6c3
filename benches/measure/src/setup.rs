//! The command line of a sampler: a program that takes one sample and prints its readings.

use std::process::{self, ExitCode};
use std::time::Duration;
use std::{env, panic, thread};

use crate::{Contender, Sample};

/// How long a sample may take beyond its window.
const PATIENCE: Duration = Duration::from_secs(30);

/// Which sample to take.
#[derive(Clone, Debug)]
pub struct Setup {
    pub workload: String,
    /// How many tasks, timers or bytes. Each workload says which.
    pub size: usize,
    pub contender: Contender,
    pub workers: usize,
    /// How long to measure for, warm-up aside.
    pub window: Duration,
}

impl Setup {
    /// What to pass to a sampler.
    pub fn arguments(&self) -> [String; 5] {
        [
            self.workload.clone(),
            self.size.to_string(),
            self.contender.to_string(),
            self.workers.to_string(),
            self.window.as_millis().to_string(),
        ]
    }

    fn parse(arguments: Vec<String>) -> Option<Self> {
        let [workload, size, contender, workers, millis] = arguments.try_into().ok()?;
        Some(Self {
            workload,
            size: size.parse().ok()?,
            contender: contender.parse().ok()?,
            workers: workers.parse().ok()?,
            window: Duration::from_millis(millis.parse().ok()?),
        })
    }
}

/// The whole of a sampler's `main`. `take` gives `None` for a sample that is not its to take.
pub fn sampler_main(take: fn(&Setup) -> Option<Sample>) -> ExitCode {
    let Some(setup) = Setup::parse(env::args().skip(1).collect()) else {
        eprintln!("arguments: WORKLOAD SIZE CONTENDER WORKERS MILLISECONDS");
        return ExitCode::FAILURE;
    };
    end_process_on_panic_or_after(setup.window * 2 + PATIENCE);
    let Some(sample) = take(&setup) else {
        let (workload, contender) = (setup.workload, setup.contender);
        eprintln!("this program cannot run `{workload}` as {contender}");
        return ExitCode::FAILURE;
    };
    for (name, value) in sample {
        println!("{name} {value}");
    }
    ExitCode::SUCCESS
}

/// A runtime would swallow a detached task's panic, and a hang would stop the whole run.
fn end_process_on_panic_or_after(limit: Duration) {
    let report = panic::take_hook();
    panic::set_hook(Box::new(move |panic| {
        report(panic);
        process::exit(101);
    }));
    thread::spawn(move || {
        thread::sleep(limit);
        panic!("the sample did not finish within {limit:?}");
    });
}
