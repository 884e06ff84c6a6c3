//! Draws the manual's charts from the same medians as its tables.

use std::collections::BTreeSet;
use std::ops::Range;

use anyhow::Result;
use measure::sample::{PERCENTILES, WALL, percentile_name};
use measure::{Contender, Setup};
use plotters::coord::Shift;
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};

use crate::results::{Results, median};
use crate::table::{Line, quantity, rate};

type Area<'a> = DrawingArea<SVGBackend<'a>, Shift>;

const FONT: &str = "sans-serif";
const WIDTH: u32 = 900;
const TITLE_HEIGHT: u32 = 36;
const BAR_PITCH: u32 = 13;
const GRID: RGBColor = RGBColor(228, 228, 228);

/// The rows of the chart of throughput.
const OPERATIONS: [&str; 7] = [
    "timeout-cancel",
    "replace-500k",
    "timeout-requests-256",
    "spawn-1k",
    "ping-pong-200",
    "pipeline-8",
    "echo-64",
];

/// From Okabe and Ito's palette, which stays distinct to the colour-blind.
fn colour(contender: Contender) -> RGBColor {
    match contender {
        Contender::Fusee => RGBColor(213, 94, 0),
        Contender::Tokio => RGBColor(0, 114, 178),
        Contender::TokioAlt => RGBColor(86, 180, 233),
        Contender::Smol => RGBColor(0, 158, 115),
        Contender::Monoio => RGBColor(204, 121, 167),
        Contender::Pingora => RGBColor(230, 159, 0),
        _ => RGBColor(130, 130, 130),
    }
}

/// Draws each chart that has results.
pub fn draw(lines: &[Line], results: &Results) -> Result<()> {
    let find = |id: &str, workers| {
        lines
            .iter()
            .find(|l| l.row.id == id && l.workers == workers)
    };

    let both = |id| [find(id, 1), find(id, 2)];
    let operations: Vec<_> = OPERATIONS.into_iter().flat_map(both).flatten().collect();
    let title = "Operations a second (longer is better; each row has its own scale)";
    let height = TITLE_HEIGHT + 8 + pairs(&operations).map(pair_height).sum::<u32>();
    chart("operations", title, height, &operations, draw_operations)?;

    let scale: Vec<_> = lines
        .iter()
        .filter(|l| l.row.workload == "replace" && l.workers == 1)
        .collect();
    let title = "Cost of replacing a sleep, against the number of live timers (one worker)";
    chart("live-timers", title, 440, &scale, |area, lines| {
        draw_live_timers(&below_legend(area, lines)?, lines)
    })?;

    let lateness: Vec<_> = ["late-100", "loaded"]
        .iter()
        .filter_map(|id| find(id, 2))
        .collect();
    let title = "How late timers fire (two workers; lower is better)";
    chart("lateness", title, 440, &lateness, |area, lines| {
        let panels = below_legend(area, lines)?.split_evenly((1, lines.len()));
        let draw = |(panel, line): (_, &&Line)| draw_lateness(panel, line, results);
        panels.iter().zip(lines).try_for_each(draw)
    })
}

/// Opens `docs/NAME.svg`, heads it with the title, and lets `body` fill the rest.
fn chart(
    name: &str,
    title: &str,
    height: u32,
    lines: &[&Line],
    body: impl FnOnce(&Area, &[&Line]) -> Result<()>,
) -> Result<()> {
    if lines.is_empty() {
        return Ok(());
    }
    let path = crate::repository().join(format!("docs/{name}.svg"));
    let whole = SVGBackend::new(&path, (WIDTH, height)).into_drawing_area();
    whole.fill(&WHITE)?;
    let (heading, rest) = whole.split_vertically(TITLE_HEIGHT);
    heading.draw_text(title, &left_aligned(21), (16, 20))?;
    body(&rest, lines)?;
    Ok(whole.present()?)
}

/// Draws a legend, and gives the area that is left.
fn below_legend<'a>(area: &Area<'a>, lines: &[&Line]) -> Result<Area<'a>> {
    let (legend, rest) = area.split_vertically(26);
    for (place, contender) in contenders(lines).into_iter().enumerate() {
        let x = 16 + 110 * place as i32;
        legend.draw(&Rectangle::new(
            [(x, 6), (x + 12, 18)],
            colour(contender).filled(),
        ))?;
        legend.draw_text(&contender.to_string(), &left_aligned(17), (x + 18, 12))?;
    }
    Ok(rest)
}

fn left_aligned(size: u32) -> TextStyle<'static> {
    TextStyle::from((FONT, size)).pos(Pos::new(HPos::Left, VPos::Center))
}

fn contenders(lines: &[&Line]) -> BTreeSet<Contender> {
    lines
        .iter()
        .flat_map(|line| line.medians.keys().copied())
        .collect()
}

/// Each row's lines.
fn pairs<'a>(lines: &'a [&'a Line<'a>]) -> impl Iterator<Item = &'a [&'a Line<'a>]> {
    lines.chunk_by(|a, b| a.row.id == b.row.id)
}

/// The bars of a line: fusee as it comes, and every peer.
fn bars<'a>(line: &'a Line) -> impl Iterator<Item = (Contender, f64)> + 'a {
    let all = line.medians.iter().map(|(&who, &cost)| (who, cost));
    all.filter(|(who, _)| *who == Contender::Fusee || !who.is_fusee())
}

fn pair_height(pair: &[&Line]) -> u32 {
    let most = pair.iter().map(|line| bars(line).count()).max();
    33 + BAR_PITCH * most.unwrap_or(0) as u32
}

/// A group of labelled bars for each line: one worker on the left and two on the right.
fn draw_operations(area: &Area, lines: &[&Line]) -> Result<()> {
    const LONGEST_BAR: f64 = 255.0;
    let mut top = 18;
    for pair in pairs(lines) {
        let costs = pair.iter().flat_map(|line| bars(line)).map(|bar| bar.1);
        let least_cost = costs.fold(f64::MAX, f64::min);
        for line in pair {
            let (left, workers) = match line.workers {
                1 => (16, "1 worker"),
                _ => (466, "2 workers"),
            };
            let title = format!("{}, {workers}", line.row.title.replace('`', ""));
            area.draw_text(&title, &left_aligned(16), (left, top))?;
            for (place, (contender, cost)) in (0..).zip(bars(line)) {
                let y = top + 17 + BAR_PITCH as i32 * place;
                let start = left + 88;
                let end = start + 1 + (LONGEST_BAR * least_cost / cost) as i32;
                area.draw_text(&contender.to_string(), &left_aligned(14), (left, y))?;
                area.draw(&Rectangle::new(
                    [(start, y - 5), (end, y + 5)],
                    colour(contender).filled(),
                ))?;
                area.draw_text(&rate(cost), &left_aligned(14), (end + 5, y))?;
            }
        }
        top += pair_height(pair) as i32;
    }
    Ok(())
}

fn draw_live_timers(area: &Area, lines: &[&Line]) -> Result<()> {
    let points = |contender| {
        let point = |line: &&Line| {
            Some((
                (line.row.size as f64).log10(),
                *line.medians.get(&contender)?,
            ))
        };
        (contender, lines.iter().filter_map(point).collect())
    };
    let curves: Vec<_> = contenders(lines).into_iter().map(points).collect();
    let label = |power: f64| match power as u32 {
        power @ ..6 => format!("{},000", 10_u32.pow(power.saturating_sub(3))),
        power => format!("{} million", 10_u32.pow(power - 6)),
    };
    draw_curves(area, "live timers", 3..7, label, &curves)
}

/// The axis counts nines, which gives the tail as much room as the bulk.
fn draw_lateness(area: &Area, line: &Line, results: &Results) -> Result<()> {
    // A sample holds too few lone sleeps for a third nine.
    let (axis, most_nines) = match line.row.workload.as_str() {
        "loaded" => ("percentile of 1 to 10 ms sleeps, every worker busy", 3),
        _ => ("percentile of lone 100 µs sleeps", 2),
    };
    let points = |setup: Setup| {
        let point = |&percent: &f64| {
            let lateness = median(&results.readings(&setup, &percentile_name(percent)))?;
            let nines = -(1.0 - percent / 100.0).log10();
            (nines < f64::from(most_nines) + 0.01).then_some((nines, lateness))
        };
        (
            setup.contender,
            PERCENTILES.iter().filter_map(point).collect(),
        )
    };
    let curves: Vec<_> = line.row.setups(line.workers).map(points).collect();
    let label = |nines: f64| ["0", "90", "99", "99.9"][nines as usize].into();
    draw_curves(area, axis, 0..most_nines, label, &curves)
}

/// Times on a logarithmic axis, against an axis with a label at each whole number.
fn draw_curves(
    area: &Area,
    axis: &str,
    span: Range<i32>,
    label: impl Fn(f64) -> String,
    curves: &[(Contender, Vec<(f64, f64)>)],
) -> Result<()> {
    // Plotters' own logarithmic axis crowds its labels, so this plots powers of ten.
    let to_power = |&(x, nanos): &(f64, f64)| (x, nanos.max(1.0).log10());
    let powers = curves
        .iter()
        .flat_map(|(_, points)| points)
        .map(|point| to_power(point).1);
    let lowest = powers.clone().fold(f64::MAX, f64::min).floor();
    let highest = powers.fold(lowest + 1.0, f64::max) + 0.1;
    let mut chart = ChartBuilder::on(area)
        .margin(12)
        .margin_right(40)
        .x_label_area_size(48)
        .y_label_area_size(64)
        .build_cartesian_2d(f64::from(span.start)..f64::from(span.end), lowest..highest)?;
    chart
        .configure_mesh()
        .max_light_lines(0)
        .x_labels(span.len() + 1)
        .x_label_formatter(&|x| label(x.round()))
        .x_desc(axis)
        .y_labels((highest - lowest) as usize + 1)
        .y_label_formatter(&|power| round_time(10_f64.powf(*power)))
        .label_style((FONT, 16))
        .bold_line_style(GRID)
        .draw()?;
    for (contender, points) in curves {
        let style = colour(*contender).filled().stroke_width(2);
        chart.draw_series(LineSeries::new(points.iter().map(to_power), style).point_size(3))?;
    }
    Ok(())
}

/// An axis label: "10 µs" for "10.0 µs".
fn round_time(nanos: f64) -> String {
    quantity(nanos, WALL)
        .replace(".00 ", " ")
        .replace(".0 ", " ")
}
