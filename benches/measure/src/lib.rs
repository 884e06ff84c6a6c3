//! How a sample is asked for, taken and reported. No runtime is in here, so it is the same code in
//! every program.

mod contender;
pub mod meter;
pub mod sample;
mod setup;

pub use contender::Contender;
pub use sample::Sample;
pub use setup::{Setup, sampler_main};
