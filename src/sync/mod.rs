//! Channels and locks: all of Tokio's, which need no Tokio runtime, and [`fan_in()`].
//!
//! The re-exported types are the very ones that libraries name as `tokio::sync`.

pub mod fan_in;

pub use fan_in::fan_in;
pub use tokio::sync::*;
