//! Channels and locks: all of Tokio's, which need no Tokio runtime.

pub use tokio::sync::*;
