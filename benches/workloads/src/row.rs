//! The vocabulary of the tables: who is measured, on what, and against whom.

use std::fmt;
use std::str::FromStr;
use std::time::Duration;

use crate::sample::WALL;
use crate::{Setup, Workload};

/// A column of the tables.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Contender {
    Fusee,
    /// fusee with rescue from stuck workers turned off.
    NoRescue,
    Tokio,
    /// Tokio with its unstable per-worker timer.
    TokioAlt,
    Smol,
    Monoio,
    /// pingora-timeout, on Tokio.
    Pingora,
    /// `tokio::sync::mpsc`, on fusee.
    Mpsc,
    /// `select_all` over a channel for each producer, on fusee.
    SelectAll,
    /// `async-channel`, on fusee.
    AsyncChannel,
}

impl Contender {
    const NAMES: [(Self, &str); 10] = [
        (Self::Fusee, "fusee"),
        (Self::NoRescue, "no-rescue"),
        (Self::Tokio, "tokio"),
        (Self::TokioAlt, "tokio-alt"),
        (Self::Smol, "smol"),
        (Self::Monoio, "monoio"),
        (Self::Pingora, "pingora"),
        (Self::Mpsc, "mpsc"),
        (Self::SelectAll, "select-all"),
        (Self::AsyncChannel, "async-channel"),
    ];

    fn runs_on(self, workers: usize) -> bool {
        match self {
            Self::Monoio => workers == 1,
            Self::TokioAlt => cfg!(tokio_unstable),
            _ => true,
        }
    }
}

impl fmt::Display for Contender {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let entry = Self::NAMES.iter().find(|(contender, _)| contender == self);
        f.pad(entry.expect("every contender has a name").1)
    }
}

impl FromStr for Contender {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let entry = Self::NAMES.iter().find(|(_, name)| *name == text);
        let known = || Self::NAMES.map(|(_, name)| name).join(", ");
        entry
            .map(|(contender, _)| *contender)
            .ok_or_else(|| format!("choose from {}", known()))
    }
}

/// One reading of one workload: a line of a table for each number of workers.
#[derive(Clone, Debug)]
pub struct Row {
    /// The name that filters match.
    pub id: String,
    pub title: String,
    /// The table that it belongs to.
    pub section: &'static str,
    pub workload: Workload,
    /// Which of the sample's readings to show. Less is better in all of them.
    pub reading: &'static str,
    /// The ratio is the best of these over fusee.
    pub rivals: &'static [Contender],
    /// Measured and shown, but left out of the ratio.
    pub also_shown: &'static [Contender],
    /// Each number of workers, and the ratio to reach there.
    pub lines: Vec<(usize, Option<f64>)>,
    /// How many of the standard windows a sample lasts.
    pub windows: u32,
    /// Keeps the rows that take seconds from taking minutes.
    pub most_rounds: usize,
}

impl Row {
    /// A row of wall time on 1, 2 and 8 workers, with no target.
    pub(crate) fn new(id: impl Into<String>, title: impl Into<String>, workload: Workload) -> Self {
        Self {
            id: id.into(),
            title: title.into(),
            section: "",
            workload,
            reading: WALL,
            rivals: &[],
            also_shown: &[],
            lines: vec![(1, None), (2, None), (8, None)],
            windows: 1,
            most_rounds: usize::MAX,
        }
    }

    /// fusee first, then everyone else who can run on this many workers.
    pub fn contenders(&self, workers: usize) -> impl Iterator<Item = Contender> {
        let everyone = [&[Contender::Fusee], self.rivals, self.also_shown].concat();
        everyone.into_iter().filter(move |one| one.runs_on(workers))
    }

    /// How to take a sample of this row, given the standard window.
    pub fn setup(&self, contender: Contender, workers: usize, window: Duration) -> Setup {
        Setup {
            contender,
            workers,
            window: window * self.windows,
        }
    }

    pub(crate) fn reading(self, reading: &'static str) -> Self {
        Self { reading, ..self }
    }

    pub(crate) fn against(self, rivals: &'static [Contender]) -> Self {
        Self { rivals, ..self }
    }

    pub(crate) fn showing(self, also_shown: &'static [Contender]) -> Self {
        Self { also_shown, ..self }
    }

    pub(crate) fn windows(self, windows: u32) -> Self {
        Self { windows, ..self }
    }

    pub(crate) fn most_rounds(mut self, rounds: usize) -> Self {
        self.most_rounds = rounds;
        self
    }

    pub(crate) fn only_on(mut self, counts: &[usize]) -> Self {
        self.lines.retain(|(workers, _)| counts.contains(workers));
        self
    }

    pub(crate) fn target(mut self, workers: usize, ratio: f64) -> Self {
        let line = self.lines.iter_mut().find(|line| line.0 == workers);
        line.expect("a target belongs to a line").1 = Some(ratio);
        self
    }

    pub(crate) fn targets(self, one_worker: f64, two_workers: f64) -> Self {
        self.target(1, one_worker).target(2, two_workers)
    }

    pub(crate) fn target_everywhere(mut self, ratio: f64) -> Self {
        self.lines.iter_mut().for_each(|line| line.1 = Some(ratio));
        self
    }
}
