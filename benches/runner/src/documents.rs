//! Rewrites the generated parts of the manual, which lie between `<!-- begin NAME -->` and
//! `<!-- end NAME -->`.

use std::fs;
use std::process::Command;

use anyhow::{Context, Result};
use workloads::catalog;

use crate::options::Options;
use crate::results::Results;
use crate::table::{self, Line};
use crate::{charts, repository};

/// The rows of the README's table, all on two workers.
const HEADLINE: [&str; 7] = [
    "timeout-cancel",
    "timeout-requests",
    "spawn-1k",
    "echo-64",
    "late-100us",
    "stall-parked",
    "sleeper-bytes",
];

pub fn write(options: &Options, results: &Results) -> Result<()> {
    let rows = catalog::rows();
    let lines = table::lines(&rows, results);
    charts::draw(&lines, results)?;

    let mut parts = vec![
        ("machine", machine(options)?),
        ("verdict", table::verdict(&lines) + "\n"),
    ];
    let sections = lines.chunk_by(|a, b| a.row.section == b.row.section);
    parts.extend(sections.map(|lines| (lines[0].row.section, table::for_manual(lines))));
    rewrite("docs/performance.md", &parts)?;

    let on_two_workers = |id| {
        lines
            .iter()
            .find(|line| line.row.id == id && line.workers == 2)
    };
    let headline: Vec<&Line> = HEADLINE.into_iter().filter_map(on_two_workers).collect();
    if headline.is_empty() {
        return Ok(());
    }
    rewrite("README.md", &[("headline", table::headline(&headline))])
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

fn machine(options: &Options) -> Result<String> {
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
        "async-channel",
    ]
    .map(|name| {
        let entry = locked.split_once(&format!("name = \"{name}\"\nversion = \""));
        let version = entry.and_then(|(_, rest)| rest.split('"').next());
        format!("{name} {}", version.unwrap_or_default())
    });
    let caveat = if options.quick {
        "- **These are `--quick` figures, and rough.**\n"
    } else {
        ""
    };
    Ok(format!(
        "- {cores} cores of {model}, Linux {kernel}, {compiler}.\n- {}.\n{caveat}",
        peers.join(", ")
    ))
}

#[cfg(test)]
mod tests {
    use super::with_part;

    #[test]
    fn only_the_named_part_changes() {
        let text = "a <!-- begin x -->old<!-- end x --> b <!-- begin y -->kept<!-- end y -->";
        let once = with_part(text, "x", "new\n").unwrap();
        assert_eq!(once, text.replace("old", "\n\nnew\n\n"));
        assert_eq!(with_part(&once, "x", "new\n").unwrap(), once);
        assert_eq!(with_part(text, "z", "new\n"), None);
    }
}
