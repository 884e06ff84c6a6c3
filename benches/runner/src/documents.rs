//! Rewrites the generated parts of the manual, which lie between `<!-- begin NAME -->` and
//! `<!-- end NAME -->`.

use std::fs;
use std::process::Command;

use anyhow::{Context, Result};

use crate::results::Results;
use crate::table::{self, Line};
use crate::{catalog, charts, repository};

/// A row's id, and the numbers of workers to show it on.
type Choice = (&'static str, &'static [usize]);

/// The README's table: what a whole service gains, and then the parts.
const HEADLINE: &[Choice] = &[
    ("http-blocked", &[2]),
    ("http-hedged", &[2]),
    ("http-actors-64", &[2]),
    ("http-plain-64", &[2]),
    ("timeout-cancel", &[2]),
    ("late-100", &[2]),
    ("batch-outside-100k", &[2]),
    ("spawn-1k", &[2]),
    ("ping-pong-200", &[2]),
    ("sleepers-500k", &[2]),
];

/// The tables of docs/performance.md.
const MANUAL: [(&str, &[Choice]); 5] = [
    (
        "services",
        &[
            ("http-blocked", &[2]),
            ("http-hedged", &[2]),
            ("http-actors-64", &[1, 2]),
            ("http-plain-64", &[2]),
            ("http-plain-10k", &[2]),
            ("tonic-16", &[2]),
            ("quinn-256k", &[2]),
        ],
    ),
    (
        "timers",
        &[
            ("timeout-cancel", &[1, 2]),
            ("timeout-requests-256", &[1, 2]),
            ("replace-500k", &[1, 2]),
            ("expiry-50k", &[2]),
            ("late-100", &[2]),
            ("loaded", &[2]),
            ("crowd-10m", &[1]),
            ("idle-10k", &[2, 32]),
            ("sleepers-500k", &[2]),
        ],
    ),
    (
        "fairness",
        &[
            ("stall-parked", &[2]),
            ("stall-busy", &[2]),
            ("long-polls-4", &[2]),
            ("batch-outside-100k", &[2]),
            ("batch-outside-100k-echo", &[2]),
            ("urgent-socket-1k", &[2]),
        ],
    ),
    (
        "tasks",
        &[
            ("spawn-1k", &[1, 2]),
            ("blocking-16", &[2]),
            ("task-list-1m", &[2]),
            ("ping-pong-200", &[1, 2]),
            ("scattered-ping-pong-200", &[2]),
            ("pipeline-8", &[2]),
            ("senders-50", &[2]),
            ("actors-64", &[2]),
            ("mutex-alone", &[1]),
            ("mutex-contended-16", &[2]),
            ("echo-64", &[2]),
        ],
    ),
    (
        "build",
        &[("clean-build", &[1]), ("clean-build-size", &[1])],
    ),
];

/// A smaller lead than this is within the noise of a run.
const TIE: f64 = 0.95;

pub fn write(results: &Results) -> Result<()> {
    let rows = catalog::rows();
    let lines = table::lines(&rows, results);
    let mut parts = vec![
        ("machine", machine()?),
        ("losses", table::for_manual(&losses(&lines))),
    ];
    for (name, choices) in MANUAL {
        parts.push((name, table::for_manual(&chosen(&lines, choices)?)));
    }
    let headline = table::beside_tokio(&chosen(&lines, HEADLINE)?);
    charts::draw(&lines, results)?;
    rewrite("docs/performance.md", &parts)?;
    rewrite("README.md", &[("headline", headline)])
}

fn chosen<'a>(lines: &[Line<'a>], choices: &[Choice]) -> Result<Vec<Line<'a>>> {
    let wanted = choices
        .iter()
        .flat_map(|&(id, all)| all.iter().map(move |&n| (id, n)));
    let find = |(id, workers)| {
        let line = lines
            .iter()
            .find(|line| line.row.id == id && line.workers == workers);
        line.cloned()
            .with_context(|| format!("the manual needs `{id}`, which is unmeasured"))
    };
    wanted.map(find).collect()
}

/// The worst line of each workload in which any peer beats fusee.
fn losses<'a>(lines: &[Line<'a>]) -> Vec<Line<'a>> {
    let worst = |lines: &[Line<'a>]| {
        let ratios = lines
            .iter()
            .filter_map(|line| Some((line.ratio_to_best()?, line)));
        let (ratio, line) = ratios.min_by(|a, b| a.0.total_cmp(&b.0))?;
        (ratio < TIE).then(|| line.clone())
    };
    let workloads = lines.chunk_by(|a, b| a.row.workload == b.row.workload);
    workloads.filter_map(worst).collect()
}

fn rewrite(file: &str, parts: &[(&str, String)]) -> Result<()> {
    let path = repository().join(file);
    let mut text = fs::read_to_string(&path).with_context(|| format!("read {file}"))?;
    for (name, part) in parts {
        text = with_part(&text, name, part).with_context(|| {
            format!("{file} needs the lines <!-- begin {name} --> and <!-- end {name} -->")
        })?;
    }
    fs::write(path, text).with_context(|| format!("write {file}"))
}

fn with_part(text: &str, name: &str, part: &str) -> Option<String> {
    let (begin, end) = (
        format!("<!-- begin {name} -->"),
        format!("<!-- end {name} -->"),
    );
    let (before, rest) = text.split_once(&begin)?;
    let (_, after) = rest.split_once(&end)?;
    Some(format!("{before}{begin}\n\n{part}\n{end}{after}"))
}

fn machine() -> Result<String> {
    let processors = fs::read_to_string("/proc/cpuinfo")?;
    let model = processors
        .lines()
        .find_map(|line| line.strip_prefix("model name"));
    let model = model
        .unwrap_or("unnamed")
        .trim_start_matches(['\t', ' ', ':']);
    let cores = std::thread::available_parallelism()?;
    let kernel = fs::read_to_string("/proc/sys/kernel/osrelease")?;
    let kernel = kernel.split(['-', '\n']).next().unwrap_or_default();
    let compiler = String::from_utf8(Command::new("rustc").arg("-V").output()?.stdout)?;
    let compiler = compiler.split(" (").next().unwrap_or_default();

    let locked = fs::read_to_string(repository().join("benches/Cargo.lock"))?;
    let peers = [
        "tokio",
        "smol",
        "monoio",
        "pingora-timeout",
        "kanal",
        "flume",
        "tachyonix",
        "async-channel",
        "axum",
        "tonic",
        "quinn",
    ]
    .map(|name| {
        let entry = locked.split_once(&format!("name = \"{name}\"\nversion = \""));
        let version = entry.and_then(|(_, rest)| rest.split('"').next());
        format!("{name} {}", version.unwrap_or_default())
    });
    Ok(format!(
        "- {cores} cores of {model}, Linux {kernel}, {compiler}.\n- {}.\n",
        peers.join(", ")
    ))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_chosen_line_is_in_the_catalog() {
        let tables = MANUAL.iter().map(|table| table.1).chain([HEADLINE]);
        for (id, workers) in tables.flatten() {
            let measured = catalog::row(id).workers;
            assert!(workers.iter().all(|count| measured.contains(count)), "{id}");
        }
    }

    #[test]
    fn only_the_named_part_changes() {
        let text = "a <!-- begin x -->old<!-- end x --> b <!-- begin y -->kept<!-- end y -->";
        let once = with_part(text, "x", "new\n").unwrap();
        assert_eq!(once, text.replace("old", "\n\nnew\n\n"));
        assert_eq!(with_part(&once, "x", "new\n").unwrap(), once);
        assert_eq!(with_part(text, "z", "new\n"), None);
    }
}
