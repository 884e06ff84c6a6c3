//! The command line, and the rows that it selects.

use std::num::NonZeroUsize;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use clap::{Args, Parser, Subcommand};
use workloads::{Contender, Row, Workload, catalog};

/// Measures fusee beside its peers, and prints how many times better it is.
#[derive(Parser)]
#[command(name = "cargo compare")]
pub struct Options {
    #[command(subcommand)]
    pub command: Option<Command>,

    /// Sections or rows, as `list` names them; `spawn` also selects `spawn-1k` [default: all]
    filters: Vec<String>,

    /// Only these numbers of workers, such as 1,2
    #[arg(long, value_delimiter = ',')]
    workers: Vec<usize>,

    /// Measure only these, such as fusee,tokio; the others keep their last results
    #[arg(long, global = true, value_delimiter = ',')]
    pub only: Vec<Contender>,

    /// Samples behind each median [default: 5, or 3 with --quick; slow rows take fewer]
    #[arg(long, global = true)]
    rounds: Option<NonZeroUsize>,

    /// Short samples, for tuning; their results are kept apart from the full ones
    #[arg(long, global = true)]
    pub quick: bool,

    /// Rewrite the tables in README.md and docs/performance.md, and draw the charts
    #[arg(long, global = true)]
    pub write: bool,
}

#[derive(Subcommand)]
pub enum Command {
    /// Name the sections and rows
    List,
    /// Print the stored results without measuring
    Report,
    /// Time a clean build of the hello example, and size its binary, on fusee and on Tokio
    Build,
    /// Run one workload on one runtime in this process, for a profiler
    Loop {
        #[command(flatten)]
        cell: Cell,
        #[arg(long, default_value_t = 5)]
        seconds: u64,
    },
    /// Take one sample in this process and print its readings
    Sample(Cell),
}

/// One cell of a table.
#[derive(Args)]
pub struct Cell {
    row: String,
    pub contender: Contender,
    #[arg(value_name = "WORKERS")]
    pub worker_count: NonZeroUsize,
}

impl Cell {
    pub fn row(&self) -> Result<Row> {
        let row = catalog::rows().into_iter().find(|row| row.id == self.row);
        row.with_context(|| format!("no row is called `{}`; try `list`", self.row))
    }
}

impl Options {
    /// The standard window of a sample.
    pub fn window(&self) -> Duration {
        Duration::from_millis(if self.quick { 20 } else { 50 })
    }

    /// The samples to take of each cell of `row`. Asking for a number overrides the row's limit.
    pub fn rounds_of(&self, row: &Row) -> usize {
        let usual = match (row.workload, self.quick) {
            (Workload::CleanBuild, _) => 1,
            (_, true) if row.most_rounds <= 3 => 1,
            (_, true) => 3,
            (_, false) => row.most_rounds.min(5),
        };
        self.rounds.map_or(usual, NonZeroUsize::get)
    }

    pub fn selected_rows(&self) -> Result<Vec<Row>> {
        let mut rows = catalog::rows();
        rows.retain(|row| row.workload != Workload::CleanBuild);
        for filter in &self.filters {
            let known = rows.iter().any(|row| matches(filter, row));
            ensure!(known, "`{filter}` selects no row; try `list`");
        }
        if !self.filters.is_empty() {
            rows.retain(|row| self.filters.iter().any(|filter| matches(filter, row)));
        }
        if !self.workers.is_empty() {
            for row in &mut rows {
                row.lines.retain(|line| self.workers.contains(&line.0));
            }
            rows.retain(|row| !row.lines.is_empty());
            ensure!(
                !rows.is_empty(),
                "no selected row runs on that many workers"
            );
        }
        Ok(rows)
    }
}

pub fn build_rows() -> Vec<Row> {
    let mut rows = catalog::rows();
    rows.retain(|row| row.workload == Workload::CleanBuild);
    rows
}

/// Whole words only, so that `spawn-1k` does not bring `spawn-100k` with it.
fn matches(filter: &str, row: &Row) -> bool {
    let rest = row.id.strip_prefix(filter);
    row.section == filter || rest.is_some_and(|rest| rest.is_empty() || rest.starts_with('-'))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn selected(arguments: &str) -> Result<Vec<String>> {
        let rows = Options::try_parse_from(arguments.split(' '))?.selected_rows()?;
        Ok(rows.into_iter().map(|row| row.id).collect())
    }

    #[test]
    fn filters_match_sections_and_whole_words() {
        assert_eq!(
            selected("x stalls").unwrap(),
            ["stall-parked", "stall-busy"]
        );
        assert_eq!(selected("x echo-1").unwrap(), ["echo-1"]);
        assert_eq!(
            selected("x echo").unwrap(),
            ["echo-64", "echo-1", "echo-400"]
        );
    }

    #[test]
    fn an_empty_selection_is_an_error() {
        assert!(selected("x echo ech").is_err());
        assert!(selected("x stalls --workers 8").is_err());
    }
}
