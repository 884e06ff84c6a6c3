//! Builds the programs that are measured, and asks them for samples.

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use measure::{Contender, Sample, Setup};

use crate::options::Options;
use crate::row::Row;
use crate::{clean_build, http, repository};

/// What `tokio` is.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Build {
    Tokio,
    /// A build of its own, so that the flag for the alt timer costs ordinary Tokio nothing.
    TokioUnstable,
    Patched,
}

/// A package of this workspace, built one way.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Program {
    package: &'static str,
    build: Build,
}

impl Program {
    fn for_sample(setup: &Setup) -> Option<Self> {
        let build = match setup.contender {
            Contender::TokioAlt => Build::TokioUnstable,
            other if other.is_fusee() => Build::Patched,
            _ => Build::Tokio,
        };
        let package = match setup.workload.as_str() {
            "clean-build" => return None,
            "tonic" | "quinn" => "rpc",
            name if name.starts_with("http-") => "service",
            _ if build == Build::Tokio => "peers",
            _ => "workloads",
        };
        Some(Self { package, build })
    }

    fn name(self) -> String {
        let runtime = match self.build {
            Build::Tokio => "tokio",
            Build::TokioUnstable => "tokio-alt",
            Build::Patched => "fusee",
        };
        format!("{}-on-{runtime}", self.package)
    }

    fn path(self) -> PathBuf {
        repository()
            .join("benches/target/programs")
            .join(self.name())
    }

    fn compile(self) -> Result<()> {
        let benches = repository().join("benches");
        let mut cargo = match self.build {
            Build::Patched => Command::new(benches.join("patched-cargo")),
            _ => Command::new("cargo"),
        };
        cargo.args(["build", "--release", "--package", self.package]);
        if self.build == Build::TokioUnstable {
            let flags = env::var("RUSTFLAGS").unwrap_or_default();
            cargo.env("RUSTFLAGS", flags + " --cfg tokio_unstable");
        }
        if (self.package, self.build) == ("workloads", Build::Patched) {
            cargo.arg("--features=fusee");
        }
        let target = benches.join("target");
        eprintln!("building {}", self.name());
        let status = cargo
            .current_dir(&benches)
            .env("CARGO_TARGET_DIR", &target)
            .status()?;
        ensure!(status.success(), "{} did not build", self.name());
        // Every build of a package has the same output, so keep this one. Renaming, unlike
        // writing, works while the last copy is running.
        fs::create_dir_all(target.join("programs"))?;
        let copy = self.path().with_extension("new");
        fs::copy(target.join("release").join(self.package), &copy)?;
        Ok(fs::rename(copy, self.path())?)
    }
}

/// The usual programs, and any that the command line puts in their place.
#[derive(Default)]
pub struct Programs {
    fusee: Option<PathBuf>,
    before: Option<PathBuf>,
}

impl Programs {
    pub(crate) fn new(options: &Options) -> Self {
        let (fusee, before) = (options.fusee.clone(), options.before.clone());
        Self { fusee, before }
    }

    fn stand_in(&self, contender: Contender) -> Option<PathBuf> {
        match contender {
            Contender::Before => self.before.clone(),
            other => self.fusee.clone().filter(|_| other.is_fusee()),
        }
    }

    /// Builds what `rows` need, and nothing else.
    pub fn build(&self, rows: &[Row]) -> Result<()> {
        let setups = rows
            .iter()
            .flat_map(|row| row.workers.iter().flat_map(|&workers| row.setups(workers)));
        let needed: BTreeSet<_> = setups
            .filter(|setup| self.stand_in(setup.contender).is_none())
            .filter_map(|setup| Program::for_sample(&setup))
            .collect();
        needed.into_iter().try_for_each(Program::compile)
    }

    /// Takes a sample in a fresh process, so that no heap, thread or timer outlives it.
    pub fn sample(&self, setup: &Setup) -> Result<Sample> {
        let Some(program) = Program::for_sample(setup) else {
            return clean_build::sample(setup.contender);
        };
        let path = self
            .stand_in(setup.contender)
            .unwrap_or_else(|| program.path());
        let running = || format!("running {}", path.display());
        if program.package == "service" {
            return http::sample(&path, setup).with_context(running);
        }
        let mut sampler = Command::new(&path);
        sampler.args(setup.arguments()).stderr(Stdio::inherit());
        if ["buffered", "copy", "duplex", "lines"].contains(&setup.workload.as_str()) {
            // On AMD, `rep movsb` is four times slower for buffers that happen to lie badly.
            let never = "glibc.cpu.x86_rep_movsb_threshold=100000000";
            sampler.env("GLIBC_TUNABLES", never);
        }
        let output = sampler.output().with_context(running)?;
        ensure!(output.status.success(), "{}", output.status);
        let reading = |line: &str| {
            let (name, value) = line.split_once(' ').context("a reading has a name")?;
            Ok((name.to_owned(), value.parse()?))
        };
        String::from_utf8(output.stdout)?
            .lines()
            .map(reading)
            .collect()
    }
}
