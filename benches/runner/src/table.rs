//! Turns samples into medians and ratios, and those into Markdown tables.

use std::collections::{BTreeMap, BTreeSet};

use measure::Contender::{self, Fusee, Tokio};
use measure::sample::{BYTES, LOAD, WALL};

use crate::results::{Results, median};
use crate::row::Row;

/// One row on one number of workers.
#[derive(Clone)]
pub struct Line<'a> {
    pub row: &'a Row,
    pub workers: usize,
    pub medians: BTreeMap<Contender, f64>,
    /// Each round's reading, for each contender.
    rounds: BTreeMap<Contender, Vec<f64>>,
}

/// The lines of `rows` that have any result.
pub fn lines<'a>(rows: &'a [Row], results: &Results) -> Vec<Line<'a>> {
    let of_row = |row: &'a Row| row.workers.iter().map(move |&n| Line::new(row, n, results));
    let all = rows.iter().flat_map(of_row);
    all.filter(|line| !line.medians.is_empty()).collect()
}

impl<'a> Line<'a> {
    fn new(row: &'a Row, workers: usize, results: &Results) -> Self {
        let rounds: BTreeMap<_, _> = row
            .setups(workers)
            .map(|setup| (setup.contender, results.readings(&setup, row.reading)))
            .collect();
        let medians = rounds
            .iter()
            .filter_map(|(&who, all)| Some((who, median(all)?)));
        Self {
            row,
            workers,
            medians: medians.collect(),
            rounds,
        }
    }

    /// The best peer of those that are `eligible`, or `None` if any of them is unmeasured, when the
    /// best of the others could flatter fusee.
    fn best_of(&self, eligible: fn(Contender) -> bool) -> Option<Contender> {
        let peers = self
            .rounds
            .keys()
            .filter(|&&who| !who.is_fusee() && eligible(who));
        let peers: Option<Vec<_>> = peers
            .map(|who| Some((*who, self.medians.get(who)?)))
            .collect();
        Some(peers?.into_iter().min_by(|a, b| a.1.total_cmp(b.1))?.0)
    }

    /// How many times better fusee is than `peer`.
    fn ratio_to(&self, peer: Contender) -> Option<f64> {
        Some(self.medians.get(&peer)? / self.medians.get(&Fusee)?)
    }

    pub fn ratio_to_best(&self) -> Option<f64> {
        self.ratio_to(self.best_of(|_| true)?)
    }

    /// The least and greatest ratio to the best peer within one round, if there were several.
    fn range(&self) -> Option<String> {
        let pairs = self.rounds[&self.best_of(|_| true)?]
            .iter()
            .zip(self.rounds.get(&Fusee)?);
        let mut ratios: Vec<_> = pairs.map(|(theirs, ours)| theirs / ours).collect();
        ratios.sort_by(f64::total_cmp);
        let [least, .., greatest] = ratios[..] else {
            return None;
        };
        Some(format!(
            "{}–{}",
            three_figures(least),
            three_figures(greatest)
        ))
    }

    /// Wall time over several workers is a throughput, and is not what one operation takes.
    fn shown(&self, contender: Contender) -> Option<String> {
        let value = *self.medians.get(&contender)?;
        Some(match (self.row.reading, self.workers) {
            (WALL, 2..) => rate(value),
            (reading, _) => quantity(value, reading),
        })
    }

    fn best_other_peer(&self) -> Option<String> {
        let peer = self.best_of(|who| who != Tokio)?;
        Some(format!("{} ({peer})", self.shown(peer)?))
    }
}

fn three_figures(value: f64) -> String {
    let decimals = match value {
        ..9.995 => 2,
        ..99.95 => 1,
        _ => 0,
    };
    format!("{value:.decimals$}")
}

/// A reading with its unit.
pub fn quantity(value: f64, reading: &str) -> String {
    match reading {
        BYTES => scaled(value, ["B", "kB", "MB", "GB"]),
        LOAD => scaled(value, ["ns/s", "µs/s", "ms/s", "s/s"]),
        _ => scaled(value, ["ns", "µs", "ms", "s"]),
    }
}

/// Operations a second, given the nanoseconds for each.
pub fn rate(nanos: f64) -> String {
    scaled(1e9 / nanos, ["/s", "k/s", "M/s", "G/s"])
}

fn scaled(value: f64, units: [&str; 4]) -> String {
    let step = (0..3)
        .take_while(|&step| value >= 999.5 * 1e3_f64.powi(step))
        .count();
    let scaled = value / 1e3_f64.powi(step as i32);
    format!("{} {}", three_figures(scaled), units[step])
}

/// A heading, and what to put under it for a line.
type Column = (String, Box<dyn Fn(&Line) -> Option<String>>);

fn column(heading: &str, cell: impl Fn(&Line) -> Option<String> + 'static) -> Column {
    (heading.into(), Box::new(cell))
}

fn title() -> Column {
    column("", |line| Some(line.row.title.clone()))
}

fn workers() -> Column {
    column("workers", |line| Some(line.workers.to_string()))
}

fn median_of(contender: Contender) -> Column {
    column(&contender.to_string(), move |line| line.shown(contender))
}

fn ratio(heading: &str, peer: Contender) -> Column {
    column(heading, move |line| line.ratio_to(peer).map(three_figures))
}

/// Every figure, with rows named as filters name them.
pub fn in_full(lines: &[Line]) -> String {
    let contenders: BTreeSet<_> = lines.iter().flat_map(|line| line.medians.keys()).collect();
    let mut columns = vec![column("", |line| Some(line.row.id.clone())), workers()];
    columns.extend(contenders.into_iter().copied().map(median_of));
    columns.extend([
        ratio("× before", Contender::Before),
        ratio("× tokio", Tokio),
        column("× best", |line| line.ratio_to_best().map(three_figures)),
        column("range", |line| line.range()),
    ]);
    markdown(&columns, lines)
}

/// Tokio, fusee and the best of the other peers, for lines that all have as many workers.
pub fn beside_tokio(lines: &[Line]) -> String {
    markdown(&summary(), lines)
}

/// The same, with the number of workers.
pub fn for_manual(lines: &[Line]) -> String {
    let mut columns = summary();
    columns.insert(1, workers());
    markdown(&columns, lines)
}

fn summary() -> Vec<Column> {
    vec![
        title(),
        column("Tokio", |line| line.shown(Tokio)),
        median_of(Fusee),
        ratio("times better", Tokio),
        column("best other peer", |line| line.best_other_peer()),
    ]
}

/// Pads the columns so that the text reads as a table too. Columns with no entry are left out.
fn markdown(columns: &[Column], lines: &[Line]) -> String {
    let mut text = vec![String::from("|"); lines.len() + 2];
    for (column, (title, cell)) in columns.iter().enumerate() {
        let entries: Vec<_> = lines
            .iter()
            .map(|line| cell(line).unwrap_or_default())
            .collect();
        let widest = entries.iter().map(|entry| entry.chars().count()).max();
        let Some(widest @ 1..) = widest else { continue };
        let width = widest.max(title.chars().count());
        let pad = |entry: &str| match column {
            0 => format!(" {entry:<width$} |"),
            _ => format!(" {entry:>width$} |"),
        };
        text[0] += &pad(title);
        text[1] += &format!(
            "{}{}|",
            "-".repeat(width + 1),
            if column == 0 { '-' } else { ':' }
        );
        for (line, entry) in text[2..].iter_mut().zip(entries) {
            *line += &pad(&entry);
        }
    }
    text.join("\n") + "\n"
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::results::key;

    #[test]
    fn quantities_keep_three_figures_across_units() {
        let shown = [9.996, 999.4, 999.6, 1.5e10].map(|value| quantity(value, WALL));
        assert_eq!(shown, ["10.0 ns", "999 ns", "1.00 µs", "15.0 s"]);
    }

    /// Gives the first contenders of `row` these costs.
    fn line<'a>(row: &'a Row, workers: usize, costs: &[f64]) -> Line<'a> {
        let mut results = Results::default();
        for (setup, &cost) in row.setups(workers).zip(costs) {
            results.replace(key(&setup), vec![[(WALL.into(), cost)].into()]);
        }
        Line::new(row, workers, &results)
    }

    #[test]
    fn the_best_peer_is_never_fusee_and_needs_every_peer_measured() {
        let row = Row::new("any", 0, "").with(&[Contender::NoRescue, Contender::Smol]);
        assert_eq!(line(&row, 2, &[50.0, 200.0, 1.0]).ratio_to_best(), None);
        assert_eq!(
            line(&row, 2, &[50.0, 200.0, 1.0, 100.0]).ratio_to_best(),
            Some(2.0)
        );
    }

    #[test]
    fn several_workers_show_a_rate_and_not_a_cost() {
        let row = Row::new("any", 0, "");
        assert_eq!(line(&row, 1, &[20.0]).shown(Fusee).unwrap(), "20.0 ns");
        assert_eq!(line(&row, 2, &[10.0]).shown(Fusee).unwrap(), "100 M/s");
    }
}
