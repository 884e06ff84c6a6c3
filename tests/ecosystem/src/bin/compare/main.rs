//! Compares fusee with Tokio on an axum service and on QUIC, and rewrites the table in
//! `docs/ecosystem.md`. It needs Linux and `wrk`.
//!
//! With an argument, such as `QUIC`, it runs the workloads whose names contain it and only prints.
//! With three, such as `QUIC fusee 2`, it makes one run on that many threads, for a profiler.

mod http;
mod quic;
mod runtimes;

use std::fmt::Write;
use std::time::Duration;
use std::{env, fs, thread};

use rustix::process::{Resource, getrlimit, setrlimit};
use rustix::time::{ClockId, clock_gettime};

use runtimes::{Fusee, Tokio};

const RUNTIMES: [&str; 2] = ["fusee", "Tokio"];
const DOCUMENT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/ecosystem.md");
const TABLE_START: &str = "<!-- compare:start -->\n";
const TABLE_END: &str = "<!-- compare:end -->";

/// What one run of a workload measured.
#[derive(Debug)]
struct Sample {
    per_second: f64,
    p99: Duration,
    cpu_each: Duration,
}

struct Workload {
    name: &'static str,
    rounds: usize,
    /// On each of [`RUNTIMES`], given a number of threads.
    run: [fn(usize) -> Sample; 2],
}

const WORKLOADS: [Workload; 3] = [
    Workload {
        name: "axum, 64 connections",
        rounds: 5,
        run: [
            |n| http::run::<Fusee>(n, 64, 1),
            |n| http::run::<Tokio>(n, 64, 1),
        ],
    },
    Workload {
        name: "axum, 10,000 connections",
        rounds: 3,
        run: [
            |n| http::run::<Fusee>(n, 10_000, 4),
            |n| http::run::<Tokio>(n, 10_000, 4),
        ],
    },
    Workload {
        name: "QUIC, 256 KiB replies",
        rounds: 7,
        run: [quic::run::<Fusee>, quic::run::<Tokio>],
    },
];

fn main() {
    let mut descriptors = getrlimit(Resource::Nofile);
    descriptors.current = descriptors.maximum;
    setrlimit(Resource::Nofile, descriptors).expect("a process may raise its own soft limit");

    let arguments: Vec<String> = env::args().skip(1).collect();
    if let [filter, runtime, threads] = &arguments[..] {
        let workload = WORKLOADS
            .iter()
            .find(|workload| workload.name.contains(filter));
        let runtime = RUNTIMES.iter().position(|name| name == runtime);
        let run = workload.expect("no workload has that name").run
            [runtime.expect("name `fusee` or `Tokio`")];
        return println!(
            "{:?}",
            run(threads.parse().expect("give a number of threads"))
        );
    }

    let cores = thread::available_parallelism().unwrap().get();
    let filter = arguments.first().map(String::as_str);
    let mut table = String::from(
        "| Workload | Runtime | Threads | Requests a second (range) | p99 latency | CPU a request |\n\
         |---|---|--:|--:|--:|--:|\n",
    );
    for workload in &WORKLOADS {
        if filter.is_none_or(|filter| workload.name.contains(filter)) {
            table += &measure(workload, [1, cores]);
        }
    }
    writeln!(table, "\nMeasured on {cores} cores ({}).", processor()).unwrap();
    print!("{table}");

    if filter.is_none() {
        let document = fs::read_to_string(DOCUMENT).unwrap();
        let (before, _) = document
            .split_once(TABLE_START)
            .expect("the table's start is marked");
        let (_, after) = document
            .split_once(TABLE_END)
            .expect("the table's end is marked");
        fs::write(
            DOCUMENT,
            [before, TABLE_START, &table, TABLE_END, after].concat(),
        )
        .unwrap();
    }
}

/// One row for each runtime, from the number of threads that gave it the most requests a second.
fn measure(workload: &Workload, thread_counts: [usize; 2]) -> String {
    let mut samples: [[Vec<Sample>; 2]; 2] = Default::default();
    for round in 0..workload.rounds {
        for (choice, threads) in thread_counts.into_iter().enumerate() {
            // They take turns to go first, so that drift favours neither.
            for runtime in [round % 2, 1 - round % 2] {
                samples[runtime][choice].push(workload.run[runtime](threads));
            }
        }
    }

    let mut rows = String::new();
    for (runtime, samples) in RUNTIMES.into_iter().zip(samples) {
        let candidates = thread_counts.iter().zip(samples).map(|(threads, samples)| {
            let [least, rate, most] = spread(&samples, |sample| sample.per_second);
            let [_, p99, _] = spread(&samples, |sample| sample.p99.as_secs_f64() * 1e3);
            let [_, cpu, _] = spread(&samples, |sample| sample.cpu_each.as_secs_f64() * 1e6);
            let row = format!(
                "| {} | {runtime} | {threads} | {rate:.0} ({least:.0} to {most:.0}) | {p99:.2} ms | {cpu:.1} µs |\n",
                workload.name
            );
            eprint!("{row}");
            (rate, row)
        });
        rows += &candidates.max_by(|a, b| a.0.total_cmp(&b.0)).unwrap().1;
    }
    rows
}

/// The least, the median and the greatest.
fn spread(samples: &[Sample], figure: fn(&Sample) -> f64) -> [f64; 3] {
    let mut figures: Vec<f64> = samples.iter().map(figure).collect();
    figures.sort_by(f64::total_cmp);
    [0, figures.len() / 2, figures.len() - 1].map(|index| figures[index])
}

/// The CPU time of this process, which leaves out `wrk`.
fn cpu_time() -> Duration {
    clock_gettime(ClockId::ProcessCPUTime).try_into().unwrap()
}

fn processor() -> String {
    let info = fs::read_to_string("/proc/cpuinfo").unwrap();
    let name = info
        .lines()
        .find_map(|line| line.strip_prefix("model name\t: "));
    name.unwrap_or("unnamed processor").to_owned()
}
