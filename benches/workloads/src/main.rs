//! A sampler of every workload, on whatever `tokio` is in this build.

use std::process::ExitCode;

use measure::Contender;

fn main() -> ExitCode {
    measure::sampler_main(|setup| {
        let is_this_build = match setup.contender {
            Contender::TokioAlt => cfg!(all(tokio_unstable, not(feature = "fusee"))),
            other => other.is_fusee() && cfg!(feature = "fusee"),
        };
        is_this_build.then(|| workloads::run_on_tokio(setup))?
    })
}
