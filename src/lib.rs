//! An async runtime with Tokio's API and cheap, precise timers that keep firing.

#![deny(unsafe_code)]

mod engine;
