//! Builds the hello example from nothing, as a new project on fusee or on Tokio.

use std::fs;
use std::process::Command;
use std::time::Instant;

use anyhow::{Result, ensure};
use workloads::sample::{BYTES, WALL};
use workloads::{Contender, Sample};

pub fn sample(contender: Contender) -> Result<Sample> {
    let repository = crate::repository();
    // Tokio needs `full` to offer what fusee does by default.
    let dependency = match contender {
        Contender::Fusee => format!("fusee = {{ path = {repository:?} }}"),
        _ => r#"tokio = { version = "1.55", features = ["full"] }"#.into(),
    };
    let manifest = format!(
        "[package]\nname = \"hello\"\nedition = \"2024\"\n[workspace]\n\
         [profile.release]\nstrip = true\n[dependencies]\n{dependency}\n"
    );
    let source = fs::read_to_string(repository.join("examples/hello.rs"))?;
    let folder = tempfile::tempdir()?;
    let project = folder.path();
    fs::create_dir(project.join("src"))?;
    fs::write(project.join("Cargo.toml"), manifest)?;
    fs::write(
        project.join("src/main.rs"),
        source.replace("fusee", &contender.to_string()),
    )?;

    let cargo = |arguments: &[&str]| {
        let status = Command::new(env!("CARGO"))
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
        (WALL.into(), elapsed.as_nanos() as f64),
        (BYTES.into(), binary.len() as f64),
    ]))
}
