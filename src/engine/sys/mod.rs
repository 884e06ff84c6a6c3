//! What differs by operating system, and the primitives that the leaves share.
//!
//! A back end owes the rest six things:
//!
//! - `Alarm`, a periodic timer that one thread waits on and others start and stop;
//! - `PollTimer`, which ends a `mio` wait at a deadline, as precisely as the system allows;
//! - `wall_clock_changes`, a source of events for jumps of the wall clock, if the system has one;
//! - `precisely`, which runs a timed wait without the system's timer slack;
//! - `coarse_clock`, monotonic nanoseconds that may lag by milliseconds, if they cost next to nothing;
//! - `cycles`, a counter that is cheaper than the clock, where `cycles_are_trusted` says so.

#[cfg(all(test, fusee_loom))]
mod modelled_poll;
#[cfg(all(test, fusee_loom))]
mod models;
// Models use the portable back end, whose waits loom can see. `--cfg fusee_portable` lets Linux
// test it too.
#[cfg_attr(
    all(target_os = "linux", not(any(fusee_portable, all(test, fusee_loom)))),
    path = "linux.rs"
)]
#[cfg_attr(
    any(not(target_os = "linux"), fusee_portable, all(test, fusee_loom)),
    path = "portable.rs"
)]
mod os;
mod refusal;
mod short_lock;
mod spinner;
pub(crate) mod sync;
#[cfg(unix)]
pub(crate) mod unix;
mod waker_slot;

#[cfg(not(all(test, fusee_loom)))]
pub(crate) use mio::{Poll, Waker as PollWaker};
#[cfg(all(test, fusee_loom))]
pub(crate) use modelled_poll::{Poll, PollWaker, cause_event};
pub(crate) use os::{
    Alarm, PollTimer, coarse_clock, cycles, cycles_are_trusted, precisely, wall_clock_changes,
};
pub(crate) use refusal::named;
pub(crate) use short_lock::{ShortGuard, ShortLock};
pub(crate) use spinner::Spinner;
pub(crate) use waker_slot::WakerSlot;
