//! Turns samples into medians and ratios, and those into Markdown tables.

use std::collections::{BTreeMap, BTreeSet};

use workloads::sample::{BYTES, LOAD};
use workloads::{Contender, Row};

use crate::results::{Results, key, median};

/// One row on one number of workers.
pub struct Line<'a> {
    pub row: &'a Row,
    pub workers: usize,
    pub target: Option<f64>,
    pub medians: BTreeMap<Contender, f64>,
    pub ratio: Option<Ratio>,
}

/// How many times better fusee is than the best rival.
pub struct Ratio {
    pub of_medians: f64,
    /// The least and greatest ratio within one round, if there were several.
    range: Option<(f64, f64)>,
}

/// The lines of `rows` that have any result.
pub fn lines<'a>(rows: &'a [Row], results: &Results) -> Vec<Line<'a>> {
    let of_row = |row: &'a Row| {
        row.lines
            .iter()
            .map(move |&line| Line::new(row, line, results))
    };
    let all = rows.iter().flat_map(of_row);
    all.filter(|line| !line.medians.is_empty()).collect()
}

impl<'a> Line<'a> {
    fn new(row: &'a Row, (workers, target): (usize, Option<f64>), results: &Results) -> Self {
        let readings = |contender| results.readings(&key(row, workers, contender), row.reading);
        let medians: BTreeMap<_, _> = row
            .contenders(workers)
            .filter_map(|contender| Some((contender, median(&readings(contender))?)))
            .collect();
        // With a rival unmeasured, the best of the others could flatter fusee.
        let rivals: Option<Vec<_>> = row
            .contenders(workers)
            .filter(|contender| row.rivals.contains(contender))
            .map(|rival| Some((rival, *medians.get(&rival)?)))
            .collect();
        let best = rivals
            .into_iter()
            .flatten()
            .min_by(|a, b| a.1.total_cmp(&b.1));
        let ratio = best
            .zip(medians.get(&Contender::Fusee))
            .map(|((rival, theirs), ours)| {
                let rounds = readings(rival).into_iter().zip(readings(Contender::Fusee));
                let mut ratios: Vec<_> = rounds.map(|(theirs, ours)| theirs / ours).collect();
                ratios.sort_by(f64::total_cmp);
                Ratio {
                    of_medians: theirs / ours,
                    range: (ratios.len() > 1).then(|| (ratios[0], ratios[ratios.len() - 1])),
                }
            });
        Self {
            row,
            workers,
            target,
            medians,
            ratio,
        }
    }

    fn meets_target(&self) -> Option<bool> {
        Some(self.ratio.as_ref()?.of_medians >= self.target?)
    }

    fn median_of(&self, contender: Contender) -> String {
        let median = self.medians.get(&contender);
        median.map_or(String::new(), |&value| quantity(value, self.row.reading))
    }

    fn ratio_text(&self) -> String {
        let ratio = self.ratio.as_ref();
        // Rounded down, so that a near miss never reads as its target.
        let rounded = ratio.map(|ratio| (ratio.of_medians * 100.0).floor() / 100.0);
        rounded.map_or(String::new(), three_figures)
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
    let units = match reading {
        BYTES => ["B", "kB", "MB", "GB"],
        LOAD => ["ns/s", "µs/s", "ms/s", "s/s"],
        _ => ["ns", "µs", "ms", "s"],
    };
    let step = (0..3)
        .take_while(|&step| value >= 999.5 * 1e3_f64.powi(step))
        .count();
    let scaled = value / 1e3_f64.powi(step as i32);
    format!("{} {}", three_figures(scaled), units[step])
}

/// Every figure, with rows named as filters name them.
pub fn for_terminal(lines: &[Line]) -> String {
    in_full(lines, |row| row.id.clone())
}

/// Every figure, with rows described in words.
pub fn for_manual(lines: &[Line]) -> String {
    in_full(lines, |row| row.title.clone())
}

fn in_full(lines: &[Line], label: fn(&Row) -> String) -> String {
    let columns: BTreeSet<_> = lines.iter().flat_map(|line| line.medians.keys()).collect();
    let mut header = vec![String::new(), "workers".into()];
    header.extend(columns.iter().map(ToString::to_string));
    header.extend(["ratio", "range", "target"].map(String::from));
    let cells = |line: &Line| {
        let mut cells = vec![label(line.row), line.workers.to_string()];
        cells.extend(columns.iter().map(|&&contender| line.median_of(contender)));
        let range = line.ratio.as_ref().and_then(|ratio| ratio.range);
        let range =
            range.map(|(low, high)| format!("{}–{}", three_figures(low), three_figures(high)));
        let target = line.target.map(|target| match line.meets_target() {
            Some(false) => format!("{target} missed"),
            _ => target.to_string(),
        });
        cells.extend([
            line.ratio_text(),
            range.unwrap_or_default(),
            target.unwrap_or_default(),
        ]);
        cells
    };
    markdown(header, lines.iter().map(cells).collect())
}

/// fusee, Tokio, and the best of all the other peers, whether or not it is a rival.
pub fn headline(lines: &[&Line]) -> String {
    use Contender::{Fusee, NoRescue, Tokio};
    let header = [
        "two workers; less is better",
        "fusee",
        "Tokio",
        "best other peer",
    ];
    let cells = |line: &&Line| {
        let others = line
            .medians
            .iter()
            .filter(|(who, _)| ![Fusee, NoRescue, Tokio].contains(who));
        let best = others.min_by(|a, b| a.1.total_cmp(b.1));
        let best = best.map(|(&peer, _)| format!("{} ({peer})", line.median_of(peer)));
        vec![
            line.row.title.clone(),
            line.median_of(Fusee),
            line.median_of(Tokio),
            best.unwrap_or_default(),
        ]
    };
    markdown(
        header.map(String::from).into(),
        lines.iter().map(cells).collect(),
    )
}

pub fn verdict(lines: &[Line]) -> String {
    let targets = lines.iter().filter(|line| line.target.is_some()).count();
    let count = |met| {
        lines
            .iter()
            .filter(|line| line.meets_target() == Some(met))
            .count()
    };
    let (met, missed) = (count(true), count(false));
    match targets - met - missed {
        0 => format!("Of {targets} targets, {met} are met and {missed} missed."),
        open => {
            format!("Of {targets} targets, {met} are met, {missed} missed and {open} unmeasured.")
        }
    }
}

/// Pads the columns so that the text reads as a table too. Columns with no entry are left out.
fn markdown(header: Vec<String>, body: Vec<Vec<String>>) -> String {
    let mut text = vec![String::from("|"); body.len() + 2];
    for (column, title) in header.iter().enumerate() {
        let entries: Vec<_> = body.iter().map(|cells| &cells[column]).collect();
        let widest = entries.iter().map(|entry| entry.chars().count()).max();
        let Some(widest @ 1..) = widest else { continue };
        let width = widest.max(title.len());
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
            *line += &pad(entry);
        }
    }
    text.join("\n") + "\n"
}

#[cfg(test)]
mod tests {
    use workloads::sample::WALL;

    use super::*;

    #[test]
    fn quantities_keep_three_figures_across_units() {
        let shown = [9.996, 999.4, 999.6, 1.5e10].map(|value| quantity(value, WALL));
        assert_eq!(shown, ["10.0 ns", "999 ns", "1.00 µs", "15.0 s"]);
    }

    #[test]
    fn the_ratio_is_to_the_best_rival_and_needs_them_all() {
        let rows = workloads::catalog::rows();
        let row = rows.iter().find(|row| row.id == "spawn-1k").unwrap();
        let mut results = Results::default();
        let mut ratio_after = |contender, nanos| {
            results.replace(key(row, 1, contender), vec![[(WALL.into(), nanos)].into()]);
            let line = Line::new(row, row.lines[0], &results);
            line.ratio
                .as_ref()
                .map(|ratio| (ratio.of_medians, line.meets_target()))
        };
        assert_eq!(ratio_after(Contender::Fusee, 50.0), None);
        assert_eq!(ratio_after(Contender::Tokio, 200.0), None);
        assert_eq!(
            ratio_after(Contender::Smol, 100.0),
            Some((2.0, Some(false)))
        );
        // monoio is shown on this row, but is no rival.
        assert_eq!(
            ratio_after(Contender::Monoio, 10.0),
            Some((2.0, Some(false)))
        );
    }
}
