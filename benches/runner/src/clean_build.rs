//! Builds the hello example from nothing, as a new project on Tokio's `full` or under the patch.

use std::fs;
use std::process::Command;
use std::time::Instant;

use anyhow::{Result, ensure};
use measure::sample::{BYTES, TOOK};
use measure::{Contender, Sample};

pub fn sample(contender: Contender) -> Result<Sample> {
    let repository = crate::repository();
    let mut manifest = String::from(
        "[package]\nname = \"hello\"\nedition = \"2024\"\n[workspace]\n[profile.release]\nstrip = true\n\
         [dependencies]\ntokio = { version = \"1.55\", features = [\"full\"] }\n",
    );
    if contender.is_fusee() {
        let drop_in = repository.join("drop-in");
        manifest += &format!("[patch.crates-io]\ntokio = {{ path = {drop_in:?} }}\n");
    }
    let source = fs::read_to_string(repository.join("examples/hello.rs"))?;
    let folder = tempfile::tempdir()?;
    let project = folder.path();
    fs::create_dir(project.join("src"))?;
    fs::write(project.join("Cargo.toml"), manifest)?;
    fs::write(
        project.join("src/main.rs"),
        source.replace("fusee", "tokio"),
    )?;

    let cargo = |arguments: &[&str]| {
        let status = Command::new("cargo")
            .args(arguments)
            .arg("--quiet")
            .current_dir(project)
            .env("CARGO_TARGET_DIR", project.join("target"))
            .status()?;
        ensure!(status.success(), "cargo {} failed", arguments[0]);
        Ok(())
    };
    cargo(&["fetch"])?;
    let started = Instant::now();
    cargo(&["build", "--release", "--offline"])?;
    let elapsed = started.elapsed();
    let binary = fs::metadata(project.join("target/release/hello"))?;
    Ok(Sample::from([
        (TOOK.into(), elapsed.as_nanos() as f64),
        (BYTES.into(), binary.len() as f64),
    ]))
}
