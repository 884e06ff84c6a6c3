//! The `compare` command. `cargo compare --help`, from the repository's root, describes it.

use std::process::ExitCode;

fn main() -> ExitCode {
    let Err(error) = runner::main() else {
        return ExitCode::SUCCESS;
    };
    eprintln!("error: {error:#}");
    ExitCode::FAILURE
}
