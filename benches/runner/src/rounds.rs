//! Takes the samples. Each round visits every cell, so a slow spell of the machine costs each
//! cell one sample at most, and contenders on the same line run back to back.

use std::collections::BTreeMap;
use std::io::{self, IsTerminal};

use anyhow::{Result, ensure};
use measure::Sample;

use crate::programs::Programs;
use crate::results::{Results, key};
use crate::row::Row;

/// Measures `rows` into `results`. A cell that fails is left empty, and the rest still run.
pub fn run(programs: &Programs, rows: &[Row], results: &mut Results) -> Result<()> {
    let mut cells: BTreeMap<String, Result<Vec<Sample>>> = BTreeMap::new();
    for round in 0..rows.iter().map(|row| row.rounds).max().unwrap_or(0) {
        for row in rows.iter().filter(|row| round < row.rounds) {
            for &workers in &row.workers {
                show_progress(&format!("round {}: {} on {workers}", round + 1, row.id));
                let mut setups: Vec<_> = row.setups(workers).collect();
                // Nobody always goes first.
                let first = round % setups.len().max(1);
                setups.rotate_left(first);
                for setup in setups {
                    let cell = cells.entry(key(&setup)).or_insert(Ok(Vec::new()));
                    // A row that reads the same samples may have taken this one.
                    let Some(samples) = cell.as_mut().ok().filter(|so_far| so_far.len() == round)
                    else {
                        continue;
                    };
                    match programs.sample(&setup) {
                        Ok(sample) => samples.push(sample),
                        Err(error) => *cell = Err(error),
                    }
                }
            }
        }
    }
    show_progress("");
    ensure!(!cells.is_empty(), "none of those runs a selected row");
    let mut failures = String::new();
    for (key, cell) in cells {
        let samples = cell.inspect_err(|error| failures += &format!("\n{key}: {error:#}"));
        results.replace(key, samples.unwrap_or_default());
    }
    ensure!(failures.is_empty(), "samples failed:{failures}");
    Ok(())
}

fn show_progress(text: &str) {
    if io::stderr().is_terminal() {
        eprint!("{text:60}\r");
    }
}
