//! The `compare` command: takes samples in turn, each in a fresh process, and reports them.

mod charts;
mod clean_build;
mod documents;
mod options;
mod results;
mod rounds;
mod table;

use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use clap::Parser;
use workloads::{Row, Sample, Setup, Workload, catalog};

use options::{Cell, Command, Options};
use results::Results;

/// Runs a workload in this process, or gives `None` if the contender cannot run it.
pub type Sampler = fn(Workload, &Setup) -> Option<Sample>;

/// Does what the command line asks.
pub fn main(sampler: Sampler) -> Result<()> {
    let options = Options::parse();
    match &options.command {
        None => compare(&options, options.selected_rows()?),
        Some(Command::Build) => compare(&options, options::build_rows()),
        Some(Command::Report) => report(&options, &catalog::rows(), &Results::load(&options)?),
        Some(Command::List) => {
            for row in catalog::rows() {
                println!("{:10} {:26} {}", row.section, row.id, row.title);
            }
            Ok(())
        }
        Some(Command::Sample(cell)) => {
            rounds::end_process_on_panic_or_hang();
            let sample = take(sampler, cell, options.window())?;
            println!("{}", serde_json::to_string(&sample)?);
            Ok(())
        }
        Some(Command::Loop { cell, seconds }) => {
            let row = cell.row()?;
            let window = Duration::from_secs(1) / row.windows;
            let started = Instant::now();
            while started.elapsed().as_secs() < *seconds {
                let reading = take(sampler, cell, window)?[row.reading];
                println!("{}", table::quantity(reading, row.reading));
            }
            Ok(())
        }
    }
}

/// The root of fusee's repository.
fn repository() -> &'static Path {
    let runner = Path::new(env!("CARGO_MANIFEST_DIR"));
    runner.ancestors().nth(2).expect("benches/runner is in it")
}

fn take(sampler: Sampler, cell: &Cell, window: Duration) -> Result<Sample> {
    let row = cell.row()?;
    let setup = row.setup(cell.contender, cell.worker_count.get(), window);
    sampler(row.workload, &setup)
        .with_context(|| format!("{} cannot run {}", cell.contender, row.id))
}

fn compare(options: &Options, rows: Vec<Row>) -> Result<()> {
    let mut results = Results::load(options)?;
    let outcome = rounds::run(options, &rows, &mut results);
    results.save()?;
    report(options, &rows, &results)?;
    outcome
}

fn report(options: &Options, rows: &[Row], results: &Results) -> Result<()> {
    for section in rows.chunk_by(|a, b| a.section == b.section) {
        let lines = table::lines(section, results);
        if !lines.is_empty() {
            println!("{}\n{}", section[0].section, table::for_terminal(&lines));
        }
    }
    println!("{}", table::verdict(&table::lines(rows, results)));
    if options.write {
        documents::write(options, results)?;
    }
    Ok(())
}
