//! The attributes of the fusee runtime. Use them as `#[fusee::main]` and `#[fusee::test]`.

mod expand;
mod function;
mod options;
mod tokens;

use proc_macro::TokenStream;

use options::Role;

// The examples are on the re-exports in `fusee`, where there is a runtime to run them.

/// Turns an `async fn` into a plain one that builds a runtime, with I/O and time enabled, runs
/// the body on it and shuts it down.
///
/// | Option | Default | Effect |
/// |---|---|---|
/// | `flavor` | `"multi_thread"` | `"current_thread"` runs every task on the calling thread; `"local"` does too, and allows `spawn_local` |
/// | `worker_threads` | one for each CPU | The number of workers of the multi-thread flavour |
/// | `start_paused` | `false` | Starts with the clock paused, in any flavour |
/// | `name` | none | Names the runtime |
/// | `unhandled_panic` | `"ignore"` | With `"shutdown_runtime"`, a panic in any task stops the runtime, and the function panics |
/// | `crate` | `"fusee"` | The path to the crate, if it is renamed or re-exported |
///
/// Any function other than `main` may take arguments. Each call builds a runtime of its own.
///
/// # Panics
///
/// The function panics if the runtime cannot be built, or if it is called from async code.
#[proc_macro_attribute]
pub fn main(options: TokenStream, function: TokenStream) -> TokenStream {
    expand(Role::Main, "fusee", options, function)
}

/// Turns an `async fn` into a test with a runtime of its own.
///
/// It takes the options of [`macro@main`], but `flavor` defaults to `"current_thread"`.
///
/// # Finding races
///
/// With `seeds = 200`, the test runs on 200 runtimes in turn, which `Builder::shuffle` gives the
/// seeds 0 to 199. It stops at the first that panics or returns a failure, and prints that seed.
/// Add `start_paused = true` to make each run repeatable, and a `timeout` to turn a hang into a
/// failure. With `#[should_panic]`, one seed that panics is enough.
///
/// If the environment has `FUSEE_SEED=n`, every test that is not multi-thread runs once, with that
/// seed, whether it has `seeds` or not. A `main` or a runtime built by hand is never affected.
#[proc_macro_attribute]
pub fn test(options: TokenStream, function: TokenStream) -> TokenStream {
    expand(Role::Test, "fusee", options, function)
}

/// Runs an `async fn` on a new runtime. It is `#[fusee::main]`, with the same options, for a crate
/// that knows the runtime as `tokio`.
#[proc_macro_attribute]
pub fn tokio_main(options: TokenStream, function: TokenStream) -> TokenStream {
    expand(Role::Main, "tokio", options, function)
}

/// Runs an `async fn` as a test. It is `#[fusee::test]`, with the same options, for a crate that
/// knows the runtime as `tokio`.
#[proc_macro_attribute]
pub fn tokio_test(options: TokenStream, function: TokenStream) -> TokenStream {
    expand(Role::Test, "tokio", options, function)
}

// The unit tests have tokens of another type.
#[allow(clippy::useless_conversion)]
fn expand(role: Role, crate_name: &str, list: TokenStream, item: TokenStream) -> TokenStream {
    expand::expand(role, crate_name, list.into(), item.into()).into()
}
