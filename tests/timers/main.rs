//! The promises of timers, and the faults that other runtimes' timers have had.

#[path = "../support/heap.rs"]
mod heap;
#[path = "../support/runtimes.rs"]
mod runtimes;
#[path = "../support/mod.rs"]
mod support;

mod cancel;
mod extremes;
mod interval;
mod order;
mod paused;
mod punctual;
mod reset;
#[cfg(all(target_os = "linux", not(fusee_portable)))]
mod sandbox;
mod timeouts;
mod wakers;
mod wall_clock;
