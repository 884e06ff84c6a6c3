//! The command line, and the rows that it selects.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use anyhow::{Result, ensure};
use clap::{Parser, Subcommand};
use measure::Contender;

use crate::catalog;
use crate::row::Row;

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

    /// Only these contenders, such as fusee,tokio
    #[arg(long, value_delimiter = ',')]
    only: Vec<Contender>,

    /// Samples behind each median [default: 5, or fewer for slow rows]
    #[arg(long, global = true)]
    pub rounds: Option<NonZeroUsize>,

    /// Run the programs as they were last built
    #[arg(long, global = true)]
    pub no_build: bool,

    /// Measure this program as fusee, and store no results
    #[arg(long, value_name = "PROGRAM", conflicts_with = "write")]
    pub fusee: Option<PathBuf>,

    /// Also measure this earlier copy of a program from benches/target/programs
    #[arg(long, value_name = "PROGRAM")]
    pub before: Option<PathBuf>,

    /// Rewrite the tables in README.md and docs/performance.md, and draw the charts
    #[arg(long, global = true)]
    pub write: bool,
}

#[derive(Clone, Copy, Subcommand)]
pub enum Command {
    /// Name the sections and rows
    List,
    /// Print the stored results without measuring
    Report,
    /// Build every program without measuring
    Build,
    /// Run one unchanged service on Tokio and on fusee
    Demo,
}

impl Options {
    pub fn selected_rows(&self) -> Result<Vec<Row>> {
        let mut rows = catalog::rows();
        for filter in &self.filters {
            let known = rows.iter().any(|row| matches(filter, row));
            ensure!(known, "`{filter}` selects no row; try `list`");
        }
        rows.retain(|row| self.filters.is_empty() || self.filters.iter().any(|f| matches(f, row)));
        for row in &mut rows {
            keep_only(&mut row.workers, &self.workers);
            keep_only(&mut row.contenders, &self.only);
            row.contenders
                .extend(self.before.as_ref().map(|_| Contender::Before));
            row.rounds = self.rounds.map_or(row.rounds, usize::from);
        }
        rows.retain(|row| !row.workers.is_empty());
        ensure!(
            !rows.is_empty(),
            "no selected row runs on that many workers"
        );
        Ok(rows)
    }
}

/// Wanting nothing in particular keeps everything.
fn keep_only<T: PartialEq>(all: &mut Vec<T>, wanted: &[T]) {
    all.retain(|one| wanted.is_empty() || wanted.contains(one));
}

/// Whole words only, so that `echo-6` does not select `echo-64`.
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
        assert_eq!(selected("x streams").unwrap().len(), 10);
        assert_eq!(selected("x join-1").unwrap(), ["join-1"]);
        assert_eq!(selected("x echo").unwrap(), ["echo-1", "echo-2", "echo-64"]);
    }

    #[test]
    fn an_empty_selection_is_an_error() {
        assert!(selected("x echo ech").is_err());
        assert!(selected("x stall --workers 8").is_err());
    }
}
