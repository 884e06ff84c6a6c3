//! fusee under Tokio's name. It is not Tokio, nor affiliated with it.
//!
//! With this in the root `Cargo.toml`, a program and all its libraries run on [`fusee`]. An existing
//! lock file needs `cargo update tokio --precise 1.999.0` once.
//!
//! ```toml
//! [patch.crates-io]
//! tokio = { path = "../fusee/drop-in" }
//! ```
//!
//! Every item here is fusee's own, so `tokio::X` and `fusee::X` are one type.

pub use fusee::*;
// These expand to `tokio::`, the only name that a library has for the runtime.
pub use fusee::macros::{tokio_main as main, tokio_test as test};
