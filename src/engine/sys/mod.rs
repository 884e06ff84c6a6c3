//! What differs by operating system, and the primitives that the leaves share.
//!
//! A back end owes the rest four things:
//!
//! - `Alarm`, a periodic timer that one thread waits on and others start and stop;
//! - `PollTimer`, which ends a `mio` wait at a deadline, as precisely as the system allows;
//! - `precisely`, which runs a timed wait without the system's timer slack;
//! - `cycles`, a counter that is cheaper than the clock, where `cycles_are_trusted` says so.

#[cfg_attr(target_os = "linux", path = "linux.rs")]
#[cfg_attr(not(target_os = "linux"), path = "portable.rs")]
mod os;
mod prefetch;
mod short_lock;
mod spinner;
pub(crate) mod sync;
mod waker_slot;

pub(crate) use os::{Alarm, PollTimer, cycles, cycles_are_trusted, precisely};
pub(crate) use prefetch::prefetch;
pub(crate) use short_lock::ShortLock;
pub(crate) use spinner::Spinner;
pub(crate) use waker_slot::WakerSlot;
