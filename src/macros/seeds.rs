//! What `#[test]` needs for `seeds` and `FUSEE_SEED`.
//!
//! It hangs on `Builder`, since `crate = "..."` may name a module that has only `runtime`.

use std::env;
use std::process::ExitCode;

use crate::runtime::Builder;

const VARIABLE: &str = "FUSEE_SEED";

impl Builder {
    /// A current-thread builder, shuffled by `seed` or else by the variable.
    #[doc(hidden)]
    #[track_caller]
    pub fn __for_test(seed: Option<u64>) -> Builder {
        let mut builder = Builder::new_current_thread();
        if let Some(seed) = seed.or(requested_seed()) {
            builder.shuffle(seed);
        }
        builder
    }

    /// Runs `test` with the seeds from 0, or with the variable's alone, until it fails.
    #[doc(hidden)]
    #[track_caller]
    pub fn __under_seeds<R: Outcome>(count: u64, mut test: impl FnMut(u64) -> R) -> R {
        let (mut seed, last) = requested_seed().map_or((0, count - 1), |seed| (seed, seed));
        loop {
            let mut report = Report(Some(seed));
            let outcome = test(seed);
            if !outcome.is_success() {
                return outcome;
            }
            report.0 = None;
            if seed == last {
                return outcome;
            }
            seed += 1;
        }
    }
}

#[track_caller]
fn requested_seed() -> Option<u64> {
    let value = env::var_os(VARIABLE).filter(|value| !value.is_empty())?;
    match value.to_str().map(str::parse) {
        Some(Ok(seed)) => Some(seed),
        _ => panic!("{VARIABLE} is {value:?}: set it to a whole number below 2^64, or unset it"),
    }
}

/// Prints the seed of a run that panicked or returned a failure.
struct Report(Option<u64>);

impl Drop for Report {
    fn drop(&mut self) {
        if let Some(seed) = self.0 {
            eprintln!("failed with seed {seed}: set {VARIABLE}={seed} to replay it");
        }
    }
}

/// What a test returns. `Termination` cannot tell without consuming it.
#[diagnostic::on_unimplemented(
    message = "a test with `seeds` must return `()`, a `Result` or an `ExitCode`"
)]
pub trait Outcome {
    fn is_success(&self) -> bool;
}

impl Outcome for () {
    fn is_success(&self) -> bool {
        true
    }
}

impl Outcome for ExitCode {
    fn is_success(&self) -> bool {
        *self == ExitCode::SUCCESS
    }
}

impl<T: Outcome, E> Outcome for Result<T, E> {
    fn is_success(&self) -> bool {
        self.as_ref().is_ok_and(T::is_success)
    }
}
