//! Timers. This module knows wakers, and no tasks or workers.
//!
//! A [`Timer`] holds its own entry, which a [`wheel`] links while it is armed. Each worker owns a
//! wheel behind a lock ([`OwnedWheel`]) and has the [`TimeDriver`] act on it.

mod clock;
mod driver;
mod entry;
mod estimate;
mod handle;
mod lease;
mod list;
#[cfg(all(test, fusee_loom))]
mod models;
mod parking;
mod slot;
mod stats;
#[cfg(all(test, not(fusee_loom)))]
mod tests;
mod wheel;

pub(crate) use clock::{NEVER, Tick, nanos, real_now};
pub(crate) use driver::TimeDriver;
pub(crate) use estimate::real_now_or_later;
pub(crate) use handle::{ShutDown, Timer};
pub(crate) use lease::{OwnedWheel, WheelOwner, WheelRef};
pub(crate) use stats::TimerStats;
