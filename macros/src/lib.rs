//! The attributes of the fusee runtime. Use them as `#[fusee::main]` and `#[fusee::test]`.

mod expand;
mod options;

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
/// | `crate` | `"fusee"` | The path to the crate, if it is renamed or re-exported |
///
/// Any function other than `main` may take arguments. Each call builds a runtime of its own.
///
/// # Panics
///
/// The function panics if the runtime cannot be built, or if it is called from async code.
#[proc_macro_attribute]
pub fn main(options: TokenStream, function: TokenStream) -> TokenStream {
    expand::expand(Role::Main, options.into(), function.into()).into()
}

/// Turns an `async fn` into a test with a runtime of its own.
///
/// It takes the options of [`macro@main`], but `flavor` defaults to `"current_thread"`.
#[proc_macro_attribute]
pub fn test(options: TokenStream, function: TokenStream) -> TokenStream {
    expand::expand(Role::Test, options.into(), function.into()).into()
}
