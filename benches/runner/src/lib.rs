//! The `compare` command: builds the programs, takes samples in turn, and reports them.

pub mod catalog;
mod charts;
mod clean_build;
mod documents;
mod http;
mod options;
pub mod programs;
mod results;
mod rounds;
mod row;
mod table;

use std::path::Path;

use anyhow::Result;
use clap::Parser;
use measure::Contender;
use rustix::process::{Resource, getrlimit, setrlimit};

use options::{Command, Options};
use programs::Programs;
use results::Results;
use row::Row;

/// What the demonstration shows, all on two workers.
const DEMONSTRATION: [&str; 6] = [
    "http-plain-64-rate",
    "http-plain-64",
    "http-actors-64-rate",
    "http-actors-64",
    "http-blocked",
    "http-hedged",
];

/// Does what the command line asks.
pub fn main() -> Result<()> {
    let options = Options::parse();
    match options.command {
        None => compare(&options),
        Some(Command::Demo) => demonstrate(&options),
        Some(Command::Build) => Programs::new(&options).build(&catalog::rows()),
        Some(Command::Report) => report(&options, &catalog::rows(), &Results::load()?),
        Some(Command::List) => {
            for row in catalog::rows() {
                println!("{:10} {:26} {}", row.section, row.id, row.title);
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

fn measure(options: &Options, rows: &[Row], results: &mut Results) -> Result<()> {
    let programs = Programs::new(options);
    if !options.no_build {
        programs.build(rows)?;
    }
    // The samplers inherit this. Some rows open ten thousand sockets.
    let mut descriptors = getrlimit(Resource::Nofile);
    descriptors.current = descriptors.maximum;
    setrlimit(Resource::Nofile, descriptors)?;
    rounds::run(&programs, rows, results)
}

fn compare(options: &Options) -> Result<()> {
    let rows = options.selected_rows()?;
    // Samples of some other build must not find their way into the manual.
    let keep = options.fusee.is_none();
    let mut results = if keep {
        Results::load()?
    } else {
        Results::default()
    };
    let outcome = measure(options, &rows, &mut results);
    if keep {
        results.save()?;
    }
    report(options, &rows, &results).and(outcome)
}

fn demonstrate(options: &Options) -> Result<()> {
    let mut rows = Vec::from(DEMONSTRATION.map(|id| catalog::row(id).on(&[2])));
    for row in &mut rows {
        row.contenders = vec![Contender::Fusee, Contender::Tokio];
        row.rounds = options.rounds.map_or(3, usize::from);
    }
    let mut results = Results::default();
    measure(options, &rows, &mut results)?;
    println!("benches/service/src/main.rs, unchanged, on two workers:\n");
    print!("{}", table::beside_tokio(&table::lines(&rows, &results)));
    Ok(())
}

fn report(options: &Options, rows: &[Row], results: &Results) -> Result<()> {
    for section in rows.chunk_by(|a, b| a.section == b.section) {
        let lines = table::lines(section, results);
        if !lines.is_empty() {
            println!("{}\n{}", section[0].section, table::in_full(&lines));
        }
    }
    if options.write {
        documents::write(results)?;
    }
    Ok(())
}
