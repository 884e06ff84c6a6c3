//! One row of the tables: what is measured, on whom, and for how long.

use std::time::Duration;

use measure::sample::WALL;
use measure::{Contender, Setup};

/// One reading of one workload: a line of a table for each number of workers.
#[derive(Clone, Debug)]
pub struct Row {
    /// The name that filters match.
    pub id: String,
    pub title: String,
    /// The table that it belongs to.
    pub section: &'static str,
    /// The name that the samplers know it by.
    pub workload: String,
    pub size: usize,
    /// Which of the sample's readings to show. Less is better in all of them.
    pub reading: &'static str,
    pub contenders: Vec<Contender>,
    pub workers: Vec<usize>,
    pub window: Duration,
    /// How many samples each median is of.
    pub rounds: usize,
}

impl Row {
    /// A row of wall time, beside Tokio on one and two workers. A size other than zero ends the id,
    /// and replaces `#` in the title.
    pub(crate) fn new(workload: &str, size: usize, title: &str) -> Self {
        let (thousands, millions) = (size / 1_000, size / 1_000_000);
        let (suffix, in_words) = match size {
            0 => Default::default(),
            1_000_000.. => (format!("-{millions}m"), format!("{millions} million")),
            1_000.. => (format!("-{thousands}k"), format!("{thousands},000")),
            _ => (format!("-{size}"), size.to_string()),
        };
        Self {
            id: format!("{workload}{suffix}"),
            title: title.replace('#', &in_words),
            section: "",
            workload: workload.into(),
            size,
            reading: WALL,
            contenders: vec![Contender::Fusee, Contender::Tokio],
            workers: vec![1, 2],
            window: Duration::from_millis(50),
            rounds: 5,
        }
    }

    /// How to take a sample of each contender that can run on this many workers.
    pub fn setups(&self, workers: usize) -> impl Iterator<Item = Setup> {
        let able = move |&&contender: &&Contender| match contender {
            Contender::Monoio => workers == 1,
            Contender::NoRescue => workers > 1,
            _ => true,
        };
        self.contenders
            .iter()
            .filter(able)
            .map(move |&contender| Setup {
                workload: self.workload.clone(),
                size: self.size,
                contender,
                workers,
                window: self.window,
            })
    }

    pub(crate) fn reading(self, reading: &'static str) -> Self {
        Self { reading, ..self }
    }

    /// Another reading of the same samples.
    pub(crate) fn twin(&self, suffix: &str, reading: &'static str, title: &str) -> Self {
        Self {
            id: format!("{}-{suffix}", self.id),
            title: title.into(),
            reading,
            ..self.clone()
        }
    }

    pub(crate) fn with(mut self, contenders: &[Contender]) -> Self {
        self.contenders.extend(contenders);
        self
    }

    /// For what no peer has.
    pub(crate) fn alone(mut self) -> Self {
        self.contenders = vec![Contender::Fusee];
        self
    }

    pub(crate) fn on(mut self, workers: &[usize]) -> Self {
        self.workers = workers.into();
        self
    }

    /// Another window, or another number of samples.
    pub(crate) fn slow(mut self, millis: u64, rounds: usize) -> Self {
        (self.window, self.rounds) = (Duration::from_millis(millis), rounds);
        self
    }
}
