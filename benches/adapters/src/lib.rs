//! The traits that let a workload run on any runtime or channel, and Tokio's API behind them.

pub mod channel;
mod on_tokio;
pub mod runtime;

pub use on_tokio::Tokio;
