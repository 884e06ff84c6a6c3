//! Takes the samples. Each round visits every cell, so a slow spell of the machine costs each
//! cell one sample at most, and contenders on the same line run back to back.

use std::io::{self, IsTerminal};
use std::process::{self, Command, Stdio};
use std::time::Duration;
use std::{env, panic, thread};

use anyhow::{Result, ensure};
use workloads::{Contender, Row, Sample, Workload};

use crate::clean_build;
use crate::options::Options;
use crate::results::{Results, key};

/// A workload on a number of workers, and everyone who is to run it.
struct Heat<'a> {
    row: &'a Row,
    workers: usize,
    /// `None` once a sample has failed.
    samples: Vec<(Contender, Option<Vec<Sample>>)>,
}

fn heats<'a>(options: &Options, rows: &'a [Row]) -> Vec<Heat<'a>> {
    let mut heats: Vec<Heat> = Vec::new();
    for row in rows {
        for &(workers, _) in &row.lines {
            let same = |heat: &Heat| heat.row.workload == row.workload && heat.workers == workers;
            let index = heats.iter().position(same).unwrap_or_else(|| {
                let samples = Vec::new();
                heats.push(Heat {
                    row,
                    workers,
                    samples,
                });
                heats.len() - 1
            });
            let samples = &mut heats[index].samples;
            for contender in row.contenders(workers) {
                let wanted = options.only.is_empty() || options.only.contains(&contender);
                if wanted && samples.iter().all(|(entered, _)| *entered != contender) {
                    samples.push((contender, Some(Vec::new())));
                }
            }
        }
    }
    heats.retain(|heat| !heat.samples.is_empty());
    heats
}

/// Measures `rows` into `results`. A cell that fails is left empty, and the rest still run.
pub fn run(options: &Options, rows: &[Row], results: &mut Results) -> Result<()> {
    let mut heats = heats(options, rows);
    let rounds = heats.iter().map(|heat| options.rounds_of(heat.row)).max();
    ensure!(rounds.is_some(), "none of those runs a selected row");
    let mut failures = Vec::new();
    for round in 0..rounds.unwrap_or(0) {
        for Heat {
            row,
            workers,
            samples,
        } in &mut heats
        {
            if round >= options.rounds_of(row) {
                continue;
            }
            show_progress(&format!("round {}: {} on {workers}", round + 1, row.id));
            for (contender, taken) in samples.iter_mut() {
                let Some(so_far) = taken else { continue };
                match take(options, row, *contender, *workers) {
                    Ok(sample) => so_far.push(sample),
                    Err(error) => {
                        failures.push(format!("{} {contender} {workers}: {error}", row.id));
                        *taken = None;
                    }
                }
            }
            // Nobody always goes first.
            samples.rotate_left(1);
        }
    }
    show_progress("");
    for heat in heats {
        for (contender, taken) in heat.samples {
            results.replace(
                key(heat.row, heat.workers, contender),
                taken.unwrap_or_default(),
            );
        }
    }
    ensure!(
        failures.is_empty(),
        "samples failed:\n{}",
        failures.join("\n")
    );
    Ok(())
}

fn show_progress(text: &str) {
    if io::stderr().is_terminal() {
        eprint!("{text:60}\r");
    }
}

/// Runs the `sample` command in a child, so that no heap, thread or timer outlives its sample.
fn take(options: &Options, row: &Row, contender: Contender, workers: usize) -> Result<Sample> {
    if row.workload == Workload::CleanBuild {
        return clean_build::sample(contender);
    }
    let output = Command::new(env::current_exe()?)
        .args([
            "sample",
            &row.id,
            &contender.to_string(),
            &workers.to_string(),
        ])
        .args(options.quick.then_some("--quick"))
        .stderr(Stdio::inherit())
        .output()?;
    ensure!(output.status.success(), "{}", output.status);
    Ok(serde_json::from_slice(&output.stdout)?)
}

/// For the child. A runtime would swallow a detached task's panic, and a hang would stop the run.
pub fn end_process_on_panic_or_hang() {
    const PATIENCE: Duration = Duration::from_secs(30);
    let report = panic::take_hook();
    panic::set_hook(Box::new(move |panic| {
        report(panic);
        process::exit(101);
    }));
    thread::spawn(|| {
        thread::sleep(PATIENCE);
        panic!("the sample did not finish within {PATIENCE:?}");
    });
}
